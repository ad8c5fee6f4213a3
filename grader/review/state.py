"""The current grades of a class, reloaded when the database, overrides or config.yaml change."""

import dataclasses
import threading
from pathlib import Path

from grader.course.class_grades import ClassGrades, load_class_grades
from grader.course.database.assignment import load_assignment
from grader.course.database.connection import ClassDatabase
from grader.course.database.history import load_recorded_grades
from grader.course.grade import Grade
from grader.course.grade_changes import find_grade_changes
from grader.course.manual_grades import ManualGrades
from grader.course.rows import ResultRow, refresh_rows
from grader.model.config import Config, PartConfig
from grader.util.errors import InputError
from grader.util.files import get_file_signature
from grader.util.hashing import compute_digest


class ReviewState:
    """Shared between threads. Callers hold `lock`, and call `reload_if_changed` first."""

    grades: ClassGrades
    _manual_version: int  # that `grades.rows` reflect

    def __init__(self, database: ClassDatabase, marker: str) -> None:
        self.database, self.marker, self.lock = database, marker, threading.Lock()
        self.load_error = ""  # why `grades` do not reflect the latest edit of an input file
        self._input_paths: list[Path] = []
        self._input_versions = self._get_input_versions()
        self.has_other_changes = False  # of scores since the last run, besides this review's own
        self._load_grades(load_recorded_grades(database))

    @property
    def rows(self) -> list[ResultRow]:
        return self.grades.rows

    @property
    def config(self) -> Config:
        return self.grades.config

    @property
    def manual_grades(self) -> ManualGrades:
        return self.grades.manual_grades

    def reload_if_changed(self) -> None:
        """Replace `grades` with a new object if any of its inputs has changed."""
        if (versions := self._get_input_versions()) != self._input_versions:
            self._input_versions, self.load_error = versions, ""
            try:
                self._load_grades([row.grade for row in self.rows])
            except InputError as error:
                self.load_error = f"Until this is fixed, the earlier settings apply: {error}"
        self.manual_grades.reload_if_changed()
        if self._manual_version != self.manual_grades.version:
            self._manual_version = self.manual_grades.version
            rows = refresh_rows(self.rows, self.manual_grades)
            self.grades = dataclasses.replace(self.grades, rows=rows)

    def get_row(self, student_key: str) -> ResultRow:
        if student_key not in self._row_indices:
            raise InputError(f"No student in the class has the key {student_key[:20]!r}.")
        return self.rows[self._row_indices[student_key]]

    def get_student_key(self, row: ResultRow) -> str:
        """Return the id that represents the student in URLs and in anonymous mode."""
        return self._keys_by_label[row.grade.student]

    def get_part(self, part_id: str) -> PartConfig:
        for part in self.config.parts:
            if part.id == part_id:
                return part
        raise InputError(f"The assignment has no part {part_id!r}.")

    def _get_input_versions(self) -> object:
        return load_assignment(self.database).revision, [
            *map(get_file_signature, self._input_paths)
        ]

    def _load_grades(self, previous_grades: list[Grade]) -> None:
        self.grades = grades = load_class_grades(self.database)
        if find_grade_changes(previous_grades, [row.grade for row in grades.rows]):
            self.has_other_changes = True
        self._manual_version = grades.manual_grades.version
        # A new path causes one more reload, so that no edit during this one is missed.
        self._input_paths = grades.input_paths
        # A label may pass to a namesake while a page is open, and a student_id cannot.
        self._keys_by_label = {
            row.grade.student: compute_digest(row.grade.student_id or row.grade.student)[:10]
            for row in grades.rows
        }
        self._row_indices = {key: i for i, key in enumerate(self._keys_by_label.values())}
