"""The cells that the kernel has run, numbered by Jupyter's execution count."""

import sys
import traceback
from pathlib import Path
from typing import Any

from grader.notebook.errors import CheckError


class KernelHistory:
    def __init__(self) -> None:
        ipython = sys.modules.get("IPython")
        self._shell: Any = ipython.get_ipython() if ipython else None
        self._interrupted_lines: dict[int, int] = {}  # by execution count
        if self._shell:
            self._shell.events.register("post_run_cell", self._record_interrupt)

    def export_cells(self) -> dict[str, Any]:
        """Return the history as JSON data, in the schema of the server's `CellHistory`."""
        if not self._shell:
            raise CheckError("check() is for notebooks. Elsewhere, run: python -m grader submit")
        filename = Path(str(self._shell.user_ns.get("__session__", ""))).name
        return {
            "filename": filename if filename.endswith(".ipynb") else "this notebook.ipynb",
            "cells": self._shell.history_manager.input_hist_raw[1:],
            "interrupted_lines": self._interrupted_lines,
        }

    def _record_interrupt(self, result: Any) -> None:
        if result and isinstance(error := result.error_in_exec, KeyboardInterrupt):
            frames = traceback.walk_tb(error.__traceback__)
            lines = (line for frame, line in frames if frame.f_globals is self._shell.user_ns)
            execution_count = len(self._shell.history_manager.input_hist_raw) - 1
            self._interrupted_lines[execution_count] = next(lines, 1)
