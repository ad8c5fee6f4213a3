"""Translation of IPython syntax to Python, preserving line numbers."""

import ast
import re
import textwrap

lazy from IPython.core.inputtransformer2 import TransformerManager

WRITE_MAGICS = ("writefile", "file")
_WRAPPER_MAGICS = ("time", "capture", "prun")  # these run their code in the cell's namespace
_WRAPPED_CELL = re.compile(rf"\A(\s*)%%(?:{'|'.join(_WRAPPER_MAGICS)})\b.*")
_WRAPPER_OPTIONS = {
    "time": re.compile(r"\A\s*--no-raise-error\b"),
    "prun": re.compile(r"""\A(?:\s*-(?:[qr]*[DlsT]\s*(?:"[^"]*"|'[^']*'|\S+)|[qr]+\s|-\s))+"""),
}
_CELL_MAGIC = re.compile(r"\s*%%(\w+) *(.*)\n?((?s:.*))")
_FIRST_INDENT = re.compile(r"(?:[ \t]*+(?:#.*)?\n)*+([ \t]*+)")  # of the first line of code
_FOREIGN_CELL = re.compile(rf"\s*%%(?!(?:{'|'.join(_WRAPPER_MAGICS + WRITE_MAGICS)})\b)")
_CONTINUED_MAGIC = re.compile(r"^[ \t]*(?:\w[\w, ]*= *)?[%!](?!=)(?:.*\\\n)+.*", re.MULTILINE)
# The commonest IPython lines have no effect in grading, so they do not require importing IPython.
_NO_OP_MAGIC = re.compile(
    r"^([ \t]*)(?:! ?[\w./]|%(?:matplotlib|pip|conda|(?:re)?load_ext|autoreload|config)\b)"
    r".*(?<!\\)$",
    re.MULTILINE,
)
_IPYTHON_SYNTAX = re.compile(
    r"^[ \t]*(?:\?|(?:\w[\w,. ]*= *)?(?:%%?\w|!(?!=))|[\w.]+\?+$)", re.MULTILINE
)
_FIRST_PROMPT = re.compile(r"\s*+(?:>>> |In \[)")
_PROMPT = re.compile(r"^[ \t]*+(?:>>>|In \[\d+\]:|\.\.\.:?)(?: |$)", re.MULTILINE)
_PYLAB = "from pylab import *; import numpy, matplotlib, numpy as np, matplotlib.pyplot as plt"


def is_foreign_cell(cell: str) -> bool:
    """Return whether a cell magic such as %%bash declares that `cell` defines nothing."""
    return bool(_FOREIGN_CELL.match(cell))


def strip_prompts(cell: str) -> str:
    """Remove the prompts from `cell` if it was pasted from an interactive session."""
    return _PROMPT.sub("", cell) if _FIRST_PROMPT.match(cell) else cell


def remove_leading_indent(cell: str) -> str:
    """Remove the indentation of the first statement of `cell` from each line that has it.

    IPython 7, as on Colab, does this. It covers what later versions accept: equally indented lines.
    """
    cell = textwrap.dedent(cell)
    body_offset = header.end() if (header := _WRAPPED_CELL.match(cell)) else 0
    if not ((match := _FIRST_INDENT.match(cell, body_offset)) and match[1]):
        return cell
    return "\n".join(line.removeprefix(match[1]) for line in cell.split("\n"))


def convert_cell_to_script(cell: str) -> str:
    """Return `cell` without a cell magic, so that it can share a file with other cells."""
    cell = _WRAPPED_CELL.sub(r"\1", strip_prompts(remove_leading_indent(cell)))
    if magic := _CELL_MAGIC.match(cell):
        call = f"get_ipython().run_cell_magic{magic.groups()!r}"
        return call * (magic[1] in WRITE_MAGICS) + "\n" * cell.count("\n")
    return cell


def may_need_ipython(cell: str) -> bool:
    return bool(_FIRST_PROMPT.match(cell) or _IPYTHON_SYNTAX.search(_NO_OP_MAGIC.sub("", cell)))


def translate_magics(cell: str) -> str:
    """Replace each magic in `cell` with a call of get_ipython(), as in an exported notebook."""
    try:
        ast.parse(cell)
    except SyntaxError, ValueError:
        cell = _WRAPPED_CELL.sub(r"\1", cell)
        if may_need_ipython(cell):
            return _transform_with_ipython(cell)
        return _NO_OP_MAGIC.sub(r"\1pass", cell)
    return cell


def _transform_with_ipython(cell: str) -> str:
    # IPython drops leading blank lines and joins continued ones, which would shift line numbers.
    joined = _CONTINUED_MAGIC.sub(
        lambda match: match[0].replace("\\\n", " ") + "\n" * match[0].count("\n"), cell
    )
    blank_line_count = cell[: len(cell) - len(cell.lstrip())].count("\n")
    try:
        return "\n" * blank_line_count + str(TransformerManager().transform_cell(joined))
    except SyntaxError, RuntimeError:
        return cell


def parse_magic_call(node: ast.AST) -> tuple[str, str]:
    """Return the name and last argument of the magic that `node` calls, or two empty strings."""
    match node.value if isinstance(node, ast.Expr) else node:
        case ast.Call(
            ast.Attribute(ast.Call(ast.Name("get_ipython"))),
            [ast.Constant(str(name)), *_, ast.Constant(str(argument))],
        ):
            return name, argument
    return "", ""


class MagicInliner(ast.NodeTransformer):
    """Replace a magic such as %time with the code that it runs, to expose that code's names."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | list[ast.stmt]:
        return _parse_wrapped_code(node) or self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match _parse_wrapped_code(node):
            case [ast.Expr(value)]:
                return value
        return self.generic_visit(node)


def _parse_wrapped_code(node: ast.Expr | ast.Call) -> list[ast.stmt]:
    name, code = parse_magic_call(node)
    if name not in (*_WRAPPER_MAGICS, "pylab"):
        return []
    if name in _WRAPPER_OPTIONS:
        code = _WRAPPER_OPTIONS[name].sub("", code)
    try:
        tree = ast.parse(_PYLAB if name == "pylab" else translate_magics(code.strip()))
    except SyntaxError, ValueError:
        return []
    for descendant in ast.walk(tree):
        ast.copy_location(descendant, node)
    return tree.body
