"""Mutation testing of an assignment's cases: `build --audit`.

A mutant of the reference survives if it passes every case. It is listed only if some extra input
shows that it is not equivalent to the reference.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from typing import Any, NamedTuple
from warnings import catch_warnings

import numpy as np
from msgspec.structs import replace

from grader.authoring.answers import has_non_finite_values
from grader.authoring.builder import build_key
from grader.authoring.solutions import read_answer_forms
from grader.authoring.synthetic_submissions import make_reference_submission
from grader.evaluation.evaluator import PartEvaluator
from grader.evaluation.outputs import extract_actual_value
from grader.evaluation.results import evaluate_case
from grader.feedback.formatting import format_call, format_location, join_lines
from grader.grading.grader import Grader
from grader.localization.localizer import get_mutation_target, is_mutable
from grader.localization.mutant_client import MutantClient, ResultsByCall
from grader.model.answer_key import AnswerKey, Call
from grader.model.mutation import MUTATION_STAGES, MutantBatch, MutationId
from grader.model.request import ExecutionRequest, RequestRunner
from grader.model.results import CallResult, SourceLocation
from grader.model.workspace import Workspace
from grader.sandbox.plan import build_execution_plan
from grader.sandbox.pool import SandboxPool
from grader.sandbox.protection import detect_protection
from grader.util.text import join_with_and
from grader.values.codec import decode, encode, encode_result
lazy from grader.authoring.testing.audit import create_suite_audits

_MAX_REQUEST_COST = 12_000_000
_REQUEST_TIMEOUT_SECONDS = 60
_EDGE_CASE_SOURCE_COUNT = 2  # edge cases are derived from this many of the smallest calls
_MAX_LISTED_MUTANTS = 3  # on one line, after the first
_EXTRA_INPUT_SEED = "audit"


class SurvivingMutant(NamedTuple):
    location: SourceLocation
    description: str
    counterexample: str = ""  # a call on which it differs from the reference, if one is known


class _AuditCase(NamedTuple):
    evaluator: PartEvaluator
    call_index: int
    expected: bytes


def audit_cases(workspace: Workspace, key: AnswerKey) -> Iterator[str]:
    """Yield the paragraphs of the audit's report. `key` must include the hidden cases."""
    config, solution_files = workspace.config, workspace.read_solution_files()
    evaluators_by_target = defaultdict(list)
    for evaluator in Grader(key, config, workspace.assignment_directory).evaluators.values():
        if is_mutable(evaluator) and not evaluator.part.tests:
            evaluators_by_target[get_mutation_target(evaluator)].append(evaluator)
    extra_key = (
        build_key(workspace, solution_files, _EXTRA_INPUT_SEED) if evaluators_by_target else key
    )
    request = ExecutionRequest(
        make_reference_submission(key, read_answer_forms(workspace) | solution_files).code, []
    )
    plan = build_execution_plan(key, config, workspace.read_data_files())
    survivors: dict[MutationId, SurvivingMutant] = {}
    killed: set[MutationId] = set()
    incomplete_ids, unaudited_ids = [], []
    with (
        closing(SandboxPool(plan, detect_protection(), should_warm_up=True)) as pool,
        catch_warnings(action="ignore"),  # the author's checks get inputs that they do not expect
    ):
        for evaluators in evaluators_by_target.values():
            audit = _FunctionAudit(evaluators, extra_key, request, pool.run)
            survivors |= audit.find_survivors()
            killed |= audit.killed
            if not audit.client.is_complete:
                incomplete_ids += [evaluator.id for evaluator in evaluators]
        for suite_audit in create_suite_audits(workspace, key, pool.run) if key.test_suites else ():
            for survivor in suite_audit.find_survivors():
                location, description = survivor.locations[0], survivor.descriptions[0]
                survivors.setdefault(survivor.mutations[0], SurvivingMutant(location, description))
            killed |= suite_audit.killed
            if not suite_audit.client.is_complete:
                unaudited_ids.append(suite_audit.part_id)

    survivors_by_line = defaultdict(list)
    for mutation_id in sorted(survivors.keys() - killed):  # another function's cases may kill it
        location = (mutant := survivors[mutation_id]).location
        survivors_by_line[location.file, location.cell, location.line].append(mutant)
    yield from (_format_survivors(mutants) for _, mutants in sorted(survivors_by_line.items()))
    if incomplete_ids:
        yield f"Only some mutants ran for {join_with_and(incomplete_ids)}, whose calls are slow."
    if unaudited_ids:
        yield (
            f"Not all mutants ran for {join_with_and(unaudited_ids)}: a test is slow, starts a "
            "process, or fails on the reference when it runs by itself."
        )
    noun = "test" if key.test_suites else "case"
    if line_count := len(survivors_by_line):
        lines = f"{line_count} line{'s' * (line_count > 1)}"
        yield (
            f"Audit: mutants of {lines} survive every {noun}. Add a {noun} for each one "
            "that matters."
        )
    else:
        yield f"Audit: the {noun}s kill every mutant that was seen to change a result."


