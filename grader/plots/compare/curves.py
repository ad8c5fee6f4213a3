"""Comparing curves: the same points in the same order, or the same path through other points."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from grader.checks.mismatch import Mismatch
from grader.model.config import Tolerance
from grader.plots.compare.appearance import Appearance, get_appearance
from grader.plots.compare.contours import Boundary, build_contour_boundary, is_same_boundary
from grader.plots.compare.geometry import (
    Array,
    PointIndex,
    compute_cell_size,
    compute_extent,
    drop_nonfinite,
    find_endpoints,
    is_close,
    is_collinear,
    is_inside,
    is_same_point_set,
    join_polylines,
    project_onto_segment,
    sample_polyline,
)
from grader.plots.compare.legends import SeriesMap, compare_series_legend
from grader.plots.compare.mistakes import create_mismatch, create_named_mismatch, format_count
from grader.plots.compare.panels import PlotPair
from grader.plots.model import Panel, unpack_rows

_CELL_FRACTION = 0.005  # of a curve's extent; lines match within one cell, and never beyond two
_MAX_GUIDE_LINES = 4  # extra straight lines
_MAX_EXTRA_CANDIDATES = 30  # lines that are tested beyond the expected count


@dataclass(eq=False)
class _Polyline:
    points: Array
    appearance: Appearance
    panel: Panel
    is_unbounded: bool = False
    components: tuple[_Polyline, ...] = ()  # the lines that were merged into this one

    @cached_property
    def finite_points(self) -> Array:
        return drop_nonfinite(self.points)

    @cached_property
    def bounding_box(self) -> Array:
        return np.array([self.finite_points.min(axis=0), self.finite_points.max(axis=0)])

    @cached_property
    def is_straight(self) -> bool:
        return is_collinear(self.finite_points)


def compare_curves(pair: PlotPair) -> None:
    _compare_error_bars(pair)
    expected_lines = _extract_lines(pair.expected)
    if not expected_lines:
        return
    actual_lines = _extract_lines(pair.actual)
    candidates = [
        *actual_lines[: len(expected_lines) + _MAX_EXTRA_CANDIDATES],
        *_list_merged_lines(actual_lines)[:_MAX_EXTRA_CANDIDATES],
        *_extract_bar_outlines(pair.actual)[:_MAX_EXTRA_CANDIDATES],
    ]
    line_points = np.concatenate([line.finite_points for line in expected_lines])
    marker_points = _collect_marker_points(pair.expected)
    extent = compute_extent(np.concatenate([marker_points, line_points]))
    # Over other data, a straight line is a boundary or a fit, so its endpoints are arbitrary.
    has_other_data = any(panel.bars or panel.images for panel in pair.expected) or not (
        PointIndex(line_points, extent * 1e-6).contains_all(marker_points)
    )
    matches = [
        [c for c in candidates if _is_match(c, expected, extent, has_other_data, pair.tolerance)]
        for expected in expected_lines
    ]
    matched_lines = {*(line, *line.components) for lines in matches for line in lines}
    for expected, lines in zip(expected_lines, matches, strict=True):
        if not lines and not _is_drawn_as_contour(expected, extent, pair.actual):
            unmatched = [line for line in candidates if line not in matched_lines]
            raise _explain_missing(pair, expected, unmatched, matches)
        if lines and not any(_is_visible(line, expected, extent) for line in lines):
            raise create_mismatch("Your axis limits hide most of a curve.")
    extra_lines = [line for line in actual_lines if line not in matched_lines]
    if len(extra_lines) > _MAX_GUIDE_LINES or not all(line.is_straight for line in extra_lines):
        line_count = format_count(len(extra_lines), "line")
        raise create_mismatch(f"Your plot has {line_count} more than it should.")
    if all(matches):
        _compare_legend(pair, expected_lines, matches, extra_lines)


def _compare_legend(
    pair: PlotPair,
    expected_lines: list[_Polyline],
    matches: list[list[_Polyline]],
    extra_lines: list[_Polyline],
) -> None:
    # Coincident curves each take the next unassigned match. Their labels cannot be checked.
    series_indices: dict[_Polyline, int | None] = dict.fromkeys(extra_lines)
    expected_map: SeriesMap = []
    for index, (expected, lines) in enumerate(zip(expected_lines, matches, strict=True)):
        if unassigned := [line for line in lines if line not in series_indices]:
            series_indices[unassigned[0]] = index
        expected_map.append((expected.appearance, None if matches.count(lines) > 1 else index))
    actual_map: SeriesMap = [(line.appearance, index) for line, index in series_indices.items()]
    actual_map += _map_markers(pair.actual, expected_lines, pair.tolerance)
    expected_map += _map_markers(pair.expected, expected_lines, pair.tolerance)
    compare_series_legend(pair, actual_map, expected_map, "curves")


def _extract_lines(panels: list[Panel]) -> list[_Polyline]:
    lines = [
        _Polyline(unpack_rows(c.points), get_appearance(c.style, index), panel, c.role == "endless")
        for index, panel in enumerate(panels)
        for c in panel.curves
        if c.role != "error_bars"
    ]
    return [line for line in lines if len(line.finite_points) > 1]


def _list_merged_lines(lines: list[_Polyline]) -> list[_Polyline]:
    """Merge the lines of each appearance, and all lines, since a curve may be drawn in segments."""
    by_appearance: dict[Appearance, list[_Polyline]] = defaultdict(list)
    for line in lines:
        by_appearance[line.appearance].append(line)
    return [
        _Polyline(
            join_polylines([line.points for line in group]),
            group[0].appearance,
            group[0].panel,
            components=tuple(group),
        )
        for group in (*by_appearance.values(), lines)
        if len(group) > 1
    ]


def _extract_bar_outlines(panels: list[Panel]) -> list[_Polyline]:
    """Interpret unfilled bars, such as those of `stairs`, as step curves."""
    return [
        _Polyline(boxes[:, [0, 3, 1, 3]].reshape(-1, 2), get_appearance(bars.style, index), panel)
        for index, panel in enumerate(panels)
        for bars in panel.bars
        if not (bars.horizontal or bars.style.face)
        if len(drop_nonfinite(boxes := unpack_rows(bars.boxes, 4)))
    ]


def _collect_marker_points(panels: list[Panel]) -> Array:
    data = b"".join(m.points for panel in panels for m in panel.markers if not m.style.text)
    return drop_nonfinite(unpack_rows(data))


def _map_markers(panels: list[Panel], lines: list[_Polyline], tolerance: Tolerance) -> SeriesMap:
    """Map markers to the one of `lines` with the same points, which their legend entry labels."""
    marker_sets = [(index, m) for index, panel in enumerate(panels) for m in panel.markers]
    series_map: SeriesMap = []
    for panel_index, markers in marker_sets[:_MAX_EXTRA_CANDIDATES]:
        points = unpack_rows(markers.points)
        indices = [i for i, line in enumerate(lines) if is_close(points, line.points, tolerance)]
        appearance = get_appearance(markers.style, panel_index)
        series_map.append((appearance, indices[0] if len(indices) == 1 else None))
    return series_map


def _is_match(
    actual: _Polyline,
    expected: _Polyline,
    extent: Array,
    ignore_endpoints: bool,
    tolerance: Tolerance,
) -> bool:
    if expected.is_straight and (ignore_endpoints or actual.is_unbounded or expected.is_unbounded):
        return _is_on_same_line(actual, expected, extent)
    if any(is_close(p, expected.points, tolerance) for p in (actual.points, actual.points[::-1])):
        return True
    scale = np.maximum(expected.bounding_box[1] - expected.bounding_box[0], extent / 10)
    if (np.abs(actual.bounding_box - expected.bounding_box) > 2 * _CELL_FRACTION * scale).any():
        return False
    # With the expected x values, resampling cannot explain different y values or another order.
    points, expected_points = actual.finite_points, expected.finite_points
    if len(points) == len(expected_points) and is_close(
        np.sort(points[:, 0]), np.sort(expected_points[:, 0]), tolerance
    ):
        return expected.is_straight and is_same_point_set(points, expected_points, tolerance)
    if "log" not in expected.panel.scales:
        return _is_same_path(actual.points, expected.points, _CELL_FRACTION * scale)
    # Compare on the reference's log scale, where differences between small values are visible.
    is_log = np.array(expected.panel.scales) == "log"
    path, expected_path = (np.where(is_log, np.log(p), p) for p in (actual.points, expected.points))
    return _is_same_path(path, expected_path, _CELL_FRACTION * compute_extent(expected_path))


def _is_same_path(actual: Array, expected: Array, cell_size: Array) -> bool:
    expected_samples = sample_polyline(expected, cell_size)
    expected_index = PointIndex(expected_samples, cell_size)
    if not expected_index.contains_all(drop_nonfinite(actual)):
        return False
    actual_samples = sample_polyline(actual, cell_size)
    if not expected_index.contains_all(actual_samples):
        return False
    return PointIndex(actual_samples, cell_size).contains_all(expected_samples)


def _is_on_same_line(actual: _Polyline, expected: _Polyline, extent: Array) -> bool:
    """Return whether `actual` is collinear with `expected` and covers at least 40% of it."""
    segment = find_endpoints(expected.finite_points / extent)
    points = actual.finite_points / extent
    positions, _ = project_onto_segment(points, segment)
    overlap = min(positions.max(), 1) - max(positions.min(), 0)
    if not (overlap >= 0.4 or (actual.is_unbounded and np.ptp(positions) > 0)):
        return False
    _, distances = project_onto_segment(np.concatenate([points, segment]), find_endpoints(points))
    return bool((distances <= _CELL_FRACTION / 5).all())


def _is_drawn_as_contour(expected: _Polyline, extent: Array, panels: list[Panel]) -> bool:
    box = expected.bounding_box
    center, radius = box.mean(axis=0), np.maximum(box[1] - box[0], extent / 2) / 2
    x_range, y_range = np.array([center - radius, center + radius]).T.tolist()
    boundary = Boundary(expected.points, (tuple(x_range), tuple(y_range)))
    candidates = [
        build_contour_boundary(contours, panel.limits)
        for panel in panels
        for contours in panel.contours[:4]
    ]
    return any(is_same_boundary(c, boundary) for c in candidates[:_MAX_EXTRA_CANDIDATES])


def _is_visible(actual: _Polyline, expected: _Polyline, extent: Array) -> bool:
    """Return whether enough is within the axis limits, which may clip a spike or a line's ends."""
    if actual.panel.limits == (None, None):
        return True
    if expected.is_straight:
        points, min_fraction = sample_polyline(expected.points, extent / 50), 0.25
    else:
        points, min_fraction = expected.finite_points, 0.5
    points = points[is_inside(points, expected.panel.limits)]
    return bool(is_inside(points, actual.panel.limits).sum() >= min_fraction * len(points))


