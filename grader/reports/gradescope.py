"""Gradescope's results.json. Every output is declared as plain text, so none is parsed as HTML."""

import msgspec

from grader.model.report import Report
from grader.reports.summaries import format_details
from grader.util.text import escape_control_characters


def render_gradescope(report: Report, visibility: str, isolation: str) -> bytes:
    tests = [
        {
            "name": f"{part.name} (extra credit)" if part.is_extra_credit else part.name,
            "number": str(number),
            "score": part.score,
            "max_score": 0 if part.is_extra_credit else part.max_score,
            "status": "passed" if part.passed else "failed",
            "output": format_details(part),
            "output_format": "text",
            "visibility": visibility,
        }
        for number, part in enumerate(report.parts, 1)
        if not part.is_manual
    ]
    manual_notes = [f"{part.name} is marked by hand." for part in report.parts if part.is_manual]
    output = "\n".join([*report.notes, *manual_notes])
    extra_data = {"protection": isolation}
    return _encode_results(report.score, output, visibility, tests=tests, extra_data=extra_data)


def render_unreadable_submission(cause: str) -> bytes:
    output = f"Your submission could not be graded: {cause}. Upload it again."
    return _encode_results(0, output, "visible")


def _encode_results(score: float, output: str, visibility: str, **fields: object) -> bytes:
    return msgspec.json.encode(
        {
            "score": score,
            "stdout_visibility": "hidden",
            "output": escape_control_characters(output),
            "output_format": "text",
            "visibility": visibility,
            **fields,
        }
    )
