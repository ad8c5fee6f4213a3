"""Resolving `tests` and `hidden_tests` in config.yaml to the tests and files in solutions/."""

import ast
import posixpath
import re
from pathlib import PurePosixPath
from typing import NamedTuple

from grader.analysis.imports import find_imports
from grader.analysis.names import get_module_name
from grader.authoring.solutions import SolutionDirectory
from grader.authoring.testing.discovery import (
    FoundTest,
    find_docstring_tests,
    find_python_tests,
    has_assertions,
    has_examples,
)
from grader.authoring.testing.references import ReferenceGraph, remove_nodes
from grader.model.config import Config, PartConfig, TestSelection
from grader.util.errors import InputError
from grader.util.files import decode_source
from grader.util.suggestions import format_choices

_IMPLICIT_FILES = "conftest.py", "__init__.py"
_DYNAMIC_CODE = re.compile(r"\b(setattr|globals|locals|vars|type)\(|parameterized|metaclass|ddt")


class SelectedTest(NamedTuple):
    part_id: str
    path: str
    test: FoundTest
    is_hidden: bool
    points: float | None
    message: str

    @property
    def id(self) -> str:
        return f"{self.path}::{self.test.name}".removesuffix("::")


class FileTests:
    """The tests that `config` selects, in the order in which they run, and the files they need."""

    def __init__(self, solutions: SolutionDirectory, config: Config) -> None:
        self._solutions, self._config = solutions, config
        self._student_paths = {
            *(f"{module.replace('.', '/')}.py" for module in solutions.student_modules),
            *config.submitted_modules,
        }
        entries = [*(*part.tests, *part.hidden_tests) for part in config.parts]
        test_paths = sorted({_get_path(_to_selection(entry)) for entry in entries})
        self.trees = {
            path: self._parse_file(path)
            for path in self._add_implicit_files([*test_paths, *self._list_support_files(True)])
            if self._require_file(path).endswith(".py")
        }
        self._found = {path: self._find_tests(path) for path in test_paths}
        selected = [*self._select_tests(part) for part in config.parts]
        hidden_ids = {test.id for test in selected if test.is_hidden}
        self.tests = sorted(
            (test._replace(is_hidden=test.id in hidden_ids) for test in selected),
            key=lambda test: (test.path.split("/"), self._found[test.path].index(test.test)),
        )
        self._test_nodes = {
            test.node for path in self.trees for test in self._find_functions(path) if test.node
        }
        trees = [tree for path, tree in self.trees.items() if path not in self._student_paths]
        self.graph = ReferenceGraph(trees, self._test_nodes)

    def collect_files(self, includes_hidden: bool) -> dict[str, bytes]:
        """Return the files that the tests import or read. A doctest is not among them."""
        tests = [test for test in self.tests if includes_hidden or not test.is_hidden]
        paths = [t.path for t in tests if t.test.doctest_text is None or t.path in self.trees]
        paths = self._add_implicit_files([*paths, *self._list_support_files(includes_hidden)])
        files = {p: self._solutions.files[p] for p in paths if p not in self._student_paths}
        # A test that is made at run time may come from any function, so only hidden ones can go.
        removed = self._test_nodes - {test.test.node for test in tests}
        if any(test.test.runner == "unittest" and not test.test.node for test in tests):
            removed &= {test.test.node for test in self.tests if test.is_hidden}
        nodes = set() if includes_hidden else self.graph.find_exclusive_nodes(removed)
        for path in files.keys() & self.trees.keys():
            source = remove_nodes(self._solutions.python_files[path], self.trees[path], nodes)
            self._require_listed_imports(path, source, files)
            files[path] = source.encode()
        if not includes_hidden:
            self._require_separable(files)
        return files

    def list_unselected_tests(self) -> list[str]:
        """Return the ids of the tests in listed files whose code no part runs."""
        names = {(test.path, test.test.name) for test in self.tests}
        nodes = {test.test.node for test in self.tests if test.test.node}
        return [
            f"{path}::{test.name}"
            for path, tests in self._found.items()
            for test in tests
            if (path, test.name) not in names and test.node not in nodes
        ]

    def list_exposing_statements(self) -> list[str]:
        """Describe each statement of a public file that keeps a hidden tests' variable in it."""
        public_tests = [test for test in self.tests if not test.is_hidden]
        public_tests = [test for test in public_tests if test.path in self.trees]
        public_nodes = [  # a test without a node may use all of its file
            *([test.test.node] if test.test.node else self.trees[test.path].body)
            for test in public_tests
        ]
        removed = self.graph.find_exclusive_nodes(self._test_nodes - {*public_nodes})
        messages = []
        for path in sorted({test.path for test in public_tests}):
            tests = [test.test for test in self.tests if test.is_hidden and test.path == path]
            names_by_statement = self.graph.find_hidden_name_uses(
                self.trees[path], public_nodes, [test.node for test in tests if test.node]
            )
            messages += [
                f"solutions/{path}, line {statement.lineno}: it uses {', '.join(sorted(names))}, "
                "which only hidden tests need, and cannot be cut out. Move it into those tests, "
                "or move both to a file of their own."
                for statement, names in names_by_statement.items()
                if statement not in removed
            ]
        return messages

    def _list_support_files(self, includes_hidden: bool) -> list[str]:
        hidden_paths = self._config.hidden_test_files if includes_hidden else []
        return [posixpath.normpath(path) for path in (*self._config.test_files, *hidden_paths)]

    def _add_implicit_files(self, paths: list[str]) -> list[str]:
        directories = {*PurePosixPath(path).parents for path in paths if path.endswith(".py")}
        implicit = {str(directory / name) for directory in directories for name in _IMPLICIT_FILES}
        implicit -= {*self._config.hidden_test_files, *self._solutions.package_initializers}
        return sorted({*paths, *(implicit & self._solutions.files.keys())})

    def _require_file(self, path: str) -> str:
        if path not in self._solutions.files:
            choices = format_choices(path, list(self._solutions.files))
            raise InputError(
                f"config.yaml names the test file {path}, which is not in solutions/. {choices}"
            )
        if path in self._student_paths and path in self._list_support_files(True):
            raise InputError(f"config.yaml: students write {path}, so it cannot be a test file.")
        return path

    def _parse_file(self, path: str) -> ast.Module:
        try:
            return ast.parse(self._solutions.python_files[path], path)
        except SyntaxError as error:
            raise InputError(
                f"solutions/{path}, line {error.lineno}: SyntaxError: {error.msg}"
            ) from None

    def _find_functions(self, path: str) -> list[FoundTest]:
        if path in self._student_paths:
            return []
        nodes = (*tree.body for tree in self.trees.values())
        classes = {node.name: node for node in nodes if isinstance(node, ast.ClassDef)}
        conftests = (str(parent / "conftest.py") for parent in PurePosixPath(path).parents)
        return find_python_tests(self.trees[path], classes, any(p in self.trees for p in conftests))

    def _find_tests(self, path: str) -> list[FoundTest]:
        try:
            if not (tree := self.trees.get(path)):
                text = decode_source(self._solutions.files[path])
                return [FoundTest("", "script", doctest_text=text)] if has_examples(text) else []
            if tests := self._find_functions(path):
                return tests
            if path not in self._student_paths and has_assertions(tree):
                return [FoundTest("", "script")]
            return find_docstring_tests(tree, get_module_name(path))
        except ValueError as error:
            raise InputError(f"solutions/{path} has a malformed doctest: {error}") from None

    def _select_tests(self, part: PartConfig) -> list[SelectedTest]:
        """Of the entries that select a test, the one with the longest name gives its settings."""
        entries = [(_to_selection(entry), False) for entry in part.tests]
        entries += [(_to_selection(entry), True) for entry in part.hidden_tests]
        claimed: dict[tuple[str, str], SelectedTest] = {}
        for entry, is_hidden in sorted(entries, key=lambda item: (-len(item[0].test), not item[1])):
            path = _get_path(entry)
            tests = [t for t in self._match_tests(part, entry) if (path, t.name) not in claimed]
            for test in tests:
                points = None if entry.points is None else entry.points / len(tests)
                claimed[path, test.name] = SelectedTest(
                    part.id, path, test, is_hidden, points, entry.message
                )
        return list(claimed.values())

    def _match_tests(self, part: PartConfig, entry: TestSelection) -> list[FoundTest]:
        path, name = _get_path(entry), entry.test.partition("::")[2]
        found = self._found[path]
        if tests := [t for t in found if not name or f"{t.name}::".startswith(f"{name}::")]:
            return tests
        # One parameter set of a test, or a method that its class gains at run time.
        owner = name.partition("[")[0] if "[" in name else name.rpartition("::")[0]
        if original := next((t for t in found if "[" in name and t.name == owner), None):
            found.append(original._replace(name=name, runner="pytest"))
        elif owner and path in self.trees and self._may_create_tests():
            found.append(FoundTest(name, "unittest"))
        else:
            choices = format_choices(name, [test.name for test in found]) if name and found else ""
            raise InputError(
                f"config.yaml: parts.{part.id}: solutions/{path} has no test {name}".rstrip()
                + f". {choices}".rstrip()
            )
        return found[-1:]

    def _may_create_tests(self) -> bool:
        return any(_DYNAMIC_CODE.search(self._solutions.python_files[path]) for path in self.trees)

    def _require_listed_imports(self, path: str, source: str, files: dict[str, bytes]) -> None:
        """A module does not come along by being imported, since it might hold a solution."""
        available = {*files, *self._student_paths, *self._solutions.package_initializers}
        for imported in find_imports(source):
            stem = imported.resolve_module(path).replace(".", "/")
            for directory in ("", posixpath.dirname(path)):
                for name in (f"{stem}.py", f"{stem}/{imported.name}.py"):
                    candidate = posixpath.join(directory, name.lstrip("/"))
                    if candidate in self._solutions.files and candidate not in available:
                        raise InputError(
                            f"solutions/{path} imports {candidate}. List that in config.yaml under "
                            "test_files, which students can read, or else under "
                            "hidden_test_files, with the tests that need it under hidden_tests."
                        )

    def _require_separable(self, public_files: dict[str, bytes]) -> None:
        """Refuse a hidden test that cannot be cut out of a file that students get."""
        public_nodes = {test.test.node for test in self.tests if not test.is_hidden}
        for test in self.tests:
            is_released = test.path in public_files or test.path in self._student_paths
            if test.is_hidden and is_released and test.test.node in {None, *public_nodes}:
                raise InputError(
                    f"config.yaml: parts.{test.part_id}: students would get the code of the hidden "
                    f"test {test.id}. Move it to a file of its own."
                )


def _to_selection(entry: TestSelection | str) -> TestSelection:
    return TestSelection(entry) if isinstance(entry, str) else entry


def _get_path(selection: TestSelection) -> str:
    return posixpath.normpath(selection.test.partition("::")[0])
