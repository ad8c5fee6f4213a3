"""The container's process 1, which supervises the batch. Its exit ends every other process."""

import os
import signal
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path


def fork_batch_process(writable_directories: Sequence[Path], owner: os.stat_result) -> None:
    """Return in a child process. The parent serves the host, then exits with the child's status.

    Before it exits, it gives root's files in `writable_directories` to the user of `owner`.
    """
    if not (batch_pid := os.fork()):
        os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
        return
    exit_status = 128 + signal.SIGKILL
    try:
        threading.Thread(target=_forward_signals, args=[batch_pid], daemon=True).start()
        while (reaped := os.wait())[0] != batch_pid:  # process 1 adopts every orphan
            pass
        if owner.st_uid:  # rootless engines and Docker Desktop present the user's files as root's
            for directory in writable_directories:
                _transfer_ownership(directory, owner)
        if os.WIFEXITED(reaped[1]):
            exit_status = os.WEXITSTATUS(reaped[1])
    finally:
        os._exit(exit_status)


def _forward_signals(batch_pid: int) -> None:
    with suppress(ProcessLookupError):
        for _ in sys.stdin.buffer:
            os.kill(batch_pid, signal.SIGINT)
        os.kill(batch_pid, signal.SIGKILL)


def _transfer_ownership(root: Path, owner: os.stat_result) -> None:
    for directory, subdirectories, file_names in root.walk():
        for path in (directory / name for name in subdirectories + file_names):
            with suppress(OSError):  # some file systems have no owners
                if path.lstat().st_uid == 0:
                    os.lchown(path, owner.st_uid, owner.st_gid)
