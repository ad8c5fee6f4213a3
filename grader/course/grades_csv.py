"""Render grades.csv."""

import csv
import io

from grader.course.grade import Grade
from grader.model.config import Config
from grader.model.report import format_points
from grader.util.csv_tables import escape_formula
from grader.util.text import to_single_line

_SLIP_DAY_COLUMNS = ["slip_days_spent", "slip_days_left"]


def render_grades_csv(grades: list[Grade], config: Config) -> bytes:
    """Return UTF-8 with a byte-order mark, without which Excel misreads non-ASCII names."""
    part_ids = [part.id for part in config.parts]
    has_slip_days = config.late and config.late.slip_days is not None
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(
        [
            "student",
            "score",
            "max_score",
            "status",
            "lms_id",
            *part_ids,
            "automatic_score",
            "protection",
            "note",
            *(_SLIP_DAY_COLUMNS if has_slip_days else []),
        ]
    )
    for grade in grades:
        writer.writerow(
            [
                escape_formula(to_single_line(grade.student)),
                _format_score(grade.score),
                _format_score(grade.max_score),
                grade.status,
                escape_formula(to_single_line(grade.lms_id)),
                *(_format_score(grade.part_scores.get(id)) for id in part_ids),
                _format_score(grade.automatic_score),
                grade.isolation,
                escape_formula(grade.note),
                *(_format_slip_days(grade) if has_slip_days else []),
            ]
        )
    return text.getvalue().encode("utf-8-sig")


def _format_slip_days(grade: Grade) -> list[object]:
    slip_days = None if grade.status == "unmatched" else grade.slip_days
    return [slip_days.used, slip_days.remaining] if slip_days else ["", ""]


def _format_score(score: float | None) -> str:
    return "" if score is None else format_points(score)
