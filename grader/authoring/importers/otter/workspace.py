"""Assembling the workspace of a parsed Otter master."""

import re
from pathlib import Path

from msgspec.structs import replace

from grader.analysis.notebook import Cell
from grader.authoring.importers.model import IMPORTED_LIMITS, ImportedAssignment, make_jupyter_cell
from grader.authoring.importers.notebook_names import choose_notebook_name
from grader.authoring.importers.otter.cells import CellConverter, get_answer_tag
from grader.authoring.importers.otter.files import (
    list_unlisted_files,
    read_listed_files,
    read_requirements,
)
from grader.authoring.importers.otter.master import Master
from grader.authoring.importers.otter.parts import (
    AutomaticParts,
    convert_questions,
    format_part_name,
    get_manual_points,
)
from grader.authoring.importers.otter.settings import AssignmentSettings
from grader.authoring.importers.otter.tests import TestReader
from grader.authoring.importers.source import ImportSource
from grader.authoring.notebook_layout import serialize_notebook
from grader.model.config import Config, NotebookTestsConfig, PartConfig

# Otter has no time limit for a cell.
_LIMITS = replace(IMPORTED_LIMITS, cpu_seconds=60)


def convert_master(
    source: ImportSource, path: Path, master: Master, settings: AssignmentSettings
) -> ImportedAssignment:
    """Return the assignment of `master`, which was read from `path`."""
    listed = read_listed_files(source, path, settings)
    # Each key of `listed.files` starts with a directory of the workspace.
    notebook_name = choose_notebook_name(path, (name.partition("/")[2] for name in listed.files))
    tests = TestReader(master, master.is_old_format or settings.tests.ok_format).read_tests()
    automatic = convert_questions(master, tests, settings.generate.points_possible)
    converter = CellConverter(master, settings)
    cells = _arrange_cells(master, converter, automatic, settings.show_question_points)
    if instructions := settings.export_cell.instructions.strip():
        cells.append(Cell("markdown", f"## Submission\n\n{instructions}"))
    parts = _list_parts(master, converter, automatic, notebook_name)
    omissions = [*master.omissions, *converter.list_omissions()]
    if names := list_unlisted_files(path, "\n".join(cell.text for cell in cells), listed):
        omissions.append(
            f"The notebook names {', '.join(names)}, which its `files` setting does not list. As "
            "in Otter, neither students nor the grader get it."
        )
    seed, generate = settings.seed, settings.generate
    config = Config(
        title=_find_title(cells) or str(settings.name or path.stem),
        parts=parts,
        submitted_files=listed.submitted_names,
        hidden_test_files=listed.hidden_names,
        shared_state=True,
        notebook_tests=NotebookTestsConfig(
            seed=seed.autograder_value if seed.variable else generate.seed,
            seed_variable=seed.variable or generate.seed_variable or None,
        ),
        limits=_LIMITS,
    )
    notebook = serialize_notebook([*make_jupyter_cell(listed.files), *cells]).encode()
    files = listed.files | {f"solutions/{notebook_name}": notebook}
    return ImportedAssignment(config, files, read_requirements(source, settings), omissions)


def _arrange_cells(
    master: Master, converter: CellConverter, automatic: AutomaticParts, show_points: bool
) -> list[Cell]:
    """Return the converted cells. A question's tests come last in it, where Otter runs them."""
    last_indexes = {item.question_id: index for index, item in enumerate(master.cells)}
    prose_indexes = {
        item.question_id: index
        for index, item in enumerate(master.cells)
        if item.question_id and item.role == "text" and item.cell.cell_type == "markdown"
    }
    cells = []
    for index, item in enumerate(master.cells):
        id = item.question_id
        if item.role != "test":
            cell = converter.convert_cell(item)
            if show_points and prose_indexes.get(id) == index:
                part = automatic.parts.get(id)
                points = part.points if part else get_manual_points(master.questions[id])
                cell = replace(cell, source=f"{cell.text}\n\n*Points: {points:g}*")
            if cell.text.strip() or not item.cell.text.strip():
                cells.append(cell)
        if index == last_indexes[id]:
            cells += automatic.test_cells.get(id, [])
    return cells


def _list_parts(
    master: Master, converter: CellConverter, automatic: AutomaticParts, notebook_name: str
) -> list[PartConfig]:
    """Return the parts in the master's order, and add to its omissions those that changed."""
    parts = []
    ids_by_omission: dict[str, list[str]] = {}
    for id, question in master.questions.items():
        omission = ""
        if id in automatic.parts:
            parts.append(automatic.parts[id])
            if question.manual:
                omission = (
                    "These manual questions have tests, which decide their points as in Otter. "
                    "To mark them by hand too, add a part with manual: true"
                )
            elif not question.check_cell:
                omission = "These questions get a check cell in the handout, despite check_cell"
        elif question.manual:
            part = PartConfig(
                id,
                format_part_name(id),
                get_manual_points(question),
                manual=True,
                file=notebook_name,
                cell=get_answer_tag(id) if id in converter.answered_ids else None,
                marker_note="\n\n".join(converter.written_solutions.get(id, [])).strip(),
            )
            parts.append(part)
            if not part.points:
                omission = (
                    "These manual questions have no points in the master. To make them count, give "
                    "them points in config.yaml"
                )
        else:
            omission = "These questions have no tests and are not manual, so they earn no points"
        if omission:
            ids_by_omission.setdefault(omission, []).append(id)
    master.omissions += [f"{text}: {', '.join(ids)}." for text, ids in ids_by_omission.items()]
    return parts


def _find_title(cells: list[Cell]) -> str:
    """Return the top-level heading in the first cells, if they have one."""
    prose = "\n".join(cell.text for cell in cells[:4] if cell.cell_type == "markdown")
    heading = re.search(r"^# +(.+)", prose.partition("<!-- BEGIN SOLUTION")[0], re.MULTILINE)
    return re.sub(r"<[^<>]*>|[*`]", "", heading[1]).strip() if heading else ""
