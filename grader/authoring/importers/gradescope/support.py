"""Deciding which of an autograder's other files students may see, and which are left out.

Gradescope shows students no file of the autograder, but a public test's code and files are in the
handout. So a file is public only if visible code needs it, and a test that needs a solution is
hidden. Hiding changes no score.
"""

import ast
import posixpath
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from grader.authoring.importers.gradescope.discovery import DiscoveredTest
from grader.authoring.importers.gradescope.python_files import FileTree, parse_python_file
from grader.authoring.importers.gradescope.references import (
    References,
    find_references,
    follow_imports,
    is_solution_name,
    walk_code,
)
from grader.authoring.importers.gradescope.submission import Submission, is_stub
from grader.util.text import join_with_and

# Neither a test nor a student's code reads these without naming them.
_DEVELOPMENT_SUFFIXES = {".zip", ".sh", ".md", ".pdf", ".docx", ".ipynb", ".pyc", ".lock"}
_WRITING_METHODS = {"to_csv", "to_json", "savefig", "save", "savetxt", "write_text"}
_MIN_COPIED_NODE_COUNT = 20  # a smaller function may equal the reference's by coincidence


@dataclass
class SupportFiles:
    provided: set[str] = field(default_factory=set)  # the student's code needs them
    public: set[str] = field(default_factory=set)
    hidden: set[str] = field(default_factory=set)


def classify_files(
    tree: FileTree,
    tests: list[DiscoveredTest],
    submission: Submission,
    excluded: set[str],
    omissions: list[str],
) -> SupportFiles:
    """Classify the files of `tree` but those `excluded`, and hide the `tests` that would leak."""
    test_paths = {test.file.path for test in tests}
    submitted_paths = {*submission.paths, *submission.aliases}
    paths = tree.files.keys() - excluded - submitted_paths
    needs = _find_needs(tree, tests, paths, submitted_paths)
    solutions = _find_solutions(tree, tests, submission)
    # Hidden tests are cut out of a test file, but not out of a module that it imports.
    solutions |= {t.defining_file.path for t in tests if t.is_hidden} - test_paths
    hidden_needs = _merge_sets(needs[test].all_paths for test in tests if test.is_hidden)
    named_paths = _merge_sets(needs[test].named_paths for test in tests if not test.is_hidden)
    solutions |= {test.file.path for test in tests if test.is_hidden and test.is_generated}
    secrets = solutions | (hidden_needs - named_paths)

    tests_by_secret: dict[str, list[str]] = {}
    for test in tests:
        if not test.is_hidden and (leaked := needs[test].all_paths & secrets):
            test.is_hidden = True
            tests_by_secret.setdefault(min(leaked), []).append(test.method.name)
    for path, names in tests_by_secret.items():
        omissions.append(
            f"These visible tests are hidden_tests, since they need {path}, which may hold a "
            f"solution or a hidden test's data: {join_with_and(names)}."
        )

    files = SupportFiles(_find_student_needs(tree, submission, paths) - solutions - test_paths)
    for test in tests:
        (files.hidden if test.is_hidden else files.public).update(needs[test].all_paths)
    files.public -= files.provided | test_paths
    files.hidden -= files.provided | files.public | test_paths
    unused = paths - files.provided - files.public - files.hidden - test_paths
    kept = {path for path in unused if _may_be_needed(tree, path, submission)}
    if kept:
        files.hidden |= kept
        omissions.append(
            "No test names these files, so they are hidden_test_files, which only grading sees: "
            f"{_format_paths(kept)}. List one under provided or data if students need it."
        )
    left_out = (unused - kept) | (submitted_paths & tree.files.keys())
    if left_out := left_out - {*submission.starters.values(), submission.instructions}:
        omissions.append(
            "These files were left out, since the tests do not need them and they may hold a "
            f"solution: {_format_paths(left_out)}. Put starter code in assignment/."
        )
    return files


@dataclass
class _Needs:
    named_paths: set[str]
    all_paths: set[str]  # also those that match a computed name


def _find_needs(
    tree: FileTree, tests: list[DiscoveredTest], paths: set[str], submitted_paths: set[str]
) -> dict[DiscoveredTest, _Needs]:
    shared = {
        file: find_references(tree, file, walk_code(file.tree, include_tests=False))
        for file in {test.file for test in tests}
    }
    needs = {}
    for test in tests:
        references = find_references(tree, test.defining_file, walk_code(test.method))
        references |= shared[test.file] | References({test.file.path})
        references = follow_imports(tree, references, {test.file.path, *submitted_paths})
        needs[test] = _match_files(references, paths, submitted_paths)
    return needs


