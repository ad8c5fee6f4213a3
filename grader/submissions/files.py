"""Reading the files of one submission, within the limits on size, count and depth."""

import io
import posixpath
from collections.abc import Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase

from msgspec import Struct

from grader.analysis.names import is_source_file
from grader.submissions.archives import (
    MAX_SUBMISSION_BYTES,
    FileNode,
    UnreadableSubmissionError,
    open_zip,
    split_copy_suffix,
)

MAX_ENTRIES = 5000
MAX_DIRECTORY_DEPTH = 20
MAX_ZIP_DEPTH = 3
_MAX_READ_ERROR_COUNT = 5
_SMALL_FILE_BYTES = 1_000_000
_TOO_MANY_ENTRIES = f"it holds more than {MAX_ENTRIES:,} files and directories"
_VENV_DIRECTORIES = {"bin", "etc", "include", "lib", "lib64", "library", "scripts", "share"}
_WORKSPACE_DIRECTORIES = {"grader", "solutions", "examples", "tests", "benchmarks", "data"}


class SubmissionFiles(Struct, frozen=True):
    """The files of one attempt."""

    files: dict[str, bytes] = {}  # source files and requested files, by path
    other_files: list[str] = []  # only the paths, because they are not graded
    skip_notes: list[str] = []  # a sentence for each entry that was skipped
    read_errors: list[str] = []  # for directories and zips that might have contained work
    other_contents: dict[str, bytes] = {}  # of `other_files`, on request and within the limits


def match_requested_file(path: str, requested_files: Sequence[str]) -> str | None:
    """Return the name under which `requested_files` include `path`, ignoring case and directory."""
    name = split_copy_suffix(posixpath.basename(path))[0]
    for requested_file in requested_files:
        directory, pattern = posixpath.split(requested_file)
        if name.lower() == pattern.lower():
            return requested_file
        if fnmatchcase(name.lower(), pattern.lower()):
            return posixpath.join(directory, name)
    return None


def is_graded_file(path: str, requested_files: Sequence[str]) -> bool:
    return bool(is_source_file(path) or match_requested_file(path, requested_files))


def read_submission_files(
    uploads: Iterable[tuple[str, FileNode]],
    requested_files: Sequence[str] = (),
    keep_other_files: bool = False,
) -> SubmissionFiles:
    """Read `uploads`: files, directories or zips, each with its path in the submission.

    `requested_files` are the names and patterns under `hand_in` in config.yaml. With
    `keep_other_files`, the other files are read too, as far as the graded ones leave room.
    """
    reader = _SubmissionReader(requested_files)
    try:
        for path, node in uploads:
            reader.add_node(node, path, zip_depth=0)
    except UnreadableSubmissionError as error:
        return SubmissionFiles(read_errors=[str(error)])
    if keep_other_files:
        reader.read_other_files()
    return reader.result


class _SubmissionReader:
    def __init__(self, requested_files: Sequence[str]) -> None:
        self.result = SubmissionFiles()
        self._requested_files = requested_files
        self._other_nodes: dict[str, FileNode] = {}
        self._remaining_bytes, self._remaining_entries = MAX_SUBMISSION_BYTES, MAX_ENTRIES

    def add_node(self, node: FileNode, path: str, zip_depth: int) -> None:
        self._remaining_entries -= 1
        if self._remaining_entries < 0:
            raise UnreadableSubmissionError(_TOO_MANY_ENTRIES)
        name = path or node.name
        if node.kind == "link" or node.name == "..":
            self.result.skip_notes.append(f"{name} was skipped: it is a link or leads outside.")
        elif node.is_container:
            self._add_container(node, path, zip_depth)
        elif is_graded_file(name, self._requested_files) or node.is_markdown_notebook:
            self.result.files[name] = self._read_file(node)
        else:
            self.result.other_files.append(name)
            self._other_nodes[name] = node

    def read_other_files(self) -> None:
        """Read the small files first, so that a data set cannot displace an answer."""
        paths = self.result.other_files
        for max_bytes in (_SMALL_FILE_BYTES, MAX_SUBMISSION_BYTES):
            for path in (path for path in paths if path not in self.result.other_contents):
                with suppress(UnreadableSubmissionError):
                    content = self._other_nodes[path].read(min(max_bytes, self._remaining_bytes))
                    self.result.other_contents[path] = content
                    self._remaining_bytes -= len(content)

    def _add_container(self, node: FileNode, path: str, zip_depth: int) -> None:
        """Roll back a corrupt or oversized `node`, so that the files beside it are still graded."""
        result = self.result
        file_count, other_file_count = len(result.files), len(result.other_files)
        budget = self._remaining_bytes, self._remaining_entries
        try:
            directory = self._open_zip(node, zip_depth) if node.is_zip else node
            self._add_directory(directory, path, zip_depth + node.is_zip)
        except UnreadableSubmissionError as error:
            if len(result.read_errors) == _MAX_READ_ERROR_COUNT:
                raise
            result.read_errors.append(str(error))
            result.skip_notes.append(f"{path or node.name} was skipped: {error}.")
            while len(result.files) > file_count:
                result.files.popitem()
            del result.other_files[other_file_count:]
            self._remaining_bytes, self._remaining_entries = budget
            if node.is_zip:  # a person may be able to open it
                result.other_files.append(path or node.name)
                self._other_nodes[path or node.name] = node

    def _open_zip(self, node: FileNode, zip_depth: int) -> FileNode:
        if zip_depth == MAX_ZIP_DEPTH:
            raise UnreadableSubmissionError(f"its zips are nested more than {MAX_ZIP_DEPTH} deep")
        content = self._read_file(node)
        # Count the entry headers before parsing, which takes seconds for a million empty entries.
        if content.count(b"PK\x01\x02") > 20 * MAX_ENTRIES:
            raise UnreadableSubmissionError(_TOO_MANY_ENTRIES)
        return open_zip(node.name, io.BytesIO(content))

    def _add_directory(self, directory: FileNode, path: str, zip_depth: int) -> None:
        if path.count("/") >= MAX_DIRECTORY_DEPTH:
            raise UnreadableSubmissionError(
                f"its directories are nested more than {MAX_DIRECTORY_DEPTH} deep"
            )
        children = directory.list_children()
        names = {child.name for child in children}
        ignored_names: set[str] = set()
        if "pyvenv.cfg" in names or "conda-meta" in names:
            ignored_names |= _VENV_DIRECTORIES
        if "assignment" in names:  # a copy of the entire workspace
            ignored_names |= _WORKSPACE_DIRECTORIES
            if "solutions" in names:
                self.result.skip_notes.append(
                    "solutions/ was skipped: work belongs in assignment/."
                )
        # Plain files come first, so that a data directory cannot exhaust the limits before them.
        for child in sorted(children, key=lambda child: child.is_container):
            if child.name.lower() not in ignored_names:
                self.add_node(child, f"{path}/{child.name}" if path else child.name, zip_depth)

    def _read_file(self, node: FileNode) -> bytes:
        content = node.read(self._remaining_bytes)
        self._remaining_bytes -= len(content)
        return content
