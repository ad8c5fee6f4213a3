"""Construction of a part's verdict from its result.

A run with hidden cases or reference substitutes is secret: its verdict shows only counts, fixed
messages and a line of the submitted code.
"""

import builtins
import re

from msgspec.structs import replace

from grader.analysis.names import normalize_name
from grader.evaluation.results import CaseGroupResult, PartResult
from grader.feedback.diagnosis import Diagnosis, diagnose_mistake, diagnose_values
from grader.feedback.explanation import explain_failure
from grader.feedback.formatting import format_error, format_location, join_lines
from grader.feedback.probes import ProbeRunner
from grader.feedback.unimplemented import get_source_lines
from grader.model.report import Verdict, VerdictStatus
from grader.model.request import RequestRunner, SubmissionCode
from grader.model.results import ExecutionError, SourceLocation
from grader.util.hashing import compute_digest
from grader.util.text import escape_control_characters, truncate_text
from grader.values.display import format_value, get_category

_UNCALLABLE_MISTAKES = ("python2_syntax", "other_signature")
_RULE_MISTAKES = ("forbidden", "changes_input")  # these fail a part even if its values are correct
_MAX_SOURCE_LENGTH = 200


def build_passing_verdict(result: PartResult, advice: list[str]) -> Verdict:
    """Return the verdict for a `result` without failures: "unchecked" if it is a smoke test."""
    if not result.is_smoke_test:
        return add_counts(Verdict("passed", advice=tuple(advice)), result)
    case = result.public.case_results[0]
    category = "the right kind of thing" if result.substitutes else get_category(case.actual)
    feedback = (
        f"It runs, and gives {category}. Whether that is right is not checked here: this part has "
        "hidden cases only."
    )
    digest = compute_digest(case.call_result.value, case.call_result.final_arguments)
    verdict = Verdict("unchecked", feedback, advice=tuple(advice), result_digest=digest)
    return add_counts(verdict, result)


def build_failing_verdict(result: PartResult, run_request: RequestRunner) -> Verdict:
    """Diagnose the failed `result`, running any probes through `run_request`."""
    public = result.public
    if public.passed:
        assert result.hidden
        return add_counts(_build_hidden_failure_verdict(result.hidden), result)
    probes = ProbeRunner(run_request, result, public)
    diagnosis = diagnose_mistake(public, probes)
    mistake = diagnosis.id if diagnosis else None
    cause = public.violation or public.error
    location = cause.location if cause else None
    if result.substitutes:
        location = verify_location(location, result.code) if location else None
        feedback = _format_redacted_feedback(public, diagnosis, location)
    elif diagnosis:
        feedback = join_lines(diagnosis.hint, diagnosis.detail)
        if mistake in _RULE_MISTAKES and not public.has_correct_values:
            feedback += f"\nBesides: {_explain_values(public, probes)}"
    else:
        feedback = explain_failure(public, probes)
    is_callable_mistake = mistake and mistake not in _UNCALLABLE_MISTAKES
    verdict = Verdict(
        "failed" if is_callable_mistake else _get_status(public.error),
        escape_control_characters(feedback),
        mistake,
        is_mistake_confirmed=bool(mistake and _confirm_mistake(result, mistake, run_request)),
        failure_signature=(
            mistake if mistake and _has_single_fault(public) else _compute_signature(public)
        ),
        location=location,
    )
    return add_counts(verdict, result)


def build_blocked_verdict(
    result: PartResult, blocker_ids: list[str], blocker_names: str, *, has_reference: bool
) -> Verdict:
    """Attribute the failed `result` to the dependencies `blocker_ids`.

    Without `has_reference`, as in a handout, follow-through can only be announced.
    """
    evaluator, error = result.evaluator, result.public.error
    has_targets = bool(evaluator.part.target_definitions)
    feedback = f"Fix {blocker_names} first: this part builds on that."
    if has_targets and evaluator.config.follow_through and not has_reference:
        feedback += (
            f" Grading will also try it with a right version of {blocker_names}, so it can still "
            "earn its points."
        )
    location = None
    if (
        error
        and error.location
        and normalize_name(error.location.function) in evaluator.target_names
    ):
        location = error.location
        feedback = escape_control_characters(join_lines(format_error(error), feedback))
    is_not_started = error and error.is_unimplemented and not has_targets
    status = "not_started" if is_not_started else _get_status(error)
    verdict = Verdict(status, feedback, blocked_by=tuple(blocker_ids), location=location)
    return add_counts(verdict, result)


def add_counts(verdict: Verdict, result: PartResult) -> Verdict:
    """Add the case counts of `result` to `verdict`, and its metrics and output unless secret."""
    evaluator, task_result = result.evaluator, result.public.task_result
    if hidden := result.hidden:
        total_count = len(hidden.case_results)
        passed_count = total_count - len(hidden.failed_cases)
        verdict = replace(verdict, hidden_counts=(passed_count, total_count))
    if evaluator.part_config.scoring == "per_case" and not result.is_smoke_test:
        verdict = replace(verdict, case_counts=result.case_counts)
    if result.substitutes:
        return verdict
    stdout = ""
    if evaluator.part.target_definitions:  # otherwise the output repeats that of its dependencies
        stdout = escape_control_characters(task_result.stdout).rstrip()
    if stdout and task_result.is_stdout_truncated:
        stdout += "\n... (cut here: your code printed more)"
    return replace(verdict, metrics=result.public.metrics, stdout=stdout)


