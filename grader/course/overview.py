"""Class statistics: common mistakes, and the students whose grades need review."""

import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from grader.course.class_grades import ClassGrades
from grader.course.grade_changes import GradeChange, Run
from grader.course.history import group_changes
from grader.course.records import INTERFACE_MISTAKES, StudentRecord
from grader.model.config import PartConfig
from grader.model.report import PartReport, format_points
from grader.reports.summaries import format_hint, format_location, format_status
from grader.util.csv_tables import normalize_text
from grader.util.text import to_single_line

_UNGRADED_TITLES = {
    "grader_fault": "The grader failed",
    "unmatched": "Not matched to a student",
    "unreadable": "Could not be opened or decided",
    "no_code": "No code to grade",
    "graded": "Not regraded, since their files are not held",
}

# Their hints describe a result and not its cause, which differs from part to part.
_SYMPTOM_MISTAKES = ("constant_answer", "one_number")


@dataclass
class StudentGroup:
    title: str
    text: str = ""
    part: str = ""  # the id of the part whose review page grades the group
    rows: dict[int, str] = field(default_factory=dict)  # row index -> remark


@dataclass
class PassRate:
    part: PartConfig
    graded_count: int = 0
    full_score_count: int = 0
    pending_count: int = 0

    @property
    def percent(self) -> float:
        """The percentage with full points, which rounds to 0 or 100 only if it is exact."""
        scored_count = self.graded_count - self.pending_count
        if self.full_score_count in (0, scored_count):
            return 100 * bool(self.full_score_count)
        return min(99.9, max(0.1, round(100 * self.full_score_count / scored_count, 1)))


class StudentGrouper:
    def __init__(self) -> None:
        self._groups: dict[object, StudentGroup] = {}

    def add_row(
        self, row_index: int, group: StudentGroup, remark: str = "", group_key: str = ""
    ) -> None:
        """Add the row to the first group with the same title and `group_key`, or else text."""
        self._groups.setdefault((group.title, group_key or group.text), group).rows[row_index] = (
            remark
        )

    def get_ranked_groups(self) -> list[StudentGroup]:
        return _rank_groups(list(self._groups.values()))


