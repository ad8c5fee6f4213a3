"""Reading the artists that cover an area: bars, images and contours."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.collections import FillBetweenPolyCollection, PolyQuadMesh, QuadMesh
from matplotlib.container import BarContainer
from matplotlib.patches import Polygon, StepPatch
from matplotlib.path import Path

from grader.plots.capture.styles import StyleReader, blend_color, clip_interval, pack_numbers
from grader.plots.model import (
    MAX_COORDINATE,
    MAX_LABEL_COUNT,
    WHITE,
    Bars,
    ContourLevel,
    Contours,
    Image,
    Style,
)

_MAX_IMAGE_SIDE = 200  # in cells
_PALETTE_SIZE = 64


def read_bars(axes: Any, styles: StyleReader) -> Iterator[Bars]:
    for container in axes.containers:
        if isinstance(container, BarContainer):
            yield from _read_bar_container(container, styles)
    for patch in axes.patches:
        if not isinstance(patch, StepPatch | Polygon):
            continue
        if not _is_visible(patch, style := styles.read_patch(patch)):
            continue
        if isinstance(patch, StepPatch):
            tops, edges, baseline = patch.get_data()
            bases = np.broadcast_to(0 if baseline is None else baseline, len(tops))
            boxes = np.column_stack([edges[:-1], edges[1:], bases, tops])
            yield Bars(style, pack_numbers(boxes), patch.orientation == "horizontal")
        elif patch.get_data_transform() == axes.transData:
            yield from read_step_histogram(patch.get_xy(), style, patch.get_closed())
    for area in axes.collections:
        if (rows := read_filled_steps(area)) is not None:
            colors = (area.get_facecolor(), area.get_edgecolor())
            face, edge = (styles.read_color(rgba[0]) if len(rgba) else None for rgba in colors)
            if _is_visible(area, style := Style(face, edge)):
                yield Bars(style, pack_numbers(rows), area.t_direction == "y")


def read_filled_steps(artist: Any) -> Any:
    """Return the rows of `Bars.boxes` for `fill_between(step="post")`, or else None.

    That is how seaborn draws a histogram with `element="step"`.
    """
    if not (isinstance(artist, FillBetweenPolyCollection) and len(artist.get_paths()) == 1):
        return None
    # A start point, the first boundary, an end point, the second in reverse, and the start again.
    vertices = np.asarray(artist.get_paths()[0].vertices)
    vertices = vertices[:, ::-1] if vars(artist)["t_direction"] == "y" else vertices
    count = (len(vertices) - 3) // 2
    positions, first = vertices[1 : count + 1].T
    levels = np.sort([first, vertices[-2 : count + 1 : -1, 1]], axis=0)
    is_stepped = (
        count > 1
        and np.array_equal(positions[1::2], positions[2::2])
        and np.array_equal(levels[:, :-1:2], levels[:, 1::2])
    )
    rows = (positions[:-1:2], positions[1::2], *levels[:, 1::2])
    return np.column_stack(rows) if is_stepped else None


def _is_visible(patch: Any, style: Style) -> bool:
    return bool(patch.axes and patch.get_visible() and (style.face or style.edge))


def _read_bar_container(container: Any, styles: StyleReader) -> Iterator[Bars]:
    is_horizontal = container.orientation == "horizontal"
    boxes, bar_styles = [], []
    for patch in container.patches:
        if _is_visible(patch, style := styles.read_patch(patch)):
            x, y = patch.get_xy()
            xs, ys = (x, x + patch.get_width()), (y, y + patch.get_height())
            boxes.append((*sorted(ys), *xs) if is_horizontal else (*sorted(xs), *ys))
            bar_styles.append(style)
    if boxes:
        faces = tuple(style.face for style in bar_styles[:MAX_LABEL_COUNT])
        faces = faces if len(set(faces)) > 1 else ()
        yield Bars(bar_styles[0], pack_numbers(boxes), is_horizontal, faces)


def read_step_histogram(vertices: Any, style: Style, is_closed: bool) -> Iterator[Bars]:
    """Yield the bars of a polygon that runs along their tops and, if closed, back along the bases.

    Yield nothing for any other polygon.
    """
    count = (len(vertices) - 1) // 4 if is_closed else len(vertices) // 2 - 1
    for is_horizontal in (False, True):
        positions, heights = vertices.T[::-1] if is_horizontal else vertices.T
        starts, ends = positions[1 : 2 * count + 1 : 2], positions[2 : 2 * count + 2 : 2]
        tops = heights[1 : 2 * count + 1 : 2]
        if (
            count > 0
            and np.array_equal(tops, heights[2 : 2 * count + 2 : 2])
            and np.array_equal(starts, positions[0 : 2 * count : 2])
            and (starts < ends).all()
        ):
            bases = heights[2 * count + 1 :: 2][:count][::-1] if is_closed else np.zeros(count)
            boxes = np.column_stack([starts, ends, bases, tops])
            yield Bars(style, pack_numbers(boxes), is_horizontal)
            return


def read_images(axes: Any) -> Iterator[Image]:
    for image in axes.images:
        if _has_visible_cells(image):
            left, right, bottom, top = image.get_extent()
            row_range = (top, bottom) if image.origin == "upper" else (bottom, top)
            yield _build_image(image, image.get_array(), (left, right), row_range)
    for mesh in axes.collections:
        if isinstance(mesh, QuadMesh | PolyQuadMesh) and _has_visible_cells(mesh):
            corners = np.asarray(mesh.get_coordinates())
            cells: Any = mesh.get_array()
            if cells.ndim == 1:
                cells = cells.reshape(len(corners) - (cells.size < corners[..., 0].size), -1)
            x_distance, y_distance = np.abs(corners[-1, 0] - corners[0, 0])
            if x_distance > y_distance:  # the first index runs along x, as with indexing="ij"
                cells = cells.swapaxes(0, 1)
            column_range, row_range = zip(corners[0, 0], corners[-1, -1], strict=True)
            yield _build_image(mesh, cells, column_range, row_range)


def _has_visible_cells(artist: Any) -> bool:
    cells = artist.get_array()
    is_visible = artist.get_visible() and (artist.get_alpha() is None or np.any(artist.get_alpha()))
    return bool(is_visible and cells is not None and cells.size)


def _build_image(artist: Any, cells: Any, column_range: Any, row_range: Any) -> Image:
    """Convert `cells` to screen order. Both ranges run from the first cell to the last."""
    if (column_range[0] > column_range[1]) != artist.axes.xaxis_inverted():
        cells, column_range = cells[:, ::-1], column_range[::-1]
    if (row_range[0] < row_range[1]) != artist.axes.yaxis_inverted():
        cells, row_range = cells[::-1], row_range[::-1]
    full_scale = 255 if cells.ndim == 3 and cells.dtype.kind in "iu" else 1
    values = np.atleast_3d(np.ma.filled(cells.astype(float), np.nan))[..., :3] / full_scale
    for axis in (0, 1):
        values = _downsample_image(values, axis)
    finite_values = values[np.isfinite(values)]
    low, high = (finite_values.min(), finite_values.max()) if finite_values.size else (0, 1)
    samples = np.linspace(low, high, _PALETTE_SIZE)
    if cells.ndim == 3:
        grays = np.clip(samples, 0, 1)
        colors = np.column_stack([grays, grays, grays, np.ones(_PALETTE_SIZE)])
    else:
        colors = artist.to_rgba(samples)
    palette = tuple(blend_color(color, WHITE) for color in colors)
    shape: Any = values.shape
    x_range, y_range = clip_interval(*column_range), clip_interval(*row_range[::-1])
    return Image(shape, pack_numbers(values), x_range, y_range, palette)


def _downsample_image(values: Any, axis: int) -> Any:
    """Shrink `values` along `axis` by block means, so that every cell affects the result."""
    length = values.shape[axis]
    if length <= _MAX_IMAGE_SIDE:
        return values
    starts = np.arange(_MAX_IMAGE_SIDE) * length // _MAX_IMAGE_SIDE
    is_finite = np.isfinite(values)
    counts = np.add.reduceat(is_finite, starts, axis, dtype=float)
    sums = np.add.reduceat(np.where(is_finite, values, 0), starts, axis)
    return sums / np.where(counts, counts, np.nan)


def read_contours(contours: Any, styles: StyleReader) -> Contours:
    contours.update_scalarmappable()
    levels, faces = [], contours.get_facecolor()
    heights = contours.levels
    if contours.filled and contours.extend in ("min", "both"):
        heights = [-MAX_COORDINATE, *heights]
    for index, (height, path) in enumerate(zip(heights, contours.get_paths(), strict=False)):
        if contours.filled:
            style = Style(face=blend_color(faces[index % len(faces)], styles.background))
        else:
            style = styles.read_stroke(contours, index)
        if len(path.vertices) and (style.face or style.line):
            starts = np.flatnonzero(path.codes == Path.MOVETO)[1:]
            points = pack_numbers(np.insert(path.vertices, starts, np.nan, axis=0))
            levels.append(ContourLevel(style, points, clip_interval(height, height)[0]))
    x_range, y_range = map(clip_interval, contours._mins, contours._maxs, strict=True)
    return Contours(tuple(levels), x_range, y_range, bool(contours.filled))
