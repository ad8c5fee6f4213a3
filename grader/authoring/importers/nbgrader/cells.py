"""The kinds of nbgrader cell, in every version of its metadata."""

import math
from contextlib import suppress
from enum import Enum, auto

from grader.analysis.notebook import Cell
from grader.util.errors import InputError


class CellKind(Enum):
    PLAIN = auto()
    LOCKED = auto()  # its text is restored before grading
    ANSWER = auto()  # has no points of its own
    TEST = auto()
    MANUAL_ANSWER = auto()
    TASK = auto()  # marked by hand, and answered anywhere in the notebook


def get_cell_kind(cell: Cell) -> CellKind:
    """Classify `cell`. In the oldest schema any flag may be missing."""
    flags = {name for name, value in cell.metadata.nbgrader.items() if value}
    if "solution" in flags:
        return CellKind.MANUAL_ANSWER if flags & {"grade", "task"} else CellKind.ANSWER
    if "task" in flags or ("grade" in flags and not cell.is_code):
        return CellKind.TASK
    if "grade" in flags:
        return CellKind.TEST
    return CellKind.LOCKED if "locked" in flags and cell.is_code else CellKind.PLAIN


def get_grade_id(cell: Cell) -> str:
    return str(cell.metadata.nbgrader.get("grade_id") or "")


def parse_points(cell: Cell, label: str) -> float:
    """Return the points of `cell`. As in `nbgrader update`, empty or negative ones are 0."""
    value = cell.metadata.nbgrader.get("points") or 0
    with suppress(ValueError, TypeError, OverflowError):
        if math.isfinite(points := float(value)):
            return max(points, 0)
    raise InputError(f"{label}: expected a number for points, found {value!r}.")
