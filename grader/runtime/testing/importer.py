"""Importing test files, and the student's modules that have no solution markers."""

import ast
import os
import posixpath
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import TYPE_CHECKING, Any

from grader.analysis.names import get_module_name
from grader.model.tests import TestSuite

if TYPE_CHECKING:
    from grader.runtime.loader import SubmissionLoader


def split_package_path(path: str, paths: list[str]) -> tuple[str, str]:
    """Return the directory that the file at `path` is imported from, and its dotted name."""
    directory = posixpath.dirname(path)
    while directory and f"{directory}/__init__.py" in paths:
        directory = posixpath.dirname(directory)
    return directory, get_module_name(path.removeprefix(f"{directory}/"))


class SuiteFinder:
    """Finds the files of `suite` on disk, as if their directories came first on `sys.path`.

    Unlike the submission's finder, it runs a module again on each import and skips no statement.
    """

    def __init__(self, suite: TestSuite, loader: SubmissionLoader) -> None:
        self._loader, self._root = loader, loader.sources.directory
        self._modules = [path for path in suite.modules if path in loader.code.modules]
        self._paths = {self.get_filename(path): path for path in (*suite.paths, *self._modules)}
        self._test_directories = {
            self.get_filename(path.rsplit("/", depth + 1)[0])
            for path in suite.paths
            for depth in range(path.count("/"))
        }
        self._lazy_modules = loader.provided.layout.student_names.keys() - {
            *map(get_module_name, self._modules)
        }
        self.search_path = [self._root]

    def get_filename(self, path: str) -> str:
        return os.path.normpath(os.path.join(self._root, path))

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        for directory in self.search_path if path is None else path:
            if not (spec := PathFinder.find_spec(name, [directory])):
                continue
            if spec.origin in self._paths:
                execute = partial(self.execute_file, self._paths[spec.origin])
                spec.loader = _Loader(name, spec.origin, execute)
                return spec
            if not spec.origin and os.path.join(directory, name.rpartition(".")[2]) in (
                self._test_directories
            ):
                return spec
        return None

    def execute_file(self, path: str, module: ModuleType) -> None:
        if path in self._modules:
            self._loader.execute_plain_module(path, module)
            return
        with open(filename := self.get_filename(path), encoding="utf-8") as file:
            tree = ast.parse(file.read(), filename)
        # One missing definition must not fail the tests of the others that the file imports.
        for node in tree.body:
            if isinstance(node, ast.ImportFrom) and node.module in self._lazy_modules:
                node.is_lazy = not node.level and node.names[0].name != "*"
        exec(compile(tree, filename, "exec", dont_inherit=True, optimize=0), vars(module))


class _Loader(SourceFileLoader):
    def __init__(self, name: str, filename: str, execute: Any) -> None:
        super().__init__(name, filename)
        self.exec_module = execute  # type: ignore[method-assign]
