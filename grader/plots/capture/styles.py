"""Reading the style of Matplotlib artists, and converting their values for the plot model."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from msgspec.structs import replace

from grader.plots.model import (
    MAX_COORDINATE,
    MAX_LABEL_LENGTH,
    MAX_OUTLINE_VERTICES,
    MAX_SERIES,
    Color,
    Interval,
    Style,
)

_MIN_OPAQUE_ALPHA = 0.95
_MIN_CONTRAST = 0.025


class DrawingTooLargeError(Exception):
    """An artist has more than MAX_SERIES lines or styles."""


def sanitize_label(text: object) -> str:
    """Truncate `text`, and replace lone surrogates, which cannot be encoded."""
    return str(text)[:MAX_LABEL_LENGTH].encode("utf-8", "replace").decode()


def pack_numbers(numbers: Any) -> bytes:
    return np.asarray(np.ma.filled(np.ma.asarray(numbers, float), np.nan), "<f8").tobytes()


def clip_interval(start: float, end: float) -> Interval:
    start, end = np.clip(np.nan_to_num([start, end]), -MAX_COORDINATE, MAX_COORDINATE).tolist()
    return start, end


def blend_color(rgba: Any, background: Color) -> Color:
    *channels, alpha = map(float, rgba)
    red, green, blue = (
        round(base + alpha * (channel - base), 2)
        for channel, base in zip(channels, background, strict=True)
    )
    return red, green, blue


class StyleReader:
    """Reads styles as they appear against `background`.

    With `is_covered`, an image or filled contours cover the background, so any color is visible.
    """

    def __init__(self, background: Color, is_covered: bool = False) -> None:
        self.background = background
        self._is_covered = is_covered

    def read_color(self, rgba: Any) -> Color | None:
        """Return the blended color, or None if it is indistinguishable from the background."""
        color = blend_color(rgba, self.background)
        contrast = max(abs(a - b) for a, b in zip(color, self.background, strict=True))
        is_visible = contrast > _MIN_CONTRAST or (self._is_covered and rgba[3] > _MIN_CONTRAST)
        return color if is_visible else None

    def read_marker(self, line: Any) -> Style | None:
        marker = line._marker
        if not len(marker.get_path().vertices):
            return None
        face, edge = (
            to_rgba(color, line.get_alpha())
            for color in (line.get_markerfacecolor(), line.get_markeredgecolor())
        )
        path = marker.get_path().transformed(marker.get_transform())
        face = face if marker.is_filled() or line.get_marker() == "," else (0, 0, 0, 0)
        return self._build_marker_style(path, face, edge, line.get_markersize())

    def read_line(self, line: Any) -> Style | None:
        """Return the style of `line` with its marker, which can distinguish it in a legend."""
        color = self.read_color(to_rgba(line.get_color(), line.get_alpha()))
        if line.get_linestyle() == "None" or not line.get_linewidth() > 0 or not color:
            return None
        width = min(float(line.get_linewidth()), 100.0)
        marker = self.read_marker(line) or Style()
        return replace(marker, line=color, dashes=line.get_linestyle(), width=width)

    def read_stroke(self, collection: Any, index: int) -> Style:
        """Return the style of the line at `index` in `collection`."""
        colors, dashes = collection.get_edgecolor(), collection.get_linestyle()
        widths = np.atleast_1d(collection.get_linewidth())
        return Style(
            line=self.read_color(colors[index % len(colors)]) if len(colors) else None,
            dashes="--" if dashes[index % len(dashes)][1] else "-",
            width=float(np.clip(widths[index % len(widths)], 0, 100)),
        )

    def read_patch(self, patch: Any) -> Style:
        face = patch.get_facecolor()
        return Style(
            face=self.read_color(face),
            edge=self.read_color(patch.get_edgecolor()) if patch.get_linewidth() else None,
            hatch=sanitize_label(patch.get_hatch() or ""),
            opaque=bool(face[3] > _MIN_OPAQUE_ALPHA),
        )

    def read_scatter(self, scatter: Any) -> Iterator[tuple[Style, Any]]:
        """Yield each distinct style of `scatter`, with the points that have it."""
        scatter.update_scalarmappable()  # maps c=values to colors, as rendering would
        points, paths, transparent = scatter.get_offsets(), scatter.get_paths(), np.zeros((1, 4))
        if not len(paths):
            return
        features = [
            np.arange(len(paths))[:, None],
            scatter.get_facecolor() if len(scatter.get_facecolor()) else transparent,
            scatter.get_edgecolor() if len(scatter.get_edgecolor()) else transparent,
            np.sqrt(np.fmax(scatter.get_sizes() if len(scatter.get_sizes()) else [36], 0))[:, None],
        ]
        if max(map(len, features)) == 1:
            style_rows, groups = np.hstack(features), [points]
        else:
            indices = np.arange(len(points))
            table = np.hstack([feature[indices % len(feature)] for feature in features])
            table[:, -1] = table[:, -1].round(1)
            style_rows, style_indices = np.unique(table.round(2), axis=0, return_inverse=True)
            if len(style_rows) > MAX_SERIES:
                raise DrawingTooLargeError
            groups = [points[style_indices.ravel() == index] for index in range(len(style_rows))]
        for row, group in zip(style_rows.tolist(), groups, strict=True):
            if style := self._build_marker_style(paths[int(row[0])], row[1:5], row[5:9], row[9]):
                yield style, group

    def read_legend_handle(self, artists: list[Any]) -> Style | None:
        """Return the style of a legend handle that consists of `artists`.

        They are searched in reverse, because error bars and their caps come first.
        """
        lines = [a for a in reversed(artists) if isinstance(a, Line2D) and a.get_visible()]
        stroke = next(filter(None, map(self.read_line, lines)), None)
        marker = self.read_marker(lines[0]) if lines else None
        if stroke and marker:
            return replace(marker, line=stroke.line, dashes=stroke.dashes, width=stroke.width)
        if stroke or marker:
            return stroke or marker
        for artist in reversed(artists):
            if isinstance(artist, Patch):
                return self.read_patch(artist)
            if isinstance(artist, PathCollection):
                return next((style for style, _ in self.read_scatter(artist)), None)
            if isinstance(artist, LineCollection):
                return self.read_stroke(artist, 0)
        return None

    def _build_marker_style(self, path: Any, face: Any, edge: Any, size: float) -> Style | None:
        codes = b"" if path.codes is None else bytes(path.codes)
        outline, width = _normalize_outline(np.asarray(path.vertices, float).tobytes())
        style = Style(
            face=self.read_color(face),
            edge=self.read_color(edge),
            outline=outline,
            codes=codes if len(codes) == len(outline) else b"",
            size=min(round(float(size) * width, 1), 1000.0) if size > 0 else 0.0,
            opaque=bool(face[3] > _MIN_OPAQUE_ALPHA),
        )
        return style if style.size and (style.face or style.edge) else None


@lru_cache(maxsize=64)  # a color-mapped scatter plot has hundreds of styles with one outline
def _normalize_outline(vertices: bytes) -> tuple[tuple[tuple[float, float], ...], float]:
    """Return the outline scaled to unit width, and its original width: "." is a small "o"."""
    points = np.nan_to_num(np.frombuffer(vertices).reshape(-1, 2))
    width = 2 * float(np.abs(points).max(initial=0)) or 1.0
    scaled = (points[:MAX_OUTLINE_VERTICES] / width).round(3)
    return tuple((x, y) for x, y in scaled.tolist()), width
