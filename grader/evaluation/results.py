"""Evaluation results: execution results compared with the answer key.

There is one type for each level: `CaseResult`, `CaseGroupResult` and `PartResult`. They contain
expected values, so they are never stored or shown.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from grader.checks.mismatch import Mismatch
from grader.checks.numeric import get_squeezed_shape, to_numeric_array
from grader.evaluation.metrics import compare_metric
from grader.evaluation.outputs import extract_actual_value, select_output, split_outputs
from grader.model.answer_key import Call, KnownMistake, MetricSource, Visibility
from grader.model.report import MetricResult
from grader.model.request import ReferenceSubstitutes, SubmissionCode
from grader.model.results import CallResult, ExecutionError, TaskResult
from grader.values.codec import decode
from grader.values.placeholders import RaisedException

if TYPE_CHECKING:
    from grader.evaluation.evaluator import PartEvaluator


_MAX_MEMOIZED_BYTES = 30_000


@dataclass(eq=False, slots=True)
class CaseResult:
    call: Call
    expected: bytes
    call_result: CallResult
    return_value: Any  # decoded
    actual: Any  # the value that was compared with `expected`
    mismatch: Mismatch | None

    @property
    def is_correct(self) -> bool:
        """Whether the value matches, even if the call modified its arguments."""
        return not self.mismatch

    @property
    def passed(self) -> bool:
        return not (self.mismatch or self.call_result.modified_parameters)

    @property
    def error(self) -> ExecutionError | None:
        """The call's error, unless it is the expected exception."""
        return self.call_result.error if self.mismatch else None


def evaluate_case(
    evaluator: PartEvaluator, call: Call, expected: bytes, call_result: CallResult
) -> CaseResult:
    """Decode `call_result`, and compare it with `expected`.

    Many students and many mutants return the same bytes, so a small result is compared only once.
    """
    byte_count = sum(map(len, (call_result.value or b"", *call_result.final_arguments)))
    is_small = call.argument_bytes + byte_count < _MAX_MEMOIZED_BYTES
    compare_case = _compare_case_memoized if is_small else _compare_case
    return compare_case(evaluator, call, expected, call_result)


def _compare_case(
    evaluator: PartEvaluator, call: Call, expected: bytes, call_result: CallResult
) -> CaseResult:
    function, part = evaluator.function, evaluator.part
    return_value = None if call_result.error else decode(call_result.value or b"")
    actual = extract_actual_value(call_result, return_value, function, part)
    mismatch = evaluator.find_mismatch(actual, expected, call)
    if part.output and not mismatch and len(split_outputs(return_value)) > len(function.outputs):
        mismatch = Mismatch("extra", len(function.outputs), return_value)
    return CaseResult(call, expected, call_result, return_value, actual, mismatch)


_compare_case_memoized = lru_cache(2000)(_compare_case)


