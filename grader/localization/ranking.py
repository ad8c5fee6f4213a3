"""Uses the results of earlier mutants to choose the mutants to run next."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from heapq import nlargest
from operator import itemgetter

from grader.evaluation.evaluator import PartEvaluator
from grader.evaluation.outputs import extract_actual_value
from grader.localization.mutant_client import ResultsByCall
from grader.model.mutation import MUTATION_STAGES, MutationId, MutationStage, StatementId
from grader.model.results import CallResult, Mutant
from grader.values.codec import decode, encode_result

# The mutations that a second one is added to: this many at most, and so many even without a gain.
_MAX_FIRST_MUTATIONS = 7
_MAX_FIRST_MUTATIONS_WITHOUT_GAIN = 4
_MAX_EQUIVALENT_MUTANTS = 2  # among those with equal results

type MutationIds = tuple[MutationId, ...]


def get_rank(mutation_ids: MutationIds) -> tuple[int, ...]:
    """Return a sort key that puts the likeliest fault first.

    Within an operator the last site comes first, since an earlier step of a computation can
    compensate for a fault in a later one.
    """
    operator_rank = sum(operator_index for operator_index, _, _ in mutation_ids)
    return operator_rank, *(-mutation_index for _, _, mutation_index in mutation_ids)


class CandidateRanking:
    """The results of the mutants that have run, beside the original code's `baseline`."""

    def __init__(self, baseline: ResultsByCall) -> None:
        self.results: dict[MutationIds, ResultsByCall] = {}
        self._baseline = baseline
        self._statement_ids: dict[MutationIds, StatementId] = {}

    def add_mutant(self, mutant: Mutant, results: ResultsByCall) -> None:
        self.results[mutant.mutations] = results
        self._statement_ids.setdefault(mutant.mutations, mutant.statement_id)

    def find_irrelevant_statements(self, failing: list[PartEvaluator]) -> tuple[StatementId, ...]:
        """Return the statements whose mutants changed outputs, but none that `failing` grade."""
        if not failing[0].function.outputs:
            return ()

        @cache
        def encode_failing_outputs(result: CallResult) -> bytes:
            value = decode(result.value or b"")
            outputs = [extract_actual_value(result, value, e.function, e.part) for e in failing]
            return encode_result(outputs)

        effective, relevant = set(), set()
        for mutation_ids, statement_id in self._statement_ids.items():
            for call_index, result in self.results[mutation_ids].items():
                original = self._baseline[call_index]
                if not result.error and result != original:
                    effective.add(statement_id)
                    if encode_failing_outputs(result) != encode_failing_outputs(original):
                        relevant.add(statement_id)
        return tuple(sorted(effective - relevant))

    def select_first_mutations(
        self, compute_fitness: Callable[[int, CallResult], float]
    ) -> dict[MutationStage, list[MutationIds]]:
        """Return, for each stage, the single mutations to combine with that stage's mutations.

        `compute_fitness` rates one result, given its call index. Most repairing pairs contain the
        fittest single mutation. So only that one gets the larger stages, and it gets the largest
        two only if it is fitter than the original code.
        """
        all_gains = self._compute_gains(compute_fitness).items()
        gains = nlargest(_MAX_FIRST_MUTATIONS, all_gains, key=itemgetter(1))
        promising = [
            mutation_ids
            for index, (mutation_ids, gain) in enumerate(gains)
            if gain > 0 or index < _MAX_FIRST_MUTATIONS_WITHOUT_GAIN
        ]
        fittest = promising[:1]
        improving = [mutation_ids for mutation_ids, gain in gains[:1] if gain > 0]
        by_stage = promising, promising, fittest, fittest, improving, improving
        return dict(zip(MUTATION_STAGES, by_stage, strict=True))

    def _compute_gains(
        self, compute_fitness: Callable[[int, CallResult], float]
    ) -> dict[MutationIds, float]:
        """Return each single mutation's fitness minus the original code's, in order of rank."""
        gains: dict[MutationIds, float] = {}
        equivalent_counts = Counter[tuple[CallResult, ...]]()
        for mutation_ids in sorted(self.results, key=get_rank):
            results = self.results[mutation_ids]
            signature = tuple(results.values())
            equivalent_counts[signature] += 1
            is_redundant = equivalent_counts[signature] > _MAX_EQUIVALENT_MUTANTS
            if len(mutation_ids) == 1 and not is_redundant and not all(r.error for r in signature):
                gains[mutation_ids] = sum(
                    compute_fitness(index, result) - compute_fitness(index, self._baseline[index])
                    for index, result in results.items()
                )
        return gains
