"""Whether the student's labels identify each series as the reference's labels do."""

import re
from collections import defaultdict
from collections.abc import Collection
from itertools import combinations

from grader.plots.compare.appearance import (
    Appearance,
    compare_features,
    get_appearance,
    is_indistinguishable,
)
from grader.plots.compare.mistakes import create_named_mismatch
from grader.plots.compare.panels import PlotPair, group_by_subplot
from grader.plots.model import Panel

# Each appearance in a plot, with the index of the expected series that it represents, if any.
type SeriesMap = list[tuple[Appearance, int | None]]

_MAX_ENTRIES = 60
_MAX_APPEARANCES = 200
_MAX_TOKENS = 12
_TOKEN = re.compile(r"(?:-?\d*\.)?-?\d+(?:e-?\d+)?|[^\W\d_]+")
_NEGATIONS = {"no", "non", "not", "without"}


def compare_labels(
    pair: PlotPair,
    actual: SeriesMap,
    expected: SeriesMap,
    extra_entries: Collection[tuple[str, Appearance]] = (),
) -> None:
    """Raise `Mismatch` if a label is on the wrong series, or on two different ones.

    `extra_entries` are labels from outside the student's legend, such as texts used as markers.
    """
    expected_labels = _get_labels_by_series(pair.expected, expected)
    if not expected_labels:
        return
    entries = [*_list_entries(pair.actual), *extra_entries]
    labels = list(dict.fromkeys(_assign_labels(entries, actual)))
    for (label, index), (other_label, other_index) in combinations(labels, 2):
        targets = {expected_labels.get(index), expected_labels.get(other_index)} - {None}
        if label == other_label and len(targets) == 2:
            message = "Your plot gives two different series the same label."
            raise create_named_mismatch("legend_swapped", message)
    candidates = list(expected_labels.values())
    matches = [match_label(label, candidates, pair.label_patterns) for label, _ in labels]
    correct_matches = {
        match
        for (_, index), match in zip(labels, matches, strict=True)
        if match == expected_labels.get(index)
    }
    for (label, index), match in zip(labels, matches, strict=True):
        # If a correct label has the same match, the matching is more likely wrong than the plot.
        if not match or index not in expected_labels or match in correct_matches:
            continue
        # Next to an unmatched label, a digit may only enumerate: "Class 1", "Class 2".
        if all(matches) or not any(map(str.isdigit, label)):
            message = "Your plot has a label on the wrong series."
            raise create_named_mismatch("legend_swapped", message)


def compare_series_legend(
    pair: PlotPair, actual: SeriesMap, expected: SeriesMap, noun: str
) -> None:
    """Like `compare_labels`, but also require several labeled series to be identifiable.

    `noun` names the series in feedback: "curves", "bars" or "boxes".
    """
    expected_labels = _get_labels_by_series(pair.expected, expected)
    labels = list(expected_labels.values())
    if len(set(labels)) > 1:
        appearances: dict[int | None, list[Appearance]] = defaultdict(list)
        labeled_series = [item for item in actual if item[1] in expected_labels]
        for appearance, index in labeled_series[:_MAX_APPEARANCES]:
            appearances[index].append(appearance)
        for first, second in combinations(appearances, 2):
            if expected_labels[first] != expected_labels[second] and all(
                map(is_indistinguishable, appearances[first], appearances[second], strict=False)
            ):
                message = f"Your {noun} look alike. Give each series its own colour or style."
                raise create_named_mismatch("classes_alike", message)
        is_hidden = _shows_legend(pair.expected) and not _shows_legend(pair.actual)
        actual_labels = {} if is_hidden else _get_labels_by_series(pair.actual, actual)
        # A single unlabeled series is identified by elimination.
        unlabeled_count = len(expected_labels.keys() - actual_labels.keys())
        if unlabeled_count > 1 and not _has_inline_labels(pair, labels):
            raise create_named_mismatch("legend_missing")
    compare_labels(pair, actual, expected)


