"""The thread of the grader that answers the system calls which a child's filter defers to it."""

import errno
import os
import re
import select
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

lazy import pyseccomp

from grader.runtime.protocol import USER_NAME, SandboxConfig
from grader.sandbox.linux.isolation import HANDSHAKE, open_broker_address
from grader.sandbox.linux.notifications import InspectionError, Notification
from grader.sandbox.linux.process_group import ProcessGroup
from grader.sandbox.linux.syscall_handlers import GROUP_FILE, PASSWD_FILE, SyscallHandlers
from grader.sandbox.usage import ResourceUsage

_OPEN_CALLS = {"open": 1, "openat": 2}  # the index of the flags
# Without the broker's help, these fail only for /dev/shm, /proc and the programs in a chroot.
_OPTIONAL_CALLS = re.compile(r"f?access.*|l?stat|newfstatat|statx|unlink.*")


def create_broker_socket(config: SandboxConfig) -> socket.socket:
    """Return the socket on which each child of a worker sends its filter's listener."""
    user_id, group_id = config.chroot_user_id or os.getuid(), config.chroot_user_id or os.getgid()
    entry = f"{USER_NAME}:x:{user_id}:{group_id}::/:/bin/sh\n"
    Path(config.worker_directory, PASSWD_FILE).write_text(entry, "ascii")
    Path(config.worker_directory, GROUP_FILE).write_text(f"{USER_NAME}:x:{group_id}:\n", "ascii")
    broker_socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
    with open_broker_address(config.worker_directory) as address:
        broker_socket.bind(address)
    return broker_socket


class BrokeredTree:
    """The `ProcessTree` of the child `pid` on Linux. Its thread runs until `close`."""

    def __init__(self, pid: int, config: SandboxConfig, broker_socket: socket.socket) -> None:
        self._group, self._socket = ProcessGroup(pid, config), broker_socket
        self._handlers = SyscallHandlers(config, self._group)
        self._listener: int | None = None
        self._is_handling_call = False
        self._stop_event = os.eventfd(0)
        self._group.is_waiting_for_broker = self._has_pending_call
        self.failure = ""
        self._thread = threading.Thread(target=self._serve_calls, daemon=True)
        self._thread.start()

    @property
    def has_broker(self) -> bool:
        return self._listener is not None

    @property
    def has_sent_signal(self) -> bool:
        return self._group.has_sent_signal

    def measure_usage(self) -> ResourceUsage:
        usage = self._group.measure_usage()
        if self._group.has_hidden_files and self.has_broker:
            self.failure = "the open files of one of its processes cannot be read from /proc"
            usage.unlinked_bytes = sys.maxsize
        return usage

    def set_paused(self, is_paused: bool) -> None:
        with self._group.pause_lock:
            self._group.is_paused = is_paused
            self._signal_group(signal.SIGSTOP if is_paused else signal.SIGCONT)

    def kill_processes(self) -> None:
        self._signal_group(signal.SIGKILL)

    def close(self) -> None:
        """Release the tree's resources, once its processes are dead."""
        os.eventfd_write(self._stop_event, 1)
        self._thread.join()
        self._receive_listener()  # which must not be mistaken for the next child's
        for descriptor in filter(None, (self._stop_event, self._listener)):
            os.close(descriptor)
        self._group.shared_memory.remove_objects()

    def _signal_group(self, signal_number: int) -> None:
        with suppress(ProcessLookupError):  # the supervisor notices the closed channel
            os.killpg(self._group.pid, signal_number)

    def _serve_calls(self) -> None:
        if self._wait_for_input(self._socket.fileno()):
            self._receive_listener()
        while self._listener is not None and self._wait_for_input(self._listener):
            self._is_handling_call = True
            # An OSError here means that the caller was interrupted or killed.
            with suppress(OSError), Notification(self._listener, self._group.procfs) as call:
                call.send_response(self._decide_call(call))
            self._is_handling_call = False
            self._group.broker_seconds = time.thread_time()

    def _receive_listener(self) -> None:
        with suppress(BlockingIOError):
            message, descriptors, *_ = socket.recv_fds(self._socket, HANDSHAKE.size, 1)
            (self._group.preloaded_bytes,) = HANDSHAKE.unpack(message)
            for self._listener in descriptors:
                os.set_inheritable(self._listener, False)
                self._group.may_have_forked = self._group.may_map_files = False

    def _decide_call(self, call: Notification) -> int | None:
        name = _get_syscall_name(call.syscall_number)
        try:
            return self._handlers.handle_call(name, call)
        except OSError as error:
            return -(error.errno or errno.EIO)
        except OverflowError, ValueError:
            return -errno.EINVAL
        except InspectionError:
            self._group.may_map_files = True
            is_plain_open = (
                name in _OPEN_CALLS and not call.arguments[_OPEN_CALLS[name]] & os.O_EXCL
            )
            if is_plain_open or _OPTIONAL_CALLS.fullmatch(name):
                return None
            self.failure = (
                "this machine forbids reading a child's memory, which the sandbox needs for "
                "processes and shared memory: set the sysctl kernel.yama.ptrace_scope to 1"
            )
            return -errno.EPERM

    def _has_pending_call(self) -> bool:
        if self._listener is None:
            return False
        poll = select.poll()
        poll.register(self._listener, select.POLLIN)
        return any(events & select.POLLIN for _, events in poll.poll(0)) or self._is_handling_call

    def _wait_for_input(self, descriptor: int) -> bool:
        """Return False once the tree has no process left, or `close` was called."""
        poll = select.poll()
        poll.register(descriptor, select.POLLIN)
        poll.register(self._stop_event, select.POLLIN)
        events = dict(poll.poll())
        return self._stop_event not in events and not events[descriptor] & select.POLLHUP


@cache
def _get_syscall_name(number: int) -> str:
    return str(pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, number).decode())
