"""Rendering each student's reports, and exporting their code."""

import uuid
from functools import cache
from pathlib import Path

from markupsafe import escape

import grader
from grader.batch.output_directory import OutputDirectory, WriteLog
from grader.batch.pictures import load_pictures
from grader.course.database.connection import ClassDatabase
from grader.course.database.files import read_file
from grader.course.rows import ResultRow
from grader.reports.html import render_student_page, render_template
from grader.reports.text import render_text
from grader.util.hashing import compute_digest
from grader.util.parallel import map_in_forks
from grader.util.text import escape_control_characters, to_single_line

_MAX_CACHED_REPORTS = 500
_LABEL_PLACEHOLDER = uuid.uuid4().hex  # random, so that no student's text contains it


class StudentFileWriter:
    def __init__(
        self, output_directory: OutputDirectory, database: ClassDatabase, title: str
    ) -> None:
        self._output_directory, self._database, self._title = output_directory, database, title
        self._reports: dict[str, tuple[str, str]] = {}  # many differ only in the student's label

    def write_files(self, rows: list[ResultRow], job_count: int) -> None:
        """Write those files of `rows` that are missing or outdated."""
        self._output_directory.load_write_log()  # once, for all processes
        if job_count > 1:
            self._database.close()  # a connection must not cross a fork
        for write_log in map_in_forks(self._write_student_files, rows, job_count):
            self._output_directory.merge_write_log(write_log)

    def _write_student_files(self, row: ResultRow) -> WriteLog:
        directory, record = self._output_directory, row.record
        write_log: WriteLog = {}
        name, files_digest = record.output_name, compute_digest(record.files)
        if not directory.has_code(name, files_digest):
            files = {path: read_file(self._database, d) for path, d in record.files.items()}
            write_log |= directory.write_code(name, files_digest, files)
        content = row.report or _format_notice(row)
        digest = compute_digest(_hash_renderers(), self._title, content, record.pictures_digest)
        label = to_single_line(record.student.label)
        if not directory.has_reports(name, digest + label):
            text, page = self._render_reports(row, digest)
            text = f"{self._title}: {label}\n\n{text}\n"
            page = page.replace(_LABEL_PLACEHOLDER, escape(label))
            write_log |= directory.write_reports(name, digest + label, text, page)
        return write_log

    def _render_reports(self, row: ResultRow, digest: str) -> tuple[str, str]:
        if digest not in self._reports:
            if len(self._reports) == _MAX_CACHED_REPORTS:
                self._reports.clear()
            self._reports[digest] = (
                render_text(row.report) if row.report else _format_notice(row),
                render_row_page(self._database.directory, self._title, row, _LABEL_PLACEHOLDER),
            )
        return self._reports[digest]


def render_row_page(directory: Path, title: str, row: ResultRow, label: str) -> str:
    if row.report:
        pictures = load_pictures(directory, row.record.pictures_digest)
        return render_student_page(row.report, label, pictures)
    return render_template("notice.html", title=title, student=label, notice=_format_notice(row))


def _format_notice(row: ResultRow) -> str:
    cause = row.record.cause
    if row.record.status == "grader_fault":
        cause = "the grader itself failed, which is not your fault"
    notice = to_single_line(" ".join([f"Not graded: {cause}.", *row.record.notes]))
    if slip_days := row.grade.slip_days:
        notice += f"\n\nSlip days: {slip_days.summary}."
    return f"{escape_control_characters(row.comment)}\n\n{notice}".strip()


@cache
def _hash_renderers() -> str:
    """Hash the rendering code, since an upgrade may change the text of the same report."""
    package = Path(grader.__file__).with_name("reports")
    files = [*package.glob("*.py"), *package.glob("templates/*")]
    return compute_digest([file.read_bytes() for file in sorted(files)])
