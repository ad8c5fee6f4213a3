"""Comparators that accept the same items or rows in any order."""

from contextlib import suppress
from functools import cached_property
from typing import Any, override

import numpy as np

from grader.checks.comparator import (
    Comparator,
    ComparisonOptions,
    create_comparator,
    create_unordered_comparator,
)
from grader.checks.containers import MappingComparator, get_items
from grader.checks.mismatch import Mismatch
from grader.checks.numeric import NUMBER_TYPES
from grader.values.conversion import normalize_scalar
from grader.values.display import describe_value, format_value


def create_multiset_comparator(expected: Any, options: ComparisonOptions) -> Comparator:
    """Return a MultisetComparator, unless `expected` is a 0-d array and so has no items."""
    has_items = getattr(expected, "ndim", 1) > 0
    return (MultisetComparator if has_items else create_comparator)(expected, options)


class MultisetComparator(Comparator):
    """Pair each expected item with a distinct actual item."""

    def extract_items(self, value: Any) -> list[Any] | None:
        """Return the items of `value`, or None if its type is not acceptable."""
        if isinstance(value, np.ndarray) and value.ndim > getattr(self.expected, "ndim", 2):
            value = np.atleast_1d(value.squeeze())
        return list(value) if isinstance(value, set | frozenset) else get_items(value)

    @cached_property
    def _expected_items(self) -> list[Any]:
        return _sort_items(self.extract_items(self.expected) or [])

    @override
    def assert_matches(self, actual: Any) -> None:
        if (items := self.extract_items(actual)) is None:
            raise self.create_mismatch("type", actual)
        unpaired = _sort_items(items)
        if create_comparator(self._expected_items, self.options).is_match(unpaired):
            return
        unpaired.reverse()  # the likeliest match is now last, where deletion is O(1)
        for item in self._expected_items:
            comparator = create_comparator(item, self.options)
            for index in reversed(range(len(unpaired))):
                if comparator.is_match(unpaired[index]):
                    del unpaired[index]
                    break
            else:
                raise Mismatch("items", self.expected, actual, f"It lacks {format_value(item)}.")
        if unpaired:
            message = f"It has {format_value(unpaired[-1])} too many."
            raise Mismatch("items", self.expected, actual, message)


class SetComparator(MultisetComparator):
    """Accept only a set. The tolerance applies to its numbers."""

    @override
    def extract_items(self, value: Any) -> list[Any] | None:
        return list(value) if isinstance(value, set | frozenset) else None

    @override
    def coerce_value(self, actual: Any) -> Any:
        if self.extract_items(actual) is None:
            raise self.create_mismatch("type", actual)
        return actual


class UnorderedMappingComparator(MappingComparator):
    """Ignore the order of the items within each value of a dict."""

    @cached_property
    def _comparators(self) -> dict[Any, Comparator]:
        return {
            key: create_unordered_comparator(value, self.options)
            for key, value in self.expected.items()
        }


def _sort_items(items: list[Any]) -> list[Any]:
    """Sort so that similar items are adjacent, which keeps pairing from being quadratic."""
    if set(map(type, items)) <= {int, float, np.int64, np.float64}:
        return sorted(map(normalize_scalar, items))
    return sorted(items, key=_compute_sort_key)


def _compute_sort_key(item: Any) -> tuple[Any, ...]:
    if (nested_items := get_items(item)) is not None:
        return 2, *map(_compute_sort_key, nested_items[:20])
    item = normalize_scalar(item)
    if isinstance(item, int):
        return 0, item
    if isinstance(item, NUMBER_TYPES):
        with suppress(OverflowError):  # a Fraction may be too large for a float
            return 0, float(f"{complex(item).real:.6g}")
    return 1, item if isinstance(item, str) else describe_value(item) + format_value(item)
