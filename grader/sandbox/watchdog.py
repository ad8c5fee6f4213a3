"""Limits on a process tree's total time, memory, processes and disk, enforced from outside."""

import math

from grader.model.config import LimitsConfig
from grader.model.results import ExecutionError
from grader.runtime.restrictions import MAX_PROCESSES
from grader.sandbox.scratch import exceeds_quota
from grader.sandbox.usage import ProcessTree, ResourceUsage
from grader.util.errors import InternalError

POLL_SECONDS = 0.05
TIMEOUT_ERROR = ExecutionError("timeout", "Your code ran out of time.")
_MAX_THREADS = 128
_MAX_SCRATCH_ENTRIES = 10_000
_MIN_LIBRARY_BYTES = 200e6  # allowed for Python and its libraries, on top of limits.memory_mb


class Watchdog:
    """Charges a submission for CPU time and for sleeping, but not for waiting in the run queue.

    So load on the machine changes no grade, and `sleep` times out as soon as an infinite loop does.
    """

    def __init__(self, limits: LimitsConfig, scratch_directory: str, has_total_limit: bool) -> None:
        self._limits, self._scratch_directory = limits, scratch_directory
        self._max_total_seconds = limits.total_cpu_seconds if has_total_limit else math.inf
        self.charged_seconds = self._wall_seconds = self._deadline = 0.0

    @property
    def is_exhausted(self) -> bool:
        return self.charged_seconds > self._max_total_seconds

    def attach_tree(self, tree: ProcessTree) -> None:
        self._tree = tree
        self._last_cpu_seconds: float | None = None

    def begin_task(self, timeout_seconds: float) -> None:
        self._deadline = min(self.charged_seconds + timeout_seconds, self._max_total_seconds)

    def charge_wall_time(self) -> None:
        self._wall_seconds += POLL_SECONDS
        if self._wall_seconds > self._limits.wall_seconds:
            raise InternalError(
                "the machine was too busy to finish within limits.wall_seconds "
                f"({self._limits.wall_seconds:g})"
            )

    def check_limits(self) -> ExecutionError | None:
        """Charge one poll interval, and return the error for any limit that is exceeded."""
        self.charge_wall_time()
        usage = self._tree.measure_usage()
        self._charge_time(usage)
        if excess := self._describe_excess(usage):
            return ExecutionError("stopped", f"Your code {excess}.")
        return TIMEOUT_ERROR if self.charged_seconds > self._deadline else None

    def _charge_time(self, usage: ResourceUsage) -> None:
        previous_seconds, self._last_cpu_seconds = self._last_cpu_seconds, usage.cpu_seconds
        used_seconds = 0 if previous_seconds is None else usage.cpu_seconds - previous_seconds
        is_sleeping = used_seconds <= 0 if usage.is_sleeping is None else usage.is_sleeping
        self.charged_seconds += max(used_seconds, POLL_SECONDS if is_sleeping else 0)

    def _describe_excess(self, usage: ResourceUsage) -> str:
        memory_mb, disk_mb = self._limits.memory_mb, self._limits.disk_mb
        if usage.memory_bytes > memory_mb * 2**20 + max(usage.preloaded_bytes, _MIN_LIBRARY_BYTES):
            return f"used more than {memory_mb:g} MB of memory"
        if usage.process_count > MAX_PROCESSES:
            return f"started more than {MAX_PROCESSES} processes"
        if usage.thread_count > _MAX_THREADS:
            return f"started more than {_MAX_THREADS} threads"
        free_bytes = disk_mb * 2**20 - usage.unlinked_bytes
        if free_bytes < 0 or exceeds_quota(
            self._scratch_directory, free_bytes, _MAX_SCRATCH_ENTRIES
        ):
            return f"wrote more than the limit of {disk_mb:g} MB in {_MAX_SCRATCH_ENTRIES:,} files"
        return ""
