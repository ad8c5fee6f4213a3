"""The registry of adapters. An adapter is a module that lists a library's `VALUE_TYPES`.

To support another library, write its adapter and add a line to `ADAPTERS`.
"""

import importlib
import sys
from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

from grader.util.errors import InternalError
from grader.values.value_type import Encoding, ValueType


class AdapterSpec(NamedTuple):
    """An adapter's `module`, which is imported on first use.

    That is when a class from one of `packages` is looked up, or when a tag that starts with one
    of `tag_prefixes` is decoded.
    """

    module: str
    packages: tuple[str, ...]
    tag_prefixes: tuple[str, ...]


_STDLIB_PACKAGES = ("builtins", "datetime", "decimal", "fractions")

# The first match wins, so the adapter with the empty tag prefix is last.
ADAPTERS = [
    AdapterSpec("grader.values.numpy_adapter", ("numpy",), ("array", "scalar")),
    AdapterSpec("grader.values.pandas_adapter", ("pandas",), ("pd.",)),
    AdapterSpec("grader.plots.adapter", ("grader.plots",), ("drawing",)),
    AdapterSpec("grader.values.placeholders", ("grader.values",), ("opaque", "of kind", "raised")),
    AdapterSpec("grader.values.stdlib_adapter", _STDLIB_PACKAGES, ("",)),
]
_UNREGISTERED = ValueType(object)


def load_adapter(spec: AdapterSpec) -> list[ValueType]:
    """Import the adapter. A failure is an InternalError, so it never counts against a student."""
    try:
        return list(importlib.import_module(spec.module).VALUE_TYPES)
    except Exception as error:
        raise InternalError(f"Cannot load the value adapter {spec.module}: {error!r}") from error


def preload_adapters() -> None:
    """Import the adapters of the libraries that are already imported, so that forks share them."""
    for spec in ADAPTERS:
        if any(package in sys.modules for package in spec.packages):
            load_adapter(spec)


def _find_value_type(cls: type) -> ValueType:
    """Return the first ValueType that covers `cls`, or one with only the defaults.

    A subclass that student code defines is never covered, so none of its methods is called.
    """
    module = f"{getattr(cls, '__module__', '')}."
    for spec in ADAPTERS:
        if any(module.startswith(f"{package}.") for package in spec.packages):
            for entry in load_adapter(spec):
                if cls is entry.cls or (entry.match_subclasses and issubclass(cls, entry.cls)):
                    return entry
    return _UNREGISTERED


# The cache is bounded, since student code may create classes in a loop.
get_value_type: Callable[[type], ValueType] = lru_cache(1024)(_find_value_type)


@cache
def get_encoding(tag: str) -> Encoding:
    """Return the encoding with `tag`, or raise LookupError."""
    spec = next(spec for spec in ADAPTERS if tag.startswith(spec.tag_prefixes))
    for entry in load_adapter(spec):
        if entry.encoding and entry.encoding.tag == tag:
            return entry.encoding
    raise LookupError(f"{spec.module} has no encoding with the tag {tag!r}")
