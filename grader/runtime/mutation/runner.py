"""Runs the mutants of a `MutationRequest` and records their results, without judging them.

Cost is a reproducible substitute for CPU time. Its unit is about one executed line.
"""

import ast
from collections.abc import Iterator
from typing import Any

from grader.model.answer_key import Call
from grader.model.mutation import (
    MAX_MUTANT_RESULT_BYTES,
    MutantBatch,
    MutationId,
    MutationRequest,
    StatementId,
)
from grader.model.results import CallResult, ExecutionError, Mutant, MutationResult
from grader.runtime.calls import run_call
from grader.runtime.mutation.budget import ExecutionBudget
from grader.runtime.mutation.coverage import CoverageTracer
from grader.runtime.mutation.functions import describe_mutation
from grader.runtime.mutation.insertion_operators import insert_array_operation
from grader.runtime.mutation.operators import MUTATION_OPERATORS
from grader.runtime.mutation.target import MutationTarget
from grader.values.codec import encode_result

# The limits for one call of the original code.
_MAX_BASELINE_LINES = 400_000
_MAX_BASELINE_VALUE_BYTES = 50_000_000
# A mutant may use this multiple of what the original code used, plus a margin.
_BUDGET_FACTOR = 4
_LINE_MARGIN = 600
_LINE_MARGIN_WITHOUT_EARLY_EXIT = 100_000
_VALUE_BYTES_MARGIN = 200_000
_LIBRARY_CALL_MARGIN = 20_000

_COST_PER_CALL = 80
_COST_PER_COMPILED_NODE = 2
_COST_PER_LIBRARY_CALL = 4
_ARGUMENT_BYTES_PER_COST = 200
_SMALL_VALUE_BYTES = 20_000  # a line costs one unit more for each multiple of this in the arguments
_RECORD_OVERHEAD_BYTES = 100