def _format_survivors(mutants: list[SurvivingMutant]) -> str:
    """Describe the first of the `mutants` of one line in full, and list the others."""
    location, _, counterexample = mutants[0]
    first, *others = dict.fromkeys(mutant.description for mutant in mutants)
    listing = "; ".join(others[:_MAX_LISTED_MUTANTS])
    if omitted := others[_MAX_LISTED_MUTANTS:]:
        listing += f", and {len(omitted)} more"
    paragraph = join_lines(
        format_location(replace(location, file=f"solutions/{location.file}")),
        f"This mutant passes every case, but changes a result: {first}"
        if counterexample
        else f"This mutant passes every test, and may or may not be equivalent: {first}",
        counterexample,
        listing and f"Others on this line: {listing}",
    )
    return paragraph + "\n"


class _FunctionAudit:
    """Audits the cases of `evaluators`, which share a function. `extra_key` has another seed."""

    def __init__(
        self,
        evaluators: list[PartEvaluator],
        extra_key: AnswerKey,
        base_request: ExecutionRequest,
        run_request: RequestRunner,
    ) -> None:
        self._evaluators = evaluators
        self._cases: list[_AuditCase] = []
        calls: list[Call] = []
        key, function_id = evaluators[0].answer_key, evaluators[0].part.function
        for visibility in evaluators[0].part.case_groups:
            self._cases += [
                _AuditCase(evaluator, len(calls) + case.call_index, case.value)
                for evaluator in evaluators
                for case in evaluator.part.case_groups[visibility].cases
            ]
            calls += key.get_calls(function_id, visibility)
        self._cases.sort(key=lambda case: calls[case.call_index].argument_bytes)
        smallest = list(dict.fromkeys(calls[case.call_index] for case in self._cases))
        extra_calls = [*_derive_edge_cases(call) for call in smallest[:_EDGE_CASE_SOURCE_COUNT]]
        extra_calls += extra_key.get_calls(function_id, "hidden")
        self._first_extra_index = len(calls)
        calls += [call for call in dict.fromkeys(extra_calls) if call not in calls]
        self.client = MutantClient(
            evaluators, calls, base_request, run_request, _REQUEST_TIMEOUT_SECONDS
        )
        self.killed: set[MutationId] = set()

    def find_survivors(self) -> dict[MutationId, SurvivingMutant]:
        """Return the mutants that pass every case but fail an extra input, and fill `killed`."""
        client, call_indices = self.client, _get_call_indices(self._cases)
        reference_batch = MutantBatch((), tuple(range(len(client.calls))))
        reference_results: ResultsByCall = {}
        survivor_ids = []
        # Most mutants are killed by the smallest case, and most others by the largest.
        for stage in MUTATION_STAGES:
            batches = [reference_batch, MutantBatch((), call_indices[:1], stage)]
            for mutant, results in client.run_batches(batches, _MAX_REQUEST_COST):
                if not mutant.mutations:
                    reference_results = results
                elif self._check_survival(mutant.mutations[0], results):
                    survivor_ids.append(mutant.mutations[0])
        for indices in filter(None, (call_indices[-1:], call_indices[1:-1])):
            batches = [MutantBatch((id,), indices) for id in survivor_ids]
            survivor_ids = [
                mutant.mutations[0]
                for mutant, results in client.run_batches(batches, _MAX_REQUEST_COST)
                if self._check_survival(mutant.mutations[0], results)
            ]

        extra_cases, survivors = list(self._create_extra_cases(reference_results)), {}
        # The first call doubles as the warm-up call, which has no budget and so must terminate.
        indices = call_indices[0], *_get_call_indices(extra_cases)
        batches = [MutantBatch((id,), indices) for id in survivor_ids]
        mutants = client.run_batches(batches, _MAX_REQUEST_COST, includes_descriptions=True)
        for mutant, results in mutants:
            if case := self._find_failing_case(extra_cases, results):
                survivors[mutant.mutations[0]] = SurvivingMutant(
                    mutant.locations[0],
                    mutant.descriptions[0],
                    format_call(case.evaluator.function, client.calls[case.call_index]),
                )
        return survivors

    def _check_survival(self, mutation_id: MutationId, results: ResultsByCall) -> bool:
        """Return whether `results` pass their cases. If not, add `mutation_id` to `killed`."""
        if self._find_failing_case(self._cases, results):
            self.killed.add(mutation_id)
            return False
        return True

    def _find_failing_case(
        self, cases: list[_AuditCase], results: ResultsByCall
    ) -> _AuditCase | None:
        for case in cases:
            if result := results.get(case.call_index):
                call = self.client.calls[case.call_index]
                if not evaluate_case(case.evaluator, call, case.expected, result).passed:
                    return case
        return None

    def _create_extra_cases(self, reference_results: ResultsByCall) -> Iterator[_AuditCase]:
        """Yield a case for each extra input on which the reference returns a valid result."""
        for call_index in range(self._first_extra_index, len(reference_results)):
            for evaluator in self._evaluators:
                if expected := _encode_expected_value(evaluator, reference_results[call_index]):
                    case = _AuditCase(evaluator, call_index, expected)
                    if not self._find_failing_case([case], reference_results):
                        yield case


