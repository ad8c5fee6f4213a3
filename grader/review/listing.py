"""A student's files for display: code is highlighted, and all other content is escaped."""

import base64
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer

from grader.analysis.notebook import Cell, join_source_lines
from grader.course.cells import read_cells
from grader.course.database.connection import ClassDatabase
from grader.course.database.files import read_file
from grader.course.records import StudentRecord
from grader.model.results import SourceLocation
from grader.util.errors import InputError
from grader.util.text import escape_control_characters

# Limits for one page. Highlighting is the slow step, so code beyond its limit is shown unstyled.
_MAX_HIGHLIGHTED_CHARACTERS = 20_000
_MAX_CHARACTERS = 300_000
_MAX_IMAGE_BYTES = 10_000_000

_MAX_OUTPUT_LENGTH = 2000  # for one output of a notebook cell
_MIME_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
}
_LEXER, _FORMATTER = PythonLexer(stripnl=False), HtmlFormatter(nowrap=True)


@dataclass
class ListingBlock:
    kind: Literal["code", "text", "output", "image", "notice"]
    content: str
    cell_number: int = 0  # 0 outside a notebook


class SourceListing:
    """Renders the files of one page within the page's limits, and highlights `fault_locations`."""

    def __init__(
        self, database: ClassDatabase, record: StudentRecord, fault_locations: list[SourceLocation]
    ) -> None:
        self._database, self._record = database, record
        self._fault_locations = fault_locations
        self._character_count = self._image_bytes = 0

    def render_file(self, name: str) -> list[ListingBlock]:
        try:
            content = read_file(self._database, self._record.files[name])
        except InputError as error:
            return [_create_notice(str(error))]
        if mime_type := _MIME_TYPES.get(posixpath.splitext(name)[1].lower()):
            return [self._render_image(mime_type, base64.b64encode(content).decode())]
        if not (cells := read_cells(name, content)):
            return [_create_notice("This is not text. Download it to read it.")]
        blocks: list[ListingBlock] = []
        for number, cell in enumerate(cells, 1):
            if self._character_count < _MAX_CHARACTERS:
                blocks += self._render_cell(name, cell, number if ".ipynb" in name.lower() else 0)
        if self._character_count >= _MAX_CHARACTERS:
            blocks.append(_create_notice("There is too much to show. Download it to read on."))
        return blocks

    def _render_cell(self, name: str, cell: Cell, cell_number: int) -> Iterator[ListingBlock]:
        text = self._truncate_to_budget(cell.text.rstrip(), _MAX_CHARACTERS)
        if not cell.is_code:
            yield ListingBlock("text", text)
            return
        fault_lines = {
            location.line: location
            for location in self._fault_locations
            if (location.file, location.cell) == (name, cell_number)
        }
        can_highlight = self._character_count <= _MAX_HIGHLIGHTED_CHARACTERS
        lines = _highlight_code(text) if can_highlight else escape(text).split("\n")
        elements = (
            f"<mark>{_underline_span(source, fault_lines[number]) or line}</mark>"
            if number in fault_lines
            else f"<div>{line}</div>"
            for number, (source, line) in enumerate(zip(text.split("\n"), lines, strict=False), 1)
        )
        yield ListingBlock("code", Markup("".join(elements)), cell_number)
        for output in cell.outputs:
            if mime_type := next((t for t in _MIME_TYPES.values() if t in output.data), None):
                yield self._render_image(mime_type, _extract_text(output.data[mime_type]))
            elif output_text := _extract_text(output.text or output.data.get("text/plain")):
                output_text = self._truncate_to_budget(output_text.rstrip(), _MAX_OUTPUT_LENGTH)
                yield ListingBlock("output", output_text)

    def _truncate_to_budget(self, text: str, max_length: int) -> str:
        prefix = text[: max(0, min(max_length, _MAX_CHARACTERS - self._character_count))]
        self._character_count += len(prefix) + 1
        return escape_control_characters(prefix) + (" …" if prefix != text else "")

    def _render_image(self, mime_type: str, base64_data: str) -> ListingBlock:
        self._image_bytes += len(base64_data) * 3 // 4
        if self._image_bytes > _MAX_IMAGE_BYTES:
            return _create_notice("A picture is too large to show. Download the file to see it.")
        return ListingBlock("image", f"data:{mime_type};base64,{base64_data}")


def _underline_span(line: str, location: SourceLocation) -> str:
    """Return `line` as HTML with the columns of `location` underlined, or "" if it has none."""
    indent = line.find(location.source)
    if not location.columns or indent < 0:
        return ""
    start, end = (indent + column for column in location.columns)
    return Markup('{}<span class="fault-span">{}</span>{}').format(
        line[:start], line[start:end], line[end:]
    )


def _create_notice(message: str) -> ListingBlock:
    return ListingBlock("notice", message)


def _extract_text(value: object) -> str:
    """Return the strings in a notebook output, which may hold any JSON value."""
    lines = value if isinstance(value, list) else [value]
    return join_source_lines([line for line in lines if isinstance(line, str)])


@lru_cache(256)  # the browser fetches the page again after every save
def _highlight_code(code: str) -> list[str]:
    return str(highlight(code, _LEXER, _FORMATTER)).removesuffix("\n").split("\n")
