"""The named checks that a Part accepts as `check`.

Without a check, a result must equal the reference's, with its numbers within the tolerance.
"""

from grader.model.answer_key import CheckSpec

__all__ = ["accuracy_at_least", "any_order", "in_order", "up_to_relabelling", "up_to_sign"]

any_order = CheckSpec("any_order")
"""Accept the same items or rows in any order: `Part("roots", roots, check=any_order)`."""

in_order = CheckSpec("in_order")
"""Also require the order of a dict's keys, or of the labels of a Series or DataFrame."""

up_to_relabelling = CheckSpec("up_to_relabelling")
"""Accept any labels that partition the items in the same way: [0, 0, 1] matches [2, 2, 0]."""


def up_to_sign(axis: int = 0) -> CheckSpec:
    """Accept an array in which any of the vectors is negated.

    Args:
        axis: The axis along which the vectors lie, as in `numpy.linalg.norm`: 0 if they are the
            columns, and 1 if they are the rows.

    Example:
        Part("components", principal_axes, check=up_to_sign(axis=0))
    """
    return CheckSpec("up_to_sign", axis)


def accuracy_at_least(share: float) -> CheckSpec:
    """Accept predictions of which at least `share` equal the expected labels.

    Give the true labels with `Case(...).expecting(labels)`. They never reach the student's code.

    Args:
        share: The minimum accuracy, above 0 and at most 1.

    Example:
        Part("model", trained, check=accuracy_at_least(0.9))
    """
    if not 0 < share <= 1:
        raise ValueError(f"accuracy_at_least takes a share between 0 and 1, got share={share!r}")
    return CheckSpec("accuracy_at_least", share)
