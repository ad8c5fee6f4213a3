"""Grouping panels into the plots that are compared as a unit."""

from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from grader.model.config import Tolerance
from grader.plots.model import Panel


@dataclass(frozen=True)
class PlotPair:
    """The student's panels, the reference's panels, and the options for comparing them."""

    actual: list[Panel]
    expected: list[Panel]
    tolerance: Tolerance
    label_patterns: dict[str, str]  # by expected label, a regular expression for equivalent labels


def group_by_subplot(panels: list[Panel]) -> list[list[Panel]]:
    """Return subplots in reading order. Twin axes have equal bounds, and form one subplot."""
    return _group_panels(panels, "figure", "bounds")


def group_by_figure(panels: list[Panel]) -> list[list[Panel]]:
    return _group_panels(panels, "figure")


def _group_panels(panels: list[Panel], *attributes: str) -> list[list[Panel]]:
    key = attrgetter(*attributes)
    return [list(group) for _, group in groupby(sorted(panels, key=key), key)]


def is_overlay(panels: list[Panel]) -> bool:
    """Return whether `panels` combine artist types, such as a fitted line over a scatter plot."""
    curves = [*panel.curves for panel in panels]
    curve_outlines = {curve.style.outline for curve in curves}
    marker_styles = [markers.style for panel in panels for markers in panel.markers]
    has_artist_type = [
        any(style.outline not in curve_outlines and not style.text for style in marker_styles),
        any(curve.role == "curve" for curve in curves),
        any(panel.bars for panel in panels),
        any(panel.boxes for panel in panels),
        any(panel.images for panel in panels),
        any(panel.contours for panel in panels),
    ]
    return sum(has_artist_type) > 1
