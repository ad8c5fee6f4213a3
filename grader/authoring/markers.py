"""Recognizing solution markers: ours, misspellings of them, and those of nbgrader and Otter."""

import re

from grader.analysis.notebook import Cell
from grader.util.errors import InputError

BEGIN_MARKER, END_MARKER = "# BEGIN SOLUTION", "# END SOLUTION"
_APPROXIMATE_MARKER = re.compile(
    r"#\W*(?:(?:begin|start|end)\W*sol|solution\W*(?:begin|start|end))", re.IGNORECASE
)
# These are unlikely in any other text, and also match inside a notebook's JSON.
_DELIMITER = re.compile(
    r"""
    (?i:(?:\#|<!--|===)[\# ]*(?:begin|end)[ _-]*(?:solution|hidden[ ]tests|mark[ ]scheme))
    | \b(?:BEGIN|END)[ ](?:SOLUTION|HIDDEN[ ]TESTS|MARK[ ]SCHEME)\b  # nbgrader takes any prefix
    | [^\s\#"][ ]+\#[ ]?SOLUTION\b
    """,
    re.VERBOSE,
)
# Otter's other markers. The comments "# hidden layer" and "# ignore warnings" are not among them.
_OTTER_LINE = re.compile(
    r"""
    ^[ \t]*(?:
        [->\ ]*(?i:(?:\*\*|__|<strong>|<b>)solution:?(?:\*\*|__|</strong>|</b>))
        | [->*_\#\ ]*SOLUTION[*_]*:
        | (?i:\#+[ ]*hidden[ _]tests?(?:[ ]cases?)?[ \#:.]*$ | \#\#[ ]ignore[ ]\#\#)
        | \#+[ ]*(?:HIDDEN[ ]TESTS?\b|(?:HIDDEN|SOLUTION)[ \#:.]*$)
        | (?:\#+[ ]*)?(?:BEGIN[ ](?:QUESTION|ASSIGNMENT|TESTS|IGNORE)|ASSIGNMENT[ ]CONFIG)\b
        | (?i:\#[ ]begin[ ](?:question|tests)[ ]*$)
    )
    | \A\s*(?i:\#+[ ]*hidden[ \#]*$)
    | \#[ ]?(?:BEGIN[ ](?:TEST[ ]CONFIG|PROMPT)\b|(?:IGNORE|HIDDEN)[ ]*$|SOLUTION[ ]NO[ ]PROMPT\b)
    """,
    re.VERBOSE | re.MULTILINE,
)
_PRIVATE_TAG = re.compile(r"solutions?|hidden(?:[-_]tests?\b.*)?|remove[-_]cell", re.IGNORECASE)


def has_own_marker(text: str) -> bool:
    """Return whether `text` has one of our markers for code, even a misspelled one."""
    return bool(_APPROXIMATE_MARKER.search(text))


def has_delimiter(text: str) -> bool:
    """Return whether `text`, which may be a notebook's JSON, delimits a solution for any tool."""
    return has_own_marker(text) or bool(_DELIMITER.search(text))


def find_marker_line(text: str, is_data: bool = False) -> int | None:
    """Return the number of the first line of `text` with a marker of any tool.

    Data may hold any prose, so with `is_data` only the delimiters of a solution count.
    """
    patterns = [_DELIMITER] if is_data else [_DELIMITER, _OTTER_LINE]
    ends = [match.end() for pattern in patterns if (match := pattern.search(text))]
    return text.count("\n", 0, min(ends)) + 1 if ends else None


def require_unlabelled(label: str, cell: Cell) -> None:
    """Raise InputError if the metadata of `cell`, which students would get, calls it private."""
    tags = [tag for tag in cell.metadata.tags if _PRIVATE_TAG.fullmatch(tag)]
    if cell.text.strip() and (tags or cell.metadata.nbgrader.get("solution")):
        kind = f"has the tag {tags[0]!r}" if tags else "is labelled as a solution"
        raise InputError(f"{label} {kind}, but has no solution markers. Students would get it.")
