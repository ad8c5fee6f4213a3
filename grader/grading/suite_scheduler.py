"""The runs of one submission's ordinary tests.

A request carries its tests from the start, so a run with a hidden test is secret as a whole.
"""

import posixpath
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from grader.analysis.names import get_module_name
from grader.evaluation.evaluator import PartEvaluator
from grader.evaluation.tests import SuiteResult, TestEvaluator
from grader.grading.full_run import FatalStatementLog, depends_on_script
from grader.grading.scheduler import RunScheduler
from grader.model.request import ExecutionRequest, ReferenceSubstitutes, SubmissionCode, Task
from grader.model.results import ExecutionResult, TaskResult
from grader.model.tests import MODULE_DEFINITION, SuiteKey

_COMBINED_TIMEOUT_FRACTION = 0.2  # of `limits.cpu_seconds`
_REMAINING_TIMEOUT_FRACTION = 0.1  # for the tests that `limits.total_cpu_seconds` did not reach


class SuiteScheduler:
    """Runs the tests of those `evaluators` that have any. `part_ids` are the selected parts."""

    def __init__(
        self, evaluators: Iterable[PartEvaluator], part_ids: list[str], scheduler: RunScheduler
    ) -> None:
        self.evaluators = {item.id: item for item in evaluators if isinstance(item, TestEvaluator)}
        first, self._scheduler = next(iter(self.evaluators.values())), scheduler
        self._config, self._suite_keys = first.config, first.answer_key.test_suites
        self._combined = [
            evaluator
            for id, evaluator in self.evaluators.items()
            if id in part_ids or self._config.shared_state
        ]
        self._results: dict[object, dict[str, SuiteResult]] = {}
        # A location that a secret run reports could carry a secret into a public run.
        self._fatal_statements = {False: FatalStatementLog(), True: FatalStatementLog()}

    def run_combined(
        self,
        evaluator: TestEvaluator,
        includes_hidden: bool,
        substitutes: ReferenceSubstitutes | None = None,
    ) -> SuiteResult:
        """Return the part's result in a run of all parts. Only with shared state can it fail it."""
        evaluators = self._combined if evaluator in self._combined else [evaluator]
        is_shared, code = self._config.shared_state, self._scheduler.submission.code
        code = replace(code, is_full_run=is_shared and bool(code.scripts))
        is_quick = not is_shared and len(evaluators) > 1
        return self._run(evaluators, code, includes_hidden, substitutes, is_quick)[evaluator.id]

    def run_part(
        self,
        evaluator: TestEvaluator,
        includes_hidden: bool,
        substitutes: ReferenceSubstitutes | None = None,
        code: SubmissionCode | None = None,
    ) -> SuiteResult:
        """Return the result that counts for the part. `code` replaces the submission's."""
        if self._config.shared_state and not code:
            return self.run_combined(evaluator, includes_hidden, substitutes)
        code = code or self._scheduler.submission.code
        result = self._run([evaluator], code, includes_hidden, substitutes)[evaluator.id]
        if result.passed or result.code.is_full_run or not depends_on_script(evaluator, code, []):
            return result
        code = replace(code, is_full_run=True)
        full_result = self._run([evaluator], code, includes_hidden, substitutes)[evaluator.id]
        return min(result, full_result, key=lambda item: len(item.failed_tests))

    def passes_public_tests(self, part_id: str, code: SubmissionCode) -> bool:
        return self.run_part(self.evaluators[part_id], False, code=code).passed

    def _run(
        self,
        evaluators: list[TestEvaluator],
        code: SubmissionCode,
        includes_hidden: bool,
        substitutes: ReferenceSubstitutes | None,
        is_quick: bool = False,
    ) -> dict[str, SuiteResult]:
        includes_hidden &= "hidden" in self._suite_keys
        test_ids = {spec.id for item in evaluators for spec, _ in item.list_tests(includes_hidden)}
        memo_key = (
            *evaluators,
            *(includes_hidden, is_quick, code.is_full_run, *code.definition_paths.values()),
            repr(substitutes),
        )
        if memo_key in self._results:
            return self._results[memo_key]
        suite_key = self._suite_keys["hidden" if includes_hidden else "public"]
        log = self._fatal_statements[includes_hidden]
        request = log.add_skipped_locations(
            ExecutionRequest(
                attach_suite(code, suite_key, test_ids),
                self._create_tasks(evaluators, includes_hidden, is_quick),
                is_quick,
                substitutes,
            )
        )
        execution = self._run_request(request)
        # A test that hangs is not a statement to skip in a run where it may have other state.
        events = [
            event
            for event in execution.skipped_statements
            if event.location and event.location.file in (*code.scripts, *code.modules)
        ]
        log.record_result(request, replace(execution, skipped_statements=events))
        if not includes_hidden:
            self._scheduler.load_notes.record_result(
                request, replace(execution, skipped_statements=events)
            )
        code = replace(
            request.code,
            skipped_locations=log.add_skipped_locations(request).code.skipped_locations,
        )
        self._results[memo_key] = {
            evaluator.id: evaluator.evaluate_tests(
                includes_hidden, execution.task_results, code, substitutes
            )
            for evaluator in evaluators
        }
        return self._results[memo_key]

    def _run_request(self, request: ExecutionRequest) -> ExecutionResult:
        """Run `request`. Tests that loop must not leave the later ones without any time."""
        execution = self._scheduler.cache.run_request(request)
        results, suite = execution.task_results, request.code.test_suite
        aborted = [task for task in request.tasks if results[task.name].fatal_error]
        tasks = [
            replace(task, timeout_seconds=_REMAINING_TIMEOUT_FRACTION * task.timeout_seconds)
            for task in aborted[1:]
            if results[task.name] == TaskResult(fatal_error=results[task.name].fatal_error)
        ]
        if not tasks or request.allows_shortcuts or (suite and suite.cells):
            return execution
        # With shortcuts, there is no limit on the total time.
        rest = self._scheduler.cache.run_request(
            replace(request, tasks=tasks, allows_shortcuts=True)
        )
        return replace(execution, task_results=results | rest.task_results)

    def _create_tasks(
        self, evaluators: Sequence[TestEvaluator], includes_hidden: bool, is_quick: bool
    ) -> list[Task]:
        timeout = self._config.limits.cpu_seconds * (_COMBINED_TIMEOUT_FRACTION if is_quick else 1)
        is_shared, entries = self._config.shared_state, []
        for index, evaluator in enumerate(evaluators):
            specs = [spec for spec, _ in evaluator.list_tests(includes_hidden)]
            tasks = [evaluator.create_test_task(spec, timeout) for spec in specs]
            for spec, task in zip(specs, tasks, strict=True):
                task = replace(
                    task,
                    # Between tasks of one function, no new child starts when globals have changed.
                    function_id=(evaluators[0] if is_shared else evaluator).part.function,
                    is_hidden=includes_hidden,
                    prerequisites=tuple(task.name for task in tasks) if is_quick else (),
                )
                entries.append(((0 if is_shared else index, spec.order), task))
        return [task for _, task in sorted(entries, key=lambda entry: entry[0])]


def attach_suite(code: SubmissionCode, suite_key: SuiteKey, test_ids: set[str]) -> SubmissionCode:
    """Return `code` with the files of `suite_key`, and those of its tests that have `test_ids`."""
    suite = suite_key.suite
    suite = replace(
        suite,
        file_tests={id: test for id, test in suite.file_tests.items() if id in test_ids},
        cells=[cell for cell in suite.cells if cell.id in test_ids],
    )
    modules = {
        path: text
        for path, text in code.modules.items()
        if path not in suite_key.files and posixpath.basename(path) != "conftest.py"
    }
    for path in suite.modules:  # a student need not know the directory that the tests expect
        found_path = code.definition_paths.get(f"{get_module_name(path)}.{MODULE_DEFINITION}")
        paths = [path, found_path or "", posixpath.basename(path)]
        if found_path := next(filter(modules.__contains__, paths), None):
            modules[path] = modules[found_path]
    return replace(
        code,
        modules=modules,
        data_files=code.data_files | suite_key.files,
        is_full_run=code.is_full_run or bool(suite.cells),
        test_suite=suite,
    )
