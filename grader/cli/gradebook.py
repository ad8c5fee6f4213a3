"""The `gradebook` command: fill one column of an LMS's export from the results of a batch."""

import gc
import sys
from argparse import Namespace

from grader.batch.output_directory import CHANGES_FILE, create_write_lock
from grader.batch.publish import publish_class
from grader.course.class_grades import ClassGrades, load_class_grades
from grader.course.database.assignment import load_assignment
from grader.course.database.connection import ClassDatabase, open_database
from grader.course.grade import Grade
from grader.course.gradebook.fill import fill_sheet
from grader.course.overview import ClassOverview
from grader.course.paths import DATABASE_FILE
from grader.lms.gradebook import read_sheet
from grader.lms.registry import get_lms
from grader.model.workspace import CONFIG_FILE
from grader.util.errors import AmbiguousInputError, InputError
from grader.util.output_manifest import OutputManifest
from grader.util.text import format_count, to_single_line


def main(options: Namespace) -> int:
    gc.disable()  # a large class is millions of objects that all stay in use
    results_directory, output_path = options.results, options.out
    result_names = (DATABASE_FILE, "grades.csv", "overrides.csv")
    input_paths = [options.export, *(results_directory / name for name in result_names)]
    if output_path.resolve() in [path.resolve() for path in input_paths]:
        raise InputError(f"--out must be a new file, so that {output_path} stays as it is.")
    with open_database(results_directory) as database:
        grades = load_class_grades(database)
        _require_current(grades, options)
        _write_upload(options, [row.grade for row in grades.rows])
        if grades.workspace:
            print(f"\nScored under {grades.workspace.root / CONFIG_FILE}.")
        counts = ClassOverview(grades, []).lateness_warnings
        lateness_warnings = [f"Lateness to settle ({n:,}): {text}" for text, n in counts.items()]
        for warning in grades.warnings + lateness_warnings:
            print(f"\n{to_single_line(warning)}")
        _publish_grades(database, grades)
    return 0


def _require_current(grades: ClassGrades, options: Namespace) -> None:
    if grades.outdated_reason:
        raise InputError(grades.outdated_reason)
    if not (grades.workspace or options.stored_config):
        raise AmbiguousInputError(
            f"The {CONFIG_FILE} of {grades.config.title!r} is not where it was at the last batch, "
            "so its policy is unknown. If it has moved, run this command in its directory.",
            {"To use the points and the policy of the last run": ["--stored-config"]},
        )


def _publish_grades(database: ClassDatabase, grades: ClassGrades) -> None:
    """Record the uploaded grades in the history, and make the students' reports agree with them."""
    try:
        with create_write_lock(database.directory):
            if load_assignment(database).revision != grades.stored.assignment.revision:
                raise InputError("a batch has run meanwhile. Repeat this command.")
            _, run = publish_class(database, grades, "gradebook")
    except (InputError, OSError) as error:  # the upload is valid, also if DIR is read-only
        print(f"The reports in {database.directory} were not updated: {error}", file=sys.stderr)
        return
    if run.changes:
        print(
            f"\n{format_count(len(run.changes), 'score')} changed since the last run. The reports "
            f"are updated, and the history is in {database.directory / CHANGES_FILE}."
        )


def _write_upload(options: Namespace, grades: list[Grade]) -> None:
    results_directory, output_path = options.results, options.out
    sheet = read_sheet(
        options.export, options.column, options.id_column, options.max_points, options.encoding
    )
    summary = fill_sheet(sheet, grades)
    if not summary.has_matches:
        raise InputError(
            f"No student of {results_directory} is in {options.export}, so nothing was written. "
            "--id-column must name a column that contains the lms_id or the student of grades.csv."
        )
    upload = sheet.encode_upload(summary.filled_rows)
    OutputManifest.load_user_manifest(options.force).write_file(output_path, upload)
    format_name, max_points = get_lms(sheet.lms).title or "table", sheet.max_points
    scale = f"out of {max_points:g}" if max_points else "unscaled: --max-points scales them"
    print(f"Wrote {output_path} ({format_name}) with {len(summary.filled_rows):,} scores, {scale}.")
    for warning, names in summary.students_by_warning.items():
        print(f"\n{warning} ({len(names):,}):", *map(to_single_line, names), sep="\n  ")
