"""Comparing box plots by their statistics, in either orientation and at any positions."""

from dataclasses import dataclass

import numpy as np

from grader.checks.mismatch import Mismatch
from grader.model.config import Tolerance
from grader.plots.compare.appearance import Appearance, get_appearance
from grader.plots.compare.geometry import Array, is_close, is_inside
from grader.plots.compare.legends import (
    SeriesMap,
    compare_labels,
    compare_series_legend,
    match_label,
    parse_label_number,
)
from grader.plots.compare.mistakes import create_mismatch
from grader.plots.compare.panels import PlotPair
from grader.plots.model import Panel, unpack_rows
from grader.util.text import join_with_and

_COLUMNS_BY_STATISTIC = frozendict(median=[2], quartiles=[1, 3], whiskers=[0, 4])


@dataclass(eq=False)
class _Box:
    statistics: Array  # lower whisker, first quartile, median, third quartile, upper whisker
    outliers: Array
    label: str  # of the nearest tick
    appearance: Appearance
    panel: Panel
    is_visible: bool  # the quartiles are within the axis limits


def compare_boxes(pair: PlotPair) -> None:
    if not (expected := _sort_by_number(_extract_boxes(pair.expected))):
        return
    actual = _extract_boxes(pair.actual)
    if not actual:
        raise create_mismatch("Your plot shows no box plot.")
    if len(actual) != len(expected):
        raise create_mismatch(
            f"The number of boxes in your plot is {len(actual)}, and should be {len(expected)}."
        )
    matches = _match_boxes(actual, expected, pair.tolerance)
    for match, box in zip(matches, expected, strict=True):
        if len(box.outliers) and not is_close(match.outliers, box.outliers, pair.tolerance):
            raise create_mismatch(
                f"{_describe_box(match, actual)} does not show the right outliers."
            )
        if box.is_visible and not match.is_visible:
            raise create_mismatch("Your axis limits cut off some of the boxes.")
    if _are_named(expected):
        _compare_names(pair, actual, matches, expected)
    elif not _are_named(actual) and matches != _sort_by_number(actual):
        raise create_mismatch("Your boxes are right, but in the wrong order.")

    appearances = list(dict.fromkeys(box.appearance for box in expected))
    indexes = [appearances.index(box.appearance) for box in expected]
    actual_map: SeriesMap = [(box.appearance, i) for box, i in zip(matches, indexes, strict=True)]
    expected_map: SeriesMap = [(appearance, i) for i, appearance in enumerate(appearances)]
    if _are_named(actual) and len({box.label for box in actual}) == len(actual):
        compare_labels(pair, actual_map, expected_map)  # each box has a tick label of its own
    else:
        compare_series_legend(pair, actual_map, expected_map, "boxes")


def _extract_boxes(panels: list[Panel]) -> list[_Box]:
    """Return the boxes in the order of their positions."""
    boxes = []
    for index, panel in enumerate(panels):
        rows = [(unpack_rows(box.numbers, 1).ravel(), box) for box in panel.boxes]
        for numbers, box in sorted(rows, key=lambda row: row[0][0]):
            ticks, position = panel.ticks[box.horizontal], numbers[0]
            _, label = min(ticks, key=lambda tick: abs(tick[0] - position), default=(0, ""))
            corners = np.column_stack([[position] * 2, numbers[[2, 4]]])
            limits = panel.limits[::-1] if box.horizontal else panel.limits
            appearance = get_appearance(box.style, index)
            is_visible = bool(is_inside(corners, limits).all())
            boxes.append(
                _Box(numbers[1:6], numbers[6:], label.strip(), appearance, panel, is_visible)
            )
    return boxes


def _match_boxes(actual: list[_Box], expected: list[_Box], tolerance: Tolerance) -> list[_Box]:
    """Return the one of `actual` with the statistics of each of `expected`, or raise."""
    unmatched, matches, missing = _sort_by_number(actual), [], []
    for box in expected:
        statistics = np.array([other.statistics for other in unmatched])
        is_equal = np.isclose(statistics, box.statistics, tolerance.relative, tolerance.absolute)
        if equal := [unmatched[index] for index in np.flatnonzero(is_equal.all(axis=1))]:
            matches.append(next((other for other in equal if other.label == box.label), equal[0]))
            unmatched.remove(matches[-1])
        else:
            missing.append(box)
    if missing:
        raise _explain_statistics(unmatched[0], actual, missing, tolerance)
    return matches


def _explain_statistics(
    box: _Box, actual: list[_Box], missing: list[_Box], tolerance: Tolerance
) -> Mismatch:
    """Name what differs between `box` and the most similar of the `missing` boxes."""
    differences = [
        [
            name
            for name, columns in _COLUMNS_BY_STATISTIC.items()
            if not is_close(box.statistics[columns], other.statistics[columns], tolerance)
        ]
        for other in missing
    ]
    names = min(differences, key=len)
    advice = "Check whis=." if names == ["whiskers"] else "Check which values it summarises."
    subject = _describe_box(box, actual)
    return create_mismatch(f"{subject} has the wrong {join_with_and(names)}. {advice}")


def _describe_box(box: _Box, boxes: list[_Box]) -> str:
    if box.label and _are_named(boxes):
        return f"Your box for {box.label}"
    return f"Your box number {boxes.index(box) + 1}" if len(boxes) > 1 else "Your box"


def _are_named(boxes: list[_Box]) -> bool:
    """Return whether the labels say more than the defaults, which count from 0 or from 1."""
    numbers = {parse_label_number(box.label) for box in boxes}
    is_count = numbers in (set(range(len(numbers))), set(range(1, len(numbers) + 1)))
    return len({box.label for box in boxes}) > 1 and not is_count


def _sort_by_number(boxes: list[_Box]) -> list[_Box]:
    return sorted(boxes, key=lambda box: parse_label_number(box.label) or 0)


def _compare_names(
    pair: PlotPair, actual: list[_Box], matches: list[_Box], expected: list[_Box]
) -> None:
    """A name that is not understood costs nothing. A legend or titles may replace the names."""
    if not _are_named(actual):
        titles = {box.panel.title for box in actual}
        if len(titles) < len(actual) and not any(box.panel.legend_shown for box in actual):
            raise create_mismatch("Your boxes should each have their category's name on the axis.")
        return
    labels = list(dict.fromkeys(box.label for box in expected))
    for match, box in zip(matches, expected, strict=True):
        if match_label(match.label, labels, pair.label_patterns) not in (None, box.label):
            raise create_mismatch(
                "Your boxes have the right statistics, but under the wrong names."
            )
