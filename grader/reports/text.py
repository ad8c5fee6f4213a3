"""A report for a terminal or a text file. It starts with the score table of Octave's submit.m."""

import os
import sys
import textwrap
from collections import defaultdict
from collections.abc import Callable

lazy import colorama

from grader.model.report import PartReport, Report, format_points
from grader.reports.summaries import (
    find_next_part,
    format_headline,
    format_next_step,
    has_mistake_credit,
)
from grader.util.text import escape_control_characters, to_single_line, truncate_text

_GREEN, _RED, _YELLOW, _BOLD = "32", "31", "33", "1"  # ANSI SGR codes
_MAX_STDOUT_LINES = 8

type _Colorizer = Callable[[str, str], str]  # takes a text and an SGR code


def supports_color() -> bool:
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb" or not sys.stdout.isatty():
        return False
    if sys.platform == "win32":
        colorama.just_fix_windows_console()
    return True


def render_text(report: Report, use_color: bool = False, brief: bool = False) -> str:
    """Render `report`. With `brief`, give details only for the part to work on next."""

    def colorize_text(text: str, code: str) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if use_color and text else text

    table = _format_score_table(report, colorize_text)
    if brief:
        parts = [part] if (part := find_next_part(report)) else []
        sections = [table, *_format_feedback(parts, colorize_text), *_format_stdout(parts)]
    else:
        sections = [
            report.comment and f"Instructor's comment: {escape_control_characters(report.comment)}",
            table,
            *_format_manual_feedback(report.parts, colorize_text),
            *_format_feedback(report.parts, colorize_text),
            *_format_stdout(report.parts),
            _format_metrics(report, colorize_text),
            _format_adjustments(report),
            _format_advice(report),
        ]
    sections[:0] = (colorize_text(_wrap_text(warning), _RED) for warning in report.warnings)
    sections.append("\n".join(map(to_single_line, report.notes)))
    sections.append(colorize_text(format_next_step(report), _BOLD))
    return "\n\n".join(filter(None, sections))


def _format_score_table(report: Report, colorize: _Colorizer) -> str:
    def format_row(name: str, score: str, feedback: str) -> str:
        return f"== {name:>43} | {score:>9} | {feedback}".rstrip()

    def format_score(score: float | None, max_score: float) -> str:
        return (
            f"{'-' if score is None else format_points(score):>3} / {format_points(max_score):>3}"
        )

    rows = [
        format_row("Part Name", "Score", "Feedback"),
        format_row("---------", "-----", "--------"),
    ]
    for part in report.parts:
        score = format_score(None if part.is_pending else part.score, part.max_score)
        rows.append(format_row(part.name, score, colorize(format_headline(part), _get_color(part))))
    total = format_score(report.score, report.graded_max_score)
    note = f"so far; {report.pending_summary}" if report.pending_summary else ""
    rows += [f"== {'':34}{'-' * 32}", format_row("", total, note)]
    return "\n".join(rows)


def _get_color(part: PartReport) -> str:
    if part.passed:
        return _GREEN
    return _RED if part.failed and part.verdict.status != "not_started" else _YELLOW


def _format_manual_feedback(parts: list[PartReport], colorize: _Colorizer) -> list[str]:
    sections = []
    for part in parts:
        lines = [
            f"{text}: -{format_points(points)}" if points else text
            for text, points in part.deductions
        ]
        if feedback := "\n".join([*lines, part.manual_score.comment]).strip():
            title = colorize(f"{part.name}, from your instructor", _BOLD)
            sections.append(f"{title}\n{_wrap_text(escape_control_characters(feedback), '  ')}")
    return sections


def _format_adjustments(report: Report) -> str:
    lines, score = [], format_points(report.score)
    if report.score != report.automatic_score:
        automatic_score = format_points(report.automatic_score)
        lines.append(f"Automatic score: {automatic_score}. Adjusted: {score}.")
    lines += report.adjustments
    if report.late_deduction or report.bonus:
        terms = [f"{format_points(report.subtotal)} for the parts"]
        if report.late_deduction:
            terms.append(f"-{format_points(report.late_deduction)} for lateness")
        if report.bonus:
            sign = "+" if report.bonus > 0 else ""
            terms.append(f"{sign}{format_points(report.bonus)} from the instructor")
        lines.append(f"Total: {score} ({', '.join(terms)}).")
    if (lateness := report.lateness).submitted_at and lateness.due_at:
        lines.append(f"Handed in {lateness.submitted_at}, and due {lateness.due_at}.")
    if lateness.slip_days:
        lines.append(f"Slip days: {lateness.slip_days.summary}.")
    hidden_results = [
        f"{part.id} {counts[0]}/{counts[1]}"
        for part in report.parts
        if (counts := part.verdict.hidden_counts)
    ]
    if hidden_results:
        lines.append(_wrap_text(f"Hidden cases passed: {', '.join(hidden_results)}"))
    return "\n".join(lines)


