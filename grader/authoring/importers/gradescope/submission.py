"""Which files students hand in, and the reference and the starter code for each."""

import ast
import posixpath
import re
import sys
from dataclasses import dataclass, field
from importlib.util import find_spec

from grader.authoring.importers.gradescope.python_files import FileTree, PythonFile, get_argument
from grader.authoring.importers.gradescope.references import (
    References,
    find_references,
    follow_imports,
    is_solution_name,
    walk_code,
)
from grader.authoring.importers.gradescope.scripts import SUBMISSION_DIRECTORY, RunScript
from grader.util.errors import InputError
from grader.util.text import join_with_and

_HELPER_NAME = re.compile(r"util|helper|common|config|const|setting|fixture|test|grade|__init__")
# Autograders often import these, and they may be missing both here and in requirements.txt.
_KNOWN_PACKAGES = {"gradescope_utils", "timeout_decorator", "mock", "parameterized", "pytz"}
_KNOWN_PACKAGES |= {"sklearn", "cv2", "bs4", "torch", "requests", "func_timeout", "imp", "nose"}


@dataclass
class Submission:
    paths: list[str]  # where the tests expect the student's files
    aliases: dict[str, str] = field(default_factory=dict)  # renamed copy -> one of `paths`
    reference: dict[str, bytes] = field(default_factory=dict)
    starters: dict[str, str] = field(default_factory=dict)  # one of `paths` -> a file of the tree
    instructions: str | None = None  # the README in the starter code's own directory


def find_submission(
    tree: FileTree,
    script: RunScript,
    test_files: list[PythonFile],
    solution: dict[str, bytes],
    requirements: list[str],
    omissions: list[str],
) -> Submission:
    """Find the student's files from what `script` copies and what `test_files` use."""
    copies = [
        copy for copy in script.copies if f"{copy[0]}/".startswith(f"{SUBMISSION_DIRECTORY}/")
    ]
    named_copies = [copy for copy in copies if re.fullmatch(r"[^*?[]*\.\w+", copy[0])]
    destinations = {script.convert_path(destination) for _, destination in copies}
    tree.directories |= {path for path in destinations if "." not in path}
    submission = Submission([])
    references = References()
    for file in test_files:
        references |= find_references(tree, file, walk_code(file.tree))
    references = follow_imports(tree, references, excluded=[])
    used_paths = sorted(references.paths | references.missing_paths)

    def add_file(path: str) -> None:
        name = posixpath.basename(path)
        same_name = [used for used in used_paths if posixpath.basename(used) == name]
        same_name = [used for used in same_name if not is_solution_name(posixpath.dirname(used))]
        if name not in map(posixpath.basename, submission.paths):
            submission.paths.append(path if path in same_name or not same_name else same_name[0])

    for source, destination in named_copies:
        name, path = posixpath.basename(source), script.convert_path(destination)
        is_directory = not posixpath.splitext(path)[1]
        if is_directory or posixpath.basename(path) == name:
            add_file(posixpath.normpath(posixpath.join(path, name)) if is_directory else path)
        else:
            add_file(name)
            submission.aliases[path] = submission.paths[-1]
    for file in test_files:
        for call in file.find_calls("check_submitted_files"):
            for path in _evaluate_paths(tree, file, call):
                add_file(path)
    if len(named_copies) < len(copies) or not copies:
        named_count = len(submission.paths)
        for path in _infer_modules(tree, references, submission, solution, requirements):
            add_file(path)
        if inferred := submission.paths[named_count:]:
            omissions.append(
                "run_autograder does not name the students' files, so hand_in lists what the tests "
                f"use: {join_with_and(inferred)}. If one of them is yours, put it in solutions/ "
                "and list it under test_files instead."
            )
    for path in sorted(references.missing_paths - {*submission.paths, *submission.aliases}):
        name = posixpath.basename(path)
        if other := next((p for p in submission.paths if posixpath.basename(p) == name), None):
            if name in (path, other):  # one file, imported both from its package and directly
                submission.aliases[path] = other
            else:
                submission.paths.append(path)
    if not any(path.endswith(".py") for path in submission.paths):
        raise InputError(
            "Cannot tell which Python file students hand in: run_autograder copies none by name, "
            "and the tests import none. Give --solution PATH, with the name that students use."
        )
    return submission


def _evaluate_paths(tree: FileTree, file: PythonFile, call: ast.Call) -> list[str]:
    functions = [node for node in ast.walk(file.tree) if isinstance(node, ast.FunctionDef)]
    scope = next((node.body for node in functions if call in ast.walk(node)), [])
    paths = tree.evaluate(get_argument(call, 0, "paths"), file, scope)
    return [posixpath.normpath(str(path)) for path in paths] if isinstance(paths, list) else []


