"""The evaluator of a part that is graded by ordinary tests. Each test is one of its cases."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import msgspec
from msgspec.structs import replace

from grader.assertions.judging import AssertionFailure, compute_fitness, find_failure
from grader.checks.mismatch import Mismatch
from grader.evaluation.evaluator import PartEvaluator
from grader.evaluation.results import CaseGroupResult, PartResult
from grader.model.answer_key import Call, CallBatch, Visibility
from grader.model.assertions import Assertion
from grader.model.report import TestScore
from grader.model.request import ReferenceSubstitutes, SubmissionCode, Task
from grader.model.results import CallResult, ExecutionError, TaskResult, Violation
from grader.model.tests import TestOutcome, TestSpec
from grader.values.codec import decode, encode

MAX_OUTCOME_BYTES = 32 * 2**20
_MAX_PARTIAL_FITNESS = 0.9  # a test can fail although all its split assertions pass
_INVALID_OUTCOME = TestOutcome(error=ExecutionError("stopped", "The test gave no result."))


@dataclass(frozen=True)
class TestResult:
    spec: TestSpec
    visibility: Visibility
    outcome: TestOutcome
    failure: AssertionFailure | None  # it precedes any error
    fraction: float  # of the test's points

    @property
    def passed(self) -> bool:
        return self.fraction == 1

    @property
    def error(self) -> ExecutionError | None:
        return None if self.passed or self.failure else self.outcome.error


@dataclass(frozen=True)
class SuiteResult:
    """The results of one part's tests in one run of `code`."""

    evaluator: TestEvaluator
    tests: list[TestResult]
    task_results: list[TaskResult]  # for each of `tests`
    code: SubmissionCode
    substitutes: ReferenceSubstitutes | None
    includes_hidden: bool

    @property
    def passed(self) -> bool:
        return not (self.failed_tests or self.violation)

    @property
    def failed_tests(self) -> list[TestResult]:
        return [test for test in self.tests if not test.passed]

    @cached_property
    def violation(self) -> Violation | None:
        violations = (*task_result.violations for task_result in self.task_results)
        return next(filter(self.evaluator.is_applicable, violations), None)

    @cached_property
    def score(self) -> TestScore:
        """Hidden tests that did not run earn nothing."""
        scored = [test for test in self.tests if not test.spec.is_preview]
        pairs = [(test.spec.points, 0 if self.violation else test.fraction) for test in scored]
        if not self.includes_hidden:
            pairs += [(points, 0) for points in self.evaluator.part.hidden_test_points]
        own = [(points, fraction) for points, fraction in pairs if points is not None]
        shares = [fraction for points, fraction in pairs if points is None]
        return TestScore(
            sum(points * fraction for points, fraction in own),
            sum(points for points, _ in own) if own else None,
            sum(shares),
            len(shares),
            min(fraction for _, fraction in pairs),
        )

    def to_part_result(self) -> PartResult:
        """Return the result of a run with only public tests as cases, for the repair search."""
        call_results = tuple(
            replace(task_result[0], error=test.error)
            for test, task_result in zip(self.tests, self.task_results, strict=True)
        )
        errors = (task_result.fatal_error for task_result in self.task_results)
        merged = TaskResult(call_results, fatal_error=next(filter(None, errors), None))
        group = CaseGroupResult(self.evaluator, "public", merged)
        return PartResult(group, None, self.code, self.substitutes)


