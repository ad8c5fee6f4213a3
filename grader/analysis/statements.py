"""Parsing a cell or script into the statements that Python can compile."""

import ast
import copy
import re
from bisect import bisect_right
from itertools import accumulate
from types import CodeType
from typing import NamedTuple

from grader.analysis.conflicts import CONFLICT_MARKER, CONFLICT_MESSAGE
from grader.analysis.definitions import find_definitions
from grader.analysis.logical_lines import mask_strings_and_comments
from grader.analysis.magics import MagicInliner, translate_magics

# A match consumes a whole merge conflict, and the decorators of a definition.
_STATEMENT_START = re.compile(
    r"^(?:<{7}(?s:.*?)^>{7}|(?!else\b|elif\b|except\b|finally\b)(?:@.*\n)*[^\s#)\]}])", re.MULTILINE
)
_MARKERS_IN_BLOCK = re.compile(r"(?:[<|=>]{7}.*\s*+)++(?<!\n)")  # indented code follows them
_MISSING_BLOCK = re.compile(r"expected an indented block .* on line (\d+)")
_MAX_ERROR_COUNT = 200


class InvalidStatement(NamedTuple):
    """A top-level statement that does not compile."""

    error: BaseException
    line: int
    definitions: frozenset[str] = frozenset()  # its functions and classes, by normalized name
    names: frozenset[str] = frozenset(
        "*"
    )  # those that it may have been meant to bind, or * for any


def compile_cell(source: str | ast.Module, filename: str, future_flags: int = 0) -> CodeType:
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT | future_flags
    code: CodeType = compile(source, filename, "exec", flags, dont_inherit=True)
    return code


def parse_python(source: str, filename: str) -> ast.Module:
    """Parse `source`, whose magics are already translated, and inline those such as %time."""
    tree = ast.parse(source, filename)
    return MagicInliner().visit(tree) if "get_ipython" in source else tree


def parse_cell(text: str, filename: str) -> tuple[list[ast.stmt], list[InvalidStatement]]:
    """Return the top-level statements of `text` that compile, and those that do not."""
    lines, starts = text.split("\n"), list[int]()
    invalid: list[InvalidStatement] = []
    for _ in range(_MAX_ERROR_COUNT):
        try:
            tree = parse_python("\n".join(lines), filename)
            compile_cell(tree, filename)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            if not (isinstance(error, SyntaxError) and error.lineno):  # no statement is to blame
                return [], [*invalid, InvalidStatement(error, 1)]
            if starts:
                invalid.append(_remove_invalid_statement(lines, starts, error))
            else:
                lines = translate_magics(text).split("\n")
                starts = _find_statement_starts(lines)
        else:
            for node in tree.body:
                if isinstance(node, ast.Import | ast.ImportFrom):
                    node.is_lazy = False  # callers that inspect the namespace cannot use a proxy
            return [*split_import(node) for node in tree.body], invalid
    return [], [*invalid, InvalidStatement(invalid[0].error, 1)]


def split_import(node: ast.stmt) -> list[ast.stmt]:
    """Split `import a, b` in two, so that one can fail alone. Leave other statements as is."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        return [copy.replace(node, names=[name]) for name in node.names]
    return [node]


def split_main_block(node: ast.stmt) -> list[ast.stmt]:
    """Give each statement under `if __name__ == ...:` its own `if`, so that one can fail alone."""
    match node:
        case ast.If(ast.Compare(ast.Name("__name__")) as test, body, []):
            return [ast.copy_location(ast.If(test, [child], []), child) for child in body]
    return [node]


def _find_statement_starts(lines: list[str]) -> list[int]:
    """Return the index in `lines` of each top-level statement, between 0 and `len(lines)`."""
    masked = mask_strings_and_comments("\n".join(lines))
    line_ends = list(accumulate(len(line) + 1 for line in lines))
    offsets = (match.start() for match in _STATEMENT_START.finditer(masked))
    starts = [bisect_right(line_ends, o) for o in offsets if not _MARKERS_IN_BLOCK.match(masked, o)]
    return [0, *starts, len(lines)]


def _remove_invalid_statement(
    lines: list[str], starts: list[int], error: SyntaxError
) -> InvalidStatement:
    """Blank the `lines` of the top-level statement that raised `error`, and describe it."""
    header = _MISSING_BLOCK.match(error.msg)  # which is reported at the following statement
    error_index = min(int(header[1]) if header else error.lineno or 1, len(lines)) - 1
    position = bisect_right(starts, error_index)
    start, end = starts[position - 1], starts[position]
    text = "\n".join(lines[start:end])
    heads = [line for line in lines[start:end] if not line[:1].isspace()] + [lines[error_index]]
    names = frozenset(*re.findall(r"\w+", re.split("[(=#]", line)[0]) for line in heads)
    if marker := CONFLICT_MARKER.search(text):
        line_number = start + text.count("\n", 0, marker.start()) + 1
        error = SyntaxError(CONFLICT_MESSAGE, (error.filename, line_number, 1, marker[0]))
    lines[start:end] = [""] * (end - start)
    return InvalidStatement(error, error.lineno or 1, frozenset(find_definitions([text])), names)
