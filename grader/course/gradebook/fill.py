"""Writing scores into a sheet, and listing the students who need the instructor's attention."""

import html
import re
from collections import defaultdict
from dataclasses import dataclass, field

from grader.course.grade import Grade
from grader.course.gradebook.match import match_grades
from grader.lms.registry import get_lms
from grader.lms.sheet import Sheet
from grader.util.csv_tables import escape_formula, normalize_text
from grader.util.text import to_single_line

_EXEMPTIONS = {"ex": "Excused", "excused": "Excused", "exempt": "Excused", "n/a": "Not assigned"}
_NO = {"no", "nein", "non", "nee", "não", "nej", "nei", "nie", "ne", "ei", "нет", "否", "いいえ"}
_FEEDBACK_PREFIX = "Autograder:"


@dataclass
class FillSummary:
    filled_rows: list[int] = field(default_factory=list)
    has_matches: bool = False
    students_by_warning: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))


def fill_sheet(sheet: Sheet, grades: list[Grade]) -> FillSummary:
    """Write the scaled score of each of `grades` into the rows of `sheet` that match it."""
    summary, lms = FillSummary(), get_lms(sheet.lms)
    grades_by_row, ambiguous_rows = _group_grades_by_row(sheet, grades, summary)
    summary.has_matches = bool(grades_by_row or ambiguous_rows)
    decimal_separator = _detect_decimal_separator(sheet)

    def add_warning(warning: str, row: int) -> None:
        summary.students_by_warning[warning].append(sheet.get_student_name(row) or f"row {row + 1}")

    for row in sheet.rows:
        row_grades = grades_by_row.get(row, [])
        if row in ambiguous_rows and not row_grades:
            add_warning("One of several rows that match a submission: cell kept", row)
            continue
        if reason := _find_skip_reason(sheet, row, row_grades):
            add_warning(f"{reason}: cell kept", row)
            continue
        (grade,) = row_grades
        assert grade.score is not None
        max_points = sheet.max_points or grade.max_score
        score = grade.score * max_points / grade.max_score
        if lms.rejects_scores_above_maximum and score > max_points + 1e-9:
            score = max_points
            add_warning(f"Capped, since {lms.title} skips a grade above the maximum", row)
        sheet.set_cell(row, sheet.grade_column, f"{score:.2f}".replace(".", decimal_separator))
        if sheet.feedback_column is not None:
            sheet.set_cell(row, sheet.feedback_column, _merge_feedback(sheet, row, grade))
        if grade.stale_parts:
            add_warning("Filled, but the work has changed since it was marked", row)
        summary.filled_rows.append(row)
    return summary


def _find_skip_reason(sheet: Sheet, row: int, grades: list[Grade]) -> str | None:
    if exemption := _EXEMPTIONS.get(normalize_text(sheet.get_cell(row, sheet.grade_column))):
        return exemption
    if len(grades) != 1:
        return "Several submissions match" if grades else "In the gradebook, with no submission"
    if grades[0].status == "needs_marking":
        return "Needs marking"
    if grades[0].score is None:
        return "Submitted, but without a score"
    if not grades[0].max_score:
        return "Graded out of 0 points, which cannot be scaled"
    if any(normalize_text(sheet.get_text(row, column)) in _NO for column in sheet.lock_columns):
        return f"Locked in {get_lms(sheet.lms).title}"
    return None


def _group_grades_by_row(
    sheet: Sheet, grades: list[Grade], summary: FillSummary
) -> tuple[dict[int, list[Grade]], set[int]]:
    """Also return the ambiguous rows, such as those of students with the same name."""
    grades = [grade for grade in grades if grade.status != "unmatched"]
    matches, grades_by_row = match_grades(sheet, grades), defaultdict(list)
    ambiguous_rows: set[int] = set()
    for grade in grades:
        candidates = matches[grade.student]
        if len(candidates) == 1:
            for row in candidates[0]:
                grades_by_row[row].append(grade)
        else:
            ambiguous_rows.update(*candidates)
            reason = "several rows match" if candidates else "not in the gradebook"
            label = grade.student + (f" (id {grade.lms_id})" if grade.lms_id else "")
            summary.students_by_warning[f"Submitted, but {reason}"].append(label)
    return grades_by_row, ambiguous_rows


def _detect_decimal_separator(sheet: Sheet) -> str:
    """Use the numbers in the grade column, or else other grades, or else the field separator."""
    rows = range(sheet.table.start_row + 1, len(sheet.table.rows))
    cells = [sheet.get_cell(row, sheet.grade_column) for row in rows]
    other_cells = [*sheet.table.rows[row][sheet.first_grade_column :] for row in rows]
    # In another column, 1,234 may be an id or a count with a thousands separator.
    cells += [cell for cell in other_cells if not re.search(r"[.,]\d{3}\s*$", cell)]
    for cell in cells:
        if match := re.fullmatch(r"\s*\d[\d.,]*([.,])\d+\s*", cell):
            return match[1]
    return "," if sheet.table.separator == ";" else "."


def _merge_feedback(sheet: Sheet, row: int, grade: Grade) -> str:
    """Return HTML that keeps the instructor's comment and replaces any earlier diagnosis."""
    diagnosis = escape_formula(html.escape(to_single_line(grade.diagnosis), quote=False))
    feedback = f"{_FEEDBACK_PREFIX} {diagnosis}"
    if not (sheet.table.is_decoded and sheet.table.encoding.startswith("utf")):
        feedback = feedback.encode("ascii", "xmlcharrefreplace").decode()
    comment = sheet.get_cell(row, sheet.feedback_column)
    merged, count = re.subn(rf"{_FEEDBACK_PREFIX}[^<\r\n]*", lambda _: feedback, comment, count=1)
    return merged if count else f"{comment} {feedback}".strip()
