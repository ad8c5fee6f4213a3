"""Bounded, error-tolerant parsing of untrusted source text, one logical line at a time.

The parser is parso. It is pure Python, so no input can corrupt the process that holds the answer
key, and it recovers from syntax errors. It is too slow to parse every function body in a class,
so callers select the logical lines that they need, and cache what they extract from each. That
also confines a syntax error to its own line.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, zip_longest
from typing import Any, NamedTuple

lazy from parso.grammar import load_grammar

from grader.analysis.magics import is_foreign_cell, strip_prompts

MAX_LINE_LENGTH = 2000  # the rest of a logical line is not parsed
MAX_LINE_COUNT = 5000
_MIN_LINE_COST = 100  # starting the parser takes about as long as parsing this many characters
MAX_PARSED_CHARACTERS = MAX_LINE_COUNT * _MIN_LINE_COST

# The lines that may import or define something. Only the parser decides whether they do.
DECLARATION_LINE = re.compile(
    r"""^(?: .*import\b
           | (?:async|def|class)\b
           | \w.*(?:lambda|vectorize|=[ ]*+[^\W\d][\w.]*+[ ]*+$) )""",
    re.VERBOSE | re.MULTILINE,
)
# Closing quotes are optional and repeats are possessive, so matching never backtracks.
_STRING_OR_COMMENT = re.compile(
    r"""  \#[^\n]*+
        | '''(?:[^'\\]++|\\.|'(?!''))*+(?P<single>'{3})?
        | \"""(?:[^"\\]++|\\.|"(?!""))*+(?P<double>"{3})?
        | '(?:[^'\\\n]++|\\.)*+'?
        | "(?:[^"\\\n]++|\\.)*+"?
    """,
    re.VERBOSE | re.DOTALL,
)
_BRACKET_OR_NEWLINE = re.compile(r"[][(){}\n]")

type ParseNode = Any  # parso's nodes are distinguished by their `type`, not by their class


class LogicalLine(NamedTuple):
    text: str  # without indentation
    offset: int  # in the cell, once its prompts are stripped
    line: int
    is_indented: bool


class ParserLimitError(Exception):
    """A ParserBudget is exhausted."""


class ParserBudget:
    """The number of characters that may still be parsed for one submission."""

    def __init__(self) -> None:
        self._remaining = MAX_PARSED_CHARACTERS

    def charge_line(self, line: LogicalLine) -> None:
        self._remaining -= max(len(line.text), _MIN_LINE_COST)
        if self._remaining < 0:
            raise ParserLimitError(
                f"it has more than {MAX_LINE_COUNT:,} definitions and imports, or more than "
                f"{MAX_PARSED_CHARACTERS:,} characters in their first lines"
            )


@lru_cache(128)
def select_logical_lines(cell: str, pattern: re.Pattern[str]) -> list[LogicalLine]:
    """Return the logical lines of `cell` whose first physical line matches `pattern`.

    `pattern` must be anchored with ^, and does not see strings or comments. The lines do not
    overlap, even after an unclosed bracket, and there are only enough to exhaust a ParserBudget.
    """
    if is_foreign_cell(cell):
        return []
    source = strip_prompts(cell)
    masked = mask_strings_and_comments(source)
    starts = [match.start() for match in islice(pattern.finditer(masked), MAX_LINE_COUNT + 1)]
    lines, line_number, counted_offset = [], 1, 0
    for start, next_start in zip_longest(starts, starts[1:], fillvalue=len(source)):
        line_number += source.count("\n", counted_offset, start)
        counted_offset = start
        text = source[start : _find_line_end(masked, start, next_start)]
        lines.append(LogicalLine(text.lstrip(), start, line_number, text[:1].isspace()))
    return lines


def parse_logical_line(text: str) -> ParseNode:
    """Return the tree of `text`. Invalid syntax becomes error nodes with the tokens as children."""
    grammar = load_grammar()
    try:
        return grammar.parse(text + "\n")
    except RecursionError:  # error recovery recurses into deeply nested expressions
        return grammar.parse(text[:_MIN_LINE_COST])


def walk_tree(root: ParseNode) -> Iterator[ParseNode]:
    """Yield `root` and its descendants in source order, without recursion."""
    stack = [root]
    while stack:
        yield (node := stack.pop())
        stack += reversed(getattr(node, "children", ()))


def list_tokens(nodes: list[ParseNode]) -> list[ParseNode]:
    return [leaf for node in nodes for leaf in walk_tree(node) if not hasattr(leaf, "children")]


def mask_strings_and_comments(source: str) -> str:
    """Overwrite strings, comments and backslash continuations, preserving all offsets."""
    is_unterminated = False

    def mask_token(match: re.Match[str]) -> str:
        nonlocal is_unterminated
        token = match[0]
        is_unterminated = token.startswith(("'''", '"""')) and not match.lastgroup
        return (" " if token[0] == "#" else "'") * len(token)

    masked = _STRING_OR_COMMENT.sub(mask_token, source)
    # If a triple quote is missing, any of the others may be paired wrongly and hide code.
    return (source if is_unterminated else masked).replace("\\\n", "  ")


def _find_line_end(masked: str, start: int, limit: int) -> int:
    """Return the offset of the first newline outside brackets, or else that of the limit."""
    limit, depth = min(limit, start + MAX_LINE_LENGTH), 0
    for match in _BRACKET_OR_NEWLINE.finditer(masked, start, limit):
        if match[0] != "\n":
            depth += 1 if match[0] in "([{" else -1
        elif depth <= 0:
            return match.start()
    return limit
