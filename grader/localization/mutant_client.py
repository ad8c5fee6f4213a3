"""The grader's side of mutation: sends batches of mutants to the sandbox, and unpacks replies."""

from collections import defaultdict

from msgspec.structs import replace

from grader.analysis.code_lines import normalize_code_lines
from grader.analysis.definitions import find_definitions
from grader.analysis.names import normalize_name
from grader.analysis.notebook import read_code_cells
from grader.evaluation.evaluator import PartEvaluator
from grader.model.answer_key import Call, CallBatch
from grader.model.mutation import MutantBatch, MutationRequest
from grader.model.request import ExecutionRequest, RequestRunner, Task
from grader.model.results import CallResult, Mutant, MutationResult

type ResultsByCall = dict[int, CallResult]  # by call index


class MutantClient:
    """Runs mutants of the function that `evaluators` share.

    Args:
        evaluators: The parts that grade the function.
        calls: The calls that a batch's `call_indices` refer to.
        base_request: How to load the code. Its tasks are replaced.
        run_request: Runs a request in the sandbox.
        timeout_seconds: The limit for each `run_batches`.

    Attributes:
        total_cost: The cost of all batches so far.
        is_complete: Whether every batch so far ran to its end.
    """

    def __init__(
        self,
        evaluators: list[PartEvaluator],
        calls: list[Call],
        base_request: ExecutionRequest,
        run_request: RequestRunner,
        timeout_seconds: float,
    ) -> None:
        self.calls = calls
        self._function_id = evaluators[0].part.function
        self._request_template = _create_request_template(evaluators)
        self._base_request, self._run_request = base_request, run_request
        self._timeout_seconds = timeout_seconds
        self._has_failed = False
        self.total_cost, self.is_complete = 0, True

    def run_batches(
        self, batches: list[MutantBatch], max_cost: int, includes_descriptions: bool = False
    ) -> list[tuple[Mutant, ResultsByCall]]:
        """Return each mutant of `batches` that ran within `max_cost`, with its results.

        After a crash or a timeout of the sandboxed process, nothing runs any more.
        """
        if self._has_failed or not batches:
            return []
        request = replace(
            self._request_template,
            batches=batches,
            max_cost=max_cost,
            includes_descriptions=includes_descriptions,
        )
        call_batch = CallBatch(self._function_id, self.calls, search=request)
        task = Task(
            "search",
            self._function_id,
            self._timeout_seconds,
            is_scored=False,
            call_batch=call_batch,
        )
        execution_result = self._run_request(replace(self._base_request, tasks=[task]))
        reply = execution_result.task_results[task.name].mutation_result
        self._has_failed = reply is None
        reply = reply or MutationResult()
        self.total_cost += reply.cost
        self.is_complete &= reply.is_complete
        mutants = []
        for mutant in reply.mutants:  # the reply is untrusted, so its indices may be out of range
            if all(index < len(reply.call_results) for index in mutant.result_indexes):
                results = (reply.call_results[index] for index in mutant.result_indexes)
                mutants.append((mutant, dict(zip(mutant.call_indexes, results, strict=False))))
        return mutants


def _create_request_template(evaluators: list[PartEvaluator]) -> MutationRequest:
    key = evaluators[0].answer_key
    target_ids = sorted({*evaluator.part.target_definitions for evaluator in evaluators})
    target_names = {*evaluator.target_names for evaluator in evaluators}
    graded_names = {normalize_name(definition.name) for definition in key.definitions.values()}
    stub_lines: defaultdict[str, set[str]] = defaultdict(set)
    for path, stub in key.stubs.items():
        for name, definition in find_definitions(read_code_cells(path, stub.encode())).items():
            stub_lines[name] |= normalize_code_lines(definition.text)
    return MutationRequest(
        target_definitions=target_ids,
        excluded_names=sorted(graded_names - target_names),
        stub_lines={name: sorted(lines) for name, lines in stub_lines.items()},
        forbidden_names=sorted({*evaluator.part_config.forbid for evaluator in evaluators}),
        batches=[],
        max_cost=0,
    )