def _match_files(references: References, paths: set[str], submitted_paths: set[str]) -> _Needs:
    """Return the `paths` that `references` import, or whose names match their strings."""
    data_paths = [PurePosixPath(path) for path in paths if not path.endswith(".py")]
    words = {word for text in references.strings for word in (text, *text.split())}
    names = {posixpath.basename(word.rstrip("/")) for word in words if len(word) < 256} - {""}
    directories = {"", *(name for word in words | references.paths for name in word.split("/"))}
    submitted_names = set(map(posixpath.basename, submitted_paths))
    named, matched = set[PurePosixPath](), set[PurePosixPath]()
    for name in names:
        is_pattern = "*" in name and "." in name
        matches = {
            path for path in data_paths if (path.match(name) if is_pattern else name in path.parts)
        }
        located = {path for path in matches if path.parent.name in directories}
        matches = located if located or name in submitted_names else matches
        # The code may choose among the matches by a stem, as in f"{name}.txt".
        chosen = {path for path in matches if path.name in names or path.stem in names}
        name_counts = Counter(path.name for path in chosen)
        named |= {path for path in chosen if name_counts[path.name] == 1}
        matched |= chosen or matches
    modules = references.paths & paths
    packages = {f"{parent}/__init__.py" for p in modules for parent in PurePosixPath(p).parents}
    modules |= packages & paths
    return _Needs(modules | set(map(str, named)), modules | set(map(str, matched)))


def _find_solutions(
    tree: FileTree, tests: list[DiscoveredTest], submission: Submission
) -> set[str]:
    """Return the files whose name or code suggests that they hold a solution."""
    modules = {PurePosixPath(path).stem for path in [*submission.paths, *submission.aliases]}
    used_names = {
        tuple(test.defining_file.qualify_name(node).split(".")[-2:])
        for test in tests
        for node in ast.walk(test.method)
        if isinstance(node, ast.Name | ast.Attribute)
    }
    references = [parse_python_file(*item) for item in submission.reference.items()]
    definitions = [node for file in references if file for node in _find_functions(file.tree)]
    reference_names = {node.name for node in definitions if node.col_offset == 0}
    reference_bodies = set(map(_dump_body, definitions)) - {""}
    answer_names = {n[-1] for n in used_names if n[0] in modules or n[-1] in reference_names}

    def is_answer(function: ast.FunctionDef | ast.ClassDef) -> bool:
        has_name = function.name in answer_names or is_solution_name(function.name)
        is_test = re.search(r"test|assert|check|compare", function.name.lower())
        return (has_name and not is_test) or _dump_body(function) in reference_bodies

    return {
        path
        for path in tree.files
        if _is_solution_copy(tree, path, submission)
        or (is_solution_name(path) and not path.endswith(".py"))
        or (
            path in tree.python_files
            and any(map(is_answer, _find_functions(tree.python_files[path].tree)))
        )
    }


def _is_solution_copy(tree: FileTree, path: str, submission: Submission) -> bool:
    name, content = posixpath.basename(path), tree.files[path]
    return (
        (name.endswith(".py") and not name.startswith("test") and is_solution_name(path))
        or name in map(posixpath.basename, [*submission.paths, *submission.aliases])
        or (bool(content.strip()) and content in submission.reference.values())
    )


def _find_functions(tree: ast.Module) -> list[ast.FunctionDef | ast.ClassDef]:
    """Return the classes in `tree`, and the functions that are no stubs."""
    return [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.ClassDef)
        or (isinstance(node, ast.FunctionDef) and not is_stub(node))
    ]


def _dump_body(function: ast.FunctionDef | ast.ClassDef) -> str:
    body = function.body[1:] if ast.get_docstring(function) else function.body
    node_count = sum(1 for statement in body for _ in ast.walk(statement))
    return "".join(map(ast.dump, body)) if node_count >= _MIN_COPIED_NODE_COUNT else ""


def _find_student_needs(tree: FileTree, submission: Submission, paths: set[str]) -> set[str]:
    """Return the `paths` that the reference or the starter code imports or reads by name."""
    starters = [(path, tree.files[starter]) for path, starter in submission.starters.items()]
    references = References()
    for path, content in [*submission.reference.items(), *starters]:
        if path.endswith(".py") and (file := parse_python_file(path, content)):
            writes = [call for call in file.find_calls("open") if _opens_for_writing(call)]
            writes += file.find_calls(*_WRITING_METHODS)
            outputs = {node for call in writes for node in ast.walk(call)}
            references |= find_references(tree, file, set(walk_code(file.tree)) - outputs)
    references = follow_imports(tree, references, submission.paths)
    return _match_files(references, paths, set(submission.paths)).named_paths


def _opens_for_writing(call: ast.Call) -> bool:
    modes = [
        *call.args[1:2],
        *(keyword.value for keyword in call.keywords if keyword.arg == "mode"),
    ]
    return any("w" in ast.unparse(mode) for mode in modes)


def _may_be_needed(tree: FileTree, path: str, submission: Submission) -> bool:
    """Return whether a student's code might use `path`, as it could on Gradescope."""
    if _is_solution_copy(tree, path, submission):
        return False
    if file := tree.python_files.get(path):
        return not file.is_test_code
    suffix = posixpath.splitext(path)[1].lower()
    return suffix not in {*_DEVELOPMENT_SUFFIXES, ".py"} if suffix else "/" in path


def _merge_sets(sets: Iterable[set[str]]) -> set[str]:
    return set[str]().union(*sets)


def _format_paths(paths: set[str]) -> str:
    return join_with_and(sorted(paths))
