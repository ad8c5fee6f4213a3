"""One read-only tree interface for directories and zips, which bounds every read."""

import io
import os
import posixpath
import re
import stat
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Literal, override
lazy import zipfile

from grader.analysis.names import is_markdown
from grader.analysis.notebook import has_code

MAX_SUBMISSION_BYTES = 100_000_000
MAX_DOWNLOAD_FILE_BYTES = 10 * MAX_SUBMISSION_BYTES  # for a file that covers a whole class
SOURCE_SUFFIXES = (".py", ".py.txt", ".ipynb", ".ipynb.txt", ".ipynb.json")
_IGNORED_NAMES = {
    "__macosx",
    "__pycache__",
    "desktop.ini",
    "node_modules",
    "site-packages",
    "thumbs.db",
}
_EMPTY_COMPONENT = re.compile(r"(?:^|(?<=/))\.?/")
# What an LMS or a browser appends to a duplicate filename: a UUID, -1 or (1).
_COPY_SUFFIX = re.compile(r"(?:-([0-9a-f]{8}-[0-9a-f-]{27})|-(\d{1,4})| ?\((\d{1,4})\))$")

type NodeKind = Literal["file", "directory", "link"]


class UnreadableSubmissionError(Exception):
    """A submission cannot be opened, exceeds a limit, or has conflicting versions of a file."""


def split_copy_suffix(name: str) -> tuple[str, int]:
    """Return `name` without its copy suffix, and the copy number, which is 0 for an original."""
    stem, extension = posixpath.splitext(name)
    if suffix := _COPY_SUFFIX.search(stem):
        return stem[: suffix.start()] + extension.lower(), int(suffix[2] or suffix[3] or 10_000)
    return stem + extension.lower(), 0


class FileNode(ABC):
    __slots__ = ("kind", "name")
    name: str
    kind: NodeKind  # a special file, such as a pipe, counts as a link

    @property
    def is_directory(self) -> bool:
        return self.kind == "directory"

    @property
    def is_zip(self) -> bool:
        return self.kind == "file" and self.name.lower().endswith(".zip")

    @property
    def is_container(self) -> bool:
        return self.is_directory or self.is_zip

    @property
    def is_hidden(self) -> bool:
        return self.name[:1] == "." and self.name != ".."

    @property
    def has_source_suffix(self) -> bool:
        return self.name.lower().endswith(SOURCE_SUFFIXES)

    @property
    def is_markdown_notebook(self) -> bool:
        if self.kind != "file" or not is_markdown(self.name):
            return False
        try:
            return has_code(self.name, self.read(MAX_SUBMISSION_BYTES))
        except UnreadableSubmissionError:  # it is then listed among the ignored files
            return False

    @property
    def may_contain_code(self) -> bool:
        return self.is_container or self.has_source_suffix or self.is_markdown_notebook

    def list_children(self, include_hidden: bool = False) -> list[FileNode]:
        """Return the children by name, without system files or, by default, dot files."""
        children = (
            child
            for child in self._scan_children()
            if not (child.name[:2] == "._" or child.name.lower() in _IGNORED_NAMES)
            and (include_hidden or not child.is_hidden)
        )
        return sorted(children, key=lambda child: child.name)

    @abstractmethod
    def read(self, max_bytes: int) -> bytes:
        """Return the content. Raise UnreadableSubmissionError if it exceeds `max_bytes`."""

    @abstractmethod
    def _scan_children(self) -> Iterable[FileNode]: ...

    def _check_size(self, size: int, max_bytes: int) -> None:
        if size > max_bytes:
            raise UnreadableSubmissionError(
                f"{self.name} takes it past the size limit of {MAX_SUBMISSION_BYTES // 10**6} MB"
            )


