"""Adds the location of the fault to the verdict of a failed part that has none."""

from collections.abc import Iterator, Sequence
from operator import attrgetter

from msgspec.structs import replace

from grader.evaluation.evaluator import PartEvaluator
from grader.evaluation.results import CaseGroupResult, PartResult
from grader.feedback.formatting import format_location, join_lines
from grader.feedback.probes import ProbeRunner
from grader.feedback.verdicts import verify_location
from grader.localization.line_patterns import find_mistake_lines, find_result_lines
from grader.model.answer_key import get_batch_name
from grader.model.report import Verdict
from grader.model.request import ExecutionRequest, RequestRunner
from grader.model.results import ExecutionResult, SourceLocation
from grader.sandbox.supervisor import ExecutionCancelled
from grader.util.hashing import compute_digest
from grader.util.text import escape_control_characters
lazy from grader.localization.mutant_client import MutantClient
lazy from grader.localization.repair_search import RepairSearch
lazy from grader.localization.suspects import find_suspects

_TIMEOUT_SECONDS = 10  # for what the execution budget cannot count, such as one endless C call
# These mistakes describe the wrong result but not its cause, so they get the full search.
_SYMPTOM_MISTAKES = (None, "returns_none", "constant_answer", "one_number", "not_in_place")

type _Finding = tuple[str, Sequence[SourceLocation]]  # the heading is empty for a repair


class FaultLocalizer:
    """Localizes the faults of one submission. Parts that grade the same code share one search.

    Args:
        evaluators: The assignment's parts, by id.
        run_request: Runs a request in the sandbox.
        combined_result: The result of the submission's combined run.
    """

    def __init__(
        self,
        evaluators: dict[str, PartEvaluator],
        run_request: RequestRunner,
        combined_result: ExecutionResult,
    ) -> None:
        self._evaluators, self._run_request = evaluators, run_request
        self._combined_result = combined_result
        self._searches: dict[str, dict[str, _Finding]] = {}

    def annotate_verdict(self, verdict: Verdict, part_result: PartResult) -> Verdict:
        """Return `verdict` with the location of the fault, if found. Its score never changes."""
        evaluator = part_result.evaluator
        if (
            not evaluator.config.localize_faults
            or verdict.location
            or evaluator.part.only_hidden
            or evaluator.conceals_expected  # a repair would tell which answers are near
            or part_result.public.passed
        ):
            return verdict
        for heading, reported in self._generate_findings(part_result, verdict.mistake):
            verified = dict.fromkeys(_sanitize_location(item, part_result) for item in reported)
            if verified and None not in verified:
                locations = sorted(filter(None, verified), key=attrgetter("file", "cell", "line"))
                heading = heading or _describe_repair(locations)
                message = join_lines(heading, *map(format_location, locations))
                feedback = join_lines(verdict.feedback, escape_control_characters(message))
                return replace(verdict, feedback=feedback, location=locations[0])
        return verdict

    def _generate_findings(
        self, part_result: PartResult, mistake: str | None
    ) -> Iterator[_Finding]:
        """Yield the results of the methods that apply to `mistake`, the most exact first."""
        group = part_result.public
        if mistake == "changes_input":
            line = ProbeRunner(self._run_request, part_result, group).find_modifying_line()
            yield "The argument is changed here:", [line] if line else []
        if mistake:
            yield _suggest_lines(find_mistake_lines(part_result, mistake))
        if _needs_repair(group) and mistake in _SYMPTOM_MISTAKES:
            yield self._run_search(part_result, is_quick=False)
        if _needs_repair(group) and mistake:
            yield self._run_search(part_result, is_quick=True)
        if mistake:
            yield _suggest_lines(find_result_lines(part_result))

    def _run_search(self, part_result: PartResult, is_quick: bool) -> _Finding:
        evaluator = part_result.evaluator
        search_key = compute_digest(
            get_mutation_target(evaluator), part_result.code, part_result.substitutes, is_quick
        )
        if search_key not in self._searches:
            try:
                self._searches[search_key] = self._search_repairs(part_result, is_quick)
            except ExecutionCancelled:
                raise
            except Exception:  # the grade does not depend on the search, so no error may fail it
                self._searches[search_key] = {}
        return self._searches[search_key].get(evaluator.id, ("", ()))

    def _search_repairs(self, part_result: PartResult, is_quick: bool) -> dict[str, _Finding]:
        """Return the findings for all parts that grade the same code, by part id."""
        evaluator, task_result = part_result.evaluator, part_result.public.task_result
        function_id, target = evaluator.part.function, get_mutation_target(evaluator)
        evaluators = [e for e in self._evaluators.values() if get_mutation_target(e) == target]
        groups = [CaseGroupResult(e, "public", task_result) for e in evaluators]
        failing = [g for g in groups if _needs_repair(g) and (is_quick or not g.mistake)]
        # The combined run's shortcuts are safe if it gave the same results as the isolated run.
        combined = self._combined_result.task_results.get(get_batch_name(function_id, "public"))
        allows_shortcuts = (
            combined is not None
            and combined.call_results == task_result.call_results
            and not part_result.code.is_full_run
        )
        request = ExecutionRequest(part_result.code, [], allows_shortcuts, part_result.substitutes)
        calls = evaluator.answer_key.get_calls(function_id, "public")
        client = MutantClient(evaluators, calls, request, self._run_request, _TIMEOUT_SECONDS)
        if not is_quick:
            search = RepairSearch(client, evaluators, [g.evaluator for g in failing], task_result)
            return {id: ("", locations) for id, locations in search.find_locations().items()}

        suspects = find_suspects(client, groups, failing)
        findings = {id: _suggest_lines([item.location]) for id, item in suspects.items()}
        # Only where several statements match equally well is a repair needed to choose one.
        if tied := {id: item for id, item in suspects.items() if len(item.statement_ids) > 1}:
            search = RepairSearch(
                client, evaluators, [self._evaluators[i] for i in tied], task_result
            )
            cleared_ids = set.intersection(*(item.cleared_ids for item in tied.values()))
            repairs = search.find_quick_locations(cleared_ids)
            findings |= {id: ("", locations) for id, locations in repairs.items()}
        return findings


