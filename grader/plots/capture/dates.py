"""Reading which date each position on an axis stands for.

Matplotlib and seaborn count days. pandas counts periods, such as months or business days. Bars and
dates in strings are drawn at 0, 1, 2 and so on, with the dates as tick labels.
"""

import re
from typing import Any

import numpy as np
from matplotlib import dates
lazy import pandas as pd

from grader.plots.capture.styles import pack_numbers
from grader.plots.model import MAX_DATE_ANCHORS, DateAxis, Ticks

_ISO_DATE = re.compile(r"\d{4}-\d\d(-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?)?")
_UTC_OFFSET = re.compile(r"(?<=:\d\d)[+-]\d\d:\d\d$")
_MAX_MONTH_DAYS = 31


def read_date_axis(axis: Any, ticks: Ticks) -> DateAxis | None:
    """Return None unless `axis` shows dates. `ticks` are its explicit or category labels."""
    low, high = axis.get_data_interval()
    if not np.isfinite([low, high]).all():
        return None
    try:
        for shared in (axis, *axis._get_shared_axis()):
            converter = shared.get_converter()
            if type(converter).__name__ == "PeriodConverter" and hasattr(shared, "freq"):
                return _read_periods(shared.freq, low, high)
        if isinstance(axis.get_converter(), dates.DateConverter | dates._SwitchableDateConverter):
            return _read_days(axis.get_units(), low, high)
        return _read_labels(ticks)
    except ValueError, OverflowError:  # not a valid date, such as 2020-31
        return None


def _read_days(time_zone: Any, low: float, high: float) -> DateAxis:
    """With a `time_zone`, anchor each hour, since its UTC offset may change."""
    hours = _sample_integers(24 * low, 24 * high, MAX_DATE_ANCHORS if time_zone else 2)
    times = dates.num2date(hours / 24, time_zone)  # type: ignore[no-untyped-call]
    local_times = [time.replace(tzinfo=None) for time in times]
    return _build_axis(hours / 24, _count_days(local_times), 1)


def _read_periods(frequency: Any, low: float, high: float) -> DateAxis:
    ordinals = _sample_integers(low, high + 1, MAX_DATE_ANCHORS)
    if getattr(frequency, "name", frequency) == "B":  # pandas no longer has such periods
        return _build_axis(ordinals, _count_days(np.busday_offset("1970-01-01", ordinals)), 1)
    starts, ends = (
        _count_days(pd.PeriodIndex.from_ordinals(values, freq=frequency).to_timestamp(how="start"))
        for values in (ordinals, ordinals + 1)
    )
    lengths = ends - starts
    if lengths.max() <= 1:
        scale = (starts[-1] - starts[0]) / (ordinals[-1] - ordinals[0])
        return _build_axis(ordinals[[0, -1]], starts[[0, -1]], scale)
    return _build_axis(ordinals, starts, lengths.min(), lengths.max())


def _read_labels(ticks: Ticks) -> DateAxis | None:
    labels = {position: _UTC_OFFSET.sub("", label) for position, label in sorted(ticks) if label}
    if not 1 < len(labels) <= MAX_DATE_ANCHORS or not all(
        map(_ISO_DATE.fullmatch, labels.values())
    ):
        return None
    positions, days = np.array(list(labels)), _count_days(list(labels.values()))
    slopes = np.abs(np.diff(days) / np.diff(positions))
    is_monthly = all(label.count("-") == 1 for label in labels.values())
    return _build_axis(positions, days, slopes[slopes > 0].min(), _MAX_MONTH_DAYS * is_monthly)


def _sample_integers(low: float, high: float, max_count: int) -> Any:
    low, high = np.floor(low), np.ceil(high)
    return np.linspace(low, high, int(min(high - low + 1, max_count))).round().astype(np.int64)


def _count_days(times: Any) -> Any:
    return np.asarray(times, "datetime64[us]").astype(np.int64) / 86_400e6


def _build_axis(
    positions: Any, days: Any, days_per_unit: float, period_days: float = 0
) -> DateAxis:
    anchors = pack_numbers(np.column_stack([positions, days]))
    return DateAxis(anchors, float(days_per_unit), float(period_days))
