"""Comparing bars and histograms by their heights, paired by category or by position."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from grader.checks.mismatch import Mismatch
from grader.model.config import Tolerance
from grader.plots.compare.appearance import Appearance, get_appearance
from grader.plots.compare.geometry import Array, drop_nonfinite, is_close, is_inside
from grader.plots.compare.legends import (
    SeriesMap,
    compare_series_legend,
    match_label,
    parse_label_number,
)
from grader.plots.compare.mistakes import create_mismatch, create_named_mismatch, format_count
from grader.plots.compare.panels import PlotPair
from grader.plots.model import Panel, unpack_rows

_MAX_EXTRA_CANDIDATES = 30  # series that are tested beyond the expected count
_MAX_FUZZY_LABELS = 60  # with more categories, labels are matched only exactly


@dataclass(eq=False)
class _BarSeries:
    boxes: Array  # columns: start, end, base, top
    is_horizontal: bool
    appearance: Appearance
    panel: Panel
    is_opaque: bool = False
    components: tuple[_BarSeries, ...] = ()  # the series that were merged into this one

    def __post_init__(self) -> None:
        self.boxes = self.boxes[self.boxes[:, 0].argsort(kind="stable")]
        self.starts, self.ends, self.bases, self.tops = self.boxes.T
        self.heights, self.widths = self.tops - self.bases, self.ends - self.starts
        self.centers = (self.starts + self.ends) / 2

    @cached_property
    def labels(self) -> list[str]:
        """The label of each bar's nearest tick. Empty unless each bar has a different tick."""
        ticks = sorted(tick for tick in self.panel.ticks[self.is_horizontal] if tick[1].strip())
        if len(ticks) < len(self.boxes):
            return []
        positions = np.array([position for position, _ in ticks])
        nearest = ((positions[1:] + positions[:-1]) / 2).searchsorted(self.centers).tolist()
        are_bin_edges = self.is_histogram and np.isclose(positions, self.ends[-1]).any()
        if len(set(nearest)) < len(nearest) or are_bin_edges:
            return []
        return [ticks[index][1].strip() for index in nearest]

    @cached_property
    def is_histogram(self) -> bool:
        gaps = np.abs(self.starts[1:] - self.ends[:-1])
        return len(gaps) > 0 and bool((gaps <= 1e-6 * self.widths[1:]).all())

    @cached_property
    def has_numeric_labels(self) -> bool:
        return bool(self.labels) and None not in map(parse_label_number, self.labels)

    @property
    def is_categorical(self) -> bool:
        return bool(self.labels) and not self.has_numeric_labels

    @cached_property
    def positions(self) -> Array:
        """The position of each bar as read from the axis: its numeric label, or its center."""
        if self.has_numeric_labels:
            return np.array([parse_label_number(label) for label in self.labels])
        return np.asarray(self.centers)


def compare_bars(pair: PlotPair) -> None:
    expected_series = _extract_series(pair.expected)
    if not expected_series:
        return
    if len(expected_series) > 1 and all(len(series.boxes) == 1 for series in expected_series):
        expected_series = [_merge_series(expected_series)]
    actual_series = _extract_series(pair.actual)
    candidates = [
        *actual_series[: len(expected_series) + _MAX_EXTRA_CANDIDATES],
        *_list_merged_series(actual_series),
        *_extract_step_series(pair.actual),
    ]
    matcher = _BarMatcher(pair, is_grouped=len(expected_series) > 1)
    matches: list[_BarSeries] = []
    for expected in expected_series:
        unmatched = [series for series in candidates if series not in matches]
        match = next((series for series in unmatched if matcher.is_match(series, expected)), None)
        if not match:
            raise matcher.explain_missing(expected, [s for s in unmatched if not s.components])
        matches.append(match)
    matched_series = {*(series, *series.components) for series in matches}
    for series in actual_series:
        is_extra = series not in matched_series and series.heights.any()
        if is_extra and not any(matcher.is_match(series, other) for other in expected_series):
            raise create_mismatch("Your plot has bars besides those that it should show.")
    _check_visibility(matches, expected_series, pair.tolerance)

    actual_map: SeriesMap = [(series.appearance, index) for index, series in enumerate(matches)]
    expected_map: SeriesMap = []
    for index, series in enumerate(expected_series):
        # Series with equal heights match in either order, so their labels cannot be checked.
        count = sum(is_close(series.heights, s.heights, pair.tolerance) for s in expected_series)
        expected_map.append((series.appearance, None if count > 1 else index))
    actual_map += _map_guide_lines(pair.actual)
    expected_map += _map_guide_lines(pair.expected)
    compare_series_legend(pair, actual_map, expected_map, "bars")


