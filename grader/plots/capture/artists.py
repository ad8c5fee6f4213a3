"""Reading the content of Matplotlib figures from their artists, without rendering them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.container import ErrorbarContainer
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.offsetbox import DrawingArea
from matplotlib.ticker import FixedLocator, ScalarFormatter
from msgspec.structs import replace

from grader.plots.capture.areas import read_bars, read_contours, read_images
from grader.plots.capture.boxes import is_box_part, read_boxes
from grader.plots.capture.dates import read_date_axis
from grader.plots.capture.series import read_curves, read_ellipses, read_markers
from grader.plots.capture.styles import (
    DrawingTooLargeError,
    StyleReader,
    blend_color,
    clip_interval,
    sanitize_label,
)
from grader.plots.capture.unsupported import describe_unsupported
from grader.plots.model import (
    MAX_DATE_ANCHORS,
    MAX_LABEL_COUNT,
    MAX_PANELS,
    WHITE,
    Drawing,
    LegendEntry,
    Panel,
    Ticks,
    build_drawing,
)


def read_figures(figures: Iterable[Figure]) -> Drawing:
    """Return the content of `figures`, omitting empty axes, colorbars and 3-D axes."""
    return merge_drawings([_read_figure(figure) for figure in dict.fromkeys(figures)])


def merge_drawings(drawings: list[Drawing]) -> Drawing:
    """Combine single-figure `drawings` into one, and number their figures."""
    unsupported = tuple(sorted({*drawing.unsupported for drawing in drawings}))
    drawings = [drawing for drawing in drawings if not drawing.is_empty]
    if len(drawings) > MAX_PANELS or any(drawing.too_large for drawing in drawings):
        return Drawing(too_large=True)
    panels = [
        replace(panel, figure=index)
        for index, drawing in enumerate(drawings)
        for panel in drawing.panels
    ]
    return replace(build_drawing(panels), unsupported=unsupported)


def _read_figure(figure: Any) -> Drawing:
    axes_list = list(filter(_is_visible_plot, [*(axes, *axes.child_axes) for axes in figure.axes]))
    try:
        panels = [_read_panel(axes) for axes in axes_list if axes.name != "3d"]
    except DrawingTooLargeError:
        return Drawing(too_large=True)
    data_panels = [panel for panel in panels if panel.has_data]
    if data_panels:
        # A legend on the figure or on empty axes often serves all subplots.
        first = data_panels[0]
        shared_entries = [
            *_read_legends(figure.legends, StyleReader(first.background)),
            *(*panel.legend for panel in panels if panel.legend_shown and not panel.has_data),
        ]
        if shared_entries:
            entries = (*(first.legend if first.legend_shown else ()), *shared_entries)
            data_panels[0] = replace(first, legend=entries[:MAX_LABEL_COUNT], legend_shown=True)
    unsupported = {*describe_unsupported(axes) for axes in axes_list}
    return replace(build_drawing(data_panels), unsupported=tuple(unsupported))


def _is_visible_plot(axes: Any) -> bool:
    return isinstance(axes, Axes) and not hasattr(axes, "_colorbar") and axes.get_visible()


def _read_panel(axes: Any) -> Panel:
    background = blend_color(axes.figure.get_facecolor(), WHITE)
    if axes.axison:
        background = blend_color(axes.get_facecolor(), background)
    images = tuple(read_images(axes))
    has_filled_contours = any(isinstance(a, ContourSet) and a.filled for a in axes.collections)
    styles = StyleReader(background, is_covered=bool(images) or has_filled_contours)
    error_containers = [c for c in axes.containers if isinstance(c, ErrorbarContainer)]
    caps = {*container.lines[1] for container in error_containers}
    error_bars = {*container.lines[2] for container in error_containers}
    artists = [a for a in (*axes.collections, *axes.lines) if a.get_visible() and a not in caps]
    artists = sorted((a for a in artists if not is_box_part(a)), key=lambda a: a.get_zorder())
    x_ticks, y_ticks = _read_labeled_ticks(axes.xaxis), _read_labeled_ticks(axes.yaxis)
    legends = [a for a in (axes.get_legend(), *axes.artists) if isinstance(a, Legend)]
    shown_entries = _read_legends(legends, styles)
    return Panel(
        bounds=_read_bounds(axes),
        markers=read_markers(axes, artists, styles),
        curves=(
            *(*read_curves(artist, styles, artist in error_bars) for artist in artists),
            *read_ellipses(axes, styles),
        ),
        bars=tuple(read_bars(axes, styles)),
        images=images,
        contours=tuple(read_contours(a, styles) for a in artists if isinstance(a, ContourSet)),
        legend=tuple(shown_entries or _read_artist_labels(axes, styles))[:MAX_LABEL_COUNT],
        legend_shown=bool(shown_entries),
        labels=(sanitize_label(axes.get_xlabel()), sanitize_label(axes.get_ylabel())),
        title=sanitize_label(axes.get_title() or axes.get_title("left")),
        limits=(
            None if axes.get_autoscalex_on() else clip_interval(*axes.get_xlim()),
            None if axes.get_autoscaley_on() else clip_interval(*axes.get_ylim()),
        ),
        scales=(
            "log" if axes.get_xscale() == "log" else "linear",
            "log" if axes.get_yscale() == "log" else "linear",
        ),
        ticks=(x_ticks[:MAX_LABEL_COUNT], y_ticks[:MAX_LABEL_COUNT]),
        background=background,
        boxes=tuple(read_boxes(axes, styles)),
        dates=(read_date_axis(axes.xaxis, x_ticks), read_date_axis(axes.yaxis, y_ticks)),
    )


def _read_bounds(axes: Any) -> tuple[float, float, float, float]:
    if spec := axes.get_subplotspec():
        if axes._colorbars:  # a colorbar splits the subplot's cell into a nested grid
            spec = spec.get_topmost_subplotspec()
        row_count, column_count = spec.get_gridspec().get_geometry()
        top, bottom = spec.rowspan.start / row_count, spec.rowspan.stop / row_count
        return top, spec.colspan.start / column_count, bottom, spec.colspan.stop / column_count
    left, bottom, right, top = np.clip(axes.get_position().extents, 0, 1).tolist()
    return 1 - top, left, 1 - bottom, right


def _read_legends(legends: list[Any], styles: StyleReader) -> list[LegendEntry]:
    handles = [
        (text.get_text(), box.get_children())
        for legend in legends
        if legend.get_visible()
        for text, box in zip(legend.get_texts(), legend.findobj(DrawingArea), strict=False)
    ]
    return _build_entries(handles, styles)


def _read_artist_labels(axes: Any, styles: StyleReader) -> list[LegendEntry]:
    """Return the entries that `axes.legend()` would display."""
    handles = [
        (label, list(handle[:1]) if isinstance(handle, tuple) else [handle])
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    ]
    return _build_entries(handles, styles)


def _build_entries(handles: list[tuple[str, list[Any]]], styles: StyleReader) -> list[LegendEntry]:
    entries = (
        LegendEntry(sanitize_label(label), style)
        for label, artists in handles
        if (style := styles.read_legend_handle(artists))
    )
    return list(dict.fromkeys(entries))


def _read_labeled_ticks(axis: Any) -> Ticks:
    locator, formatter = axis.get_major_locator(), axis.get_major_formatter()
    has_fixed_ticks = hasattr(axis.units, "_mapping") or isinstance(locator, FixedLocator)
    if isinstance(formatter, ScalarFormatter) or not has_fixed_ticks:
        return ()
    positions = list(locator())[:MAX_DATE_ANCHORS]
    return tuple(
        (clip_interval(position, position)[0], sanitize_label(label))
        for position, label in zip(positions, formatter.format_ticks(positions), strict=True)
    )
