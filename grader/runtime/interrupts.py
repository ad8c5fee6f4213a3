"""Interrupting a child to request its stack trace: the sender and the receiver.

The request is a signal, whose handler runs in the middle of the student's code. Windows cannot
signal another process, so there a thread of the child polls for a marker and raises the signal.
"""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from types import FrameType

_REQUEST_MARKER = ".stack-trace-request"
_POLL_SECONDS = 0.02


def request_stack_trace(pid: int, scratch_directory: str) -> None:
    if sys.platform == "win32":
        os.makedirs(os.path.join(scratch_directory, _REQUEST_MARKER), exist_ok=True)
    else:
        os.kill(pid, signal.SIGURG)


def install_stack_trace_handler(
    scratch_directory: str, handler: Callable[[int, FrameType | None], None]
) -> None:
    if sys.platform == "win32":
        # Only SIGINT interrupts a sleep there. Ctrl-C does not reach the child's process group.
        signal.signal(signal.SIGINT, handler)
        threading.Thread(target=_poll_for_requests, args=[scratch_directory], daemon=True).start()
    else:
        # An external SIGINT must kill the process, not raise an exception in the student's code.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.signal(signal.SIGURG, handler)


def _poll_for_requests(scratch_directory: str) -> None:
    while True:
        time.sleep(_POLL_SECONDS)
        with suppress(OSError):
            os.rmdir(os.path.join(scratch_directory, _REQUEST_MARKER))
            signal.raise_signal(signal.SIGINT)
