"""The generated cells of a student notebook: a setup cell, and a check after each part."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from string import Template
from typing import Any

lazy import nbformat

from grader.analysis.notebook import Cell
from grader.model.answer_key import PartKey
from grader.model.config import Config
from grader.util.hashing import compute_digest

GENERATED_CELL_PREFIX = "grader-"  # of the cell id
_FIRST_CELL_TEMPLATE = Path(__file__).with_name("templates") / "first_cell.txt"
_KERNEL_SPEC = {"display_name": "Python 3", "language": "python", "name": "python3"}


def build_student_notebook(
    stem: str,
    cells: list[Cell],
    last_cell_indexes: dict[str, int],
    parts: dict[str, PartKey],
    config: Config,
    test_cell_indexes: Mapping[str, int] = frozendict(),
) -> str:
    """Return the JSON of the notebook `stem`: `cells`, with the generated cells inserted.

    `last_cell_indexes` maps each definition's id to the last of `cells` that binds it.
    `test_cell_indexes` maps the id of each part with test cells to the position of its check.
    """
    code = "\n".join(cell.text for cell in cells if cell.is_code)
    checked_ids = {*re.split("['\"]", call) for call in re.findall(r"\bcheck\((.*)\)", code)}
    unchecked_ids = (parts.keys() - checked_ids) | test_cell_indexes.keys()
    part_ids_by_index = defaultdict(list)
    for id in (part.id for part in config.automatic_parts if part.id in unchecked_ids):
        if id in test_cell_indexes:
            part_ids_by_index[test_cell_indexes[id]].append(id)
            continue
        targets = parts[id].target_definitions
        dependencies = [*parts[other].target_definitions for other in parts[id].dependencies]
        if last_cell_indexes.keys() & (targets or dependencies):
            index = max(last_cell_indexes.get(name, 0) for name in targets + dependencies)
            part_ids_by_index[index].append(id)

    edition = compute_digest([cell.text for cell in cells])[:8]
    template = Template(_FIRST_CELL_TEMPLATE.read_text("utf-8"))
    setup_code = template.substitute(stem=stem, edition=edition)
    all_cells = [Cell("code", setup_code, f"{GENERATED_CELL_PREFIX}set-up")]
    for index, cell in enumerate(cells):
        if cell.text.strip():
            all_cells.append(cell)
        if part_ids := part_ids_by_index.get(index):
            call = f"check({', '.join(json.dumps(id, ensure_ascii=False) for id in part_ids)})"
            all_cells.append(Cell("code", call, f"{GENERATED_CELL_PREFIX}check-{index}"))
    if part_ids_by_index and "check()" not in code:
        all_cells.append(Cell("code", "check()", f"{GENERATED_CELL_PREFIX}check-all"))
    return serialize_notebook(all_cells)


def serialize_notebook(cells: list[Cell]) -> str:
    """Return a notebook's JSON. Copy only text, ids, tags and attachments, to prevent leaks."""
    factories: dict[str, Any] = {"code": nbformat.v4.new_code_cell, "raw": nbformat.v4.new_raw_cell}
    notebook, used_ids = nbformat.v4.new_notebook(metadata={"kernelspec": _KERNEL_SPEC}), set()
    for number, cell in enumerate(cells, 1):
        has_valid_id = re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", cell.id) and cell.id not in used_ids
        id = cell.id if has_valid_id else f"numbered-{number}"
        used_ids.add(id)
        create_cell = factories.get(cell.cell_type, nbformat.v4.new_markdown_cell)
        node = create_cell(cell.text.strip("\n"), id=id)
        if cell.metadata.tags:
            node.metadata.tags = cell.metadata.tags
        if cell.attachments:
            node.attachments = cell.attachments
        notebook.cells.append(node)
    return f"{nbformat.v4.writes(notebook)}\n"
