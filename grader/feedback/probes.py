"""Probes: additional calls of a failed function that only inform the diagnosis."""

from functools import cached_property
from itertools import combinations, count
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from grader.evaluation.results import CaseGroupResult, CaseResult, PartResult, evaluate_case
from grader.model.answer_key import Call, CallBatch
from grader.model.request import ExecutionRequest, RequestRunner, Task
from grader.model.results import CallTrace, SourceLocation, TaskResult
from grader.values.codec import decode, encode

_TIMEOUT_FRACTION = 0.2  # of `limits.cpu_seconds`
_MAX_COLUMN_CASES = 2
_MAX_FLAT_ARGUMENTS = 3
_MAX_ARGUMENT_BYTES = 100_000


class ColumnProbe(NamedTuple):
    """A rerun of `cases` with the 1-D arrays at `argument_indexes` reshaped to columns."""

    argument_indexes: tuple[int, ...]
    cases: list[CaseResult]


def select_example_case(group: CaseGroupResult) -> CaseResult:
    """Return the case to show: the aborted one, else the smallest that raised, else that failed."""
    if group.task_result.fatal_error:
        call = group.calls[min(group.task_result.completed_call_count, len(group.calls) - 1)]
        return next((c for c in group.case_results if c.call == call), group.case_results[0])
    cases = group.failed_cases or group.case_results
    if group.evaluator.function.draws_plot:  # the first, whose picture the report shows
        return min(cases, key=lambda case: (case.is_correct, not case.error))
    return min(cases, key=lambda case: (case.is_correct, not case.error, case.call.argument_bytes))


class ProbeRunner:
    """Runs all probes for `group`, a member of `part_result`, in one request on first use."""

    def __init__(
        self, run_request: RequestRunner, part_result: PartResult, group: CaseGroupResult
    ) -> None:
        self._run_request, self._part_result, self._group = run_request, part_result, group

    @property
    def trace(self) -> CallTrace | None:
        """The trace of the example case."""
        return self._task_result[0].trace

    def find_required_columns(self) -> ColumnProbe | None:
        """Return the first column probe on which the function is correct."""
        evaluator, call_indexes = self._group.evaluator, count(1)
        for probe in self._column_probes:
            call_results = [self._task_result[next(call_indexes)] for _ in probe.cases]
            if all(
                evaluate_case(evaluator, case.call, case.expected, call_result).is_correct
                for case, call_result in zip(probe.cases, call_results, strict=True)
            ):
                return probe
        return None

    def find_modifying_line(self) -> SourceLocation | None:
        """Return the line that first modifies an argument, in the smallest case where one is."""
        calls = [c.call for c in self._group.case_results if c.call_result.modified_parameters]
        call = min(calls, key=lambda call: call.argument_bytes)
        trace = self._run_calls([replace(call, traced=True, watches_arguments=True)])[0].trace
        return trace.modifying_line if trace else None

    @cached_property
    def _task_result(self) -> TaskResult:
        """The results of the traced example case, and then of the column probes."""
        group = self._group
        if group.task_result.fatal_error:
            return group.task_result
        calls = [replace(select_example_case(group).call, traced=True)]
        for probe in self._column_probes:
            calls += [_reshape_arguments(case.call, probe.argument_indexes) for case in probe.cases]
        return self._run_calls(calls)

    def _run_calls(self, calls: list[Call]) -> TaskResult:
        group, part_result = self._group, self._part_result
        function_id = group.evaluator.part.function
        task = Task(
            "probes",
            function_id,
            _TIMEOUT_FRACTION * group.evaluator.config.limits.cpu_seconds,
            is_hidden=group.visibility == "hidden",
            is_scored=False,
            call_batch=CallBatch(function_id, calls),
        )
        request = ExecutionRequest(
            part_result.code, [task], allows_shortcuts=True, substitutes=part_result.substitutes
        )
        return self._run_request(request).task_results[task.name]

    @cached_property
    def _column_probes(self) -> list[ColumnProbe]:
        if self._group.evaluator.function.is_helper:
            return []
        cases = [c for c in self._group.case_results if c.call.argument_bytes < _MAX_ARGUMENT_BYTES]
        indexes = next(filter(None, map(_find_flat_arguments, cases)), [])[:_MAX_FLAT_ARGUMENTS]
        cases = [case for case in cases if set(indexes) <= set(_find_flat_arguments(case))]
        cases = cases[:_MAX_COLUMN_CASES]
        if any(case.is_correct for case in cases):
            return []
        return [
            ColumnProbe(subset, cases)
            for size in range(1, len(indexes) + 1)
            for subset in combinations(indexes, size)
        ]


def _find_flat_arguments(case: CaseResult) -> list[int]:
    """Return the indexes of the arguments that are 1-D arrays with several elements."""
    return [
        index
        for index, argument in enumerate(map(decode, case.call.arguments))
        if isinstance(argument, np.ndarray) and argument.ndim == 1 and argument.size > 1
    ]


def _reshape_arguments(call: Call, indexes: tuple[int, ...]) -> Call:
    arguments = (
        encode(decode(argument)[:, np.newaxis]) if index in indexes else argument
        for index, argument in enumerate(call.arguments)
    )
    return replace(call, arguments=tuple(arguments))
