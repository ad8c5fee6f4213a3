"""The interface to wherever requests run, and its implementation for this machine.

An executor receives no expected value, and starts no process before its first request.
"""

import threading
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, field
from typing import Protocol

import msgspec

from grader import __version__
from grader.model.request import RequestRunner
from grader.model.requirements import require_installed
from grader.sandbox.interpreter import CAN_FORK
from grader.sandbox.plan import ExecutionPlan
from grader.sandbox.pool import SandboxPool, SandboxSession
from grader.sandbox.protection import UNCONFINED, require_protection
from grader.util.errors import InputError


@dataclass(frozen=True)
class ExecutorConfig:
    plan: bytes  # an encoded ExecutionPlan
    is_confined: bool
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    version: str = __version__

    def create_pool(self) -> SandboxPool:
        if self.version != __version__:
            raise InputError(
                f"A worker has grader {__version__}, but the batch has {self.version}."
            )
        protection = require_protection() if self.is_confined else UNCONFINED
        plan = msgspec.msgpack.decode(self.plan, type=ExecutionPlan)
        require_installed(plan.requirements)
        return SandboxPool(plan, protection, should_warm_up=CAN_FORK)


class RequestExecutor(Protocol):
    job_count: int  # how many submissions can currently run at once
    thread_count: int  # how many threads keep those jobs busy

    def open_session(self) -> AbstractContextManager[RequestRunner]:
        """Reserve a job for one submission's requests. Thread-safe; blocks until a job is free."""

    def close(self) -> None: ...


class LocalExecutor:
    def __init__(self, config: ExecutorConfig, job_count: int) -> None:
        self.job_count = job_count
        self.thread_count = job_count + 1  # one thread reads or writes while the others run
        self._pool, self._free_jobs = config.create_pool(), threading.Semaphore(job_count)

    @contextmanager
    def open_session(self) -> Iterator[RequestRunner]:
        with self._free_jobs, closing(SandboxSession(self._pool)) as session:
            yield session.run

    def close(self) -> None:
        self._pool.close()
