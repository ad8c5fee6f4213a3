"""marimo notebooks: Python files whose cells are functions, and run in dependency order."""

import re
from bisect import bisect_right
from collections import defaultdict
from itertools import pairwise

from grader.analysis.dependencies import Statement
from grader.analysis.logical_lines import mask_strings_and_comments

CELL_MARKER = "# marimo cell"
_APP = re.compile(r"^app = marimo\.App\(", re.MULTILINE)
_BLOCK_START = re.compile(
    r"^(?:@app\.|with app\.setup\b|app\._unparsable_cell\(|if __name__ ==)", re.MULTILINE
)
_DEFINITION_HEADER = re.compile(r"@app\.(?:function|class_definition)\b.*")
_CELL_HEADER = re.compile(r"(?:@app\.cell|with)\b(?s:.*?): *+$", re.MULTILINE)
_UNPARSABLE_CELL = re.compile(r'app\._unparsable_cell\(\s*+r?"""((?s:.*))"""')
_CELL_RETURN = re.compile(r"^ {4}return\b", re.MULTILINE)
_INDENT = re.compile(r"^ {4}", re.MULTILINE)


def is_marimo_source(text: str) -> bool:
    return "marimo.App(" in text and bool(_APP.search(text))


def extract_marimo_code(text: str) -> str:
    """Return the code of the cells in `text`, each after a CELL_MARKER, on its original lines."""
    masked = mask_strings_and_comments(text)
    starts = [*(match.start() for match in _BLOCK_START.finditer(masked)), len(text)]
    pieces = ["\n" * text.count("\n", 0, starts[0])]
    for start, end in pairwise(starts):
        block = text[start:end]
        code = _extract_cell(block, masked[start:end])
        pieces += [code, "\n" * (block.count("\n") - code.count("\n"))]
    return "".join(pieces)


def sort_marimo_cells(statements: list[Statement], text: str) -> list[Statement]:
    """Reorder the `statements` of `text`, so that a cell follows those whose names it reads."""
    if CELL_MARKER not in text:
        return statements
    marker_lines = [n for n, line in enumerate(text.split("\n"), 1) if line == CELL_MARKER]
    cells: dict[int, list[Statement]] = defaultdict(list)
    for statement in statements:
        cells[bisect_right(marker_lines, statement.node.lineno)].append(statement)
    # Only one cell may bind a name, unless an underscore makes it private.
    owners = {name: i for i in cells for s in cells[i] for name in s.binds if name[0] != "_"}
    ordered: list[Statement] = []

    def add_cell(index: int) -> None:
        cell = cells.pop(index, [])
        for owner in sorted({owners[name] for s in cell for name in s.reads & owners.keys()}):
            add_cell(owner)
        ordered.extend(cell)

    for index in list(cells):
        add_cell(index)
    return ordered


def _extract_cell(block: str, masked: str) -> str:
    """Return the code of one cell without its wrapper. `masked` is `block` without strings."""
    if header := _DEFINITION_HEADER.match(masked):
        code = block[header.end() :]
    elif header := _CELL_HEADER.match(masked):
        end = match.start() if (match := _CELL_RETURN.search(masked)) else len(block)
        code = "\n" * block.count("\n", 0, header.end()) + _INDENT.sub(
            "", block[header.end() : end]
        )
    elif match := _UNPARSABLE_CELL.match(block):
        return CELL_MARKER + "\n" * block.count("\n", 0, match.start(1)) + _INDENT.sub("", match[1])
    else:
        return ""
    return "" if "disabled=True" in header[0] else CELL_MARKER + code