class TestEvaluator(PartEvaluator):
    """A case's argument and its expected value are both the id of a test."""

    def get_assertions(self, includes_hidden: bool) -> dict[str, Assertion]:
        """The child names the assertions that it ran, so a public run must know no hidden one."""
        suites = self.answer_key.test_suites
        return _decode_assertions(suites["hidden" if includes_hidden else "public"].assertions)

    @cached_property
    def has_cells(self) -> bool:
        suites = self.answer_key.test_suites.values()
        ids = {cell.id for suite_key in suites for cell in suite_key.suite.cells}
        return any(spec.id in ids for specs in self.part.tests.values() for spec in specs)

    def list_tests(self, includes_hidden: bool) -> list[tuple[TestSpec, Visibility]]:
        """Return the tests of a run, in the key's order. A hidden test replaces its preview."""
        return [
            (spec, visibility)
            for visibility, specs in self.part.tests.items()
            for spec in specs
            if (not spec.is_preview if includes_hidden else visibility == "public")
        ]

    def create_combined_tasks(self) -> list[Task]:
        return []  # tests have runs of their own, which can be secret from their start

    def create_test_task(self, spec: TestSpec, timeout_seconds: float) -> Task:
        call = Call((encode(spec.id), encode(False)), max_result_bytes=MAX_OUTCOME_BYTES)
        batch = CallBatch(self.part.function, [call], self.part_config.forbid)
        return Task(f"{self.id}/{spec.id}", self.part.function, timeout_seconds, call_batch=batch)

    def evaluate_tests(
        self,
        includes_hidden: bool,
        task_results: dict[str, TaskResult],
        code: SubmissionCode,
        substitutes: ReferenceSubstitutes | None,
    ) -> SuiteResult:
        tests = self.list_tests(includes_hidden)
        own_results = [task_results[f"{self.id}/{spec.id}"] for spec, _ in tests]
        results = [
            self.evaluate_test(*test, task_result, includes_hidden)
            for test, task_result in zip(tests, own_results, strict=True)
        ]
        return SuiteResult(self, results, own_results, code, substitutes, includes_hidden)

    def evaluate_test(
        self, spec: TestSpec, visibility: Visibility, task_result: TaskResult, includes_hidden: bool
    ) -> TestResult:
        # After a timeout, this is what the test had recorded until then.
        call_result = next(iter(task_result.call_results), CallResult())
        outcome = _decode_outcome(decode(call_result.value or b""))
        outcome = replace(
            outcome,
            error=task_result.fatal_error or call_result.error or outcome.error,
            stdout=outcome.stdout or task_result.stdout,
        )
        return self._judge_test(spec, visibility, outcome, includes_hidden)

    def find_mismatch(self, actual: Any, expected: bytes, call: Call) -> Mismatch | None:
        """Judge a public test, for the repair search."""
        spec = self._find_public_test(expected)
        result = self._judge_test(spec, "public", _decode_outcome(actual), includes_hidden=False)
        return None if result.passed else Mismatch("test")

    def compute_partial_fitness(self, call_result: CallResult, expected: bytes) -> float:
        observations = _decode_outcome(decode(call_result.value or b"")).observations
        required_ids = self._find_public_test(expected).required_ids
        fitness = compute_fitness(observations, self.get_assertions(False), required_ids)
        return _MAX_PARTIAL_FITNESS * fitness

    def _find_public_test(self, encoded_id: bytes) -> TestSpec:
        return next(spec for spec in self.part.tests["public"] if spec.id == decode(encoded_id))

    def _judge_test(
        self, spec: TestSpec, visibility: Visibility, outcome: TestOutcome, includes_hidden: bool
    ) -> TestResult:
        required_ids = () if outcome.error else spec.required_ids
        failure = None
        if outcome.observations or not outcome.error:
            assertions = self.get_assertions(includes_hidden)
            failure = find_failure(outcome.observations, assertions, required_ids)
        # The child runs on after a split assertion fails, where the test as written would stop.
        fractions = [
            score.fraction
            for score in outcome.scores
            if spec.sets_score and not (failure and score.observation_count > failure.index)
        ]
        fraction = fractions[-1] if fractions else float(not (failure or outcome.error))
        return TestResult(spec, visibility, outcome, failure, fraction)


@lru_cache(8)
def _decode_assertions(content: bytes) -> dict[str, Assertion]:
    return msgspec.msgpack.decode(content, type=dict[str, Assertion])


def _decode_outcome(content: Any) -> TestOutcome:
    try:
        return msgspec.msgpack.decode(content, type=TestOutcome)
    except msgspec.DecodeError, TypeError, ValueError, RecursionError:
        return _INVALID_OUTCOME
