"""Whether two styles are visually distinguishable."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from grader.plots.model import Style

_MIN_COLOR_DISTANCE = 0.1  # Euclidean, in RGB
_MIN_SIZE_RATIO = 1.25


class Appearance(NamedTuple):
    """The visual features of a style, in order of priority for matching a legend entry."""

    color: Any
    shape: Any
    dashes: str
    hatch: str
    is_hollow: bool
    edge: Any
    size: float
    width: float
    panel_index: int


def get_appearance(style: Style, panel_index: int) -> Appearance:
    return Appearance(
        style.line or style.face or style.edge,
        style.text or style.outline,
        style.dashes,
        style.hatch,
        style.face is None,
        style.edge or style.face,
        float(style.size),
        float(style.width),
        panel_index,
    )


def compare_features(first: Appearance, second: Appearance) -> tuple[bool, ...]:
    """Return, for each feature, whether its two values are similar."""
    return tuple(map(_is_similar, first, second, strict=True))


def is_indistinguishable(first: Appearance, second: Appearance) -> bool:
    return all(compare_features(first, second))


def contains_similar(values: Iterable[Any], value: Any) -> bool:
    """Return whether any of `values`, all of the same feature, is similar to `value`."""
    return any(_is_similar(value, other) for other in values)


def _is_similar(first: Any, second: Any) -> bool:
    if first == second:
        return True
    if isinstance(first, float):
        return bool(max(first, second) < _MIN_SIZE_RATIO * min(first, second))
    return _is_color(first) and _is_color(second) and math.dist(first, second) < _MIN_COLOR_DISTANCE


def _is_color(value: Any) -> bool:
    return isinstance(value, tuple) and len(value) == 3 and not isinstance(value[0], tuple)
