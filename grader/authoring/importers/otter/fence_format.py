"""Parsing the format before Otter 4, which has settings in Markdown fences and no end markers."""

import re
from typing import Literal

from msgspec.structs import replace

from grader.analysis.notebook import Cell
from grader.authoring.importers.otter.master import CellRole, Master, MasterCell

_FENCE = re.compile(
    r"^```.*\n *BEGIN (ASSIGNMENT|QUESTION) *\n((?:.*\n)*?)[ \t]*```[ \t]*$\n?", re.MULTILINE
)
_TEST_HEADER = re.compile(
    r'##\s*(hidden\s*)?test\s*##|#\s*(hidden\s*)?test|"""\s*#\s*begin\s*test\s*config',
    re.IGNORECASE,
)
_WRITTEN_SOLUTION = re.compile(
    r"^(?:<strong>|\*\*)solution:?(?:</strong>|\*\*)", re.IGNORECASE | re.MULTILINE
)


def has_fences(cells: list[Cell]) -> bool:
    return any(map(_find_fence, cells))


def parse_fences(name: str, cells: list[Cell]) -> Master:
    """Parse the `cells` of the notebook `name`."""
    master, question_id = Master(is_old_format=True), ""
    expected: Literal["question", "answer", "test"] = "question"
    for number, cell in enumerate(cells, 1):
        label = f"{name}, cell {number}"
        if master.skip_if_ignored(label, cell):
            continue
        is_markdown = cell.cell_type == "markdown"
        is_solution = is_markdown and bool(_WRITTEN_SOLUTION.search(cell.text))
        role: CellRole = "solution" if is_solution else "text"
        if fence := _find_fence(cell):
            cell = replace(cell, source=cell.text.replace(fence[0], "").strip("\n"))
            if fence[1] == "QUESTION":
                question_id, expected = master.add_question(label, fence[2]), "answer"
            else:
                master.add_settings(label, fence[2])
                if cell.text.strip():
                    master.omissions.append(
                        f"{label}: the text beside the settings was left out, as Otter drops it."
                    )
                continue
        elif cell.is_code and _TEST_HEADER.match(cell.text):
            if expected == "question":  # an error in Otter, and students must not get the cell
                master.omissions.append(f"{label} was left out: it is a test outside a question.")
                continue
            role, expected = "test", "test"
        elif expected != "answer":
            question_id, expected = "", "question"
        elif is_markdown and not is_solution and master.questions[question_id].manual:
            role = "prompt"
        else:
            role, expected = "solution" if cell.is_code else role, "test"
        master.cells.append(MasterCell(label, cell, role, question_id))
    return master


def _find_fence(cell: Cell) -> re.Match[str] | None:
    return _FENCE.search(cell.text) if cell.cell_type == "markdown" else None
