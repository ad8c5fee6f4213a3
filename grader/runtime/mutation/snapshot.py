"""Resets the state that a submission keeps between calls, so no mutant affects the next one."""

import copy
import gc
import sys
from functools import lru_cache
from typing import Any

import numpy as np

from grader.runtime.mutation.functions import find_function_objects
from grader.runtime.seeds import seed_random_generators
from grader.runtime.sources import SourceRegistry

_LRU_CACHE_TYPE = type(lru_cache(print))
_MAX_COPIED_BYTES = 100_000  # a larger collection is assumed to be read-only data


class StateSnapshot:
    """The globals of `sources`, and shallow copies of the mutable collections that outlive a call.

    Those are the collections in globals, class attributes, default arguments and closures.
    """

    def __init__(self, sources: SourceRegistry) -> None:
        functions = find_function_objects(sources)
        namespaces = list({id(f.__globals__): f.__globals__ for f in functions}.values())
        values = [*_get_user_values(namespace) for namespace in namespaces]
        module_names = {namespace.get("__name__") for namespace in namespaces}
        classes = [v for v in values if isinstance(v, type) and v.__module__ in module_names]
        values += [*_get_user_values(vars(cls)) for cls in classes]
        values += [*(f.__defaults__ or ()) for f in functions]
        # Unlike cell_contents, get_referents accepts an empty cell.
        values += [*gc.get_referents(*(f.__closure__ or ())) for f in functions]
        self._namespaces = [(namespace, dict(namespace)) for namespace in namespaces]
        self._collections = [(v, copy.copy(v)) for v in values if _is_small_collection(v)]
        self._caches: list[Any] = [
            item
            for item in gc.get_objects()
            if type(item) is _LRU_CACHE_TYPE and getattr(item, "__wrapped__", None) in functions
        ]

    def restore_state(self) -> None:
        """Restore the snapshot, clear `functools` caches, and reseed the random generators."""
        seed_random_generators(0)
        for namespace, saved in self._namespaces:
            namespace.update(saved)
        for collection, saved in self._collections:
            if isinstance(collection, dict | set):
                collection.clear()
                collection.update(saved)
            else:
                collection[:] = saved
        for cache in self._caches:
            cache.cache_clear()


def _get_user_values(namespace: Any) -> list[Any]:
    return [value for name, value in namespace.items() if not name.startswith("__")]


def _is_small_collection(value: Any) -> bool:
    """Return whether `value` is a mutable collection below `_MAX_COPIED_BYTES`."""
    if isinstance(value, np.ndarray):
        return bool(value.ndim and value.flags.writeable and value.nbytes < _MAX_COPIED_BYTES)
    return isinstance(value, list | dict | set) and sys.getsizeof(value) < _MAX_COPIED_BYTES
