"""Generate-and-validate search for one or two mutations that make a function pass its cases.

Each mutant is screened on one or two public cases. Those that pass are validated on all of them.
"""

from functools import cache

from msgspec.structs import replace

from grader.evaluation.evaluator import PartEvaluator
from grader.evaluation.results import CaseGroupResult, evaluate_case
from grader.localization.mutant_client import MutantClient, ResultsByCall
from grader.localization.ranking import CandidateRanking, MutationIds, get_rank
from grader.model.mutation import MUTATION_STAGES, MutantBatch, OperatorGroup, StatementId
from grader.model.results import CallResult, Mutant, SourceLocation, TaskResult

# Cost is counted roughly in executed lines. A million take about half a second.
_MAX_STAGE_COST = 1_500_000
_MAX_VALIDATION_COST = 1_500_000
_MAX_PAIRS_COST = 1_000_000
_MAX_TOTAL_COST = 3_000_000  # above this, no further stage starts
_MAX_TOTAL_COST_BEFORE_PAIRS = 1_200_000
_MAX_QUICK_COST = 35_000
_QUICK_STAGES: tuple[OperatorGroup, ...] = ("correction", "replacement")
_MAX_VALIDATED_MUTANTS = 150  # in each stage
_SMALL_CALL_BYTES = 600
_SHORT_RESULT_BYTES = 8  # such as a boolean or a small integer


