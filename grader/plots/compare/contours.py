"""Comparing contours by their lines. A curve, or the edge of a filled region, can also match."""

from dataclasses import dataclass

import numpy as np

from grader.plots.compare.geometry import (
    Array,
    PointIndex,
    drop_nonfinite,
    is_collinear,
    is_inside,
    join_polylines,
    sample_polyline,
)
from grader.plots.compare.mistakes import create_mismatch, create_named_mismatch
from grader.plots.compare.panels import PlotPair
from grader.plots.model import AxisLimits, ContourLevel, Contours, Image, Panel, unpack_rows

MIN_SURFACE_RESOLUTION = 30  # cells per side, from which an image may be a sampled surface
_CELL_FRACTION = 0.01  # of the domain; lines match within one cell, and never beyond two
_MIN_MATCHING_FRACTION = 0.97  # of a line's length, because a coarse grid cuts corners
_MAX_REGIONS = 12
_MAX_CANDIDATES = 12


@dataclass(frozen=True)
class Boundary:
    polyline: Array
    domain: AxisLimits  # the boundary is undefined outside it
    limits: AxisLimits = (None, None)  # of the axes


def compare_contours(pair: PlotPair) -> None:
    expected_sets = [(c, panel) for panel in pair.expected for c in panel.contours if c.levels]
    if not expected_sets:
        return
    boundaries = extract_boundaries(pair.actual)
    actual_sets = [*panel.contours for panel in pair.actual][:_MAX_CANDIDATES]
    for contours, panel in expected_sets:
        expected = build_contour_boundary(contours, panel.limits)
        if any(is_same_boundary(boundary, expected) for boundary in boundaries):
            continue
        if any(_is_same_surface(actual, contours) for actual in actual_sets):
            continue
        if not boundaries:
            raise create_mismatch("Your plot shows no contour or boundary, and it should.")
        transposed = (Boundary(b.polyline[:, ::-1], b.domain[::-1]) for b in boundaries)
        if any(is_same_boundary(boundary, expected) for boundary in transposed):
            message = "Your contours are mirrored: their x and y are swapped."
            raise create_named_mismatch("axes_swapped", message)
        raise create_mismatch(
            "The contours or boundary that your plot shows are not the expected ones."
        )


def extract_boundaries(panels: list[Panel]) -> list[Boundary]:
    """Return the boundaries that the contours, images and curves of `panels` can represent."""
    boundaries = [
        build_contour_boundary(contours, panel.limits)
        for panel in panels
        for contours in panel.contours[:_MAX_CANDIDATES]
    ]
    boundaries += [
        boundary
        for panel in panels
        for image in panel.images[:_MAX_CANDIDATES]
        if (boundary := build_region_boundary(image, panel))
    ]
    for panel in panels:
        polylines = [unpack_rows(c.points) for c in panel.curves if c.role != "error_bars"]
        if len(polylines) > 1:  # a boundary may be drawn in segments
            polylines = [join_polylines(polylines), *polylines[:_MAX_CANDIDATES]]
        for polyline in polylines:
            if len(points := drop_nonfinite(polyline)):
                left, right = points[:, 0].min(), points[:, 0].max()
                x_range = None if left == right else (left, right)
                boundaries.append(Boundary(polyline, (x_range, None), panel.limits))
    return boundaries[: 2 * _MAX_CANDIDATES]


def build_contour_boundary(
    contours: Contours, limits: AxisLimits = (None, None), levels: list[ContourLevel] | None = None
) -> Boundary:
    """Join the lines of `levels`, which defaults to every level of `contours`."""
    polyline = join_polylines([unpack_rows(level.points) for level in levels or contours.levels])
    if contours.filled:  # drop the segments of each band that run along the edge of the grid
        corners = np.array([contours.x_range, contours.y_range]).T
        on_edge = np.abs(polyline[:, None] - corners) <= 1e-9 * np.abs(corners[1] - corners[0])
        is_edge_segment = (on_edge[1:] & on_edge[:-1]).any(axis=(1, 2))
        separators = np.full_like(polyline[1:], np.nan)
        segments = np.stack([polyline[:-1], polyline[1:], separators], axis=1)
        polyline = segments[~is_edge_segment].reshape(-1, 2)
    return Boundary(polyline, (contours.x_range, contours.y_range), limits)


