"""The adapter for pandas."""

import re
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from grader.util.text import truncate_text
from grader.values.conversion import normalize_scalar
from grader.values.display import MAX_DISPLAYED_ITEMS, format_pairs, format_value
from grader.values.stdlib_adapter import ARRAY_LIKE, TEMPORAL
from grader.values.value_type import Encoding, ValueType

_NULLABLE_DTYPE = re.compile(r"U?Int\d\d?|Float\d\d|boolean|str|string|period\[[\w-]{1,12}\]")
_MAX_BLOCK_SIZE = 8  # rows and columns


def normalize_labels(index: Any) -> list[Any]:
    """Return the labels of `index` as hashable values that are equal despite rounding errors."""
    return [_normalize_label(label) for label in index]


def _normalize_label(label: Any) -> Any:
    if isinstance(label, tuple):
        return tuple(map(_normalize_label, label))
    if isinstance(label, float):
        return None if label != label else float(f"{label:.12g}")
    return normalize_scalar(label) if isinstance(label, Hashable) else None


def _convert_series_to_dict(series: Any) -> Any:
    """Return `series` as a dict, or unchanged if it has duplicate labels."""
    mapping = dict(zip(normalize_labels(series.index), series, strict=True))
    return mapping if len(mapping) == len(series) else series


def _get_array(column: Any) -> Any:
    """Return the cells of `column` as a NumPy array, unless it has an extension dtype."""
    return column.array if pd.api.types.is_extension_array_dtype(column) else column.to_numpy()


def _split_extension_array(array: Any) -> list[Any]:
    return [str(array.dtype), *array.to_numpy(object, na_value=None)]


def _join_extension_array(fields: list[Any]) -> Any:
    dtype, *cells = fields
    if _NULLABLE_DTYPE.fullmatch(dtype):
        return pd.array(cells, dtype)
    if match := re.fullmatch(r"datetime64\[(\w\w?), ([\w/+:-]+)\]", dtype):
        unit, timezone = match.groups()
        return pd.to_datetime(cells, utc=True).tz_convert(timezone).as_unit(unit).array
    if dtype.startswith("interval") and cells:
        return pd.arrays.IntervalArray(cells)
    return pd.Series(cells, dtype=object).to_numpy()


def _split_index(index: Any) -> list[Any]:
    has_frequency = isinstance(index, pd.DatetimeIndex) and index.freq is not None
    return [_get_array(index), index.name, has_frequency]


def _join_index(fields: list[Any]) -> Any:
    cells, name, has_frequency = fields
    index = pd.Index(cells, dtype=cells.dtype, name=name)
    return pd.DatetimeIndex(index, freq="infer") if has_frequency else index


def _join_series(fields: list[Any]) -> Any:
    cells, index, name = fields
    return pd.Series(cells, dtype=cells.dtype, name=name).set_axis(index)


def _split_frame(frame: Any) -> list[Any]:
    return [frame.index, frame.columns, *(_get_array(column) for _, column in frame.items())]


def _join_frame(fields: list[Any]) -> Any:
    index, column_names, *columns = fields
    if any(len(cells) != len(index) for cells in columns):
        raise ValueError(f"a column's length differs from the index's, {len(index)}")
    by_position = {n: pd.Series(cells, dtype=cells.dtype) for n, cells in enumerate(columns)}
    frame = pd.DataFrame(by_position, pd.RangeIndex(len(index)))
    return frame.set_axis(index).set_axis(column_names, axis=1)


def _join_timestamp(fields: list[Any]) -> Any:
    utc_time, offset = fields
    time = pd.Timestamp(utc_time)
    return time if offset is None else time.tz_localize("UTC").tz_convert(int(offset))


def _describe_table(table: Any) -> str:
    return f"a {type(table).__name__} of shape {table.shape}"


def _format_series(series: Any, digits: int, depth: int) -> str:
    pairs = series.iloc[: MAX_DISPLAYED_ITEMS + 1].items()
    return f"Series({format_pairs(pairs, digits, depth + 1)})"


