"""Comparison of drawings by content, ignoring style. Each type of artist has a module."""

from grader.plots.compare.mistakes import PLOT_MISTAKE_HINTS
lazy from grader.plots.compare.drawings import compare_drawings

__all__ = ["PLOT_MISTAKE_HINTS", "compare_drawings"]
