"""Comparing markers: the same points, in any styles that keep the classes distinguishable.

A class is a group of the reference's markers that share a style.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from grader.checks.mismatch import Mismatch
from grader.plots.compare.appearance import (
    Appearance,
    contains_similar,
    get_appearance,
    is_indistinguishable,
)
from grader.plots.compare.geometry import (
    Array,
    PointIndex,
    compute_cell_size,
    drop_nonfinite,
    is_inside,
    is_same_point_set,
    join_polylines,
)
from grader.plots.compare.legends import SeriesMap, compare_labels
from grader.plots.compare.mistakes import create_mismatch, create_named_mismatch, format_count
from grader.plots.compare.panels import PlotPair
from grader.plots.model import Panel, Style, unpack_rows

_MAX_CLASSES = 12  # more styles are treated as a continuous color or size scale
_MAX_LAYERS = 8  # markers on one point
_EXTRA_MARKER_ALLOWANCE = 5  # or a tenth of the points, if that is more

type _Stack = frozenset[Appearance]  # the visible markers on one point


@dataclass(frozen=True)
class _MarkerGroup:
    style: Style
    appearance: Appearance
    points: Array
    clipped_points: Array  # outside the axis limits


def compare_markers(pair: PlotPair) -> None:
    classes = _extract_classes(pair)
    if not classes:
        return
    groups = _extract_groups(pair.actual)
    try:
        _compare_groups(pair, [group for group in groups if not group.style.text], classes)
    except Mismatch:
        # Texts at the expected points may serve as markers. Other texts are annotations.
        points = _concatenate_points(classes)
        index = PointIndex(points, compute_cell_size(points, pair.tolerance))
        groups = [g for g in groups if not g.style.text or index.contains_all(g.points)]
        if not any(group.style.text for group in groups):
            raise
        _compare_groups(pair, groups, classes)


def _extract_groups(panels: list[Panel]) -> list[_MarkerGroup]:
    groups = []
    for panel_index, panel in enumerate(panels):
        for markers in panel.markers:
            if len(points := drop_nonfinite(unpack_rows(markers.points))):
                mask = is_inside(points, panel.limits)
                appearance = get_appearance(markers.style, panel_index)
                groups.append(_MarkerGroup(markers.style, appearance, points[mask], points[~mask]))
    return groups


def _concatenate_points(groups: list[_MarkerGroup]) -> Array:
    return np.concatenate([np.empty((0, 2)), *(group.points for group in groups)])


def _extract_classes(pair: PlotPair) -> list[_MarkerGroup]:
    """Return the required groups. Texts are required only if the reference draws nothing else."""
    groups = [group for group in _extract_groups(pair.expected) if len(group.points)]
    has_only_text = all(
        len(panel.get_series_data()) == sum(bool(markers.style.text) for markers in panel.markers)
        for panel in pair.expected
    )
    if has_only_text:
        return groups
    return [group for group in groups if not group.style.text and not _is_decoration(group, pair)]


def _is_decoration(group: _MarkerGroup, pair: PlotPair) -> bool:
    """Return whether `group` only marks the vertices of expected curves."""
    points = np.concatenate([group.points, group.clipped_points])
    curves = [c for panel in pair.expected for c in panel.curves if c.role == "curve"]
    if data := b"".join(c.points for c in curves if c.style.outline == group.style.outline):
        cell_size = compute_cell_size(points, pair.tolerance)
        if PointIndex(drop_nonfinite(unpack_rows(data)), cell_size).contains_all(points):
            return True
    return len(points) > 2 and any(
        is_same_point_set(unpack_rows(curve.points), points, pair.tolerance)
        for curve in curves
        if len(curve.points) == points.nbytes
    )


def _compare_groups(
    pair: PlotPair, groups: list[_MarkerGroup], classes: list[_MarkerGroup]
) -> None:
    expected_points = _concatenate_points(classes)
    cell_size = compute_cell_size(expected_points, pair.tolerance)
    allowed_points = np.concatenate([expected_points, *(c.clipped_points for c in classes)])
    index = PointIndex(allowed_points, cell_size)
    _check_unconnected(pair, index, len(expected_points))

    matched_groups, extra_groups = [], []
    layers: dict[int, list[_MarkerGroup]] = {}  # by point index, the visible groups in z-order
    neighbors = _split_by_group(index.find_neighbors(_concatenate_points(groups)), groups)
    for group, point_indices in zip(groups, neighbors, strict=True):
        if (point_indices < 0).any():
            extra_groups.append(group)
            continue
        matched_groups.append(group)
        for point in np.unique(point_indices).tolist():
            visible = [lower for lower in layers.get(point, []) if not _is_occluded(lower, group)]
            layers[point] = [*visible[-_MAX_LAYERS:], group]
    matched_index = PointIndex(_concatenate_points(matched_groups), cell_size)
    if not matched_index.contains_all(expected_points) or not _are_extras_allowed(
        extra_groups, matched_groups, classes
    ):
        raise _explain_wrong_points(groups, classes, index, cell_size)

    class_indices = _split_by_group(index.find_neighbors(expected_points), classes)
    members = [set(point_indices.tolist()) for point_indices in class_indices]
    if len(classes) > _MAX_CLASSES:
        _compare_continuous_scale(classes, members, layers)
        return
    # A point that belongs to two classes identifies neither.
    stacks = [
        {frozenset(g.appearance for g in layers[point]) for point in points if point in layers}
        for points in _remove_shared_items(members)
    ]
    for a, b in combinations(range(len(classes)), 2):
        if (
            members[a] != members[b]
            and not is_indistinguishable(classes[a].appearance, classes[b].appearance)
            and not _has_unique_feature(stacks[a], stacks[b])
            and not _has_unique_feature(stacks[b], stacks[a])
        ):
            raise create_named_mismatch("classes_alike")
    actual_map = _map_classes(stacks) + [(group.appearance, None) for group in extra_groups]
    expected_map: SeriesMap = [(group.appearance, i) for i, group in enumerate(classes)]
    texts = [(group.style.text, group.appearance) for group in matched_groups if group.style.text]
    compare_labels(
        pair, actual_map + _map_lines(pair.actual), expected_map + _map_lines(pair.expected), texts
    )


def _split_by_group(values: Array, groups: list[_MarkerGroup]) -> list[Array]:
    """Split `values`, which has one item for each point of `groups`."""
    return np.split(values, np.cumsum([len(group.points) for group in groups], dtype=int))[:-1]


def _map_lines(panels: list[Panel]) -> SeriesMap:
    """List lines without markers, so that their legend entries are not assigned to a class."""
    return [
        (get_appearance(curve.style, panel_index), None)
        for panel_index, panel in enumerate(panels)
        for curve in panel.curves
        if not curve.style.outline and curve.role != "error_bars"
    ]


def _check_unconnected(pair: PlotPair, index: PointIndex, point_count: int) -> None:
    """Raise `Mismatch` if only the student's plot connects the points in `index` by lines."""

    def count_connections(panels: list[Panel]) -> int:
        lines = [unpack_rows(c.points) for p in panels for c in p.curves if c.role == "curve"]
        if not lines:
            return 0
        vertices = join_polylines(lines)
        points = np.full(len(vertices), -1)
        is_finite = np.isfinite(vertices).all(axis=1)
        points[is_finite] = index.find_neighbors(vertices[is_finite])
        return int(((points[1:] >= 0) & (points[:-1] >= 0) & (points[1:] != points[:-1])).sum())

    max_count = max(1, point_count // 3)
    if count_connections(pair.actual) > max_count and not count_connections(pair.expected):
        raise create_named_mismatch("points_joined")


def _are_extras_allowed(
    extra_groups: list[_MarkerGroup],
    matched_groups: list[_MarkerGroup],
    classes: list[_MarkerGroup],
) -> bool:
    """Allow a few extra markers, such as centroids, if their style differs from the data's."""
    point_count = len(_concatenate_points(classes))
    max_count = max(_EXTRA_MARKER_ALLOWANCE, min(len(classes), _MAX_CLASSES), point_count // 10)
    return len(_concatenate_points(extra_groups)) <= max_count and not any(
        is_indistinguishable(extra.appearance, matched.appearance)
        for extra in extra_groups[:50]
        for matched in matched_groups[:200]
    )


def _explain_wrong_points(
    groups: list[_MarkerGroup], classes: list[_MarkerGroup], index: PointIndex, cell_size: Array
) -> Mismatch:
    expected, visible = _concatenate_points(classes), _concatenate_points(groups)
    is_shown = PointIndex(visible, cell_size).has_neighbors(expected)
    extra_count = int((~index.has_neighbors(visible)).sum())
    plotted = np.concatenate([visible, *(group.clipped_points for group in groups)])
    is_clipped = PointIndex(plotted, cell_size).has_neighbors(expected) & ~is_shown
    if clipped_count := int(is_clipped.sum()):
        return create_mismatch(
            f"Your axis limits hide {clipped_count} of the {len(expected)} points."
        )
    if not len(plotted):
        return create_mismatch("Your plot shows no markers, and it should show one for each point.")
    if not is_shown.all() and PointIndex(plotted[:, ::-1], cell_size).contains_all(expected):
        return create_named_mismatch("axes_swapped")
    has_partial_class = any(m.any() and not m.all() for m in _split_by_group(is_shown, classes))
    if is_shown.any() and not (extra_count or has_partial_class) and len(classes) <= _MAX_CLASSES:
        return create_named_mismatch("class_missing")
    message = f"Your plot shows {is_shown.sum()} of the {len(expected)} points"
    if extra_count:
        message += f", and {format_count(extra_count, 'marker')} where there is no point"
    return create_mismatch(f"{message}.")


def _is_occluded(lower: _MarkerGroup, upper: _MarkerGroup) -> bool:
    return (
        upper.style.opaque
        and upper.style.face is not None
        and upper.appearance.shape == lower.appearance.shape
        and upper.appearance.panel_index == lower.appearance.panel_index
        and upper.appearance.size >= lower.appearance.size
    )


def _has_unique_feature(stacks: set[_Stack], other_stacks: set[_Stack]) -> bool:
    """Return whether some feature value is in each of `stacks` and in none of `other_stacks`."""
    if not stacks:
        return False
    for feature in range(len(Appearance._fields)):
        value_sets = [{appearance[feature] for appearance in stack} for stack in stacks]
        other_values = {appearance[feature] for stack in other_stacks for appearance in stack}
        for value in value_sets[0]:
            if not contains_similar(other_values, value) and all(
                contains_similar(values, value) for values in value_sets
            ):
                return True
    return False


def _map_classes(stacks_by_class: list[set[_Stack]]) -> SeriesMap:
    """Map each class to its exclusive appearances, which omits a base layer under all points."""
    appearances = _remove_shared_items([{*stack for stack in stacks} for stacks in stacks_by_class])
    return [(appearance, index) for index, group in enumerate(appearances) for appearance in group]


def _remove_shared_items[T](sets: list[set[T]]) -> list[set[T]]:
    """Remove from each set the items of the others, unless that would leave it empty."""
    return [items - {*other for other in sets if other is not items} or items for items in sets]


def _compare_continuous_scale(
    classes: list[_MarkerGroup], members: list[set[int]], layers: dict[int, list[_MarkerGroup]]
) -> None:
    """Require points with similar expected styles to have similar styles, in any colormap."""
    pairs = [
        (group.appearance, layers[point][-1].appearance)
        for group, points in zip(classes, members, strict=True)
        for point in points
        if point in layers
    ]
    pairs = pairs[:: len(pairs) // 300 + 1]
    if len(pairs) < 3:
        return
    expected, actual = map(_compute_pairwise_distances, zip(*pairs, strict=True))
    is_near = expected <= np.quantile(expected, 0.05)
    is_continuous = expected[is_near].mean() < expected.mean() / 2
    if is_continuous and not actual[is_near].mean() < actual.mean() / 2:
        raise create_mismatch(
            "Your markers are in the right places, but not coloured or sized as asked."
        )


def _compute_pairwise_distances(appearances: tuple[Appearance, ...]) -> Array:
    features = np.array([(*(a.color or (1, 1, 1)), a.size / 10) for a in appearances])
    first, second = np.triu_indices(len(appearances), 1)
    return np.asarray(np.linalg.norm(features[first] - features[second], axis=1))