class DiskNode(FileNode):
    __slots__ = ("_children", "path")

    def __init__(self, path: str, name: str, kind: NodeKind) -> None:
        self.path, self.kind = path, kind
        self.name = name if name.isascii() else os.fsencode(name).decode("utf-8", "replace")
        self._children: list[FileNode] | None = None

    @override
    def read(self, max_bytes: int) -> bytes:
        try:
            with open(self.path, "rb", buffering=0) as file:
                self._check_size(os.fstat(file.fileno()).st_size, max_bytes)
                return file.read()
        except OSError as error:
            raise self._create_error(error) from None

    @override
    def _scan_children(self) -> list[FileNode]:
        if self._children is None:  # a download's directories are listed twice
            self._children = list(self._scan_directory())
        return self._children

    def _scan_directory(self) -> Iterator[FileNode]:
        try:
            with os.scandir(self.path) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        yield DiskNode(entry.path, entry.name, "directory")
                    else:
                        is_file = entry.is_file(follow_symlinks=False)
                        yield DiskNode(entry.path, entry.name, "file" if is_file else "link")
        except OSError as error:
            raise self._create_error(error) from None

    def _create_error(self, error: OSError) -> UnreadableSubmissionError:
        return UnreadableSubmissionError(f"{self.name} cannot be opened: {error.strerror}")


class ZipNode(FileNode):
    """A directory's paths are split only when it is listed, so unvisited depth costs nothing."""

    __slots__ = ("archive", "descendants", "info")

    def __init__(self, name: str, archive: zipfile.ZipFile) -> None:
        self.name, self.kind, self.archive = name, "directory", archive
        self.info: zipfile.ZipInfo | None = None
        self.descendants: list[tuple[str, zipfile.ZipInfo]] = []  # with their relative paths

    @override
    def read(self, max_bytes: int) -> bytes:
        assert self.info
        self._check_size(self.info.file_size, max_bytes)
        # zipfile decompresses the other methods without a bound.
        if self.info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise UnreadableSubmissionError(
                f"{self.name} uses an unusual compression: zip it with deflate"
            )
        try:
            with self.archive.open(self.info) as file:
                return file.read(self.info.file_size + 1)
        except Exception as error:  # zipfile and zlib raise many exception types on corrupt input
            cause = "it has a password" if self.info.flag_bits & 1 else error
            raise UnreadableSubmissionError(f"{self.name} cannot be unpacked: {cause}") from None

    @override
    def _scan_children(self) -> Iterable[FileNode]:
        children: dict[tuple[str, str], ZipNode] = {}
        for path, info in self.descendants:
            name, separator, subpath = path.partition("/")
            if not (child := children.get((name, separator))):
                child = children[name, separator] = ZipNode(name, self.archive)
            if not separator:
                child.info = info
                child.kind = "link" if stat.S_ISLNK(info.external_attr >> 16) else "file"
            elif subpath:
                child.descendants.append((subpath, info))
        return children.values()


def open_zip(name: str, file: str | IO[bytes]) -> FileNode:
    try:
        archive = zipfile.ZipFile(file)
    except Exception as error:  # zipfile raises many exception types on corrupt input
        raise UnreadableSubmissionError(f"{name} is not a readable zip: {error}") from None
    root = ZipNode(name, archive)
    for info in archive.infolist():
        path = info.filename
        if not info.flag_bits & 0x800:
            with suppress(UnicodeError):  # macOS and Linux write UTF-8 without setting this flag
                path = path.encode("cp437").decode()
        if path := _EMPTY_COMPONENT.sub("", path.replace("\\", "/")):
            root.descendants.append((path, info))
    return root


def open_path(path: Path) -> FileNode:
    """Return the node for the user's `path`, which is the only link that is ever followed."""
    real_path = path.resolve()
    return DiskNode(str(real_path), real_path.name, "directory" if path.is_dir() else "file")


def open_if_zip(node: FileNode) -> FileNode:
    """Open `node` as a directory if it is a zip. It may hold a class, so entries are unlimited."""
    if not node.is_zip:
        return node
    if isinstance(node, DiskNode):
        return open_zip(node.name, node.path)
    return open_zip(node.name, io.BytesIO(node.read(MAX_DOWNLOAD_FILE_BYTES)))
