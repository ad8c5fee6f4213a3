"""Parse DIR/overrides.csv, which the instructor edits and the grader never rewrites."""

import re
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

from grader.course.lateness import Extension
from grader.course.students import Student
from grader.model.config import Config, PartConfig
from grader.util.csv_tables import CsvTable, normalize_text, parse_number, read_csv_table
from grader.util.dates import parse_datetime, parse_duration
from grader.util.suggestions import format_choices

OVERRIDES_FILE = "overrides.csv"
_COLUMNS = ["student", "extension", "waiver", "submitted", "bonus", "comment", "same_as"]
_IGNORED_COLUMNS = {"note", "notes", "remark", "remarks", "reason", "name", "email", "section"}
_YES = {"yes", "y", "true", "1", "1.0", "x", "waived"}
_NO = {"no", "n", "false", "0", "0.0"}


@dataclass
class Override:
    extensions: list[Extension] = field(default_factory=list)  # a partner has the group's too
    waiver: bool = False
    submitted: datetime | None = None
    bonus: float = 0
    comment: str = ""
    used_slip_days: int | None = None  # on earlier assignments, in place of `earlier_results`
    part_scores: dict[str, float] = field(default_factory=dict)


def create_overrides_template(output_directory: Path, config: Config) -> None:
    """Write overrides.csv with only a header, unless it exists."""
    header = ",".join([*_COLUMNS, *(part.id for part in config.parts)])
    with suppress(FileExistsError), open(output_directory / OVERRIDES_FILE, "xb") as file:
        file.write(f"{header}\r\n".encode("utf-8-sig"))


class OverrideTable:
    """The overrides by student label, with a warning for each row that matches no student."""

    def __init__(
        self, output_directory: Path, config: Config, students: list[Student], encoding: str | None
    ) -> None:
        self.by_label: dict[str, Override] = {}
        self.partners: list[tuple[Student, str]] = []
        self.warnings: list[str] = []
        path = output_directory / OVERRIDES_FILE
        if not path.exists() or not path.read_bytes().strip():
            return
        self._parts = {_normalize_heading(name): p for p in config.parts for name in (p.name, p.id)}
        columns = [*_COLUMNS, "slip_days_used", *self._parts]
        self._table = table = read_csv_table(
            path,
            lambda row: (
                "student" in map(_normalize_heading, row)
                and any(_normalize_heading(c) in columns[1:] for c in row)
            ),
            f"header with the column student and any of {', '.join(_COLUMNS[1:])} or a part's id",
            encoding,
        )
        self._students_by_name: dict[str, list[Student]] = {}
        for student in students:
            for name in set(map(normalize_text, (student.label, student.name, student.id))) - {""}:
                self._students_by_name.setdefault(name, []).append(student)
        current_names = set(self._students_by_name)
        for student in students:  # a former label yields to a current one
            for alias in set(map(normalize_text, student.aliases)) - current_names:
                self._students_by_name.setdefault(alias, []).append(student)
        header = [_normalize_heading(cell) for cell in table.rows[table.start_row]]
        rows = {
            index: _read_row(table, index, header, columns)
            for index in range(table.start_row + 1, len(table.rows))
        }
        self._find_partners({index: cells for index, cells in rows.items() if "same_as" in cells})
        self._build_overrides(rows)

    def _find_partners(self, rows: dict[int, dict[str, str]]) -> None:
        submitters: dict[str, str] = {}
        for row_index, cells in rows.items():
            name = cells.get("student", "")
            submitter = self._find_student(row_index, cells["same_as"])
            if not (submitter and name) or submitter.unmatched_reason:
                raise self._table.create_error(
                    row_index, f"same_as: {cells['same_as']!r} matches nobody with work"
                )
            if not (partner := self._find_student(row_index, name)):
                # The download of a group submission names only one member.
                name = _strip_id_formatting(name)
                partner = Student(name, name, submitter.lms, name if name.isdecimal() else "")
                self._students_by_name[normalize_text(name)] = [partner]
            if partner is not submitter and partner.label not in submitters:
                submitters[partner.label] = submitter.label
                self.partners.append((partner, submitter.label))
            elif submitters.get(partner.label, submitter.label) != submitter.label:
                raise self._table.create_error(
                    row_index, "same_as: an earlier row names another student"
                )
        for row_index, cells in rows.items():
            submitter = self._find_student(row_index, cells["same_as"])
            if submitter and submitter.label in submitters:
                raise self._table.create_error(
                    row_index, f"same_as: {submitter.label} has a same_as too"
                )

    def _build_overrides(self, rows: dict[int, dict[str, str]]) -> None:
        cells_by_label: dict[str, list[tuple[int, str, str]]] = {}
        for row_index, cells in rows.items():
            identifier = cells.pop("student", "")
            cells.pop("same_as", None)
            if cells and (student := self._find_student(row_index, identifier)):
                cells_by_label.setdefault(student.label, []).extend(
                    (row_index, *cell) for cell in cells.items()
                )
            elif cells:
                self.warnings.append(
                    f"{OVERRIDES_FILE}, row {row_index + 1}: {identifier!r} matches nobody, "
                    "so it was not applied."
                )
        for label, student_cells in cells_by_label.items():
            self.by_label[label] = self._apply_cells(Override(), student_cells)
        for partner, submitter in self.partners:  # a partner's cells override the group's
            inherited = deepcopy(self.by_label.get(submitter, Override()))
            inherited.used_slip_days = None  # each student has their own budget
            self.by_label[partner.label] = self._apply_cells(
                inherited, cells_by_label.get(partner.label, [])
            )

    def _apply_cells(self, override: Override, cells: list[tuple[int, str, str]]) -> Override:
        seen: dict[str, str] = {}
        for row_index, heading, cell in cells:
            try:
                if seen.setdefault(heading, cell) != cell and heading != "comment":
                    raise ValueError("an earlier row gives this student another value")
                _set_field(override, heading, cell, self._parts)
            except ValueError as error:
                raise self._table.create_error(row_index, f"{heading}: {error}") from None
        return override

    def _find_student(self, row_index: int, identifier: str) -> Student | None:
        matches = self._students_by_name.get(normalize_text(identifier))
        if not matches:
            stripped = _strip_id_formatting(identifier)
            matches = self._students_by_name.get(normalize_text(stripped), [])
        # Students with the same name and no id are distinguished only by their labels.
        if len(matches) > 1 and not any(student.id for student in matches):
            matches = [student for student in matches if student.label == identifier] or matches
        if len(matches) > 1:
            names = sorted(s.label if s.label != s.name else s.id or s.label for s in matches)
            raise self._table.create_error(
                row_index, f"{identifier!r} could be {' or '.join(names)}: write which"
            )
        return matches[0] if matches else None


