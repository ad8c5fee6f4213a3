"""An exported gradebook, with the role of each column."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from grader.util.csv_tables import CsvTable, normalize_text

type RowGroups = list[list[int]]  # each candidate for a submission: one row, or a group's rows


@dataclass
class Sheet:
    table: CsvTable
    grade_column: int
    rows: list[int]  # those of students
    max_points: float | None
    has_explicit_id: bool  # --id-column was given
    lms: str = ""  # empty for a table of no known format
    id_columns: list[int] = field(default_factory=list)
    internal_id_column: int | None = None  # has the ids that this LMS puts in its downloads
    any_id_column: int | None = None  # added by the instructor; may have any LMS's ids
    name_columns: list[int] = field(default_factory=list)  # one, or the last and the first name
    first_grade_column: int = 0
    feedback_column: int | None = None
    group_columns: list[int] = field(default_factory=list)  # one of them may have the group name
    lock_columns: list[int] = field(default_factory=list)  # "No" in one of them locks the grade
    upload_columns: list[int] | None = None  # None uploads the entire table
    max_points_row: int | None = None

    @cached_property
    def header(self) -> list[str]:
        """The normalized column titles."""
        return [normalize_text(title) for title in self.table.rows[self.table.start_row]]

    def find_columns(self, *titles: str) -> list[int]:
        return [column for column, title in enumerate(self.header) if title in titles]

    def get_cell(self, row: int, column: int | None) -> str:
        cells = self.table.rows[row]
        return cells[column] if column is not None and column < len(cells) else ""

    def set_cell(self, row: int, column: int, text: str) -> None:
        cells = self.table.rows[row]
        cells += [""] * (column + 1 - len(cells))
        cells[column] = text

    def get_text(self, row: int, column: int | None) -> str:
        """Return a cell for display or matching. Raise InputError if its encoding is unknown."""
        return self.table.require_decoded(row, self.get_cell(row, column))

    def get_title(self, column: int) -> str:
        return self.get_text(self.table.start_row, column).strip()

    def get_student_name(self, row: int) -> str:
        names = (self.get_text(row, column).strip() for column in self.name_columns)
        return ", ".join(filter(None, names))

    def encode_upload(self, filled_rows: list[int]) -> bytes:
        """Return the file to upload.

        With `upload_columns`, it has only those columns of `filled_rows`, because the LMS imports
        every cell and a stale one would undo a newer grade.
        """
        if self.upload_columns is None:
            return self.table.encode()
        rows = (self.table.start_row, self.max_points_row, *filled_rows)
        cells = [
            [self.get_cell(row, column) for column in self.upload_columns]
            for row in rows
            if row is not None
        ]
        return replace(self.table, rows=cells).encode()
