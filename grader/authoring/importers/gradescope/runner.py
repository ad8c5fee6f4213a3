"""Static reading of run_tests.py: which tests it loads, and its options."""

import ast
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from grader.authoring.importers.gradescope.python_files import FileTree, PythonFile, get_argument
from grader.authoring.importers.gradescope.scripts import RunScript
from grader.util.errors import InputError
from grader.util.text import join_with_and

_DEFAULT_PATTERN = "test*.py"
_LOADERS = ("loadTestsFromTestCase", "makeSuite", "loadTestsFromModule")
_NAME_LOADERS = ("loadTestsFromName", "loadTestsFromNames")


@dataclass
class Runner:
    paths: list[str] = field(default_factory=list)  # of the files that create a JSONTestRunner
    selections: list[tuple[str, ...]] = field(default_factory=list)  # path[, class[, method]]
    visibility: str = "visible"
    omissions: list[str] = field(default_factory=list)

    def selects_test(self, selector: str) -> bool:
        names = tuple(selector.split("::"))
        return any(selection == names[: len(selection)] for selection in self.selections)


def read_runner(tree: FileTree, script: RunScript) -> Runner:
    """Read the runner that `script` starts, and add its start directories to those of `tree`."""
    candidates = [file for file in tree.python_files.values() if file.find_calls("JSONTestRunner")]
    programs = set(map(script.convert_path, script.programs))
    files = [file for file in candidates if file.path in programs]
    files = files or sorted(candidates, key=lambda file: file.path != "run_tests.py")[:1]
    runner = Runner([file.path for file in files])
    for file in files:
        _read_options(runner, tree, file)
        runner.selections += _find_discovered_files(tree, file, script)
        runner.selections += _find_named_tests(tree, file)
    if not runner.selections:
        directories = [posixpath.dirname(path) for path in tree.files if _is_test_file(path)]
        start = min(
            directories, key=lambda name: (name != "tests", name.count("/"), name), default=""
        )
        runner.selections = [(path,) for path in _discover_files(tree, start, _DEFAULT_PATTERN)]
        runner.omissions.append(
            f"No run_tests.py names the tests, so those in {start or '.'}/{_DEFAULT_PATTERN} were "
            f"imported, with the default visibility {runner.visibility}."
        )
        if start not in ("", "tests") and len(set(directories)) > 1:
            raise InputError(
                f"{join_with_and(sorted(set(directories)))} each have tests of their own. Import "
                "these directories one at a time."
            )
    return runner


def _read_options(runner: Runner, tree: FileTree, file: PythonFile) -> None:
    for call in file.find_calls("JSONTestRunner"):
        if node := get_argument(call, 5, "visibility"):
            runner.visibility = str(tree.evaluate(node, file, []) or "hidden")
        for index, name in ((3, "failfast"), (7, "post_processor")):
            node = get_argument(call, index, name)
            if node and not (isinstance(node, ast.Constant) and not node.value):
                runner.omissions.append(
                    f"{name}={ast.unparse(node)} in {file.path} has no equivalent: every test "
                    "runs, and the score is their sum. For a late penalty, set late in config.yaml."
                )
    if file.find_calls("dump", "dumps"):
        runner.omissions.append(
            f"{file.path} writes JSON of its own. Whatever it changes in the results is not "
            "carried over: the score is the sum of the tests."
        )


def _find_discovered_files(
    tree: FileTree, file: PythonFile, script: RunScript
) -> Iterator[tuple[str]]:
    for call in file.find_calls("discover"):
        start = tree.evaluate(get_argument(call, 0, "start_dir"), file, [])
        pattern = tree.evaluate(get_argument(call, 1, "pattern"), file, []) or _DEFAULT_PATTERN
        if isinstance(start, str):
            directory = script.convert_path(start)
            if directory not in tree.directories:
                directory = directory.replace(".", "/").strip("/")  # the root, or a package's name
            yield from ((path,) for path in _discover_files(tree, directory, str(pattern)))


def _discover_files(tree: FileTree, start: str, pattern: str) -> list[str]:
    """Return the files that unittest's discovery imports, in its order."""
    tree.import_directories.append(start)

    def is_searched(directory: str) -> bool:
        is_package = bool(directory) and f"{directory}/__init__.py" in tree.files
        return directory == start or (is_package and is_searched(posixpath.dirname(directory)))

    paths = [path for path in tree.files if _is_test_file(path, pattern)]
    paths.sort(key=lambda path: path.split("/"))
    return [path for path in paths if is_searched(posixpath.dirname(path))]


def _is_test_file(path: str, pattern: str = _DEFAULT_PATTERN) -> bool:
    stem, suffix = posixpath.splitext(posixpath.basename(path))
    return suffix == ".py" and stem.isidentifier() and fnmatchcase(stem + suffix, pattern)


def _find_named_tests(tree: FileTree, file: PythonFile) -> Iterator[tuple[str, ...]]:
    for call in file.find_calls(*_LOADERS, *_NAME_LOADERS, "addTest"):
        match call.args:
            case [ast.Call(test_class, [ast.Constant(str(method))])] if method.startswith("test"):
                names: object = f"{file.qualify_name(test_class)}.{method}"
            case [argument, *_] if file.get_callee_name(call) in _LOADERS:
                is_own_module = ast.unparse(argument).startswith("sys.modules[")
                names = "" if is_own_module else file.qualify_name(argument)
            case [argument, *_] if file.get_callee_name(call) in _NAME_LOADERS:
                names = tree.evaluate(argument, file, [])
            case _:
                continue
        for name in names if isinstance(names, list) else [names]:
            if isinstance(name, str):
                yield from _resolve_name(tree, file, name.split(".") if name else [])


def _resolve_name(
    tree: FileTree, file: PythonFile, components: list[str]
) -> Iterator[tuple[str, ...]]:
    for length in range(len(components), 0, -1):
        if path := tree.find_module(".".join(components[:length]), file):
            yield path, *components[length:]
            return
    if not components:
        yield (file.path,)
        return
    match tree.find_definition(components[0], file):
        case (ast.ClassDef(), PythonFile(path)):
            yield path, *components
