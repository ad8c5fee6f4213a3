"""Locating the file of the kernel's notebook, and detecting changes that it lacks."""

import functools
import importlib
import json
import re
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

_COLAB_TIMEOUT_SECONDS = 20
_BINDING = re.compile(r"^\s*(?:def |class |[^\s!%#(][^(\n]*=)", re.MULTILINE)


def is_colab() -> bool:
    return "google.colab" in sys.modules


class KernelNotebook:
    """The notebook that this kernel runs.

    Attributes:
        directory: The directory that the notebook was opened in.
        handout_name: The notebook's file name in the handout, or "" if that is unknown.
    """

    def __init__(self) -> None:
        self.directory, self.handout_name = Path.cwd(), ""
        ipython = sys.modules.get("IPython")
        self.shell: Any = ipython.get_ipython() if ipython else None
        self._run_times: dict[str, float] = {}  # by the source of each cell that binds a name

    def find_path(self) -> Path | None:
        """Return the notebook's file. Colab has none, so there it is a copy of the live cells."""
        if not self.shell:
            return None
        return (self._download_from_colab() if is_colab() else None) or self._find_on_disk()

    def record_cell(self, source: str) -> None:
        if _BINDING.search(source):
            self._run_times[source.strip()] = time.time()

    def has_unsaved_cells(self, path: Path) -> bool:
        """Return whether the file `path` lacks a cell that has run since it was written."""
        missing_sources = self._run_times.keys() - _read_sources(path)
        return any(self._run_times[source] > path.stat().st_mtime for source in missing_sources)

    def _find_on_disk(self) -> Path | None:
        # VS Code and Jupyter Server name the file, but only as it was when the kernel started.
        namespace = self.shell.user_ns
        session = Path(namespace.get("__vsc_ipynb_file__") or namespace.get("__session__") or "")
        for path in (self.directory / session, self.directory / session.name):
            if path.suffix == ".ipynb" and path.is_file():
                return path
        run_sources = {source.strip() for source in self.shell.history_manager.input_hist_raw}
        match_counts = {
            path: len(run_sources & _read_sources(path))
            for path in sorted(self.directory.glob("*.ipynb"), key=lambda path: len(path.name))
            if path.is_file()
        }
        matches = (path for path, match_count in match_counts.items() if match_count)
        return max(matches, key=match_counts.__getitem__, default=None)

    def _download_from_colab(self) -> Path | None:
        # This request is not a public API, and only Colab's own page answers it.
        with suppress(Exception):
            colab: Any = importlib.import_module("google.colab")
            reply = colab._message.blocking_request("get_ipynb", timeout_sec=_COLAB_TIMEOUT_SECONDS)
            path = Path(self._download_directory.name, self.handout_name or "this notebook.ipynb")
            path.write_text(json.dumps(reply["ipynb"]), "utf-8")
            return path
        return None

    @functools.cached_property
    def _download_directory(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory()


def _read_sources(path: Path) -> set[str]:
    with suppress(OSError, ValueError, LookupError, TypeError):
        cells = json.loads(path.read_bytes())["cells"]
        return {"".join(cell["source"]).replace("\r\n", "\n").strip() for cell in cells} - {""}
    return set()


notebook = KernelNotebook()
