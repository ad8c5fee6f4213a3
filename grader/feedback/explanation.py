"""Feedback on a failure that no diagnosis names: an example call, with both values."""

from typing import Any

import numpy as np

from grader.checks.mismatch import Mismatch
from grader.checks.numeric import to_numeric_array
from grader.evaluation.results import CaseGroupResult, CaseResult
from grader.feedback.formatting import (
    format_call,
    format_comparison,
    format_error,
    format_helper_calls,
    format_path,
    format_structure_mismatch,
    format_text_comparison,
    join_lines,
)
from grader.feedback.probes import ProbeRunner, select_example_case
from grader.plots.model import Drawing
from grader.util.text import to_single_line
from grader.values.codec import decode
from grader.values.display import describe_value, format_block, format_value
from grader.values.placeholders import AnyOfCategory, RaisedException

_MAX_INLINE_LENGTH = 100  # of a value that is shown in full, in characters
_MAX_SEARCHED_ITEMS = 4


def explain_failure(group: CaseGroupResult, probes: ProbeRunner) -> str:
    if not group.failed_cases:
        return _explain_metrics(group)
    function, case = group.evaluator.function, select_example_case(group)
    error, expected = case.error, decode(case.expected)
    if error and (error.is_unimplemented or error.kind in ("syntax", "python2", "signature")):
        return format_error(error)
    call = format_call(function, case.call, show_types=bool(error))
    helper_calls = format_helper_calls(function, probes.trace) if function.is_helper else ""
    if isinstance(expected, RaisedException) and (not error or error.exception_types):
        if error:
            behavior = f"raises this:\n{format_error(error)}"
        else:
            behavior = f"returns {format_value(case.return_value)}."
        summary = f"Here your code must raise {expected.class_names[0]}, but it {behavior}"
        return join_lines(summary, call, helper_calls)
    if error:
        was_called = error.exception_types or (error.traceback and error.traceback[0].function)
        return join_lines(format_error(error), call if was_called else "", helper_calls)
    assert case.mismatch
    if group.evaluator.conceals_expected and not isinstance(expected, AnyOfCategory):
        return join_lines(_explain_concealed(group, case, case.mismatch), call, helper_calls)
    if isinstance(expected, Drawing):
        return join_lines(to_single_line(case.mismatch.message), call, helper_calls)
    if summary := _explain_extra_outputs(group, case, expected):
        return join_lines(summary, call, helper_calls)
    summary, comparison = _explain_mismatch(group, case, case.mismatch, expected)
    return join_lines(summary, call, comparison, helper_calls)


def _explain_metrics(group: CaseGroupResult) -> str:
    if group.error:
        return f"On the published data:\n{format_error(group.error)}"
    return "\n".join(
        f"{metric.label}: expected {metric.expected}, but yours is {metric.actual}."
        for metric in group.metrics
        if not metric.passed
    )


def _explain_concealed(group: CaseGroupResult, case: CaseResult, mismatch: Mismatch) -> str:
    """Return the same text for every expected value, except for the words of an author's check."""
    check = group.evaluator.part.check
    message = mismatch.message if check and check.module and mismatch.kind == "check" else ""
    return join_lines(
        f"Your answer is wrong. {to_single_line(message)}".rstrip(),
        f"  actual   {format_block(case.actual)}",
    )


def _explain_extra_outputs(group: CaseGroupResult, case: CaseResult, expected: Any) -> str:
    name, cases = group.evaluator.function.name, group.case_results
    if case.mismatch and case.mismatch.kind == "extra":
        return (
            f"{name} returns {describe_value(case.return_value)}. "
            f"It must return {group.evaluator.outputs_description}."
        )
    if not all(type(other.actual) is tuple and len(other.actual) > 1 for other in cases):
        return ""
    for index in range(min(_MAX_SEARCHED_ITEMS, *(len(other.actual) for other in cases))):
        if group.matches_expected(other.actual[index] for other in cases):
            types = ", ".join(map(describe_value, case.actual))
            return (
                f"{name} returns {len(case.actual)} results ({types}), but must return only "
                f"{describe_value(expected)}. Result {index + 1} of yours is right: return that "
                "alone."
            )
    return ""


