"""Resolve the manual grade that applies to a student: the individual one, or else the group's."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from grader.course.database.connection import ClassDatabase
from grader.course.manual_edits import (
    JudgedWork,
    ManualEdit,
    ManualEditTable,
    ManualGrade,
    RubricItem,
    Subject,
)
from grader.course.manual_rubrics import merge_rubric, scale_points, scale_rubric
from grader.course.records import GradedVersion, StudentRecord
from grader.model.config import Config, PartConfig
from grader.model.report import ManualScore
from grader.util.errors import InputError

WHOLE_SUBMISSION = ""  # the part id of a comment on the whole submission


def identify_work(record: GradedVersion, part: PartConfig) -> JudgedWork:
    """Return the work in `record` that a manual grade for `part` judges."""
    if part.manual:
        answer = record.manual_answers.get(part.id)
        return JudgedWork(record.work_digest, answer.digest if answer and answer.file else "")
    verdict = record.verdicts.get(part.id)
    is_failing = not verdict or verdict.status != "passed"
    return JudgedWork(record.work_digest, record.part_digests.get(part.id, ""), is_failing)


class ManualGrades:
    def __init__(self, database: ClassDatabase, config: Config) -> None:
        self.config, self.edits = config, ManualEditTable(database)
        self.version = -1  # the id of the last edit that the attributes reflect
        self.reload_if_changed()

    def reload_if_changed(self) -> None:
        self.edits.load_new_edits()
        if self.version == self.edits.last_edit_id:
            return
        self.version = self.edits.last_edit_id
        self.latest_edit: ManualEdit | None = None  # of a marker
        self._grades: dict[Subject, ManualGrade] = {}
        self._stored_items: dict[str, dict[str, RubricItem]] = defaultdict(dict)
        for edit in self.edits.get_current_edits():
            subject = edit.subject
            if subject.kind in ("student", "group", "rubric"):
                self.latest_edit = edit
            if isinstance(edit.content, ManualGrade):
                self._grades[subject] = edit.content
            elif edit.content:
                self._stored_items[subject.part_id][subject.name] = edit.content
        self.grade_counts = Counter(s.part_id for s in self._grades if s.kind != "joined")
        # (part id, student id) -> the group's grade, and the member's work when they joined.
        self._memberships = {
            (part_id, student_id): (group_grade, work)
            for (kind, part_id, name), grade in self._grades.items()
            if kind != "student"
            if (group_grade := self._grades.get(Subject("group", part_id, name)))
            for student_id, work in grade.work.items()
        }
        used_names: dict[str, set[str]] = defaultdict(set)
        for subject, grade in self._grades.items():
            used_names[subject.part_id].update(grade.deductions or ())
        parts = self.config.parts
        self._merged_items = {p.id: merge_rubric(p, self._stored_items[p.id]) for p in parts}
        self.rubrics = {
            p.id: scale_rubric(p, self._merged_items[p.id], used_names[p.id]) for p in parts
        }

    @contextmanager
    def begin_edits(self) -> Iterator[list[ManualEdit]]:
        """Like `ManualEditTable.begin_edits`, and keep this object current inside and after it."""
        with self.edits.begin_edits() as edits:
            self.reload_if_changed()
            yield edits
        self.reload_if_changed()

    @property
    def warnings(self) -> list[str]:
        """Describe the grades that do not count, because config.yaml no longer has their part."""
        return [
            f"{count:,} {'mark is' if count == 1 else 'marks are'} kept for the part {part_id}, "
            "which is no longer in config.yaml. If you renamed it, run: "
            f"python -m grader review DIR --rename-part {part_id} NEW_ID"
            for part_id, count in self.grade_counts.items()
            if part_id != WHOLE_SUBMISSION and part_id not in self.rubrics
        ]

    def get_grade(self, subject: Subject) -> ManualGrade:
        return self._grades.get(subject) or ManualGrade()

    def get_individual_grade(self, record: StudentRecord, part: PartConfig) -> ManualGrade | None:
        """Return the author's grade, or else a related student's for equal work."""
        subject = Subject("student", part.id, str(record.author_id))
        if self.edits.has_edit(subject):
            return self._grades.get(subject)
        work = identify_work(record, part)
        return next(
            (g for g in self._list_grades(record.related_ids, part) if g.judges(work)), None
        )

    def get_comment(self, student_id: int) -> str:
        """Return the comment on the whole submission of `student_id`."""
        return self.get_grade(Subject("student", WHOLE_SUBMISSION, str(student_id))).comment

    def get_group_grade(self, record: StudentRecord, part: PartConfig) -> ManualGrade | None:
        """Return the grade of the student's group for `part`.

        New cases may change a group's key, so members keep its grade until their work changes.
        """
        if not (group_key := record.get_group_key(part)):
            return None
        work = identify_work(record, part)
        former_grades = (g for g, w in self._list_memberships(record, part) if w.matches(work))
        return self._grades.get(Subject("group", part.id, group_key)) or next(former_grades, None)

    def resolve_grades(self, record: StudentRecord) -> dict[str, ManualScore]:
        """Return the manual scores of `record` by part id, in the parts' current points."""
        if not (self._grades and record.is_manually_gradable):
            return {}
        scores = {
            part.id: score
            for part in self.config.parts
            if part.id in self.grade_counts and (score := self._resolve_part(record, part))
        }
        if comment := self.get_comment(record.author_id) or self.get_comment(
            record.student.student_id
        ):
            scores[WHOLE_SUBMISSION] = ManualScore(comment=comment)
        return scores

    def record_current_state(self, records: Iterable[StudentRecord]) -> None:
        """Store what grades must outlast: the new members of graded groups, and the rubrics."""
        if not self._grades:
            return
        parts = [part for part in self.config.parts if part.id in self.grade_counts]
        with self.begin_edits() as edits:
            edits += [*self.list_rubric_updates(part.id) for part in parts]
            joined: dict[Subject, dict[int, JudgedWork]] = defaultdict(dict)
            for record, part in ((record, part) for record in records for part in parts):
                subject = Subject("group", part.id, record.get_group_key(part))
                if grade := self._grades.get(subject):
                    work = identify_work(record, part)
                    if self._memberships.get((part.id, record.author_id)) != (grade, work):
                        joined[subject._replace(kind="joined")][record.author_id] = work
            for subject, members in joined.items():
                earlier_members = self.get_grade(subject).work
                edits.append(ManualEdit(subject, ManualGrade(work=earlier_members | members)))

    def list_rubric_updates(self, part_id: str) -> list[ManualEdit]:
        """Return the edits that store the part's current rubric, where it is not yet stored."""
        return [
            ManualEdit(Subject("configured", part_id, name), item)
            for name, item in self._merged_items.get(part_id, {}).items()
            if item != self._stored_items[part_id].get(name)
        ]

    def rename_part(self, old_id: str, new_id: str, marker: str) -> None:
        """Move the grades and rubric of `old_id`, which config.yaml no longer has, to `new_id`."""
        with self.begin_edits() as edits:
            if old_id in self.rubrics or not (old_id and self.grade_counts[old_id]):
                raise InputError(f"{old_id!r} is not a marked part that has left config.yaml.")
            if new_id not in self.rubrics:
                raise InputError(f"config.yaml has no part {new_id!r}.")
            if self.grade_counts[new_id]:
                raise InputError(f"The part {new_id} has marks of its own. Clear them first.")
            edits.append(ManualEdit(Subject("renamed", old_id, new_id), marker=marker))

    def _list_grades(self, student_ids: list[int], part: PartConfig) -> list[ManualGrade]:
        subjects = (Subject("student", part.id, str(id)) for id in student_ids)
        return [self._grades[subject] for subject in subjects if subject in self._grades]

    def _list_memberships(
        self, record: StudentRecord, part: PartConfig
    ) -> list[tuple[ManualGrade, JudgedWork]]:
        keys = ((part.id, student_id) for student_id in (record.author_id, *record.related_ids))
        return [self._memberships[key] for key in keys if key in self._memberships]

    def _resolve_part(self, record: StudentRecord, part: PartConfig) -> ManualScore | None:
        work = identify_work(record, part)
        if grade := self.get_individual_grade(record, part):
            return self._compute_score(grade, part, is_stale=not grade.judges(work))
        if grade := self.get_group_grade(record, part):
            return self._compute_score(grade, part, is_stale=False)
        memberships = self._list_memberships(record, part)
        has_left_group = memberships and not any(w.matches(work) for _, w in memberships)
        # A partner's grade for other work does not count, since that may not be the author's.
        has_other_grade = self._list_grades(record.partner_ids, part) and not self.edits.has_edit(
            Subject("student", part.id, str(record.author_id))
        )
        if has_other_grade or (has_left_group and (part.manual or work.is_failing)):
            return ManualScore(is_stale=True)
        return None

    def _compute_score(self, grade: ManualGrade, part: PartConfig, is_stale: bool) -> ManualScore:
        rubric, score = self.rubrics[part.id], scale_points(grade.score, grade.max_score, part)
        items = [item for name, item in rubric.items() if name in (grade.deductions or ())]
        # An explicit score takes precedence, so its rubric items deduct nothing.
        deductions = tuple((item.text, item.points * (score is None)) for item in items)
        if score is None and grade.deductions is not None:
            score = max(0, round(part.points - sum(points for _, points in deductions), 2))
        return ManualScore(score, deductions, grade.comment, is_stale)
