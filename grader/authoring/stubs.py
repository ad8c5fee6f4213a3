"""Generating a stub by removing the code between solution markers."""

import ast
import io
import re
import tokenize
from collections.abc import Collection
from functools import cached_property

from grader.analysis.dependencies import Statement, analyze_statements
from grader.analysis.magics import translate_magics
from grader.analysis.statements import compile_cell, parse_python
from grader.authoring.markers import BEGIN_MARKER, END_MARKER, find_marker_line, has_own_marker
from grader.util.errors import InputError

_PLACEHOLDER_COMMENT = "# Replace this line with your code."
PLACEHOLDER = f"raise NotImplementedError  {_PLACEHOLDER_COMMENT}"
CODE_PROMPT = "# Write your code here."
_STUB_LINE = re.compile(r"([ \t]*)# STUB:(?: (.*))?")
_FUNCTION_NODES = (ast.FunctionDef, ast.AsyncFunctionDef)
_FILENAME = "<solution>"


class SolutionSource:
    """A file or notebook cell with solution markers. `label` names it in error messages.

    With `allows_errors`, code that does not compile has no statements, as in a notebook's run.
    """

    def __init__(self, label: str, text: str, allows_errors: bool = False) -> None:
        self.label, self._lines = label, text.split("\n")
        try:
            self.tree = _parse_source(text)
        except SyntaxError as error:
            if not allows_errors:
                message = f"{label}, line {error.lineno}: SyntaxError: {error.msg}"
                raise InputError(message) from None
            self.tree = ast.Module([])
        self._is_python = not allows_errors or bool(self.tree.body and not text.startswith("%%"))
        self._blocks = _find_solution_blocks(label, text, self._is_python)

    @cached_property
    def statements(self) -> list[Statement]:
        return analyze_statements((node, _FILENAME) for node in self.tree.body)

    def is_inside_solution(self, node: ast.stmt) -> bool:
        return any(node.lineno in block for block in self._blocks)

    def contains_solution(self, node: ast.stmt) -> bool:
        return any(_encloses_block(node, block) for block in self._blocks)

    def generate_stub(self, required_names: Collection[str], is_answer: bool = False) -> str:
        """Return the source with a placeholder for each solution block.

        A top-level block becomes `name = ...` for each of `required_names` that it binds. If
        there is none, it becomes CODE_PROMPT if it modifies one or if the cell `is_answer`. A block
        with STUB lines becomes exactly those, which need not be valid Python.
        """
        must_compile = self._is_python
        lines_by_number = {number: [line] for number, line in enumerate(self._lines, 1)}
        for block in self._blocks:
            lines_by_number |= {number: [] for number in block}
            matches = [*filter(None, (_STUB_LINE.fullmatch(self._lines[n - 1]) for n in block))]
            must_compile &= not matches
            lines_by_number[block.start] = (
                [match[1] + match[2] for match in matches if match[2] is not None]
                if matches
                else self._make_placeholders(block, required_names, is_answer)
            )
        kept = [(number, line) for number, lines in lines_by_number.items() for line in lines]
        stub = "\n".join(line for _, line in kept)
        if marker_line := find_marker_line(stub):
            number, line = kept[marker_line - 1]
            raise InputError(
                f"{self.label}, line {number}: mark solutions only with {BEGIN_MARKER} and "
                f"{END_MARKER}. This has another tool's marker: {line.strip()}"
            )
        try:
            _parse_source(stub if must_compile else "")
        except SyntaxError as error:
            number, _ = kept[min(error.lineno or 1, len(kept)) - 1]
            raise InputError(
                f"{self.label}, line {number}: removing the solution leaves invalid syntax "
                f"({error.msg}). Put the markers around complete statements."
            ) from None
        return re.sub(r"\n{4,}", "\n\n\n", stub).strip("\n") + "\n"

    def _make_placeholders(
        self, block: range, required_names: Collection[str], is_answer: bool
    ) -> list[str]:
        if indent := self._lines[block.start - 1].partition("#")[0]:
            functions = (node for node in ast.walk(self.tree) if isinstance(node, _FUNCTION_NODES))
            is_in_function = any(_encloses_block(function, block) for function in functions)
            return [indent + (PLACEHOLDER if is_in_function else f"...  {_PLACEHOLDER_COMMENT}")]
        removed = [statement for statement in self.statements if statement.node.lineno in block]
        names = dict.fromkeys([*sorted(statement.binds) for statement in removed])
        if required := [name for name in names if name in required_names]:
            return [f"{name} = ...  {_PLACEHOLDER_COMMENT}" for name in required]
        is_modifying = any(not item.writes.isdisjoint(required_names) for item in removed)
        return [CODE_PROMPT] if is_answer or is_modifying else []


def list_starter_lines(stub: str) -> list[str]:
    """Return the lines of `stub` other than imports, signatures, docstrings and placeholders."""
    lines = dict(enumerate(stub.split("\n"), 1))
    for node in ast.walk(SolutionSource(_FILENAME, stub, allows_errors=True).tree):
        match node:
            case ast.Import() | ast.ImportFrom() | ast.Expr(ast.Constant(str())):
                omitted = list(range(node.lineno, (node.end_lineno or 0) + 1))
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                header = range(node.lineno, node.body[0].lineno)
                omitted = [n for n in header if not lines.get(n, "").lstrip().startswith("#")]
            case _:
                continue
        for number in omitted:
            lines.pop(number, None)
    return [
        line
        for line in map(str.strip, lines.values())
        if line not in ("", CODE_PROMPT) and _PLACEHOLDER_COMMENT not in line
    ]


def _parse_source(text: str) -> ast.Module:
    tree = parse_python(translate_magics(text), _FILENAME)
    compile_cell(tree, _FILENAME)  # the parser alone accepts a misplaced `return`
    return tree


def _encloses_block(node: ast.stmt, block: range) -> bool:
    return node.lineno < block.start <= (node.end_lineno or 0)


def _find_solution_blocks(label: str, text: str, is_python: bool) -> list[range]:
    """Return the line numbers of each solution block in `text`, including its markers.

    A line that only resembles a marker is an error, so that a typo cannot leak a solution.
    """
    source = translate_magics(text) if is_python else ""
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    comment_lines = {token.start[0] for token in tokens if token.type == tokenize.COMMENT}
    blocks, begin_line = [], 0
    for number, line in enumerate(text.split("\n"), 1):
        if not has_own_marker(line):
            continue
        expected = END_MARKER if begin_line else BEGIN_MARKER
        if line.strip() != expected or (is_python and number not in comment_lines):
            raise InputError(
                f"{label}, line {number}: expected the comment {expected} alone on its line"
            )
        if begin_line:
            blocks.append(range(begin_line, number + 1))
        begin_line = 0 if begin_line else number
    if begin_line:
        raise InputError(f"{label}, line {begin_line}: {BEGIN_MARKER} has no {END_MARKER}")
    return blocks