def _shows_legend(panels: list[Panel]) -> bool:
    return any(panel.legend_shown for panel in panels)


def _has_inline_labels(pair: PlotPair, labels: list[str]) -> bool:
    """Return whether texts in the plot, or one titled subplot per series, replace a legend."""
    if len(group_by_subplot(pair.actual)) >= len(labels):
        return all(panel.title or panel.labels[1] for panel in pair.actual)
    texts = [m.style.text for panel in pair.actual for m in panel.markers if m.style.text]
    matches = {match_label(text, labels, pair.label_patterns) for text in texts[:_MAX_ENTRIES]}
    return matches >= set(labels)


def _list_entries(panels: list[Panel]) -> list[tuple[str, Appearance]]:
    return [
        (entry.label, get_appearance(entry.style, panel_index))
        for panel_index, panel in enumerate(panels)
        for entry in panel.legend
        if entry.label.strip()
    ]


def _get_labels_by_series(panels: list[Panel], series: SeriesMap) -> dict[int | None, str]:
    return {index: label for label, index in _assign_labels(_list_entries(panels), series)}


def _assign_labels(
    entries: list[tuple[str, Appearance]], series: SeriesMap
) -> list[tuple[str, int]]:
    """Pair each label with the index of the series most similar to its handle, unless tied."""
    labels = []
    for label, handle in entries[:_MAX_ENTRIES]:
        scores = [
            (compare_features(handle, appearance), index)
            for appearance, index in series[:_MAX_APPEARANCES]
        ]
        best_score = max((score for score, _ in scores), default=(False, False))
        indices = {index for score, index in scores if score == best_score}
        has_same_color, has_same_shape = best_score[0], best_score[1] and bool(handle.shape)
        if (has_same_color or has_same_shape) and len(indices) == 1:
            labels += [(label.strip(), index) for index in indices if index is not None]
    return labels


def match_label(label: str, candidates: list[str], patterns: dict[str, str]) -> str | None:
    """Return the one of `candidates` that `label` means, or None if that is ambiguous.

    `patterns` decides if it has a key among `candidates`. Otherwise shared tokens do.
    """
    if label in candidates:
        return label
    if keys := [key for key in patterns if key in candidates]:
        return next((key for key in keys if re.search(patterns[key], label, re.I)), None)
    label_tokens = _tokenize_label(label)
    token_sets = {candidate: _tokenize_label(candidate) for candidate in candidates[:_MAX_ENTRIES]}
    exact_matches = [name for name, tokens in token_sets.items() if tokens == label_tokens]
    if len(exact_matches) == 1:
        return exact_matches[0]
    common_tokens = set.intersection(*token_sets.values()) if len(token_sets) > 1 else set()
    scores = {
        candidate: sum(
            any(_has_same_stem(token, other) for other in label_tokens)
            for token in tokens - common_tokens
        )
        for candidate, tokens in token_sets.items()
        if bool(tokens & _NEGATIONS) == bool(label_tokens & _NEGATIONS)
    }
    best_score = max(scores.values(), default=0)
    best_matches = [name for name, score in scores.items() if score and score == best_score]
    return best_matches[0] if len(best_matches) == 1 else None


def _tokenize_label(label: str) -> set[str]:
    tokens = _TOKEN.findall(label.casefold())[:_MAX_TOKENS]
    return {
        token if (number := parse_label_number(token)) is None else f"{number:g}"
        for token in tokens
    }


def parse_label_number(text: str) -> float | None:
    try:
        number = float(text.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None
    return number if abs(number) < 1e100 else None


def _has_same_stem(first: str, second: str) -> bool:
    """Return True for pairs such as "val" and "validation", or "trained" and "training"."""
    length = max(3, min(len(first), len(second), 5))
    return first == second or (first.isalpha() and first[:length] == second[:length])
