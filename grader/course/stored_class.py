"""A class as its database stores it, and the selection of the version that counts for a student."""

import math
from collections import defaultdict
from dataclasses import dataclass

from msgspec.structs import astuple

from grader.course.carried_results import CARRIED_DIGEST, CarriedResult
from grader.course.database.assignment import AssignmentRecord, load_assignment
from grader.course.database.connection import ClassDatabase
from grader.course.database.results import load_results
from grader.course.database.students import load_students
from grader.course.paths import sanitize_file_name
from grader.course.policy import CoursePolicy
from grader.course.records import GradedVersion, StudentRecord, StudentResult
from grader.course.result_inputs import counts_best_attempt
from grader.course.rows import build_student_report
from grader.course.students import Student
from grader.model.config import Config
from grader.model.report import ManualScore


@dataclass(frozen=True)
class StoredClass:
    assignment: AssignmentRecord
    students: list[Student]  # those who are in the class
    results: dict[int, StudentResult]  # by student_id

    @property
    def is_complete(self) -> bool:
        """Whether the last batch has stored a result for each student's attempts."""
        return not self.assignment.is_grading and all(map(self._has_result, self.students))

    def _has_result(self, student: Student) -> bool:
        result = self.results.get(student.student_id)
        return result.attempts_digest == student.attempts_digest if result else not student.attempts


def load_class(database: ClassDatabase) -> StoredClass:
    with database.read():
        students = [student for student in load_students(database) if student.is_in_class]
        return StoredClass(load_assignment(database), students, load_results(database))


def select_records(
    stored: StoredClass, config: Config, policy: CoursePolicy
) -> list[StudentRecord]:
    """Return the record that counts for each student of `policy`, sorted by label."""
    authors = {student.label: student for student in policy.independent_students}
    pairs = [(student, student) for student in authors.values()]
    pairs += [(partner, authors[label]) for partner, label in policy.partners]
    partner_ids = defaultdict(list)
    for partner, label in policy.partners:
        partner_ids[label].append(partner.student_id)
    selected = []
    for student, author in sorted(pairs, key=lambda pair: pair[0].label.casefold()):
        records = [
            _build_record(config, policy, student, author, version)
            for version in reversed(_list_versions(stored, config, author))
        ]
        if len(records) > 1:  # the sort is stable, so the newest wins a tie
            records.sort(key=lambda r: (-_compute_max_score(config, r), r.used_slip_days))
        records[0].partner_ids = partner_ids[author.label]
        selected.append(records[0])
    return selected


def _list_versions(stored: StoredClass, config: Config, author: Student) -> list[GradedVersion]:
    if author.unmatched_reason:
        return [GradedVersion("unmatched", author.unmatched_reason)]
    result = stored.results.get(author.student_id)
    if author.attempts and not result:
        return [GradedVersion("grader_fault", "the batch has not graded it yet")]
    versions = result.versions if result else []
    if carried := author.carried_result:
        if carried.verdicts:  # an attempt without work does not replace them
            versions = [v for v in versions if v.verdicts or v.status == "grader_fault"]
        if carried.verdicts or not versions:
            versions = [_build_carried_version(carried, config), *versions]
    return versions if counts_best_attempt(config) else versions[-1:]


def _build_carried_version(carried: CarriedResult, config: Config) -> GradedVersion:
    part_ids = [part.id for part in config.automatic_parts if carried.verdicts]
    return GradedVersion(
        carried.status,
        carried.cause,
        verdicts={part_id: carried.get_verdict(part_id) for part_id in part_ids},
        isolation=carried.isolation,
        work_digest=CARRIED_DIGEST,
        part_digests=dict.fromkeys(part_ids, CARRIED_DIGEST),
    )


def _build_record(
    config: Config, policy: CoursePolicy, student: Student, author: Student, version: GradedVersion
) -> StudentRecord:
    adjustment, lateness_warning = policy.compute_adjustment(
        student, version.attempt, author.carried_result
    )
    record = StudentRecord(
        *astuple(version),
        student=student,
        author_id=author.student_id,
        split_from=author.split_from,
        output_name="" if student.unmatched_reason else sanitize_file_name(student.label),
        adjustment=adjustment,
        lateness_warning=lateness_warning,
    )
    if version.attempt_name:
        rule = "the best" if counts_best_attempt(config) else "the latest with work in it"
        record.notes = [f"Graded {version.attempt_name}, {rule}.", *record.notes]
    if student is not author:
        record.same_as = author.label
        record.notes = [f"Graded on the work that {author.label} handed in.", *record.notes]
    return record


def _compute_max_score(config: Config, record: StudentRecord) -> float:
    """Return the score with full points for each manual answer, or infinity if it is unknown.

    Manual grades are ignored, since they are given to the version that is chosen.
    """
    manual_scores = {
        part.id: ManualScore(part.points)
        for part in config.parts
        if part.id in record.manual_answers and record.manual_answers[part.id].file
    }
    report = build_student_report(config, record, manual_scores)
    return report.score if report else math.inf
