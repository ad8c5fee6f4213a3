"""The registry of named checks. To add one, write its comparator and add a line to `CHECKS`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from grader.checks.comparator import (
    Comparator,
    ComparisonOptions,
    create_comparator,
    create_unordered_comparator,
)
from grader.checks.labels import AccuracyComparator, RelabellingComparator
from grader.checks.sign import SignInvariantComparator
from grader.model.answer_key import CheckSpec

# A factory takes the expected value, the options, and the parameter of the CheckSpec.
CHECKS: dict[str, Callable[[Any, ComparisonOptions, float], Comparator]] = {
    "accuracy_at_least": AccuracyComparator,
    "any_order": lambda expected, options, _: create_unordered_comparator(expected, options),
    "in_order": lambda expected, options, _: create_comparator(
        expected, replace(options, in_order=True)
    ),
    "up_to_relabelling": lambda expected, options, _: RelabellingComparator(expected, options),
    "up_to_sign": SignInvariantComparator,
}


def create_named_comparator(
    check: CheckSpec, expected: Any, options: ComparisonOptions
) -> Comparator:
    if check.name not in CHECKS:
        raise ValueError(f"unknown check {check.name!r}: expected one of {', '.join(CHECKS)}")
    return CHECKS[check.name](expected, options, check.parameter)
