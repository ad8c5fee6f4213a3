"""The importer of a Gradescope autograder that uses unittest and gradescope-utils."""

import posixpath
import re
from pathlib import Path
from typing import Literal

from grader.authoring.importers.gradescope.discovery import (
    DiscoveredTest,
    discover_tests,
    may_generate_tests,
)
from grader.authoring.importers.gradescope.inspection import inspect_file
from grader.authoring.importers.gradescope.parts import build_parts, describe_changes
from grader.authoring.importers.gradescope.python_files import LIBRARY, FileTree
from grader.authoring.importers.gradescope.rewriting import (
    HELPER_MODULE,
    build_alias_module,
    build_helper_module,
    rewrite_file,
)
from grader.authoring.importers.gradescope.runner import Runner, read_runner
from grader.authoring.importers.gradescope.scripts import (
    SOURCE_DIRECTORY,
    SUBMISSION_DIRECTORY,
    RunScript,
    parse_run_script,
    parse_setup_script,
)
from grader.authoring.importers.gradescope.submission import (
    Submission,
    add_reference,
    add_starters,
    find_submission,
)
from grader.authoring.importers.gradescope.support import SupportFiles, classify_files
from grader.authoring.importers.model import IMPORTED_LIMITS, ImportedAssignment, get_support_path
from grader.authoring.importers.source import ImportSource
from grader.model.config import Config
from grader.util.errors import InputError

_RUN_SCRIPT, _SETUP_SCRIPT, _REQUIREMENTS = "run_autograder", "setup.sh", "requirements.txt"
_EMPTY_STARTER = b"# Write your code in this file.\n"
_LISTING_FUNCTIONS = "glob", "rglob", "listdir", "scandir", "iterdir", "walk"


def is_source(source: ImportSource) -> bool:
    if not source.path.is_dir() or (source.path / "otter_config.json").exists():
        return False
    return (source.path / _RUN_SCRIPT).is_file() or any(
        path.is_file() and LIBRARY.encode() in source.read_file(path)
        for pattern in ("*.py", "*/test*.py", "*/run_tests.py")
        for path in source.path.glob(pattern)
    )


def read_assignment(source: ImportSource) -> ImportedAssignment:
    files = source.read_tree(source.path)
    omissions: list[str] = []
    script = _read_run_script(source.name, files)
    requirements, setup_paths = _read_requirements(files, omissions)
    tree = _build_tree({p: files[p] for p in files if p not in setup_paths}, script, omissions)
    runner = read_runner(tree, script)
    tests = discover_tests(tree, runner, omissions)
    selected_files = filter(None, (tree.python_files.get(path) for path, *_ in runner.selections))
    dynamic_files = [file for file in selected_files if may_generate_tests(tree, file)]
    dynamic_files = list(dict.fromkeys([*dynamic_files, *(t.file for t in tests if t.is_computed)]))
    if not dynamic_files:
        _require_points(source.name, tests, omissions)
    test_files = list(dict.fromkeys([*(test.file for test in tests), *dynamic_files]))
    solution = source.read_tree(source.solution) if source.solution else {}
    submission = find_submission(tree, script, test_files, solution, requirements, omissions)
    if source.solution:
        add_reference(submission, tree, solution, omissions)
    add_starters(submission, tree)
    for file in dynamic_files:
        try:
            generated = inspect_file(tree, file, script, submission, tests, runner.visibility)
        except InputError as error:
            omissions.append(
                f"Tests and weights that {file.path} computes are missing, since importing it "
                f"failed: {error}. Add a part for each, with tests: [{file.path}::CLASS::METHOD]."
            )
        else:
            tests += [test for test in generated if runner.selects_test(test.selector)]
    _require_points(source.name, tests, omissions)
    programs = {*runner.paths, *map(script.convert_path, script.programs)} & tree.files.keys()
    programs -= {file.path for file in test_files}
    support = classify_files(tree, tests, submission, programs, omissions)
    output = _build_files(tree, script, tests, submission, support, omissions)
    commands = [*script.unknown_commands, *sorted(programs - set(runner.paths))]
    if commands := list(dict.fromkeys(commands)):
        omissions.append(f"These steps of {_RUN_SCRIPT} are not run: {'; '.join(commands)}.")
    config = Config(
        title=_get_title(source),
        parts=build_parts(tests),
        submitted_files=submission.paths,
        test_files=sorted(support.public),
        hidden_test_files=sorted(support.hidden),
        shared_state=True,
        limits=IMPORTED_LIMITS,
        gradescope_visibility=_get_release_visibility(runner, tests),
    )
    omissions += [*runner.omissions, *describe_changes(tests)]
    return ImportedAssignment(config, output, requirements, omissions)


def _require_points(name: str, tests: list[DiscoveredTest], omissions: list[str]) -> None:
    if not any(test.weight for test in tests):
        problem = (
            f"{name} has no unittest test with a @weight of gradescope-utils, so nothing would "
            "earn points. Name the autograder as it was uploaded, with its tests."
        )
        raise InputError(" ".join([problem, *omissions]))


