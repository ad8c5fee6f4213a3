"""Converting the entries of marks.jsonl to manual edits."""

from collections.abc import Iterator
from typing import NamedTuple

from grader.course.manual_edits import JudgedWork, ManualEdit, ManualGrade, RubricItem, Subject
from grader.course.manual_grades import identify_work
from grader.course.migrations.formats import OldJournalEntry, OldMark
from grader.course.records import GradedVersion
from grader.model.config import Config, PartConfig


class CountedWork(NamedTuple):
    """The version that counts for a student, and the digests that 2.0.0 computed for it."""

    version: GradedVersion
    work_digest: str
    answer_digests: dict[str, str]  # by part id, for the answers that were found


def list_authors(journal: list[OldJournalEntry]) -> list[str]:
    authors = [entry.name for entry in journal if entry.kind == "student"]
    return list(dict.fromkeys(authors + [*entry.mark.work for entry in journal if entry.mark]))


class JournalConverter:
    def __init__(
        self, config: Config, student_ids: dict[str, int], work: dict[int, CountedWork]
    ) -> None:
        """`config` has the points of the last batch. `student_ids` are by the journal's author."""
        self._parts = {part.id: part for part in config.parts}
        self._student_ids, self._work = student_ids, work

    def convert_journal(self, journal: list[OldJournalEntry]) -> Iterator[ManualEdit]:
        """Yield an edit for each entry, so that the marker can still undo them."""
        yield from self._list_dropped_items(journal)
        for entry in journal:
            name = str(self._student_ids[entry.name]) if entry.kind == "student" else entry.name
            content: ManualGrade | RubricItem | None = None
            if entry.mark:
                content = self._convert_mark(entry.mark, entry.part)
            elif item := entry.item:
                points = self._get_points(entry.part)
                content = RubricItem(item.text, item.points, points, item.configured, item.place)
            subject = Subject(entry.kind, entry.part, name)
            yield ManualEdit(subject, content, entry.undo, time=entry.time)

    def _list_dropped_items(self, journal: list[OldJournalEntry]) -> Iterator[ManualEdit]:
        """Yield the items that config.yaml no longer lists, at the cost that marks last had."""
        costs = {
            (entry.part, name): cost
            for entry in journal
            if entry.mark
            for name, cost in (entry.mark.deductions or {}).items()
        }
        for (part_id, name), cost in costs.items():
            if not (part_id in self._parts and name in self._parts[part_id].rubric):
                item = RubricItem(name, cost, self._get_points(part_id), cost)
                yield ManualEdit(Subject("configured", part_id, name), item)

    def _get_points(self, part_id: str) -> float | None:
        return self._parts[part_id].points if part_id in self._parts else None

    def _convert_mark(self, mark: OldMark, part_id: str) -> ManualGrade:
        points, score = self._get_points(part_id), mark.score
        if score is not None and points is not None:
            score = min(score, points)  # as 2.0.0 counted it, after the points were lowered
        work = {
            self._student_ids[author]: self._convert_work(author, digest, self._parts.get(part_id))
            for author, digest in mark.work.items()
        }
        deductions = None if mark.deductions is None else list(mark.deductions)
        return ManualGrade(score, deductions, mark.comment, points, work)

    def _convert_work(self, author: str, digest: str, part: PartConfig | None) -> JudgedWork:
        """Narrow a current mark to its part. One for other work keeps its digest, and its flag."""
        counted = self._work.get(self._student_ids[author])
        if part and counted and digest == counted.answer_digests.get(part.id, counted.work_digest):
            return identify_work(counted.version, part)
        return JudgedWork(digest, digest)
