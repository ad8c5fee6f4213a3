"""What the `batch` command prints when it has finished."""

from collections import defaultdict
from pathlib import Path

from grader.batch.output_directory import CHANGES_FILE, CLASS_PAGE_FILE, GRADES_FILE
from grader.batch.pipeline import BatchOutcome
from grader.course.grade_changes import Run
from grader.course.history import list_changes_since_batch
from grader.course.overview import ClassOverview
from grader.course.roster import ImportSummary
from grader.util.text import escape_control_characters, truncate_text

_MAX_LISTED_LINES = 20


def print_summary(
    out: Path, outcome: BatchOutcome, overview: ClassOverview, run: Run | None, seconds: float
) -> None:
    """`run` is None for the first batch into `out`, which has no scores to compare with."""
    grades = [row.grade for row in overview.rows]
    print(overview.summary)
    protections = ", ".join(sorted({grade.isolation for grade in grades} - {""})) or "-"
    print(
        f"Ran {outcome.executed_count:,} in {seconds:.1f} s, {outcome.job_count} at a time. "
        f"Protection: {protections}."
    )
    _print_import(outcome.imported)
    _print_list(
        "Not regraded, since DIR does not hold their files: give the batch their download again",
        [row.grade.student for row in overview.rows if row.record.student.has_only_carried_result],
    )
    _print_missing_packages(overview)
    _print_overview(overview)
    if run and (changes := list_changes_since_batch(overview.runs)):
        _print_list(
            f"Scores changed since the last run (the history is in {out / CHANGES_FILE})",
            [f"{change.summary}  {change.reason}".rstrip() for change in changes],
        )
    elif run:
        print("No score changed since the last run.")
    print(f"\nGrades: {out / GRADES_FILE}\nClass page: {out / CLASS_PAGE_FILE}")
    print(f"To read and mark the work: python -m grader review {out}")
    if fault_count := sum(grade.status == "grader_fault" for grade in grades):
        print(
            f"\nThe grader failed on {fault_count}: their scores are empty. "
            "Run this again to retry."
        )


def _print_import(imported: ImportSummary) -> None:
    if imported.kept_count:
        print(f"Kept {imported.kept_count:,} from earlier batches. --only-these would drop them.")
    _print_list("Read as sections, which hold students", imported.sections)
    _print_list(
        "Earlier work that could belong to a namesake in a section, kept apart", imported.namesakes
    )
    _print_list("Taken for one student who handed in again", imported.resubmitted)
    _print_list("An attempt was replaced", imported.replaced)
    _print_list(
        "Files that were handed in before, so later work still counts. To go back to them, give "
        "that student alone, with --replace",
        imported.outdated,
    )


def _print_missing_packages(overview: ClassOverview) -> None:
    labels_by_package = defaultdict(list)
    for row in overview.rows:
        for package in row.record.missing_packages:
            labels_by_package[package].append(row.grade.student)
    _print_list(
        "Imported, but not installed here. If you allow a package, install it, list it under "
        "requirements, and run the batch again",
        [
            truncate_text(f"{name}: {', '.join(labels)}")
            for name, labels in labels_by_package.items()
        ],
    )


def _print_overview(overview: ClassOverview) -> None:
    grades = [row.grade for row in overview.rows]
    groups = overview.mistake_groups[:5]
    _print_list("Commonest mistakes", [f"{len(group.rows):4}  {group.title}" for group in groups])
    unscored = [
        f"{grade.student}: {grade.status}: {grade.note}"
        for grade in grades
        if grade.score is None and grade.status != "needs_marking"
    ]
    _print_list("Without a score", unscored)
    rates = [rate for rate in overview.pass_rates if rate.pending_count]
    _print_list("Still to mark", [f"{rate.pending_count:4}  {rate.part.name}" for rate in rates])
    stale = [
        f"{grade.student}: {', '.join(grade.stale_parts)}" for grade in grades if grade.stale_parts
    ]
    _print_list("The work has changed since it was marked", stale)
    late = [f"{count:4}  {warning}" for warning, count in overview.lateness_warnings.most_common()]
    _print_list("Lateness to settle in overrides.csv", late)
    _print_list("Not applied", overview.warnings)


def _print_list(title: str, lines: list[str]) -> None:
    printed_lines = [
        escape_control_characters(line.replace("\n", " ")) for line in lines[:_MAX_LISTED_LINES]
    ]
    if len(lines) > _MAX_LISTED_LINES:
        printed_lines.append(f"... and {len(lines) - _MAX_LISTED_LINES:,} more")
    if lines:
        print(f"\n{title}:", *printed_lines, sep="\n  ")
