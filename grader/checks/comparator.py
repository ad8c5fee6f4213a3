"""The comparator interface, and the choice of a comparator through the value registry."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from grader.checks.mismatch import Mismatch
from grader.model.config import Tolerance
from grader.util.errors import InternalError
from grader.values.registry import get_value_type


@dataclass(frozen=True)
class ComparisonOptions:
    tolerance: Tolerance
    legend: dict[str, str] = field(default_factory=dict)
    in_order: bool = False


class Comparator:
    """An `expected` value, prepared once for comparison with every student's result."""

    def __init__(self, expected: Any, options: ComparisonOptions) -> None:
        self.expected, self.options = expected, options

    def coerce_value(self, actual: Any) -> Any:
        """Return `actual` in the expected types, shapes and label order, or raise Mismatch."""
        return actual

    def assert_matches(self, actual: Any) -> None:
        """Raise Mismatch unless `actual` is correct."""
        raise NotImplementedError

    def is_match(self, actual: Any) -> bool:
        try:
            self.assert_matches(actual)
        except Mismatch:
            return False
        return True

    def create_mismatch(self, kind: str, actual: Any) -> Mismatch:
        return Mismatch(kind, self.expected, actual)


def create_comparator(expected: Any, options: ComparisonOptions) -> Comparator:
    """Return the default comparator for the type of `expected`."""
    return load_factory(get_value_type(type(expected)).comparator)(expected, options)


def create_unordered_comparator(expected: Any, options: ComparisonOptions) -> Comparator:
    """Return a comparator that ignores the order of the items of `expected`, if it has any."""
    value_type = get_value_type(type(expected))
    return load_factory(value_type.unordered_comparator or value_type.comparator)(expected, options)


@cache
def load_factory(reference: str) -> Callable[[Any, ComparisonOptions], Comparator]:
    """Import the comparator class or factory that an adapter names as "module:name"."""
    try:
        factory: Callable[[Any, ComparisonOptions], Comparator] = pkgutil.resolve_name(reference)
    except (ImportError, AttributeError, ValueError) as error:
        raise InternalError(f"Cannot load the comparator {reference}: {error!r}") from error
    return factory


def call_with_path(segment: Any, method: Callable[[Any], Any], actual: Any) -> Any:
    """Return `method(actual)`, and prepend `segment` to the path of any Mismatch."""
    try:
        return method(actual)
    except Mismatch as mismatch:
        mismatch.path = (segment, *mismatch.path)
        raise
