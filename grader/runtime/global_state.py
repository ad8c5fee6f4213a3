"""Detecting that a call has changed the global state of a student's modules.

Functions share a child only to save time, so none may pass because another ran before it. The
state of libraries and files is not covered.
"""

import gc
import operator
import zlib
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

_MAX_OBJECT_COUNT = 2000  # for each module, breadth first
_MAX_ARRAY_SIZE = 5000  # elements in a checksum
_STATELESS_TYPES = (BuiltinFunctionType, np.ufunc, np.vectorize, type(np.sum))


class _Snapshot(NamedTuple):
    objects: list[Any]  # compared by identity
    checksums: list[int]  # of the arrays among them

    def is_equal(self, other: _Snapshot) -> bool:
        return (
            len(self.objects) == len(other.objects)
            and self.checksums == other.checksums
            and all(map(operator.is_, self.objects, other.objects, strict=True))
        )


_snapshots: dict[ModuleType, _Snapshot] = {}


def record_globals(module: ModuleType) -> None:
    """Record the state in which its top-level statements have left `module`."""
    _snapshots[module] = _take_snapshot(module)


def have_globals_changed() -> bool:
    """Return whether any module differs from what `record_globals` recorded."""
    return not all(old.is_equal(_take_snapshot(module)) for module, old in _snapshots.items())


def _take_snapshot(module: ModuleType) -> _Snapshot:
    namespace = vars(module)
    objects = [
        value
        for name, value in namespace.items()
        # Importing a submodule binds it in its package.
        if name[:2] != "__" and not ("__path__" in namespace and type(value) is ModuleType)
    ]
    checksums: list[int] = []
    visited_ids: set[int] = set()
    for value in objects:
        if type(value) in _STATELESS_TYPES or id(value) in visited_ids:
            continue
        visited_ids.add(id(value))
        if type(value) is np.ndarray:
            checksums.append(zlib.crc32(value.flat[:_MAX_ARRAY_SIZE].tobytes()))
        elif (remaining_count := _MAX_OBJECT_COUNT - len(objects)) > 0:
            objects += _list_referents(value, namespace)[:remaining_count]
    return _Snapshot(objects, checksums)


def _list_referents(value: Any, namespace: dict[str, Any]) -> list[Any]:
    """Return what `value` holds, unless it is a function or class from outside `namespace`."""
    if type(value) is FunctionType:
        is_local = value.__globals__ is namespace
        return [vars(value), value.__defaults__, value.__closure__] if is_local else []
    if issubclass(type(value), type):
        is_local = vars(value).get("__module__") == namespace.get("__name__")
        return [item for name, item in vars(value).items() if name[:2] != "__"] if is_local else []
    return [] if issubclass(type(value), ModuleType) else gc.get_referents(value)