def _explain_missing(
    pair: PlotPair, expected: _Polyline, unmatched: list[_Polyline], matches: list[list[_Polyline]]
) -> Mismatch:
    """Return the most specific reason why none of `unmatched` matches `expected`."""
    tolerance, points = pair.tolerance, expected.finite_points
    for line in unmatched:
        if len(line.finite_points) == len(points) and not line.components:
            if is_same_point_set(line.finite_points, points, tolerance):
                return create_named_mismatch("points_out_of_order")
            if is_same_point_set(line.finite_points[:, ::-1], points, tolerance):
                return create_named_mismatch("axes_swapped")
            if is_close(line.finite_points[:, 1], points[:, 1], tolerance):
                noun = "dates" if expected.panel.dates[0] else "x values"
                return create_mismatch(
                    f"A curve of yours has the right heights, but at the wrong {noun}."
                )
    if unmatched:
        subject = "The line" if len(matches) == 1 else f"One of the {len(matches)} lines"
        return create_mismatch(
            f"{subject} that your plot should show is missing, or runs through other points."
        )
    markers = PointIndex(_collect_marker_points(pair.actual), compute_cell_size(points, tolerance))
    if markers.contains_all(points):
        return create_named_mismatch("points_not_joined")
    match_count, line_count = sum(map(bool, matches)), format_count(len(matches), "line")
    return create_mismatch(f"Your plot shows {match_count} of the {line_count} that it should.")


def _compare_error_bars(pair: PlotPair) -> None:
    def join_endpoints(panels: list[Panel]) -> bytes:
        return b"".join(c.points for p in panels for c in p.curves if c.role == "error_bars")

    expected = drop_nonfinite(unpack_rows(join_endpoints(pair.expected)))
    if not len(expected):
        return
    # Error bars may also be drawn as ordinary lines.
    data = join_endpoints(pair.actual) or b"".join(c.points for p in pair.actual for c in p.curves)
    cell_size = compute_cell_size(expected, pair.tolerance)
    if not PointIndex(drop_nonfinite(unpack_rows(data)), cell_size).contains_all(expected):
        raise create_mismatch(
            "Your plot's error bars are missing, or do not end where they should."
        )
