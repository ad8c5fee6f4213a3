"""The student's source code as it was compiled, for mapping frames to source locations."""

import ast
import linecache
import os
import re
from collections.abc import Iterable
from itertools import groupby
from types import FrameType
from typing import NamedTuple

from grader.analysis.definitions import find_enclosing_definition
from grader.analysis.statements import parse_cell
from grader.model.results import MAX_TRACEBACK_DEPTH, SourceLocation
from grader.runtime.protocol import PROVIDED_DIRECTORY
from grader.util.text import truncate_text


class _Source(NamedTuple):
    path: str
    cell: int
    text: str


class SourceRegistry:
    """The files and cells under `directory` that count as student code, by `co_filename`."""

    def __init__(self, directory: str) -> None:
        self.directory = directory
        self.by_filename: dict[str, _Source] = {}
        self._statements: dict[str, list[ast.stmt]] = {}

    def add_source(self, path: str, text: str, cell: int = 0) -> str:
        """Register `text`, and return the filename to compile it with."""
        label = f"{path}, cell {cell}" if cell else path
        filename = os.path.join(self.directory, *label.split("/"))
        self.by_filename[filename] = _Source(path, cell, text)
        linecache.cache[filename] = len(text), None, text.splitlines(True), filename
        return filename

    def relativize_paths(self, text: str) -> str:
        """Make the paths in `text` relative to `directory`, which is temporary in a sandbox.

        The provided files are beside it there, but the student has them in the same directory.
        """
        parent = os.path.dirname(self.directory)
        if parent == os.path.dirname(parent) or os.path.basename(parent) not in text:
            return text
        names = f"{re.escape(os.path.basename(self.directory))}|{PROVIDED_DIRECTORY}"
        separator = r"(?:\\{1,2}|/)"  # repr() doubles a backslash
        prefix = r"(?<![\w.-])" + separator.join(map(re.escape, parent.split(os.sep)))
        text = re.sub(rf"{prefix}{separator}(?:{names}){separator}", "", text)
        text = re.sub(rf"{prefix}{separator}(?:{names})(?![\w-])", ".", text)
        return re.sub(rf"{prefix}(?![\w-])", "..", text)

    def contains_frame(self, frame: FrameType) -> bool:
        return frame.f_code.co_filename in self.by_filename

    def get_statements(self, filename: str) -> list[ast.stmt]:
        if filename not in self._statements:
            self._statements[filename] = parse_cell(self.by_filename[filename].text, filename)[0]
        return self._statements[filename]

    def get_location(self, filename: str, line_number: int | None) -> SourceLocation:
        path, cell, text = self.by_filename[filename]
        lines = text.split("\n")[: line_number or 1]
        return SourceLocation(
            file=truncate_text(path, 200),
            line=line_number or 1,
            source=truncate_text(lines[-1].strip(), 200),
            function=truncate_text(find_enclosing_definition(lines), 200),
            cell=cell,
        )

    def get_stack_trace(self, stack: Iterable[tuple[FrameType, int]]) -> tuple[SourceLocation, ...]:
        """Return the student's lines in `stack`, which lists the outermost frame first."""
        entries = ((f.f_code.co_filename, line) for f, line in stack if self.contains_frame(f))
        lines = [entry for entry, _ in groupby(entries)]  # a recursive call appears once
        if len(lines) > MAX_TRACEBACK_DEPTH:
            lines = lines[:1] + lines[1 - MAX_TRACEBACK_DEPTH :]
        return tuple(self.get_location(*entry) for entry in lines)
