"""Parsing the format of Otter 4 and later, in which raw cells open and close blocks."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from grader.analysis.notebook import Cell
from grader.authoring.importers.otter.master import CellRole, Master, MasterCell
from grader.util.errors import InputError

_BOUNDARY = re.compile(r"#\s+(begin|end)\s+(question|prompt|solution|tests)", re.IGNORECASE)
_SETTINGS = re.compile(r"#\s+assignment\s+config", re.IGNORECASE)
_FENCE = re.compile(r"^[ \t]*```otter[ \t]*\n(.*?)^[ \t]*```[ \t]*$", re.DOTALL | re.MULTILINE)
_FENCE_START = re.compile(r"^[ \t]*```otter[ \t]*$", re.MULTILINE)
_ROLES: dict[str, CellRole] = {"prompt": "prompt", "solution": "solution", "tests": "test"}


def has_blocks(cells: list[Cell]) -> bool:
    return any(
        _FENCE_START.search(cell.text) or (cell.cell_type == "raw" and _BOUNDARY.match(cell.text))
        for cell in cells
    )


def parse_blocks(name: str, cells: list[Cell]) -> Master:
    """Parse the `cells` of the notebook `name`."""
    master, question_id = Master(is_old_format=False), ""
    open_blocks: list[str] = []
    for label, cell in _expand_fences(name, cells):
        raw_text = cell.text if cell.cell_type == "raw" else ""
        if master.skip_if_ignored(label, cell):
            continue
        if _SETTINGS.match(raw_text):
            master.add_settings(label, raw_text)
        elif boundary := _BOUNDARY.match(raw_text):
            action, block = map(str.lower, boundary.groups())
            _update_open_blocks(label, open_blocks, action, block)
            if block == "question":
                question_id = master.add_question(label, raw_text) if action == "begin" else ""
        else:
            role = _ROLES.get(open_blocks[-1], "text") if open_blocks else "text"
            if role == "test" and not cell.is_code:
                raise InputError(f"{label}: expected only code cells in a TESTS block")
            master.cells.append(MasterCell(label, cell, role, question_id))
    if open_blocks:  # Otter accepts this, and the blocks end with the notebook
        master.omissions.append(f"The last {open_blocks[-1].upper()} block of {name} has no END.")
    return master


def _update_open_blocks(label: str, open_blocks: list[str], action: str, block: str) -> None:
    if action == "end" and open_blocks[-1:] == [block]:
        open_blocks.pop()
    elif action == "begin" and len(open_blocks) == (0 if block == "question" else 1):
        open_blocks.append(block)
    else:
        expected = f"END {open_blocks[-1].upper()}" if open_blocks else "BEGIN QUESTION"
        found = f"{action} {block}".upper()
        raise InputError(f"{label}: expected # {expected} before # {found}")


def _expand_fences(name: str, cells: list[Cell]) -> Iterator[tuple[str, Cell]]:
    """Yield each cell with its label, and each ```otter fence in one as a raw cell."""
    for number, cell in enumerate(cells, 1):
        label, pieces = f"{name}, cell {number}", _FENCE.split(cell.text)
        for index, text in enumerate(pieces):
            if _FENCE_START.search(text):
                raise InputError(f"{label}: a ```otter fence is not closed")
            if len(pieces) == 1:
                yield label, cell
            elif text.strip():
                cell_type = "raw" if index % 2 else "markdown"
                yield label, replace(cell, cell_type=cell_type, source=text.strip("\n"), id="")
