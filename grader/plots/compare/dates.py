"""Bringing the date axes of two plots to one scale, whichever numbers their libraries chose."""

from dataclasses import replace as replace_fields
from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace

from grader.plots.compare.geometry import Array
from grader.plots.compare.panels import PlotPair
from grader.plots.model import DateAxis, Markers, Panel, unpack_rows

# The expected dates are mapped to this range, so that a tolerance refers to their span. Relative to
# the 20,000 days since 1970, it would accept a plot that is days off.
_SPAN = 1000
_EPSILON_DAYS = 1e-6


def align_dates(pair: PlotPair) -> PlotPair:
    """Return `pair` with each axis converted on which both plots show dates."""
    for axis in (0, 1):
        expected, actual = (_get_date_axis(p, axis) for p in (pair.expected, pair.actual))
        if expected and actual:
            days = unpack_rows(expected.anchors)[:, 1]
            periods = next((item for item in (expected, actual) if item.period_days), None)
            convert = partial(_convert_panel, axis, days.min(), np.ptp(days) or 1, periods)
            pair = replace_fields(
                pair, actual=[*map(convert, pair.actual)], expected=[*map(convert, pair.expected)]
            )
    return pair


def describe_missing_dates(pair: PlotPair) -> str:
    """Return a sentence for each axis on which only the expected plot shows dates."""
    return "".join(
        f" Your {name} axis should show dates."
        for axis, name in enumerate(("horizontal", "vertical"))
        if _get_date_axis(pair.expected, axis)
        and not any(_get_date_axis(pair.actual, other) for other in (0, 1))
    )


def _get_date_axis(panels: list[Panel], axis: int) -> DateAxis | None:
    """Boxes are matched by their labels, and grids by their cells, so neither is converted."""
    axes = (p.dates[axis] for p in panels if not (p.boxes or p.images or p.contours))
    return next(filter(None, axes), None)


def _convert_panel(
    axis: int, first_day: float, day_count: float, periods: DateAxis | None, panel: Panel
) -> Panel:
    """If either plot has `periods`, such as months, every date in one stands for its start."""
    if not (dates := _get_date_axis([panel], axis)):
        return panel
    unit = dates.days_per_unit * _SPAN / day_count

    def convert_positions(values: Array) -> Array:
        result = dates.convert_to_days(values)
        if periods and not dates.period_days:
            result = _floor_to_periods(result, periods)
        return np.asarray((result - first_day) * _SPAN / day_count)

    def convert_series[T: Markers](series: T) -> T:
        points = unpack_rows(series.points)
        points[:, axis] = convert_positions(points[:, axis])
        return replace(series, points=points.astype("<f8").tobytes())

    bars = []
    for series in panel.bars:
        boxes = unpack_rows(series.boxes, 4)
        if series.horizontal == axis:
            centers, radii = boxes[:, :2].mean(axis=1), (boxes[:, 1] - boxes[:, 0]) / 2
            boxes[:, :2] = convert_positions(centers)[:, None] + np.outer(radii * unit, [-1, 1])
        else:
            boxes[:, 2:] = convert_positions(boxes[:, 2:])
        bars.append(replace(series, boxes=boxes.astype("<f8").tobytes()))
    limits: Any = list(panel.limits)
    limits[axis] = limits[axis] and tuple(convert_positions(np.array(limits[axis])).tolist())
    return replace(
        panel,
        markers=tuple(map(convert_series, panel.markers)),
        curves=tuple(map(convert_series, panel.curves)),
        bars=tuple(bars),
        limits=tuple(limits),
        ticks=(panel.ticks[0], ()) if axis else ((), panel.ticks[1]),
    )


def _floor_to_periods(days: Array, periods: DateAxis) -> Array:
    starts = np.sort(unpack_rows(periods.anchors)[:, 1])
    floors = starts[np.maximum(starts.searchsorted(days + _EPSILON_DAYS) - 1, 0)]
    is_inside = (floors <= days + _EPSILON_DAYS) & (days < floors + periods.period_days)
    return np.where(is_inside, floors, days)
