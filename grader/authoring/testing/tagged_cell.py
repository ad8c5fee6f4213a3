"""The syntax of a test cell: its tag, header comments, hidden regions and expected output."""

import re

from msgspec.structs import replace

from grader.analysis.magics import remove_leading_indent
from grader.analysis.notebook import Cell, CellMetadata
from grader.authoring.markers import find_marker_line, has_own_marker
from grader.authoring.solutions import MasterNotebook
from grader.util.errors import InputError

LOCKED_TAG = "locked"
_BEGIN_HIDDEN, _END_HIDDEN = "# BEGIN HIDDEN TESTS", "# END HIDDEN TESTS"
_APPROXIMATE_MARKER = re.compile(r"#\W*(?:begin|start|end)\W*hidden", re.IGNORECASE)
_MARKER_LINE = re.compile(rf"^[ \t]*(?:{_BEGIN_HIDDEN}|{_END_HIDDEN})[ \t]*$", re.MULTILINE)
_HEADER = re.compile(r"(?:[ \t]*(?:#.*)?\n)*")
_SETTING = re.compile(r"^# (points|message):(.*)", re.MULTILINE)
_NUMBER = re.compile(r"\d{1,9}(?:\.\d*)?|\.\d+")
_EXPECTED_OUTPUT = re.compile(r"^# Output:[ \t]*(?:\n|\Z)((?:#.*\n?)*)\s*\Z", re.MULTILINE)
_HIDDEN_PLACEHOLDER = "# Hidden tests run here."


class TaggedCell:
    """The cell at `index` in `master`, which has a `test:` or `hidden_test:` tag."""

    def __init__(self, master: MasterNotebook, index: int) -> None:
        self.number, self._cell = index + 1, master.cells[index]
        self.location = f"{master.path}, cell {self.number}"
        self.label = self._cell.get_primary_label(self.number)
        tag, *other_tags = self._cell.test_tags
        if other_tags or not self._cell.is_code:
            raise InputError(f"{self.location}: a test must be a code cell with one test tag.")
        kind, _, self.part_id = tag.partition(":")
        self.text = remove_leading_indent(self._cell.text)
        # The cell with its hidden lines blank, so that line numbers agree. None if it is hidden.
        self.public_text = self._blank_hidden_regions() if kind == "test" else None
        self.text = _MARKER_LINE.sub("", self.text)
        header = _HEADER.match(self.text + "\n")
        settings = {
            name: value.strip() for name, value in _SETTING.findall(header[0] if header else "")
        }
        self.message, points = settings.get("message", ""), settings.get("points")
        if points is not None and not _NUMBER.fullmatch(points):
            raise InputError(f"{self.location}: points must be a number from 0, not {points!r}.")
        self.points = None if points is None else float(points)

    def build_student_cell(self, is_inline: bool) -> Cell:
        """Return the cell for the handout. Unless it `is_inline`, it is empty, and so omitted."""
        text = re.sub(r"\n{3,}", "\n\n", self.public_text or "").strip("\n") or _HIDDEN_PLACEHOLDER
        return Cell("code", text if is_inline else "", self.label, CellMetadata([self.label]))

    def _blank_hidden_regions(self) -> str:
        """A line that only resembles a marker is an error, so that a typo cannot leak a test."""
        lines, begin_line = [], 0
        for number, line in enumerate(self.text.split("\n"), 1):
            expected = _END_HIDDEN if begin_line else _BEGIN_HIDDEN
            is_marker = line.strip() == expected
            if not is_marker and _APPROXIMATE_MARKER.search(line):
                raise InputError(
                    f"{self.location}, line {number}: expected {expected} alone on its line"
                )
            lines.append("" if is_marker or begin_line else line)
            if is_marker:
                begin_line = 0 if begin_line else number
        if begin_line:
            raise InputError(
                f"{self.location}, line {begin_line}: {_BEGIN_HIDDEN} has no {_END_HIDDEN}"
            )
        text = "\n".join(lines)
        if has_own_marker(text) or find_marker_line(text):
            raise InputError(
                f"{self.location} is a public test, but has a solution marker or another tool's. "
                f"Tag it hidden_test:{self.part_id}, or use {_BEGIN_HIDDEN} and {_END_HIDDEN}."
            )
        return text


def split_expected_output(text: str) -> tuple[str, str | None]:
    """Return the code in `text`, and the text of its final `# Output:` comment, if any."""
    if not (match := _EXPECTED_OUTPUT.search(text)):
        return text, None
    lines = (line.removeprefix("#").removeprefix(" ") for line in match[1].split("\n") if line)
    return text[: match.start()], "".join(f"{line}\n" for line in lines)


def add_label_tag(cell: Cell, number: int) -> Cell:
    """Return `cell` with its label as a tag too, since some editors replace a cell's id."""
    label = cell.get_primary_label(number)
    tags = list(dict.fromkeys([*cell.metadata.tags, label]))
    return replace(cell, id=label, metadata=replace(cell.metadata, tags=tags))
