"""The runs of one submission. A correct submission needs one; a failed part needs more.

Combined run: all parts in one child, with shortcuts and short timeouts. It can pass a part, but
    fails one only if the result is conclusive.
Isolated run: one function in a new child, with the full timeout, and then other ways to load it.
    For follow-through, reference substitutes replace its failed dependencies.
Full run: a notebook that failed an isolated run, from top to bottom, once for all functions.
    It also imports a module whose top-level code hung or crashed, to skip that statement.

For a guessable part only one run counts: the full run, or the isolated one if that has no answer.
"""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from grader.evaluation.evaluator import PartEvaluator
from grader.evaluation.results import CaseGroupResult, PartResult
from grader.grading.cache import ResultCache, ResultStorage
from grader.grading.full_run import (
    FatalStatementLog,
    depends_on_script,
    have_equal_call_results,
    select_better_result,
)
from grader.grading.load_notes import LoadNotes
from grader.model.request import (
    ExecutionRequest,
    ReferenceSubstitutes,
    RequestRunner,
    SubmissionCode,
    Task,
)
from grader.model.results import ExecutionResult, SourceLocation, TaskResult
from grader.submissions.discovery import Submission

_LOOP_DETECTION_SECONDS = 0.1  # enough to reach a dependency's infinite loop


def create_combined_tasks(evaluators: Iterable[PartEvaluator]) -> list[Task]:
    """Return the tasks of the combined run: public, advice, then hidden. Parts may share a task."""
    tasks: dict[str, Task] = {}
    for evaluator in evaluators:
        for task in evaluator.create_combined_tasks():
            tasks.setdefault(task.name, task)
    return sorted(tasks.values(), key=lambda task: (task.is_hidden, not task.is_scored))


