"""A chroot with only Python and the system's programs, for machines without Landlock.

An unprivileged user alone could still read world-readable files, which solutions and classmates'
submissions usually are. Containers rarely allow mounting, so the files are hard-linked.
"""

import os
import shutil
import stat
from contextlib import suppress
from functools import cache
from pathlib import Path

from grader.sandbox.protection import (
    list_python_directories,
    list_python_files,
    list_system_directories,
    list_time_zone_directories,
)

# The kernel opens these itself when it executes a program, so the broker never sees their names.
_INTERPRETER_PATTERNS = ("lib*/ld-*.so*", "bin/sh", "bin/bash", "usr/bin/env")


def populate_chroot(chroot: Path) -> None:
    # Nested directories come first, and are skipped when the walk of an outer one reaches them.
    directories = list_python_directories() + list_time_zone_directories()
    for directory in sorted(directories, key=len, reverse=True):
        _make_directory(chroot / directory.lstrip("/"), chroot)
        _mirror_entries(directory, str(chroot), excluded_names=("site-packages", "test"))
    interpreters = [*Path("/").glob(pattern) for pattern in _INTERPRETER_PATTERNS]
    for path in [*list_python_files(), *map(str, interpreters)]:
        _mirror_file(path, chroot)
    _make_directory(chroot / "dev/shm", chroot)  # it stays empty: the broker serves its files
    with suppress(PermissionError):  # few programs need it, and some containers forbid it
        os.mknod(chroot / "dev/null", stat.S_IFCHR, os.makedev(1, 3))
        os.chmod(chroot / "dev/null", 0o666)


def mirror_on_demand(path: str, chroot_directory: str) -> None:
    """Add the system's file or directory `path`, since copying them all would take minutes."""
    path, prefixes = os.path.normpath(path), _get_system_prefixes()
    if not f"{path}/".startswith(prefixes) or os.path.lexists(chroot_directory + path):
        return
    if os.path.isdir(path):
        _make_directory(Path(chroot_directory + path), Path(chroot_directory))
    elif (
        os.path.isfile(path)
        and os.path.realpath(path).startswith(prefixes)
        and os.stat(path).st_mode & stat.S_IROTH
    ):
        _mirror_file(path, Path(chroot_directory))


@cache
def _get_system_prefixes() -> tuple[str, ...]:
    directories = list_system_directories()
    return tuple(f"{path}/" for path in {*directories, *map(os.path.realpath, directories)})


def _mirror_file(path: str, chroot: Path) -> None:
    target = chroot / path.lstrip("/")
    _make_directory(target.parent, chroot)
    if not target.exists():
        _link_or_copy(os.path.realpath(path), str(target))


def _mirror_entries(directory: str, chroot: str, excluded_names: tuple[str, ...] = ()) -> None:
    with os.scandir(directory) as entries:
        for entry in entries:
            target = chroot + entry.path
            with suppress(
                FileNotFoundError, FileExistsError
            ):  # a dangling link, or mirrored before
                if not entry.is_dir():
                    _link_or_copy(
                        os.path.realpath(entry) if entry.is_symlink() else entry.path, target
                    )
                elif entry.name not in excluded_names and not entry.is_symlink():
                    os.mkdir(target)
                    os.chmod(target, 0o755)
                    _mirror_entries(entry.path, chroot)


def _make_directory(directory: Path, chroot: Path) -> None:
    if directory != chroot and not directory.exists():
        _make_directory(directory.parent, chroot)
        directory.mkdir()
    directory.chmod(0o755)


def _link_or_copy(source: str, target: str) -> None:
    # A hard link shares the mode of `source`, so others must be able to read it and not write it.
    if os.stat(source).st_mode & 0o006 == 0o004:
        with suppress(OSError):  # `target` is on another file system
            return os.link(source, target)
    shutil.copy2(source, target)  # preserves the mtime, which keeps cached bytecode valid
    os.chmod(target, 0o755)