def build_region_boundary(image: Image, panel: Panel) -> Boundary | None:
    """Return the edges between regions, if `image` has high resolution and few distinct values."""
    row_count, column_count, channel_count = image.shape
    if channel_count > 1 or min(row_count, column_count) < MIN_SURFACE_RESOLUTION:
        return None
    values = unpack_rows(image.values, column_count)
    unique_values, counts = np.unique(values, return_counts=True)
    region_values = unique_values[counts >= 0.02 * values.size]  # rarer ones are blends at edges
    if not 1 < len(region_values) <= _MAX_REGIONS or np.isin(values, region_values).mean() < 0.9:
        return None
    regions = np.abs(values[..., None] - region_values).argmin(axis=2)
    vertical = np.argwhere(regions[:, 1:] != regions[:, :-1]) + np.array([0, 1])
    horizontal = np.argwhere(regions[1:] != regions[:-1]) + np.array([1, 0])
    starts = np.concatenate([vertical, horizontal])
    stops = np.concatenate([vertical + np.array([1, 0]), horizontal + np.array([0, 1])])
    rows, columns = np.stack([starts, stops, starts * np.nan], axis=1).reshape(-1, 2).T
    x = np.interp(columns, [0, column_count], image.x_range)
    y = np.interp(rows, [0, row_count], image.y_range[::-1])
    return Boundary(np.column_stack([x, y]), (image.x_range, image.y_range), panel.limits)


def is_same_boundary(actual: Boundary, expected: Boundary) -> bool:
    """Compare two boundaries where both are defined, which must cover enough of `expected`."""
    sizes = [abs(interval[1] - interval[0]) if interval else 0 for interval in expected.domain]
    cell_size = _CELL_FRACTION * np.maximum(sizes, 1e-100)
    actual_points = sample_polyline(actual.polyline, cell_size)
    expected_points = sample_polyline(expected.polyline, cell_size)
    visible_points = expected_points[is_inside(expected_points, expected.limits)]
    required_points = _select_defined_points(visible_points, actual)
    comparable_points = _select_defined_points(actual_points, expected)
    if not len(visible_points) or not len(comparable_points):
        return len(visible_points) == len(comparable_points)
    min_coverage = 0.4 if is_collinear(expected_points, 2 * _CELL_FRACTION) else 0.7
    return len(required_points) >= min_coverage * len(visible_points) and all(
        PointIndex(points, cell_size).has_neighbors(queries).mean() >= _MIN_MATCHING_FRACTION
        for points, queries in [
            (actual_points, required_points),
            (expected_points, comparable_points),
        ]
    )


def _select_defined_points(points: Array, boundary: Boundary) -> Array:
    return np.asarray(
        points[is_inside(points, boundary.domain) & is_inside(points, boundary.limits)]
    )


def _is_same_surface(actual: Contours, expected: Contours) -> bool:
    """Accept different levels of a contour map, if at least two are shared and those match."""
    actual_levels = {round(level.height, 9): level for level in actual.levels}
    expected_levels = {round(level.height, 9): level for level in expected.levels}
    heights = sorted(expected_levels.keys() & actual_levels.keys())[: 2 * _MAX_CANDIDATES]
    if len(heights) < 2 or len(expected_levels) < 3 or actual.filled or expected.filled:
        return False
    return is_same_boundary(
        build_contour_boundary(actual, levels=[actual_levels[height] for height in heights]),
        build_contour_boundary(expected, levels=[expected_levels[height] for height in heights]),
    )
