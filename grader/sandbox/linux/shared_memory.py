"""A /dev/shm for one process tree, which the broker serves from a private directory."""

import itertools
import os
import shutil
from collections.abc import Container
from contextlib import suppress

_OPEN_FLAGS = os.O_ACCMODE | os.O_CREAT | os.O_EXCL | os.O_TRUNC
_UNLINKED_PREFIX = "."  # which no name of the tree's starts with


class SharedMemoryDirectory:
    """An unlinked object keeps a hidden name while it is in use, so that it can be measured."""

    def __init__(self, directory: str) -> None:
        self.directory, self._counter = directory, itertools.count()
        self.exists = False
        self._unused_paths: set[str] = set()

    def open_object(self, name: str, flags: int) -> int:
        if not self.exists:
            os.mkdir(self.directory, 0o700)
            self.exists = True
        return os.open(f"{self.directory}/{name}", flags & _OPEN_FLAGS, 0o600)

    def link_object(self, name: str, new_name: str) -> None:
        os.link(f"{self.directory}/{name}", f"{self.directory}/{new_name}")

    def unlink_object(self, name: str) -> None:
        hidden_name = f"{_UNLINKED_PREFIX}{next(self._counter)}"
        os.rename(f"{self.directory}/{name}", f"{self.directory}/{hidden_name}")

    def measure_bytes(self, inodes_in_use: Container[int]) -> int:
        """Return the size of all objects, except unlinked ones that are no longer used.

        Those are deleted on the next call, since `inodes_in_use` misses one that was just created.
        """
        sizes, previously_unused, self._unused_paths = {}, self._unused_paths, set()
        with os.scandir(self.directory) as entries:
            for entry in entries:
                with suppress(FileNotFoundError):
                    status = entry.stat()
                    if status.st_ino in inodes_in_use or entry.name[0] != _UNLINKED_PREFIX:
                        sizes[status.st_ino] = max(status.st_size, status.st_blksize)
                    elif entry.path in previously_unused:
                        os.unlink(entry)
                    else:
                        self._unused_paths.add(entry.path)
        return sum(sizes.values())

    def remove_objects(self) -> None:
        if self.exists:
            shutil.rmtree(self.directory)
            self.exists = False
