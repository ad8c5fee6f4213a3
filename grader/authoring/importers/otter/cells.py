"""Converting the cells of an Otter master other than its tests."""

import re

from msgspec.structs import replace

from grader.analysis.notebook import Cell, CellMetadata
from grader.authoring.importers.otter.markers import (
    Region,
    remove_ignored_lines,
    remove_marker_comments,
    render_regions,
    split_regions,
)
from grader.authoring.importers.otter.master import Master, MasterCell
from grader.authoring.importers.otter.settings import AssignmentSettings
from grader.authoring.markers import find_marker_line, has_delimiter, has_own_marker

# Kept, so that an untouched answer cell in a hand-in from Otter counts as no answer.
_OTTER_PROMPT = "_Type your answer here, replacing this text._"
# Tags that mean something to `build`, but meant nothing to Otter.
_RESERVED_TAG = re.compile(r"solutions?|hidden.*|remove[-_]cell|locked|test:.*", re.IGNORECASE)
_PLUGIN_BLOCK = re.compile(r"^.*# BEGIN PLUGIN(?:.*\n)+?.*# END PLUGIN.*\n?", re.MULTILINE)
_OTTER_CALLS = {
    r"(?:import otter|from otter import \w+) *(?:#.*)?\n?": "",
    r"grader *= *(?:otter\.)?Notebook\(.*\) *(?:#.*)?\n?": "",
    r"[%!]pip install (?:-\S+ )*otter-grader\S* *\n?": "",
    r"grader\.check\((.*)\);? *": r"check(\1)",
    r"grader\.check_all\(\);? *": "check()",
    r"grader\.export\(.*\);? *": "pack_submission()",
}
_BOLD_SOLUTION = re.compile(
    r"^([ \t]*)(?:\*\*|__|<strong>|<b>)(solution:?)(?:\*\*|__|</strong>|</b>)",
    re.IGNORECASE | re.MULTILINE,
)
_MARKER_LINE = re.compile(
    r"\W*(?:(?:begin|start|end)\W*solution|solution\W*(?:begin|start|end))", re.I
)


def get_answer_tag(question_id: str) -> str:
    return "answer:" + question_id.replace(",", "_")


