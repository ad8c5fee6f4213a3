"""Pairing the figures and subplots of two drawings, and comparing each pair."""

import numpy as np
from msgspec.structs import replace

from grader.checks.mismatch import Mismatch
from grader.model.config import Tolerance
from grader.plots.compare.bars import compare_bars
from grader.plots.compare.boxes import compare_boxes
from grader.plots.compare.contours import compare_contours
from grader.plots.compare.curves import compare_curves
from grader.plots.compare.dates import align_dates, describe_missing_dates
from grader.plots.compare.images import compare_images
from grader.plots.compare.markers import compare_markers
from grader.plots.compare.mistakes import create_mismatch, create_named_mismatch, format_count
from grader.plots.compare.panels import PlotPair, group_by_figure, group_by_subplot, is_overlay
from grader.plots.model import MAX_NUMBERS, MAX_PANELS, MAX_SERIES, Drawing, Panel

_COMPARISONS = (
    compare_images,
    compare_boxes,
    compare_bars,
    compare_markers,
    compare_curves,
    compare_contours,
)
_MAX_CANDIDATES = 6  # figures or subplots that are searched for the expected plot
_LIMITS = f"{MAX_NUMBERS:,} numbers, {MAX_SERIES:,} lines or styles, or {MAX_PANELS} subplots"


def compare_drawings(
    actual: Drawing, expected: Drawing, tolerance: Tolerance, label_patterns: dict[str, str]
) -> None:
    """Raise `Mismatch` unless `actual` has the content of `expected`, in any style.

    `label_patterns` maps labels of `expected` to regular expressions for equivalent labels.
    Raise `ValueError` if `expected` is empty or too large, which is the author's error.
    """
    if expected.too_large:
        raise ValueError(f"The reference plot exceeds {_LIMITS}.")
    if expected.is_empty:
        raise ValueError(
            "The reference plot has no markers, lines, bars, boxes, images or contours."
        )
    if actual.too_large:
        raise create_mismatch(f"Your plot is too large to be judged: it has more than {_LIMITS}.")
    if actual.is_empty:
        raise create_mismatch(
            "Your function draws no visible markers, lines, bars, boxes, images or contours."
        )
    matcher = _PanelMatcher(tolerance, label_patterns)
    panels = [panel for panel in actual.panels if panel.has_data]
    expected_subplots = group_by_subplot(list(expected.panels))
    with np.errstate(all="ignore"):
        if len(expected_subplots) == 1:
            mismatch = matcher.compare_single_plot(panels, expected_subplots[0])
        else:
            mismatch = matcher.compare_subplots(panels, expected_subplots)
    if mismatch:
        raise mismatch


class _PanelMatcher:
    """Each method returns the mismatch that it finds, or None."""

    def __init__(self, tolerance: Tolerance, label_patterns: dict[str, str]) -> None:
        self._tolerance, self._label_patterns = tolerance, label_patterns

    def compare_single_plot(self, panels: list[Panel], expected: list[Panel]) -> Mismatch | None:
        """Accept `panels` if one of its figures, or one subplot of a figure, matches `expected`."""
        figures = group_by_figure(panels)[-_MAX_CANDIDATES:]
        mismatches = []
        for figure in reversed(figures):
            if not (mismatch := self._find_mismatch(figure, expected)):
                if len(group_by_subplot(figure)) == 1 or not is_overlay(expected):
                    return None
                mismatch = create_mismatch(
                    "Your plot is spread over several subplots. Draw it on one."
                )
            mismatches.append(mismatch)
        subplots = [*group for group in map(group_by_subplot, figures) if len(group) > 1]
        if self._has_match(subplots[:_MAX_CANDIDATES], expected):
            return None
        mismatch = mismatches[0]
        if len(figures) > 1:
            combined_mismatch = self._find_mismatch(panels, expected)
            if not combined_mismatch or combined_mismatch.kind == "legend_missing":
                return create_named_mismatch("separate_figures")
            mismatch.message = f"You draw several figures, and none is right. {mismatch.message}"
        return mismatch

    def compare_subplots(
        self, panels: list[Panel], expected_subplots: list[list[Panel]]
    ) -> Mismatch | None:
        """Compare subplots pairwise in reading order, ignoring the shape of the grid."""
        subplots = group_by_subplot(panels)
        if len(subplots) != len(expected_subplots):
            return create_mismatch(
                f"Your plot has {format_count(len(subplots), 'subplot')} with something on, "
                f"and should have {len(expected_subplots)}."
            )
        for number, (actual, expected) in enumerate(
            zip(subplots, expected_subplots, strict=True), 1
        ):
            mismatch = self._find_mismatch(actual, expected)
            if mismatch and mismatch.kind == "legend_missing":
                # A legend in any subplot may serve all of them.
                entries = tuple(*panel.legend for panel in panels if panel.legend_shown)
                labeled = [replace(panel, legend=entries, legend_shown=True) for panel in actual]
                mismatch = self._find_mismatch(labeled, expected) and mismatch
            if not mismatch:
                continue
            if len(subplots) <= _MAX_CANDIDATES and all(
                self._has_match(subplots, subplot) for subplot in expected_subplots
            ):
                return create_named_mismatch("panels_out_of_order")
            mismatch.message = f"Subplot {number} is not right. {mismatch.message}"
            return mismatch
        return None

    def _has_match(self, candidates: list[list[Panel]], expected: list[Panel]) -> bool:
        return any(not self._find_mismatch(candidate, expected) for candidate in candidates)

    def _find_mismatch(self, actual: list[Panel], expected: list[Panel]) -> Mismatch | None:
        pair = align_dates(PlotPair(actual, expected, self._tolerance, self._label_patterns))
        try:
            for compare in _COMPARISONS:
                compare(pair)
        except Mismatch as mismatch:
            mismatch.message += describe_missing_dates(pair)
            return mismatch
        return None
