"""The objects that an entry under `forbid` matches, among the modules that are loaded."""

import inspect
import sys
from collections.abc import Iterator
from functools import cache
from itertools import islice
from types import FrameType, ModuleType
from typing import Any

from grader.model.forbidden import resolve_dotted_name


class ForbiddenName:
    """A forbidden module or function, given by its dotted `name`."""

    def __init__(self, name: str) -> None:
        self.name, self.library = name, name.partition(".")[0]
        self._resolve_objects()

    @property
    def is_loaded(self) -> bool:
        """Whether any matching object can be used without a further import."""
        self._refresh_objects()
        return self._is_module or bool(self._objects or self._method_names)

    def matches_object(self, value: Any) -> bool:
        self._refresh_objects()
        if isinstance(value, ModuleType):
            return self._matches_module(value.__name__)
        if id(value) in self._objects:
            return True
        if self._method_names and (inspect.isbuiltin(value) or inspect.ismethoddescriptor(value)):
            return getattr(value, "__qualname__", None) in self._method_names
        return False

    def matches_frame(self, frame: FrameType) -> bool:
        self._refresh_objects()
        code = frame.f_code
        if code is self._wrapper_code:  # which all functions with that decorator share
            return any(frame.f_locals.get(name) is self._wrapped for name in code.co_freevars)
        if code.co_name.startswith("_") and code.co_name != "__init__":  # such as an operator
            return False
        if self._is_module:
            return self._matches_module(frame.f_globals.get("__name__"))
        return code is self._code

    def _refresh_objects(self) -> None:
        """Resolve the name again if more of its library has been imported."""
        if added_count := len(sys.modules) - self._module_count:
            added_names = list(islice(reversed(sys.modules), abs(added_count)))
            self._module_count += added_count
            if added_count < 0 or any(name.startswith(self.library) for name in added_names):
                self._resolve_objects()

    def _resolve_objects(self) -> None:
        target = resolve_dotted_name(self.name)
        self._module_count = len(sys.modules)
        self._is_module = isinstance(target, ModuleType)
        members = self._find_module_members() if self._is_module else [target]
        # The values keep the objects alive, so that their ids are not reused.
        self._objects = {id(member): member for member in members if member is not None}
        self._code = getattr(inspect.unwrap(target), "__code__", None) if callable(target) else None
        self._wrapped = getattr(target, "__wrapped__", None)
        self._wrapper_code = getattr(target, "__code__", None) if self._wrapped else None
        self._method_names = set()
        if inspect.ismethoddescriptor(target):
            self._method_names.add(getattr(target, "__qualname__", ""))
        package, _, attribute = self.name.rpartition(".")
        if package == "numpy":  # x.sum() is equivalent to numpy.sum(x)
            self._method_names.add(f"ndarray.{attribute}")

    def _find_module_members(self) -> Iterator[Any]:
        """Yield the library's callables in the module and in its public submodules."""
        for module_name, module in list(sys.modules.items()):
            if self._matches_module(module_name) and "._" not in module_name and module:
                for name in getattr(module, "__all__", None) or list(vars(module)):
                    member = vars(module).get(name)
                    origin = str(getattr(member, "__module__", None) or self.library).lstrip("_")
                    if callable(member) and origin.partition(".")[0] == self.library:
                        yield member

    def _matches_module(self, module_name: object) -> bool:
        return f"{module_name}.".startswith(f"{self.name}.")


get_forbidden_name = cache(ForbiddenName)  # children inherit what the fork server has resolved