class RunScheduler:
    """Runs `combined_tasks` on construction, and further runs of `submission` on demand.

    `storage` backs the result cache, through which parts that share a function share its runs.
    `fatal_statements` may come from an earlier check of the same notebook.
    """

    def __init__(
        self,
        submission: Submission,
        run_request: RequestRunner,
        combined_tasks: list[Task],
        storage: ResultStorage | None = None,
        fatal_statements: FatalStatementLog | None = None,
    ) -> None:
        self.submission, self._combined_tasks = submission, combined_tasks
        self._scored_tasks = [task for task in combined_tasks if task.is_scored]
        self._has_full_run_passed = False
        self._fatal_statements = log = fatal_statements or FatalStatementLog()
        # Skipping only saves time, so it is applied behind the cache and changes no key.
        self.cache = ResultCache(
            lambda request: run_request(log.add_skipped_locations(request)), storage
        )
        self.run_combined(submission.code)

    def run_combined(self, code: SubmissionCode) -> None:
        """Start over with `code` as the submission's code, and run all parts together."""
        self.submission, self.load_notes = replace(self.submission, code=code), LoadNotes()
        self._code = code  # another way to load it that passes also serves later parts
        request = ExecutionRequest(code, self._combined_tasks, allows_shortcuts=True)
        self.combined_result = self.cache.run_request(request)
        self.load_notes.record_result(request, self.combined_result)

    def passes_public_cases(self, evaluator: PartEvaluator, code: SubmissionCode) -> bool:
        """Return whether `code` passes the part's public cases. No hidden case affects this."""
        name = evaluator.task_names["public"]
        tasks = evaluator.create_tasks(evaluator.config.limits.cpu_seconds)
        public_tasks = [task for task in tasks if task.name == name]

        def generate_executions() -> Iterator[ExecutionResult]:
            if code == self._code and name in self.combined_result.task_results:
                yield self.combined_result
            yield self._run_tasks(code, public_tasks)
            if depends_on_script(evaluator, code, self.submission.self_contained):
                yield self._run_tasks(replace(code, is_full_run=True), public_tasks)

        results = (execution.task_results[name] for execution in generate_executions())
        return any(CaseGroupResult(evaluator, "public", result).passed for result in results)

    def format_notes(self) -> list[str]:
        return self.load_notes.format_notes(self._fatal_statements.get_events(None))

    def evaluate_combined(self, evaluator: PartEvaluator) -> PartResult | None:
        """Return the part's result in the combined run, or None for an unselected dependency."""
        task_results = self.combined_result.task_results
        if not all(name in task_results for name in evaluator.task_names.values()):
            return None
        return evaluator.evaluate_results(task_results, self.submission.code)

    def run_isolated(
        self,
        evaluator: PartEvaluator,
        combined_result: PartResult | None,
        dependency_timeouts: list[SourceLocation],
    ) -> PartResult:
        """Rerun the part in a new child unless `combined_result` is conclusive.

        Stop early if it times out at one of `dependency_timeouts`.
        """
        if combined_result and self._is_conclusive(combined_result):
            return combined_result
        if dependency_timeouts:
            execution = self._run_tasks(self._code, evaluator.create_tasks(_LOOP_DETECTION_SECONDS))
            result = evaluator.evaluate_results(execution.task_results, self._code)
            if result.public.error and result.public.error.location in dependency_timeouts:
                return result
        return self.run_with_alternatives(evaluator, None)

    def run_with_alternatives(
        self, evaluator: PartEvaluator, substitutes: ReferenceSubstitutes | None
    ) -> PartResult:
        """Run the part in isolation, and if it fails, load the same definitions in other ways."""
        best = self._run_sliced_then_full(evaluator, self._code, substitutes)
        for code in () if best.passed else self._generate_alternatives(best):
            result = self._run_sliced_then_full(evaluator, code, substitutes)
            if result.passed:
                self._code = replace(code, is_full_run=False)
                return result
            if best.error and not result.error:
                best = result
        return best

    def is_unmodified_stub(self, evaluator: PartEvaluator) -> bool:
        targets = evaluator.part.target_definitions
        return bool(targets) and not any(id in self.submission.implemented for id in targets)

    def _is_conclusive(self, combined_result: PartResult) -> bool:
        """No side effect of other code can produce a stub, or a known mistake on every case."""
        evaluator = combined_result.evaluator
        if error := combined_result.error:
            is_stub = self.is_unmodified_stub(evaluator) or not self.submission.implemented
            return is_stub and error.is_unimplemented
        targets = set(evaluator.part.target_definitions).difference(self.submission.self_contained)
        is_sliced = any(self._code.definition_paths.get(id) in self._code.scripts for id in targets)
        if is_sliced or self._has_full_run_passed:
            return False
        return all(group.mistake for group in combined_result.scored_groups)

    def _run_sliced_then_full(
        self,
        evaluator: PartEvaluator,
        code: SubmissionCode,
        substitutes: ReferenceSubstitutes | None,
    ) -> PartResult:
        if code.timed_modules:
            return self._run_part(evaluator, replace(code, is_full_run=True), substitutes)
        has_script = depends_on_script(evaluator, code, self.submission.self_contained)
        if has_script and evaluator.is_guessable:
            shared = self._run_shared_full(evaluator, code, substitutes)
            if shared.public.passed:
                return shared
        sliced = self._run_part(evaluator, replace(code, is_full_run=False), substitutes)
        if sliced.passed or not has_script or (evaluator.is_guessable and not sliced.error):
            return sliced
        result = self._run_full(sliced)
        self._has_full_run_passed |= result.passed
        return result

    def _run_full(self, sliced: PartResult) -> PartResult:
        """Evaluate the part in the full run that all parts share.

        Repeat the full run for this part only if it fails there differently from `sliced`.
        """
        shared = self._run_shared_full(sliced.evaluator, sliced.code, sliced.substitutes)
        if shared.passed:
            return shared
        if have_equal_call_results(shared, sliced):
            return sliced
        own = self._run_part(sliced.evaluator, shared.code, sliced.substitutes)
        return select_better_result(sliced, own)

    def _run_shared_full(
        self,
        evaluator: PartEvaluator,
        code: SubmissionCode,
        substitutes: ReferenceSubstitutes | None,
    ) -> PartResult:
        code, timeout = replace(code, is_full_run=True), evaluator.config.limits.cpu_seconds
        tasks = [replace(task, timeout_seconds=timeout) for task in self._scored_tasks]
        if not {task.name for task in tasks}.issuperset(evaluator.task_names.values()):
            tasks = evaluator.create_tasks(timeout)  # an unselected dependency
        execution = self._run_tasks(code, tasks, substitutes)
        return evaluator.evaluate_results(execution.task_results, code, substitutes)

    def _run_part(
        self,
        evaluator: PartEvaluator,
        code: SubmissionCode,
        substitutes: ReferenceSubstitutes | None,
    ) -> PartResult:
        tasks = evaluator.create_tasks(evaluator.config.limits.cpu_seconds)
        task_results = dict(self._run_tasks(code, tasks, substitutes).task_results)
        for task in tasks:
            # If each case is scored, one that times out or crashes must not fail the others.
            if evaluator.part_config.scoring == "per_case" and task_results[task.name].fatal_error:
                subtasks = evaluator.split_task(task)
                results = self._run_tasks(code, subtasks, substitutes).task_results
                task_results[task.name] = _merge_results([results[t.name] for t in subtasks])
        return evaluator.evaluate_results(task_results, code, substitutes)

    def _run_tasks(
        self,
        code: SubmissionCode,
        tasks: list[Task],
        substitutes: ReferenceSubstitutes | None = None,
    ) -> ExecutionResult:
        request = ExecutionRequest(code, tasks, substitutes=substitutes)
        result = self.cache.run_request(request)
        self._fatal_statements.record_result(request, result)
        self.load_notes.record_result(request, result)
        return result

    def _generate_alternatives(self, failed: PartResult) -> Iterator[SubmissionCode]:
        """Yield other ways to load the same definitions."""
        code, error = failed.code, failed.public.error
        targets = failed.evaluator.part.target_definitions
        reordered = [id for id in targets if id in failed.public.task_result.reordered_definitions]
        if reordered:
            yield replace(code, positional_definitions=code.positional_definitions + reordered)
        paths = {code.definition_paths.get(id, "") for id in targets} - code.scripts.keys()
        modules = {path: code.modules[path] for path in sorted(paths) if path}
        if not (error and modules):
            return
        is_at_top_level = any(not frame.function for frame in error.traceback)
        if error.kind == "stopped" or (error.kind == "timeout" and is_at_top_level):
            yield replace(code, timed_modules=sorted({*code.timed_modules, *modules}))
        # An import does not see the definitions under `if __name__ == "__main__":`.
        scripts = {path: [text] for path, text in modules.items() if "__main__" in text}
        if error.kind == "missing" and scripts:
            yield replace(code, scripts=code.scripts | scripts)


def _merge_results(results: list[TaskResult]) -> TaskResult:
    """Combine the results of single-call tasks, keeping the output of the first."""
    violations = tuple(*result.violations for result in results)
    return TaskResult(
        tuple(result[0] for result in results), results[0].stdout, violations=violations
    )
