"""The supervisor's state for one child, which may serve several requests."""

import time
from contextlib import closing

from grader.sandbox.launcher import ChildProcess
from grader.sandbox.usage import ProcessTree
from grader.sandbox.watchdog import POLL_SECONDS


class ChildConnection:
    def __init__(self, child: ChildProcess, tree: ProcessTree) -> None:
        self.child, self.tree, self.buffer = child, tree, bytearray()
        # Kept across requests, so that the watchdog also checks a series of short ones.
        self.next_check_time = time.monotonic() + POLL_SECONDS
        self.is_set_up = False
        self._exit_code: int | None = None

    def kill_child(self) -> int:
        """Kill the child and its descendants, and return the child's exit code."""
        if self._exit_code is None:
            self._exit_code = 0  # so that a failure below is not repeated
            self.tree.kill_processes()
            with closing(self.tree):
                self._exit_code = self.child.kill_process()
        return self._exit_code
