"""Full runs: before a notebook fails a part, it runs from top to bottom, as in Jupyter."""

from collections import defaultdict

from msgspec.structs import replace

from grader.evaluation.evaluator import PartEvaluator
from grader.evaluation.results import PartResult
from grader.model.request import ExecutionRequest, ReferenceSubstitutes, SubmissionCode
from grader.model.results import ExecutionResult, StatementEvent


class FatalStatementLog:
    """The statements that timed out or crashed in a full run, which later full runs skip.

    Each set of substitutes has a separate list, because a substitute may make a loop terminate.
    """

    def __init__(self) -> None:
        self._events: dict[tuple[str, ...], list[StatementEvent]] = defaultdict(list)

    def get_events(self, substitutes: ReferenceSubstitutes | None) -> list[StatementEvent]:
        return self._events[tuple(substitutes.definition_ids) if substitutes else ()]

    def record_result(self, request: ExecutionRequest, result: ExecutionResult) -> None:
        events = self.get_events(request.substitutes)
        events += [e for e in result.skipped_statements if e.is_fatal and e not in events]

    def add_skipped_locations(self, request: ExecutionRequest) -> ExecutionRequest:
        if not request.code.is_full_run:
            return request
        locations = [e.location for e in self.get_events(request.substitutes) if e.location]
        return replace(request, code=replace(request.code, skipped_locations=locations))


def depends_on_script(
    evaluator: PartEvaluator, code: SubmissionCode, self_contained: list[str]
) -> bool:
    """Return whether statements that slicing omitted from a script could affect the part."""
    parts = [evaluator.answer_key.parts[id] for id in (evaluator.id, *evaluator.part.dependencies)]
    definition_ids = {*part.target_definitions for part in parts}.difference(self_contained)
    return any(code.definition_paths.get(id) in code.scripts for id in definition_ids)


def have_equal_call_results(left: PartResult, right: PartResult) -> bool:
    return all(
        a.task_result.fatal_error == b.task_result.fatal_error
        and a.task_result.call_results == b.task_result.call_results
        for a, b in zip(left.scored_groups, right.scored_groups, strict=True)
    )


def select_better_result(sliced: PartResult, full: PartResult) -> PartResult:
    """Prefer more passed cases, then the more informative result, then `full`, as Jupyter shows."""
    if full.case_counts == sliced.case_counts and full.error:
        is_aborted = sliced.public.task_result.fatal_error or full.public.task_result.fatal_error
        return sliced if is_aborted or not sliced.error else full
    return max(full, sliced, key=lambda result: result.case_counts)
