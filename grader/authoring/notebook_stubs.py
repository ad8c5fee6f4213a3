"""Generating the student's copy of a master notebook, without solutions and outputs."""

import re
from urllib.parse import unquote

from msgspec.structs import replace

from grader.analysis.notebook import Cell
from grader.authoring.markers import (
    BEGIN_MARKER,
    END_MARKER,
    find_marker_line,
    has_delimiter,
    has_own_marker,
    require_unlabelled,
)
from grader.authoring.notebook_layout import build_student_notebook
from grader.authoring.solutions import MasterNotebook
from grader.authoring.testing.tagged_cell import LOCKED_TAG, TaggedCell, add_label_tag
from grader.model.answer_key import PartKey
from grader.model.config import Config
from grader.util.errors import InputError

ANSWER_PROMPT = "*Write your answer here.*"
_BEGIN_MARKERS = ("<!-- BEGIN SOLUTION -->", BEGIN_MARKER)
_END_MARKERS = ("<!-- END SOLUTION -->", END_MARKER)
_APPROXIMATE_MARKER = re.compile(
    r"^\W*(?:(?:begin|start|end)\W*solution|solution\W*(?:begin|start|end))", re.I
)
_STUB_LINE = re.compile(r"<!-- STUB: ?(.*?) ?-->")
_ATTACHMENT = re.compile(r"attachment:([^)\"'>\n]+)")
# Group 1 is a code span or block, in which a comment is visible text.
_CODE_OR_COMMENT = re.compile(r"((`+|~{3,})(?!`).*?(?<!`)\2(?!`))|<!--.*?-->", re.DOTALL)


def build_notebook_stub(
    master: MasterNotebook, stub_cells: list[str], parts: dict[str, PartKey], config: Config
) -> str:
    """Return the JSON of the student's copy of `master`. `stub_cells` has each cell's code."""
    answer_labels = [part.cell for part in config.parts if part.cell]
    cells = []
    last_cell_indexes, test_cell_indexes = {}, {}
    for index, (cell, source) in enumerate(zip(master.cells, master.sources, strict=True)):
        if cell.test_tags:
            test = TaggedCell(master, index)
            cells.append(test.build_student_cell(config.notebook_tests.inline))
            test_cell_indexes[test.part_id] = index
            continue
        if LOCKED_TAG in cell.metadata.tags:
            cell = add_label_tag(cell, index + 1)
        is_answer_cell = not cell.labels.isdisjoint(answer_labels)
        if cell.is_code:
            text = stub_cells[index]
        elif is_answer_cell and not has_delimiter(cell.text):
            text = ANSWER_PROMPT
        else:
            text = strip_written_answers(source.label, cell.text)
        if text.strip() == cell.text.strip():
            require_unlabelled(source.label, cell)
        if not cell.is_code:  # the author does not see a comment in the rendered cell
            text = _CODE_OR_COMMENT.sub(r"\1", text)
        references = {unquote(name.strip()) for name in _ATTACHMENT.findall(text)}
        attachments = {
            name: content
            for name, content in (cell.attachments or {}).items()
            if name in references
        }
        cells.append(replace(cell, source=text, attachments=attachments))
        for name in (*statement.binds for statement in source.statements):
            last_cell_indexes[f"{master.module}.{name}"] = index
    _require_answer_prompts(master.path, cells, answer_labels)
    return build_student_notebook(
        master.module, cells, last_cell_indexes, parts, config, test_cell_indexes
    )


def strip_written_answers(label: str, text: str) -> str:
    """Replace each solution block in the Markdown `text` of the cell `label` with ANSWER_PROMPT,
    or with the text of its STUB lines.

    A line that only resembles a marker is an error, so that a typo cannot leak an answer.
    """
    lines, begin_line, has_stub = {}, 0, False  # `lines` is by line number
    for number, line in enumerate(text.split("\n"), 1):
        expected = _END_MARKERS if begin_line else _BEGIN_MARKERS
        if line.strip() in expected:
            if begin_line and not has_stub:
                lines[number] = ANSWER_PROMPT
            begin_line, has_stub = 0 if begin_line else number, False
        elif begin_line and (stub := _STUB_LINE.fullmatch(line.strip())):
            lines[number], has_stub = stub[1], True
        elif has_own_marker(line) or _APPROXIMATE_MARKER.match(line):
            raise InputError(f"{label}, line {number}: expected {expected[0]} alone on its line")
        elif not begin_line:
            lines[number] = line
    if begin_line:
        raise InputError(
            f"{label}, line {begin_line}: {_BEGIN_MARKERS[0]} has no {_END_MARKERS[0]}"
        )
    stripped_text = "\n".join(lines.values())
    if marker_line := find_marker_line(stripped_text):
        number, line = list(lines.items())[marker_line - 1]
        raise InputError(
            f"{label}, line {number}: mark solutions only with {_BEGIN_MARKERS[0]} and "
            f"{_END_MARKERS[0]}. This has another tool's marker: {line.strip()}"
        )
    return stripped_text


def _require_answer_prompts(path: str, cells: list[Cell], answer_labels: list[str]) -> None:
    """Require markers under a manual part's heading, since its text could be the model answer."""
    markdown = "\n".join(cell.text for cell in cells if not cell.is_code)
    cell_labels = {*cell.labels for cell in cells}
    for heading in (label for label in answer_labels if label not in cell_labels):
        pattern = rf"^(#+)[ *_]*{re.escape(heading)}\W*?$(.*?)(?=^(?!\1#)#+ |\Z)"
        section = re.search(pattern, markdown, re.MULTILINE | re.DOTALL | re.IGNORECASE)
        if section and section[2].strip() and ANSWER_PROMPT not in section[2]:
            raise InputError(
                f"{path}: students would receive all text under the heading {heading!r}. Put "
                f"{_BEGIN_MARKERS[0]} and {_END_MARKERS[0]} where the answer goes."
            )