class RepairSearch:
    """Searches for repairs of one function.

    Args:
        client: Runs the function's mutants on its public calls.
        evaluators: All parts that grade the function. A repair must not break any of them.
        failing: Those of `evaluators` to repair.
        task_result: The original code's results on the public calls.
    """

    def __init__(
        self,
        client: MutantClient,
        evaluators: list[PartEvaluator],
        failing: list[PartEvaluator],
        task_result: TaskResult,
    ) -> None:
        self._client, self._evaluators, self._unrepaired = client, evaluators, failing
        self._expected_values = {
            e.id: {case.call_index: case.value for case in e.part.case_groups["public"].cases}
            for e in evaluators
        }
        self._baseline = dict(enumerate(task_result.call_results))
        self._modified_parameters = {*r.modified_parameters for r in task_result.call_results}
        self._ranking = CandidateRanking(self._baseline)
        self._repairs: list[tuple[Mutant, set[str]]] = []  # each with the ids of its passing parts
        self._is_correct = cache(self._check_result)  # many mutants return equal results

    def find_locations(self) -> dict[str, tuple[SourceLocation, ...]]:
        """Return the locations of the best repair of each part, by part id."""
        for stage in MUTATION_STAGES:
            if self._unrepaired and self._client.total_cost < _MAX_TOTAL_COST:
                batch = self._create_batch((), self._baseline, stage)
                if stage in ("insertion", "term"):  # by far the largest stages
                    irrelevant = self._ranking.find_irrelevant_statements(self._unrepaired)
                    batch = replace(batch, excluded_statements=irrelevant)
                self._screen_mutants([batch], _MAX_STAGE_COST)
        if self._unrepaired and self._client.total_cost < _MAX_TOTAL_COST_BEFORE_PAIRS:
            first_mutations = self._ranking.select_first_mutations(cache(self._compute_fitness))
            batches = [
                self._create_batch(mutation_ids, self._ranking.results[mutation_ids], stage)
                for stage, candidates in first_mutations.items()
                for mutation_ids in candidates
            ]
            self._screen_mutants(batches, _MAX_PAIRS_COST)
        return self._select_locations()

    def find_quick_locations(
        self, excluded_statements: set[StatementId]
    ) -> dict[str, tuple[SourceLocation, ...]]:
        """Like `find_locations`, but try only about a hundred of the likeliest mutants."""
        excluded = tuple(sorted(excluded_statements))
        batches = [self._create_batch((), self._baseline, stage) for stage in _QUICK_STAGES]
        batches = [replace(batch, excluded_statements=excluded) for batch in batches]
        self._screen_mutants(batches, _MAX_QUICK_COST)
        return self._select_locations()

    def _select_locations(self) -> dict[str, tuple[SourceLocation, ...]]:
        """Prefer the fewest mutations, then the most passing parts, then the likeliest operator."""
        locations: dict[str, tuple[SourceLocation, ...]] = {}
        for mutant, part_ids in sorted(self._repairs, key=lambda repair: _rank_repair(*repair)):
            locations = dict.fromkeys(part_ids, mutant.locations) | locations
        return locations

    def _create_batch(
        self, mutation_ids: MutationIds, results: ResultsByCall, stage: OperatorGroup
    ) -> MutantBatch:
        """Screen on a call that fails in `results`, and then perhaps on one that passes."""
        failure_counts = {
            index: len(self._unrepaired) - self._count_correct_parts(index, result)
            for index, result in results.items()
        }

        def rank_by_size(call_index: int) -> int:
            """Prefer the largest small call, which best exposes a fault, then the cheapest."""
            size = self._client.calls[call_index].argument_bytes
            return -size if size < _SMALL_CALL_BYTES else size

        first = min(failure_counts, key=lambda i: (-failure_counts[i], rank_by_size(i)))
        others = {*self._expected_values[e.id] for e in self._unrepaired} - {first}
        call_indices: tuple[int, ...] = (first,)
        # If a result has few possible values, many mutants pass a single case by chance.
        if others and len(self._baseline[first].value or b"") < _SHORT_RESULT_BYTES:
            second = min(others, key=lambda i: (failure_counts.get(i, 0), rank_by_size(i)))
            if self._client.calls[second].argument_bytes < _SMALL_CALL_BYTES:
                call_indices = first, second
        return MutantBatch(mutation_ids, call_indices, stage, skips_unchanged=True)

    def _screen_mutants(self, batches: list[MutantBatch], max_cost: int) -> None:
        """Run `batches`, and validate the mutants that pass their calls for some part."""
        candidates = []
        for mutant, results in self._client.run_batches(batches, max_cost):
            self._ranking.add_mutant(mutant, results)
            if part_count := sum(self._passes_cases(e, results) for e in self._unrepaired):
                candidates.append((-part_count, get_rank(mutant.mutations), mutant.mutations))
        if best := sorted(candidates)[:_MAX_VALIDATED_MUTANTS]:
            self._validate_mutants([mutation_ids for _, _, mutation_ids in best])

    def _validate_mutants(self, candidates: list[MutationIds]) -> None:
        """Run `candidates` on all calls, and record those that repair a part and break none.

        The original code runs first, so that a flaky failure does not count as repaired.
        """
        all_calls = tuple(range(len(self._client.calls)))
        batches = [MutantBatch(mutation_ids, all_calls) for mutation_ids in ((), *candidates)]
        passing_before = set(self._expected_values)
        for mutant, results in self._client.run_batches(batches, _MAX_VALIDATION_COST):
            if tuple(results) != all_calls:
                continue
            passing = {e.id for e in self._evaluators if self._passes_part(e, results)}
            if not mutant.mutations:
                passing_before = passing
            elif passing > passing_before and len(mutant.locations) == len(mutant.mutations):
                self._repairs.append((mutant, passing))
                self._unrepaired = [e for e in self._unrepaired if e.id not in passing]
            else:
                self._ranking.add_mutant(mutant, results)

    def _compute_fitness(self, call_index: int, result: CallResult) -> float:
        """Return 1 for each unrepaired part for which `result` is correct, and less if near."""
        return sum(
            self._is_correct(e, call_index, result)
            or e.compute_partial_fitness(result, self._expected_values[e.id][call_index])
            for e in self._unrepaired
        )

    def _count_correct_parts(self, call_index: int, result: CallResult) -> int:
        """Return the number of unrepaired parts for which `result` is correct."""
        return sum(self._is_correct(e, call_index, result) for e in self._unrepaired)

    def _check_result(self, evaluator: PartEvaluator, call_index: int, result: CallResult) -> bool:
        """Return whether `result` is correct, and modifies no argument that the original kept."""
        if (expected := self._expected_values[evaluator.id].get(call_index)) is None:
            return True  # the call belongs to another part
        if not self._modified_parameters.issuperset(result.modified_parameters):
            return False
        return evaluate_case(evaluator, self._client.calls[call_index], expected, result).is_correct

    def _passes_cases(self, evaluator: PartEvaluator, results: ResultsByCall) -> bool:
        if self._expected_values[evaluator.id].keys().isdisjoint(results):
            return False
        return all(self._is_correct(evaluator, *item) for item in results.items())

    def _passes_part(self, evaluator: PartEvaluator, results: ResultsByCall) -> bool:
        """Return whether `results`, which cover all calls, pass the cases and the metrics."""
        if not self._passes_cases(evaluator, results):
            return False
        if not evaluator.part.metrics:
            return True
        group = CaseGroupResult(evaluator, "public", TaskResult(tuple(results.values())))
        return all(metric.passed for metric in group.metrics)


def _rank_repair(mutant: Mutant, part_ids: set[str]) -> tuple[int, ...]:
    return len(mutant.mutations), -len(part_ids), *get_rank(mutant.mutations)
