"""The verdict and the feedback of a part that is graded by ordinary tests.

A run with hidden tests gives only the score, counts and fixed text. With reference substitutes it
also gives the names and messages of the failed public tests, and a line of the submitted code.
"""

import re
import textwrap

from msgspec.structs import replace

from grader.analysis.check_calls import list_cells_before_test
from grader.analysis.definitions import find_definitions
from grader.evaluation.tests import SuiteResult, TestResult
from grader.feedback.formatting import format_error, format_location, join_lines
from grader.feedback.verdicts import verify_location
from grader.model.report import Verdict, VerdictStatus, format_points
from grader.model.results import ExecutionError, SourceLocation
from grader.util.hashing import compute_digest
from grader.util.text import escape_control_characters, join_with_and, to_single_line

_MAX_DETAILED_TESTS = 3
_MAX_NAMED_TESTS = 10
_ASSERTION_TYPES = frozenset({"AssertionError", "Failed", "Skipped", "SkipTest"})


def build_suite_verdict(result: SuiteResult, public: SuiteResult | None) -> Verdict:
    """Return the verdict of `result`. `public` is a run without hidden tests, which explains it."""
    hidden = [test for test in result.tests if test.visibility == "hidden"]
    counts = (sum(test.passed for test in hidden), len(hidden)) if hidden else None
    if result.passed:
        if result.includes_hidden or not result.evaluator.part.hidden_test_points:
            return Verdict("passed", hidden_counts=counts)
        return _build_unchecked_verdict(result)
    is_explained = public is not None and not public.passed
    shown = public if public and is_explained else result
    error = shown.failed_tests[0].error if shown.failed_tests else None
    verdict = Verdict(
        _get_status(error),
        hidden_counts=counts,
        test_score=result.score,
        failure_signature=_compute_signature(shown),
        mistake="forbidden" if shown.violation else None,
    )
    if not is_explained:
        return replace(
            verdict,
            feedback=_describe_secret_failure(result),
            fails_only_hidden=len(hidden) < len(result.tests) and not _has_public_failure(result),
        )
    cause = shown.violation or error
    location = verify_location(cause.location, shown.code) if cause and cause.location else None
    feedback = _describe_failures(shown, location)
    stdout = next((test.outcome.stdout for test in shown.failed_tests), "")
    return replace(
        verdict,
        feedback=escape_control_characters(_mask_addresses(feedback)),
        location=location,
        stdout="" if shown.substitutes else escape_control_characters(stdout).rstrip(),
    )


def locate_variable(verdict: Verdict, public: SuiteResult) -> Verdict:
    """Add the line that last assigns a graded variable that the first failed test checks."""
    evaluator, code, test = public.evaluator, public.code, public.failed_tests[0]
    words = re.findall(r"\w+", _quote_failed_line(public, test))
    targets = (evaluator.answer_key.definitions[id] for id in evaluator.part.target_definitions)
    for target in (target for target in targets if target.kind == "variable"):
        path = code.definition_paths.get(target.id, "")
        cells = list_cells_before_test(code, test.spec.id, path)
        if target.name in words and (
            source := find_definitions(cells, [target.name]).get(target.name)
        ):
            cell = source.cell if path.endswith(".ipynb") else 0
            if location := verify_location(SourceLocation(path, source.line, "", cell=cell), code):
                lines = verdict.feedback, f"{target.name} is set here:", format_location(location)
                return replace(verdict, feedback=join_lines(*lines), location=location)
    return verdict


def _build_unchecked_verdict(result: SuiteResult) -> Verdict:
    hidden = _count_tests(len(result.evaluator.part.hidden_test_points), "hidden")
    feedback = f"This part has {hidden}, which only grading runs."
    if result.tests:
        feedback = f"It passes {_count_tests(len(result.tests), 'public')}. {feedback}"
    return Verdict("unchecked", feedback)


def _count_tests(count: int, adjective: str) -> str:
    return f"{count} {adjective} test{'s' * (count != 1)}"


def _has_public_failure(result: SuiteResult) -> bool:
    return any(test.visibility == "public" for test in result.failed_tests)


def _get_status(error: ExecutionError | None) -> VerdictStatus:
    if not error or error.is_unimplemented or _ASSERTION_TYPES & {*error.exception_types}:
        return "failed"
    return "timeout" if error.kind == "timeout" else "error"