def _encode_expected_value(evaluator: PartEvaluator, result: CallResult) -> bytes | None:
    if not result.value:
        return None
    value = extract_actual_value(result, decode(result.value), evaluator.function, evaluator.part)
    return None if has_non_finite_values(value) else encode_result(value)


def _get_call_indices(cases: list[_AuditCase]) -> tuple[int, ...]:
    return tuple(dict.fromkeys(case.call_index for case in cases))


def _derive_edge_cases(call: Call) -> Iterator[Call]:
    """Yield variants of `call` with what random inputs lack: zeros, a tie, one row, no rows."""
    values = list(map(decode, call.arguments))
    variants = [
        [*values[:index], transform(value), *values[index + 1 :]]
        for transform in (_fill_with_zeros, _duplicate_first_item)
        for index, value in enumerate(values)
    ]
    row_counts = (1,) if any(isinstance(value, np.ndarray) for value in values) else (1, 0)
    for length in dict.fromkeys(len(value) for value in values if _has_rows(value)):
        for count in row_counts:
            variants.append([v[:count] if _has_rows(v) and len(v) == length else v for v in values])
    return (replace(call, arguments=tuple(map(encode, arguments))) for arguments in variants)


def _has_rows(value: Any) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _fill_with_zeros(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return np.zeros_like(value)
    return type(value)(0) if isinstance(value, int | float | np.number) else value


def _duplicate_first_item(value: Any) -> Any:
    """Return `value` with its second item replaced by its first."""
    if not _has_rows(value) or len(value) < 2:
        return value
    order = [0, 0, *range(2, len(value))]
    return value[order] if isinstance(value, np.ndarray) else type(value)(value[i] for i in order)
