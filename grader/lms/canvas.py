"""Canvas: files named `<name>_[LATE_]<user id>_<file id>_<filename>`, and its gradebook."""

import re
from typing import override

from grader.lms.base import Lms
from grader.lms.sheet import Sheet
from grader.lms.uploads import Upload
from grader.submissions.archives import FileNode
from grader.util.csv_tables import parse_number
from grader.util.errors import InputError

# Canvas has no longer file ids, and they would overflow the 64 bits in which `order` is stored.
_FILE = r"(?:(?P<order>\d{1,18})_(?P<file>.+)|(?:text|link)\.html)"
_FILENAME = re.compile(rf"(?P<name>.*?)_(?P<late>(?:LATE|late)_)?(?P<id>\d+)_{_FILE}", re.DOTALL)
_ANONYMOUS_FILENAME = re.compile(rf"(?P<late>LATE_)?(?P<name>anon_[^_]+)_{_FILE}", re.DOTALL)
_NAME_TITLES = ("student", "lastname", "firstname")
_ID_TITLES = ("id", "sis user id", "sis login id")
# In the order that an import requires.
_IDENTITY_TITLES = (*_NAME_TITLES, *_ID_TITLES, "integration id", "root account", "section")
_IGNORED_TITLE = re.compile(r"(Current|Final) (Score|Points|Grade)")


class Canvas(Lms):
    name = "canvas"
    has_ambiguous_filenames = True
    header_titles = ("id",)
    school_id_titles = ("sis user id", "sis login id", "integration id")
    title_suffix_pattern = r" \(\d+\)"
    internal_id_export = "Canvas's own gradebook"

    @override
    def parse_uploads(self, nodes: list[FileNode]) -> list[Upload]:
        uploads = []
        for node in (node for node in nodes if not node.is_directory):
            if match := _ANONYMOUS_FILENAME.fullmatch(node.name) or _FILENAME.fullmatch(node.name):
                id, path = match.groupdict().get("id", ""), match["file"] or "a text entry"
                name, late, order = match["name"] or id, bool(match["late"]), match["order"] or 0
                uploads.append(
                    Upload(
                        self.name,
                        name,
                        id,
                        node,
                        path,
                        late=late,
                        order=int(order),
                        account=id or name,
                    )
                )
        return uploads

    @override
    def configure_sheet(self, sheet: Sheet) -> bool:
        header, grade_column = sheet.header, sheet.grade_column
        if not ("id" in header and "section" in header and sheet.find_columns(*_NAME_TITLES[:2])):
            return False
        title = sheet.get_cell(sheet.table.start_row, grade_column)
        identity_columns = [header.index(name) for name in _IDENTITY_TITLES if name in header]
        if grade_column in identity_columns or _IGNORED_TITLE.search(title):
            raise InputError(
                f"Canvas ignores the column {title} on import. Choose or rename an assignment."
            )
        sheet.internal_id_column = header.index("id")
        sheet.first_grade_column = header.index("section") + 1
        sheet.id_columns = [index for index in identity_columns if header[index] in _ID_TITLES]
        sheet.name_columns = [index for index in identity_columns if header[index] in _NAME_TITLES]
        sheet.upload_columns = [*identity_columns, grade_column]
        # The rows with the posting policy and the points possible have no ids.
        student_rows = [
            row
            for row in sheet.rows
            if any(sheet.get_cell(row, column).strip() for column in sheet.id_columns)
        ]
        for row in sheet.rows[:2]:
            points = parse_number(sheet.get_cell(row, grade_column))
            if row not in student_rows and points is not None:
                sheet.max_points_row, sheet.max_points = row, points
        sheet.rows = student_rows
        return True
