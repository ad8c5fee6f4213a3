"""Rendering grades into DIR: each student's reports and code, and the class's files."""

from collections.abc import Iterable
from datetime import datetime

from msgspec.structs import replace

from grader.batch.output_directory import (
    CHANGES_FILE,
    CLASS_PAGE_FILE,
    GRADES_FILE,
    OutputDirectory,
)
from grader.batch.pictures import remove_other_pictures
from grader.batch.student_files import StudentFileWriter
from grader.course.class_grades import ClassGrades
from grader.course.database.assignment import load_assignment, save_assignment
from grader.course.database.connection import ClassDatabase
from grader.course.database.history import (
    append_run,
    load_recorded_grades,
    load_runs,
    save_recorded_grades,
)
from grader.course.grade_changes import Run, find_grade_changes
from grader.course.grades_csv import render_grades_csv
from grader.course.history import render_history
from grader.course.overview import ClassOverview
from grader.course.rows import ResultRow
from grader.course.student_table import build_static_table
from grader.reports.html import render_template


def publish_class(
    database: ClassDatabase,
    grades: ClassGrades,
    command: str = "",
    force: bool = False,
    published_rows: Iterable[ResultRow] = (),
    job_count: int = 1,
) -> tuple[ClassOverview, Run]:
    """Bring the rendered files up to date. The caller holds `create_write_lock`.

    Also return the changes since the last run. With a `command`, they are added to the history.
    The files of the objects in `published_rows` are known to be current.
    """
    output_directory, rows = OutputDirectory(database.directory, force), grades.rows
    current, recorded = [row.grade for row in rows], load_recorded_grades(database)
    run = Run(f"{datetime.now():%Y-%m-%d %H:%M}", command, find_grade_changes(recorded, current))
    runs = load_runs(database) + ([run] if command else [])
    overview = ClassOverview(grades, runs)
    records = [row.record for row in rows if row.record.output_name]
    published_ids = set(map(id, published_rows))
    try:
        unpublished = [r for r in rows if r.record.output_name and id(r) not in published_ids]
        writer = StudentFileWriter(output_directory, database, grades.config.title)
        writer.write_files(unpublished, job_count)
    finally:  # a report that cannot be overwritten must not leave grades.csv outdated
        _write_class_files(output_directory, overview)
    if history := render_history(runs):
        output_directory.write(CHANGES_FILE, history.encode())
    output_directory.remove_stale_files({grade.report_name for grade in current})
    output_directory.save_write_log()
    if command == "batch":  # nobody else knows that no batch is drawing pictures
        remove_other_pictures(database.directory, {record.pictures_digest for record in records})
    _save_published_config(database, grades)
    if command:  # last, so that a run that fails leaves its changes for the next to report
        with database.write():
            append_run(database, run)
            if current != recorded:
                save_recorded_grades(database, current)
    return overview, run


def _save_published_config(database: ClassDatabase, grades: ClassGrades) -> None:
    """Store `grades.config`, so that a run that finds no config.yaml reverts no policy."""
    assignment = grades.stored.assignment
    # Under a new title, config.yaml may have been edited into the next assignment.
    has_same_title = assignment.identity and assignment.identity.title == grades.config.title
    if grades.workspace and has_same_title:
        with database.write():
            current = load_assignment(database)
            if current.revision == assignment.revision and current.config != grades.config:
                save_assignment(database, replace(current, config=grades.config))


def _write_class_files(output_directory: OutputDirectory, overview: ClassOverview) -> None:
    grades = [row.grade for row in overview.rows]
    page = render_template(
        "class.html", overview=overview, roster=build_static_table(overview.rows)
    )
    output_directory.write(CLASS_PAGE_FILE, page.encode())
    output_directory.write(GRADES_FILE, render_grades_csv(grades, overview.config))
