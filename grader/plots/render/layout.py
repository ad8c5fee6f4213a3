"""Arranging the panels of a drawing, with their axes, labels and legends."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from grader.plots.model import Drawing, Panel, Style, Ticks
from grader.plots.render.series import SeriesRenderer, build_marker_path, is_degenerate
from grader.plots.render.text import clean_text, get_text_options, list_font_families

TICK_COUNT = 6  # per axis of a single panel; more ticks are slower, and their labels may overlap
_MAX_PANELS = 36
_MAX_LABELED_PANELS = 9
_MAX_LEGEND_ENTRIES = 10
_MAX_TICK_LABELS = 30


def render_drawing(figure: Figure, drawing: Drawing) -> None:
    """Render `drawing` on `figure`. Subplots keep their layout, and separate figures are tiled."""
    panels = drawing.panels[:_MAX_PANELS]
    figure_indices = sorted({panel.figure for panel in panels})
    column_count = int(np.ceil(np.sqrt(len(figure_indices)))) or 1
    tiles = figure.add_gridspec(-(-len(figure_indices) // column_count) or 1, column_count)
    subplots = [
        *_create_subplots(figure, tiles[tile], [p for p in panels if p.figure == figure_index])
        for tile, figure_index in enumerate(figure_indices)
    ]
    renderer, show_labels = SeriesRenderer(len(panels)), len(panels) <= _MAX_LABELED_PANELS
    for axes, panel in subplots:
        if len(panels) == 1:
            axes.locator_params(nbins=TICK_COUNT)
        renderer.render_series(axes, panel)
        _configure_axes(axes, panel, show_labels)
    for axes, panel in subplots:
        renderer.render_texts(axes, panel)
        if show_labels:
            _render_labels(axes, panel)
    if not panels:
        note = "Too large to be shown" if drawing.too_large else "Nothing is drawn"
        figure.text(0.5, 0.5, note, ha="center", color="0.4")
    elif renderer.is_subsampled or len(panels) < len(drawing.panels):
        figure.supxlabel("Only a part is shown", fontsize="small", color="0.4")


def render_on_axes(axes: Axes, drawing: Drawing) -> None:
    """Render every panel on `axes`, which stays autoscaled. The caller can extend its legend."""
    panels = drawing.panels[:_MAX_PANELS]
    renderer = SeriesRenderer(len(panels))
    for panel in panels:
        renderer.render_series(axes, panel)
    for panel in panels:
        renderer.render_texts(axes, panel)
        _render_labels(axes, panel)


def _create_subplots(
    figure: Figure, tile: SubplotSpec, panels: list[Panel]
) -> list[tuple[Any, Panel]]:
    """Create an Axes for each of `panels` within `tile`. Panels at one position become twins."""
    tops, lefts = (sorted({panel.bounds[side] for panel in panels}) for side in (0, 1))
    grid = tile.subgridspec(len(tops), len(lefts))
    axes_by_cell: dict[tuple[int, int], Any] = {}
    subplots = []
    for panel in panels:
        top, left, bottom, right = panel.bounds
        row, column = tops.index(top), lefts.index(left)
        if (row, column) in axes_by_cell:
            axes = axes_by_cell[row, column].twinx()
        else:
            rows = slice(row, max(row + 1, sum(edge < bottom for edge in tops)))
            columns = slice(column, max(column + 1, sum(edge < right for edge in lefts)))
            axes = axes_by_cell[row, column] = figure.add_subplot(grid[rows, columns])
        subplots.append((axes, panel))
    return subplots


def _configure_axes(axes: Any, panel: Panel, show_ticks: bool) -> None:
    """Apply the scales, ticks and limits of `panel`."""
    for index, name in enumerate("xy"):
        get_limits, set_ticks = getattr(axes, f"get_{name}lim"), getattr(axes, f"set_{name}ticks")
        limits = panel.limits[index]
        ticks = panel.ticks[index] or _create_date_ticks(panel, index, get_limits())
        has_positive_range = axes.dataLim.max[index] > 1e-100 and min(limits or [1]) > 1e-100
        if panel.scales[index] == "log" and has_positive_range:
            axes.set(**{f"{name}scale": "log"})
            rotation = 90 if name == "x" else 0
            axes.tick_params(name, which="minor", labelsize="xx-small", labelrotation=rotation)
            axes.autoscale(axis=name)
            if min(get_limits()) <= 0:  # invalid on a log scale
                axes.set(**{f"{name}scale": "linear"})
        if not show_ticks:
            set_ticks([])
            axes.minorticks_off()
        elif ticks:
            low, high = sorted(get_limits())
            labels = {
                position: clean_text(label, 20)
                for position, label in ticks[:: len(ticks) // _MAX_TICK_LABELS + 1]
                if low <= position <= high
            }
            rotation = 90 if name == "x" and sum(map(len, labels.values())) > 40 else 0
            set_ticks(list(labels), list(labels.values()), rotation=rotation, **get_text_options())
        if limits and not is_degenerate(limits):
            axes.set(**{f"{name}lim": limits})


def _create_date_ticks(panel: Panel, axis: int, limits: tuple[float, float]) -> Ticks:
    """Return a few ticks within `limits`, if that axis of `panel` shows dates."""
    if not (dates := panel.dates[axis]):
        return ()
    positions = np.linspace(*limits, 7)[1::2]  # three, since the labels are wide
    is_daily = abs((limits[1] - limits[0]) * dates.days_per_unit) > TICK_COUNT
    if is_daily and dates.days_per_unit >= 1:
        positions = positions.round()
    seconds = np.nan_to_num(86_400 * dates.convert_to_days(positions)).clip(-1e11, 1e11).round()
    labels = np.datetime_as_string(seconds.astype("datetime64[s]"), "D" if is_daily else "m")
    return tuple(zip(positions.tolist(), np.char.replace(labels, "T", " ").tolist(), strict=True))


def _render_labels(axes: Any, panel: Panel) -> None:
    """Render the axis labels, title and legend of `panel`."""
    setters = (axes.set_xlabel, axes.set_ylabel, axes.set_title)
    for set_text, text in zip(setters, (*panel.labels, panel.title), strict=True):
        if text:
            set_text(clean_text(text), **get_text_options())
    for entry in panel.legend[:_MAX_LEGEND_ENTRIES]:
        # Escape "$", because a legend that the caller creates later would parse it as math.
        label = clean_text(entry.label).replace("$", r"\$")
        axes.add_artist(_create_legend_handle(entry.style, label))
    if panel.legend_shown and axes.get_legend_handles_labels()[0]:
        is_dark = sum(panel.background) < 1.5
        axes.legend(
            prop={"family": list_font_families(), "size": "small"},
            facecolor=panel.background,
            labelcolor="w" if is_dark else "k",
        )


def _create_legend_handle(style: Style, label: str) -> Any:
    face, edge = style.face or "none", style.edge or "none"
    if not (style.outline or style.line):
        empty_path = Path(np.full((1, 2), np.nan))
        return PathPatch(empty_path, facecolor=face, edgecolor=edge, label=label, in_layout=False)
    return Line2D(
        [],
        [],
        label=label,
        color=style.line or "none",
        linestyle=style.dashes if style.line else "none",
        marker=build_marker_path(style) if np.abs(style.outline).max(initial=0) > 0.01 else "none",
        markersize=min(style.size, 15),
        markerfacecolor=face,
        markeredgecolor=edge,
    )
