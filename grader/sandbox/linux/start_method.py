"""Make worker processes forks, which share the preloaded libraries and the student's modules.

A spawned worker imports each library again, at the cost of the student's time and memory limits.
"""

import multiprocessing
import sys
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
lazy from multiprocessing.popen_fork import Popen as ForkPopen

lazy import numpy as np

_LOKY = "joblib.externals.loky"
_THREAD_COUNT_INDEX = 17  # in /proc/PID/stat, after the command's name


def prefer_fork() -> None:
    """Change the default start method of multiprocessing, and of joblib if it is loaded."""
    # After `set_start_method` here, the student's own call of it would raise RuntimeError.
    context: Any = multiprocessing.context._default_context
    context._default_context = multiprocessing.get_context("fork")
    if module := sys.modules.get(f"{_LOKY}.backend.process"):
        process_class = module.LokyProcess
        process_class._Popen = staticmethod(partial(_start_joblib_worker, process_class._Popen))


def _start_joblib_worker(spawn_worker: Any, process: Any) -> Any:
    if _may_have_native_threads():
        return spawn_worker(process)
    process.run = partial(_run_forked_worker, process.run)
    return ForkPopen(process)


def _may_have_native_threads() -> bool:
    """Return whether a library such as Polars runs threads, which a fork would wait for in vain."""
    with suppress(OSError):
        fields = Path("/proc/self/stat").read_bytes().rpartition(b") ")[2].split()
        return int(fields[_THREAD_COUNT_INDEX]) > threading.active_count()
    return True


def _run_forked_worker(run_worker: Any) -> None:
    """Discard the state that a spawned worker would not share with its parent."""
    sys.modules[f"{_LOKY}.process_executor"]._threads_wakeups.clear()
    np.random.seed()
    if torch := sys.modules.get("torch"):
        torch.seed()
    run_worker()