def _read_run_script(name: str, files: dict[str, bytes]) -> RunScript:
    if _RUN_SCRIPT not in files:
        if nested := [path for path in files if posixpath.basename(path) == _RUN_SCRIPT]:
            raise InputError(
                f"The autograder of {name} is in {posixpath.dirname(nested[0])}/. Import that "
                "directory, or a directory with only one exercise's tests."
            )
        return RunScript()
    text = _decode_text(files[_RUN_SCRIPT])
    if re.match(r"#!.*python", text):
        files[f"{_RUN_SCRIPT}.py"] = files[_RUN_SCRIPT]
        return RunScript(programs=[f"{SOURCE_DIRECTORY}/{_RUN_SCRIPT}.py"])
    return parse_run_script(text)


def _read_requirements(files: dict[str, bytes], omissions: list[str]) -> tuple[list[str], set[str]]:
    """Return the requirements, and the paths of the scripts and lists that have been read."""
    setup = parse_setup_script(_decode_text(files.get(_SETUP_SCRIPT, b"")))
    if setup.unknown_commands:
        omissions.append(
            f"These commands of {_SETUP_SCRIPT} are not run: {'; '.join(setup.unknown_commands)}."
        )
    paths = sorted({_REQUIREMENTS, *setup.requirement_files} & files.keys())
    lines = [line for path in paths for line in _decode_text(files[path]).splitlines()]
    return lines + setup.requirements, {_RUN_SCRIPT, _SETUP_SCRIPT, *paths}


def _decode_text(content: bytes) -> str:
    # `pip freeze >` writes UTF-16 in PowerShell.
    encoding = "utf-16" if content.startswith(b"\xff\xfe") else "utf-8-sig"
    return content.decode(encoding, errors="replace")


def _build_tree(files: dict[str, bytes], script: RunScript, omissions: list[str]) -> FileTree:
    """Return `files` as the runner finds them, by their path from its working directory."""
    located = {f"{SOURCE_DIRECTORY}/{path}": content for path, content in files.items()}
    for pattern, destination in script.copies:
        is_renamed = bool(posixpath.splitext(destination)[1])
        for path in list(located) if "*" not in destination else []:
            for match in (p for p in (Path(path), *Path(path).parents) if p.full_match(pattern)):
                relative_path = posixpath.relpath(path, match.parent.as_posix())
                copy = destination if is_renamed else f"{destination}/{relative_path}"
                located[copy] = located[path]
    converted = {script.convert_path(path): content for path, content in located.items()}
    if outside := sorted(path for path in converted if path.startswith("../")):
        omissions.append(
            f"Files outside the tests' working directory were left out: {', '.join(outside)}."
        )
    return FileTree({path: converted[path] for path in converted if path not in outside})


def _build_files(
    tree: FileTree,
    script: RunScript,
    tests: list[DiscoveredTest],
    submission: Submission,
    support: SupportFiles,
    omissions: list[str],
) -> dict[str, bytes]:
    """Return the workspace's files, and add those that are generated to `support`."""
    output = {f"solutions/{path}": content for path, content in submission.reference.items()}
    output |= {f"assignment/{p}": _EMPTY_STARTER for p in submission.paths if p.endswith(".py")}
    output |= {f"assignment/{path}": tree.files[name] for path, name in submission.starters.items()}
    if submission.instructions:
        output["assignment/INSTRUCTIONS.md"] = tree.files[submission.instructions]
    generated = {}
    test_paths = {test.file.path for test in tests}
    for path in sorted(test_paths | support.public | support.hidden | support.provided):
        content = tree.files[path]
        if file := tree.python_files.get(path):
            content = rewrite_file(file, content, tests, script)
            if HELPER_MODULE.encode() in content:
                generated[f"{HELPER_MODULE}.py"] = build_helper_module(submission.paths)
            if SUBMISSION_DIRECTORY in file.text and file.find_calls(*_LISTING_FUNCTIONS):
                omissions.append(
                    f"{path} may list {SUBMISSION_DIRECTORY}, which is now the working directory "
                    "and holds the tests' files too. Name the student's files in it instead."
                )
            if names := re.findall(rb"/autograder\b[\w./-]*|submission_metadata\.json", content):
                omissions.append(f"{path} uses {names[0].decode()}, which does not exist here.")
        if path in support.provided:
            output[get_support_path(path).replace("data/data/", "data/", 1)] = content
        else:
            output[f"solutions/{path}"] = content
    for alias, path in submission.aliases.items():
        if alias.endswith(".py") and path.endswith(".py"):
            generated[alias] = build_alias_module(path.removesuffix(".py").replace("/", "."))
        else:
            omissions.append(f"The student's {path} is not renamed to {alias}.")
    support.public |= generated.keys()
    return output | {f"solutions/{path}": content for path, content in generated.items()}


def _get_title(source: ImportSource) -> str:
    is_generic = source.name in ("autograder", "gradescope", "source", "src")
    is_extracted = source.path.name != source.name
    return source.path.parent.name if is_generic and not is_extracted else source.name


def _get_release_visibility(
    runner: Runner, tests: list[DiscoveredTest]
) -> Literal["visible", "after_due_date", "after_published"]:
    """Return the visibility for `release --gradescope`, which applies to all parts."""
    if runner.visibility == "visible" or any(test.visibility == "visible" for test in tests):
        return "visible"
    return "after_due_date" if runner.visibility == "after_due_date" else "after_published"
