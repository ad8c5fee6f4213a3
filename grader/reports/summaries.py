"""Short descriptions of results, shared by all report formats."""

from grader.model.report import PartReport, Report
from grader.model.results import SourceLocation
from grader.util.text import join_with_and

_STATUS_LABELS = frozendict(
    passed="Nice work!",
    failed="wrong",
    not_started="not started",
    error="error",
    timeout="out of time",
    manual="to be marked by hand",
    unchecked="not checked",
)


def format_headline(part: PartReport) -> str:
    """Return the reason for the final score of `part`."""
    return _format_score_reason(part) + " (extra credit)" * part.is_extra_credit


def _format_score_reason(part: PartReport) -> str:
    if part.set_by == "override":
        return "set by the instructor"
    if part.set_by == "marker":
        return "marked by the instructor"
    if part.failed and part.automatic_score:
        return f"{format_status(part)}: partial credit"
    return format_status(part)


def has_mistake_credit(part: PartReport) -> bool:
    """Return whether the automatic score is the partial credit of a mistake, and not of cases."""
    passed_count, total_count = part.verdict.case_counts or (0, 1)
    return part.verdict.is_mistake_confirmed and part.credit > passed_count / total_count


def format_status(part: PartReport) -> str:
    """Return the automatic result of `part`, ignoring manual grades and overrides."""
    verdict = part.verdict
    if verdict.blocked_by and verdict.status != "not_started":
        return "builds on a failed part"
    if verdict.mistake:
        return verdict.mistake.replace("_", " ")
    return _STATUS_LABELS[verdict.status]


def format_location(location: SourceLocation | None) -> str:
    if not location:
        return ""
    cell = f", cell {location.cell}" if location.cell else ""
    return f"{location.file}{cell}, line {location.line}"


def format_details(part: PartReport) -> str:
    verdict = part.verdict
    lines = [verdict.feedback, *verdict.advice]
    if verdict.hidden_counts:
        lines.append("Hidden cases passed: {} of {}.".format(*verdict.hidden_counts))
    return "\n".join(filter(None, lines))


def find_next_part(report: Report) -> PartReport | None:
    """Return the failed part to work on next, preferring required, unblocked and started ones."""
    return min(
        (part for part in report.parts if part.failed),
        key=lambda part: (
            part.is_extra_credit,
            bool(part.verdict.blocked_by),
            part.verdict.status == "not_started",
        ),
        default=None,
    )


def format_next_step(report: Report) -> str:
    """Return the closing sentence of `report`, or "" if it is a final grade with lost points."""
    next_part = find_next_part(report)
    if report.is_final and (next_part or any(part.loses_points for part in report.parts)):
        return ""
    if next_part is None:
        return "First see the warning at the top." if report.warnings else _format_success(report)
    if next_part not in report.required_parts:
        return f"{_format_success(report)} For extra credit: {next_part.name}.".lstrip()
    if next_part.verdict.status == "not_started":
        return f"Next: {next_part.name}. {next_part.verdict.feedback}"
    return f"Next: fix {next_part.name}."


def _format_success(report: Report) -> str:
    sentences = []
    if any(part.passed for part in report.parts):
        noun = "required part" if any(part.failed for part in report.parts) else "part"
        if report.omitted_part_count or any(part.is_unchecked for part in report.parts):
            subject = f"Every {noun} that was checked"
        elif any(part.is_manual for part in report.parts):
            subject = f"Every {noun} that is checked automatically"
        else:
            subject = f"Every {noun}"
        scope = "" if report.is_final else " its public cases. Grading adds hidden ones"
        sentences.append(f"{subject} passes{scope}.")
    if names := [part.name for part in report.parts if part.is_unchecked]:
        sentences.append(f"Only grading can check {join_with_and(names)}.")
    return " ".join(sentences)


def format_hint(part: PartReport) -> str:
    """Return one line on why `part` failed, without quoting the student's code or output."""
    verdict = part.verdict
    if verdict.blocked_by or (verdict.mistake and verdict.status == "failed"):
        return verdict.feedback.partition("\n")[0]
    return f"{format_status(part).capitalize()}."


def format_diagnosis(report: Report) -> str:
    """Summarize `report` in a few sentences, for the feedback column of a gradebook."""
    sentences = []
    for part in report.parts:
        has_hint = part.failed and (part.loses_points or not report.max_score)
        reasons = [format_hint(part)] if has_hint else []
        reasons += [f"{text.rstrip('.')}." for text, _ in part.deductions]
        if feedback := " ".join([*reasons, part.manual_score.comment]).strip():
            sentences.append(f"{part.name}: {feedback}")
    sentences = sentences or [format_next_step(report)]
    return " ".join([*sentences, *report.adjustments, report.comment]).strip()
