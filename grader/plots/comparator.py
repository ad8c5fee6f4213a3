"""The comparator for an expected plot."""

from typing import Any, override

from grader.checks.comparator import Comparator
from grader.plots.compare import compare_drawings
from grader.plots.model import Drawing


class DrawingComparator(Comparator):
    @override
    def coerce_value(self, actual: Any) -> Drawing:
        if not isinstance(actual, Drawing):
            raise self.create_mismatch("type", actual)
        return actual

    @override
    def assert_matches(self, actual: Any) -> None:
        drawing, expected = self.coerce_value(actual), self.expected
        # Only the result of a known mistake can be empty or too large, never the reference's.
        if not (expected.is_empty or expected.too_large):
            compare_drawings(drawing, expected, self.options.tolerance, self.options.legend)
        elif drawing.is_empty != expected.is_empty:
            raise self.create_mismatch("plot", actual)
