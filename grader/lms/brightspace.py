"""Brightspace: entries named `<user id>-<item id> - <name> - <time>`, and its gradebook."""

import re
from collections import defaultdict
from typing import override

from grader.lms.base import Lms
from grader.lms.dates import parse_localized_time
from grader.lms.sheet import RowGroups, Sheet
from grader.lms.uploads import Upload
from grader.submissions.archives import FileNode
from grader.util.csv_tables import normalize_text

_FILENAME = re.compile(r"(\d+)-\d+ - (.+?) - ((?:(?! - ).)*\d{4}.*?)(?: - (.+))?", re.DOTALL)
_ID_TITLES = ("orgdefinedid", "org defined id", "username")
_LAST_TITLE = "end-of-line indicator"


class Brightspace(Lms):
    name = "brightspace"
    header_titles = school_id_titles = _ID_TITLES
    title_suffix_pattern = r"(?: points grade)?(?: <.*>)?"
    max_points_pattern = r"maxpoints: ?"
    internal_id_export = "Brightspace's own gradebook, exported with Last Name and First Name"

    @override
    def parse_uploads(self, nodes: list[FileNode]) -> list[Upload]:
        uploads = []
        for node in nodes:
            if match := _FILENAME.fullmatch(node.name):
                id, name, timestamp, path = match.groups("")
                time = parse_localized_time(timestamp)
                uploads.append(Upload(self.name, name, id, node, path, time, timestamp, account=id))
        return uploads

    @override
    def is_metadata_file(self, node: FileNode, uploads: list[Upload]) -> bool:
        return bool(uploads) and node.name == "index.html"

    @override
    def configure_sheet(self, sheet: Sheet) -> bool:
        id_columns, last_columns = sheet.find_columns(*_ID_TITLES), sheet.find_columns(_LAST_TITLE)
        has_grade_title = any(" points grade <" in title for title in sheet.header)
        if not (id_columns and (last_columns or has_grade_title)):
            return False
        name_columns = [*sheet.find_columns("last name"), *sheet.find_columns("first name")]
        sheet.id_columns = id_columns
        sheet.name_columns = name_columns if len(name_columns) == 2 else id_columns[-1:]
        sheet.upload_columns = [*id_columns, sheet.grade_column, *last_columns]
        return True

    @override
    def resembles_export(self, sheet: Sheet) -> bool:
        """In any language, the last cell of a row is #."""
        return any(sheet.get_cell(row, len(sheet.header) - 1).strip() == "#" for row in sheet.rows)

    @override
    def match_names(self, sheet: Sheet, names: list[str]) -> dict[str, RowGroups]:
        """Match by full name, because no gradebook has the ids of a download."""
        if sheet.has_explicit_id or len(sheet.name_columns) != 2:
            return {}
        rows_by_name = defaultdict(list)
        for row in sheet.rows:
            last, first = (sheet.get_text(row, column).strip() for column in sheet.name_columns)
            for name in (f"{first} {last}", f"{last}, {first}"):
                rows_by_name[normalize_text(name)].append([row])
        return {name: rows_by_name[normalize_text(name)] for name in names}
