"""Comparators for Series and DataFrames. Rows align by label, unless the index is the default."""

from collections import defaultdict, deque
from collections.abc import Callable
from functools import partial
from typing import Any, override

import numpy as np
import pandas as pd

from grader.checks.comparator import Comparator, call_with_path, create_comparator
from grader.checks.containers import get_items
from grader.checks.mismatch import ArrayIndex, Mismatch, RowLabel
from grader.checks.numeric import NUMBER_TYPES, get_squeezed_shape, to_numeric_array
from grader.checks.unordered import MultisetComparator
from grader.values.conversion import normalize_scalar
from grader.values.pandas_adapter import normalize_labels


def _get_cells(column: Any) -> Any:
    """Return a numeric array with nan for missing cells, or else a list with None for them."""
    is_missing = pd.isna(column)
    present = to_numeric_array(column[~is_missing].to_numpy())
    if present is None or not len(column):
        pairs = zip(column, is_missing, strict=True)
        return [None if missing else normalize_scalar(cell) for cell, missing in pairs]
    if not is_missing.any():
        return present
    numbers = np.full(len(column), np.nan, np.result_type(present, float))
    numbers[~np.asarray(is_missing)] = present
    return numbers


def _to_list(cells: Any) -> list[Any]:
    """Return `cells` with None for nan. Only numbers are tested, since a cell may be an array."""
    scalars = map(normalize_scalar, cells)
    return [None if isinstance(cell, NUMBER_TYPES) and cell != cell else cell for cell in scalars]


def _to_series(value: Any) -> Any:
    """Return a dict or list as a Series, or unchanged if pandas rejects its items."""
    try:
        if isinstance(value, dict):
            return pd.Series(list(value.values()), pd.Index(list(value), tupleize_cols=False))
        return pd.Series(list(value))
    except ValueError, OverflowError:
        return value


def _get_rows(table: Any, include_labels: bool) -> list[tuple[Any, ...]]:
    frame = pd.DataFrame(table)
    columns = [_to_list(_get_cells(column)) for _, column in frame.items()]
    if include_labels:
        columns.insert(0, normalize_labels(frame.index))
    return list(zip(*columns, strict=True))


def _is_default_index(index: Any) -> bool:
    return (
        index.name is None and index.dtype.kind == "i" and index.equals(pd.RangeIndex(len(index)))
    )


def _find_positions(actual: Any, expected: Any, mismatch_kind: str) -> list[int]:
    """Return the position in the index `actual` of each label in `expected`, or raise Mismatch.

    Duplicate labels are paired in order.
    """
    unpaired: dict[Any, deque[int]] = defaultdict(deque)
    for position, label in enumerate(normalize_labels(actual)):
        unpaired[label].append(position)
    positions, missing = [], []
    for label in normalize_labels(expected):
        if unpaired[label]:
            positions.append(unpaired[label].popleft())
        else:
            missing.append(label)
    extra = [label for label, remaining in unpaired.items() if remaining]
    if missing or extra:
        raise Mismatch(mismatch_kind, missing, extra)
    return positions


class _IndexedComparator(Comparator):
    @override
    def assert_matches(self, actual: Any) -> None:
        try:
            self._compare_rows(actual)
        except Mismatch:
            # Duplicate labels do not identify their rows, so any pairing is acceptable.
            is_ambiguous = not (self.expected.index.is_unique or self.options.in_order)
            unordered = UnorderedRowsComparator(self.expected, self.options)
            if not (is_ambiguous and unordered.is_match(actual)):
                raise

    def _compare_rows(self, actual: Any) -> None:
        raise NotImplementedError

    def _align_rows(self, actual: Any, by_position: bool) -> Any:
        """Return `actual` with its rows in the expected order."""
        index = self.expected.index
        if by_position:
            if len(actual) != len(index):
                raise self.create_mismatch("shape", actual)
            return actual.set_axis(index)
        positions = _find_positions(actual.index, index, "labels")
        if self.options.in_order and positions != sorted(positions):
            raise Mismatch("order", list(index), list(actual.index))
        return actual.iloc[positions].set_axis(index)

    def _check_cell_types(self, actual: Any, expected: Any) -> None:
        self._apply_to_cells(actual, expected, lambda comparator: comparator.coerce_value)

    def _compare_cells(self, actual: Any, expected: Any) -> None:
        self._apply_to_cells(actual, expected, lambda comparator: comparator.assert_matches)

    def _apply_to_cells(
        self, actual: Any, expected: Any, get_method: Callable[[Comparator], Any]
    ) -> None:
        """Apply a comparator method to two aligned columns, and report mismatches by label."""
        actual_cells, expected_cells = _get_cells(actual), _get_cells(expected)
        if type(actual_cells) is not type(expected_cells):  # report a cell, not the column type
            actual_cells, expected_cells = _to_list(actual_cells), _to_list(expected_cells)
        try:
            get_method(create_comparator(expected_cells, self.options))(actual_cells)
        except Mismatch as mismatch:
            if mismatch.path:
                row, *rest = mismatch.path
                label = expected.index[row[0] if isinstance(row, ArrayIndex) else row]
                mismatch.path = (RowLabel(label), *rest)
            raise


