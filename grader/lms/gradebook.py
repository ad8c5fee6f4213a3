"""Reading an exported gradebook in the format of any registered LMS, or as a plain table."""

import math
import re
from pathlib import Path

from grader.lms.registry import REGISTRY
from grader.lms.sheet import Sheet
from grader.util.csv_tables import CsvTable, normalize_text, parse_number, read_csv_table
from grader.util.errors import InputError
from grader.util.suggestions import format_choices
from grader.util.text import join_with_and


def read_sheet(
    path: Path, title: str, id_title: str | None, max_points: float | None, encoding: str | None
) -> Sheet:
    """Read the export at `path`, whose column `title` is to be filled.

    `id_title`, `max_points` and `encoding` are command-line options that override the export.
    """
    id_titles = {normalize_text(id_title)} if id_title else {*lms.header_titles for lms in REGISTRY}

    def is_header(row: list[str]) -> bool:
        has_id = not id_titles.isdisjoint(map(normalize_text, row))
        return sum(map(bool, row)) > 1 and (has_id or bool(_match_title(row, title)))

    description = f"header row with the column {id_title or title}"
    table = read_csv_table(path, is_header, description, encoding)
    column = _require_column(table, title)
    rows = range(table.start_row + 1, len(table.rows))
    nonblank_rows = [row for row in rows if "".join(table.rows[row]).strip()]
    stated_points = _parse_max_points(table.rows[table.start_row][column])
    sheet = Sheet(table, column, nonblank_rows, stated_points, bool(id_title))
    sheet.lms = next((lms.name for lms in REGISTRY if lms.configure_sheet(sheet)), "")
    if id_title:
        _set_id_column(sheet, _require_column(table, id_title))
    elif not sheet.lms:
        formats = join_with_and([lms.title for lms in REGISTRY if lms.header_titles])
        raise InputError(
            f"{path} is in none of the formats of {formats}. Name the column that identifies "
            "students with --id-column."
        )
    if column in (*sheet.id_columns, *sheet.name_columns):
        raise InputError(f"{title} identifies the students. --column must be a column of grades.")
    if max_points is not None:
        sheet.max_points = max_points
    if sheet.lms and sheet.max_points is None:
        raise InputError(
            f"{path} has no maximum for {title}. If it is a grade column, pass --max-points N."
        )
    if sheet.max_points is not None and not 0 < sheet.max_points < math.inf:
        raise InputError(
            f"The maximum of {title} is {sheet.max_points:g}. Pass a positive --max-points N."
        )
    return sheet


def _match_title(header: list[str], title: str) -> list[int]:
    """Return the columns titled `title`, or else `title` with a suffix that an LMS appends."""
    suffixes = "|".join(filter(None, (lms.title_suffix_pattern for lms in REGISTRY)))
    titles, title = list(map(normalize_text, header)), normalize_text(title)
    if title not in titles:
        titles = [re.sub(f"(?:{suffixes})$", "", cell) for cell in titles]
    return [column for column, cell in enumerate(titles) if cell == title]


def _parse_max_points(title: str) -> float | None:
    prefixes = "|".join(filter(None, (lms.max_points_pattern for lms in REGISTRY)))
    match = re.search(rf"(?:{prefixes})([\d.,]+)", normalize_text(title))
    return parse_number(match[1]) if match else None


def _require_column(table: CsvTable, title: str) -> int:
    header = table.rows[table.start_row]
    columns = _match_title(header, title)
    if len(columns) == 1:
        return columns[0]
    titles = [table.require_decoded(table.start_row, cell) for cell in header]
    if not columns:
        choices = format_choices(title, filter(None, titles))
        raise InputError(f"{table.path} has no column {title}. {choices}")
    candidates = " or ".join(titles[column] for column in columns)
    raise InputError(f"{title} could be {candidates}. Give its whole title.")


def _set_id_column(sheet: Sheet, column: int) -> None:
    sheet.id_columns = [column]
    sheet.name_columns = sheet.name_columns or [column]
    title = sheet.header[column]
    has_school_ids = bool(sheet.lms) or any(
        title in lms.school_id_titles or lms.resembles_export(sheet) for lms in REGISTRY
    )
    if title == "lms_id" or not has_school_ids:
        sheet.any_id_column = column
