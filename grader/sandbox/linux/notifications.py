"""The kernel's interface for deciding another process's system call: see seccomp_unotify(2)."""

import ctypes
import errno
import fcntl
import os
import struct
from contextlib import ExitStack

from grader.sandbox.linux.procfs import ProcFilesystem

_RECEIVE, _SEND, _IS_VALID, _ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40082102, 0x40182103
_REQUEST = struct.Struct("QIIiIQ6Q")  # seccomp_notif
_RESPONSE = struct.Struct("QqiI")  # seccomp_notif_resp
_DESCRIPTOR = struct.Struct("QIIII")  # seccomp_notif_addfd
_CONTINUE = _REPLACE_DESCRIPTOR = 1
_PATH_MAX = 4096
AT_FDCWD = -100


class InspectionError(Exception):
    """The machine does not let the broker read the caller's memory."""


class Notification(ExitStack):
    """A system call that waits for `send_response`. Leaving it closes what it has opened."""

    def __init__(self, listener: int, procfs: ProcFilesystem) -> None:
        super().__init__()
        self._listener, self._procfs = listener, procfs
        fields = _REQUEST.unpack(fcntl.ioctl(listener, _RECEIVE, bytes(_REQUEST.size)))
        self._id: int = fields[0]
        self.thread_id: int = fields[1]
        self.syscall_number: int = fields[3]
        self.arguments: tuple[int, ...] = fields[6:]

    def read_memory(self, address: int, size: int) -> bytes:
        """Return up to `size` bytes. Another thread may change them before the call continues."""
        memory = self._open_memory(os.O_RDONLY)
        try:
            return os.pread(memory, size, address)
        except OSError, OverflowError:
            raise OSError(errno.EFAULT, f"address {address} is not mapped") from None

    def write_memory(self, address: int, content: bytes) -> None:
        memory = self._open_memory(os.O_WRONLY)
        self.require_pending()
        os.pwrite(memory, content, address)

    def read_path(self, address: int) -> str:
        return os.fsdecode(self.read_memory(address, _PATH_MAX).partition(b"\0")[0])

    def open_path(self, path: str, directory: int = AT_FDCWD, flags: int = 0) -> int:
        """Return an O_PATH descriptor for `path`, relative to the caller's `directory`."""
        directory = to_int(directory)
        start = "root" if path[:1] == "/" else "cwd" if directory == AT_FDCWD else f"fd/{directory}"
        location = f"{self.thread_id}/{start}" + (f"/{path}" if path else "")
        return self.manage_descriptor(self._procfs.open(location, os.O_PATH | flags))

    def read_descriptor_flags(self, descriptor: int) -> int:
        information = self._procfs.read(f"{self.thread_id}/fdinfo/{to_int(descriptor)}")
        return int(information.split(b"flags:")[1].split()[0], 8)

    def manage_descriptor(self, descriptor: int) -> int:
        self.callback(os.close, descriptor)
        return descriptor

    def require_pending(self) -> None:
        """Raise OSError if the caller has died, since its id may then be another process's."""
        fcntl.ioctl(self._listener, _IS_VALID, struct.pack("Q", self._id))

    def add_descriptor(self, source: int, flags: int, replaces: int | None = None) -> int:
        """Copy `source` into the caller with the O_CLOEXEC of `flags`, and return its number."""
        mode, number = (0, 0) if replaces is None else (_REPLACE_DESCRIPTOR, to_int(replaces))
        request = _DESCRIPTOR.pack(self._id, mode, source, number, flags & os.O_CLOEXEC)
        return int(fcntl.ioctl(self._listener, _ADD_DESCRIPTOR, bytearray(request)))

    def send_response(self, result: int | None) -> None:
        """Return `result`, a negative errno on failure. With None, the kernel executes the call."""
        value, flags = (0, _CONTINUE) if result is None else (result, 0)
        response = _RESPONSE.pack(self._id, max(value, 0), min(value, 0), flags)
        fcntl.ioctl(self._listener, _SEND, response)

    def _open_memory(self, flags: int) -> int:
        try:
            return self.manage_descriptor(self._procfs.open(f"{self.thread_id}/mem", flags))
        except PermissionError:
            raise InspectionError from None


def to_int(register: int) -> int:
    """Return the C `int` that the kernel reads from a 64-bit argument."""
    return ctypes.c_int(register).value