def _format_metrics(report: Report, colorize: _Colorizer) -> str:
    """List every metric if all parts pass, and otherwise the failed metrics of unblocked parts."""
    verdicts = [part.verdict for part in report.parts if part.verdict.status != "not_started"]
    metrics = [*verdict.metrics for verdict in verdicts]
    summary = []
    if find_next_part(report) and metrics:
        passed_count = sum(metric.passed for metric in metrics)
        blocked_count = sum(not m.passed for v in verdicts if v.blocked_by for m in v.metrics)
        note = f"; a failed dependency blocks {blocked_count}" if blocked_count else ""
        summary = [f"Published figures: {passed_count} of {len(metrics)} are met{note}."]
        metrics = [*verdict.metrics for verdict in verdicts if not verdict.blocked_by]
        metrics = [metric for metric in metrics if not metric.passed and metric.actual != "-"]
    if not metrics:
        return "".join(summary)
    width = max(len("Published figure"), *(len(metric.label) for metric in metrics))
    lines = [colorize(f"{'Published figure':{width}}  {'Expected':8}  Yours", _BOLD)]
    for metric in metrics:
        status = colorize("ok", _GREEN) if metric.passed else colorize("differs", _RED)
        if len(metric.expected) <= 8:
            lines.append(
                f"{metric.label:{width}}  {metric.expected:8}  {metric.actual:8}  {status}"
            )
        else:
            lines.append(f"{metric.label:{width}}  {metric.expected}")
            lines.append(f"{'yours':>{width}}  {metric.actual}  {status}")
    return "\n".join(lines + summary)


def _format_feedback(parts: list[PartReport], colorize: _Colorizer) -> list[str]:
    """Return one section for each distinct feedback text, with root causes before blocked parts."""
    names_by_feedback = defaultdict(list)
    for part in sorted(parts, key=lambda part: (not part.failed, bool(part.verdict.blocked_by))):
        if part.verdict.feedback and part.verdict.status != "not_started":
            feedback = part.verdict.feedback + _format_partial_credit(part)
            names_by_feedback[feedback, _get_color(part)].append(part.name)
    return [
        f"{colorize(_wrap_text(', '.join(names)), color)}\n" + _wrap_text(feedback, "  ")
        for (feedback, color), names in names_by_feedback.items()
    ]


def _format_partial_credit(part: PartReport) -> str:
    if part.passed or not part.automatic_score:
        return ""
    if part.verdict.test_score:
        return f"\nPoints from its tests: {format_points(part.automatic_score)}."
    if has_mistake_credit(part) or not part.verdict.case_counts:
        condition = "" if part.verdict.hidden_counts else ", if the hidden cases show no other"
        return f"\nThis mistake keeps {format_points(part.automatic_score)} points{condition}."
    scope = "" if part.verdict.hidden_counts else " In grading, the hidden cases score too."
    return "\nEach case scores: {} of {} are right.".format(*part.verdict.case_counts) + scope


def _format_stdout(parts: list[PartReport]) -> list[str]:
    """Return one section for each distinct output, under the first part that printed it."""
    names_by_output: dict[str, str] = {}
    for part in parts:
        if part.verdict.stdout:
            names_by_output.setdefault(part.verdict.stdout, part.name)
    sections = []
    for output, name in names_by_output.items():
        lines = output.split("\n")
        quoted_lines = [f"  | {truncate_text(line, 160)}" for line in lines[:_MAX_STDOUT_LINES]]
        if len(lines) > _MAX_STDOUT_LINES:
            quoted_lines.append("  ... (cut here: submit --debug shows all)")
        sections.append("\n".join([f"Your prints in {name}", *quoted_lines]))
    return sections


def _format_advice(report: Report) -> str:
    advice = dict.fromkeys(*part.verdict.advice for part in report.parts)
    lines = ["  - " + _wrap_text(text, "    ").removeprefix("    ") for text in advice]
    return "\n".join(["Advice (costs no points)", *lines]) if lines else ""


def _wrap_text(text: str, indent: str = "") -> str:
    """Wrap prose at 80 columns. Indented lines are code or data, and are not wrapped."""
    wrapper = textwrap.TextWrapper(80, indent, indent, break_on_hyphens=False)
    return "\n".join(
        indent + line if line.startswith(" ") else wrapper.fill(line) for line in text.split("\n")
    )
