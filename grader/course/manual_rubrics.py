"""A part's current rubric, from config.yaml and the stored items."""

from collections.abc import Collection

from msgspec.structs import replace

from grader.course.manual_edits import RubricItem
from grader.model.config import PartConfig


def merge_rubric(part: PartConfig, stored_items: dict[str, RubricItem]) -> dict[str, RubricItem]:
    """Return every item that `part` has or had, by name, as it is to be stored.

    Once config.yaml changes the points of one item, all of its items are out of the current points.
    """
    rewritten_names = {
        name
        for name, item in stored_items.items()
        if part.rubric.get(name, item.configured_points) != item.configured_points
    }
    items = {name: RubricItem(name, cost, part.points, cost) for name, cost in part.rubric.items()}
    # Edits preserve the order, since it determines the keyboard shortcuts in the review.
    for name, item in sorted(stored_items.items(), key=lambda pair: pair[1].sort_index):
        if name not in rewritten_names:
            is_rebased = rewritten_names and item.points == item.configured_points
            items[name] = replace(item, max_score=part.points) if is_rebased else item
    return items


def scale_rubric(
    part: PartConfig, items: dict[str, RubricItem], used_names: Collection[str]
) -> dict[str, RubricItem]:
    """Return the `items` in effect, each with the same share of the current points of `part`.

    An item that config.yaml has dropped is in effect only if it is among `used_names`.
    """
    return {
        name: replace(item, points=scale_points(item.points, item.max_score, part) or 0)
        for name, item in items.items()
        if item.text
        if name in part.rubric or name in used_names or item.configured_points is None
    }


def scale_points(points: float | None, max_score: float | None, part: PartConfig) -> float | None:
    """Convert `points` out of `max_score` to the points of `part`. Out of 0, there is no share."""
    if points is None or max_score is None or max_score == part.points:
        return points
    return round(points / max_score * part.points, 2) if max_score else None
