"""The decision of each part's verdict, dependencies first. Points play no role here."""

from msgspec.structs import replace

from grader.analysis.names import normalize_name
from grader.evaluation.evaluator import PartEvaluator
from grader.evaluation.results import PartResult
from grader.feedback.advice import collect_advice
from grader.feedback.diagnosis import diagnose_outputs
from grader.feedback.formatting import join_lines
from grader.feedback.other_functions import FunctionFinder
from grader.feedback.probes import ProbeRunner
from grader.feedback.unimplemented import diagnose_unimplemented
from grader.feedback.usage import UsageGraph
from grader.feedback.verdicts import (
    add_counts,
    build_blocked_verdict,
    build_failing_verdict,
    build_passing_verdict,
    verify_location,
)
from grader.grading.scheduler import RunScheduler
from grader.grading.substitution import (
    SubstituteSelector,
    adapt_substitutes,
    select_by_public_cases,
)
from grader.localization.localizer import FaultLocalizer
from grader.model.report import Verdict
from grader.model.results import ExecutionError, SourceLocation
from grader.util.text import join_with_and
lazy from grader.grading.suite_resolver import SuiteResolver
lazy from grader.grading.suite_scheduler import SuiteScheduler


class VerdictResolver:
    """Decides the verdicts of one submission. A `substitute_selector` enables follow-through."""

    def __init__(
        self,
        evaluators: dict[str, PartEvaluator],
        scheduler: RunScheduler,
        substitute_selector: SubstituteSelector | None,
        suite_scheduler: SuiteScheduler | None,
    ) -> None:
        self._evaluators, self._scheduler = evaluators, scheduler
        self._substitute_selector = substitute_selector
        self._run_request = scheduler.cache.run_request
        self._localizer = FaultLocalizer(evaluators, self._run_request, scheduler.combined_result)
        self._finder = FunctionFinder(evaluators, scheduler.submission, self._run_request)
        self._usage = UsageGraph(scheduler.submission.code)
        self._suite_resolver = suite_scheduler and SuiteResolver(
            suite_scheduler, scheduler, substitute_selector, self._localizer
        )
        self._verdicts: dict[str, Verdict] = {}
        self.part_results: dict[str, PartResult] = {}  # of cases, and without substitutes

    def get_verdict(self, part_id: str) -> Verdict:
        if part_id not in self._verdicts:
            verdict = self._decide_verdict(self._evaluators[part_id])
            if verdict.failed and (result := self.part_results.get(part_id)):
                hint = self._finder.describe_separate_output(result.public)
                verdict = replace(verdict, feedback=join_lines(verdict.feedback, hint))
            self._verdicts[part_id] = verdict
        return self._verdicts[part_id]

    def _decide_verdict(self, evaluator: PartEvaluator) -> Verdict:
        if self._suite_resolver and evaluator.function.runs_tests:
            return self._suite_resolver.decide_verdict(evaluator.id, self._name_failed_dependencies)
        scheduler = self._scheduler
        if combined := scheduler.evaluate_combined(evaluator):
            self.part_results[evaluator.id] = combined
            if combined.passed and not evaluator.is_guessable:
                advice = collect_advice(evaluator, scheduler.combined_result)
                return build_passing_verdict(combined, advice)

        dependencies = evaluator.part.dependencies
        failed_ids = [id for id in dependencies if self.get_verdict(id).failed]
        substituted = self._run_with_substitutes(evaluator, failed_ids)
        if substituted and (substituted.passed or substituted.public.task_result.fatal_error):
            return self._build_substituted_verdict(substituted, failed_ids)

        isolated = scheduler.run_isolated(evaluator, combined, self._find_timeouts(failed_ids))
        self.part_results[evaluator.id] = isolated
        if isolated.passed:
            return build_passing_verdict(isolated, [])
        if verdict := diagnose_unimplemented(
            evaluator, isolated.public.error, scheduler.submission, self._finder
        ):
            return add_counts(verdict, isolated)
        if substituted and _may_be_incompatible(substituted) and not isolated.error:
            used_ids = self._select_used(evaluator, failed_ids)
            return self._build_blocked_verdict(isolated, used_ids or failed_ids)
        if substituted and not _have_same_fault(isolated, substituted):
            verdict = self._build_substituted_verdict(substituted, failed_ids)
            diagnosis = None if verdict.mistake else diagnose_outputs(isolated.public)
            hint = diagnosis.hint if diagnosis else ""
            return replace(verdict, feedback=join_lines(verdict.feedback, hint))
        if not substituted and (blocker_ids := self._find_blockers(isolated, failed_ids)):
            return self._build_blocked_verdict(isolated, blocker_ids)
        return self._build_localized_verdict(isolated)

    def _name_failed_dependencies(self, evaluator: PartEvaluator) -> dict[str, str]:
        ids = [id for id in evaluator.part.dependencies if self.get_verdict(id).failed]
        return {id: self._evaluators[id].part_config.name for id in ids}

    def _run_with_substitutes(
        self, evaluator: PartEvaluator, failed_ids: list[str]
    ) -> PartResult | None:
        """Run the part with substitutes for the dependencies `failed_ids`, if there are any."""
        selector, scheduler = self._substitute_selector, self._scheduler
        if not (failed_ids and selector) or scheduler.is_unmodified_stub(evaluator):
            return None
        if not (substitutes := selector.select_substitutes(evaluator.id, tuple(failed_ids))):
            return None
        result = scheduler.run_with_alternatives(evaluator, substitutes)
        dependencies = [self.part_results[id] for id in failed_ids if id in self.part_results]
        if adapted := adapt_substitutes(result, dependencies):
            retry = scheduler.run_with_alternatives(evaluator, adapted)
            result = select_by_public_cases(retry, result)
        if _may_be_incompatible(result):
            # Dependencies that share a data structure work only together, so substitute them all.
            substitutes = selector.select_substitutes(
                evaluator.id, tuple(evaluator.part.dependencies)
            )
            retry = scheduler.run_with_alternatives(evaluator, substitutes)
            if retry.passed or not retry.error:
                return retry
        return result

    def _build_localized_verdict(self, result: PartResult) -> Verdict:
        verdict = build_failing_verdict(result, self._run_request)
        return self._localizer.annotate_verdict(verdict, result)

    def _build_substituted_verdict(self, result: PartResult, failed_ids: list[str]) -> Verdict:
        used_ids = self._select_used(result.evaluator, failed_ids)
        names, submission = self._format_part_names(used_ids), self._scheduler.submission
        if result.passed:
            verdict = build_passing_verdict(result, [])
            summary = f"This is right in itself: it passes with a right version of {names}."
        elif stub := diagnose_unimplemented(
            result.evaluator, _redact_stub_error(result), submission, self._finder
        ):
            return replace(stub, location=stub.location and replace(stub.location, function=""))
        else:
            verdict = self._build_localized_verdict(result)
            outcome = "still fails" if _may_be_incompatible(result) else "has a fault of its own"
            summary = f"Tried with a right version of {names}, it {outcome}."
        feedback = join_lines(summary if used_ids else "", verdict.feedback)
        return replace(verdict, feedback=feedback, substituted_parts=tuple(used_ids))

    def _select_used(self, evaluator: PartEvaluator, part_ids: list[str]) -> list[str]:
        """Return those of `part_ids` that the student's code for the part refers to."""
        return [id for id in part_ids if self._usage.uses_part(evaluator, self._evaluators[id])]

    def _build_blocked_verdict(self, result: PartResult, blocker_ids: list[str]) -> Verdict:
        names = self._format_part_names(blocker_ids)
        return build_blocked_verdict(
            result, blocker_ids, names, has_reference=self._substitute_selector is not None
        )

    def _find_timeouts(self, part_ids: list[str]) -> list[SourceLocation]:
        """Return the locations at which `part_ids` timed out before completing any call."""
        results = (
            self.part_results[id].public.task_result for id in part_ids if id in self.part_results
        )
        errors = (result.fatal_error for result in results if not result.completed_call_count)
        return [e.location for e in errors if e and e.kind == "timeout" and e.location]

    def _find_blockers(self, result: PartResult, failed_ids: list[str]) -> list[str]:
        """Return the root causes among the dependencies `failed_ids` that the part used."""
        public, error = result.public, result.public.error
        if public.violation or not failed_ids:
            return []
        if result.evaluator.part.target_definitions:
            trace = ProbeRunner(self._run_request, result, public).trace
            names = list(trace.executed_definitions) if trace else []
            if error:
                names += [error.symbol, *(frame.function for frame in error.traceback)]
            used_names = set(map(normalize_name, names))
            failed_ids = [
                id
                for id in failed_ids
                if (used_names & self._evaluators[id].target_names or self._has_error(id, error))
                and (not public.mistake or public.mistake.id == self.get_verdict(id).mistake)
            ]
        else:
            used_ids = self._select_used(result.evaluator, failed_ids)
            failed_ids = [id for id in failed_ids if id in used_ids or self._has_error(id, error)]
        return list(dict.fromkeys(*(self.get_verdict(id).blocked_by or [id]) for id in failed_ids))

    def _has_error(self, part_id: str, error: ExecutionError | None) -> bool:
        """Return whether `part_id` failed with `error` too, as when its module fails to import."""
        result = self.part_results.get(part_id)
        if not (error and result and (other := result.public.error)):
            return False
        return (other.message, other.location) == (error.message, error.location)

    def _format_part_names(self, part_ids: list[str]) -> str:
        return join_with_and([self._evaluators[id].part_config.name for id in part_ids])


def _may_be_incompatible(substituted: PartResult) -> bool:
    """A helper may pass a substitute's data structure to student code that expects another."""
    error = substituted.error
    return substituted.evaluator.function.is_helper and bool(error and error.exception_types)


def _redact_stub_error(substituted: PartResult) -> ExecutionError | None:
    """Return the placeholder that a secret run reached, without text that the run controls."""
    error = substituted.public.error
    if not (error and error.kind == "unwritten" and error.location):
        return None
    if not (location := verify_location(error.location, substituted.code)):
        return None
    return ExecutionError("unwritten", "", (replace(location, function=error.location.function),))


def _have_same_fault(isolated: PartResult, substituted: PartResult) -> bool:
    """If so, `isolated` explains the failure, and its details need not be kept secret."""
    if isolated.case_counts != substituted.case_counts:
        return False
    left, right = isolated.public, substituted.public
    if left.error and right.error:
        return (left.error.kind, left.error.location) == (right.error.kind, right.error.location)
    pairs = zip(left.case_results, right.case_results, strict=True)
    return all(a.call_result == b.call_result for a, b in pairs)