def _compute_signature(result: SuiteResult) -> str:
    failures = [
        (test.spec.id, test.failure.assertion_id, test.failure.actual)
        if test.failure
        else (test.spec.id, test.error.message if test.error else "", test.fraction)
        for test in result.failed_tests
    ]
    return compute_digest(_mask_addresses(repr(failures)), bool(result.violation))[:8]


def _mask_addresses(text: str) -> str:
    """Remove the memory address from each default repr, since it differs from run to run."""
    return re.sub(r" at 0x[0-9a-fA-F]+>", ">", text)


def _describe_secret_failure(result: SuiteResult) -> str:
    if result.violation:
        return "In the hidden tests, your code uses something that this part forbids."
    names = [test.spec.name for test in result.failed_tests if test.visibility == "public"]
    hidden = [test for test in result.tests if test.visibility == "hidden"]
    failed = [test for test in hidden if not test.passed]
    has_timeout = any(test.error and test.error.kind == "timeout" for test in failed)
    return join_lines(
        f"Only when the hidden tests run too, your code fails {join_with_and(names)}."
        if names
        else "",
        f"Your code fails {len(failed)} of {_count_tests(len(hidden), 'hidden')}." * bool(failed),
        "It runs out of time there." * has_timeout,
        *dict.fromkeys(test.spec.message for test in failed),
    )


def _describe_failures(result: SuiteResult, location: SourceLocation | None) -> str:
    source = format_location(location) if location else ""
    if result.violation:
        names = result.evaluator.part_config.forbid
        return join_lines(f"This part forbids {join_with_and(names)}.", source)
    failed, lines = result.failed_tests, []
    if len(result.tests) > 1:
        lines.append(
            f"Your code fails {len(failed)} of {_count_tests(len(result.tests), 'public')}."
        )
    tests_by_detail: dict[tuple[str, str], list[TestResult]] = {}
    for test in failed:
        detail = "" if result.substitutes else describe_failure(result, test)
        tests_by_detail.setdefault((detail, test.spec.message), []).append(test)
    groups = list(tests_by_detail.items())
    for (detail, message), tests in groups[:_MAX_DETAILED_TESTS]:
        lines += [f"In {_format_names(tests)}:", detail, message]
    if others := [*tests for _, tests in groups[_MAX_DETAILED_TESTS:]]:
        lines.append(f"It also fails {_format_names(others)}.")
        lines += dict.fromkeys(test.spec.message for test in others)
    return join_lines(*lines, source if result.substitutes else "")


def _format_names(tests: list[TestResult]) -> str:
    names = [test.spec.name for test in tests[:_MAX_NAMED_TESTS]]
    omitted_count = len(tests) - len(names)
    return ", ".join(names) + f" and {omitted_count} more" * bool(omitted_count)


def describe_failure(result: SuiteResult, test: TestResult) -> str:
    """Explain the failed `test` with text from the child, which only a public run may show."""
    failure, error = test.failure, test.error
    quote = textwrap.indent(_quote_failed_line(result, test), "    ")
    share = f"It earns {format_points(100 * test.fraction)}% of its points."
    lines = [share] if test.fraction or not (failure or error) else []
    if failure:
        suffix = f"  at {to_single_line(failure.path)}" if failure.path else ""
        values = [("expected", failure.expected + suffix), ("actual  ", failure.actual)]
        lines += [quote, *(f"  {label} {_indent_rest(text)}" for label, text in values if text)]
        lines.append(to_single_line(failure.message))
    elif error and error.is_unimplemented and not error.location:
        lines.append(to_single_line(error.message))
    elif error:
        lines += ["" if error.location else quote, format_error(error)]
    return join_lines(*lines)


def _indent_rest(text: str) -> str:
    """Indent every line but the first, so that no line of a value can pass for the grader's."""
    return "\n           ".join(text.splitlines())


def _quote_failed_line(result: SuiteResult, test: TestResult) -> str:
    """Return the assertion or the line at which `test` failed, as the author wrote it."""
    if test.failure:
        assertions = result.evaluator.get_assertions(result.includes_hidden)
        assertion = assertions.get(test.failure.assertion_id)
        return assertion.text if assertion else ""
    path, line_number = test.outcome.error_line or ("", 0)
    source = result.evaluator.answer_key.test_suites["public"].sources.get(path, "")
    line = "".join(source.split("\n")[line_number - 1 : line_number]).strip()
    return "" if line == "pass" else line  # in place of a hidden test
