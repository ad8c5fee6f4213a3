"""Keeps mutants from changing anything outside their process and scratch directory."""

import os
import sys
from typing import Any

_BLOCKED_EVENT_PREFIXES = (
    *(f"os.{name}" for name in ("remove", "rename", "rmdir", "truncate", "chmod", "kill", "fork")),
    *("os.system", "os.exec", "os.spawn", "os.posix_spawn", "subprocess.", "socket."),
)


def block_side_effects() -> None:
    """Make deletions, new processes, sockets and writes outside the working directory raise.

    A self-check may run unconfined, and a mutant is code that nobody chose to run. The audit hook
    stays installed until the process exits.
    """
    scratch_prefix = os.path.join(os.getcwd(), "")

    def is_in_scratch(path: Any) -> bool:
        if isinstance(path, int):
            return False
        return os.fsdecode(os.path.realpath(path)).startswith(scratch_prefix)

    def check_event(event: str, arguments: tuple[Any, ...]) -> None:
        is_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if is_write and not is_in_scratch(arguments[0]):
            raise PermissionError(f"A mutant may not write to {arguments[0]!r}.")
        if event.startswith(_BLOCKED_EVENT_PREFIXES):
            raise PermissionError(f"A mutant may not call {event}.")

    sys.addaudithook(check_event)
