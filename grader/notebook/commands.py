"""Running the grader's commands from a cell, on the notebook that holds that cell."""

import json
import os
import re
import shutil
import sys
from typing import Any

from grader.notebook import environment
from grader.notebook.errors import CheckError
from grader.notebook.saved import notebook

_SHELL_COMMAND = re.compile(r"\bgrader\s+(?:submit|run|update)\b")
_GRADED_STATUSES = (0, 1, 4)  # any other exit status is an error


def run_grader(*arguments: str) -> None:
    """Run the grader with `arguments` and print its output. Raise CheckError if it cannot run."""
    _export_notebook()
    python = environment.find_interpreter() or environment.create_environment()
    process = environment.run_command(
        environment.build_grader_command(python, *arguments),
        environment.get_variables(python) | {"PYTHONIOENCODING": "utf-8"},
    )
    if process.returncode not in _GRADED_STATUSES:
        raise CheckError(process.stderr.strip().removeprefix("grader: "))
    print(process.stdout + process.stderr, end="")


def enable_shell_commands() -> None:
    """Make `!python -m grader` run the handout's grader on this notebook, in any directory."""
    _prepend_search_path("PYTHONPATH", str(environment.ROOT))
    scripts_directory = os.path.dirname(sys.executable)
    if shutil.which("python", path=scripts_directory) not in (None, shutil.which("python")):
        _prepend_search_path("PATH", scripts_directory)
    if notebook.shell and _prepare_cell not in notebook.shell.events.callbacks["pre_run_cell"]:
        notebook.shell.events.register("pre_run_cell", _prepare_cell)


def _prepend_search_path(variable: str, directory: str) -> None:
    entries = [directory, *filter(None, os.environ.get(variable, "").split(os.pathsep))]
    os.environ[variable] = os.pathsep.join(dict.fromkeys(entries))


def _prepare_cell(info: Any) -> None:
    if _SHELL_COMMAND.search(info.raw_cell):
        _export_notebook()
    elif "pack_submission(" not in info.raw_cell:
        notebook.record_cell(info.raw_cell)


def _export_notebook() -> None:
    """Describe the notebook to child processes, in the schema of `OpenNotebook`."""
    path = notebook.find_path()
    description = {
        "handout_name": notebook.handout_name or (path.name if path else ""),
        "path": path and str(path),
        "has_unsaved_cells": bool(path and notebook.has_unsaved_cells(path)),
    }
    os.environ["GRADER_NOTEBOOK"] = json.dumps(description)
