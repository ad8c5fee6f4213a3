"""Parallel execution of a self-check's plot tasks and numeric tasks, each in a separate pool.

Their libraries are then imported in parallel too, and numeric tasks fork a smaller process.
"""

import threading
from collections.abc import Callable

from msgspec.structs import replace

from grader.model.answer_key import FunctionSpec
from grader.model.request import ExecutionRequest
from grader.model.results import ExecutionResult
from grader.sandbox.pool import SandboxPool, SandboxSession
from grader.sandbox.protection import detect_protection


class ParallelSession:
    """One sandbox session for each of `pools`, which are keyed by `FunctionSpec.draws_plot`."""

    def __init__(
        self,
        functions: dict[str, FunctionSpec],
        pools: dict[bool, SandboxPool],
        is_cancelled: Callable[[], bool],
    ) -> None:
        self._functions = functions
        self._errors: list[BaseException] = []  # an error in one session cancels the other
        self._sessions = {
            draws_plot: SandboxSession(pool, lambda: bool(self._errors) or is_cancelled())
            for draws_plot, pool in pools.items()
        }

    def run(self, request: ExecutionRequest) -> ExecutionResult:
        results = dict.fromkeys((False, True), ExecutionResult({}, detect_protection()))

        def run_tasks(draws_plot: bool) -> None:
            functions = self._functions
            tasks = [t for t in request.tasks if functions[t.function_id].draws_plot == draws_plot]
            try:
                if tasks:
                    subrequest = replace(request, tasks=tasks)
                    results[draws_plot] = self._sessions[draws_plot].run(subrequest)
            except BaseException as error:
                self._errors.append(error)

        self._errors.clear()  # the check continues after a repair search has failed
        plot_thread = threading.Thread(target=run_tasks, args=[True], daemon=True)
        plot_thread.start()
        run_tasks(False)
        plot_thread.join()
        if self._errors:
            raise self._errors[0]
        numeric, plots = results.values()
        return replace(
            numeric,
            task_results=numeric.task_results | plots.task_results,
            skipped_statements=numeric.skipped_statements or plots.skipped_statements,
        )

    def close(self) -> None:
        for session in self._sessions.values():
            session.close()
