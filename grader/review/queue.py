"""The order in which one part is graded across the class."""

from collections import defaultdict
from dataclasses import dataclass

from grader.course.manual_grades import ManualGrades
from grader.course.rows import ResultRow
from grader.model.config import PartConfig


@dataclass
class QueueItem:
    """What receives one manual grade: a group, or a single student if `group_key` is empty."""

    rows: list[ResultRow]
    group_key: str = ""


class GradingQueue:
    """Groups by descending size, then single students.

    With `is_ungrouped`, every student is a separate item, including those who pass.
    """

    def __init__(
        self, rows: list[ResultRow], part: PartConfig, grades: ManualGrades, is_ungrouped: bool
    ) -> None:
        self._part, self._grades = part, grades
        groups: dict[str, list[ResultRow]] = defaultdict(list)
        single_items = []
        for row in rows:
            if not row.report or row.record.same_as:
                continue
            if not is_ungrouped and (group_key := row.record.get_group_key(part)):
                groups[group_key].append(row)
            elif (
                is_ungrouped or part.manual or part.id in row.manual_grades or self._has_fault(row)
            ):
                single_items.append(QueueItem([row]))
        self.items = []
        for group_key, members in sorted(groups.items(), key=lambda group: -len(group[1])):
            # A unique written answer gets an individual grade, unless it has a group grade.
            is_unique = part.manual and len(members) == 1
            if is_unique and not grades.get_group_grade(members[0].record, part):
                group_key = ""
            self.items.append(QueueItem(members, group_key))
        self.items += single_items
        queued_rows = [*item.rows for item in self.items]
        self.student_count = len(queued_rows)
        self.graded_count = sum(map(self._is_graded, queued_rows))

    def find_index(self, row: ResultRow) -> int | None:
        """Return the index of the item that contains `row`."""
        for index, item in enumerate(self.items):
            if any(member is row for member in item.rows):
                return index
        return None

    def find_next_ungraded(self, index: int | None) -> tuple[ResultRow, bool] | None:
        """Return the first ungraded row after the item at `index`, wrapping around.

        Also return whether that student is an exception to their group's grade.
        """
        start = 0 if index is None else index + 1
        for item in self.items[start:] + self.items[:start]:
            is_current = index is not None and item is self.items[index]
            for row in item.rows:
                if self._is_graded(row):
                    continue
                individual_grade = self._grades.get_individual_grade(row.record, self._part)
                is_exception = bool(item.group_key and individual_grade)
                if is_exception or not is_current:
                    return row, is_exception
        return None

    def _is_graded(self, row: ResultRow) -> bool:
        if self._part.id in row.record.adjustment.overrides:
            return True
        grade = row.manual_grades.get(self._part.id)
        if grade is None or grade.is_stale:
            return False
        return grade.score is not None or not self._part.manual

    def _has_fault(self, row: ResultRow) -> bool:
        """Return whether the part was attempted and failed, other than through a dependency."""
        verdict = row.record.verdicts.get(self._part.id)
        if not verdict or verdict.status == "passed" or verdict.blocked_by:
            return False
        return verdict.status != "not_started" or bool(verdict.mistake)
