"""Irreversibly confine a process, and all that it starts, before it runs student code."""

import ctypes
import os
import re
import resource
import signal
import socket
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

lazy import landlock
lazy import pyseccomp

from grader.runtime.protocol import PROVIDED_DIRECTORY, SCRATCH_DIRECTORY, SandboxConfig
from grader.sandbox.protection import CHROOT, LANDLOCK, UNCONFINED, verify_readable
lazy from grader.sandbox.linux.syscall_filter import compile_filter

_BROKER_SOCKET = "broker.sock"
HANDSHAKE = struct.Struct("Q")  # the child's anonymous memory in bytes, before student code runs
_PR_SET_PDEATHSIG, _PR_SET_DUMPABLE, _PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 1, 4, 36, 38
_SECCOMP_SET_MODE_FILTER, _NEW_LISTENER, _WAIT_KILLABLE_RECV = 1, 0x08, 0x20
_MIN_BROKER_KERNEL = [5, 9]  # which can add a descriptor to the calling process
_CAPABILITY_VERSION_3 = 0x20080522
_FILE_ACCESS_CAPABILITIES = 0b110  # CAP_DAC_OVERRIDE and CAP_DAC_READ_SEARCH, which Landlock limits
_MAX_OPEN_FILES = 256
_MODULES_WITH_SHARED_LIBRARIES = "bz2 decimal hashlib lzma pyexpat sqlite3 ssl uuid zlib"
_libc = ctypes.CDLL(None, use_errno=True)
_libc.prctl.argtypes = (ctypes.c_int, *[ctypes.c_ulong] * 4)


