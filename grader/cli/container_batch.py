"""The hidden `container-batch` command: the side of `batch` that runs inside the container."""

import os
import sys
from argparse import Namespace
from contextlib import AbstractContextManager, closing
from pathlib import Path

import msgspec

from grader.batch.cache import ExecutionCache
from grader.batch.container.init_process import fork_batch_process
from grader.batch.container.mounts import (
    DATABASE_COPY_FILE,
    KEY_CACHE_TARGET,
    LOCKS_DIRECTORY,
    OUTCOME_FILE,
    OUTPUT_TARGET,
    WORKSPACE_TARGET,
)
from grader.batch.container.request import BatchRequest
from grader.batch.executors import ExecutorConfig
from grader.batch.pipeline import read_inputs, update_class
from grader.cli.batch import create_executor
from grader.course.database.assignment import load_assignment
from grader.course.database.connection import ClassDatabase
from grader.model.request import RequestRunner
from grader.model.workspace import Workspace
from grader.sandbox.protection import UNCONFINED, detect_protection
from grader.util.errors import InputError


def main(_: Namespace) -> int:
    if os.getpid() != 1:
        raise InputError("container-batch runs only as process 1 of a container. Use batch.")
    request = BatchRequest.decode_line(sys.stdin.buffer.readline())
    sys.argv[1:] = request.arguments  # for the commands that an error suggests
    out = Path(OUTPUT_TARGET)
    # The host has made the copy, which is private, so its owner is the user.
    fork_batch_process([out, Path(KEY_CACHE_TARGET)], owner=(out / DATABASE_COPY_FILE).stat())
    os.umask(request.umask)
    if detect_protection() == UNCONFINED:
        raise InputError(
            "Student code cannot be confined inside the container, so nothing was run. The "
            "engine's kernel must have seccomp, and container_image must be for its processor."
        )
    options = Namespace(**request.options, sources=list(map(Path, request.sources)), out=out)
    workspace = Workspace.load(Path(WORKSPACE_TARGET))
    with (
        ClassDatabase(out / DATABASE_COPY_FILE, out) as database,
        closing(ExecutionCache(out, Path(LOCKS_DIRECTORY))) as cache,
    ):
        source_paths = list(request.sources.values())
        inputs = read_inputs(options, workspace, load_assignment(database), source_paths)
        outcome = update_class(database, cache, inputs, _ThreadedExecutor)
    (out / OUTCOME_FILE).write_bytes(msgspec.json.encode(outcome))
    return 0


class _ThreadedExecutor:
    """Wraps a LocalExecutor, for which the scheduler would fork processes that share the cache.

    That needs a shared memory map, which is unreliable on a virtual machine's bind mount.
    """

    def __init__(self, options: Namespace, config: ExecutorConfig) -> None:
        self._executor = executor = create_executor(options, config)
        self.job_count, self.thread_count = executor.job_count, executor.thread_count

    def open_session(self) -> AbstractContextManager[RequestRunner]:
        return self._executor.open_session()

    def close(self) -> None:
        self._executor.close()
