"""Checks that need only the key: cases that a trivial solution passes, and ambiguous mistakes."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from grader.checks.labels import get_labels
from grader.checks.numeric import to_numeric_array
from grader.evaluation.evaluator import PartEvaluator
from grader.model.answer_key import Call, Visibility
from grader.model.config import PartConfig, Tolerance
from grader.values.codec import decode
from grader.values.placeholders import RaisedException

# In at least one case, a mistake must differ from the expected value by this many tolerances.
TOLERANCE_MARGIN = 10


class _EncodedCase(NamedTuple):
    call: Call
    expected: bytes


def list_graded_cases(evaluator: PartEvaluator) -> list[_EncodedCase]:
    """Return the part's public and hidden cases, without a smoke test."""
    public_cases = [] if evaluator.part.only_hidden else _list_cases(evaluator, "public")
    return public_cases + _list_cases(evaluator, "hidden")


def find_trivial_answer(evaluator: PartEvaluator) -> str | None:
    """Return a description, such as "0", of a trivial return value that passes every case."""
    cases = list_graded_cases(evaluator)
    for description, values in _generate_trivial_answers(evaluator, cases):
        if all(_is_correct(evaluator, *pair) for pair in zip(values, cases, strict=True)):
            return description
    return None


def find_ambiguous_mistakes(evaluator: PartEvaluator) -> Iterator[str]:
    """Describe each mistake that is too close to the expected values or to another mistake.

    Mistakes are named on the public cases, if there are any. Hidden ones only confirm the name.
    """
    visibility: Visibility = "hidden" if evaluator.part.only_hidden else "public"
    cases, lenient_evaluator = _list_cases(evaluator, visibility), _widen_tolerance(evaluator)
    mistakes = evaluator.part.case_groups[visibility].mistakes

    def is_nearly_correct(value: bytes | None, case: _EncodedCase) -> bool:
        return value is not None and _is_correct(lenient_evaluator, decode(value), case)

    def matches_other(value: bytes | None, other_value: bytes | None, case: _EncodedCase) -> bool:
        if other_value is None:  # which matches any wrong value
            return value is None or not _is_correct(evaluator, decode(value), case)
        return value is not None and evaluator.matches_mistake(
            decode(value), other_value, case.call
        )

    for mistake in mistakes:
        for variant in mistake.variants:
            if all(map(is_nearly_correct, variant, cases, strict=True)):
                yield (
                    f"mistake {mistake.id!r} is within {TOLERANCE_MARGIN} tolerances of the "
                    f"expected value on every {visibility} case. Add a case where it differs more."
                )
            for other in mistakes:
                if other.id != mistake.id and any(
                    all(map(matches_other, variant, other_variant, cases, strict=True))
                    for other_variant in other.variants
                ):
                    first_id, second_id = sorted([mistake.id, other.id])
                    yield (
                        f"no {visibility} case distinguishes the mistakes {first_id!r} and "
                        f"{second_id!r}."
                    )


def _widen_tolerance(evaluator: PartEvaluator) -> PartEvaluator:
    tolerance = evaluator.config.get_tolerance(evaluator.part_config)
    widened = Tolerance(
        TOLERANCE_MARGIN * tolerance.absolute, TOLERANCE_MARGIN * tolerance.relative
    )
    config = replace(evaluator.config, parts=[PartConfig(evaluator.id, evaluator.id, 1, widened)])
    return PartEvaluator(evaluator.id, evaluator.answer_key, config, evaluator.load_check)


def _list_cases(evaluator: PartEvaluator, visibility: Visibility) -> list[_EncodedCase]:
    calls = evaluator.answer_key.get_calls(evaluator.part.function, visibility)
    cases = evaluator.part.case_groups[visibility].cases
    return [_EncodedCase(calls[case.call_index], case.value) for case in cases]


def _is_correct(evaluator: PartEvaluator, value: Any, case: _EncodedCase) -> bool:
    return not evaluator.find_mismatch(value, case.expected, case.call)


def _generate_trivial_answers(
    evaluator: PartEvaluator, cases: list[_EncodedCase]
) -> Iterator[tuple[str, Iterable[Any]]]:
    """Yield the description of each trivial solution, with its return values on `cases`."""
    function, expected_values = evaluator.function, [decode(case.expected) for case in cases]
    has_arguments = any(case.call.argument_bytes for case in cases)
    if evaluator.part.check and (labels := get_labels(expected_values[0])):
        ((mode, _),) = Counter(labels).most_common(1)
        label_counts = (len(get_labels(expected) or []) for expected in expected_values)
        yield "one value for every item", ([mode] * count for count in label_counts)
    if function.is_helper:  # its result is not the student's, so trivial submissions test it
        return
    if has_arguments or np.any(to_numeric_array(expected_values[0])):
        yield "0", map(_make_zeros_like, expected_values)
    is_returnable = not isinstance(expected_values[0], RaisedException)
    if has_arguments and is_returnable and not evaluator.part.only_hidden:
        yield "a constant", [expected_values[0]] * len(cases)
    for name in cases[0].call.bind_arguments(function):
        arguments = [case.call.bind_arguments(function).get(name, b"") for case in cases]
        yield f"its argument {name} unchanged", map(decode, arguments)


def _make_zeros_like(value: Any) -> Any:
    if isinstance(value, dict) and value:
        return {key: _make_zeros_like(item) for key, item in value.items()}
    if isinstance(value, list | tuple) and value:
        return list(map(_make_zeros_like, value))
    if (array := to_numeric_array(value)) is None:
        return 0
    try:
        return value * 0  # keeps the labels of a table
    except TypeError:  # a range or a categorical
        return array * 0
