"""Rasterizing a figure of the size that reports use."""

import io
import warnings
from collections.abc import Callable
from typing import Any

import PIL.Image
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from grader.plots.render.layout import TICK_COUNT


def render_png(draw: Callable[[Figure], None]) -> bytes:
    """Call `draw` on a new figure, and return the figure as a PNG file."""
    figure = Figure(figsize=(4.4, 3.6), dpi=140, layout="constrained")
    canvas: Any = FigureCanvasAgg(figure)
    with warnings.catch_warnings(action="ignore"):  # such as for a glyph that no font has
        draw(figure)
        if len(figure.axes) == 1:  # a single layout pass suffices
            figure.set_layout_engine("tight", pad=0.4, rect=None)
        pixels, size = canvas.print_to_buffer()  # savefig() would draw the figure twice
    buffer = io.BytesIO()
    PIL.Image.frombytes("RGB", size, pixels, "raw", "RGBX").save(buffer, "png", compress_level=3)
    return buffer.getvalue()


def add_axes(figure: Figure) -> Axes:
    """Add a single Axes to `figure`, with the ticks that `render_drawing` would give it."""
    axes = figure.add_subplot()
    axes.locator_params(nbins=TICK_COUNT)
    return axes