def _infer_modules(
    tree: FileTree,
    references: References,
    submission: Submission,
    solution: dict[str, bytes],
    requirements: list[str],
) -> list[str]:
    """Return the modules of `references` that a copy of the whole submission supplies."""
    solved = {posixpath.basename(path): content for path, content in solution.items()}
    packages = {re.split(r"[^\w-]", line)[0].replace("-", "_").lower() for line in requirements}

    def is_library(path: str) -> bool:
        name = re.split(r"[/.]", path)[0]
        if name in tree.directories or not name.isidentifier():
            return False
        is_known = name in sys.stdlib_module_names or name.lower() in packages | _KNOWN_PACKAGES
        origin = (spec := find_spec(name)) and (spec.origin or "")
        return is_known or "-packages" in (origin or "")

    paths = [
        path
        for path in sorted(references.missing_paths - submission.aliases.keys())
        if path in solution or not is_library(path)
    ]
    # The author's own copy of a student's file may lie beside the tests.
    present = [
        path
        for path in sorted(references.paths - submission.aliases.keys())
        if not (path in tree.python_files and tree.python_files[path].is_test_code)
    ]
    paths += [p for p in present if solved.get(posixpath.basename(p)) not in (None, tree.files[p])]
    if paths or any(path.endswith(".py") for path in submission.paths):
        return paths
    others = [path for path in present if not _HELPER_NAME.search(posixpath.basename(path))]
    candidates = [path for path in others if not is_solution_name(path)] or others
    solved_paths = [path for path in present if posixpath.basename(path) in solved]
    return (
        [path for path in candidates if path in solved_paths]
        or (solved_paths if len(solved) == 1 else [])
        or candidates
        or sorted(path for path in solution if path.endswith(".py"))
    )


def add_reference(
    submission: Submission, tree: FileTree, solution: dict[str, bytes], omissions: list[str]
) -> None:
    """Take the reference for each of the student's files from `solution`."""
    modules = [path for path in submission.paths if path.endswith(".py")]
    solved_modules = [path for path in solution if path.endswith(".py")]
    for path in submission.paths:  # grows by the modules that the reference imports
        name = posixpath.basename(path)
        matches = [other for other in solution if posixpath.basename(other) == name]
        if path in solution:
            matches = [path]
        elif [path] == modules and len(solved_modules) == 1:
            matches = solved_modules
        if len(matches) > 1:
            raise InputError(f"--solution holds {join_with_and(matches)}. Name only one of them.")
        if not matches:
            omissions.append(f"--solution has no {name}. Put yours in solutions/{path}.")
            continue
        submission.reference[path] = solution[matches[0]]
        solution_tree = FileTree(solution)
        if file := solution_tree.python_files.get(matches[0]):
            for other in sorted(find_references(solution_tree, file, walk_code(file.tree)).paths):
                relative_path = posixpath.relpath(other, posixpath.dirname(file.path) or ".")
                new_path = posixpath.normpath(posixpath.join(path, "..", relative_path))
                is_provided = tree.files.get(new_path) == solution[other]
                if not is_provided and new_path not in submission.paths:
                    submission.paths.append(new_path)
    if not submission.reference:
        raise InputError(f"--solution holds none of {join_with_and(submission.paths)}.")


def add_starters(submission: Submission, tree: FileTree) -> None:
    """Take as starter code a file with a student's file name in which every function is a stub."""
    for path in submission.paths:
        for file in tree.python_files.values():
            functions = [node for node in ast.walk(file.tree) if isinstance(node, ast.FunctionDef)]
            if (
                posixpath.basename(file.path) == posixpath.basename(path)
                and functions
                and all(map(is_stub, functions))
                and not is_solution_name(file.path)
                and tree.files[file.path] != submission.reference.get(path)
            ):
                submission.starters[path] = file.path
                instructions = posixpath.join(posixpath.dirname(file.path), "README.md")
                if "/" in file.path and instructions in tree.files:
                    submission.instructions = instructions


def is_stub(function: ast.FunctionDef) -> bool:
    for statement in function.body:
        match statement:
            case ast.Pass() | ast.Raise() | ast.Expr(ast.Constant()):
                pass
            case ast.Return(None | ast.Constant(None | 0 | "") | ast.List([]) | ast.Dict([])):
                pass
            case _:
                return False
    return True
