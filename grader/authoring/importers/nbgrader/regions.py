"""Translating the regions of one cell, such as solutions, into a master notebook's markers."""

import re
import textwrap
from dataclasses import dataclass, field, replace
from enum import Enum

from grader.analysis.magics import remove_leading_indent, translate_magics
from grader.analysis.notebook import Cell
from grader.analysis.statements import compile_cell
from grader.authoring.importers.nbgrader.settings import Settings
from grader.authoring.markers import BEGIN_MARKER, END_MARKER, find_marker_line, has_own_marker
from grader.authoring.stubs import SolutionSource
from grader.util.errors import InputError

# Comments that are directives in a master notebook, but plain text to nbgrader.
_DIRECTIVE = re.compile(
    r"\s*#\s*(?:points|message|output|stub):|.*#\W*(?:begin|start|end)\W*hidden", re.IGNORECASE
)
_KEYWORDS = "solution|hidden|ignore|begin|end|start|assignment"
_MARKER_COMMENT = re.compile(rf"#[^\w\"']*(?={_KEYWORDS}|points|message|output|stub)", re.I)
_MARKDOWN_MARKER = re.compile(r"\W*(?:(?:begin|start|end)\W*sol|solution\W*(?:beg|sta|end))", re.I)


class RegionKind(Enum):
    """A line inside several regions belongs to the first of these."""

    MARK_SCHEME = "mark_scheme"
    SOLUTION = "solution"
    HIDDEN_TESTS = "hidden_tests"


@dataclass
class Region:
    kind: RegionKind | None  # None for the text that students get
    indent: str = ""
    lines: list[str] = field(default_factory=list)
    stub_lines: list[str] = field(default_factory=list)  # what students get in place of `lines`


def split_regions(cell: Cell, is_answer: bool, settings: Settings, label: str) -> list[Region]:
    """Return the regions of `cell`. If it `is_answer` and marks no solution, all of it is one."""
    stub_lines = (settings.code_stub if cell.is_code else settings.text_stub).split("\n")
    regions, open_kinds, outer_kind = [Region(None)], set[RegionKind](), None
    if is_answer and settings.begin_solution not in cell.text:
        outer_kind = RegionKind.SOLUTION
        regions = [Region(outer_kind, stub_lines=stub_lines)]
    for number, line in enumerate(cell.text.split("\n"), 1):
        if not (marker := _match_marker(line, settings)):
            regions[-1].lines.append(line)
            continue
        kind, is_begin = marker
        # nbgrader runs the code before a marker's comment, but does not hand it out.
        code = line.partition("#")[0].rstrip() if cell.is_code else ""
        code_lines = [code] if code and not _match_marker(code, settings) else []
        if is_begin and kind in open_kinds:
            raise InputError(f"{label}, line {number}: the previous such region has not ended.")
        if is_begin:
            open_kinds.add(kind)
        elif kind in open_kinds:
            open_kinds.remove(kind)
            regions[-1].lines += code_lines
        inner_kind = next((other for other in RegionKind if other in open_kinds), outer_kind)
        regions.append(Region(inner_kind, line.removesuffix(line.lstrip())))
        if is_begin:
            regions[-1].lines += code_lines
            regions[-1].stub_lines = stub_lines if open_kinds == {RegionKind.SOLUTION} else []
    if open_kinds:
        marker_text = getattr(settings, f"end_{min(kind.value for kind in open_kinds)}")
        raise InputError(f"{label} begins a region, but has no line with {marker_text}.")
    return [region for region in regions if region.lines or region.stub_lines]


def extract_text(regions: list[Region], kind: RegionKind | None) -> str:
    lines = [*region.lines for region in regions if region.kind is kind]
    return textwrap.dedent("\n".join(lines)).strip()


def list_handout_lines(regions: list[Region]) -> list[str]:
    return [
        *([region.indent + line for line in region.stub_lines] if region.kind else region.lines)
        for region in regions
    ]


