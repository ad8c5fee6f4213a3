"""The output of `submit --json`. See docs/results.md."""

import json

from grader.model.report import Report
from grader.model.results import SourceLocation

FORMAT_VERSION = 1


def render_json(report: Report, indent: int | None) -> str:
    parts = [
        {
            "id": part.id,
            "name": part.name,
            "score": None if part.is_pending else _encode_score(part.score),
            "max_score": _encode_score(part.max_score),
            "status": part.verdict.status,
            "mistake": part.verdict.mistake,
            "feedback": "\n".join(filter(None, [part.verdict.feedback, *part.verdict.advice])),
            "place": _encode_location(part.verdict.location),
            **({"extra_credit": True} if part.is_extra_credit else {}),
        }
        for part in report.parts
    ]
    max_score = sum(part.max_score for part in report.required_parts if not part.is_unchecked)
    document = {
        "format_version": FORMAT_VERSION,
        "score": _encode_score(report.score),
        "max_score": _encode_score(round(max_score, 2)),
        "parts": parts,
        "notes": report.warnings + report.notes,
    }
    return json.dumps(document, indent=indent)


def _encode_location(location: SourceLocation | None) -> dict[str, object] | None:
    if not location:
        return None
    cell = {"cell": location.cell} if location.cell else {}
    return {"file": location.file, "line": location.line, **cell}


def _encode_score(score: float) -> float:
    return int(score) if score == int(score) else score