def _strip_id_formatting(cell: str) -> str:
    """Remove the apostrophe or decimal that grades.csv or a spreadsheet adds to an id."""
    return cell.removeprefix("'").removesuffix(".0")


def _normalize_heading(cell: str) -> str:
    return re.sub(r"[\s_-]+", "_", normalize_text(cell))


def _read_row(
    table: CsvTable, row_index: int, header: list[str], known_columns: list[str]
) -> dict[str, str]:
    """Return the non-empty cells by heading. Reject unknown columns, which may be typos."""
    cells = {}
    for column, cell in enumerate(table.rows[row_index]):
        heading = header[column] if column < len(header) else ""
        if (
            not cell.strip()
            or heading.startswith("#")
            or heading in _IGNORED_COLUMNS.difference(known_columns)
        ):
            continue
        table.require_decoded(table.start_row, heading)
        table.require_decoded(row_index, cell)
        if not heading:
            raise table.create_error(row_index, f"{cell!r} is in a column without a heading")
        if heading not in known_columns:
            choices = format_choices(heading, known_columns)
            hint = f"{choices} Start a heading with # to have it ignored."
            raise table.create_error(table.start_row, f"unknown column {heading}. {hint}")
        if heading in cells:
            raise table.create_error(table.start_row, f"the column {heading} appears twice")
        cells[heading] = cell.strip()
    return cells


def _set_field(override: Override, heading: str, cell: str, parts: dict[str, PartConfig]) -> None:
    match heading:
        case "extension":
            override.extensions.append(_parse_extension(cell))
        case "waiver":
            override.waiver = _parse_boolean(cell)
        case "submitted":
            override.submitted = parse_datetime(cell)
        case "bonus":
            override.bonus = _parse_bounded_number(cell, -1000, 1000)
        case "slip_days_used":
            if (days := _parse_bounded_number(cell, 0, 1000)) % 1:
                raise ValueError(f"expected a whole number, found {cell!r}")
            override.used_slip_days = int(days)
        case "comment":
            override.comment = "\n".join([*override.comment.splitlines(), *cell.splitlines()])
        case _:
            override.part_scores[parts[heading].id] = _parse_bounded_number(
                cell, 0, parts[heading].points
            )


def _parse_bounded_number(cell: str, low: float, high: float) -> float:
    value = parse_number(cell)
    if value is None or not low <= value <= high:
        raise ValueError(f"expected a number from {low:g} to {high:g}, found {cell!r}")
    return value


def _parse_extension(cell: str) -> Extension:
    if parse_number(cell) is not None:
        return timedelta(days=_parse_bounded_number(cell, 0, 1000))
    duration = parse_duration(normalize_text(cell))
    return parse_datetime(cell) if duration is None else duration


def _parse_boolean(cell: str) -> bool:
    if normalize_text(cell) not in _YES | _NO:
        raise ValueError(f"expected yes or no, found {cell!r}")
    return normalize_text(cell) in _YES
