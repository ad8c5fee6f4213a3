"""Moodle: entries named `<name>_<participant>_assignsubmission_<type>`, and its worksheet."""

import re
import unicodedata
from collections import defaultdict
from typing import override

from grader.lms.base import Lms
from grader.lms.sheet import RowGroups, Sheet
from grader.lms.uploads import Upload
from grader.submissions.archives import FileNode
from grader.util.csv_tables import normalize_text, parse_number
from grader.util.errors import InputError

_FILENAME = re.compile(r"(.*?)(?:_(\d+))?_assignsubmission_[a-z]+(?:_(.*))?", re.DOTALL)
_PARTICIPANT = re.compile(r"[^\d#@+-][^\d@]*(\d+)")  # "Participant 70215", "Teilnehmer/in70215"
# What Moodle removes from a filename. An & that was first escaped for HTML leaves `amp;`.
_REMOVED_FROM_FILENAME = re.compile(r"(?:amp|lt|gt|quot);|[/\\'`\"&<>|:]")
_FEEDBACK_TITLE = re.compile(r"feedback|comment|kommentar|comentario|retroalimenta")


class Moodle(Lms):
    name = "moodle"
    header_titles = ("identifier",)
    school_id_titles = ("id number",)
    internal_id_export = "Moodle's grading worksheet for this assignment"
    has_per_assignment_ids = True
    rejects_scores_above_maximum = True

    @override
    def parse_uploads(self, nodes: list[FileNode]) -> list[Upload]:
        uploads = []
        for node in nodes:
            if match := _FILENAME.fullmatch(node.name):
                name, id, path = match.groups("")
                # A group's number may equal a participant's. macOS decomposes accents in filenames.
                account = unicodedata.normalize("NFC", f"{id} {name}")
                uploads.append(Upload(self.name, name, id, node, path, account=account))
        return uploads

    @override
    def configure_sheet(self, sheet: Sheet) -> bool:
        """Titles are in the instructor's language, so other than in English, rely on their order.

        That is: identifier, name, ..., status, [group], [marker], grade, maximum, [workflow], lock.
        """
        header, grade_column = sheet.header, sheet.grade_column
        titled_columns = [column for column, title in enumerate(header) if title]
        id_column = (sheet.find_columns("identifier") or titled_columns)[0]
        rows = [row for row in sheet.rows if _parse_participant(sheet.get_cell(row, id_column))]
        if not _is_worksheet(sheet, len(rows)):
            return False
        if "grade" in header and header[grade_column] != "grade":
            raise InputError("Moodle reads grades only from the column Grade: pass --column Grade.")

        def find_columns(english_title: str, *default_columns: int) -> list[int]:
            is_english = "identifier" in header and "grade" in header
            return sheet.find_columns(english_title) if is_english else list(default_columns)

        sheet.rows, sheet.first_grade_column = rows, grade_column
        sheet.internal_id_column, sheet.id_columns = id_column, [id_column]
        sheet.name_columns = find_columns("full name", id_column + 1) or [id_column]
        first_group_column = max(id_column + 2, grade_column - 2)
        sheet.group_columns = find_columns("group", *range(first_group_column, grade_column))
        sheet.lock_columns = find_columns(
            "grade can be changed", grade_column + 2, grade_column + 3
        )
        for column in find_columns("maximum grade", grade_column + 1):
            sheet.max_points = parse_number(sheet.get_cell(rows[0], column))
        sheet.feedback_column = next(
            (column for column, title in enumerate(header) if _FEEDBACK_TITLE.search(title)), None
        )
        return True

    @override
    def read_internal_id(self, sheet: Sheet, row: int) -> str:
        return _parse_participant(sheet.get_cell(row, sheet.internal_id_column))

    @override
    def confirm_id_match(self, sheet: Sheet, row: int, name: str) -> bool:
        """A group's number may equal a participant's, so the name must match too."""
        full_name = _split_words(sheet.get_student_name(row))
        # With blind marking, the upload is named after the identifier.
        identifier = _split_words(sheet.get_text(row, sheet.internal_id_column))
        if (words := _split_words(name)) and words <= full_name | identifier:
            return True
        # Up to Moodle 4.0, each member of a group has a copy named `<group>-<member>`.
        members = (_split_words(name[dash.end() :]) for dash in re.finditer("-", name))
        return any(member and member in (full_name, identifier) for member in members)

    @override
    def match_names(self, sheet: Sheet, names: list[str]) -> dict[str, RowGroups]:
        """Match `names` to groups, using the candidate column that matches the most."""
        matches = [_match_groups(sheet, names, column) for column in sheet.group_columns]
        return max(matches, key=lambda match: sum(bool(match[name]) for name in names), default={})


def _parse_participant(identifier: str) -> str:
    match = _PARTICIPANT.fullmatch(normalize_text(identifier))
    return match[1] if match else ""


def _is_worksheet(sheet: Sheet, participant_count: int) -> bool:
    """Other tables have ids such as s123 too, but no title like `Last modified (grade)`."""
    header, column = sheet.header, sheet.grade_column
    if len(header) < 3 or 2 * participant_count <= len(sheet.rows):
        return False
    if not sheet.has_explicit_id or "last modified (grade)" in header:
        return True
    next_number = parse_number(sheet.get_cell(sheet.rows[0], column + 1))
    has_time = any(re.search(r"\(\D{2,}\)$", title) for title in header[column + 2 :])
    return has_time and ("maximum grade" in header or bool(next_number))


def _match_groups(sheet: Sheet, names: list[str], column: int) -> dict[str, RowGroups]:
    rows_by_group = defaultdict(list)
    for row in sheet.rows:
        rows_by_group[normalize_text(sheet.get_text(row, column))].append(row)
    groups_by_filename = defaultdict(list)
    for group, rows in rows_by_group.items():
        groups_by_filename[_normalize_filename(group)].append(rows)
    groups_by_filename.pop("", None)
    return {name: groups_by_filename[_normalize_filename(name)] for name in names}


def _normalize_filename(name: str) -> str:
    return normalize_text(_REMOVED_FROM_FILENAME.sub("", normalize_text(name)).replace("_", " "))


def _split_words(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d]+", _normalize_filename(name)))
