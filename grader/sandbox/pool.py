"""A thread-safe pool of the sandbox workers for one execution plan."""

import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress

from grader.model.request import ExecutionRequest
from grader.model.results import ExecutionResult
from grader.sandbox.interpreter import CAN_FORK
from grader.sandbox.libraries import select_libraries
from grader.sandbox.plan import ExecutionPlan
from grader.sandbox.worker import SandboxWorker
from grader.util.errors import HostLimitationError, InternalError

_IDLE_WORKERS_PER_JOB = 5  # since students import different sets of libraries


class SandboxPool:
    """Gives each request a worker that has preloaded its libraries, and no slow one besides.

    `should_warm_up` pays off if a worker forks for many requests, or if its children are started
    ahead of time.
    """

    def __init__(self, plan: ExecutionPlan, protection: str, should_warm_up: bool) -> None:
        self._plan, self._protection, self._should_warm_up = plan, protection, should_warm_up
        self._idle_workers: list[SandboxWorker] = []  # least recently used first
        self._lock = threading.Lock()
        self._peak_active_count = 1
        self.is_closed = False
        self.active_count, self.last_used = 0, time.monotonic()

    def start(self) -> None:
        """Start a worker, which imports the plan's libraries while the caller continues."""
        libraries = tuple(sorted({*names for names in self._plan.libraries.values()}))
        with suppress(InternalError):  # the first request retries, and reports the error
            self._idle_workers.append(self._create_worker(libraries))
        self.prestart_children(1)

    def prestart_children(self, count: int) -> None:
        """Start `count` children ahead of time, on platforms without a fork server."""
        with self._lock:
            for worker in self._idle_workers[-1:]:
                worker.launcher.prestart_children(count)

    def run(self, request: ExecutionRequest) -> ExecutionResult:
        with closing(SandboxSession(self)) as session:
            return session.run(request)

    def acquire_worker(self, request: ExecutionRequest) -> SandboxWorker:
        libraries = self._select_libraries(request)
        with self._lock:
            matches = [idle for idle in self._idle_workers if self._is_suitable(idle, libraries)]
            if worker := matches[-1] if matches else None:
                self._idle_workers.remove(worker)
            self.active_count += 1
            self._peak_active_count = max(self._peak_active_count, self.active_count)
            max_idle_count = _IDLE_WORKERS_PER_JOB * self._peak_active_count
            self._close_idle_workers(max_idle_count if self._should_warm_up or worker else 0)
        try:
            return worker or self._create_worker(libraries)
        except BaseException:
            self.release_worker(None)
            raise

    def release_worker(self, worker: SandboxWorker | None) -> None:
        """Return `worker` to the pool. Pass None for a worker that failed and was closed."""
        with self._lock:
            self.active_count, self.last_used = self.active_count - 1, time.monotonic()
            self._idle_workers += [worker] if worker else []
        if self.is_closed:
            self.close()

    def close(self) -> None:
        """Close the idle workers, and cancel the running requests."""
        with self._lock:
            self.is_closed = True
            self._close_idle_workers(0)

    def _is_suitable(self, worker: SandboxWorker, libraries: tuple[str, ...]) -> bool:
        # For a single submission, forking a larger process is cheaper than starting another.
        if CAN_FORK and not self._should_warm_up:
            return set(libraries) <= set(worker.libraries)
        return worker.libraries == libraries

    def _close_idle_workers(self, max_idle_count: int) -> None:
        while len(self._idle_workers) > max_idle_count:
            self._idle_workers.pop(0).close()

    def _select_libraries(self, request: ExecutionRequest) -> tuple[str, ...]:
        function_ids = set(self._plan.libraries)
        if not (CAN_FORK or self._should_warm_up):  # this request then waits for every import
            function_ids = {task.function_id for task in request.tasks}
        is_shared = self._should_warm_up and CAN_FORK
        return select_libraries(request, self._plan, function_ids, is_shared)

    def _create_worker(self, libraries: tuple[str, ...]) -> SandboxWorker:
        return SandboxWorker(self._plan, libraries, self._protection, self._should_warm_up)


class SandboxSession:
    """The requests of one submission. It keeps its worker, so that a search stays in one child."""

    def __init__(self, pool: SandboxPool, is_cancelled: Callable[[], bool] = lambda: False) -> None:
        self._pool, self._is_cancelled = pool, is_cancelled
        self._worker: SandboxWorker | None = None

    def run(self, request: ExecutionRequest, retries: int = 1) -> ExecutionResult:
        """Run `request`. After an InternalError, retry up to `retries` times in another worker."""
        pool = self._pool
        if not (self._worker and self._worker.can_continue(request)):
            self.close()
        try:
            self._worker = self._worker or pool.acquire_worker(request)
            return self._worker.run(request, lambda: pool.is_closed or self._is_cancelled())
        except HostLimitationError:
            raise
        except InternalError:
            self._release_worker(is_healthy=False)
            if pool.is_closed or not retries:
                raise
            return self.run(request, retries - 1)

    def close(self) -> None:
        self._release_worker(is_healthy=True)

    def _release_worker(self, is_healthy: bool) -> None:
        worker, self._worker = self._worker, None
        if not worker:
            return
        try:
            worker.kill_child()
        except InternalError:
            is_healthy = False
        if not is_healthy:
            worker.close()
        self._pool.release_worker(worker if is_healthy else None)
