"""Filling a new class database from the stores of an earlier release."""

import os
from pathlib import Path

import msgspec
from msgspec.structs import astuple, replace

from grader.course.carried_results import CARRIED_DIGEST
from grader.course.database.assignment import AssignmentRecord, save_assignment
from grader.course.database.connection import ClassDatabase
from grader.course.database.files import FileWriter, compute_file_digest
from grader.course.database.history import append_run, save_recorded_grades
from grader.course.database.results import save_results
from grader.course.database.students import save_students
from grader.course.grade import Grade
from grader.course.identity import get_relative_path
from grader.course.manual_answers import AnswerFinder, ManualAnswer
from grader.course.manual_grades import ManualGrades
from grader.course.manual_work import compute_part_digests
from grader.course.migrations.assignment import OldAssignment
from grader.course.migrations.first_release import convert_grade
from grader.course.migrations.formats import (
    VERDICT_FIELDS,
    OldAdjustment,
    OldAttempt,
    OldRecord,
    OldStudent,
    OldTiming,
)
from grader.course.migrations.manual_grades import CountedWork, JournalConverter, list_authors
from grader.course.migrations.reader import OldDirectory
from grader.course.paths import CODE_DIRECTORY
from grader.course.records import GradedVersion, StudentRecord, StudentResult
from grader.course.rows import build_row
from grader.course.students import Attempt, Student
from grader.course.versions import read_versions
from grader.grading.scoring import ScoreAdjustments
from grader.model.report import Lateness, Verdict
from grader.submissions.files import SubmissionFiles
from grader.util.hashing import compute_digest

_LMS_NAMES = ("blackboard", "brightspace", "canvas", "gradescope", "moodle")
_NOT_GRADED = GradedVersion("grader_fault", "the batch has not graded it yet")