def get_mutation_target(evaluator: PartEvaluator) -> tuple[str, ...]:
    """Return the part's function id and target definitions. Equal targets have equal mutants."""
    return evaluator.part.function, *evaluator.part.target_definitions


def is_mutable(evaluator: PartEvaluator) -> bool:
    """Return whether the part has code to mutate. A plot's mismatch already names its fault."""
    return bool(evaluator.part.target_definitions) and not evaluator.function.draws_plot


def _needs_repair(group: CaseGroupResult) -> bool:
    """Return whether `group` has wrong values, and no error or violation that has a location."""
    evaluator = group.evaluator
    if not is_mutable(evaluator) or evaluator.part.only_hidden or evaluator.conceals_expected:
        return False
    if group.task_result.fatal_error or group.has_correct_values:
        return False
    return not (group.violation or (group.error and group.error.location))


def _sanitize_location(location: SourceLocation, part_result: PartResult) -> SourceLocation | None:
    """Return the untrusted `location` with its text taken from the submission, if it exists there.

    Columns from a run with reference substitutes are dropped, since they could encode a secret.
    """
    verified = verify_location(location, part_result.code)
    if verified and location.columns and not part_result.substitutes:
        is_within_line = location.columns[0] < len(verified.source)
        return replace(verified, columns=location.columns) if is_within_line else verified
    return verified


def _suggest_lines(locations: list[SourceLocation]) -> _Finding:
    return f"Look first at {'these lines' if locations[1:] else 'this line'}:", locations


def _describe_repair(locations: list[SourceLocation]) -> str:
    if len(locations) > 1:
        position = "at each of these two places"
    else:
        position = "here" if locations[0].columns else "at or next to this line"
    return f"A small change {position} makes your result right in every public case:"