def verify_location(location: SourceLocation, code: SubmissionCode) -> SourceLocation | None:
    """Rebuild the untrusted `location` from the submitted `code`, or return None if it is invalid.

    The result contains no text that the child could have chosen.
    """
    file, cells = location.file, code.scripts.get(location.file, [])
    is_submitted = file in code.modules or (cells and location.cell <= len(cells))
    lines = get_source_lines(code, location)
    if not (is_submitted and 0 < location.line <= len(lines)):
        return None
    source = truncate_text(lines[location.line - 1].strip(), _MAX_SOURCE_LENGTH)
    cell = location.cell if file in code.scripts else 0
    return SourceLocation(file, location.line, source, cell=cell)


def _build_hidden_failure_verdict(hidden: CaseGroupResult) -> Verdict:
    part, status = hidden.evaluator.part, _get_status(hidden.error)
    passed_count = len(hidden.case_results) - len(hidden.failed_cases)
    ratio = f"{passed_count} of {len(hidden.case_results)}"
    mistake = hidden.mistake if part.only_hidden and not hidden.violation else None
    if mistake:
        feedback = mistake.hint
    elif hidden.violation:
        feedback = "On the hidden cases, your code uses something that this part forbids."
    elif status == "timeout":
        feedback = (
            "Your code runs out of time on the hidden cases: it is too slow, or loops on some."
        )
    elif part.only_hidden:
        outcome = "stops with an error" if status == "error" else "runs"
        feedback = (
            f"Your code {outcome}, and is right on {ratio} hidden cases. This part has no others."
        )
        if (check := part.check) and check.name == "accuracy_at_least":
            feedback += f" A case needs {100 * check.parameter:g}% of its predictions to be right."
    else:
        quantity = f"only on {ratio}" if passed_count else "on none of the"
        feedback = (
            f"Right on the public cases, but {quantity} hidden ones. Your code must work for any "
            "input that its description allows."
        )
    return Verdict(
        status,
        feedback,
        mistake.id if mistake else None,
        is_mistake_confirmed=bool(mistake) and _has_single_fault(hidden),
        failure_signature=_compute_signature(hidden),
        fails_only_hidden=not part.only_hidden,
    )


def _explain_values(group: CaseGroupResult, probes: ProbeRunner) -> str:
    if diagnosis := diagnose_values(group, probes):
        return join_lines(diagnosis.hint, diagnosis.detail)
    return explain_failure(group, probes)


def _format_redacted_feedback(
    group: CaseGroupResult, diagnosis: Diagnosis | None, location: SourceLocation | None
) -> str:
    """Describe a secret run with fixed messages and the verified `location`."""
    error, source = group.error, format_location(location) if location else ""
    if diagnosis:
        return join_lines(diagnosis.hint, source)
    if not (error or group.failed_cases):
        return "It misses a published figure."
    if not error:
        ratio = f"{len(group.failed_cases)} of {len(group.case_results)}"
        return f"Your result is wrong in {ratio} cases."
    if error.kind == "timeout":
        return join_lines(source, "Your code ran out of time.")
    builtin_types = (n for n in error.exception_types if isinstance(vars(builtins).get(n), type))
    description = next(builtin_types, "an error")
    if location and error.symbol in re.findall(r"\w+", location.source):
        description += f": {error.symbol} is not defined"
    return join_lines(source, f"Your code stops with {description}.")


def _get_status(error: ExecutionError | None) -> VerdictStatus:
    if error is None or error.is_unimplemented:
        return "failed"
    return "timeout" if error.kind == "timeout" else "error"


def _has_single_fault(group: CaseGroupResult) -> bool:
    """Return whether at most one applies: a violation, a modified argument or a wrong value."""
    modifies_arguments = any(case.call_result.modified_parameters for case in group.case_results)
    return sum([bool(group.violation), modifies_arguments, not group.has_correct_values]) <= 1


def _confirm_mistake(result: PartResult, mistake: str, run_request: RequestRunner) -> bool:
    """Return whether `mistake` can earn partial credit: the hidden cases show no other fault.

    It is checked even if it has no credit yet, so that adding some needs no batch, unless the
    check might run more code.
    """
    credited_mistakes, hidden = result.evaluator.part_config.partial_credit, result.hidden
    if result.is_smoke_test or not _has_single_fault(result.public):
        return False
    if not hidden or (hidden.passed and mistake in _RULE_MISTAKES):
        return True
    # The public cases named it. By chance, the hidden ones may fit another mistake too, or pass.
    if known := [item for item in hidden.case_group.mistakes if item.id == mistake]:
        is_modifying = any(case.call_result.modified_parameters for case in hidden.case_results)
        is_match = any(map(hidden.matches_known_mistake, known))
        return is_match and not (hidden.violation or is_modifying)
    if mistake not in credited_mistakes:
        return False
    diagnosis = diagnose_mistake(hidden, ProbeRunner(run_request, result, hidden))
    return bool(diagnosis and diagnosis.id == mistake and _has_single_fault(hidden))


def _compute_signature(group: CaseGroupResult) -> str:
    """Hash the error or the wrong values. Stored manual grades refer to this hash."""
    if error := group.error:
        return compute_digest(error.kind, error.message)[:8]
    draws_plot = group.evaluator.function.draws_plot
    failures = [
        case.mismatch and (case.mismatch.message if draws_plot else format_value(case.actual, 3))
        for case in group.case_results
    ]
    return compute_digest(failures)[:8]