class CellConverter:
    """Converts the cells of `master` in order, and adds to its omissions what changes."""

    def __init__(self, master: Master, settings: AssignmentSettings) -> None:
        self._master, self._settings = master, settings
        self._prompted_ids = {item.question_id for item in master.cells if item.role == "prompt"}
        self._labels_by_omission: dict[str, list[str]] = {}
        self.written_solutions: dict[str, list[str]] = {}  # by question id
        self.answered_ids: set[str] = set()  # the manual questions that have an answer cell

    def convert_cell(self, item: MasterCell) -> Cell:
        text = remove_ignored_lines(item.label, item.cell.text)
        tags = [tag for tag in item.cell.metadata.tags if not _RESERVED_TAG.fullmatch(tag)]
        if tags != item.cell.metadata.tags:
            self._record(item, "A tag was removed that Otter ignores, but that build would not")
        is_answer = item.role != "text"
        if item.cell.is_code:
            text = self._convert_code(item, text)
        elif item.role == "solution" and "otter_include" not in tags:
            text, is_answer = self._convert_written_solution(item, text)
        else:
            text = self._convert_prose(item, text)
        question = self._master.questions.get(item.question_id)
        if is_answer and question and question.manual:
            tags.append(get_answer_tag(item.question_id))
            self.answered_ids.add(item.question_id)
            if not (item.cell.is_code or has_delimiter(text)):  # or build would replace the prompt
                text += "\n" + _render_prose_item(Region())
        tags = [tag for tag in dict.fromkeys(tags) if tag != "otter_include"]
        return replace(item.cell, source=text, metadata=CellMetadata(tags))

    def list_omissions(self) -> list[str]:
        return [
            f"{text}: {'; '.join(labels)}." for text, labels in self._labels_by_omission.items()
        ]

    def _convert_code(self, item: MasterCell, text: str) -> str:
        text, plugin_count = _PLUGIN_BLOCK.subn("", text)
        if plugin_count:
            self._record(item, "A call of a plugin was left out")
        for pattern, replacement in _OTTER_CALLS.items():
            text = re.sub(rf"^{pattern}(?:$|(?<=\n))", replacement, text, flags=re.MULTILINE)
        seed, generate = self._settings.seed, self._settings.generate
        if re.search(r"# SEED *$", text, re.M) and generate.seed is None and not seed.variable:
            self._record(item, "A line is marked SEED, but there is no seed to grade with")
        items: list[str | Region]
        has_markers = self._master.is_old_format or self._settings.strip_solutions_from_all_cells
        if has_markers or item.role == "solution":
            items = split_regions(item.label, text)
        else:
            items = [*remove_marker_comments(text).split("\n")]
            if items != text.split("\n"):
                self._record(
                    item,
                    "Students get this code, as they did from Otter, since it is outside a "
                    "SOLUTION block. Its marker comments were removed",
                )
        return render_regions([self._hide_seed(line) for line in items])

    def _hide_seed(self, item: str | Region) -> str | Region:
        """Return `item` with the students' value in each assignment to the seed variable."""
        seed = self._settings.seed
        if not seed.variable:
            return item
        pattern = re.compile(rf"^(\s*{re.escape(seed.variable)})\s*=(?!=).*")
        region = Region([item], [item]) if isinstance(item, str) else item
        stub = [pattern.sub(rf"\1 = {seed.student_value}", line) for line in region.stub]
        return item if stub == region.stub else Region(region.solution, stub)

    def _convert_written_solution(self, item: MasterCell, text: str) -> tuple[str, bool]:
        """Return `text` between our markers, and whether students get a prompt in its place."""
        lines = [line for line in text.strip("\n").split("\n") if not _resembles_marker(line)]
        self.written_solutions.setdefault(id := item.question_id, []).append("\n".join(lines))
        if self._master.is_old_format:
            has_prompt = id not in self._prompted_ids
        else:
            has_prompt = id not in self._prompted_ids and self._master.questions[id].manual
            self._prompted_ids.add(id)
        stub = f"<!-- STUB: {_OTTER_PROMPT} -->" if has_prompt else "<!-- STUB: -->"
        block = ["<!-- BEGIN SOLUTION -->", *lines, stub, "<!-- END SOLUTION -->"]
        return "\n".join(block), has_prompt

    def _convert_prose(self, item: MasterCell, text: str) -> str:
        if self._master.is_old_format:  # where the markers of code act on prose too
            items = split_regions(item.label, text)
            if not all(isinstance(line, str) for line in items):
                return "\n".join(map(_render_prose_item, items))
        lines = _BOLD_SOLUTION.sub(r"\1*\2*", text).split("\n")
        converted = "\n".join(map(_escape_markers, lines))
        if converted != text:
            self._record(
                item,
                "Students get this text, as they did from Otter, although it resembles a solution "
                "or a marker. Check that it gives nothing away",
            )
        return converted

    def _record(self, item: MasterCell, omission: str) -> None:
        self._labels_by_omission.setdefault(omission, []).append(item.label.rpartition(", ")[2])


def _resembles_marker(line: str) -> bool:
    return has_own_marker(line) or bool(_MARKER_LINE.match(line))


def _escape_markers(line: str) -> str:
    """Write the first letter of each marker word as an entity, which Markdown renders alike."""
    if not (_resembles_marker(line) or find_marker_line(line)):
        return line
    words = r"\b(?:begin|start|end|sol|hidden|ignore|assignment)"
    return re.sub(words, lambda word: f"&#{ord(word[0][0])};{word[0][1:]}", line, flags=re.I)


def _render_prose_item(item: str | Region) -> str:
    if isinstance(item, str):
        return item
    stub = [f"<!-- STUB: {line} -->" for line in item.stub] or ["<!-- STUB: -->"]
    return "\n".join(["<!-- BEGIN SOLUTION -->", *item.solution, *stub, "<!-- END SOLUTION -->"])
