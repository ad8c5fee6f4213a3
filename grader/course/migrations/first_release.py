"""Recovering verdicts from a grade of release 1.0.0, which linked no results or files to it."""

import re
from typing import NamedTuple

from grader.course.carried_results import CarriedResult
from grader.course.migrations.formats import OldGrade
from grader.course.migrations.reader import OldDirectory
from grader.model.config import Config
from grader.model.report import Verdict, format_points
from grader.util.errors import InputError

_TABLE_ROW = re.compile(r"^== +(\S.*?) \| +[\d.]+ / +([\d.]+) \|", re.MULTILINE)
_LATENESS = re.compile(r"(?:^|; )(?:(\d+) days? late|Marked late)(?=[:;,]|$)")


class _OldPart(NamedTuple):
    name: str
    points: float


def read_title(directory: OldDirectory) -> str:
    """Return the assignment's title from a student's report, or "" if there is none."""
    for grade in directory.grades:
        first_line = _read_report(directory, grade).partition("\n")[0]
        if first_line.endswith(suffix := f": {grade.student}"):
            return first_line.removesuffix(suffix)
    return ""


def convert_grade(directory: OldDirectory, grade: OldGrade, config: Config) -> CarriedResult:
    """Separate `grade` from the overrides and the penalty, which are applied again."""
    lateness = _LATENESS.search(grade.note)
    late_days = int(lateness[1] or 0) if lateness else None
    if grade.automatic is None:
        return CarriedResult(grade.status, grade.note.partition("; ")[0], {}, late_days)
    verdicts = {}
    for part_id, part in _find_parts(directory, grade, config).items():
        name = re.escape(part.name)
        adjusted = re.search(
            rf"(?:^|[;.] ){name}: [\w .]+ by the instructor \(automatic: ([\d.]+)\)",
            f"{grade.note}; {grade.diagnosis}",  # the note may be truncated
        )
        score = float(adjusted[1]) if adjusted else grade.parts[part_id]
        hint = re.search(rf"(?:^|\. ){name}: (?!set to |marked )(.*?\.)(?= |$)", grade.diagnosis)
        if score == part.points and not hint:
            verdicts[part_id] = Verdict("passed", credit=1)
        else:
            credit = score / part.points if part.points else 0
            verdicts[part_id] = Verdict("failed", hint[1] if hint else "Wrong.", credit=credit)
    return CarriedResult("graded", "", verdicts, late_days, grade.protection)


def _find_parts(directory: OldDirectory, grade: OldGrade, config: Config) -> dict[str, _OldPart]:
    """Return the parts of `grade` as they were: from its report, or else from `config`."""
    rows = _TABLE_ROW.findall(_read_report(directory, grade))
    if len(rows) == len(grade.parts):
        return {id: _OldPart(n, float(p)) for id, (n, p) in zip(grade.parts, rows, strict=True)}
    parts = {p.id: _OldPart(p.name, p.points) for p in config.parts if p.id in grade.parts}
    if parts.keys() != grade.parts.keys() or (
        round(sum(part.points for part in parts.values()), 2) != grade.max_score
    ):
        raise InputError(
            f"{directory.path} holds grades of an earlier release for the parts "
            f"{', '.join(grade.parts)}, out of {format_points(grade.max_score)}. Nothing was "
            "changed. Run this once with a config.yaml that has those parts and points."
        )
    return parts


def _read_report(directory: OldDirectory, grade: OldGrade) -> str:
    return directory.read_text(f"reports/{grade.report}.txt") if grade.report else ""
