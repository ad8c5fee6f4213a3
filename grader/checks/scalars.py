"""Comparators for values that have no items and no tolerance."""

from typing import Any, override

from grader.checks.comparator import Comparator
from grader.values.conversion import normalize_scalar
from grader.values.display import get_category
from grader.values.placeholders import RaisedException


class ExactComparator(Comparator):
    """Compare with `==`: text, None, dates, and any type that names no other comparator."""

    @override
    def coerce_value(self, actual: Any) -> Any:
        scalar, expected = normalize_scalar(actual), normalize_scalar(self.expected)
        if not (isinstance(scalar, type(expected)) or isinstance(expected, type(scalar))):
            raise self.create_mismatch("type", actual)
        return actual if isinstance(actual, type(self.expected)) else scalar

    @override
    def assert_matches(self, actual: Any) -> None:
        if normalize_scalar(self.coerce_value(actual)) != normalize_scalar(self.expected):
            raise self.create_mismatch("value", actual)


class ExceptionComparator(Comparator):
    """Accept an exception of the expected class or a subclass."""

    @override
    def assert_matches(self, actual: Any) -> None:
        class_names = actual.class_names if isinstance(actual, RaisedException) else None
        if class_names is None or self.expected.class_names[0] not in class_names:
            raise self.create_mismatch("raises", actual)


class CategoryComparator(Comparator):
    """Accept any value of the expected category, also as the only item of a list or tuple."""

    @override
    def assert_matches(self, actual: Any) -> None:
        unwrapped = actual[0] if isinstance(actual, list | tuple) and len(actual) == 1 else actual
        if self.expected.category not in (get_category(actual), get_category(unwrapped)):
            raise self.create_mismatch("type", actual)
