"""Combine a student's record and manual grades into a final grade and a report."""

from operator import attrgetter
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from grader.course.grade import Grade, GradeStatus, PartBasis
from grader.course.manual_grades import WHOLE_SUBMISSION, ManualGrades
from grader.course.records import StudentRecord
from grader.grading.scoring import build_report
from grader.model.config import Config
from grader.model.report import ManualScore, Report, Verdict
from grader.reports.summaries import format_diagnosis
from grader.util.text import to_single_line

# These fields of a record affect only `_get_identifying_fields`, and no score or report.
_UNSCORED_FIELDS = {
    *("student", "author_id", "partner_ids", "output_name", "attempt", "files"),
    *("run_digest", "work_digest", "part_digests", "token_hash"),
}
_get_scored_fields = attrgetter(
    "is_manually_gradable", *(set(StudentRecord.__struct_fields__) - _UNSCORED_FIELDS)
)


class ResultRow(Struct, frozen=True):
    record: StudentRecord
    manual_grades: dict[str, ManualScore]
    report: Report | None
    grade: Grade
    comment: str = ""


def build_rows(records: list[StudentRecord], manual_grades: ManualGrades) -> list[ResultRow]:
    """Score each of `records`. Those with equal results, as most of a class has, share a report."""
    rows, scored = [], dict[bytes, ResultRow]()
    for record in records:
        manual_scores = manual_grades.resolve_grades(record)
        key = msgspec.msgpack.encode((_get_scored_fields(record), manual_scores))
        if key not in scored:
            scored[key] = build_row(manual_grades.config, record, manual_scores)
        grade = replace(scored[key].grade, **_get_identifying_fields(record))
        rows.append(replace(scored[key], record=record, grade=grade))
    return rows


def refresh_rows(rows: list[ResultRow], manual_grades: ManualGrades) -> list[ResultRow]:
    """Rebuild the `rows` whose manual grades have changed, and reuse the other objects."""
    resolved = ((row, manual_grades.resolve_grades(row.record)) for row in rows)
    return [
        row
        if manual_scores == row.manual_grades
        else build_row(manual_grades.config, row.record, manual_scores)
        for row, manual_scores in resolved
    ]


def build_row(
    config: Config, record: StudentRecord, manual_scores: dict[str, ManualScore]
) -> ResultRow:
    comments = [
        record.adjustment.comment,
        manual_scores[WHOLE_SUBMISSION].comment if WHOLE_SUBMISSION in manual_scores else "",
    ]
    comment = "\n\n".join(filter(None, comments))
    report = build_student_report(config, record, manual_scores, comment)
    parts = report.parts if report else []
    stale_parts = [
        part for part in parts if part.set_by != "override" and _is_stale(manual_scores, part.id)
    ]
    remarks = [
        record.cause,
        record.lateness_warning if report else "",
        *(f"{part.name}: the work has changed since it was marked" for part in stale_parts),
        *(report.adjustments if report else []),
        *record.notes,
    ]
    status: GradeStatus = "needs_marking" if report and report.needs_manual_grade else record.status
    grade = Grade(
        **_get_identifying_fields(record),
        status=status,
        max_score=config.max_score,
        score=report.score if report and status != "needs_marking" else None,
        automatic_score=report.automatic_score if report and record.verdicts else None,
        part_scores={part.id: part.score for part in parts if not part.needs_manual_grade},
        same_as=record.same_as,
        note=to_single_line("; ".join(remark.rstrip(".") for remark in remarks if remark))[:1000],
        diagnosis=format_diagnosis(report) if report else "",
        isolation=record.isolation,
        adjustments=report.adjustments if report else [],
        stale_parts=[part.id for part in stale_parts],
        part_bases={part.id: PartBasis.from_report(part) for part in parts},
        slip_days=record.adjustment.lateness.slip_days,
    )
    return ResultRow(record, manual_scores, report, grade, comment)


def build_student_report(
    config: Config, record: StudentRecord, manual_scores: dict[str, ManualScore], comment: str = ""
) -> Report | None:
    """Return the report, or None if no code ran and there is nothing to grade manually."""
    adjustment = replace(record.adjustment, manual_scores=manual_scores, comment=comment)
    verdicts = record.verdicts
    if not verdicts:
        is_scored = any(manual.score is not None for manual in manual_scores.values())
        has_answers = any(answer.file for answer in record.manual_answers.values())
        needs_report = adjustment.overrides or adjustment.bonus or is_scored or has_answers
        if not (record.is_manually_gradable and (needs_report or record.status == "graded")):
            return None
        not_graded = Verdict(
            "not_started", f"Not graded automatically: {to_single_line(record.cause)}."
        )
        verdicts = {part.id: not_graded for part in config.automatic_parts}
    return build_report(config, verdicts, record.notes, adjustment)


def _get_identifying_fields(record: StudentRecord) -> dict[str, Any]:
    student, attempt = record.student, record.attempt
    return {
        "student": student.label,
        "student_id": student.student_id,
        "name": student.name,
        "lms": student.lms,
        "lms_id": student.id,
        "report_name": record.output_name,
        "work_digest": record.work_digest,
        "attempt_key": f"{len(student.attempts)}:{attempt.files_digest[:12]}" if attempt else "",
    }


def _is_stale(manual_scores: dict[str, ManualScore], part_id: str) -> bool:
    return part_id in manual_scores and manual_scores[part_id].is_stale
