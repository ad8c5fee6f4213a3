"""What the watchdog measures of a child and its descendants."""

import os
import signal
import sys
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

lazy import psutil


@dataclass
class ResourceUsage:
    """Sums over a process tree."""

    cpu_seconds: float = 0
    is_sleeping: bool | None = None  # None where the system cannot tell it from waiting for a CPU
    memory_bytes: int = 0
    preloaded_bytes: int = 0  # the part of `memory_bytes` that was in use before student code ran
    unlinked_bytes: int = 0  # of deleted files that still occupy the disk
    process_count: int = 0
    thread_count: int = 0


class ProcessTree(Protocol):
    failure: str  # a shortcoming of the machine that made a system call fail

    @property
    def has_broker(self) -> bool: ...

    @property
    def has_sent_signal(self) -> bool: ...

    def measure_usage(self) -> ResourceUsage: ...

    def set_paused(self, is_paused: bool) -> None:
        """Stop or continue the processes, which must not run while no watchdog does."""

    def kill_processes(self) -> None: ...

    def close(self) -> None: ...


class PortableTree:
    """The `ProcessTree` of the child `pid` on macOS and Windows, where nothing is confined."""

    failure, has_broker, has_sent_signal = "", False, False

    def __init__(self, pid: int) -> None:
        self._pid = pid

    def measure_usage(self) -> ResourceUsage:
        usage = ResourceUsage()
        for process in self._list_processes():
            with suppress(psutil.Error):
                usage.cpu_seconds += sum(process.cpu_times()[:4])
                # A sum would count the libraries once for each spawned worker.
                usage.memory_bytes = max(usage.memory_bytes, process.memory_info().rss)
                usage.thread_count += process.num_threads()
                usage.process_count += 1
        return usage

    def set_paused(self, is_paused: bool) -> None:
        pass

    def kill_processes(self) -> None:
        for process in self._list_processes():
            with suppress(psutil.Error):
                process.kill()
        if sys.platform != "win32":  # after a crash, the child no longer leads to its descendants
            with suppress(OSError):
                os.killpg(self._pid, signal.SIGKILL)

    def close(self) -> None:
        pass

    def _list_processes(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            root = psutil.Process(self._pid)
            return [root, *root.children(recursive=True)]
        return []
