"""The decision of the verdict of a part that is graded by ordinary tests."""

from collections.abc import Callable

from msgspec.structs import replace

from grader.evaluation.tests import SuiteResult, TestEvaluator
from grader.feedback.formatting import join_lines
from grader.feedback.tests import build_suite_verdict, locate_variable
from grader.grading.scheduler import RunScheduler
from grader.grading.substitution import SubstituteSelector
from grader.grading.suite_scheduler import SuiteScheduler
from grader.localization.localizer import FaultLocalizer
from grader.model.report import Verdict
from grader.util.text import join_with_and


class SuiteResolver:
    """Decides the test parts of one submission. A `selector` enables follow-through."""

    def __init__(
        self,
        suite_scheduler: SuiteScheduler,
        scheduler: RunScheduler,
        selector: SubstituteSelector | None,
        localizer: FaultLocalizer,
    ) -> None:
        self._runs, self._scheduler = suite_scheduler, scheduler
        self._selector, self._localizer = selector, localizer

    def decide_verdict(
        self, part_id: str, name_failed_dependencies: Callable[[TestEvaluator], dict[str, str]]
    ) -> Verdict:
        """`name_failed_dependencies` returns the name of each by its id."""
        runs, evaluator = self._runs, self._runs.evaluators[part_id]
        is_stub = self._scheduler.is_unmodified_stub(evaluator)
        result = runs.run_combined(evaluator, includes_hidden=True)
        # No side effect of another test can produce a stub.
        is_conclusive = is_stub and all(t.error and t.error.is_unimplemented for t in result.tests)
        if not (result.passed or is_conclusive):
            result = runs.run_part(evaluator, includes_hidden=True)
        if result.passed or is_stub or not (failed_names := name_failed_dependencies(evaluator)):
            return self._explain_result(result)
        names, selector = join_with_and(list(failed_names.values())), self._selector
        substitutes = selector and selector.select_substitutes(evaluator.id, tuple(failed_names))
        if substitutes:
            substituted = runs.run_part(evaluator, True, substitutes)
            if _sum_fractions(substituted) > _sum_fractions(result):
                verdict = self._explain_result(substituted)
                summary = (
                    f"This is right in itself: it passes with a right version of {names}."
                    if substituted.passed
                    else f"Tried with a right version of {names}, it has a fault of its own."
                )
                feedback = join_lines(summary, verdict.feedback)
                return replace(verdict, feedback=feedback, substituted_parts=tuple(failed_names))
            return self._explain_result(result)
        # A mutation that compensates for the dependency's fault would blame a correct line.
        verdict = self._explain_result(result, localizes=False)
        hint = f"This part builds on {names}, so the fault may be there."
        return replace(verdict, feedback=join_lines(verdict.feedback, hint))

    def _explain_result(self, result: SuiteResult, localizes: bool = True) -> Verdict:
        """Score `result`, and explain it from a run without hidden tests."""
        evaluator, submission = result.evaluator, self._scheduler.submission
        if result.passed:
            return build_suite_verdict(result, None)
        public = self._run_public_tests(result)
        verdict = build_suite_verdict(result, public)
        if self._scheduler.is_unmodified_stub(evaluator) or not submission.implemented:
            targets = [
                evaluator.answer_key.definitions[id] for id in evaluator.part.target_definitions
            ]
            errors = [test.error for test in result.failed_tests]
            if targets and not any(error and error.kind == "syntax" for error in errors):
                names = join_with_and([target.name for target in targets])
                feedback = f"Write {names} in {targets[0].file}."
                return replace(verdict, status="not_started", feedback=feedback, location=None)
        if not (public and public.failed_tests) or public.violation:
            return verdict
        if localizes and evaluator.config.localize_faults and not verdict.location:
            definitions = evaluator.answer_key.definitions
            if any(definitions[id].kind != "variable" for id in evaluator.part.target_definitions):
                verdict = self._localizer.annotate_verdict(verdict, public.to_part_result())
            if not verdict.location:
                verdict = locate_variable(verdict, public)
        return verdict

    def _run_public_tests(self, result: SuiteResult) -> SuiteResult | None:
        """Return the result of a run without hidden tests, if a public test may have failed."""
        evaluator, substitutes = result.evaluator, result.substitutes
        failed_ids = {test.spec.id for test in result.failed_tests if test.visibility == "public"}
        has_preview = any(spec.is_preview for spec in evaluator.part.tests["public"])
        if not (failed_ids or has_preview or result.violation):
            return None
        if not result.includes_hidden:
            return result
        if not substitutes and evaluator.has_cells:  # one run of the notebook may serve all parts
            combined = self._runs.run_combined(evaluator, includes_hidden=False)
            tests = (test for test in combined.failed_tests if not test.spec.is_preview)
            if {test.spec.id for test in tests} == failed_ids:
                return combined
        if self._scheduler.is_unmodified_stub(evaluator) and not result.violation:
            return self._runs.run_combined(evaluator, includes_hidden=False)
        return self._runs.run_part(evaluator, False, substitutes)


def _sum_fractions(result: SuiteResult) -> tuple[float, float]:
    score = result.score
    return score.earned_points + score.earned_shares, sum(test.fraction for test in result.tests)
