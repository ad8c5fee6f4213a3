"""The class's history, as changes.txt and the class page show it."""

from collections import defaultdict

from msgspec.structs import replace

from grader.course.grade_changes import GradeChange, Run
from grader.util.text import to_single_line


def render_history(runs: list[Run]) -> str:
    """Return the runs that changed a score, oldest first."""
    return "\n".join(
        "".join([f"{run.time}\n", *map(_format_change, run.changes)]) for run in runs if run.changes
    )


def list_changes_since_batch(runs: list[Run]) -> list[GradeChange]:
    """Return the changes of the last of `runs`, and of other commands since the batch before.

    A review that changed nothing but manual grades is left out: the marker knows of those.
    """
    start = max((n for n, run in enumerate(runs[:-1], 1) if run.command == "batch"), default=0)
    return [*run.changes for run in runs[start:] if run.command != "marking"]


def group_changes(run: Run) -> dict[GradeChange, list[GradeChange]]:
    """Group the changes that differ only in the student, which the keys leave out."""
    groups = defaultdict(list)
    for change in run.changes:
        groups[replace(change, student="", student_id=0)].append(change)
    return groups


def _format_change(change: GradeChange) -> str:
    reason = change.reason and f"    {to_single_line(change.reason)}\n"
    return f"  {change.summary}\n{reason}"
