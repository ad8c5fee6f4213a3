"""Comparators for sequences and dicts, which compare item by item."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, override

import numpy as np

from grader.checks.comparator import (
    Comparator,
    ComparisonOptions,
    call_with_path,
    create_comparator,
)
from grader.checks.mismatch import Mismatch
from grader.checks.numeric import NumericComparator, to_numeric_array
from grader.checks.scalars import ExactComparator
from grader.values.conversion import convert_to_dict

_VECTORIZABLE_TYPES = {bool, int, float, complex, np.float64, np.int64}


def create_sequence_comparator(expected: Any, options: ComparisonOptions) -> Comparator:
    """Compare a list or tuple as one array if its items are numbers of a single type."""
    item_types = set(map(type, expected))
    is_uniform = len(item_types) == 1 and item_types <= _VECTORIZABLE_TYPES
    return (NumericComparator if is_uniform else SequenceComparator)(expected, options)


def create_array_comparator(expected: Any, options: ComparisonOptions) -> Comparator:
    """Choose the comparator for an array-like value by its contents."""
    if to_numeric_array(expected) is not None:
        return NumericComparator(expected, options)
    return (SequenceComparator if expected.ndim else ExactComparator)(expected, options)


def get_items(value: Any) -> list[Any] | None:
    """Return the items or rows of `value`, or None unless it is list-like."""
    if isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) == 1:
        return list(value)
    return list(value) if isinstance(value, np.ndarray) and value.ndim else None


class SequenceComparator(Comparator):
    """Lists, tuples and arrays are interchangeable."""

    @cached_property
    def _comparators(self) -> list[Comparator]:
        return [create_comparator(item, self.options) for item in self.expected]

    @override
    def coerce_value(self, actual: Any) -> Any:
        items = [
            call_with_path(index, comparator.coerce_value, item)
            for index, (comparator, item) in enumerate(self._pair_items(actual))
        ]
        if isinstance(self.expected, np.ndarray):
            return np.array(items, object if self.expected.dtype == object else None)
        return tuple(items) if isinstance(self.expected, tuple) else items

    @override
    def assert_matches(self, actual: Any) -> None:
        for index, (comparator, item) in enumerate(self._pair_items(actual)):
            call_with_path(index, comparator.assert_matches, item)

    def _pair_items(self, actual: Any) -> Iterator[tuple[Comparator, Any]]:
        length = len(self.expected)
        if isinstance(actual, np.ndarray) and actual.ndim and len(actual) != length:
            actual = actual[np.newaxis] if length == 1 else np.atleast_1d(actual.squeeze())
        if (items := get_items(actual)) is None:
            raise self.create_mismatch("type", actual)
        if len(items) != length:
            raise self.create_mismatch("shape", actual)
        return zip(self._comparators, items, strict=True)


class MappingComparator(Comparator):
    @cached_property
    def _comparators(self) -> dict[Any, Comparator]:
        return {key: create_comparator(value, self.options) for key, value in self.expected.items()}

    @override
    def coerce_value(self, actual: Any) -> Any:
        mapping = self._require_expected_keys(actual)
        return {
            key: call_with_path(key, comparator.coerce_value, mapping[key])
            for key, comparator in self._comparators.items()
        }

    @override
    def assert_matches(self, actual: Any) -> None:
        mapping = self._require_expected_keys(actual)
        for key, comparator in self._comparators.items():
            call_with_path(key, comparator.assert_matches, mapping[key])
        if self.options.in_order and list(mapping) != list(self.expected):
            raise Mismatch("order", list(self.expected), list(mapping))

    def _require_expected_keys(self, actual: Any) -> dict[Any, Any]:
        mapping = convert_to_dict(actual)
        if not isinstance(mapping, dict):
            raise self.create_mismatch("type", actual)
        if mapping.keys() != self.expected.keys():
            missing = [key for key in self.expected if key not in mapping]
            raise Mismatch("keys", missing, [key for key in mapping if key not in self.expected])
        return mapping
