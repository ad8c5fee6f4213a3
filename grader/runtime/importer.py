"""The importlib finder and loader that the student's, provided and reference modules share."""

import os
import sys
from collections.abc import Callable, Iterable
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType, TracebackType
from typing import Any

type Executor = Callable[[ModuleType], None]

# The virtual parent of a student's top-level modules, so that `from .a import b` works in them.
ROOT_PACKAGE = "<submission>"
_UNSET = sentinel("_UNSET")


class SourceImporter:
    """Base class of the meta path finders for `texts`, which maps POSIX paths to source code.

    `directory` is only used for `__file__` and `__path__`.
    """

    def __init__(self, texts: dict[str, str], directory: str) -> None:
        self.texts, self.directory = texts, directory
        self._module_names: set[str] = set()  # all that this finder has served
        self._errors: dict[str, tuple[BaseException, TracebackType | None]] = {}

    def install_finder(self) -> None:
        sys.meta_path.insert(0, self)

    def uninstall_finder(self) -> None:
        sys.meta_path.remove(self)
        self.unload_modules()

    def unload_modules(self, names: Iterable[str] | None = None) -> None:
        """Make the next import of each of `names` execute it again. The default is all modules."""
        for name in list(self._module_names if names is None else names):
            self._errors.pop(name, None)
            parent_name, _, attribute = name.rpartition(".")
            module, parent = sys.modules.pop(name, None), sys.modules.get(parent_name)
            if module and parent and vars(parent).get(attribute) is module:
                del vars(parent)[attribute]

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if spec := self.build_spec(name):
            self._module_names.add(name)
        return spec

    def build_spec(self, name: str) -> ModuleSpec | None:
        """Return the spec of the module `name`, or None to leave it to the other finders."""
        raise NotImplementedError

    def find_path(self, name: str) -> str | None:
        """Return the key of `texts` for the dotted `name`, if there is one."""
        stem = name.replace(".", "/")
        return next((p for p in (f"{stem}/__init__.py", f"{stem}.py") if p in self.texts), None)

    def build_source_spec(self, name: str, path: str, execute: Executor, parent: str) -> ModuleSpec:
        """Return a spec for the file at `path`, whose relative imports start at `parent`.

        Unlike in plain Python, a module that failed is not executed again, but repeats its error.
        """

        def execute_once(module: ModuleType) -> None:
            if name in self._errors:
                error, traceback = self._errors[name]
                raise error.with_traceback(traceback)
            try:
                execute(module)
            except BaseException as error:
                self._errors[name] = error, error.__traceback__
                raise

        filename = os.path.join(self.directory, path)
        spec = _Spec(name, _Loader(name, filename, execute_once), origin=filename)
        spec.has_location, spec.parent_name = True, parent
        if os.path.basename(path) == "__init__.py":
            spec.submodule_search_locations = [os.path.dirname(filename)]
        return spec


class _Spec(ModuleSpec):
    parent_name = ""

    @property
    def parent(self) -> str:
        return self.parent_name


class _Loader(SourceFileLoader):
    """Runs `execute` in place of the file. The base class serves importlib.resources."""

    def __init__(self, name: str, filename: str, execute: Executor) -> None:
        super().__init__(name, filename)
        self._execute = execute

    def exec_module(self, module: ModuleType) -> None:
        self._execute(module)


def build_alias_spec(name: str, load_target: Callable[[], ModuleType]) -> ModuleSpec:
    """Return a spec whose import puts the result of `load_target` in `sys.modules` as `name`."""

    def replace_module(_: ModuleType) -> None:
        del sys.modules[name]  # a circular import must get the target, not the empty module
        sys.modules[name] = load_target()

    return ModuleSpec(name, _Loader(name, "", replace_module))


def build_package_spec(name: str, *search_locations: str) -> ModuleSpec:
    """Return the spec of a package that has no __init__.py."""
    spec = ModuleSpec(name, None)
    spec.submodule_search_locations = list(search_locations)
    return spec


def get_parent_packages(module_names: Iterable[str]) -> set[str]:
    """Return every package that contains one of the dotted `module_names`, at any depth."""
    return {
        name.rsplit(".", depth + 1)[0] for name in module_names for depth in range(name.count("."))
    }


class ModuleView(ModuleType):
    """A module whose attributes come from `resolve`, on each access.

    An assignment is forwarded to the modules that `get_targets` yields, and `del` undoes it. That
    is how `unittest.mock.patch` treats an attribute that is not in `__dict__`.
    """

    __slots__ = ("__get_targets", "__originals", "__resolve")

    def __init__(
        self,
        name: str,
        resolve: Callable[[str], Any],
        get_targets: Callable[[], Iterable[ModuleType]] = tuple,
    ) -> None:
        super().__init__(name)
        self.__resolve, self.__get_targets = resolve, get_targets
        self.__originals: dict[str, dict[ModuleType, Any]] = {}

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name != "__all__":
            raise AttributeError(name)
        return self.__resolve(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith(("__", "_ModuleView__")):
            originals = self.__originals.setdefault(name, {})
            for target in self.__get_targets():
                originals.setdefault(target, vars(target).get(name, _UNSET))
                setattr(target, name, value)
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        super().__delattr__(name)
        for target, original in self.__originals.pop(name, {}).items():
            vars(target).pop(name, None)
            if original is not _UNSET:
                vars(target)[name] = original
