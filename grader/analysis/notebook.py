"""The notebook schema, for grading, handouts and review."""

import json
from typing import Any

import msgspec
from msgspec import Struct
lazy import nbformat

from grader.analysis.conflicts import CONFLICT_MARKER, CONFLICT_MESSAGE
from grader.analysis.magics import remove_leading_indent
from grader.analysis.marimo import extract_marimo_code, is_marimo_source
from grader.analysis.markdown import extract_markdown_code, has_notebook_header
from grader.analysis.names import is_markdown, is_notebook, is_source_file
from grader.util.files import decode_source

MAX_CELL_COUNT = 50_000
MAX_CODE_CHARACTERS = 5_000_000
_MAX_HEADER_BYTES = 100_000
NOTEBOOK_ERRORS = (ValueError, msgspec.ValidationError, RecursionError)
TEST_TAG_PREFIXES = ("test:", "hidden_test:")

type Lines = str | list[str]


class CellMetadata(Struct):
    tags: list[str] = []
    nbgrader: dict[str, Any] = {}
    otter: dict[str, Any] = {}


class CellOutput(Struct):
    text: Lines = ""
    data: dict[str, Any] = {}  # by media type
    name: str = ""  # of a stream


class Cell(Struct):
    cell_type: str
    source: Lines = ""
    id: str = ""
    metadata: CellMetadata = msgspec.field(default_factory=CellMetadata)
    attachments: dict[str, Any] | None = None
    outputs: list[CellOutput] = []

    @property
    def text(self) -> str:
        return join_source_lines(self.source)

    @property
    def is_code(self) -> bool:
        return self.cell_type == "code"

    @property
    def labels(self) -> set[str]:
        """The names by which a part or a master notebook can refer to it."""
        return {self.id, self.grade_id, *self.metadata.tags} - {""}

    @property
    def grade_id(self) -> str:
        return str(self.metadata.nbgrader.get("grade_id") or "")

    @property
    def test_tags(self) -> list[str]:
        return [tag for tag in self.metadata.tags if tag.startswith(TEST_TAG_PREFIXES)]

    def get_primary_label(self, number: int) -> str:
        """Return the label of a master's cell, whose position from 1 is `number`."""
        return self.grade_id or self.id or f"cell-{number}"


def read_notebook(content: bytes) -> list[Cell]:
    """Return the cells of the notebook `content`. Raise one of NOTEBOOK_ERRORS if it is invalid."""
    return msgspec.convert(_decode_cells(content), list[Cell])


def has_code(path: str, content: bytes) -> bool:
    """Return whether the file at `path` is Python source, or a notebook in any format."""
    if is_markdown(path):
        return has_notebook_header(decode_source(content[:_MAX_HEADER_BYTES]))
    return is_source_file(path)


def read_code_cells(path: str, content: bytes) -> list[str]:
    """Return the code of each cell in `content`. Any file but an .ipynb is a single cell.

    Text cells are kept as empty strings, so that indexes match the notebook's. Only the type and
    source of a cell are validated: invalid metadata or outputs must not cost a student points.
    """
    if not is_notebook(path):
        text = decode_source(content)
        if len(text) > MAX_CODE_CHARACTERS:  # the submission is refused
            return [text]
        if is_markdown(path):
            return [extract_markdown_code(text)]
        return [extract_marimo_code(text) if is_marimo_source(text) else text]
    sources = [
        {field: cell[field] for field in ("cell_type", "source") if field in cell}
        for cell in _decode_cells(content)
    ]
    cells = msgspec.convert(sources, list[Cell])
    return [remove_leading_indent(cell.text) if cell.is_code else "" for cell in cells]


def read_cell_metadata(content: bytes) -> list[Cell]:
    """Return the cells of the notebook `content` with only their id and metadata, where valid."""
    cells = []
    for fields in _decode_cells(content):
        try:
            metadata = msgspec.convert(fields.get("metadata"), CellMetadata)
        except msgspec.ValidationError:
            metadata = CellMetadata()
        cells.append(Cell("code", "", str(fields.get("id") or ""), metadata))
    return cells


def extract_authored_content(path: str, content: bytes) -> object:
    """Return the part of `content` that is unchanged by running or saving the file."""
    if not is_notebook(path):
        return content.replace(b"\r\n", b"\n")
    try:
        return [text for cell in read_notebook(content) if (text := cell.text.strip())]
    except NOTEBOOK_ERRORS:
        return content


def join_source_lines(lines: Lines) -> str:
    """Join `lines`, replacing lone surrogates, which JSON can encode but UTF-8 cannot."""
    return "".join(lines).encode("utf-8", "replace").decode().replace("\r\n", "\n")


def _decode_cells(content: bytes) -> list[dict[str, Any]]:
    """Return the JSON objects of the cells, in version 4 of the format."""
    text = decode_source(content)
    try:  # not with msgspec.json, because outputs may contain NaN
        notebook = msgspec.convert(json.loads(text), dict[str, Any])
    except json.JSONDecodeError:
        if CONFLICT_MARKER.search(text):
            raise ValueError(CONFLICT_MESSAGE) from None
        raise
    if "worksheets" in notebook:  # nbformat is slow to import, so only older versions use it
        try:
            notebook = nbformat.convert(nbformat.reader.reads(text), 4)
        except Exception as error:  # nbformat raises many exception types on invalid input
            raise ValueError(type(error).__name__) from None
    cells = msgspec.convert(notebook.get("cells"), list[dict[str, Any]])
    if len(cells) > MAX_CELL_COUNT:
        raise ValueError(f"it has {len(cells):,} cells, and the limit is {MAX_CELL_COUNT:,}")
    return cells
