"""Reading the artists that consist of points: markers, texts and curves."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Ellipse
from matplotlib.text import Annotation

from grader.plots.capture.styles import (
    DrawingTooLargeError,
    StyleReader,
    pack_numbers,
    sanitize_label,
)
from grader.plots.model import MAX_SERIES, Curve, Markers, Style

_DECIMATION_BLOCKS = 4000
_MAX_DISTINCT_TEXTS = 500  # in one panel; further texts are annotations, not class labels
_NAN_ROW = np.full((1, 2), np.nan)


def read_markers(axes: Any, artists: list[Any], styles: StyleReader) -> tuple[Markers, ...]:
    """Return the markers of `artists` and the texts of `axes`, grouped by style."""
    points_by_style: dict[Style, list[bytes]] = defaultdict(list)
    for artist in artists:
        if isinstance(artist, PathCollection):
            for style, points in styles.read_scatter(artist):
                points_by_style[style].append(pack_numbers(points))
        elif isinstance(artist, Line2D) and (marker := styles.read_marker(artist)):
            points = _convert_to_data_coordinates(artist, artist.get_xydata())
            every = artist.get_markevery()
            if isinstance(every, int | slice | list) and not styles.read_line(artist):
                points = points[slice(None, None, every) if isinstance(every, int) else every]
            points_by_style[marker].append(pack_numbers(points))
    anchors_by_style: dict[Style, list[bytes]] = defaultdict(list)
    for text in axes.texts:
        color = styles.read_color(to_rgba(text.get_color(), text.get_alpha()))
        if color and text.get_visible() and text.get_text().strip():
            style = Style(color, text=sanitize_label(text.get_text()), size=10.0, opaque=False)
            anchors_by_style[style].append(pack_numbers(_get_text_anchor(text)))
    points_by_style.update(list(anchors_by_style.items())[:_MAX_DISTINCT_TEXTS])
    return tuple(
        Markers(style, b"".join(chunks)) for style, chunks in points_by_style.items() if any(chunks)
    )


def _get_text_anchor(text: Any) -> Any:
    """Return the data point that `text` refers to, or NaN if it is not in data coordinates."""
    if isinstance(text, Annotation):
        anchor, is_data_point = text.xy, text.xycoords == "data"
    else:
        anchor, is_data_point = text.get_position(), _uses_data_coordinates(text)
    if not is_data_point:
        return _NAN_ROW
    return np.ravel(text.convert_xunits(anchor[0]))[0], np.ravel(text.convert_yunits(anchor[1]))[0]


def _convert_to_data_coordinates(artist: Any, points: Any) -> Any:
    """Transform the `points` of an artist such as `axhline`, which uses axes coordinates."""
    if _uses_data_coordinates(artist):
        return points
    artist.axes.get_xlim()  # forces autoscaling, which Matplotlib defers
    return (artist.get_transform() - artist.axes.transData).transform(points)


def _uses_data_coordinates(artist: Any) -> bool:
    return bool(artist.get_transform() == artist.axes.transData)


def read_curves(artist: Any, styles: StyleReader, is_error_bars: bool) -> Iterator[Curve]:
    if isinstance(artist, Line2D) and (style := styles.read_line(artist)):
        # Unlike get_xydata(), the path includes the corners of a step plot.
        points = _convert_to_data_coordinates(artist, artist.get_path().vertices)
        if len(points) > 1:
            data = pack_numbers(_decimate_curve(points))
            yield Curve(style, data, "curve" if _uses_data_coordinates(artist) else "endless")
    elif isinstance(artist, LineCollection):
        lines = [_convert_to_data_coordinates(artist, path.vertices) for path in artist.get_paths()]
        if is_error_bars and lines:
            points = np.concatenate([*(line, _NAN_ROW) for line in lines])
            yield Curve(styles.read_stroke(artist, 0), pack_numbers(points), "error_bars")
        elif len(lines) > MAX_SERIES:
            raise DrawingTooLargeError
        else:
            artist.update_scalarmappable()
            for index, line in enumerate(lines):
                if (style := styles.read_stroke(artist, index)).line:
                    yield Curve(style, pack_numbers(line))


def read_ellipses(axes: Any, styles: StyleReader) -> Iterator[Curve]:
    for patch in axes.patches:
        if isinstance(patch, Ellipse) and patch.get_visible():
            style, angles = styles.read_patch(patch), np.linspace(0, 2 * np.pi, 101)
            unit_circle = np.column_stack([np.cos(angles), np.sin(angles)])
            points = (patch.get_transform() - axes.transData).transform(unit_circle)
            if color := style.edge or style.face:
                yield Curve(Style(line=color, width=1.0), pack_numbers(points))


def _decimate_curve(points: Any) -> Any:
    """Reduce each block of a long curve to six points, which preserve its visible shape.

    They are the two endpoints, and the minimum and the maximum along each axis.
    """
    if len(points) <= 6 * _DECIMATION_BLOCKS:
        return points
    block_size = -(-len(points) // _DECIMATION_BLOCKS)
    starts = np.arange(0, len(points), block_size)[:, None]
    blocks = np.minimum(starts + np.arange(block_size), len(points) - 1)
    indices = [
        blocks[:, :1],
        blocks[:, -1:],
        starts + points[blocks].argmin(1),
        starts + points[blocks].argmax(1),
    ]
    return points[np.unique(np.hstack(indices))]