class MutantRunner:
    """Serves one `request` on `target`. The request's call indices refer to `calls`."""

    def __init__(self, target: MutationTarget, calls: list[Call], request: MutationRequest) -> None:
        self._target, self._calls, self._request = target, calls, request
        self._cost = self._reply_bytes = 0
        self._result_indices: dict[CallResult, int] = {}
        self._baselines: dict[int, ExecutionBudget] = {}  # the original code's usage, by call index
        self._max_baseline_bytes = max(call.argument_bytes for call in calls)

    def run_batches(self) -> MutationResult:
        """Run the batches in order, until `max_cost` or the size limit of the reply is reached."""
        batches = self._request.batches
        for call_index in sorted({*batch.call_indices for batch in batches}):
            self._measure_baseline(call_index)
        mutants: list[Mutant] = []
        for batch in batches:
            if not self._is_exhausted:
                mutants += self._run_stage(batch) if batch.stage else self._run_single(batch)
        return MutationResult(
            tuple(self._result_indices), tuple(mutants), self._cost, not self._is_exhausted
        )

    @property
    def _is_exhausted(self) -> bool:
        return self._cost >= self._request.max_cost or self._reply_bytes >= MAX_MUTANT_RESULT_BYTES

    def _measure_baseline(self, call_index: int) -> None:
        if self._is_exhausted:
            return
        self._baselines[call_index] = budget = ExecutionBudget(
            self._target.sources, _MAX_BASELINE_LINES, _MAX_BASELINE_VALUE_BYTES
        )
        self._target.activate_mutant(())
        result = self._run_call(call_index, budget)
        self._max_baseline_bytes = max(self._max_baseline_bytes, len(result.value or b""))

    def _run_single(self, batch: MutantBatch) -> Iterator[Mutant]:
        """Run the one mutant that `batch` names on all of its calls, and report its locations."""
        if results := list(self._run_mutant(batch.mutation_ids, batch.call_indices)):
            mutations = list(map(self._target.get_mutation, batch.mutation_ids))
            described = mutations if self._request.includes_descriptions else []
            yield Mutant(
                batch.mutation_ids,
                batch.call_indices,
                tuple(map(self._intern_result, results)),
                locations=tuple(function.get_location(m) for function, m in mutations),
                descriptions=tuple(describe_mutation(m) for _, m in described),
            )

    def _run_stage(self, batch: MutantBatch) -> Iterator[Mutant]:
        """Run one mutant for each mutation of `batch.stage`, up to its first call that raises."""
        coverage = CoverageTracer(
            self._target.sources,
            self._target.mutable_functions.values(),
            _MAX_BASELINE_LINES,
            _MAX_BASELINE_VALUE_BYTES,
        )
        traced_calls = batch.call_indices[:1] if batch.skips_unchanged else tuple(self._baselines)
        unchanged = list(self._run_mutant(batch.mutation_ids, traced_calls, coverage))[:1]
        for mutation_id, statement_id in _select_mutations(batch, coverage):
            if self._is_exhausted:
                return
            mutation_ids, results = (*batch.mutation_ids, mutation_id), []
            for result in self._run_mutant(mutation_ids, batch.call_indices):
                results.append(result)
                if batch.skips_unchanged and results == unchanged:
                    results.clear()
                if not results or result.error:
                    break
            if results:
                self._reply_bytes += _RECORD_OVERHEAD_BYTES
                indices = tuple(map(self._intern_result, results))
                function, mutation = self._target.get_mutation(mutation_id)
                is_located = batch.stage == "perturbation"
                yield Mutant(
                    mutation_ids,
                    batch.call_indices[: len(results)],
                    indices,
                    statement_id,
                    (function.get_location(mutation),) if is_located else (),
                )

    def _run_mutant(
        self,
        mutation_ids: tuple[MutationId, ...],
        call_indices: tuple[int, ...],
        coverage: CoverageTracer | None = None,
    ) -> Iterator[CallResult]:
        """Yield the result of each call, or nothing if the mutant does not compile."""
        is_valid = self._target.activate_mutant(mutation_ids)
        node_count = sum(function.node_count for function in self._target.active_mutations)
        self._cost += _COST_PER_COMPILED_NODE * node_count
        for call_index in call_indices if is_valid else ():
            yield self._run_call(call_index, coverage or self._create_budget(call_index))

    def _create_budget(self, call_index: int) -> ExecutionBudget:
        # Without a misplaced return or break, a correct for loop can run far longer.
        changes_early_exit = any(
            isinstance(mutation.site.node, ast.Return | ast.Break) and not function.has_while_loop
            for function, mutations in self._target.active_mutations.items()
            for mutation in mutations
        )
        line_margin = _LINE_MARGIN_WITHOUT_EARLY_EXIT if changes_early_exit else _LINE_MARGIN
        baseline = self._baselines[call_index]
        value_bytes = baseline.peak_value_bytes + 10 * self._calls[call_index].argument_bytes
        return ExecutionBudget(
            self._target.sources,
            max_lines=_BUDGET_FACTOR * baseline.line_count + line_margin,
            max_value_bytes=_BUDGET_FACTOR * value_bytes + _VALUE_BYTES_MARGIN,
            max_library_calls=_BUDGET_FACTOR * baseline.library_call_count + _LIBRARY_CALL_MARGIN,
        )

    def _run_call(self, call_index: int, budget: ExecutionBudget) -> CallResult:
        """Call the active mutant within `budget`, and add the call's cost."""
        target, call = self._target, self._calls[call_index]
        exception_types: list[str] = []

        def call_with_budget(*arguments: Any, **keywords: Any) -> Any:
            try:
                with budget:
                    return target.callable(*arguments, **keywords)
            except BaseException as error:  # only the type is compared; a traceback is slow
                exception_types.extend(cls.__name__ for cls in type(error).__mro__)

        result = run_call(call_with_budget, target.function, call, target.sources)
        # The number of calls inside a library depends on its caches, so charge the baseline's.
        library_cost = _COST_PER_LIBRARY_CALL * self._baselines[call_index].library_call_count
        size = call.argument_bytes
        self._cost += _COST_PER_CALL + size // _ARGUMENT_BYTES_PER_COST
        self._cost += (budget.line_count + library_cost) * (1 + size // _SMALL_VALUE_BYTES)
        if exception_types:
            error = ExecutionError("raised", "", exception_types=tuple(exception_types))
            return CallResult(error=error)
        return result

    def _intern_result(self, result: CallResult) -> int:
        """Return the index of `result` in the reply. An oversized value is replaced by None."""
        size = len(result.value or b"") + sum(map(len, result.final_arguments))
        if size > max(_SMALL_VALUE_BYTES, 10 * self._max_baseline_bytes):
            result, size = CallResult(encode_result(None)), 0
        if result not in self._result_indices:
            self._reply_bytes += size + _RECORD_OVERHEAD_BYTES
        return self._result_indices.setdefault(result, len(self._result_indices))


def _select_mutations(
    batch: MutantBatch, coverage: CoverageTracer
) -> Iterator[tuple[MutationId, StatementId]]:
    """Yield the mutations of `batch.stage` that change a covered statement, or move or add one."""
    for operator_index, (stage, operator) in enumerate(MUTATION_OPERATORS):
        if stage != batch.stage or (operator is insert_array_operation and not coverage.has_arrays):
            continue
        for function, covered_lines in coverage.covered_lines.items():
            for mutation_index, mutation in enumerate(function.get_mutations(operator_index)):
                statement = mutation.site.statement
                lines = range(statement.lineno, statement.end_lineno + 1)
                mutation_id = operator_index, function.id, mutation_index
                statement_id = function.id, statement.lineno
                if (
                    (mutation.description or not covered_lines.isdisjoint(lines))
                    and mutation_id not in batch.mutation_ids
                    and statement_id not in batch.excluded_statements
                ):
                    yield mutation_id, statement_id
