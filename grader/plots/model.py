"""The content of a set of figures, as plain data.

These types validate the untrusted replies of a child process, so every size is bounded. They are
also stored in key.json, so the encoded field names and the tag must not change.
Coordinates are little-endian float64 bytes, in which a row of NaN separates two polylines.
"""

import re
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field
lazy import numpy as np
lazy from numpy.typing import NDArray

# Limits for an entire drawing.
MAX_NUMBERS = 500_000
MAX_SERIES = 5000
MAX_PANELS = 144

MAX_LABEL_COUNT = 1000  # legend entries or tick labels in one panel
MAX_LABEL_LENGTH = 200
MAX_OUTLINE_VERTICES = 200
MAX_COORDINATE = 1e100
MAX_DATE_ANCHORS = 20_000  # of one axis

type LabelText = Annotated[str, Meta(max_length=MAX_LABEL_LENGTH)]
type UnitInterval = Annotated[float, Meta(ge=0, le=1)]
type Color = tuple[UnitInterval, UnitInterval, UnitInterval]
type Coordinate = Annotated[float, Meta(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
type Interval = tuple[Coordinate, Coordinate]
type AxisLimits = tuple[Interval | None, Interval | None]  # None: the axis is autoscaled
type OutlineCoordinate = Annotated[float, Meta(ge=-1, le=1)]
type OutlineVertex = tuple[OutlineCoordinate, OutlineCoordinate]
type Dimension = Annotated[int, Meta(ge=1, le=MAX_NUMBERS)]
type Ticks = Annotated[tuple[tuple[Coordinate, LabelText], ...], Meta(max_length=MAX_LABEL_COUNT)]
type AxisScale = Literal["linear", "log"]

WHITE = (1.0, 1.0, 1.0)
# A valid sequence of matplotlib.path.Path codes: MOVETO, LINETO, CURVE3, CURVE4 and CLOSEPOLY.
_PATH_CODES = re.compile(rb"(\x01(\x01|\x02|\x03{2}|\x04{3}|\x4f)*)?")


def unpack_rows(data: bytes, column_count: int = 2) -> NDArray[Any]:
    """Decode `data` to a 2-D array. Values above MAX_COORDINATE become NaN, to avoid overflow."""
    numbers = np.frombuffer(data, "<f8").reshape(-1, column_count)
    with np.errstate(invalid="ignore"):
        return np.where(np.abs(numbers) <= MAX_COORDINATE, numbers, np.nan)


def _validate_rows(name: str, data: bytes, column_count: int) -> None:
    if len(data) % (8 * column_count):
        raise ValueError(f"{name} has {len(data)} bytes, expected rows of {column_count} float64")


class Style(Struct, frozen=True, omit_defaults=True):
    """The style of a marker, line or bar. Colors are already blended with the background."""

    face: Color | None = None
    edge: Color | None = None
    outline: Annotated[tuple[OutlineVertex, ...], Meta(max_length=MAX_OUTLINE_VERTICES)] = ()
    codes: bytes = b""  # one path code for each vertex of `outline`, or none
    size: Annotated[float, Meta(ge=0, le=1000)] = 0.0
    text: LabelText = ""  # drawn instead of a marker
    line: Color | None = None
    dashes: Literal["-", "--", "-.", ":"] = "-"
    width: Annotated[float, Meta(ge=0, le=100)] = 0.0
    hatch: LabelText = ""
    opaque: bool = True

    def __post_init__(self) -> None:
        if len(self.codes) not in (0, len(self.outline)) or not _PATH_CODES.fullmatch(self.codes):
            raise ValueError(f"codes is not a valid path through {len(self.outline)} vertices")


class Markers(Struct, frozen=True):
    style: Style
    points: bytes

    def __post_init__(self) -> None:
        _validate_rows("points", self.points, 2)


class Curve(Markers, frozen=True, omit_defaults=True):
    role: Literal["curve", "endless", "error_bars"] = "curve"  # endless: axhline, axline etc.


class Bars(Struct, frozen=True, omit_defaults=True):
    style: Style
    boxes: bytes  # one row for each bar: start and end along the category axis, base, top
    horizontal: bool = False
    # The face color of each bar. Empty if all have `style.face`.
    faces: Annotated[tuple[Color | None, ...], Meta(max_length=MAX_LABEL_COUNT)] = ()

    def __post_init__(self) -> None:
        _validate_rows("boxes", self.boxes, 4)


class Box(Struct, frozen=True, omit_defaults=True):
    """One box of a box plot."""

    style: Style
    # Its position, lower whisker, three quartiles and upper whisker, then the sorted outliers.
    numbers: Annotated[bytes, Meta(min_length=8 * 6)]
    horizontal: bool = False

    def __post_init__(self) -> None:
        _validate_rows("numbers", self.numbers, 1)


class DateAxis(Struct, frozen=True, omit_defaults=True):
    """The dates on an axis, as days since 1970 in local time.

    A position's date is that of the nearest anchor, plus `days_per_unit` times their distance.
    """

    # Rows of position and date, in ascending order of position.
    anchors: Annotated[bytes, Meta(min_length=16, max_length=16 * MAX_DATE_ANCHORS)]
    days_per_unit: Coordinate
    period_days: Coordinate = 0  # if the anchors start periods such as months, the longest one

    def __post_init__(self) -> None:
        _validate_rows("anchors", self.anchors, 2)

    def convert_to_days(self, positions: NDArray[Any]) -> NDArray[Any]:
        anchors, days = unpack_rows(self.anchors).T
        nearest = ((anchors[1:] + anchors[:-1]) / 2).searchsorted(positions)
        return np.asarray(days[nearest] + (positions - anchors[nearest]) * self.days_per_unit)


class Image(Struct, frozen=True):
    shape: tuple[Dimension, Dimension, Literal[1, 3]]  # rows, columns, channels
    values: bytes  # in screen order: top to bottom, then left to right
    x_range: Interval = field(name="across")  # left, right
    y_range: Interval = field(name="up")  # bottom, top
    # The colormap, sampled from the minimum of `values` to their maximum.
    palette: Annotated[tuple[Color, ...], Meta(min_length=2, max_length=256)]

    def __post_init__(self) -> None:
        row_count, column_count, channel_count = self.shape
        if len(self.values) != 8 * row_count * column_count * channel_count:
            raise ValueError(f"values has {len(self.values)} bytes, but shape is {self.shape}")


class ContourLevel(Markers, frozen=True):
    """The contour lines at `height`, or the outline of the filled band that starts there."""

    height: Coordinate


class Contours(Struct, frozen=True):
    levels: Annotated[tuple[ContourLevel, ...], Meta(max_length=MAX_SERIES)]
    x_range: Interval = field(name="across")  # of the sampling grid
    y_range: Interval = field(name="up")
    filled: bool


class LegendEntry(Struct, frozen=True):
    label: LabelText
    style: Style


class Panel(Struct, frozen=True, omit_defaults=True):
    """The content of one Matplotlib Axes."""

    figure: Annotated[int, Meta(ge=0, le=MAX_PANELS)] = 0  # index within the drawing
    # Top, left, bottom and right, as fractions of the figure.
    bounds: tuple[UnitInterval, UnitInterval, UnitInterval, UnitInterval] = field(
        default=(0.0, 0.0, 1.0, 1.0), name="place"
    )
    markers: tuple[Markers, ...] = ()  # in ascending z-order
    curves: tuple[Curve, ...] = ()
    bars: tuple[Bars, ...] = ()
    images: tuple[Image, ...] = ()
    contours: tuple[Contours, ...] = ()
    legend: Annotated[tuple[LegendEntry, ...], Meta(max_length=MAX_LABEL_COUNT)] = ()
    legend_shown: bool = False  # if False, `legend` holds what legend() would display
    labels: tuple[LabelText, LabelText] = ("", "")
    title: LabelText = ""
    limits: AxisLimits = (None, None)
    scales: tuple[AxisScale, AxisScale] = ("linear", "linear")
    ticks: tuple[Ticks, Ticks] = ((), ())  # only ticks with explicit or category labels
    background: Color = WHITE
    boxes: tuple[Box, ...] = ()
    dates: tuple[DateAxis | None, DateAxis | None] = (None, None)

    def get_series_data(self) -> list[bytes]:
        """Return the packed numbers of each series, contour level and image."""
        levels = [*contours.levels for contours in self.contours]
        return [
            *(series.points for series in (*self.markers, *self.curves, *levels)),
            *(bars.boxes for bars in self.bars),
            *(box.numbers for box in self.boxes),
            *(image.values for image in self.images),
        ]

    @property
    def has_data(self) -> bool:
        return any(self.get_series_data())


class Drawing(Struct, frozen=True, tag="Drawing", omit_defaults=True):
    panels: Annotated[tuple[Panel, ...], Meta(max_length=MAX_PANELS)] = ()
    too_large: bool = False  # `panels` is then empty, because a truncated plot could match
    # Noun phrases for the content that `panels` cannot represent.
    unsupported: Annotated[tuple[LabelText, ...], Meta(max_length=20)] = ()

    def __post_init__(self) -> None:
        if not _is_within_limits(self.panels):
            raise ValueError(f"panels exceeds {MAX_NUMBERS} numbers or {MAX_SERIES} series")

    @property
    def is_empty(self) -> bool:
        return not (self.too_large or any(panel.has_data for panel in self.panels))


def build_drawing(panels: list[Panel]) -> Drawing:
    """Return a drawing of `panels`, or one flagged `too_large` if they exceed the limits."""
    return Drawing(tuple(panels)) if _is_within_limits(tuple(panels)) else Drawing(too_large=True)


def _is_within_limits(panels: tuple[Panel, ...]) -> bool:
    series = [*panel.get_series_data() for panel in panels]
    return (
        len(panels) <= MAX_PANELS
        and len(series) + sum(len(panel.contours) for panel in panels) <= MAX_SERIES
        and sum(map(len, series)) <= 8 * MAX_NUMBERS
    )