def _extract_series(panels: list[Panel]) -> list[_BarSeries]:
    return [
        _BarSeries(
            boxes, bars.horizontal, get_appearance(bars.style, index), panel, bars.style.opaque
        )
        for index, panel in enumerate(panels)
        for bars in panel.bars
        if len(boxes := drop_nonfinite(unpack_rows(bars.boxes, 4)))
    ]


def _map_guide_lines(panels: list[Panel]) -> SeriesMap:
    """List lines such as `axvline`, so that their legend entries are not assigned to bars."""
    return [
        (get_appearance(curve.style, index), None)
        for index, panel in enumerate(panels)
        for curve in panel.curves
        if curve.role == "endless"
    ]


def _merge_series(components: list[_BarSeries]) -> _BarSeries:
    first, boxes = components[0], np.concatenate([series.boxes for series in components])
    return _BarSeries(
        boxes, first.is_horizontal, first.appearance, first.panel, first.is_opaque, (*components,)
    )


def _list_merged_series(series_list: list[_BarSeries]) -> list[_BarSeries]:
    """Merge all series, and those of each appearance, since bars may be drawn one at a time."""
    by_appearance: dict[Appearance, list[_BarSeries]] = defaultdict(list)
    for series in series_list:
        by_appearance[series.appearance].append(series)
    groups = [series_list, *by_appearance.values()][:_MAX_EXTRA_CANDIDATES]
    return [_merge_series(group) for group in groups if len(group) > 1]


def _extract_step_series(panels: list[Panel]) -> list[_BarSeries]:
    """Interpret each step curve as the outline of a histogram."""
    series_list = []
    for index, panel in enumerate(panels):
        for curve in panel.curves[:_MAX_EXTRA_CANDIDATES]:
            if curve.role != "curve":
                continue
            x, y = drop_nonfinite(unpack_rows(curve.points)).T
            advances = x[1:] > x[:-1]
            if advances.any() and (y[1:] == y[:-1])[advances].all():
                boxes = np.column_stack([x[:-1], x[1:], 0 * y[1:], y[1:]])[advances]
                appearance = get_appearance(curve.style, index)
                series_list.append(_BarSeries(boxes, False, appearance, panel))
    return series_list[:_MAX_EXTRA_CANDIDATES]


