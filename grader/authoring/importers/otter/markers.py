"""Otter's markers inside a cell: ignored lines, and what is a solution or only a prompt."""

import ast
import re
from dataclasses import dataclass, field

from grader.analysis.magics import translate_magics
from grader.analysis.statements import parse_python
from grader.authoring.markers import BEGIN_MARKER, END_MARKER, find_marker_line, has_own_marker
from grader.util.errors import InputError

_SOLUTION_LINE = re.compile(r"# ?SOLUTION")
_BLOCK_START = re.compile(r"(\s*)# BEGIN SOLUTION( NO PROMPT)?")
_SOLUTION_ONLY_SUFFIX = re.compile(r"\s*# (?:SOLUTION NO PROMPT|SEED)\s*$")
_PROMPT_BOUNDARY = re.compile(r"# (BEGIN|END) PROMPT\s*$")
_IGNORED_START = re.compile(r"\s*#\s*BEGIN\s*IGNORE", re.IGNORECASE)
_ASSIGNMENT_TARGETS = re.compile(r"\s*[\w.\[\]]+(?:,\s*[\w.\[\]]+)*,?\s*")


@dataclass
class Region:
    """Consecutive lines that differ between the solution and the handout."""

    solution: list[str] = field(default_factory=list)
    stub: list[str] = field(default_factory=list)


def remove_ignored_lines(label: str, text: str) -> str:
    """Remove the lines that Otter puts in neither the handout nor the solution."""
    lines, is_in_block = [], False
    for line in text.split("\n"):
        if line.rstrip().endswith("# END IGNORE"):
            is_in_block = False
        elif _IGNORED_START.match(line):
            is_in_block = True
        elif not (is_in_block or line.rstrip().endswith("# IGNORE")):
            lines.append(line)
    if is_in_block:
        raise InputError(f"{label}: # BEGIN IGNORE has no # END IGNORE")
    return "\n".join(lines)


def split_regions(label: str, text: str) -> list[str | Region]:
    """Split `text` into the lines that students get unchanged, and regions, without markers."""
    items: list[str | Region] = []
    is_in_block = is_in_string = False

    def add_region(solution: list[str], stub: list[str]) -> None:
        if not (items and isinstance(region := items[-1], Region)):
            items.append(region := Region())
        region.solution += solution
        region.stub += stub

    for line in text.split("\n"):
        if boundary := _PROMPT_BOUNDARY.search(line):
            # Without quotes around it, a prompt is ordinary code in the solution too.
            has_quotes = '"""' in line or "'''" in line
            is_in_string = has_quotes and boundary[1] == "BEGIN"
        elif suffix := _SOLUTION_ONLY_SUFFIX.search(line):
            add_region([] if is_in_string else [line[: suffix.start()]], [])
        elif line.rstrip().endswith("# END SOLUTION"):
            if not is_in_block:
                raise InputError(f"{label}: # END SOLUTION has no # BEGIN SOLUTION")
            add_region([code] if (code := _remove_comment(line, "# END SOLUTION")) else [], [])
            is_in_block = False
        elif is_in_block:
            add_region([] if is_in_string else [line], [])
        elif start := _BLOCK_START.match(line):
            add_region([], [] if start[2] else [f"{start[1]}..."])
            is_in_block = True
        elif marker := _SOLUTION_LINE.search(line):
            code = line[: marker.start()].rstrip()
            add_region([code] if code and not is_in_string else [], [_make_line_stub(line)])
        elif is_in_string:
            add_region([], [line])
        else:
            items.append(line)
    if is_in_block:
        raise InputError(f"{label}: # BEGIN SOLUTION has no # END SOLUTION")
    return items


def render_regions(items: list[str | Region]) -> str:
    """Return the cell of `items` with our markers."""
    whole = Region()
    for item in items:
        whole.solution += [item] if isinstance(item, str) else item.solution
        whole.stub += [item] if isinstance(item, str) else item.stub
    text = "\n".join(map(_render_item, items))
    # A marker inside a string or after a backslash is no comment, and would change the solution.
    if _dump_code(text) != _dump_code("\n".join(whole.solution)):
        return _render_item(whole)
    return text


def remove_marker_comments(code: str) -> str:
    """Remove the comments that `build` would take for a misplaced marker."""
    lines = []
    for line in code.split("\n"):
        if not (find_marker_line(line) or has_own_marker(line)):
            lines.append(line)
        elif not line.lstrip().startswith("#"):
            lines.append(re.sub(r"""\s*#[^'"]*$""", "", line))
    return "\n".join(lines)


def parse_statements(code: str) -> list[ast.stmt]:
    """Return the statements of `code`, or none if it is invalid."""
    try:
        return parse_python(translate_magics(code), "<cell>").body
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return []


def _dump_code(code: str) -> list[str]:
    return [ast.dump(statement) for statement in parse_statements(code)]


def _render_item(item: str | Region) -> str:
    if isinstance(item, str):
        return remove_marker_comments(item)
    solution, stub = (remove_marker_comments("\n".join(x)) for x in (item.solution, item.stub))
    lines = [line for line in f"{solution}\n{stub}".split("\n") if line.strip()]
    indent = min((line.removesuffix(line.lstrip()) for line in lines), key=len, default="")
    comments = [
        f"{indent}# STUB: {line.removeprefix(indent)}".rstrip() for line in stub.split("\n")
    ]
    body = [solution] if solution else []
    return "\n".join([indent + BEGIN_MARKER, *body, *comments, indent + END_MARKER])


def _remove_comment(line: str, comment: str) -> str:
    return line.rpartition(comment)[0].rstrip()


def _make_line_stub(line: str) -> str:
    """Return `...` for `line`, after its targets if it is an assignment."""
    depth, outer_text = 0, ""
    for index, char in enumerate(line):
        if char == "=" and not depth:
            if _ASSIGNMENT_TARGETS.fullmatch(outer_text) and line[index + 1] != "=":
                return f"{line[: index + 1]} ..."
            break
        depth -= char == "]"
        outer_text += "" if depth else char
        depth += char == "["
    return f"{line.removesuffix(line.lstrip())}..."
