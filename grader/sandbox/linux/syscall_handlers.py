"""The broker's decision on each system call that the filter sends to it.

A handler returns the call's result, or None to let the kernel execute it. Another thread can
rewrite an argument in memory after the broker has read it. So None is returned only if the decision
rests on registers, or if Landlock or the chroot checks the call again. Otherwise the broker
performs the call itself, on a descriptor that it has verified.
"""

import errno
import os
import re
import signal
import socket
import struct
import time
from contextlib import suppress

from grader.runtime.protocol import SCRATCH_DIRECTORY, SandboxConfig
from grader.sandbox.linux.notifications import AT_FDCWD, InspectionError, Notification, to_int
from grader.sandbox.linux.process_group import ProcessGroup
lazy from grader.sandbox.linux.chroot import mirror_on_demand

PASSWD_FILE, GROUP_FILE = "passwd", "group"
_SHARED_MEMORY_PATH = re.compile(r"/dev/shm/([^/.][^/]*)")
_PROCESS_PATH = re.compile(r"/proc/(self|\d+)/(stat|statm|status|cmdline|maps|smaps|limits|cgroup)")
# Files that describe the machine, and nothing of its users or their processes.
_MACHINE_PATH = re.compile(
    r"""/dev/(null|zero|u?random)
      | /etc/(ld\.so\.cache|localtime|timezone|os-release|debian_version|mime\.types)
      | /etc/ssl/openssl\.cnf
      | /proc/(cpuinfo|meminfo|stat|loadavg|uptime|vmstat|zoneinfo|filesystems)
      | /sys/(devices/system/cpu|fs/cgroup|kernel/mm/transparent_hugepage)(/\w[\w,]*)*
        /(online|possible|present|kernel_max|enabled|cpu\.max|cpu\.cfs_\w+|\w+_(id|list)|\w*size)
    """,
    re.VERBOSE,
)
_AT_SYMLINK_NOFOLLOW = 0x100
_UTIME_NOW, _UTIME_OMIT = 2**30 - 1, 2**30 - 2
_MAX_ADDRESS_BYTES = 110
_CLONE_EXIT_SIGNAL, _CLONE_VM_VFORK = 0xFF, 0x4100
_SA_FLAGS, _SA_FLAGS_OFFSET, _SA_RESTART = struct.Struct("L"), struct.calcsize("P"), 0x1000_0000


