"""Importing the author's files: the provided ones, and the reference for substitutes."""

import importlib
import sys
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cache, partial
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from itertools import count
from types import LazyImportType, ModuleType
from typing import Any

from grader.analysis.dependencies import find_global_reads
from grader.analysis.names import get_module_name
from grader.model.answer_key import Definition
from grader.runtime.import_rewriting import ImportLayout, compile_provided
from grader.runtime.importer import (
    ModuleView,
    SourceImporter,
    build_alias_spec,
    build_package_spec,
    get_parent_packages,
)

PROVIDED_PACKAGE = "<provided>"  # no file can have this name
_standalone_ids = count()


class ProvidedImporter(SourceImporter):
    """The finder for the author's `texts`, under the names that `layout` gives them.

    `lookup(module, name)` returns what a file imports from a student's module.
    `import_edited_copy(path)` returns the student's copy of a file, if there is one: it supplies
    the names that the author's version lacks.
    """

    def __init__(
        self,
        texts: dict[str, str],
        directory: str,
        layout: ImportLayout,
        lookup: Callable[[str, str], Any],
        import_edited_copy: Callable[[str], ModuleType | None] = lambda _: None,
    ) -> None:
        super().__init__(texts, directory)
        self.layout, self._lookup, self._import_edited_copy = layout, lookup, import_edited_copy
        self._known_names = {*map(get_module_name, texts), *layout.student_names}
        self._known_names |= get_parent_packages(self._known_names)

    def import_module(self, name: str) -> ModuleType:
        """Import the author's module with the dotted `name`."""
        return importlib.import_module(self.layout.qualify_name(name))

    def run_as_script(self, name: str) -> None:
        """Run the author's module `name` as `__main__`."""
        path = f"{name.replace('.', '/')}.py"
        module = sys.modules["__main__"] = module_from_spec(self._build_file_spec("__main__", path))
        self._execute_file(path, module)

    def build_spec(self, name: str) -> ModuleSpec | None:
        package = self.layout.private_package
        if name == package:
            return build_package_spec(name)
        if name.startswith(f"{package}:"):
            return self._build_lookup_spec(name, name.partition(":")[2].replace("/", "."))
        real_name = name.removeprefix(f"{package}.")
        if real_name not in self._known_names or self.layout.qualify_name(real_name) != name:
            return None
        if path := self.find_path(real_name):
            return self._build_file_spec(name, path)
        if real_name == name:
            return None  # the student's finder serves their modules, and packages without a file
        if real_name in self.layout.student_names:
            return self._build_lookup_spec(name, real_name)
        return build_package_spec(name)

    def _build_lookup_spec(self, name: str, student_module: str) -> ModuleSpec:
        lookup = partial(self._lookup, student_module)
        return build_alias_spec(name, partial(ModuleView, student_module, lookup))

    def _build_file_spec(self, name: str, path: str) -> ModuleSpec:
        parent = self.layout.qualify_name(path.rpartition("/")[0].replace("/", "."))
        return self.build_source_spec(name, path, partial(self._execute_file, path), parent)

    def _execute_file(self, path: str, module: ModuleType) -> None:
        if hasattr(module, "__path__"):
            module.__class__ = _ProvidedPackage
        vars(module)["__getattr__"] = partial(self._get_missing_attribute, path, module)
        exec(compile_provided(self.texts[path], path, self.layout), vars(module))

    def _get_missing_attribute(self, path: str, module: ModuleType, name: str) -> Any:
        if name == "__all__" and not isinstance(module, _ProvidedPackage):
            # A star import of a helper module must not load every definition that it imports.
            public = ((key, value) for key, value in vars(module).items() if key[0] != "_")
            return [key for key, value in public if not isinstance(value, LazyImportType)]
        # An eager import from a submodule would have made that an attribute of its package.
        if (submodule := f"{get_module_name(path)}.{name}") in self._known_names:
            return self.import_module(submodule)
        if not name.startswith("__") and (edited_copy := self._import_edited_copy(path)):
            return getattr(edited_copy, name)
        raise AttributeError(f"{path} has no {name}")


class _ProvidedPackage(ModuleType):
    def __setattr__(self, name: str, value: Any) -> None:
        """Keep the binding of a lazy `from .dense import dense` when the submodule loads."""
        current = vars(self).get(name, value)
        if not isinstance(value, ModuleType) or isinstance(current, ModuleType):
            super().__setattr__(name, value)


def create_layout(
    private_package: str,
    texts: Collection[str],
    definitions: Collection[Definition],
    private_names: Collection[str] | None = None,
) -> ImportLayout:
    """Return the layout for the files in `texts`. By default, all modules are private."""
    module_names = set(map(get_module_name, texts))
    student_names: dict[str, tuple[str, ...]] = {}
    for definition in definitions:
        if (module := definition.module) not in module_names:
            student_names[module] = (*student_names.get(module, ()), definition.name)
    if private_names is None:
        private_names = [name.partition(".")[0] for name in (*module_names, *student_names)]
    return ImportLayout(private_package, frozenset(private_names), frozendict(student_names))


def precompile_provided(texts: dict[str, str], definitions: dict[str, Definition]) -> None:
    """Fill the caches for the provided `texts`, so that forked children inherit it."""
    layout = create_layout(PROVIDED_PACKAGE, texts, definitions.values(), private_names=())
    for path, text in texts.items():
        with suppress(SyntaxError):  # it matters only if the file is imported
            find_global_reads(compile_provided(text, path, layout))


def create_standalone_importer(
    texts: dict[str, str], directory: str, definitions: dict[str, Definition]
) -> ProvidedImporter:
    """Return an importer for checks and pictures, which run in the grader's process.

    No student code runs there, so each of `definitions` is a placeholder. All modules are private,
    since the process may hold several assignments, or be the student's kernel.
    """
    layout = create_layout("", texts, definitions.values())
    return _install_standalone_importer(frozendict(texts), directory, layout)


@cache  # a long-lived process installs one finder for each version of the files
def _install_standalone_importer(
    texts: frozendict[str, str], directory: str, layout: ImportLayout
) -> ProvidedImporter:
    layout = layout._replace(private_package=f"{PROVIDED_PACKAGE}{next(_standalone_ids)}")
    importer = ProvidedImporter(
        dict(texts), directory, layout, lambda _, name: _Placeholder(name, (), {})
    )
    importer.install_finder()
    return importer


class _Placeholder(type):
    """Replaces a student's definition. As a class, it still works in annotations and as a base."""

    def __call__(cls, *_: Any, **__: Any) -> Any:
        raise TypeError(_format_placeholder_error(cls.__name__))

    def __getattr__(cls, _: str) -> Any:
        raise AttributeError(_format_placeholder_error(cls.__name__))

    # It may replace a variable, which a check would use in arithmetic.
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __pow__ = __rpow__ = __call__
    __truediv__ = __rtruediv__ = __matmul__ = __rmatmul__ = __neg__ = __abs__ = __call__
    __lt__ = __le__ = __gt__ = __ge__ = __float__ = __call__


def _format_placeholder_error(name: str) -> str:
    return (
        f"{name} is part of the students' code, and checks and pictures run without that. "
        "Call it in a helper instead, and have the helper return what is needed."
    )
