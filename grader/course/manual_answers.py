"""Find the answers to the manual parts in a student's attempts."""

import posixpath
import re
from collections.abc import Sequence
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from grader.analysis.names import is_notebook
from grader.analysis.notebook import Cell
from grader.course.cells import read_cells
from grader.course.unlabelled_answers import find_text_after_question
from grader.model.config import PartConfig
from grader.model.workspace import Workspace
from grader.submissions.code_files import get_earlier_path
from grader.submissions.discovery import Submission
from grader.util.csv_tables import normalize_text
from grader.util.hashing import compute_digest
from grader.util.text import escape_control_characters

MAX_ANSWER_CHARACTERS = 20_000
_HEADING = re.compile(r" {0,3}(#{1,6})(.*)")


class ManualAnswer(Struct, frozen=True):
    file: str  # empty if it was not found
    text: str  # also empty if the file itself is displayed, as code or an image is
    digest: str  # equal for answers that differ only in whitespace
    is_truncated: bool = False


class AnswerFinder:
    """Finds the answers to the manual `parts` that set `file` or `cell`.

    What it finds in `handout_files` is a prompt, which a student who leaves it untouched has not
    answered.
    """

    def __init__(self, parts: list[PartConfig], handout_files: dict[str, bytes]) -> None:
        self._parts = [part for part in parts if part.file or part.cell]
        self._handout_cells = {
            name: read_cells(name, content)
            for name, content in handout_files.items()
            if is_notebook(name)
        }
        self._prompt_digests = {
            part.id: sorted(item.digest for item in self._extract_answers(part, handout_files))
            for part in self._parts
        }

    @classmethod
    def load(cls, workspace: Workspace) -> Self:
        """Take the prompts from the files in `workspace.assignment_directory`."""
        directory, parts = workspace.assignment_directory, workspace.config.parts
        paths = directory.rglob("[!.]*") if any(part.file or part.cell for part in parts) else ()
        files = {
            path.relative_to(directory).as_posix(): path.read_bytes()
            for path in sorted(paths)
            if path.is_file() and path.suffix != ".pyc"
        }
        return cls(parts, files)

    def has_answer(self, files: dict[str, bytes]) -> bool:
        """Return whether `files` hold more than the prompt for any part."""
        return any(self._list_answers(part, files) for part in self._parts)

    def remove_untouched_forms(self, submission: Submission) -> Submission:
        """Return `submission` without the requested files that hold only prompts."""
        data_files = {
            path: content
            for path, content in submission.code.data_files.items()
            if not self._is_untouched_form(path, content)
        }
        return replace(submission, code=replace(submission.code, data_files=data_files))

    def list_missing_answers(self) -> dict[str, ManualAnswer]:
        return {part.id: self._describe_missing_answer(part, {}) for part in self._parts}

    def find_answers(
        self, merged: Submission, attempts: Sequence[Submission]
    ) -> tuple[Submission, dict[str, ManualAnswer]]:
        """Return each part's answer from the latest of `attempts`, oldest first, that has one.

        `merged` is their merged code. It is returned with the files of those answers added.
        """
        files, answers, carried_paths = dict(merged.files), {}, []
        for part in self._parts:
            for attempt in reversed(attempts):
                if found := self._list_answers(part, attempt.files):
                    answer = _join_answers(found)
                    content = attempt.files[answer.file]
                    path = self._choose_path(answer.file, content, files, merged)
                    if files.get(path) != content:
                        files[path] = content
                        carried_paths.append(path)
                    answers[part.id] = replace(answer, file=path)
                    break
            else:
                answers[part.id] = self._describe_missing_answer(part, merged.files)
        if carried_paths:
            note = f"Answers from an earlier attempt: {', '.join(carried_paths)}."
            merged = replace(merged, files=files, notes=[*merged.notes, note])
        return merged, answers

    def _is_untouched_form(self, path: str, content: bytes) -> bool:
        has_prompt = any(self._extract_answers(part, {path: content}) for part in self._parts)
        return has_prompt and not self.has_answer({path: content})

    def _choose_path(
        self, path: str, content: bytes, files: dict[str, bytes], merged: Submission
    ) -> str:
        """Return where `content` goes among `files`. It replaces only a form without answers."""
        while files.get(path, content) != content:
            if path in merged.code.data_files and not self.has_answer({path: files[path]}):
                break
            path = get_earlier_path(path)
        return path

    def _describe_missing_answer(self, part: PartConfig, files: dict[str, bytes]) -> ManualAnswer:
        if prompts := self._extract_answers(part, files):
            return _join_answers(prompts)
        # The answer may be elsewhere in a file, so group only identical files.
        names = _list_candidate_files(part, list(files))
        contents = [files[name].split() for name in names if files[name].strip()]
        return ManualAnswer("", "", compute_digest(contents)[:12] if contents else "missing")

    def _list_answers(self, part: PartConfig, files: dict[str, bytes]) -> list[ManualAnswer]:
        prompts = self._prompt_digests[part.id]
        return [item for item in self._extract_answers(part, files) if item.digest not in prompts]

    def _extract_answers(self, part: PartConfig, files: dict[str, bytes]) -> list[ManualAnswer]:
        """Return the distinct contents that `files` have for `part`, with their complete text."""
        headings = {_normalize_heading(other.cell) for other in self._parts if other.cell}
        answers: dict[str, ManualAnswer] = {}
        handout = self._handout_cells.get(part.file or "", [])
        labels = {other.cell for other in self._parts if other.cell and other.file == part.file}
        for name in _list_candidate_files(part, list(files)):
            if handout and name != part.file and name in self._handout_cells:
                continue  # another notebook of the assignment may use the same label
            cells = read_cells(name, files[name])
            if part.cell:
                text = (
                    _get_tagged_text(cells, part.cell)
                    or _get_section_text(
                        cells, part.cell, headings - {_normalize_heading(part.cell)}
                    )
                    or find_text_after_question(cells, handout, part.cell, labels)
                )
            elif len(cells) == 1 and not cells[0].is_code:
                text = cells[0].text
            else:
                texts = [cell.text for cell in cells if cell.text.strip()]
                return [ManualAnswer(name, "", compute_digest(texts or files[name])[:12])]
            if words := text.split():
                digest = compute_digest(words)[:12]
                answers.setdefault(digest, ManualAnswer(name, text, digest))
        return list(answers.values())


