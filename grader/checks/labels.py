"""Comparators for results with one label per item: clusterings and predictions."""

from collections.abc import Hashable
from typing import Any, override

import numpy as np

from grader.checks.comparator import Comparator, ComparisonOptions
from grader.checks.containers import get_items
from grader.checks.mismatch import Mismatch
from grader.values.conversion import normalize_scalar


def get_labels(value: Any) -> list[Any] | None:
    """Return the labels in `value`, or None unless it has exactly one per item."""
    if isinstance(value, np.ndarray) or hasattr(value, "columns"):
        value = np.atleast_1d(np.asarray(value).squeeze())
    if (items := get_items(value)) is None:
        return None
    labels = list(map(normalize_scalar, items))
    is_flat = all(isinstance(label, Hashable) and not isinstance(label, tuple) for label in labels)
    return labels if is_flat else None


class _LabelComparator(Comparator):
    def _pair_labels(self, actual: Any) -> list[tuple[Any, Any]]:
        """Return the actual and the expected label of each item, or raise Mismatch."""
        actual_labels, expected_labels = get_labels(actual), get_labels(self.expected) or []
        if actual_labels is None:
            raise self.create_mismatch("type", actual)
        if len(actual_labels) != len(expected_labels):
            raise self.create_mismatch("shape", actual)
        return list(zip(actual_labels, expected_labels, strict=True))


class RelabellingComparator(_LabelComparator):
    @override
    def assert_matches(self, actual: Any) -> None:
        # The partitions are equal if each item's two labels first occur at the same index.
        actual_starts: dict[Any, int] = {}
        expected_starts: dict[Any, int] = {}
        for index, (actual_label, expected_label) in enumerate(self._pair_labels(actual)):
            actual_start = actual_starts.setdefault(actual_label, index)
            expected_start = expected_starts.setdefault(expected_label, index)
            if actual_start == expected_start:
                continue
            if actual_start < expected_start:
                problem = "share a label, but belong in different groups"
            else:
                problem = "belong together, but have different labels"
            message = f"Items {min(actual_start, expected_start)} and {index} {problem}."
            raise Mismatch("items", self.expected, actual, message)


class AccuracyComparator(_LabelComparator):
    def __init__(self, expected: Any, options: ComparisonOptions, min_accuracy: float) -> None:
        super().__init__(expected, options)
        self._min_accuracy = min_accuracy

    @override
    def assert_matches(self, actual: Any) -> None:
        pairs = self._pair_labels(actual)
        correct_count = sum(label == expected for label, expected in pairs)
        if correct_count < round(self._min_accuracy * len(pairs), 6):
            message = (
                f"{correct_count} of your {len(pairs)} predictions are right, which is "
                f"{correct_count / len(pairs):.1%}. This part needs {100 * self._min_accuracy:g}%."
            )
            raise Mismatch("check", message=message)
