"""Detecting the protection that this machine supports, and listing what confined code may read."""

import os
import sys
import sysconfig
import tempfile
import threading
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
lazy import ctypes
lazy from ctypes.util import find_library

lazy import landlock

from grader.util.errors import InputError

LANDLOCK = "landlock+seccomp"
CHROOT = "chroot+user+seccomp"
UNCONFINED = "none"

_CAP_CHOWN, _CAP_KILL, _CAP_SETGID, _CAP_SETUID, _CAP_SYS_CHROOT = 0, 5, 6, 7, 18
_PR_GET_SECCOMP = 21


@cache
def detect_protection() -> str:
    if sys.platform != "linux":
        return UNCONFINED
    has_seccomp = ctypes.CDLL(None).prctl(_PR_GET_SECCOMP, 0, 0, 0, 0) >= 0
    if not (has_seccomp and find_library("seccomp")):
        return UNCONFINED
    if _probe_landlock():
        return LANDLOCK
    return CHROOT if _can_chroot() else UNCONFINED


def require_protection() -> str:
    protection = detect_protection()
    if protection == UNCONFINED:
        raise InputError(
            "Student code cannot be confined here, so nothing was run. The choices:\n"
            "  - install Docker or Podman, and start it: batch then runs in a Linux container;\n"
            "  - use Linux 5.13 or later with Landlock on and libseccomp installed (WSL 2 or a "
            "virtual machine will do), with Python and TMPDIR on a Linux disk, not under /mnt/c;\n"
            "  - on Linux without Landlock, run as root: code then runs as an unprivileged user;\n"
            "  - pass --no-sandbox, if you trust the submissions: they then have all your rights."
        )
    return protection


def require_unreadable(private_paths: Iterable[Path]) -> None:
    """Raise InputError if confined code could read any of `private_paths`."""
    for path in private_paths:
        for readable in list_python_directories() + list_system_directories():
            if path.resolve().is_relative_to(Path(readable).resolve()):
                raise InputError(f"Student code may read all of {readable}. Move {path} out of it.")


def list_python_directories() -> list[str]:
    """Return those of the grader, the standard library and packages, but no editable install."""
    stdlib_directory = sysconfig.get_path("stdlib")
    return [str(Path(__file__).parents[1])] + [
        entry
        for entry in dict.fromkeys(sys.path)
        if os.path.isdir(entry)
        and (
            Path(entry).is_relative_to(stdlib_directory)
            or Path(entry).name in ("site-packages", "dist-packages", "lib-dynload")
        )
    ]


def list_python_files() -> list[str]:
    """Return the files outside its libraries that a new interpreter needs."""
    return list(filter(os.path.isfile, [sys.executable, f"{sys.prefix}/pyvenv.cfg"]))


def list_system_directories() -> list[str]:
    """Return those of programs, shared libraries, fonts and time zones."""
    directories = ["/usr/bin", "/bin", "/usr/lib", "/usr/lib64", "/lib", "/lib64", "/usr/local/lib"]
    directories += [f"{sys.base_prefix}/lib", "/usr/share/fonts", *list_time_zone_directories()]
    return [directory for directory in directories if os.path.isdir(directory)]


def list_time_zone_directories() -> list[str]:
    return list(filter(os.path.isdir, (sysconfig.get_config_var("TZPATH") or "").split(os.pathsep)))


def verify_readable(directories: Iterable[str]) -> None:
    """Raise OSError where Landlock denies allowed `directories`, as it does on WSL's /mnt/c."""
    for directory in directories:
        os.close(os.open(directory, os.O_RDONLY))


def _probe_landlock() -> bool:
    """Test Landlock in a temporary thread, since a ruleset restricts only the calling thread."""
    directories, succeeded = [*list_python_directories(), tempfile.gettempdir()], threading.Event()

    def apply_ruleset() -> None:
        # The package raises ValueError while formatting its error on a kernel like 6.1.85+.
        with suppress(OSError, ValueError):
            ruleset = landlock.Ruleset()
            ruleset.allow(*directories)
            ruleset.apply()
            verify_readable(directories)
            succeeded.set()

    thread = threading.Thread(target=apply_ruleset)
    thread.start()
    thread.join()
    return succeeded.is_set()


def _can_chroot() -> bool:
    status = Path("/proc/self/status").read_bytes()
    effective_mask = int(status.split(b"CapEff:")[1].split()[0], 16)
    capabilities = (_CAP_CHOWN, _CAP_KILL, _CAP_SETGID, _CAP_SETUID, _CAP_SYS_CHROOT)
    return all(effective_mask >> capability & 1 for capability in capabilities)
