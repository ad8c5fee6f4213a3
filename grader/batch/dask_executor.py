"""Running requests on the workers of a Dask cluster."""

import threading
import time
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import msgspec

from grader.batch.executors import ExecutorConfig
from grader.model.request import ExecutionRequest, RequestRunner
from grader.model.results import ExecutionResult
from grader.sandbox.pool import SandboxPool
from grader.util.errors import InputError

_MAX_THREAD_COUNT = 512
_IDLE_TIMEOUT_SECONDS = 5

_pools: dict[str, SandboxPool] = {}  # on a Dask worker, by ExecutorConfig.id
_pools_lock = threading.Lock()


class DaskExecutor:
    def __init__(self, config: ExecutorConfig, scheduler_address: str) -> None:
        self.job_count, self.thread_count = 1, _MAX_THREAD_COUNT
        self._config, self._address, self._submitted_count = config, scheduler_address, 0
        self._client: Any = None
        self._lock = threading.Lock()

    def open_session(self) -> AbstractContextManager[RequestRunner]:
        return nullcontext(self._submit_request)

    def close(self) -> None:
        with self._lock:
            if self._client:
                if self._client.status == "running":
                    self._client.run(_close_pool, self._config.id, on_error="ignore")
                self._client.close()

    def _submit_request(self, request: ExecutionRequest) -> ExecutionResult:
        with self._lock:
            if self._client is None:
                self._connect_client()
            if self._submitted_count % 50 == 0:  # workers join and leave
                self.job_count = max(4, sum(self._client.nthreads().values()))
            self._submitted_count += 1
            future = self._client.submit(_run_on_worker, self._config_future, request, pure=False)
        return msgspec.msgpack.decode(future.result(), type=ExecutionResult)

    def _connect_client(self) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError('--scheduler needs Dask: pip install -e ".[dask]"') from None
        try:
            self._client = Client(self._address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {self._address}: {error}") from None
        # As a task, the config reaches each worker once, and is recomputed if its holder dies.
        config = self._config
        self._config_future = self._client.submit(
            ExecutorConfig, config.plan, config.is_confined, config.id, config.version, pure=False
        )


def _run_on_worker(config: ExecutorConfig, request: ExecutionRequest) -> bytes:
    with _pools_lock:
        if config.id not in _pools:
            _pools[config.id] = config.create_pool()
            threading.Thread(target=_close_pool_when_idle, args=[config.id], daemon=True).start()
        pool = _pools[config.id]
        pool.last_used = time.monotonic()
    return msgspec.msgpack.encode(pool.run(request))


def _close_pool_when_idle(config_id: str) -> None:
    """Clean up after a batch that is killed, and so never calls `DaskExecutor.close`."""
    while pool := _pools.get(config_id):
        time.sleep(1)
        with _pools_lock:
            if not pool.active_count and time.monotonic() > pool.last_used + _IDLE_TIMEOUT_SECONDS:
                _close_pool(config_id)


def _close_pool(config_id: str) -> None:
    if pool := _pools.pop(config_id, None):
        pool.close()
