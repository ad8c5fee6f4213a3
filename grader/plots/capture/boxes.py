"""Reading box plots. Matplotlib, pandas and seaborn all draw them with `Axes.bxp`."""

from collections.abc import Iterator
from functools import wraps
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from grader.plots.capture.styles import StyleReader, pack_numbers
from grader.plots.model import Box, Style

_original_bxp = Axes.bxp


@wraps(_original_bxp)
def draw_tagged_boxes(*args: Any, **kwargs: Any) -> Any:
    """Replace `Axes.bxp`. Its artists are plain lines, so each gets a reference to its box plot."""
    artists: Any = _original_bxp(*args, **kwargs)
    for artist in [*group for group in artists.values()]:
        artist.box_plot_artists = artists
    return artists


def is_box_part(artist: Any) -> bool:
    return hasattr(artist, "box_plot_artists")


def read_boxes(axes: Any, styles: StyleReader) -> Iterator[Box]:
    for median in filter(is_box_part, axes.lines):
        artists = median.box_plot_artists
        if median not in artists["medians"]:
            continue
        index, ends = artists["medians"].index(median), median.get_xydata()
        # Each whisker runs from a quartile outward. The median runs across them.
        lower, upper = (line.get_xydata() for line in artists["whiskers"][2 * index :][:2])
        is_horizontal = bool(ends[0, 1] != ends[1, 1])
        axis = 0 if is_horizontal else 1
        statistics = np.array([lower[1], lower[0], ends[0], upper[0], upper[1]])[:, axis]
        fliers = [line for line in artists["fliers"][index:][:1] if _has_markers(line, styles)]
        outliers = [*line.get_xydata()[:, axis] for line in fliers]
        body = (artists["boxes"] or artists["medians"])[index]
        style = styles.read_patch(body) if isinstance(body, Patch) else styles.read_line(body)
        if np.isfinite(statistics).all() and (median.get_visible() or body.get_visible()):
            numbers = [lower[0, 1 - axis], *statistics, *sorted(outliers)]
            yield Box(style or Style(), pack_numbers(numbers), is_horizontal)


def _has_markers(line: Any, styles: StyleReader) -> bool:
    return bool(line.axes and line.get_visible() and styles.read_marker(line))
