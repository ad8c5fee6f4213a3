"""A parallel map over forked processes, for many short tasks on data that is slow to pickle."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from itertools import pairwise
from typing import NoReturn
lazy import pickle

_MIN_ITEMS_PER_PROCESS = 100
_STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM}


def map_in_forks[T, R](function: Callable[[T], R], items: Sequence[T], job_count: int) -> list[R]:
    """Return `function` of each of `items`, computed in up to `job_count` processes.

    `function` must be idempotent: if a child fails, this process repeats its share, and so raises
    its error. A child's changes to memory are lost.
    """
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    process_count = max(1, min(job_count if can_fork else 1, len(items) // _MIN_ITEMS_PER_PROCESS))
    bounds = [len(items) * index // process_count for index in range(process_count + 1)]
    own_share, *shares = (items[start:end] for start, end in pairwise(bounds))
    with ExitStack() as stack:
        pipes = []
        for share in shares:
            reader, writer = os.pipe()
            parent_pid, mask = os.getpid(), signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
            try:
                if not (pid := os.fork()):
                    os.close(reader)
                    _run_child(function, share, writer, parent_pid)
                stack.callback(os.waitpid, pid, 0)
                stack.callback(os.kill, pid, signal.SIGTERM)
                pipes.append(stack.enter_context(open(reader, "rb")))
            finally:
                os.close(writer)
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        results = list(map(function, own_share))
        for share, pipe in zip(shares, pipes, strict=True):
            try:
                results += pickle.load(pipe)
            except EOFError, pickle.UnpicklingError:
                results += map(function, share)
    return results


def _run_child[T](
    function: Callable[[T], object], items: Sequence[T], writer: int, parent_pid: int
) -> NoReturn:
    """Signals stay blocked, so that the child stops between items and leaves no partial file."""
    try:
        results = []
        for item in items:
            if os.getppid() != parent_pid or signal.sigpending() & _STOP_SIGNALS:
                break
            results.append(function(item))
        else:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
            with open(writer, "wb") as pipe:
                pickle.dump(results, pipe)
    finally:
        os._exit(0)
