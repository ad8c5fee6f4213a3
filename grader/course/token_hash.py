"""A digest of code that ignores comments, docstrings, layout and the choice of identifiers."""

import builtins
import keyword
import re

from grader.course.cells import read_cells
from grader.util.hashing import compute_digest

# A regular expression, since hostile code can crash Python's parser.
_TOKEN = re.compile(
    r"""(?P<comment> \#[^\n]* | ^[ \t]*[rR]?(?P<quotes>\"\"\"|''')(?s:.*?)(?:(?P=quotes)|\Z) )
      | (?P<name> [^\W\d]\w* )
      | \.\w+ | \d\w* | "[^"\n]*" | '[^'\n]*' | \S""",
    re.VERBOSE | re.MULTILINE,
)
_RESERVED_NAMES = {*keyword.kwlist, *dir(builtins)}


def compute_token_hash(files: dict[str, bytes]) -> str:
    cells = (cell for name, content in files.items() for cell in read_cells(name, content))
    cell_digests = sorted(
        compute_digest(tokens)
        for cell in cells
        if cell.is_code and (tokens := _normalize_tokens(cell.text))
    )
    return compute_digest(cell_digests)[:16] if cell_digests else ""


def _normalize_tokens(code: str) -> list[str | int]:
    """Return the tokens of `code`, with each identifier replaced by its order of appearance."""
    name_indices: dict[str, int] = {}
    tokens: list[str | int] = []
    for token in _TOKEN.finditer(code):
        if token["name"] and token["name"] not in _RESERVED_NAMES:
            tokens.append(name_indices.setdefault(token["name"], len(name_indices)))
        elif not token["comment"]:
            tokens.append(token[0])
    return tokens