def _explain_mismatch(
    group: CaseGroupResult, case: CaseResult, mismatch: Mismatch, expected: Any
) -> tuple[str, str]:
    """Return a summary sentence, and the expected and actual values."""
    part, root, path = group.evaluator.part, "result", mismatch.path
    if parameters := part.mutated_parameters:
        is_single_value = len(parameters) == 1 and not part.checks_return_value
        root, path = (parameters[0], path) if is_single_value or not path else (path[0], path[1:])
    expression = format_path(root, path)
    failed_count, case_count = len(group.failed_cases), len(group.case_results)
    frequency = f" in {failed_count} of {case_count} cases" if case_count > 1 else ""
    summary = f"Your {root} is wrong{frequency}."
    if mismatch.kind == "check":  # the reference's value is only one of the correct ones
        actual = "" if mismatch.actual is None else f"  actual   {format_value(mismatch.actual)}"
        return to_single_line(mismatch.message) or summary, actual
    if mismatch.message:
        comparison = format_comparison(mismatch.expected, mismatch.actual)
        return f"{summary} {mismatch.message}", comparison
    if structure := format_structure_mismatch(mismatch, expression):
        if isinstance(expected, AnyOfCategory):
            return structure, ""
        is_key_mismatch = mismatch.kind in ("keys", "labels", "columns")
        pair = (expected, case.actual) if is_key_mismatch else (mismatch.expected, mismatch.actual)
        is_distinguishable = format_block(pair[0]) != format_block(pair[1])  # after truncation
        return structure, format_comparison(*pair) if is_distinguishable else ""

    summary = _explain_rounding(mismatch) or _explain_numbers(group, case, expected) or summary
    if part.check and part.check.name == "up_to_sign":
        summary += " Each vector may point either way."
    if isinstance(mismatch.expected, str) and len(mismatch.expected) > _MAX_INLINE_LENGTH:
        return summary, format_text_comparison(mismatch.expected, str(mismatch.actual), expression)
    text = format_value(expected)
    is_abbreviated = "..." in text or describe_value(expected) in text
    if len(text) < _MAX_INLINE_LENGTH and not is_abbreviated and len(path) < 2:
        return summary, format_comparison(expected, case.actual)
    expression = expression if path else ""
    return summary, format_comparison(mismatch.expected, mismatch.actual, expression)


def _explain_rounding(mismatch: Mismatch) -> str:
    expected, actual = mismatch.expected, mismatch.actual
    if not (isinstance(expected, int | np.integer) and isinstance(actual, float)):
        return ""
    if not (np.isfinite(actual) and abs(int(actual) - int(expected)) * 10**9 < abs(int(expected))):
        return ""
    return "Your result is a float, which holds only 16 digits. It must be an exact whole number."


def _explain_numbers(group: CaseGroupResult, case: CaseResult, expected_value: Any) -> str:
    """Detect non-finite values, or a constant factor between actual and expected values."""
    actual, expected = _to_real_array(case.actual), _to_real_array(expected_value)
    if actual is None or expected is None:
        return ""
    actual, expected = actual.astype(float).ravel(), expected.astype(float).ravel()
    if not np.isfinite(expected).all():
        return ""
    if not np.isfinite(actual).all():
        return "Your result holds nan or inf. Look for a division by 0, or a log of 0 or less."
    index = np.argmax(abs(expected))
    if actual.shape != expected.shape or not (expected[index] and actual[index]):
        return ""
    arrays = [_to_real_array(other.actual) for other in group.case_results]
    if any(array is None for array in arrays) or sum(map(np.size, arrays)) < 2:
        return ""
    with np.errstate(all="ignore"):
        factor = actual[index] / expected[index]
        scaled = [array / factor for array in arrays]
    if not group.matches_expected(scaled):
        return ""
    if round(factor, 3) == -1:
        return "Your result has the wrong sign."
    return f"Your result is always {factor:.4g} times the right one."


def _to_real_array(value: Any) -> Any:
    array = to_numeric_array(value)
    return array if array is not None and array.dtype.kind in "iuf" else None