def _format_frame_block(frame: Any, digits: int) -> str:
    head = frame.iloc[:_MAX_BLOCK_SIZE, :_MAX_BLOCK_SIZE]
    rows = [
        [truncate_text(format_value(cell, digits).strip("'"), 20) for cell in row]
        for row in [["", *head.columns], *head.itertuples(name=None)]
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.rjust, row, widths, strict=True)) for row in rows]
    if len(frame) > _MAX_BLOCK_SIZE:
        lines.append("...")
    return "\n    ".join([_describe_table(frame), *lines])


_TABLE = ValueType(
    object,
    match_subclasses=True,
    describe=_describe_table,
    unordered_comparator="grader.checks.dataframes:UnorderedRowsComparator",
    to_array=np.asarray,
)
_INDEX = ARRAY_LIKE._replace(match_subclasses=True, to_array=np.asarray)
_SCALAR = TEMPORAL._replace(match_subclasses=True)

# A class precedes its bases.
VALUE_TYPES = [
    _TABLE._replace(
        cls=pd.DataFrame,
        encoding=Encoding("pd.frame", _split_frame, _join_frame),
        get_category=lambda _: "a DataFrame",
        format_block=_format_frame_block,
        comparator="grader.checks.dataframes:DataFrameComparator",
    ),
    _TABLE._replace(
        cls=pd.Series,
        encoding=Encoding("pd.series", lambda s: [_get_array(s), s.index, s.name], _join_series),
        get_category=ARRAY_LIKE.get_category,
        format=_format_series,
        comparator="grader.checks.dataframes:SeriesComparator",
        to_dict=_convert_series_to_dict,
    ),
    _INDEX._replace(
        cls=pd.RangeIndex,
        encoding=Encoding(
            "pd.range",
            lambda index: [range(index.start, index.stop, index.step), index.name],
            lambda fields: pd.RangeIndex.from_range(*fields),
        ),
    ),
    _INDEX._replace(
        cls=pd.MultiIndex,
        encoding=Encoding(
            "pd.levels",
            lambda index: [index.get_level_values(level) for level in range(index.nlevels)],
            pd.MultiIndex.from_arrays,
        ),
    ),
    _INDEX._replace(cls=pd.Index, encoding=Encoding("pd.index", _split_index, _join_index)),
    _INDEX._replace(
        cls=pd.Categorical,
        encoding=Encoding(
            "pd.categories",
            lambda cells: [cells.codes, cells.categories, cells.ordered],
            lambda fields: pd.Categorical.from_codes(*fields),
        ),
        get_category=None,
    ),
    ARRAY_LIKE._replace(
        cls=ExtensionArray,
        encoding=Encoding("pd.array", _split_extension_array, _join_extension_array),
        match_subclasses=True,
        get_category=None,
    ),
    _SCALAR._replace(
        cls=pd.Timestamp,
        encoding=Encoding(
            "pd.timestamp",
            lambda time: [time.asm8, time.tzinfo and time.utcoffset().total_seconds()],
            _join_timestamp,
        ),
    ),
    _SCALAR._replace(
        cls=pd.Timedelta,
        encoding=Encoding(
            "pd.timedelta", lambda delta: [delta.asm8], lambda fields: pd.Timedelta(fields[0])
        ),
    ),
    _SCALAR._replace(
        cls=pd.Period,
        encoding=Encoding(
            "pd.period",
            lambda period: [period.ordinal, period.freqstr],
            lambda fields: pd.Period(ordinal=fields[0], freq=fields[1]),
        ),
    ),
    _SCALAR._replace(
        cls=pd.Interval,
        encoding=Encoding(
            "pd.interval",
            lambda interval: [interval.left, interval.right, interval.closed],
            lambda fields: pd.Interval(*fields),
        ),
    ),
    _SCALAR._replace(
        cls=type(pd.NA),
        encoding=Encoding("pd.na", lambda _: [], lambda _: pd.NA),
        to_scalar=lambda _: None,
    ),
    _SCALAR._replace(
        cls=type(pd.NaT),
        encoding=Encoding("pd.nat", lambda _: [], lambda _: pd.NaT),
        to_scalar=lambda _: None,
    ),
]
