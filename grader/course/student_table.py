"""The data of the student table on the class page."""

from urllib.parse import quote

from grader.course.paths import CODE_DIRECTORY, REPORTS_DIRECTORY
from grader.course.rows import ResultRow
from grader.util.text import to_single_line


def build_static_table(rows: list[ResultRow]) -> list[dict[str, object]]:
    """Return the entries for index.html, with relative links to reports, code and downloads."""
    entries = []
    for row in rows:
        grade, record = row.grade, row.record
        page = grade.report_name and f"{REPORTS_DIRECTORY}/{quote(grade.report_name)}.html"
        code = f"{CODE_DIRECTORY}/{quote(record.output_name)}/" if record.files else ""
        entry = build_table_entry(row, to_single_line(grade.student), grade.lms_id)
        entry |= {"page": page, "code": code}
        if record.status != "graded" and record.attempt:
            entry["download"] = f"./{quote(record.attempt.source)}"
        entries.append(entry)
    return entries


def build_table_entry(row: ResultRow, name: str, id: str) -> dict[str, object]:
    """Return the JSON object that class.js renders for one student."""
    grade, report = row.grade, row.report
    parts = report.parts if report else []
    adjustments = []
    if report and report.lateness.description:
        deduction = f" \N{MINUS SIGN}{report.late_deduction:g}" if report.late_deduction else ""
        adjustments.append(("late", report.lateness.description + deduction))
    if report and report.lateness.has_extension:
        adjustments.append(("extension", f"extension {report.lateness.extension}".strip()))
    if (slip_days := grade.slip_days) and (slip_days.used or slip_days.used_earlier):
        adjustments.append(("slip days", f"slip days left: {slip_days.remaining}"))
    if overridden := [part.id for part in parts if part.set_by == "override"]:
        adjustments.append(("overridden", f"overridden: {', '.join(overridden)}"))
    if manually_graded := [
        part.id for part in parts if part.set_by == "marker" and not part.is_manual
    ]:
        adjustments.append(("marked", f"marked: {', '.join(manually_graded)}"))
    if report and report.bonus:
        adjustments.append(("bonus", f"bonus {report.bonus:+g}"))
    if grade.stale_parts:
        adjustments.append(("changed", f"changed since marked: {', '.join(grade.stale_parts)}"))
    return {
        "name": name,
        "id": id,
        "score": grade.score,
        "automatic": grade.automatic_score,
        "status": grade.status.replace("_", " "),
        "parts": grade.part_scores,
        "lost_parts": [part.id for part in parts if part.loses_points],
        "adjusted_parts": [part.id for part in parts if part.id in (*overridden, *manually_graded)],
        "adjustments": dict(adjustments),
    }
