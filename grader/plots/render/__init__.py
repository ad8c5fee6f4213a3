"""Rendering a `Drawing` with Matplotlib, so that a report can show what student code drew."""

from grader.plots.render.layout import render_drawing, render_on_axes

__all__ = ["render_drawing", "render_on_axes"]
