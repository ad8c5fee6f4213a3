"""nbgrader's `submitted/` directory: `<student>/<assignment>/`, for a whole course."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import override
lazy from zoneinfo import ZoneInfo

from grader.analysis.names import is_notebook, normalize_name
from grader.lms.base import Lms
from grader.lms.dates import parse_english_time
from grader.lms.uploads import Upload
from grader.submissions.archives import MAX_SUBMISSION_BYTES, FileNode, UnreadableSubmissionError
from grader.util.errors import InputError
from grader.util.files import decode_source
from grader.util.text import truncate_text

_DEFAULT_DIRECTORY = "submitted"
_TIMESTAMP_FILE = "timestamp.txt"
_MAX_TIMESTAMP_BYTES = 1000


class Nbgrader(Lms):
    name = "nbgrader"

    @property
    @override
    def title(self) -> str:
        return self.name

    @override
    def parse_directory(self, name: str, nodes: list[FileNode]) -> list[Upload]:
        """Return an upload for each student's entire directory, which `select_uploads` narrows."""
        directories = {node: _list_subdirectories(node) for node in nodes if not node.is_hidden}
        assignments: set[str] = set()
        for directory in [*subdirectories for subdirectories in directories.values()]:
            if directory.name not in assignments and _is_submission(directory, name):
                assignments.add(directory.name)
        return [
            Upload(self.name, node.name, node.name, node, account=node.name)
            for node, subdirectories in directories.items()
            if any(directory.name in assignments for directory in subdirectories)
        ]

    @override
    def select_uploads(
        self, uploads: list[Upload], title: str, is_handout_file: Callable[[FileNode], bool]
    ) -> list[Upload]:
        students = [(upload, _list_subdirectories(upload.node)) for upload in uploads]
        name = _select_assignment([*nodes for _, nodes in students], title, is_handout_file)
        return [
            *_split_upload(upload, next((node for node in nodes if node.name == name), None))
            for upload, nodes in students
        ]


def _list_children(node: FileNode | None) -> list[FileNode]:
    with suppress(UnreadableSubmissionError):  # it is reported when the submission is read
        return node.list_children() if node and node.is_directory else []
    return []


def _list_subdirectories(node: FileNode | None) -> list[FileNode]:
    return [child for child in _list_children(node) if child.is_directory]


def _is_submission(directory: FileNode, download_name: str) -> bool:
    """Return whether `directory` is one student's work on one assignment.

    Work that was collected by hand has no timestamp. Its cells have the handout's checksums, but
    so do those in any other download, so it counts only under nbgrader's own directory name.
    """
    files = [node for node in _list_children(directory) if node.kind == "file"]
    notebooks = [node for node in files if is_notebook(node.name)]
    if notebooks and any(node.name == _TIMESTAMP_FILE for node in files):
        return True
    if download_name.removesuffix(".zip") == _DEFAULT_DIRECTORY:
        with suppress(UnreadableSubmissionError):
            return any(b'"grade_id"' in node.read(MAX_SUBMISSION_BYTES) for node in notebooks)
    return False


def _select_assignment(
    directories: list[FileNode], title: str, is_handout_file: Callable[[FileNode], bool]
) -> str:
    """Return the name that equals `title`, or else the only one with a notebook of the handout."""
    names = {directory.name for directory in directories}
    names_with_handout = {
        directory.name
        for directory in directories
        if any(is_notebook(n.name) and is_handout_file(n) for n in _list_children(directory))
    }
    similar_names = {name for name in names if normalize_name(name) == normalize_name(title)}
    for candidates in (names & {title}, similar_names, names_with_handout, names):
        if len(candidates) == 1:
            return min(candidates)
    listed_names = truncate_text(", ".join(sorted(names)), 200)
    raise InputError(
        f"The students' directories hold the assignments {listed_names}. "
        f"Set title in config.yaml, which is {title!r}, to the one that this workspace grades."
    )


def _split_upload(student: Upload, directory: FileNode | None) -> list[Upload]:
    """Return an upload for each file of `student` in `directory`, or a single one without files."""
    try:
        nodes = directory.list_children() if directory else []
    except UnreadableSubmissionError:
        return [replace(student, node=directory)]
    timestamp = ""
    for node in nodes:
        if node.name == _TIMESTAMP_FILE and node.kind == "file":
            with suppress(UnreadableSubmissionError):
                timestamp = decode_source(node.read(_MAX_TIMESTAMP_BYTES)).strip()
    attempt = replace(student, node=None, time=_parse_timestamp(timestamp), attempt=timestamp)
    files = [node for node in nodes if node.name != _TIMESTAMP_FILE]
    return [replace(attempt, node=node, path=node.name) for node in files] or [attempt]


def _parse_timestamp(text: str) -> datetime | None:
    """Parse `DATE TIME [ZONE]`. Without a zone it is UTC, as `nbgrader zip_collect` writes it."""
    clock_time, _, zone = text.rpartition(" ")
    if not zone[:1].isalpha() or zone.upper() in ("AM", "PM"):
        time = parse_english_time(text)
        return time and time.replace(tzinfo=time.tzinfo or UTC)
    time = parse_english_time(clock_time)
    try:
        return time and time.replace(tzinfo=ZoneInfo(zone))
    except KeyError, ValueError, OSError:  # an abbreviation such as PDT: the course's local time
        return time
