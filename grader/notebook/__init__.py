"""Check, update and pack work from a notebook cell. See docs/notebooks.md.

This package is a client of `grader kernel-server`. It runs in the student's kernel, whose Python
may be as old as 3.12, so it imports only the standard library and itself.
"""

import atexit
import importlib
import os
from contextlib import chdir
from types import SimpleNamespace
from typing import Any

from grader.notebook import commands, corrections, environment
from grader.notebook.client import GraderClient
from grader.notebook.errors import CheckError
from grader.notebook.history import KernelHistory
from grader.notebook.saved import is_colab, notebook

__all__ = ["check", "pack_submission", "set_up", "update_handout"]

_initial_directory = os.getcwd()  # recorded now, since a later cell may change directory
_history = KernelHistory()
_client = GraderClient()
atexit.register(_client.close)


class CheckResult:
    """The result of `check`, which Jupyter displays as a report with pictures.

    Attributes:
        score: The points earned on the checked parts.
        max_score: The points available, without those of parts that have only hidden cases.
        full_marks: Whether every selected part that is not marked by hand was checked and passed.
        parts: One object for each part, with the fields of `submit --json` as attributes.
        warnings: The texts at the top of the report, on how what is handed in would differ.
    """

    def __init__(self, reply: dict[str, Any]) -> None:
        self.score: float = reply["report"]["score"]
        self.max_score: float = reply["report"]["max_score"]
        self.full_marks: bool = reply["full_marks"]
        self.parts = [SimpleNamespace(**part) for part in reply["report"]["parts"]]
        self.warnings: list[str] = reply["warnings"]
        self._text: str = reply["text"]
        self._render_request: dict[str, Any] = reply["render_request"]

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return str(_client.send_request(self._render_request)["html"])


def check(*parts: str) -> CheckResult:
    """Grade the cells that this kernel has run, saved or not, on the public cases.

    Args:
        parts: The id of each part to check, or the name of its function. Without any, all parts
            are checked, and so is the saved notebook. Each part then has the lower result.

    Example:
        check("rms")     # as the last line of a cell, this displays the report
        check().score
    """
    if not all(isinstance(part, str) for part in parts):
        raise CheckError('Name each part in quotes, as in check("its_id").')
    history, saved = _history.export_cells(), None
    if not parts:
        path = notebook.find_path()
        has_unsaved_cells = bool(path and notebook.has_unsaved_cells(path))
        saved = {"path": path and str(path), "has_unsaved_cells": has_unsaved_cells}
    return CheckResult(_send_request("check", names=parts, history=history, notebook=saved))


def pack_submission() -> None:
    """Write submission.zip beside the notebook, and print the score of its contents.

    It holds the saved notebook and the other files to hand in. On Colab, it is downloaded.
    """
    path = notebook.directory / "submission.zip"
    with chdir(_initial_directory):
        commands.run_grader("submit", "--pack", str(path))
    if is_colab():
        importlib.import_module("google.colab").files.download(str(path))


def update_handout(path: str | os.PathLike[str] | None = None) -> None:
    """Apply a corrected handout. This notebook and every file that was edited stay as they are.

    Args:
        path: The handout's zip. By default, a new zip beside the notebook, which Colab asks for.
    """
    _client.close()  # the grader's code may be replaced
    zip_path = path and os.path.expanduser(path)
    with chdir(_initial_directory):
        if zip_path:
            commands.run_grader("update", zip_path)
        elif not (corrections.apply_new_zip() or (is_colab() and _apply_uploaded_zip())):
            print(f"Nothing was changed: {notebook.directory} has no new zip of this handout.")


def set_up(handout_name: str = "", edition: str = "") -> None:
    """Prepare the kernel for a handout: change to its assignment/, and apply a corrected zip.

    The grader gets an environment of its own unless the kernel's is sufficient. Libraries that
    the student's cells need, and that the kernel lacks, are added to the kernel's environment.

    Args:
        handout_name: The notebook's file name in the handout.
        edition: The digest of the notebook's cells as they were handed out.
    """
    global _initial_directory
    root = environment.ROOT
    notebook.handout_name = handout_name
    if not handout_name and root.name.endswith("_files"):  # as in a notebook of version 2.0.0
        notebook.directory = root.parent
        notebook.handout_name = f"{root.name.removesuffix('_files')}.ipynb"
    if not environment.is_handout():
        return
    os.chdir(_initial_directory := str(root / "assignment"))
    commands.enable_shell_commands()
    _client.close()
    try:
        if not corrections.apply_new_zip():
            corrections.report_other_edition(edition)
    finally:
        environment.install_missing_libraries(_send_request("list_libraries")["libraries"])


def _apply_uploaded_zip() -> bool:
    with chdir(notebook.directory):
        importlib.import_module("google.colab").files.upload()
    return corrections.apply_new_zip()


def _send_request(request_type: str, **fields: object) -> dict[str, Any]:
    directories = {"current_directory": os.getcwd(), "initial_directory": _initial_directory}
    return _client.send_request({"type": request_type, **directories, **fields})
