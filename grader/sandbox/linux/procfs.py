"""Read the /proc entries of confined processes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
lazy import ctypes


class ProcFilesystem:
    """Reads as `user_id`, since root in a container lacks CAP_SYS_PTRACE for other users."""

    def __init__(self, user_id: int | None) -> None:
        self._user_id = user_id
        self._libc = ctypes.CDLL(None) if user_id else None

    def open(self, path: str, flags: int = os.O_RDONLY) -> int:
        with self._switch_user():
            return os.open(f"/proc/{path}", flags)

    def read(self, path: str) -> bytes:
        # For `io` and `syscall`, the kernel checks the reader's ids on each read.
        with self._switch_user(), open(f"/proc/{path}", "rb", buffering=0) as file:
            return file.readall()

    def read_counters(self, path: str) -> dict[bytes, int]:
        """Return the numbers of a file with lines like `RssAnon: 12 kB`."""
        lines = (line.split() for line in self.read(path).splitlines())
        return {line[0][:-1]: int(line[1]) for line in lines if line[1:] and line[1].isdigit()}

    def stat_open_files(self, pid: int) -> list[os.stat_result]:
        statuses = []
        with self._switch_user():
            for descriptor in os.listdir(f"/proc/{pid}/fd"):
                try:
                    statuses.append(os.stat(f"/proc/{pid}/fd/{descriptor}"))
                except FileNotFoundError:
                    continue
        return statuses

    @contextmanager
    def _switch_user(self) -> Iterator[None]:
        """Change the file system ids, which belong to the calling thread alone."""
        if not self._libc:
            yield
            return
        group_id, user_id = self._libc.setfsgid(self._user_id), self._libc.setfsuid(self._user_id)
        try:
            yield
        finally:
            self._libc.setfsuid(user_id)
            self._libc.setfsgid(group_id)
