"""Mutation testing of an assignment's ordinary tests.

Tests have no generator of further inputs, so a surviving mutant may be equivalent to the reference.
Only the stages with the likeliest faults run, where that is rare.
"""

from grader.authoring.testing.verify import make_reference, run_tests
from grader.evaluation.tests import MAX_OUTCOME_BYTES, SuiteResult
from grader.localization.mutant_client import MutantClient, ResultsByCall
from grader.model.answer_key import AnswerKey, Call
from grader.model.mutation import MUTATION_STAGES, MutantBatch, MutationId
from grader.model.request import ExecutionRequest, RequestRunner
from grader.model.results import Mutant, TaskResult
from grader.model.workspace import Workspace
from grader.values.codec import encode

_STAGES = MUTATION_STAGES[:2]
_MAX_REQUEST_COST = 12_000_000
_REQUEST_TIMEOUT_SECONDS = 60


class SuiteAudit:
    """Runs mutants of the functions that one part grades against its tests."""

    def __init__(self, reference_result: SuiteResult, run_request: RequestRunner) -> None:
        self._result, self.part_id = reference_result, reference_result.evaluator.id
        self.client = MutantClient(
            [reference_result.evaluator],
            [
                Call((encode(test.spec.id),), max_result_bytes=MAX_OUTCOME_BYTES)
                for test in reference_result.tests
            ],
            ExecutionRequest(reference_result.code, []),
            run_request,
            _REQUEST_TIMEOUT_SECONDS,
        )
        self.killed: set[MutationId] = set()

    def find_survivors(self) -> list[Mutant]:
        """Return the mutants that pass every test, with their descriptions, and fill `killed`."""
        client, indices = self.client, tuple(range(len(self.client.calls)))
        # A test that needs an earlier one, or a subprocess, fails here on the original code.
        baseline = client.run_batches([MutantBatch((), indices)], _MAX_REQUEST_COST)
        if not (baseline and self._passes_tests(baseline[0][1])):
            client.is_complete = False
            return []
        batches = [MutantBatch((), indices, stage) for stage in _STAGES]
        survivors = []
        for mutant, results in client.run_batches(batches, _MAX_REQUEST_COST):
            if self._passes_tests(results):
                survivors.append(MutantBatch(mutant.mutations, indices[:1]))
            else:
                self.killed.add(mutant.mutations[0])
        mutants = client.run_batches(survivors, _MAX_REQUEST_COST, includes_descriptions=True)
        return [mutant for mutant, _ in mutants]

    def _passes_tests(self, results: ResultsByCall) -> bool:
        reference = self._result
        tests = ((reference.tests[index], result) for index, result in results.items())
        return all(
            reference.evaluator.evaluate_test(
                test.spec, test.visibility, TaskResult((result,)), reference.includes_hidden
            ).passed
            for test, result in tests
        )


def create_suite_audits(
    workspace: Workspace, key: AnswerKey, run_request: RequestRunner
) -> list[SuiteAudit]:
    """Return an audit for each part with tests that grades a function or class of the reference."""
    reference = make_reference(workspace, key, workspace.read_solution_files())
    mutable_ids = {id for id in reference.implemented if key.definitions[id].kind != "variable"}
    return [
        SuiteAudit(result, run_request)
        for result in run_tests(workspace, key, reference, run_request)
        if not mutable_ids.isdisjoint(result.evaluator.part.target_definitions)
    ]