class CaseGroupResult:
    """The results of all public cases of a part, or of all hidden cases."""

    def __init__(
        self, evaluator: PartEvaluator, visibility: Visibility, task_result: TaskResult
    ) -> None:
        self.evaluator, self.visibility, self.task_result = evaluator, visibility, task_result
        self.case_group = evaluator.part.case_groups[visibility]
        self.calls = evaluator.answer_key.get_calls(evaluator.part.function, visibility)
        self.case_results = [
            evaluate_case(
                evaluator, self.calls[case.call_index], case.value, task_result[case.call_index]
            )
            for case in self.case_group.cases
        ]
        self.failed_cases = [case for case in self.case_results if not case.passed]
        self._metric_sources = evaluator.part.metrics if visibility == "public" else {}
        self.metrics = tuple(self._evaluate_metric(*item) for item in self._metric_sources.items())
        self.violation = next(filter(evaluator.is_applicable, task_result.violations), None)
        self.passed = not (self.failed_cases or self.violation) and all(
            metric.passed for metric in self.metrics
        )

    @property
    def has_correct_values(self) -> bool:
        return all(case.is_correct for case in self.case_results)

    @cached_property
    def error(self) -> ExecutionError | None:
        """The error of the smallest case that has one, or else of a metric's call."""
        cases = sorted(self.failed_cases, key=lambda case: case.call.argument_bytes)
        errors = [case.error for case in cases]
        errors += [self.task_result[m.call_index].error for m in self._metric_sources.values()]
        return next(filter(None, errors), None)

    @cached_property
    def mistake(self) -> KnownMistake | None:
        """The first known mistake that matches on every case."""
        mistakes = self.case_group.mistakes if self.failed_cases else []
        return next(filter(self.matches_known_mistake, mistakes), None)

    def matches_known_mistake(self, mistake: KnownMistake) -> bool:
        return any(
            all(map(self._matches_mistake, self.case_results, variant, strict=False))
            for variant in mistake.variants
        )

    def matches_expected(self, values: Iterable[Any]) -> bool:
        """Return whether `values`, one for each case, would all be correct."""
        return not any(
            self.evaluator.find_mismatch(value, case.expected, case.call)
            for value, case in zip(values, self.case_results, strict=True)
        )

    def _matches_mistake(self, case: CaseResult, mistake_value: bytes | None) -> bool:
        if mistake_value is None or mistake_value == case.expected:
            return case.is_correct == (mistake_value is not None)
        has_extra_outputs = case.mismatch and case.mismatch.kind == "extra"
        if has_extra_outputs or isinstance(case.actual, RaisedException):
            return False
        return self.evaluator.matches_mistake(case.actual, mistake_value, case.call)

    def _evaluate_metric(self, metric_id: str, source: MetricSource) -> MetricResult:
        reference = self.evaluator.get_comparator(source.reference, None).expected
        return_value = decode(self.task_result[source.call_index].value or b"")
        return compare_metric(
            self.evaluator.config.metrics[metric_id],
            select_output(return_value, source.output),
            get_squeezed_shape(to_numeric_array(reference)),
        )


@dataclass(frozen=True)
class PartResult:
    """The results of one part in one run of `code`."""

    public: CaseGroupResult
    hidden: CaseGroupResult | None
    code: SubmissionCode
    substitutes: ReferenceSubstitutes | None = None  # they make the run secret, like hidden cases

    @property
    def evaluator(self) -> PartEvaluator:
        return self.public.evaluator

    @property
    def is_smoke_test(self) -> bool:
        """Whether the run shows only that the code runs. Such a result earns no points."""
        return self.evaluator.part.only_hidden and not self.hidden

    @property
    def scored_groups(self) -> list[CaseGroupResult]:
        if self.hidden and self.evaluator.part.only_hidden:
            return [self.hidden]
        return [self.public, self.hidden] if self.hidden else [self.public]

    @property
    def passed(self) -> bool:
        return all(group.passed for group in self.scored_groups)

    @property
    def error(self) -> ExecutionError | None:
        return next(filter(None, (group.error for group in self.scored_groups)), None)

    @property
    def case_counts(self) -> tuple[int, int]:
        """(passed, total) over cases and metrics. After a violation, none counts as passed."""
        groups = self.scored_groups
        passes = [case.passed for group in groups for case in group.case_results]
        passes += [metric.passed for group in groups for metric in group.metrics]
        return 0 if any(group.violation for group in groups) else sum(passes), len(passes)

    @property
    def picture_values(self) -> list[bytes | None]:
        """The encoded value for each picture in the report.

        A plot part starts with two values: the student's plot on the first failed case, and the
        expected plot, which is None if that is the first case.
        """
        public, plots = self.public, []
        if self.evaluator.function.draws_plot:
            case = (public.failed_cases or public.case_results)[0]
            is_first_case = case is public.case_results[0]
            plots = [case.call_result.value, None if is_first_case else case.expected]
        pictures = self.evaluator.part.pictures
        return plots + [public.task_result[picture.call_index].value for picture in pictures]