def _join_answers(answers: list[ManualAnswer]) -> ManualAnswer:
    """Return one answer for display, with the text of all `answers`."""
    first, *others = answers
    if not first.text:
        return first
    text = "\n\n".join([first.text, *(f"(In {other.file}:)\n{other.text}" for other in others)])
    return ManualAnswer(
        first.file,
        escape_control_characters(text[:MAX_ANSWER_CHARACTERS].strip("\n")),
        compute_digest(text.split())[:12],
        len(text) > MAX_ANSWER_CHARACTERS,
    )


def _list_candidate_files(part: PartConfig, names: list[str]) -> list[str]:
    """List the file that `part` names, and for a cell also the others: notebooks get renamed."""
    basename = posixpath.basename(part.file or "").casefold()
    matches = [name for name in names if posixpath.basename(name).casefold() == basename]
    matches.sort(key=lambda name: name != part.file)
    others = [name for name in names if name not in matches and not name.endswith(".py")]
    return matches + others if part.cell else matches


def _get_tagged_text(cells: list[Cell], tag: str) -> str:
    """Return the text of the cells that have `tag` among their labels."""
    return "\n\n".join(cell.text for cell in cells if tag in cell.labels)


def _get_section_text(cells: list[Cell], title: str, other_headings: set[str]) -> str:
    """Return the text under the heading `title`, up to one of `other_headings` or a code cell.

    Other headings do not end the section, since students add them.
    """
    is_in_section = is_fenced = False
    lines: list[str] = []
    for cell in cells:
        if cell.is_code and is_in_section and any(map(str.strip, lines)):
            break
        for line in [] if cell.is_code else [*cell.text.split("\n"), ""]:
            is_fenced ^= line.lstrip().startswith("```")
            heading = None if is_fenced else _HEADING.fullmatch(line)
            if is_in_section and heading and _normalize_heading(heading[2]) in other_headings:
                return "\n".join(lines)
            if is_in_section:
                lines.append(line)
            elif heading and _normalize_heading(heading[2]) == _normalize_heading(title):
                is_in_section = True
    return "\n".join(lines)


def _normalize_heading(heading: str) -> str:
    return normalize_text(heading).strip("#*_:.? ")