class SyscallHandlers:
    """The handlers for the process tree of one child."""

    def __init__(self, config: SandboxConfig, group: ProcessGroup) -> None:
        self._config, self._group = config, group
        self._scratch_directory = f"{config.home_directory}/{SCRATCH_DIRECTORY}"
        self._group_leaders: set[int] = set()  # members that were told they had started a group

    def handle_call(self, name: str, call: Notification) -> int | None:
        first, second, third, fourth, *_ = call.arguments
        match name:
            case "openat":
                return self._open_file(call, call.read_path(second), third)
            case "open":
                return self._open_file(call, call.read_path(first), second)
            case "newfstatat" | "statx" | "faccessat" | "faccessat2":
                return self._look_up_path(call.read_path(second))
            case "stat" | "lstat" | "access" | "execve":
                return self._look_up_path(call.read_path(first))
            case "link" | "linkat":
                addresses = (first, second) if name == "link" else (second, fourth)
                return self._link_file(*map(call.read_path, addresses))
            case "unlink" | "unlinkat":
                return self._unlink_file(call.read_path(first if name == "unlink" else second))
            case "chmod":
                return self._change_mode(call, AT_FDCWD, call.read_path(first), second)
            case "fchmod":
                return self._change_mode(call, first, "", second)
            case "fchmodat":
                return self._change_mode(call, first, call.read_path(second), third)
            case "utimensat":
                return self._change_times(call, first, second, third, fourth)
            case "truncate":
                return self._truncate_file(call, call.read_path(first), second)
            case "setsid" | "setpgid":
                self._group_leaders.add((name == "setpgid" and to_int(first)) or call.thread_id)
                return 0
            case "getpgid":
                self._group.require_member(pid := to_int(first))
                return pid if pid in self._group_leaders else self._group.pid
            case "bind" | "connect":
                path = _read_socket_path(call, second, third)
                return None if name == "bind" else self._connect_socket(call, first, path)
            case "kill":
                return self._send_signal(to_int(first), to_int(second))
            case "tkill" | "tgkill":
                signal_number = to_int(second if name == "tkill" else third)
                self._group.require_member(to_int(first))
                return self._send_signal(to_int(first), signal_number)
            case "rt_sigaction" if second:
                _set_restart_flag(call, second)
            case "rt_sigaction":
                pass
            case "mmap":
                self._group.reserve_shared_memory(second)
            case "clone" if first & _CLONE_EXIT_SIGNAL not in (0, signal.SIGCHLD):
                return -errno.EPERM  # SIGCONT would resume a paused tree
            case "clone" | "fork" | "vfork":
                has_vfork_flags = name == "clone" and first & _CLONE_VM_VFORK == _CLONE_VM_VFORK
                self._group.reserve_process(call, is_vfork=name == "vfork" or has_vfork_flags)
            case _:
                return -errno.EPERM
        return None

    def _open_file(self, call: Notification, path: str, flags: int) -> int | None:
        is_writable = flags & os.O_ACCMODE == os.O_RDWR
        self._group.may_map_files |= is_writable
        if match := _SHARED_MEMORY_PATH.fullmatch(path):
            self._group.may_map_files = True
            descriptor = self._group.shared_memory.open_object(match[1], flags)
        elif path == os.devnull and is_writable:  # a container may forbid the chroot its own
            descriptor = os.open(path, os.O_RDWR)
        elif is_writable:
            return None
        elif match := _PROCESS_PATH.fullmatch(path):
            pid = call.thread_id if match[1] == "self" else to_int(int(match[1]))
            self._group.require_member(pid)
            descriptor = self._group.procfs.open(f"{pid}/{match[2]}")
        elif path in (f"/etc/{PASSWD_FILE}", f"/etc/{GROUP_FILE}"):
            name = os.path.basename(path)
            descriptor = os.open(f"{self._config.worker_directory}/{name}", os.O_RDONLY)
        elif _MACHINE_PATH.fullmatch(path):
            descriptor = os.open(path, os.O_RDONLY)
        else:
            return self._look_up_path(path)
        call.manage_descriptor(descriptor)
        if os.path.isdir(descriptor):  # which would lead out of the chroot
            return -errno.EACCES
        return call.add_descriptor(descriptor, flags)

    def _look_up_path(self, path: str) -> int | None:
        if self._config.chroot_directory:
            mirror_on_demand(path, self._config.chroot_directory)
        return None

    def _link_file(self, source: str, target: str) -> int | None:
        names = [
            match[1] for match in map(_SHARED_MEMORY_PATH.fullmatch, (source, target)) if match
        ]
        if len(names) < 2:
            return None
        self._group.shared_memory.link_object(*names)
        return 0

    def _unlink_file(self, path: str) -> int | None:
        if not (match := _SHARED_MEMORY_PATH.fullmatch(path)):
            return None
        self._group.shared_memory.unlink_object(match[1])
        return 0

    def _change_mode(self, call: Notification, directory: int, path: str, mode: int) -> int:
        # The C library changes a mode without following links through /proc/self/fd.
        if match := re.fullmatch(r"/proc/self/fd/(\d+)", path):
            directory, path = int(match[1]), ""
        os.chmod(self._resolve_in_scratch(call, path, directory), mode & 0o777)
        return 0

    def _change_times(
        self, call: Notification, directory: int, path_address: int, times_address: int, flags: int
    ) -> int:
        path = call.read_path(path_address) if path_address else ""
        open_flags = os.O_NOFOLLOW if path and flags & _AT_SYMLINK_NOFOLLOW else 0
        target = self._resolve_in_scratch(call, path, directory, open_flags)
        status, now = os.stat(target), time.time_ns()
        times = [now, now]
        if times_address:
            content = call.read_memory(times_address, 32).ljust(32, b"\0")
            for index, (seconds, nanoseconds) in enumerate(struct.iter_unpack("qq", content)):
                previous = (status.st_atime_ns, status.st_mtime_ns)[index]
                special_times = {_UTIME_NOW: now, _UTIME_OMIT: previous}
                times[index] = special_times.get(nanoseconds, seconds * 10**9 + nanoseconds)
        os.utime(target, ns=(times[0], times[1]))
        return 0

    def _truncate_file(self, call: Notification, path: str, byte_count: int) -> int:
        if byte_count > self._config.max_file_bytes:  # RLIMIT_FSIZE does not apply to the broker
            return -errno.EFBIG
        os.truncate(self._resolve_in_scratch(call, path), byte_count)
        return 0

    def _connect_socket(self, call: Notification, descriptor: int, path: str) -> int:
        """Replace the caller's socket `descriptor` by one that is connected to `path`."""
        target, flags = self._resolve_in_scratch(call, path), call.read_descriptor_flags(descriptor)
        with socket.socket(socket.AF_UNIX) as connection:
            connection.setblocking(False)  # a full backlog must not block the broker
            connection.connect(target)
            connection.setblocking(not flags & os.O_NONBLOCK)
            call.add_descriptor(connection.fileno(), flags, replaces=descriptor)
        return 0

    def _send_signal(self, pid: int, signal_number: int) -> int | None:
        if pid == -1:
            return -errno.EPERM
        self._group.require_member(abs(pid) or self._group.pid)
        self._group.has_sent_signal |= signal_number != 0
        if pid < 0 and -pid != self._group.pid:  # it was told that it had started a group
            self._group.send_signal(-pid, signal_number)
        elif signal_number == signal.SIGCONT:
            self._group.send_signal(pid or -self._group.pid, signal_number)
        else:
            return None
        return 0

    def _resolve_in_scratch(
        self, call: Notification, path: str, directory: int = AT_FDCWD, flags: int = 0
    ) -> str:
        """Return a name that stays bound to the caller's `path`, if that is in its scratch."""
        name = f"/proc/self/fd/{call.open_path(path, directory, flags)}"
        call.require_pending()
        if not f"{os.readlink(name)}/".startswith(f"{self._scratch_directory}/"):
            raise PermissionError(errno.EACCES, f"{path} is outside the scratch directory")
        return name


def _set_restart_flag(call: Notification, action_address: int) -> None:
    """Add SA_RESTART to a handler of SIGCHLD.

    A signal can interrupt a call that waits for the broker. Without the flag, a shell's fork
    would fail with EINTR whenever an earlier command of its pipeline exits at that moment.
    """
    with suppress(InspectionError, struct.error):
        address = action_address + _SA_FLAGS_OFFSET
        (flags,) = _SA_FLAGS.unpack(call.read_memory(address, _SA_FLAGS.size))
        call.write_memory(address, _SA_FLAGS.pack(flags | _SA_RESTART))


def _read_socket_path(call: Notification, address: int, size: int) -> str:
    """Return the path in a sockaddr_un. Abstract names are shared by the whole machine."""
    content = call.read_memory(address, min(size, _MAX_ADDRESS_BYTES))
    if not (path := content[2:].partition(b"\0")[0]):
        raise PermissionError(errno.EACCES, "abstract socket addresses are not allowed")
    return os.fsdecode(path)
