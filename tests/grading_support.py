"""Shared by the tests of grading, feedback and `submit`."""

import pytest

from answers import TEXTBOOK
from support import run_submit, write_files

PREDICT_AND_DEPENDENTS = {"predict", "admissions", "microchips"}
START_METHODS = pytest.mark.parametrize("env", [{}, {"GRADER_NO_FORK": "1"}], ids=["fork", "spawn"])


def submit_changes(tmp_path, changes, *arguments, **options):
    """Run `submit --json` on the textbook submission, with the files in `changes` replaced."""
    return run_submit(write_files(tmp_path / "work", TEXTBOOK | changes), *arguments, **options)
