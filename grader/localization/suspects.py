"""Ranks statements by how well their influence matches the wrong results of a named mistake.

This is mutation-based fault localization with one or two mutants for each term. It costs a small
fraction of a repair search, and also finds a line where no small change is a repair.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from grader.checks.numeric import to_numeric_array
from grader.evaluation.results import CaseGroupResult, CaseResult, evaluate_case
from grader.localization.mutant_client import MutantClient, ResultsByCall
from grader.model.answer_key import Call
from grader.model.mutation import MutantBatch, StatementId
from grader.model.results import SourceLocation
from grader.values.codec import decode, encode_result

_MAX_COST = 100_000
_MAX_CALLS = 6  # of each part


class Suspects(NamedTuple):
    """The result for one part."""

    location: SourceLocation  # in the last of `statement_ids`, which is nearest to the result
    statement_ids: set[StatementId]  # the statements that match best
    cleared_ids: set[StatementId]  # the other statements that were perturbed


def find_suspects(
    client: MutantClient, groups: list[CaseGroupResult], failing: list[CaseGroupResult]
) -> dict[str, Suspects]:
    """Return the suspects of each part in `failing`, by part id, if it has any.

    `groups` are the public results of all parts that grade the function. A suspect changes the
    most wrong results of a part, and then the fewest right ones, of that part and of right parts.
    """
    call_indexes = tuple(dict.fromkeys(*_select_calls(group) for group in failing))
    mutants = [
        (mutant, results)
        for mutant, results in client.run_batches(
            [MutantBatch((), call_indexes, "perturbation")], _MAX_COST
        )
        if mutant.locations and tuple(results) == call_indexes
    ]
    right = [group for group in groups if group.has_correct_values]
    suspects = {}
    for group in failing:
        scores = [
            (_count_changed_cases(group, results), -_count_broken_cases([group, *right], results))
            for _, results in mutants
        ]
        best_score = max(scores, default=(0, 0))
        if best_score[0]:
            best = [mutants[index][0] for index, score in enumerate(scores) if score == best_score]
            # Sites are in preorder, so the first of a statement has the widest span.
            last = next(m for m in best if m.statement_id == best[-1].statement_id)
            best_ids = {mutant.statement_id for mutant in best}
            cleared_ids = {mutant.statement_id for mutant, _ in mutants} - best_ids
            suspects[group.evaluator.id] = Suspects(last.locations[0], best_ids, cleared_ids)
    return suspects


def _get_cases(group: CaseGroupResult) -> dict[int, CaseResult]:
    indexes = (case.call_index for case in group.case_group.cases)
    return dict(zip(indexes, group.case_results, strict=True))


def _select_calls(group: CaseGroupResult) -> list[int]:
    """Return a small wrong and a small right call for each set of arguments that are zero.

    A zero switches terms off, so such calls tell the terms apart.
    """
    indexes: dict[tuple[bool, ...], int] = {}
    cases = _get_cases(group).items()
    for index, case in sorted(cases, key=lambda item: item[1].call.argument_bytes):
        indexes.setdefault((case.is_correct, *_find_zero_arguments(case.call)), index)
    return [indexes[key] for key in sorted(indexes)[:_MAX_CALLS]]


@lru_cache(256)
def _find_zero_arguments(call: Call) -> list[bool]:
    arrays = (to_numeric_array(decode(argument)) for argument in call.arguments)
    return [array is not None and not array.any() for array in arrays]


def _evaluate_mutant(
    group: CaseGroupResult, results: ResultsByCall, is_correct: bool
) -> Iterator[tuple[CaseResult, CaseResult]]:
    """Pair each right, or each wrong, case of `group` with its result in a mutant's `results`."""
    for index, case in _get_cases(group).items():
        if case.is_correct == is_correct and index in results:
            yield case, evaluate_case(group.evaluator, case.call, case.expected, results[index])


def _count_changed_cases(group: CaseGroupResult, results: ResultsByCall) -> int:
    return sum(
        not mutated.error and encode_result(mutated.actual) != encode_result(original.actual)
        for original, mutated in _evaluate_mutant(group, results, is_correct=False)
    )


def _count_broken_cases(groups: list[CaseGroupResult], results: ResultsByCall) -> int:
    pairs = (*_evaluate_mutant(group, results, is_correct=True) for group in groups)
    return sum(not mutated.is_correct for _, mutated in pairs)