class ProcessIsolation:
    """Prepared once before forking, and applied by each child."""

    def __init__(self, config: SandboxConfig) -> None:
        self._config = config
        if config.protection != UNCONFINED:
            self._seccomp_syscall = pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, "seccomp")
            self._filter = compile_filter(config.protection == CHROOT, has_broker=True)
            kernel_version = [int(number) for number in re.findall(r"\d+", os.uname().release)[:2]]
            self._supports_broker = kernel_version >= _MIN_BROKER_KERNEL
        if config.protection == CHROOT:
            _load_system_libraries()
        elif config.protection == LANDLOCK:
            access = landlock.FSAccess
            self._all_access = access.all()
            self._file_access = access.READ_FILE | access.EXECUTE
            self._directory_access = self._file_access | access.READ_DIR
            self._null_access = access.READ_FILE | access.WRITE_FILE
        with open("/proc/self/statm", "rb") as statm:
            sizes = [int(pages) * resource.getpagesize() for pages in statm.read().split()]
        self._mapped_bytes, self._data_bytes = sizes[0], sizes[5]
        self._anonymous_bytes = sizes[1] - sizes[2]

    def confine_process(self) -> str:
        """Confine this process. Return a description of any limit that the machine undercuts."""
        protection, parent_pid = self._config.protection, os.getppid()
        shortage = self._set_resource_limits()
        with _connect_to_broker(self._config.worker_directory) as broker:
            if protection == CHROOT:
                self._enter_chroot()
            elif protection == LANDLOCK:
                self._restrict_files()
                _drop_capabilities()
            _call_prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)  # a change of credentials clears it
            if os.getppid() != parent_pid:
                os._exit(1)
            listeners = [] if protection == UNCONFINED else self._filter_syscalls()
            socket.send_fds(broker, [HANDSHAKE.pack(self._anonymous_bytes)], listeners)
        for listener in listeners:
            os.close(listener)  # or student code could answer its own system calls
        return shortage

    def _set_resource_limits(self) -> str:
        """Limit each process of the tree. The watchdog limits their sum."""
        config, shortage = self._config, ""
        for limit, value, option in (
            (resource.RLIMIT_AS, self._mapped_bytes + config.max_memory_bytes, "-v"),
            (resource.RLIMIT_DATA, self._data_bytes + config.max_memory_bytes, "-d"),
            (resource.RLIMIT_FSIZE, config.max_file_bytes, "-f"),
            (resource.RLIMIT_CPU, config.max_cpu_seconds, "-t"),
            (resource.RLIMIT_NOFILE, _MAX_OPEN_FILES, "-n"),
            (resource.RLIMIT_CORE, 0, "-c"),
        ):
            hard_limit = resource.getrlimit(limit)[1]
            if hard_limit != resource.RLIM_INFINITY and hard_limit < value:
                shortage = f"ulimit {option} allows less than config.yaml's limits"
            elif limit != resource.RLIMIT_AS:  # libraries map gigabytes that they never touch
                resource.setrlimit(limit, (value, value))
        return shortage

    def _restrict_files(self) -> None:
        home = self._config.home_directory
        directories = [
            *self._config.readable_directories,
            f"{home}/data",
            f"{home}/{PROVIDED_DIRECTORY}",
        ]
        ruleset = landlock.Ruleset(self._all_access)
        ruleset.allow(*directories, rules=self._directory_access)
        ruleset.allow(*self._config.readable_files, rules=self._file_access)
        ruleset.allow(os.devnull, rules=self._null_access)
        ruleset.allow(f"{home}/{SCRATCH_DIRECTORY}")
        ruleset.apply()
        verify_readable([*directories, f"{home}/{SCRATCH_DIRECTORY}"])

    def _enter_chroot(self) -> None:
        chroot, user_id = self._config.chroot_directory, self._config.chroot_user_id
        assert chroot and user_id
        os.chown(".", user_id, user_id)
        os.chroot(chroot)
        os.chdir(f"{self._config.home_directory.removeprefix(chroot)}/{SCRATCH_DIRECTORY}")
        os.setgroups([])
        os.setgid(user_id)
        os.setuid(user_id)
        _call_prctl(_PR_SET_DUMPABLE, 1)  # so that the broker can read this process's memory
        # Without /proc, the dynamic loader cannot resolve an $ORIGIN in Python's executable.
        library_path = [os.environ.get("LD_LIBRARY_PATH"), f"{sys.base_prefix}/lib"]
        os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, library_path))

    def _filter_syscalls(self) -> list[int]:
        """Install the filter. Return its listener for the broker, unless the kernel refuses one."""
        _call_prctl(_PR_SET_NO_NEW_PRIVS, 1)
        for flags in (_NEW_LISTENER | _WAIT_KILLABLE_RECV, _NEW_LISTENER):
            if self._supports_broker and (listener := self._load_filter(self._filter, flags)) >= 0:
                return [listener]
        program = compile_filter(self._config.protection == CHROOT, has_broker=False)
        if self._load_filter(program, 0):
            raise OSError(ctypes.get_errno(), "the seccomp filter could not be loaded")
        return []

    def _load_filter(self, program: bytes, flags: int) -> int:
        instructions = ctypes.create_string_buffer(program)
        header = struct.pack("HP", len(program) // 8, ctypes.addressof(instructions))
        return int(_libc.syscall(self._seccomp_syscall, _SECCOMP_SET_MODE_FILTER, flags, header))


def adopt_orphans() -> None:
    """Make this process the parent of any descendant whose own parent exits."""
    _call_prctl(_PR_SET_CHILD_SUBREAPER, 1)


@contextmanager
def open_broker_address(worker_directory: str) -> Iterator[str]:
    """Yield a short name for the broker's socket, whose path may be too long for an address."""
    directory = os.open(worker_directory, os.O_PATH)
    try:
        yield f"/proc/self/fd/{directory}/{_BROKER_SOCKET}"
    finally:
        os.close(directory)


def _connect_to_broker(worker_directory: str) -> socket.socket:
    broker = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    with open_broker_address(worker_directory) as address:
        broker.connect(address)
    return broker


def _drop_capabilities() -> None:
    """Keep only what root may need to read a Python that another user installed."""
    header, sets = struct.pack("Ii", _CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)()
    _libc.capget(header, sets)
    sets[:] = [*(mask & _FILE_ACCESS_CAPABILITIES for mask in sets[:3]), 0, 0, 0]
    if _libc.capset(header, sets):
        raise OSError(ctypes.get_errno(), "capset failed")


def _call_prctl(option: int, value: int) -> None:
    if _libc.prctl(option, value, 0, 0, 0):
        raise OSError(ctypes.get_errno(), f"prctl({option}) failed")


def _load_system_libraries() -> None:
    """Load common shared libraries, which a chroot without a broker would lack."""
    for module in _MODULES_WITH_SHARED_LIBRARIES.split():
        with suppress(ImportError):
            __import__(module)
    for library in ("stdc++.so.6", "gcc_s.so.1", "pthread.so.0", "dl.so.2", "rt.so.1", "util.so.1"):
        with suppress(OSError):
            ctypes.CDLL(f"lib{library}")
