"""The interface of an LMS."""

import re
from collections.abc import Callable

from grader.lms.sheet import RowGroups, Sheet
from grader.lms.uploads import Upload
from grader.submissions.archives import FileNode
from grader.util.csv_tables import normalize_text


class Lms:
    """The formats of one LMS. The defaults describe plain directories and a plain table."""

    name = ""  # stored with each student, in lower case

    # Downloads
    has_manifest = False  # a file lists the uploads, so no other LMS's reading competes
    has_ambiguous_filenames = False  # names chosen by people often match its pattern
    has_shared_attempt_ids = False  # students with an equal `Upload.attempt` submitted together

    # Gradebooks. Titles are normalized, and patterns are matched against normalized titles.
    header_titles: tuple[str, ...] = ()  # any of these identifies the header row
    school_id_titles: tuple[str, ...] = ()  # columns that never have an LMS's internal ids
    title_suffix_pattern = ""  # what it appends to the title of a grade column
    max_points_pattern = ""  # what precedes the maximum in that title
    internal_id_export = ""  # if downloads have internal ids: the export to use for them
    has_per_assignment_ids = False  # internal ids differ between assignments
    rejects_scores_above_maximum = False

    @property
    def title(self) -> str:
        return self.name.title()

    def parse_uploads(self, nodes: list[FileNode]) -> list[Upload]:
        """Return an upload for each of a directory's `nodes` that this LMS may have named."""
        return []

    def parse_directory(self, name: str, nodes: list[FileNode]) -> list[Upload]:
        """Like `parse_uploads`, for an LMS that also needs the `name` of the directory."""
        return self.parse_uploads(nodes)

    def select_uploads(
        self, uploads: list[Upload], title: str, is_handout_file: Callable[[FileNode], bool]
    ) -> list[Upload]:
        """Narrow `uploads` to the assignment called `title`, if a download can hold several."""
        return uploads

    def is_metadata_file(self, node: FileNode, uploads: list[Upload]) -> bool:
        """Return whether this LMS added `node` to a download in which it named `uploads`."""
        return False

    def configure_sheet(self, sheet: Sheet) -> bool:
        """If `sheet` is in this LMS's format, assign the roles of its columns and return True."""
        return False

    def resembles_export(self, sheet: Sheet) -> bool:
        """Return whether this LMS may have exported `sheet`, which no LMS could configure."""
        return False

    def read_internal_id(self, sheet: Sheet, row: int) -> str:
        return normalize_id(sheet.get_text(row, sheet.internal_id_column))

    def confirm_id_match(self, sheet: Sheet, row: int, name: str) -> bool:
        """Return whether the upload named `name`, which has the id of `row`, belongs to it."""
        return True

    def match_names(self, sheet: Sheet, names: list[str]) -> dict[str, RowGroups]:
        """Return the candidate rows for the `names` of this LMS's uploads that no id matched."""
        return {}


def normalize_id(text: str) -> str:
    """Remove a leading #, and the number formatting that a spreadsheet may have applied."""
    id = normalize_text(text).removeprefix("#")
    numeric = re.fullmatch(r"(\d{1,3}(?:[,. ]\d{3})+|\d+)(?:[.,]0{1,2})?", id)
    return re.sub(r"\D", "", numeric[1]) if numeric else id
