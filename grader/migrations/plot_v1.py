"""Migrate plots from format 1, which stored markers, unstyled lines and a legend."""

import struct
from base64 import b64decode
from typing import Any

from grader.plots.model import (
    MAX_LABEL_COUNT,
    MAX_LABEL_LENGTH,
    Curve,
    Drawing,
    LegendEntry,
    Markers,
    Panel,
    Style,
    build_drawing,
)

_LINE_STYLE = Style(line=(0.4, 0.4, 0.4), width=1.0)


def migrate_plot_v1(stored: dict[str, Any]) -> Drawing:
    """Return a drawing with one panel, since format 1 merged all axes."""
    markers = tuple(
        Markers(_migrate_style(series["style"]), _pack_points(series["points"]))
        for series in stored["marks"]
    )
    curves = tuple(Curve(_LINE_STYLE, _pack_points(line)) for line in stored["lines"])
    legend = tuple(
        LegendEntry(label[:MAX_LABEL_LENGTH], _migrate_style(style))
        for label, style in stored["legend"]
    )
    x_label, y_label = (label[:MAX_LABEL_LENGTH] for label in stored.get("labels", ("", "")))
    panel = Panel(
        markers=markers,
        curves=curves,
        legend=legend[:MAX_LABEL_COUNT],
        legend_shown=bool(legend),
        labels=(x_label, y_label),
    )
    return build_drawing([panel] if markers or curves else [])


def _pack_points(points: list[list[float]]) -> bytes:
    return b"".join(struct.pack("<2d", *point) for point in points)


def _migrate_style(stored: dict[str, Any]) -> Style:
    outline = tuple((x, y) for x, y in stored["outline"])
    face, edge = (stored[key] and tuple(stored[key]) for key in ("face", "edge"))
    is_complete = len(outline) < 200  # a longer one was truncated, possibly mid-curve
    return Style(
        face, edge, outline, b64decode(stored["codes"]) if is_complete else b"", stored["size"]
    )
