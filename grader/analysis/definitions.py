"""The top-level definitions of a file or notebook, which may be untrusted or invalid."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from grader.analysis.imports import parse_imports
from grader.analysis.logical_lines import (
    DECLARATION_LINE,
    MAX_LINE_COUNT,
    LogicalLine,
    ParseNode,
    ParserBudget,
    list_tokens,
    mask_strings_and_comments,
    parse_logical_line,
    select_logical_lines,
)
from grader.analysis.magics import is_foreign_cell, strip_prompts
from grader.analysis.names import normalize_name

_PLACEHOLDER = re.compile(r"^[ \t]+raise NotImplementedError|\A\w+ = \.\.\.", re.MULTILINE)
_HEADER = re.compile(r"(?:async +)?(?:def|class)\s+(\w+)|(\w+) *= *lambda\b")
_SCOPE = re.compile(
    r"^([ \t]*+)((?:async +)?(?:def|class)\b.*+)(?:\n(?:\1[ \t)].*+|[ \t]*+$))*+", re.MULTILINE
)
_BINDING = re.compile(
    r"""(?: ^[ \t\f]*+(?:%\w+[ ])? | [;:][ \t]*+ )
        (?: (?:def|class)[ ]++(?P<defined>\w++)
          | (?P<assigned>\w[\w, ]{0,200}+)=(?!=|[ ]*+\.\.\.) )""",
    re.MULTILINE | re.VERBOSE,
)
_BLOCK_HEADER = re.compile(r"(?:if|elif|else|for|while|with|try|except|finally)\b.*:\s*$")
_GLOBAL_NAMES = re.compile(r"\bglobal ([\w, ]*+)")
_MAGIC_CALL = re.compile(r"^get_ipython\(\).*", re.MULTILINE)
_TARGET_LIST_TYPES = ("testlist_star_expr", "testlist_comp", "atom", "star_expr")


class SourceDefinition(NamedTuple):
    name: str
    text: str  # up to the next definition; for a variable, only its assignment
    line: int
    cell: int  # counted from 1
    signature: str = ""  # such as "f(x, y)", for a def statement

    @property
    def has_placeholder(self) -> bool:
        return bool(_PLACEHOLDER.search(self.text))


class _Binding(NamedTuple):
    """A name that a logical line binds to something that may be a function or a class."""

    name: str
    signature: str = ""
    aliased_name: str = ""  # `g` in `f = module.g` or `from module import g as f`


def find_definitions(
    cells: list[str], variables: Collection[str] = (), budget: ParserBudget | None = None
) -> dict[str, SourceDefinition]:
    """Return the last top-level definition of each name in `cells`.

    Functions and classes are keyed by normalized name. Other assignments are included only for
    `variables`, under their exact names. Raise ParserLimitError if `budget` is exhausted.
    """
    names = "|".join(map(re.escape, variables))
    variable_line = re.compile(rf"^(?=\S)(?=.*=).*\b(?:{names})\b", re.MULTILINE) if names else None
    definitions = {}
    for cell_number, cell in enumerate(cells, 1):
        source = strip_prompts(cell)
        bindings = [
            (line, binding)
            for line in _select_top_level_lines(cell, DECLARATION_LINE, budget)
            for binding in _parse_bindings(line.text)
        ]
        ends = [line.offset for line, _ in bindings[1:]] + [len(source)] * bool(bindings)
        for (line, binding), end in zip(bindings, ends, strict=True):
            name = normalize_name(binding.name)
            if name != normalize_name(binding.aliased_name):  # else it is defined elsewhere
                text = source[line.offset : end] or line.text
                definitions[name] = SourceDefinition(
                    binding.name, text, line.line, cell_number, binding.signature
                )
        for line in _select_top_level_lines(cell, variable_line, budget) if variable_line else ():
            for name in _parse_assigned_names(line.text).intersection(variables):
                definitions[name] = SourceDefinition(name, line.text, line.line, cell_number)
    return definitions


def may_bind(cells: list[str], name: str, is_variable: bool) -> bool:
    """Return whether `cells` might bind the global `name` to more than the stub's placeholder.

    Unlike find_definitions(), this counts any value, and looks into blocks and magics. A false
    positive only makes the grader run the code to find out.
    """
    return any(
        name in assigned or (not is_variable and normalize_name(name) in defined)
        for defined, assigned in map(_find_global_bindings, filter(None, cells))
    )


@lru_cache(1024)
def _find_global_bindings(cell: str) -> tuple[set[str], set[str]]:
    """Return the normalized names that `cell` defines, and the exact names that it assigns."""
    masked = "" if is_foreign_cell(cell) else mask_strings_and_comments(strip_prompts(cell))
    # An exported notebook quotes the code of a magic.
    magics = [re.sub(r"\\n|'", "\n", call) for call in _MAGIC_CALL.findall(cell)]
    bindings = _BINDING.findall(_SCOPE.sub(r"\1\2", "\n".join([masked, *magics])))
    targets = [*(assigned for _, assigned in bindings), *_GLOBAL_NAMES.findall(masked)]
    defined = {normalize_name(name) for name, _ in bindings}
    return defined, set(re.findall(r"\w+", " ".join(targets)))


def find_enclosing_definition(lines: list[str]) -> str:
    """Return the name of the top-level function or class that contains the last of `lines`.

    This runs in the child for every traced call, where importing the parser would be too slow.
    """
    for distance, line in enumerate(reversed(lines)):
        if header := _HEADER.match(line):
            return header[1] or header[2]
        if _BLOCK_HEADER.match(line) if distance else line[:1].isalpha():
            break
    return ""


def _select_top_level_lines(
    cell: str, pattern: re.Pattern[str], budget: ParserBudget | None
) -> Iterator[LogicalLine]:
    """Indented lines are charged to `budget` too, because find_imports() parses them later."""
    for line in select_logical_lines(cell, pattern) if cell else ():
        if budget:
            budget.charge_line(line)
        if not line.is_indented:
            yield line


@lru_cache(MAX_LINE_COUNT)
def _parse_bindings(text: str) -> list[_Binding]:
    if text.startswith(("from ", "lazy from ", "import ")):
        imports = parse_imports(text)
        return [_Binding(alias, "", name) for _, name, alias in imports if name not in ("", alias)]
    return [binding for nodes in _parse_statements(text) if (binding := _read_binding(nodes))]


@lru_cache(MAX_LINE_COUNT)
def _parse_assigned_names(text: str) -> set[str]:
    stack = [*_split_assignment(nodes)[0] for nodes in _parse_statements(text)]
    names = set()
    while stack:
        target = stack.pop()
        if target.type == "name":
            names.add(target.value)
        elif target.type in _TARGET_LIST_TYPES:
            stack += target.children
    return names


def _parse_statements(text: str) -> list[list[ParseNode]]:
    """Return the child nodes of each statement in the logical line `text`.

    For an invalid statement, such as a header without its body, they are those before the error.
    """
    first = parse_logical_line(text.removeprefix("async ")).children[0]
    statements = first.children if first.type == "simple_stmt" else [first]
    return [statement.children for statement in statements if hasattr(statement, "children")]


def _read_binding(nodes: list[ParseNode]) -> _Binding | None:
    if nodes[0] in ("def", "class") and len(nodes) > 1:
        header = list(takewhile(lambda node: node not in (":", "->"), nodes[1:]))
        is_complete = any(node.type == "parameters" for node in header)
        code = "".join(token.prefix + token.value for token in list_tokens(header))
        return _Binding(nodes[1].value, " ".join(code.split()) if is_complete else "")
    targets, value = _split_assignment(nodes)
    if not targets or targets[0].type != "name":
        return None
    tokens = list_tokens(value)
    dotted_name = list(takewhile(lambda token: token.type == "name" or token == ".", tokens))
    last_name = dotted_name[-1].value if dotted_name else ""
    if last_name and len(dotted_name) == len(tokens):
        return _Binding(targets[0].value, aliased_name=last_name)
    is_function = tokens[:1] == ["lambda"] or last_name.endswith("vectorize")
    return _Binding(targets[0].value) if is_function else None


def _split_assignment(nodes: list[ParseNode]) -> tuple[list[ParseNode], list[ParseNode]]:
    """Return the targets of a statement, and the nodes of its value. Both are empty if none."""
    if nodes[-1].type == "annassign":
        nodes = [*nodes[:-1], *nodes[-1].children]
    if nodes[1:2] == [":"]:
        nodes = [nodes[0], *nodes[3:]]
    target_count = len(list(takewhile(lambda node: node == "=", nodes[1::2])))
    return nodes[: 2 * target_count : 2], nodes[2 * target_count :] if target_count else []