class ClassOverview:
    def __init__(self, grades: ClassGrades, runs: list[Run]) -> None:
        self.config, self.warnings, self.rows = grades.config, grades.warnings, grades.rows
        self.runs, rows = runs, grades.rows
        self._scores = [row.grade.score for row in rows if row.grade.score is not None]
        self.lateness_warnings = Counter(
            row.record.lateness_warning
            for row in rows
            if row.report and row.record.lateness_warning
        )
        self._failures = [
            (index, part)
            for index, row in enumerate(rows)
            if row.report
            for part in row.report.parts
            if part.verdict.status in ("failed", "error", "timeout") or part.verdict.mistake
            if not (part.passed or part.verdict.blocked_by)
        ]

    @property
    def summary(self) -> str:
        scores = self._scores
        text = f"{len(scores):,} of {len(self.rows):,} submissions have a score."
        if scores:
            mean = format_points(statistics.fmean(scores))
            median = format_points(statistics.median(scores))
            text += f" Mean {mean}, median {median}, out of {format_points(self.config.max_score)}."
        if pending_count := sum(row.grade.status == "needs_marking" for row in self.rows):
            text += f" {pending_count:,} still to be marked."
        return text

    @property
    def histogram(self) -> list[tuple[str, int, float]]:
        """The label, count and relative height of each 10% bin. Full points have a separate bin."""
        if not (max_score := self.config.max_score):
            return []
        counts = Counter(min(10, int(round(10 * score / max_score, 6))) for score in self._scores)
        max_count = max(counts.values(), default=1)
        bars = [(str(10 * n), counts[n], round(counts[n] / max_count, 3)) for n in range(11)]
        return bars if counts else []

    @cached_property
    def pass_rates(self) -> list[PassRate]:
        rates = [PassRate(part) for part in self.config.parts]
        for report in (row.report for row in self.rows if row.report):
            for rate, part in zip(rates, report.parts, strict=True):
                rate.graded_count += 1
                if part.needs_manual_grade:
                    rate.pending_count += 1
                elif not part.loses_points and (part.max_score or not part.failed):
                    rate.full_score_count += 1
        return rates

    @cached_property
    def mistake_groups(self) -> list[StudentGroup]:
        """One group per mistake. A student counts once, however many parts it affects.

        An id is unique only within a part, so failures are added up only if their hints agree too.
        Groups with the same id and the same students are then shown as one.
        """
        by_hint: dict[tuple[str, str, str], list[tuple[int, PartReport]]] = defaultdict(list)
        for index, part in self._failures:
            if (mistake := part.verdict.mistake) and mistake not in INTERFACE_MISTAKES:
                scope = part.id if mistake in _SYMPTOM_MISTAKES else ""
                by_hint[mistake, format_hint(part), scope].append((index, part))
        by_students: dict[tuple[str, frozenset[int]], list[tuple[int, PartReport]]] = {}
        for (mistake, *_), failures in by_hint.items():
            students = frozenset(index for index, _ in failures)
            by_students.setdefault((mistake, students), []).extend(failures)
        groups = []
        for (mistake, _), failures in by_students.items():
            parts_by_id = {part.id: part for _, part in failures}
            parts = [parts_by_id[part.id] for part in self.config.parts if part.id in parts_by_id]
            title = f"{', '.join(part.name for part in parts)}: {mistake.replace('_', ' ')}"
            text = "\n".join(dict.fromkeys(map(format_hint, parts)))
            groups.append(StudentGroup(title, text, rows={index: "" for index, _ in failures}))
        return _rank_groups(groups)

    @property
    def unresolved_groups(self) -> list[StudentGroup]:
        """The students whose grade is missing or uncertain. The page never collapses these."""
        ungraded, needs_review = StudentGrouper(), StudentGrouper()
        name_counts = Counter(
            normalize_text(row.record.student.name) for row in self.rows if row.record.output_name
        )
        for index, row in enumerate(self.rows):
            record, grade = row.record, row.grade
            if record.student.has_only_carried_result or (
                record.status != "graded" and grade.score is None
            ):
                ungraded.add_row(
                    index,
                    StudentGroup(_UNGRADED_TITLES[record.status]),
                    _describe_ungraded(record),
                )
            elif record.status != "graded":
                needs_review.add_row(
                    index,
                    StudentGroup("Scored, although no code was graded"),
                    _describe_ungraded(record),
                )
            if grade.stale_parts:
                title = "The work has changed since it was marked"
                needs_review.add_row(index, StudentGroup(title), ", ".join(grade.stale_parts))
            if row.report and record.lateness_warning:
                needs_review.add_row(
                    index, StudentGroup("Lateness is not settled", record.lateness_warning)
                )
            if record.has_skipped_files and record.status == "graded":
                needs_review.add_row(
                    index, StudentGroup("Some files were passed over"), " ".join(record.notes)
                )
            if record.output_name and name_counts[normalize_text(record.student.name)] > 1:
                text = "Check that these are different people, and that each gets their own grade."
                needs_review.add_row(index, StudentGroup("Namesakes", text))
        for index, part in self._failures:
            problem = INTERFACE_MISTAKES.get(part.verdict.mistake or "")
            if problem and part.set_by == "grader":
                group = StudentGroup(f"{part.name}: work {problem}", part=part.id)
                needs_review.add_row(index, group, format_location(part.verdict.location))
        return ungraded.get_ranked_groups() + needs_review.get_ranked_groups()

    @property
    def unexplained_groups(self) -> list[StudentGroup]:
        """The failures that match no known mistake and have no manual grade or override."""
        groups = StudentGrouper()
        for index, part in self._failures:
            verdict = part.verdict
            if verdict.mistake or part.set_by != "grader":
                continue
            problem = (
                "wrong for no known reason" if verdict.status == "failed" else format_status(part)
            )
            text = f"The first of them was told:\n{verdict.feedback}"
            if verdict.fails_only_hidden and verdict.status != "timeout":
                problem = "fails only on hidden cases"
                text = "The code may miss a kind of input, or have the public answers written in."
            group = StudentGroup(f"{part.name}: {problem}", text, part.id)
            groups.add_row(
                index, group, format_location(verdict.location), verdict.failure_signature
            )
        return groups.get_ranked_groups()

    @property
    def duplicate_groups(self) -> list[StudentGroup]:
        groups = StudentGrouper()
        for index, row in enumerate(self.rows):
            if row.record.token_hash and not row.record.same_as:
                outcome = (
                    "Every part passes"
                    if row.report and row.report.full_marks
                    else "Some parts fail"
                )
                groups.add_row(index, StudentGroup(outcome), group_key=row.record.token_hash)
        return [group for group in groups.get_ranked_groups() if len(group.rows) > 1]

    @property
    def history(self) -> list[tuple[Run, list[tuple[GradeChange, list[int], list[str]]]]]:
        """The runs, newest first, each with its distinct changes.

        A change comes with the row indices of its students, and the labels of those who have left.
        """
        grades = [row.grade for row in self.rows]
        by_id = {grade.student_id: index for index, grade in enumerate(grades) if grade.student_id}
        by_label = {grade.student: index for index, grade in enumerate(grades)}

        def find_rows(changes: list[GradeChange]) -> tuple[list[int], list[str]]:
            indices, labels = [], []
            for change in changes:
                id, label = change.student_id, change.student
                if (index := by_id.get(id) if id else by_label.get(label)) is None:
                    labels.append(to_single_line(label))
                else:
                    indices.append(index)
            return sorted(indices), labels

        return [
            (run, [(change, *find_rows(group)) for change, group in group_changes(run).items()])
            for run in reversed(self.runs)
        ]


def _describe_ungraded(record: StudentRecord) -> str:
    """Return the cause, and the download in which the student's work is."""
    student, attempt = record.student, record.attempt
    download = attempt.source_name if attempt else student.source_name
    location = f"{student.entry_name} in {download}" if student.entry_name else download
    return to_single_line(f"{record.cause} (from {location})" if download else record.cause)


def _rank_groups(groups: list[StudentGroup]) -> list[StudentGroup]:
    return sorted(groups, key=lambda group: (-len(group.rows), group.title, list(group.rows)))