class DirectoryConverter:
    def __init__(
        self, old: OldDirectory, assignment: OldAssignment, database: ClassDatabase
    ) -> None:
        self._old, self._assignment, self._database = old, assignment, database
        self._config = assignment.config
        self._files = FileWriter(database)
        records = old.snapshot.records if old.snapshot else []
        self._records = {record.student.label: record for record in records}
        self._old_students = {student.label: student for student in old.students}
        self._finder = AnswerFinder.load(assignment.workspace) if assignment.workspace else None

    def convert_directory(self) -> None:
        old, database = self._old, self._database
        students = list(map(self._convert_student, old.students))
        self._files.flush()
        by_author = {o.author: new for o, new in zip(old.students, students, strict=True)}
        for author in list_authors(old.journal):
            if author not in by_author:
                students.append(by_author.setdefault(author, _create_dropped_student(author)))
        save_students(database, students)

        results, work = {}, {}
        for old_student, student in zip(old.students, students, strict=False):
            if student.attempts:
                record = self._records.get(student.label)
                work[student.student_id] = counted = self._find_counted_work(student, record)
                if record and record.attempts == compute_digest(old_student):
                    results[student.student_id] = StudentResult(
                        student.attempts_digest, "", [counted.version], len(student.attempts) > 1
                    )
        save_results(database, results)

        manual_grades = ManualGrades(database, self._config)
        student_ids = {author: student.student_id for author, student in by_author.items()}
        with manual_grades.begin_edits() as edits:
            edits += JournalConverter(self._config, student_ids, work).convert_journal(old.journal)
        manual_grades.record_current_state([])  # the rubrics, out of the last batch's points
        self._save_history(students, work, manual_grades)
        save_assignment(database, self._build_assignment())

    def _convert_student(self, old: OldStudent) -> Student:
        student = Student(old.name, old.label, old.lms, old.id, old.account, old.section, old.entry)
        for attempt in old.attempts:
            files = self._old.read_files(attempt.hand_in)
            digest = self._files.add_submission(SubmissionFiles(*astuple(files)))
            student.attempts.append(
                Attempt(
                    digest,
                    self._convert_source(attempt),
                    attempt.stamp,
                    attempt.order,
                    attempt.time,
                    attempt.marked_late,
                    is_partial=bool(files.others),
                )
            )
        if old.standing:
            student.carried_result = convert_grade(self._old, old.standing, self._config)
        return student

    def _convert_source(self, attempt: OldAttempt) -> str:
        path = Path(attempt.source)
        return get_relative_path(path, self._old.path) if path.is_absolute() else attempt.source

    def _find_counted_work(self, student: Student, record: OldRecord | None) -> CountedWork:
        """Return the version of `record`, or else the latest, with this release's digests."""
        record = record if record and not record.same_as else None
        version = self._convert_record(student, record) if record else _NOT_GRADED
        workspace, key = self._assignment.workspace, self._assignment.key
        if workspace and key and self._finder:
            versions = read_versions(self._database, student, key, workspace.config, self._finder)
            read = next(
                (item for item in versions if item.attempt == version.attempt), versions[-1]
            )
            version = replace(
                version,
                files={path: compute_file_digest(content) for path, content in read.files.items()},
                work_digest=read.work_digest,
                part_digests=compute_part_digests(read.submission, key) if read.submission else {},
                manual_answers=read.manual_answers,
            )
        answers = record.answers if record else version.manual_answers
        digests = {part_id: answer.digest for part_id, answer in answers.items() if answer.file}
        return CountedWork(version, record.work if record else version.work_digest, digests)

    def _convert_record(self, student: Student, record: OldRecord) -> GradedVersion:
        old_student = self._old_students[student.label]
        pairs = zip(old_student.attempts, student.attempts, strict=True)
        verdicts = {}
        for part_id, verdict in record.verdicts.items():
            fields = {VERDICT_FIELDS.get(name, name): value for name, value in verdict.items()}
            fields["metrics"] = [m | {"passed": m["met"]} for m in fields.get("metrics", [])]
            verdicts[part_id] = msgspec.convert(fields, Verdict)
        return GradedVersion(
            status=record.status,
            cause=record.cause,
            attempt=next(
                (new for old, new in pairs if old == record.attempt), student.attempts[-1]
            ),
            notes=record.notes,
            has_skipped_files=record.passed_over,
            verdicts=verdicts,
            isolation=record.protection,
            files={} if self._assignment.key else self._store_graded_files(record),
            definition_paths=record.homes,
            work_digest=record.work,
            token_hash=record.likeness,
            manual_answers={id: ManualAnswer(*astuple(a)) for id, a in record.answers.items()},
            pictures_digest=record.pictures,
        )

    def _store_graded_files(self, record: OldRecord) -> dict[str, str]:
        """Take the graded files from code/, since selecting them needs the answer key."""
        root = self._old.path / CODE_DIRECTORY / os.fsdecode(record.name.encode())
        files = {
            os.fsencode(path.relative_to(root).as_posix()).decode(
                errors="replace"
            ): path.read_bytes()
            for path in sorted(root.rglob("*"))
            if path.is_file()
        }
        self._files.add_submission(SubmissionFiles(files))
        self._files.flush()
        return {path: compute_file_digest(content) for path, content in files.items()}

    def _save_history(
        self, students: list[Student], work: dict[int, CountedWork], manual_grades: ManualGrades
    ) -> None:
        """Save the runs, and the grades that the next run is compared with."""
        for run in self._old.read_history():
            append_run(self._database, run)
        by_label = {student.label: student for student in students}
        grades = {
            row.student: Grade(
                row.student,
                row.status,
                row.max_score,
                row.score,
                row.automatic,
                row.parts,
                same_as=row.same_as,
                work_digest="" if row.work else CARRIED_DIGEST,
                adjustments=row.adjustments,
                student_id=by_label[row.student].student_id if row.student in by_label else 0,
            )
            for row in self._old.grades
        }
        # The review wrote its manual grades to marks.jsonl only.
        for label, old in self._records.items():
            author = by_label.get(old.same_as or label)
            if author and author.student_id in work:
                change = old.change or OldAdjustment()
                lateness = Lateness(*astuple(change.timing or OldTiming()))
                record = StudentRecord(
                    *astuple(work[author.student_id].version),
                    student=by_label.get(label) or Student(label, label),
                    author_id=author.student_id,
                    same_as=old.same_as,
                    adjustment=ScoreAdjustments(change.overrides, lateness, change.bonus),
                )
                manual_scores = manual_grades.resolve_grades(record)
                grades[label] = build_row(self._config, record, manual_scores).grade
        save_recorded_grades(self._database, list(grades.values()))

    def _build_assignment(self) -> AssignmentRecord:
        assignment = replace(self._assignment.record, is_grading=not self._old.is_finished)
        if snapshot := self._old.snapshot:
            assignment.fingerprint, assignment.encoding = snapshot.fingerprint, snapshot.encoding
            assignment.expected_files = snapshot.usual_files
            assignment.unmatched_files = [
                Student(student.name, student.label, unmatched_reason=student.stray)
                for record in snapshot.records
                if (student := record.student).stray
            ]
        return assignment


def _create_dropped_student(author: str) -> Student:
    """Return a student who is not in the class, whose manual grades apply if they come back."""
    lms, _, account = author.partition(":")
    return (
        Student("", lms=lms, account=account) if lms in _LMS_NAMES and account else Student(author)
    )
