"""Finding content that the plot model cannot represent, so that `build` can refuse it."""

import sys
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any

import numpy as np
from matplotlib.collections import (
    Collection,
    LineCollection,
    PathCollection,
    PolyQuadMesh,
    QuadMesh,
)
from matplotlib.container import BarContainer
from matplotlib.contour import ContourSet
from matplotlib.patches import (
    Arrow,
    Ellipse,
    FancyArrow,
    FancyArrowPatch,
    Polygon,
    StepPatch,
    Wedge,
)
from matplotlib.quiver import Barbs, Quiver

from grader.plots.capture.areas import read_filled_steps, read_step_histogram
from grader.plots.capture.boxes import is_box_part
from grader.plots.model import Style

_SUPPORTED_TYPES = (
    PathCollection | LineCollection | QuadMesh | PolyQuadMesh | ContourSet | StepPatch | Ellipse
)
_ARROW_TYPES = Quiver | Barbs | Arrow | FancyArrow | FancyArrowPatch
_BAND_MODULES = ("seaborn.relational", "seaborn.regression")
_DEFAULT_ERRORBAR = ("ci", 95)


def tag_default_bands(fill_between: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap the Axes method `fill_between` to tag the band that seaborn adds to a line by default.

    That band is bootstrapped, so it is random. Any other `errorbar` is the author's choice.
    """

    @wraps(fill_between)
    def draw_area(*args: Any, **kwargs: Any) -> Any:
        area, caller = fill_between(*args, **kwargs), sys._getframe(1)
        if caller.f_globals.get("__name__") in _BAND_MODULES:
            errorbar = getattr(caller.f_locals.get("self"), "errorbar", _DEFAULT_ERRORBAR)
            area.is_default_band = errorbar == _DEFAULT_ERRORBAR
        return area

    return draw_area


def describe_unsupported(axes: Any) -> Iterator[str]:
    """Yield a noun phrase for each such artist of `axes`. Spans and annotations do not count."""
    if axes.name == "3d":
        yield from ["a 3-D plot"] * axes.has_data()
        return
    yield from ["a table"] * len(axes.tables)
    bars = {*c.patches for c in axes.containers if isinstance(c, BarContainer)}
    for artist in (*axes.patches, *axes.collections):
        if isinstance(artist, _SUPPORTED_TYPES) or artist in bars or is_box_part(artist):
            continue
        if not artist.get_visible() or getattr(artist, "is_default_band", False):
            continue
        if isinstance(artist, Wedge):
            yield "a pie chart"
        elif isinstance(artist, _ARROW_TYPES):
            yield "arrows"
        elif _is_data_area(artist):
            yield "filled areas, as of fill_between, violinplot or hexbin"


def _is_data_area(artist: Any) -> bool:
    """Legend handles and seaborn's bands around single values have no extent."""
    if isinstance(artist, Collection):
        if read_filled_steps(artist) is not None:
            return False
        return any(_has_extent(path.vertices) for path in artist.get_paths())
    if isinstance(artist, Polygon) and any(
        read_step_histogram(artist.get_xy(), Style(), artist.get_closed())
    ):
        return False
    vertices = artist.get_patch_transform().transform(artist.get_path().vertices)
    return bool(artist.get_data_transform() == artist.axes.transData) and _has_extent(vertices)


def _has_extent(vertices: Any) -> bool:
    points = vertices[np.isfinite(vertices).all(axis=1)]
    return bool(len(points) and np.ptp(points, axis=0).all())
