"""Build a submission from the cells that a notebook's kernel has run."""

import ast
import builtins
import json
import re
from functools import lru_cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader.analysis.dependencies import Statement, analyze_statements
from grader.analysis.imports import find_referenced_names, find_run_arguments
from grader.analysis.names import get_stem, is_notebook, is_source_file, normalize_name
from grader.analysis.slicing import slice_script
from grader.analysis.statements import parse_cell
from grader.model.answer_key import AnswerKey
from grader.submissions.archives import UnreadableSubmissionError, open_path
from grader.submissions.discovery import Submission, discover_submission
from grader.submissions.files import SubmissionFiles, match_requested_file, read_submission_files
from grader.util.errors import InputError

_CHECK_CELL = re.compile(r"\s*check\([^()\n]*\)\s*")
_FILENAME = "<cell>"


class CellHistory(Struct, frozen=True):
    filename: str
    cells: list[str]  # in the order of execution
    interrupted_lines: dict[int, int]  # by execution count, the line of a KeyboardInterrupt

    def get_completed_cells(self) -> list[str]:
        """Return each cell up to its interrupted statement, so that grading does not wait on it."""
        cells = ["" if _CHECK_CELL.fullmatch(cell) else cell for cell in self.cells]
        for count, line in self.interrupted_lines.items():
            end_lines = (node.end_lineno or 0 for node in parse_statements(cells[count - 1]))
            last_line = max((end for end in end_lines if end < line), default=0)
            cells[count - 1] = "\n".join(cells[count - 1].split("\n")[:last_line])
        return cells


def build_submission(
    history: CellHistory, directory: Path, answer_key: AnswerKey, requested_files: list[str]
) -> Submission:
    """Return `history` with the files that it uses in `directory`. Its own definitions win."""
    cells = history.get_completed_cells()
    notebook = json.dumps({"cells": [{"cell_type": "code", "source": cell} for cell in cells]})
    notebook_file = {history.filename: notebook.encode()}
    try:
        from_cells = discover_submission(SubmissionFiles(notebook_file), answer_key)
        files = read_used_files(cells, directory, requested_files) | notebook_file
        submission = discover_submission(SubmissionFiles(files), answer_key, requested_files)
    except UnreadableSubmissionError as error:
        raise InputError(f"This notebook cannot be graded: {error}.") from None
    code = replace(
        submission.code,
        definition_paths=submission.code.definition_paths
        | dict.fromkeys(from_cells.implemented, history.filename),
        scripts=submission.code.scripts | from_cells.code.scripts,
        is_history=True,
    )
    self_contained = _find_self_contained(cells, answer_key)
    return replace(submission, code=code, notes=[], alternatives={}, self_contained=self_contained)


def read_used_files(
    cells: list[str], directory: Path, requested_files: list[str]
) -> dict[str, bytes]:
    """Return `requested_files` and what `cells` import or run, directly or through other files."""
    unread = [path for path in directory.iterdir() if not path.name.startswith(".")]
    files: dict[str, bytes] = {}

    def is_used(path: Path) -> bool:
        if is_notebook(path.name):
            return any(path.name in arguments for arguments in run_arguments)
        is_module = is_source_file(path.name) or (path.is_dir() and any(path.rglob("*.py")))
        is_imported = is_module and get_stem(path.name) in names
        return is_imported or bool(match_requested_file(path.name, requested_files))

    sources = cells
    while sources:
        names = {*find_referenced_names(source) for source in sources}
        run_arguments = [*find_run_arguments(source) for source in sources]
        used = list(filter(is_used, unread))
        unread = [path for path in unread if path not in used]
        nodes = [(path.name, open_path(path)) for path in used]
        new_files = read_submission_files(nodes, requested_files).files
        files |= new_files
        sources = [content.decode("utf-8", "replace") for content in new_files.values()]
    return files


def _find_self_contained(cells: list[str], answer_key: AnswerKey) -> list[str]:
    """Return the ids of the definitions that use only functions and imports.

    No other cell can affect those, so a failure needs no run of the whole history.
    """
    statements = analyze_statements(
        (node, _FILENAME) for cell in cells for node in parse_statements(cell)
    )
    names = {id: normalize_name(entry.name) for id, entry in answer_key.definitions.items()}
    graded_names = set(names.values())
    return [
        id
        for id, name in names.items()
        if _is_stateless(slice_script(statements, name, graded_names, is_history=True))
    ]


def _is_stateless(statements: list[Statement]) -> bool:
    bound_names = {*vars(builtins), *(name for s in statements for name in s.binds)}
    return all(_is_plain_definition(s.node) and s.reads <= bound_names for s in statements)


def _is_plain_definition(node: ast.stmt) -> bool:
    if isinstance(node, ast.FunctionDef):
        defaults = filter(None, [*node.args.defaults, *node.args.kw_defaults])
        return not node.decorator_list and all(isinstance(d, ast.Constant) for d in defaults)
    return isinstance(node, ast.Import | ast.ImportFrom)


@lru_cache(4096)
def parse_statements(cell: str) -> list[ast.stmt]:
    """Cached, since every check repeats the cells of the one before."""
    return parse_cell(cell, _FILENAME)[0]
