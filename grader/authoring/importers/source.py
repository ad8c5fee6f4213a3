"""Read-only, bounded access to the assignment that is being imported."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from grader.analysis.notebook import NOTEBOOK_ERRORS, Cell, read_notebook
from grader.submissions.archives import FileNode, UnreadableSubmissionError, ZipNode, open_zip
from grader.util.errors import InputError
from grader.util.files import write_atomically

MAX_SOURCE_BYTES = 500_000_000
MAX_FILE_COUNT = 20_000
MAX_PATH_DEPTH = 30
_SYSTEM_NAMES = {"__pycache__", "__MACOSX", "Thumbs.db", "desktop.ini", ".DS_Store", ".venv"}
_SYSTEM_PREFIXES = ("._", ".git", ".ipynb_checkpoints", ".pytest_cache")


@dataclass
class ImportSource:
    path: Path  # a file or a directory; a zip has been extracted
    name: str  # the stem of what the user named
    solution: Path | None = None
    omissions: list[str] = field(default_factory=list)  # the files that `read_tree` skipped
    _sizes: dict[Path, int] = field(default_factory=dict)  # of the files read so far

    @property
    def directory(self) -> Path:
        return self.path if self.path.is_dir() else self.path.parent

    def read_file(self, path: Path) -> bytes:
        """Return the content of `path`, which counts towards the size limits."""
        if not path.is_file():
            raise InputError(f"{path} is missing, or is not a regular file.")
        self._sizes[path] = path.stat().st_size
        _require_within_limits(self.name, len(self._sizes), sum(self._sizes.values()))
        return path.read_bytes()

    def read_tree(self, path: Path) -> dict[str, bytes]:
        """Return the files under `path` by relative path, or the file `path` by its name."""
        base = path if path.is_dir() else path.parent
        files = self._walk_files(path, ancestors=())
        return {file.relative_to(base).as_posix(): self.read_file(file) for file in files}

    def list_notebooks(self) -> list[Path]:
        paths = sorted(self.path.iterdir()) if self.path.is_dir() else [self.path]
        return [path for path in paths if path.suffix == ".ipynb" and path.name[0] != "."]

    def read_notebook(self, path: Path) -> list[Cell]:
        try:
            return read_notebook(self.read_file(path))
        except NOTEBOOK_ERRORS as error:
            raise InputError(f"{path.name} is not a valid notebook: {error}") from None

    def _walk_files(self, path: Path, ancestors: tuple[Path, ...]) -> Iterator[Path]:
        target = path.resolve()
        roots = [root for root in (self.directory, self.solution) if root]
        if not any(map(target.is_relative_to, roots)):
            self._record_omission(path, "it lies outside the assignment's directory")
        elif target in ancestors:
            self._record_omission(path, "it is a link to a directory that contains it")
        elif target.is_file():
            yield path
        elif not target.is_dir():
            self._record_omission(path, "it is missing, or is not a regular file")
        else:
            for child in sorted(path.iterdir()):
                if child.name in _SYSTEM_NAMES or child.name.startswith(_SYSTEM_PREFIXES):
                    continue
                if child.name[0] == ".":
                    self._record_omission(child, "its name starts with a dot")
                else:
                    yield from self._walk_files(child, (*ancestors, target))

    def _record_omission(self, path: Path, reason: str) -> None:
        self.omissions.append(f"{os.path.relpath(path, self.directory)} was not copied: {reason}.")


@contextmanager
def open_source(path: Path, solution: Path | None = None) -> Iterator[ImportSource]:
    """Open the user's `path` and `solution`, extracting a zip into a temporary directory."""
    omissions: list[str] = []
    with tempfile.TemporaryDirectory(prefix="grader-import-") as name:
        temporary = Path(name).resolve()
        yield ImportSource(
            _open_path(path, temporary / "source", omissions),
            path.resolve().name if path.is_dir() else path.stem,
            _open_path(solution, temporary / "solution", omissions) if solution else None,
            omissions,
        )


def _open_path(path: Path, extraction_directory: Path, omissions: list[str]) -> Path:
    if not (path.is_dir() or path.is_file()):
        raise InputError(f"{path} does not exist, or is neither a file nor a directory.")
    if path.is_dir() or path.suffix.lower() != ".zip":
        return path.resolve()
    try:
        with path.open("rb") as file:
            root = open_zip(path.name, file)
            assert isinstance(root, ZipNode)
            sizes = [entry.file_size for _, entry in root.descendants]
            _require_within_limits(path.name, len(sizes), sum(sizes))
            while len(children := root.list_children()) == 1 and children[0].is_directory:
                root = children[0]
            extraction_directory.mkdir()
            for name, node in _walk_zip(root, ()):
                if node.kind == "file":
                    write_atomically(extraction_directory / name, node.read(MAX_SOURCE_BYTES))
                else:
                    omissions.append(f"{name} was not copied: it is a link in a zip.")
    except UnreadableSubmissionError as error:
        raise InputError(f"{error}.") from None
    return extraction_directory


def _walk_zip(directory: FileNode, parents: tuple[str, ...]) -> Iterator[tuple[str, FileNode]]:
    for child in directory.list_children(include_hidden=True):
        name = "/".join((*parents, child.name))
        require_safe_path(name)
        if child.is_directory:
            yield from _walk_zip(child, (*parents, child.name))
        else:
            yield name, child


def require_safe_path(name: str) -> None:
    """Raise InputError unless `name` stays inside the directory that it is joined to."""
    path = Path(name)
    if path.anchor or ".." in path.parts or not 0 < len(path.parts) <= MAX_PATH_DEPTH:
        raise InputError(
            f"Cannot import {name!r}: expected a relative path without '..', at most "
            f"{MAX_PATH_DEPTH} levels deep."
        )


def _require_within_limits(name: str, file_count: int, byte_count: int) -> None:
    if file_count > MAX_FILE_COUNT or byte_count > MAX_SOURCE_BYTES:
        raise InputError(
            f"{name} exceeds the limit of {MAX_SOURCE_BYTES // 10**6} MB or "
            f"{MAX_FILE_COUNT:,} files for an import."
        )
