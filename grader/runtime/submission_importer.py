"""Resolving the imports of a submission, however its files and directories are named."""

import ast
import importlib
import os
import sys
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cached_property, partial
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType, SimpleNamespace
from typing import Any

from grader.analysis.imports import find_imports
from grader.analysis.names import get_module_name, normalize_name
from grader.analysis.statements import parse_cell
from grader.model.request import SubmissionCode
from grader.runtime.global_state import record_globals
from grader.runtime.importer import (
    ROOT_PACKAGE,
    Executor,
    SourceImporter,
    build_alias_spec,
    build_package_spec,
    get_parent_packages,
)
from grader.runtime.protocol import SCRATCH_DIRECTORY
from grader.runtime.provided import ProvidedImporter

_CORE_LIBRARIES = {"__main__", "grader", "matplotlib", "msgspec", "numpy", "pandas", "scipy"}


class SubmissionImporter(SourceImporter):
    """The finder for a student's files.

    A name resolves to the first of: a module of the assignment; a standard or core
    library; a student's file that their code imports; and any other library.

    Args:
        code: The submission.
        directory: Where its files are on disk.
        provided: The finder for the provided files, which also lists the graded modules.
        direct_paths: The files that are imported as the graded module that they are named for.
        execute_file: Runs the student's file at a path in a module.
        load_graded_module: Returns the module for any other graded name.
    """

    def __init__(
        self,
        code: SubmissionCode,
        directory: str,
        provided: ProvidedImporter,
        direct_paths: Collection[str],
        execute_file: Callable[[str, ModuleType], None],
        load_graded_module: Callable[[str], ModuleType],
    ) -> None:
        super().__init__(code.modules, directory)
        self._code, self._direct_paths = code, direct_paths
        self._execute_file, self._load_graded_module = execute_file, load_graded_module
        layout = provided.layout
        self._graded_names = {normalize_name(name): name for name in layout.student_names}
        self._provided_names = set(map(get_module_name, provided.texts)) - layout.private_names
        self._provided_aliases = {normalize_name(name): name for name in self._provided_names}
        assignment_names = [*layout.student_names, *self._provided_names]
        self._reserved_names = {name.partition(".")[0] for name in assignment_names}
        self._packages = get_parent_packages([*assignment_names, *map(get_module_name, self.texts)])
        self.local_names = self._reserved_names | {
            get_module_name(path).partition(".")[0] for path in self.texts
        }
        self._root_aliases = {ROOT_PACKAGE, SCRATCH_DIRECTORY, *code.package_names}
        self._private_specs: dict[str, ModuleSpec] = {}
        self.written_paths: list[str] = []  # by %%writefile
        # Copies, since a student may add their own directory to sys.path.
        self._library_path = list(sys.path)
        self._library_finders = [f for f in sys.meta_path if not isinstance(f, SourceImporter)]
        self._fallback_finder: Any = SimpleNamespace(find_spec=self._find_fallback_spec)

    def install_finder(self) -> None:
        # A preloaded library may have one of these names. It keeps the modules that it has bound.
        loaded_names = self.local_names & sys.modules.keys()
        self.unload_modules([name for name in loaded_names if not self._is_library(name)])
        super().install_finder()
        sys.meta_path.append(self._fallback_finder)

    def uninstall_finder(self) -> None:
        super().uninstall_finder()
        sys.meta_path.remove(self._fallback_finder)

    def import_file(self, path: str) -> ModuleType:
        """Import the student's file at `path`, under a private name if its real name is taken."""
        name = get_module_name(path)
        if (path in self._direct_paths or path in self.written_paths) and self._is_available(name):
            return importlib.import_module(name)
        return self.import_private(path, path, partial(self._execute_file, path))

    def import_private(self, label: str, path: str, execute: Executor) -> ModuleType:
        """Import a module that `label` identifies. It is in `sys.modules`, as pickle requires."""
        name = _get_private_name(label)
        if name not in self._private_specs:
            self._private_specs[name] = self.build_file_spec(name, path, execute)
        return importlib.import_module(name)

    def write_file(self, path: str, text: str) -> None:
        """Set the source of `path`. Like %autoreload, reload the module if it is loaded."""
        self.texts = self.texts | {path: text}
        self.written_paths.append(path)
        name = get_module_name(path)
        self.unload_modules([_get_private_name(path)])
        if not self._is_available(name):
            return
        module = sys.modules.get(name)
        if type(module) is ModuleType and module.__name__ == name:
            with suppress(Exception, SystemExit):  # the next import raises it
                importlib.reload(module)
                return
        self.unload_modules([name])

    def has_module(self, name: str) -> bool:
        """Return whether `name` is a module of the submission or of the assignment."""
        return bool(self._build_local_spec(name))

    def build_file_spec(self, name: str, path: str, execute: Executor | None = None) -> ModuleSpec:
        parent = path.rpartition("/")[0].replace("/", ".")
        if parent.partition(".")[0] not in self._reserved_names:
            # At home the submission may be inside a package, so allow one more level of `..`.
            parent = f"{ROOT_PACKAGE}.{parent or ROOT_PACKAGE}"

        def execute_and_record(module: ModuleType) -> None:
            (execute or partial(self._execute_file, path))(module)
            record_globals(module)

        return self.build_source_spec(name, path, execute_and_record, parent)

    def build_spec(self, name: str) -> ModuleSpec | None:
        if name in self._private_specs:
            return self._private_specs[name]
        spec = self._build_local_spec(name) or self._build_root_alias_spec(name)
        return spec if spec and self._is_available(name) else None

    def _build_local_spec(self, name: str) -> ModuleSpec | None:
        path, normalized_name = self.find_path(name), normalize_name(name)
        if path and (path in self.written_paths or path in self._direct_paths):
            return self.build_file_spec(name, path)
        if graded_name := self._graded_names.get(normalized_name):
            load = self._load_graded_module if name == graded_name else importlib.import_module
            return build_alias_spec(name, partial(load, graded_name))
        if path:
            return self.build_file_spec(name, path)
        if name in self._packages:
            return build_package_spec(name, os.path.join(self.directory, *name.split(".")))
        if provided_name := self._provided_aliases.get(normalized_name):
            return build_alias_spec(name, partial(importlib.import_module, provided_name))
        package, _, basename = name.rpartition(".")
        # A flat upload does not show which directory of a package a helper module was in.
        path = f"{basename}.py"
        if (
            package in self._packages
            and path in self.texts
            and basename not in self._reserved_names
        ):
            return self.build_source_spec(name, path, partial(self._execute_file, path), package)
        return None

    def _build_root_alias_spec(self, name: str) -> ModuleSpec | None:
        """Serve `assignment.rms` as `rms`, and likewise for the root's other names."""
        package, _, module_name = name.partition(".")
        if package not in self._root_aliases:
            return None
        if not (module_name := module_name.removeprefix(ROOT_PACKAGE).lstrip(".")):
            return build_package_spec(name)
        if not self.has_module(module_name) and self._build_root_alias_spec(module_name):
            return build_alias_spec(name, partial(importlib.import_module, module_name))  # nested
        if (path := self.find_path(module_name)) and self._is_library(module_name):
            return self.build_file_spec(name, path)
        if self.has_module(module_name):
            return build_alias_spec(name, partial(importlib.import_module, module_name))
        return None

    def _is_available(self, name: str) -> bool:
        """Return whether a student's file may be imported as `name`."""
        return name not in self._provided_names and not self._is_library(name)

    def _is_library(self, name: str) -> bool:
        """Return whether the top-level package of `name` is a library's.

        A directory without __init__.py on sys.path is not a library, as in plain Python.
        """
        name = name.partition(".")[0]
        if name in self._reserved_names or name in self._module_names:
            return False
        if name in sys.stdlib_module_names or name in _CORE_LIBRARIES:
            return True
        specs = (
            finder.find_spec(name, self._library_path if finder is PathFinder else None)
            for finder in self._library_finders
        )
        is_installed = name in sys.modules or any(spec and spec.origin for spec in specs)
        # A helper that the student imports wins, whatever else the grading machine has installed.
        return is_installed and not (self.find_path(name) and name in self._imported_names)

    @cached_property
    def _imported_names(self) -> set[str]:
        """The top-level modules that the student's code imports."""
        texts = self._list_sources()
        return {entry.module.partition(".")[0] for text in texts for entry in find_imports(text)}

    def _list_sources(self) -> list[str]:
        return [*self.texts.values(), *[*cells for cells in self._code.scripts.values()]]

    def _find_fallback_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        """After all other finders, try files that exist only on disk, and a renamed root."""
        if path is not None or name in sys.stdlib_module_names:
            return None
        if self._is_renamed_root(name):
            self._root_aliases.add(name)
            self._module_names.add(name)
            return build_package_spec(name)
        return PathFinder.find_spec(name, [self.directory])

    def _is_renamed_root(self, name: str) -> bool:
        """Return whether the student imports a graded module from a package called `name`."""
        targets = {f"{normalize_name(name)}.{module}" for module in self._graded_names}
        texts = self._list_sources()
        return any(
            normalize_name(imported.module) in targets
            for text in texts
            if any(target in normalize_name(text) for target in targets)  # which is much faster
            for imported in find_imports(text)
        )


def find_shadowed_names(provided: dict[str, str], modules: dict[str, str]) -> set[str]:
    """Return the top-level modules of `provided` whose name an unrelated file in `modules` has.

    A file is an edited copy instead if it shares a definition with the provided one, or has none.
    """
    return {
        get_module_name(path)
        for path, text in modules.items()
        if "/" not in path
        and provided.get(path, text) != text
        and (names := _find_defined_names(text))
        and names.isdisjoint(_find_defined_names(provided[path]))
    }


def _get_private_name(label: str) -> str:
    """Return a module name without dots, so that importing it imports no parent package."""
    return f"{ROOT_PACKAGE}:{label.replace('.', '/')}"


def _find_defined_names(text: str) -> set[str]:
    statements, invalid = parse_cell(text, "")
    definitions = (s for s in statements if isinstance(s, ast.FunctionDef | ast.ClassDef))
    names = {normalize_name(definition.name) for definition in definitions}
    return names.union(*(statement.definitions for statement in invalid))