def render_regions(regions: list[Region], is_code: bool, is_test: bool) -> str:
    """Return the text of the master notebook's cell that has `regions`."""

    def join_regions(regions: list[Region]) -> str:
        return "\n".join([*_render_region(region, is_code, is_test) for region in regions])

    if is_test:
        return join_regions(_make_test_compile(regions))
    if is_code and any(region.kind for region in regions):
        try:
            SolutionSource("", join_regions(regions), allows_errors=True)
        except InputError:  # a marker must be a comment, so it cannot stay inside a string
            return join_regions([_merge_regions(regions)])
    return join_regions(regions)


def escape_marker(line: str, is_code: bool) -> str:
    """Return `line`, reworded if `build` would take it for a marker or a directive."""
    pattern = _DIRECTIVE if is_code else _MARKDOWN_MARKER
    if not (pattern.match(line) or has_own_marker(line) or find_marker_line(line)):
        return line
    if is_code:
        line = re.sub(r"\b(?:BEGIN|END) [A-Z]+", lambda words: words[0].lower(), line)
        return _MARKER_COMMENT.sub("# Note: ", line)
    # A character reference renders as the same letter.
    return re.sub(_KEYWORDS, lambda word: f"&#{ord(word[0][0])};{word[0][1:]}", line, flags=re.I)


def _match_marker(line: str, settings: Settings) -> tuple[RegionKind, bool] | None:
    """Return the kind of the marker in `line`, and whether it begins a region."""
    for kind in RegionKind:
        for side in ("begin", "end"):
            if getattr(settings, f"{side}_{kind.value}") in line:
                return kind, side == "begin"
    return None


def _render_region(region: Region, is_code: bool, is_test: bool) -> list[str]:
    lines, indent = [escape_marker(line, is_code) for line in region.lines], region.indent
    stubs = [f"STUB: {escape_marker(line, is_code)}".rstrip() for line in region.stub_lines or [""]]
    if not region.kind:
        return lines
    if is_test:
        return [f"{indent}# BEGIN HIDDEN TESTS", *lines, f"{indent}# END HIDDEN TESTS"]
    if not is_code:
        comments = [f"{indent}<!-- {stub} -->" for stub in stubs]
        return ["<!-- BEGIN SOLUTION -->", *lines, *comments, "<!-- END SOLUTION -->"]
    magic_lines = [lines.pop(0)] if lines and lines[0].startswith("%%") else []  # must stay first
    comments = [f"{indent}# {stub}" for stub in stubs]
    return [*magic_lines, indent + BEGIN_MARKER, *lines, *comments, indent + END_MARKER]


def _make_test_compile(regions: list[Region]) -> list[Region]:
    """`build` requires that a test compiles, with and without its hidden regions."""
    lines = [*region.lines for region in regions]
    if not _is_valid_python(lines):
        comments = [replace(r, lines=[f"# {line}" for line in r.lines]) for r in regions]
        return [
            *comments,
            Region(None, "", ['raise SyntaxError("This test is not valid Python.")']),
        ]
    padded_regions = [
        *([Region(None, "", [f"{region.indent}pass"]), region] if region.kind else [region])
        for region in regions
    ]
    for candidate in (regions, padded_regions):
        public_lines = [*region.lines for region in candidate if not region.kind]
        if _is_valid_python(public_lines) and _is_valid_python([*r.lines for r in candidate]):
            return candidate
    return [Region(RegionKind.HIDDEN_TESTS, "", lines)]


def _is_valid_python(lines: list[str]) -> bool:
    try:
        compile_cell(translate_magics(remove_leading_indent("\n".join(lines))), "<test>")
    except SyntaxError, ValueError:
        return False
    return True


def _merge_regions(regions: list[Region]) -> Region:
    """Return one solution region with the same solution and the same handout as `regions`."""
    lines = [*region.lines for region in regions]
    return Region(RegionKind.SOLUTION, "", lines, list_handout_lines(regions))
