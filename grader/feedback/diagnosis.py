"""Rules that name a mistake. A rule applies only if it matches every case; the first one wins."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from grader.checks.numeric import get_squeezed_shape, to_numeric_array
from grader.evaluation.outputs import ABSENT, split_outputs
from grader.evaluation.results import CaseGroupResult
from grader.feedback.formatting import format_call, format_error, format_location, join_lines
from grader.feedback.probes import ProbeRunner, select_example_case
from grader.model.forbidden import LOOPS
from grader.plots.compare import PLOT_MISTAKE_HINTS
from grader.util.text import join_with_and
from grader.values.codec import decode, encode_result
from grader.values.display import describe_value, format_value


class Diagnosis(NamedTuple):
    id: str
    hint: str  # independent of the run's output, so it may be shown for a secret run
    detail: str = ""  # quotes the student's code or results


def diagnose_mistake(group: CaseGroupResult, probes: ProbeRunner) -> Diagnosis | None:
    if violation := group.violation:
        name = violation.forbidden_name
        name = "loops, comprehensions included" if name == LOOPS else name
        hint = f"This part must be written without {name}."
        return Diagnosis("forbidden", hint, format_location(violation.location))
    if not group.failed_cases:
        return None
    return (
        _diagnose_uncallable(group)
        or _diagnose_modified_arguments(group)
        or diagnose_values(group, probes)
    )


def diagnose_values(group: CaseGroupResult, probes: ProbeRunner) -> Diagnosis | None:
    """Apply only the rules that examine the compared values."""
    function = group.evaluator.function
    diagnose_columns = partial(_diagnose_columns, probes=probes)
    rules: list[Callable[[CaseGroupResult], Diagnosis | None]]
    if group.evaluator.conceals_expected:  # the other rules describe the expected value
        rules = [_diagnose_known_mistake, *([] if function.is_helper else [_diagnose_none])]
    elif function.draws_plot:
        rules = [_diagnose_known_mistake, _diagnose_plot, diagnose_columns]
    elif function.is_helper:
        rules = [_diagnose_known_mistake]
    else:
        rules = [
            _diagnose_unmodified_argument,
            _diagnose_none,
            diagnose_outputs,
            _diagnose_known_mistake,
            diagnose_columns,
            _diagnose_constant,
            _diagnose_scalar,
        ]
    return next(filter(None, (rule(group) for rule in rules)), None)


def diagnose_outputs(group: CaseGroupResult) -> Diagnosis | None:
    """Detect a missing or swapped output of a function that returns several."""
    evaluator, cases = group.evaluator, group.case_results
    function = evaluator.function
    if evaluator.part.output is None or group.error:
        return None
    if all(case.actual is ABSENT for case in cases):
        return Diagnosis(
            "output_missing",
            f"{function.name} leaves out the result for {evaluator.part_config.name}. "
            f"It must return {evaluator.outputs_description}.",
            f"It returns only {describe_value(cases[0].return_value)}.",
        )
    for output in function.outputs:
        values = (split_outputs(case.return_value).get(output, ABSENT) for case in cases)
        if output != evaluator.part.output and group.matches_expected(values):
            return Diagnosis(
                "outputs_swapped",
                f"{function.name} returns its results in the wrong order. It must return "
                f"{evaluator.outputs_description}.",
            )
    return None


def _diagnose_uncallable(group: CaseGroupResult) -> Diagnosis | None:
    error = group.error
    if error and error.kind == "python2":
        hint = "This is Python 2. Write it for Python 3, where print(...) has parentheses."
        return Diagnosis("python2_syntax", hint, format_error(error))
    if error and error.kind == "signature":
        hint = "Your function does not take the arguments that it is given."
        return Diagnosis("other_signature", hint, format_error(error))
    return None


def _diagnose_modified_arguments(group: CaseGroupResult) -> Diagnosis | None:
    function, cases = group.evaluator.function, group.case_results
    modified = {*case.call_result.modified_parameters for case in cases}
    # Take the names from the answer key, because the child's are untrusted.
    parameters = dict.fromkeys(*case.call.bind_arguments(function) for case in cases)
    if not (names := [name for name in parameters if name in modified]):
        return None
    subject = "Your code" if function.is_helper else function.name
    return Diagnosis(
        "changes_input",
        f"{subject} changes its caller's {join_with_and(names)}. Work on a copy: "
        f"{names[0]}.copy(). A plain assignment makes none, and neither does a slice or a reshape "
        "of an array.",
    )


def _diagnose_known_mistake(group: CaseGroupResult) -> Diagnosis | None:
    if not (mistake := group.mistake):
        return None
    detail = format_error(group.error) if group.error else ""
    if 2 * len(group.failed_cases) <= len(group.case_results):
        # Few inputs trigger the mistake, so show one of them.
        detail = join_lines(detail, _format_example_call(group))
    return Diagnosis(mistake.id, mistake.hint, detail)


def _diagnose_plot(group: CaseGroupResult) -> Diagnosis | None:
    kind, *other_kinds = {c.mismatch.kind if c.mismatch else "" for c in group.case_results}
    if kind not in PLOT_MISTAKE_HINTS or other_kinds:
        return None
    return Diagnosis(kind, PLOT_MISTAKE_HINTS[kind], _format_example_call(group))


def _format_example_call(group: CaseGroupResult) -> str:
    return format_call(group.evaluator.function, select_example_case(group).call)


def _diagnose_unmodified_argument(group: CaseGroupResult) -> Diagnosis | None:
    function = group.evaluator.function
    for name in [] if group.error else group.evaluator.part.mutated_parameters:
        index = function.mutated_parameters.index(name)
        if all(
            case.call_result.final_arguments[index : index + 1]
            == (case.call.bind_arguments(function)[name],)
            for case in group.case_results
            if not case.call_result.error
        ):
            return Diagnosis(
                "not_in_place",
                f"{function.name} must change its caller's {name}, but leaves it as it was. "
                f"Returning a new object, or writing {name} = ..., does not change it.",
            )
    return None


def _diagnose_none(group: CaseGroupResult) -> Diagnosis | None:
    if not all(case.actual is None for case in group.case_results):
        return None
    if group.case_results[0].return_value is None:
        suffix = ". Does it end with a return statement?"
    else:
        suffix = " in place of this result."
    return Diagnosis("returns_none", f"{group.evaluator.function.name} returns None{suffix}")


def _diagnose_columns(group: CaseGroupResult, probes: ProbeRunner) -> Diagnosis | None:
    if not (probe := probes.find_required_columns()):
        return None
    arguments = list(probe.cases[0].call.bind_arguments(group.evaluator.function).items())
    flat = dict(arguments[index] for index in probe.argument_indexes)
    shapes = [f"{name} is flat, {decode(value).shape}" for name, value in flat.items()]
    error = select_example_case(group).error
    cause = "" if error else " A flat array and a column broadcast to a square."
    return Diagnosis(
        "needs_column",
        f"Your code is right for a column {join_with_and(list(flat))}; here "
        f"{join_with_and(shapes)}. Keep everything flat.{cause}",
        format_error(error) if error else "",
    )


def _diagnose_constant(group: CaseGroupResult) -> Diagnosis | None:
    cases = group.case_results
    if group.error or len({case.expected for case in cases}) < 2:
        return None
    constant = cases[0].actual
    arrays = [to_numeric_array(case.actual) for case in cases]
    if all(array is not None and array.size for array in arrays):
        first = arrays[0]
        if all((array == first.flat[0]).all() for array in arrays):
            constant = first.flat[0]
        elif not all(array.shape == first.shape and (array == first).all() for array in arrays):
            return None
    else:
        is_opaque = describe_value(constant) == format_value(constant)  # only its type is known
        if is_opaque or len({encode_result(case.actual) for case in cases}) > 1:
            return None
    hint = "Your result is the same in every case, but it should depend on the arguments."
    return Diagnosis("constant_answer", hint, f"It is always {format_value(constant)}.")


def _diagnose_scalar(group: CaseGroupResult) -> Diagnosis | None:
    arrays = [to_numeric_array(case.actual) for case in group.case_results]
    if any(array is None or array.size != 1 for array in arrays):
        return None
    for case in group.case_results:
        expected = decode(case.expected)
        if (array := to_numeric_array(expected)) is not None and get_squeezed_shape(array):
            example = describe_value(expected)
            hint = f"You return one number where there should be several, such as {example}."
            return Diagnosis("one_number", hint)
    return None
