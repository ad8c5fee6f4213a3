"""Rendering the data of a panel, subsampled to bound the rendering time."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.colors import ListedColormap
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.transforms import IdentityTransform

from grader.plots.model import (
    Bars,
    Box,
    ContourLevel,
    Image,
    Interval,
    Markers,
    Panel,
    Style,
    unpack_rows,
)
from grader.plots.render.text import clean_text, get_text_options

# Budgets for one figure and one type of artist, which the panels share equally.
_MAX_POINTS = 30_000
_MAX_ARTISTS = 100


class SeriesRenderer:
    def __init__(self, panel_count: int) -> None:
        self._max_points = _MAX_POINTS // max(panel_count, 1)
        self._max_artists = max(_MAX_ARTISTS // max(panel_count, 1), 4)
        self.is_subsampled = False

    def render_series(self, axes: Any, panel: Panel) -> None:
        """Render all data of `panel` except its texts."""
        axes.set_facecolor(panel.background)
        for image in self._subsample_items(panel.images, 4):
            _render_image(axes, image)
        bands = [*contours.levels for contours in panel.contours if contours.filled]
        for band in self._subsample_items(bands, self._max_artists):
            if len(band.points) <= 16 * self._max_points:
                _render_band(axes, band)
            else:
                self.is_subsampled = True
        for bars in self._subsample_items(panel.bars, self._max_artists):
            series_count = min(len(panel.bars), self._max_artists)
            self._render_bars(axes, bars, max(self._max_points // series_count // 10, 20))
        levels = [*contours.levels for contours in panel.contours if not contours.filled]
        self._render_lines(axes, [*levels, *panel.curves])
        for box in self._subsample_items(panel.boxes, self._max_artists):
            self._render_box(axes, box, 0.6 * _get_box_spacing(panel))
        self._render_markers(axes, [markers for markers in panel.markers if not markers.style.text])
        for markers in panel.markers:
            if markers.style.text:
                axes.update_datalim(_get_finite_points(markers))
        axes.autoscale_view()

    def render_texts(self, axes: Any, panel: Panel) -> None:
        """Call this after the axis limits are final: text far outside them fails to render."""
        low, high = np.sort([axes.get_xlim(), axes.get_ylim()]).T
        texts, max_count = [], 3 * self._max_artists
        for markers in panel.markers:
            if markers.style.text:
                points = unpack_rows(markers.points)
                visible = points[((low <= points) & (points <= high)).all(axis=1)]
                texts += [(markers.style, xy) for xy in self._subsample_items(visible, max_count)]
        options = {"clip_on": True, "ha": "center", "va": "center", **get_text_options()}
        for style, xy in self._subsample_items(texts, max_count):
            axes.text(*xy, clean_text(style.text), color=style.face or "k", **options)

    def _subsample_items(self, items: Any, max_count: int) -> Any:
        step = -(-len(items) // max(max_count, 1)) or 1
        self.is_subsampled |= step > 1
        return items[::step]

    def _render_lines(self, axes: Any, curves: list[Markers]) -> None:
        point_count = sum(len(curve.points) // 16 for curve in curves)
        curves = self._subsample_items([c for c in curves if c.points], self._max_points // 10)
        if not curves:
            return
        lines = [
            self._subsample_items(points, max(2, len(points) * self._max_points // point_count))
            for points in (unpack_rows(curve.points) for curve in curves)
        ]
        collection = LineCollection(
            lines,
            colors=[curve.style.line or "none" for curve in curves],
            linewidths=[min(max(curve.style.width, 0.5), 6) for curve in curves],
            linestyles=[curve.style.dashes for curve in curves],
        )
        axes.add_collection(collection, autolim=False)
        axes.update_datalim(np.concatenate(lines))

    def _render_markers(self, axes: Any, groups: list[Markers]) -> None:
        points = [_get_finite_points(group) for group in groups]
        if not any(map(len, points)):
            return
        max_count = self._max_points // 3
        offsets = self._subsample_items(np.concatenate(points), max_count)
        group_indices = np.repeat(np.arange(len(groups)), [len(rows) for rows in points])
        group_indices = self._subsample_items(group_indices, max_count)
        paths = [build_marker_path(group.style) for group in groups]
        styles = [groups[index].style for index in group_indices]
        collection = PathCollection(
            [paths[index] for index in group_indices],
            [min(style.size, 30) ** 2 for style in styles],
            offsets=offsets,
            offset_transform=axes.transData,
            facecolors=[style.face or "none" for style in styles],
            edgecolors=[style.edge or "none" for style in styles],
            zorder=2.5,
        )
        collection.set_transform(IdentityTransform())
        axes.add_collection(collection, autolim=False)
        axes.update_datalim(offsets)

    def _render_box(self, axes: Any, box: Box, width: float) -> None:
        position, *values = np.nan_to_num(unpack_rows(box.numbers, 1).ravel())
        statistics = dict(zip(("whislo", "q1", "med", "q3", "whishi"), values, strict=False))
        axes.bxp(
            [statistics | {"fliers": self._subsample_items(values[5:], self._max_artists)}],
            [position],
            widths=width,
            orientation="horizontal" if box.horizontal else "vertical",
            patch_artist=True,
            boxprops={"facecolor": box.style.face or "none", "edgecolor": box.style.line or "k"},
            manage_ticks=False,
        )

    def _render_bars(self, axes: Any, bars: Bars, max_count: int) -> None:
        boxes = self._subsample_items(np.nan_to_num(unpack_rows(bars.boxes, 4)), max_count)
        corners = boxes[:, [0, 2, 0, 3, 1, 3, 1, 2]].reshape(-1, 4, 2)
        corners = corners[..., ::-1] if bars.horizontal else corners
        faces = [face or "none" for face in bars.faces or [bars.style.face]]
        collection = PolyCollection(
            list(corners), facecolors=faces, edgecolors=bars.style.edge or "none"
        )
        if not bars.style.opaque and bars.style.face:
            collection.set_alpha(0.7)
        (collection.sticky_edges.x if bars.horizontal else collection.sticky_edges.y).append(0)
        axes.add_collection(collection, autolim=False)
        axes.update_datalim(corners.reshape(-1, 2))


def build_marker_path(style: Style) -> Path:
    return Path(style.outline or [(0, 0)], list(style.codes) or None)


def is_degenerate(interval: Interval) -> bool:
    return abs(interval[1] - interval[0]) <= 1e-9 * max(map(abs, interval)) + 1e-100


def _get_box_spacing(panel: Panel) -> float:
    positions = np.unique(
        np.nan_to_num(unpack_rows(b"".join(b.numbers[:8] for b in panel.boxes), 1))
    )
    return float(np.diff(positions).min()) if len(positions) > 1 else 1.0


def _get_finite_points(markers: Markers) -> Any:
    points = unpack_rows(markers.points)
    return points[np.isfinite(points).all(axis=1)]


def _render_image(axes: Any, image: Image) -> None:
    if is_degenerate(image.x_range) or is_degenerate(image.y_range):
        return
    cells = unpack_rows(image.values, 1).reshape(image.shape)
    if image.shape[2] == 3:
        colors = np.nan_to_num(cells, nan=1).clip(0, 1)
    else:
        if (finite_values := cells[np.isfinite(cells)]).size:
            cells = (cells - finite_values.min()) / (np.ptp(finite_values) or 1)
        colors = ListedColormap(np.array(image.palette))(cells[..., 0])
    extent = (*image.x_range, *image.y_range)
    axes.imshow(colors, extent=extent, aspect="auto", interpolation="nearest")


def _render_band(axes: Any, band: ContourLevel) -> None:
    points = unpack_rows(band.points)
    is_finite = np.isfinite(points).all(axis=1)
    if is_finite.any():
        codes = np.where(np.r_[False, is_finite[:-1]], Path.LINETO, Path.MOVETO)
        path = Path(points[is_finite], codes[is_finite])
        axes.add_artist(PathPatch(path, facecolor=band.style.face or "none", lw=0, zorder=0.5))
        axes.update_datalim(points[is_finite])
