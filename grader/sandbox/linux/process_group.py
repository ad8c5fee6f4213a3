"""The process tree of one child on Linux: its members, and the resources that they use together.

A confined process cannot leave its process group, so the group is the tree.
"""

import errno
import os
import re
import signal
import stat
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from grader.runtime.protocol import SCRATCH_DIRECTORY, SandboxConfig
from grader.runtime.restrictions import MAX_PROCESSES, PROCESS_LIMIT_ERRNO
from grader.sandbox.linux.notifications import Notification
from grader.sandbox.linux.procfs import ProcFilesystem
from grader.sandbox.linux.shared_memory import SharedMemoryDirectory
from grader.sandbox.usage import ResourceUsage

_FILE_MAPPING = re.compile(rb"^\S+ \S+ \S+ \S+ (\d+) +(/.*)$", re.MULTILINE)
_TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")
_MAX_CPU_READ_ATTEMPTS = 3
_IN_VFORK = b"V"  # not a state of the kernel, which reports "D"
_STATE, _CPU_TICKS = 0, slice(11, 15)  # in /proc/PID/stat, after the command's name


class ProcessGroup:
    """The broker's thread records events here, and the watchdog's thread measures."""

    def __init__(self, pid: int, config: SandboxConfig) -> None:
        self.pid, self._config = pid, config
        self.procfs = ProcFilesystem(config.chroot_user_id)
        self.shared_memory = SharedMemoryDirectory(f"{config.worker_directory}/shm")
        self.has_sent_signal = self.has_hidden_files = False
        self.is_paused, self.pause_lock = False, threading.Lock()
        self.preloaded_bytes = 0
        self.broker_seconds = 0.0
        self.is_waiting_for_broker: Callable[[], bool] = lambda: False
        # The broker clears these two, and then sets them on the events that they stand for.
        self.may_have_forked = self.may_map_files = True
        self._process_count_bound = 1
        self._anonymous_shared_bytes = 0
        self._vfork_syscalls: dict[int, int | None] = {}  # of each thread's latest fork, if a vfork

    def require_member(self, pid: int) -> None:
        if pid <= 0 or os.getpgid(pid) != self.pid:
            raise PermissionError(errno.EPERM, f"process {pid} is outside the sandbox")

    def send_signal(self, pid: int, signal_number: int) -> None:
        """Send a member's signal, unless it would resume a tree that no watchdog is checking."""
        with self.pause_lock:
            if not (self.is_paused and signal_number == signal.SIGCONT):
                os.kill(pid, signal_number)

    def reserve_process(self, call: Notification, is_vfork: bool) -> None:
        """Count a fork, and raise OSError if the tree already has MAX_PROCESSES."""
        self.may_have_forked = True
        self._vfork_syscalls[call.thread_id] = call.syscall_number if is_vfork else None
        if self._process_count_bound >= MAX_PROCESSES:
            self._process_count_bound = len(self._list_members())
        if self._process_count_bound >= MAX_PROCESSES:
            raise OSError(PROCESS_LIMIT_ERRNO, f"the tree has {MAX_PROCESSES} processes")
        self._process_count_bound += 1

    def reserve_shared_memory(self, byte_count: int) -> None:
        """Charge an anonymous shared mapping for good, since its pages can leave every RSS."""
        if self._anonymous_shared_bytes + byte_count > self._config.max_memory_bytes:
            raise OSError(errno.ENOMEM, f"{byte_count} more bytes exceed limits.memory_mb")
        self._anonymous_shared_bytes += byte_count

    def measure_usage(self) -> ResourceUsage:
        members, cpu_seconds = self._measure_cpu_seconds()
        threads = [dict(self._read_thread_states(pid)) for pid in members]
        states = [*states.values() for states in threads]
        # Code that stops itself is charged as if it slept. A stop from outside is not charged.
        sleeping_states = b"SZVT" if self.has_sent_signal else b"SZV"
        usage = ResourceUsage(
            cpu_seconds=self.broker_seconds + cpu_seconds,
            is_sleeping=all(state in sleeping_states for state in states)
            and not self.is_waiting_for_broker(),
            memory_bytes=self._anonymous_shared_bytes,
            preloaded_bytes=self.preloaded_bytes,
            process_count=len(members),
            thread_count=len(states),
        )
        # A process's memory and files are visible only through a thread that has not exited.
        thread_ids, written_bytes = [], 0
        for process in threads:
            thread_id = next((id for id, state in process.items() if state != b"Z"), None)
            if thread_id is None:
                continue
            thread_ids.append(thread_id)
            with suppress(OSError):  # it has exited
                if _IN_VFORK not in process.values():  # else its child reports the same memory
                    usage.memory_bytes += self._read_memory_bytes(thread_id, len(members) > 1)
                written_bytes += self.procfs.read_counters(f"{thread_id}/io").get(b"wchar", 0)
        if (
            self.may_have_forked
            or self.may_map_files
            or written_bytes > self._config.max_file_bytes
        ):
            self._measure_unlinked_files(thread_ids, usage)
        return usage

    def _measure_cpu_seconds(self) -> tuple[list[int], float]:
        """Return the members and their CPU time.

        Reaping moves a child's time to its parent, so a reading that overlaps it is repeated.
        """
        for _ in range(_MAX_CPU_READ_ATTEMPTS):
            members = self._list_members()
            cpu_seconds = sum(map(_read_cpu_seconds, members))
            if len(members) == 1 or all(os.path.exists(f"/proc/{pid}") for pid in members):
                break
        return members, cpu_seconds

    def _read_thread_states(self, pid: int) -> Iterator[tuple[int, bytes]]:
        with suppress(OSError):
            for directory in Path(f"/proc/{pid}/task").iterdir():
                with suppress(OSError):
                    thread_id, state = int(directory.name), _read_stat(directory / "stat")[_STATE]
                    is_in_vfork = state == b"D" and self._is_in_vfork(thread_id)
                    yield thread_id, _IN_VFORK if is_in_vfork else state

    def _is_in_vfork(self, thread_id: int) -> bool:
        """Return whether the thread waits for a child that still runs in its address space."""
        if (number := self._vfork_syscalls.get(thread_id)) is not None:
            with suppress(OSError):
                return self.procfs.read(f"{thread_id}/syscall").startswith(b"%d " % number)
        return False

    def _read_memory_bytes(self, thread_id: int, may_share_pages: bool) -> int:
        counters = self.procfs.read_counters(f"{thread_id}/status")
        if may_share_pages:  # only the slower PSS divides a page among the processes that share it
            with suppress(OSError):
                counters |= self.procfs.read_counters(f"{thread_id}/smaps_rollup")
        anonymous_kb = counters.get(b"Pss_Anon", counters.get(b"RssAnon", 0))
        return 1024 * (anonymous_kb + counters.get(b"VmPTE", 0))

    def _measure_unlinked_files(self, thread_ids: list[int], usage: ResourceUsage) -> None:
        """Add the files that the threads have open or mapped, but that no directory lists."""
        open_files: dict[int, os.stat_result] = {}
        mapped_paths: dict[int, bytes] = {}
        for thread_id in thread_ids:
            with suppress(OSError):  # it has exited
                open_files |= {file.st_ino: file for file in self._stat_open_files(thread_id)}
                mappings = _FILE_MAPPING.findall(self.procfs.read(f"{thread_id}/maps"))
                mapped_paths |= {int(inode): path for inode, path in mappings}
        if self.shared_memory.exists:
            usage.memory_bytes += self.shared_memory.measure_bytes(open_files | mapped_paths)
        usage.unlinked_bytes = sum(
            file.st_size
            for file in open_files.values()
            if stat.S_ISREG(file.st_mode) and not file.st_nlink
        )
        # The size of a file that is only mapped is unknown, so it counts as the largest possible.
        scratch_prefix = os.fsencode(f"{self._config.home_directory}/{SCRATCH_DIRECTORY}/")
        for inode, path in mapped_paths.items():
            if path.endswith(b" (deleted)") and inode not in open_files:
                if path.startswith(scratch_prefix):
                    usage.unlinked_bytes += self._config.max_file_bytes
                elif path.startswith(os.fsencode(f"{self.shared_memory.directory}/")):
                    usage.memory_bytes += self._config.max_file_bytes

    def _stat_open_files(self, thread_id: int) -> list[os.stat_result]:
        try:
            return self.procfs.stat_open_files(thread_id)
        except PermissionError:
            # It is exiting and has no memory left, or it has executed an unreadable program.
            self.has_hidden_files |= b"RssAnon" in self.procfs.read_counters(f"{thread_id}/status")
            raise

    def _list_members(self) -> list[int]:
        if not self.may_have_forked:
            return [self.pid]
        members = []
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            with suppress(OSError):
                if os.getpgid(pid) == self.pid:
                    members.append(pid)
        return members


def _read_cpu_seconds(pid: int) -> float:
    """Return the CPU time of `pid` and of the children that it has reaped."""
    with suppress(OSError):
        return sum(map(int, _read_stat(Path(f"/proc/{pid}/stat"))[_CPU_TICKS])) / _TICKS_PER_SECOND
    return 0


def _read_stat(path: Path) -> list[bytes]:
    return path.read_bytes().rpartition(b") ")[2].split()