class SeriesComparator(_IndexedComparator):
    @override
    def coerce_value(self, actual: Any) -> Any:
        series = self._align_series(actual)
        self._check_cell_types(series, self.expected)
        return series

    @override
    def _compare_rows(self, actual: Any) -> None:
        self._compare_cells(self._align_series(actual), self.expected)

    def _align_series(self, actual: Any) -> Any:
        is_default = _is_default_index(self.expected.index)
        if isinstance(actual, pd.DataFrame) and actual.shape[1] == 1:
            actual = actual.iloc[:, 0]
        elif isinstance(actual, dict) or (is_default and isinstance(actual, list | tuple)):
            actual = _to_series(actual)
        elif is_default and isinstance(actual, np.ndarray) and len(get_squeezed_shape(actual)) < 2:
            actual = _to_series(actual.ravel())
        if not isinstance(actual, pd.Series):
            raise self.create_mismatch("type", actual)
        # 0, 1, ... may be meaningful labels, such as the classes in `value_counts`.
        is_same = set(normalize_labels(actual.index)) == set(normalize_labels(self.expected.index))
        return self._align_rows(actual, is_default and (self.options.in_order or not is_same))


class DataFrameComparator(_IndexedComparator):
    @override
    def coerce_value(self, actual: Any) -> Any:
        frame = self._align_rows(self.align_columns(actual), _is_default_index(self.expected.index))
        self._apply_to_columns(frame, self._check_cell_types)
        return frame

    @override
    def _compare_rows(self, actual: Any) -> None:
        frame, is_default = self.align_columns(actual), _is_default_index(self.expected.index)
        try:
            self._apply_to_columns(self._align_rows(frame, is_default), self._compare_cells)
        except Mismatch:
            # Reordered rows that kept their row numbers can still be aligned by label.
            is_permuted = sorted(map(str, frame.index)) == sorted(map(str, self.expected.index))
            if not (is_default and is_permuted) or self.options.in_order:
                raise
            self._apply_to_columns(self._align_rows(frame, False), self._compare_cells)

    def align_columns(self, actual: Any) -> Any:
        """Return `actual` with its columns in the expected order."""
        columns = self.expected.columns
        if isinstance(actual, np.ndarray) and actual.ndim == 2 and _is_default_index(columns):
            actual = pd.DataFrame(actual.tolist())
        if not isinstance(actual, pd.DataFrame):
            raise self.create_mismatch("type", actual)
        return actual.iloc[:, _find_positions(actual.columns, columns, "columns")]

    def _apply_to_columns(self, frame: Any, method: Callable[..., None]) -> None:
        for position, (name, expected) in enumerate(self.expected.items()):
            call_with_path(name, partial(method, expected=expected), frame.iloc[:, position])


class UnorderedRowsComparator(MultisetComparator):
    """Compare rows as tuples, which include the label unless it is only a row number."""

    @override
    def extract_items(self, value: Any) -> list[Any] | None:
        index = self.expected.index
        include_labels = index.name is not None or index.dtype.kind != "i" or not index.is_unique
        if self.expected.ndim == 2:
            frame = DataFrameComparator(self.expected, self.options).align_columns(value)
            return _get_rows(frame, include_labels)
        if isinstance(value, dict):
            value = _to_series(value)
        if isinstance(value, pd.Series):
            return _get_rows(value, include_labels)
        if include_labels or (items := get_items(value)) is None:
            return None
        return [(item,) for item in items]