@dataclass(frozen=True)
class _BarMatcher:
    pair: PlotPair
    is_grouped: bool  # several series are expected, so bars may be offset from their position

    def is_match(self, actual: _BarSeries, expected: _BarSeries) -> bool:
        alignment = self._align_bars(actual, expected)
        is_rotated = actual.is_horizontal != expected.is_horizontal
        if not alignment or (is_rotated and expected.is_histogram and not expected.is_categorical):
            return False
        (rows, expected_rows), tolerance = alignment, self.pair.tolerance
        if is_close(actual.heights[rows], expected.heights[expected_rows], tolerance):
            return True
        # A stacked step outline has no bases, so only its tops are comparable.
        return is_close(actual.tops[rows], expected.tops[expected_rows], tolerance)

    def explain_missing(self, expected: _BarSeries, unmatched: list[_BarSeries]) -> Mismatch:
        """Return the most specific reason why none of `unmatched` matches `expected`."""
        if not unmatched:
            if any(panel.bars for panel in self.pair.actual):
                return create_mismatch("Your plot lacks a series of bars.")
            return create_mismatch("Your plot shows no bars.")
        is_rotated = all(series.is_horizontal != expected.is_horizontal for series in unmatched)
        if expected.is_histogram and is_rotated:
            message = "Your histogram's bars point along the wrong axis."
            return create_named_mismatch("axes_swapped", message)
        aligned = [series for series in unmatched if self._align_bars(series, expected)]
        for series in aligned:
            if is_close(np.sort(series.heights), np.sort(expected.heights), self.pair.tolerance):
                return create_mismatch(
                    "Your bars have the right heights, but under the wrong names or places."
                )
        if aligned:
            return create_mismatch("Some of your bars do not have the right heights.")
        if expected.is_categorical and not any(series.labels for series in unmatched):
            return create_mismatch("Your bars should each have their category's name on the axis.")
        if expected.is_histogram or any(series.is_histogram for series in unmatched):
            return create_named_mismatch("wrong_bins")
        if all(len(series.boxes) != len(expected.boxes) for series in unmatched):
            bar_count = format_count(len(expected.boxes), "bar")
            return create_mismatch(f"Your plot should have a series of {bar_count}.")
        return create_mismatch("Your bars do not stand at the right places along their axis.")

    def _align_bars(self, actual: _BarSeries, expected: _BarSeries) -> tuple[Array, Array] | None:
        """Return the row indices of corresponding bars. Bars of zero height may be omitted."""
        rows, expected_rows = np.arange(len(actual.boxes)), np.arange(len(expected.boxes))
        if len(rows) != len(expected_rows):
            rows, expected_rows = np.flatnonzero(actual.heights), np.flatnonzero(expected.heights)
        if len(rows) != len(expected_rows):
            return None
        if expected.is_categorical:
            if not actual.labels:
                return None
            labels = [actual.labels[row] for row in rows]
            expected_labels = [expected.labels[row] for row in expected_rows]
            return rows, expected_rows[self._match_categories(labels, expected_labels)]
        if actual.is_categorical:  # bins labeled like "0 to 10"
            return rows, expected_rows
        rows = rows[actual.positions[rows].argsort(kind="stable")]
        expected_rows = expected_rows[expected.positions[expected_rows].argsort(kind="stable")]
        offsets = np.abs(actual.positions[rows] - expected.positions[expected_rows])
        widths, bin_widths = actual.widths[rows], expected.widths[expected_rows]
        if not expected.is_histogram:
            gaps = np.diff(np.sort(expected.positions))
            spacing = gaps.min() if len(gaps) else expected.widths[0]
            is_aligned = offsets <= (0.75 if self.is_grouped else 0.45) * spacing
        elif actual.has_numeric_labels:
            is_aligned = offsets <= 0.51 * bin_widths
        else:  # the narrow bars of several series may share a bin
            max_offsets = np.where(self.is_grouped & (widths < 0.55 * bin_widths), 0.49, 0.26)
            is_aligned = (offsets <= max_offsets * bin_widths) & (widths <= 1.1 * bin_widths)
        return (rows, expected_rows) if is_aligned.all() else None

    def _match_categories(self, labels: list[str], expected_labels: list[str]) -> list[int]:
        """Return each label's index in `expected_labels`. Unmatched ones take the rest in order."""
        available = {label: index for index, label in enumerate(expected_labels)}
        indices = [available.pop(label, None) for label in labels]
        if len(labels) <= _MAX_FUZZY_LABELS:
            for row, label in enumerate(labels):
                if indices[row] is None:
                    match = match_label(label, expected_labels, self.pair.label_patterns)
                    indices[row] = available.pop(match or "", None)
        remaining = iter(sorted(set(range(len(expected_labels))) - set(indices)))
        return [next(remaining) if index is None else index for index in indices]


def _check_visibility(
    actual: list[_BarSeries], expected: list[_BarSeries], tolerance: Tolerance
) -> None:
    """Raise `Mismatch` if correct bars are unstacked, occluded or outside the axis limits."""

    def is_stacked(series_list: list[_BarSeries]) -> bool:
        return any(series.bases.any() for series in series_list)

    def has_occlusion(series_list: list[_BarSeries]) -> bool:
        return any(
            upper.is_opaque
            and upper.panel is lower.panel
            and is_close(upper.boxes[:, :3], lower.boxes[:, :3], tolerance)
            and (np.abs(upper.heights) >= np.abs(lower.heights))[lower.heights != 0].any()
            for index, upper in enumerate(series_list)
            for lower in series_list[:index]
        )

    def compute_visible_fraction(series: _BarSeries) -> float:
        limits = series.panel.limits[::-1] if series.is_horizontal else series.panel.limits
        tips = np.column_stack([series.centers, series.tops])[series.heights != 0]
        return float(is_inside(tips, limits).mean()) if len(tips) else 1.0

    maxima = [max(series.tops.max() for series in group) for group in (actual, expected)]
    if is_stacked(expected) and not is_stacked(actual) and not np.isclose(*maxima):
        raise create_mismatch("Your bars all start from zero, but should be stacked.")
    has_histogram = any(series.is_histogram for series in expected)
    if not has_histogram and has_occlusion(actual) and not has_occlusion(expected):
        raise create_mismatch(
            "Some of your bars hide others. Put them side by side, or stack them."
        )
    for series, expected_series in zip(actual, expected, strict=True):
        if compute_visible_fraction(series) < 0.75 * compute_visible_fraction(expected_series):
            raise create_mismatch("Your axis limits cut off many of the bars.")
