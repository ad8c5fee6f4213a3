"""The files that a batch writes into DIR: reports, graded code, and the class's files."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec
from filelock import BaseFileLock, FileLock

from grader.course.paths import (
    CACHE_DIRECTORY,
    CODE_DIRECTORY,
    REPORTS_DIRECTORY,
    sanitize_file_name,
)
from grader.util.files import get_file_signature, make_private_directory, write_atomically
from grader.util.output_manifest import OutputManifest

GRADES_FILE, CLASS_PAGE_FILE, CHANGES_FILE = "grades.csv", "index.html", "changes.txt"
MANAGED_DIRECTORIES = (REPORTS_DIRECTORY, CODE_DIRECTORY, CACHE_DIRECTORY)
_MAX_EXTENSION_LENGTH = 10
_WRITE_LOG_FILE = f"{CACHE_DIRECTORY}/written"
type FileSignatures = dict[bytes, tuple[int, int] | None]
# For one student's reports or code: the digest of their inputs, and each file's signature.
type WriteLog = dict[str, tuple[str, FileSignatures]]


class OutputDirectory:
    """A `name` parameter is always a student's label after `sanitize_file_name`."""

    def __init__(self, path: Path, force: bool) -> None:
        self.path, self._path_prefix = path, os.fsencode(path) + b"/"
        self.manifest = OutputManifest(path / ".made", force)
        self._write_log: WriteLog = {}
        self._is_log_changed = False

    def load_write_log(self) -> None:
        """The log lets a batch skip unmodified files without reading them."""
        with suppress(OSError, msgspec.DecodeError, UnicodeError):
            content = (self.path / _WRITE_LOG_FILE).read_bytes()
            self._write_log = msgspec.msgpack.decode(content, type=WriteLog)

    def require_replaceable(self) -> None:
        """Fail early if one of the class's files is the user's."""
        for file in (GRADES_FILE, CLASS_PAGE_FILE, CHANGES_FILE):
            self.manifest.require_replaceable(self.path / file)

    def write(self, file: str, content: bytes) -> None:
        self.manifest.write_file(self.path / file, content)

    def has_reports(self, name: str, inputs_digest: str) -> bool:
        """Return whether the reports were rendered from `inputs_digest` and are unmodified."""
        return self._is_current(f"{REPORTS_DIRECTORY}/{name}", inputs_digest)

    def write_reports(self, name: str, inputs_digest: str, text: str, page: str) -> WriteLog:
        """Return the entry for `merge_write_log`, which another process may call."""
        key = f"{REPORTS_DIRECTORY}/{name}"
        files = dict(zip(_list_report_files(name), (text.encode(), page.encode()), strict=True))
        write = (
            self.manifest.overwrite_file if self._is_unmodified(key) else self.manifest.write_file
        )
        return {key: (inputs_digest, self._write_files(files, write))}

    def has_code(self, name: str, files_digest: str) -> bool:
        return self._is_current(f"{CODE_DIRECTORY}/{name}", files_digest)

    def write_code(self, name: str, files_digest: str, files: dict[str, bytes]) -> WriteLog:
        make_private_directory(self.path / CODE_DIRECTORY)
        kept_files = {_get_code_path(name, path): content for path, content in files.items()}
        self._prune_directory(
            self.path / CODE_DIRECTORY / _encode_name(name),
            {self.path / file for file in kept_files},
        )
        signatures = self._write_files(kept_files, self.manifest.write_file)
        return {f"{CODE_DIRECTORY}/{name}": (files_digest, signatures)}

    def remove_stale_files(self, names: set[str]) -> None:
        """Remove the grader's files, except those of `names`."""
        kept_names = set(map(_encode_name, names))
        for file in self._list_directory(REPORTS_DIRECTORY):
            if file.rpartition(".")[0] not in kept_names:
                self.manifest.remove_file(self.path / REPORTS_DIRECTORY / file)
        for directory in self._list_directory(CODE_DIRECTORY) - kept_names:
            self._prune_directory(self.path / CODE_DIRECTORY / directory, set())
        for key in [key for key in self._write_log if key.partition("/")[2] not in names]:
            del self._write_log[key]
            self._is_log_changed = True

    def merge_write_log(self, write_log: WriteLog) -> None:
        self._write_log.update(write_log)
        self._is_log_changed |= bool(write_log)

    def save_write_log(self) -> None:
        if self._is_log_changed:
            write_atomically(self.path / _WRITE_LOG_FILE, msgspec.msgpack.encode(self._write_log))

    def _write_files(
        self, files: dict[str, bytes], write: Callable[[Path, bytes], None]
    ) -> FileSignatures:
        for file, content in files.items():
            write(self.path / file, content)
        return {
            file: get_file_signature(self._path_prefix + file) for file in map(os.fsencode, files)
        }

    def _is_current(self, key: str, inputs_digest: str) -> bool:
        return (
            key in self._write_log
            and self._write_log[key][0] == inputs_digest
            and self._is_unmodified(key)
        )

    def _is_unmodified(self, key: str) -> bool:
        if key not in self._write_log:
            return False
        for file, signature in self._write_log[key][1].items():
            if get_file_signature(self._path_prefix + file) != signature:
                return False
        return True

    def _prune_directory(self, directory: Path, kept_files: set[Path]) -> None:
        """Remove the grader's files except `kept_files`, and the directories that this empties."""
        pruned_parents: set[Path] = set()  # a directory that was empty before is the user's
        for parent, _, file_names in os.walk(directory, topdown=False):
            for path in {Path(parent, file) for file in file_names} - kept_files:
                self.manifest.remove_file(path)
                if not os.path.lexists(path):
                    pruned_parents.update(path.parents)
            if Path(parent) in pruned_parents:
                with suppress(OSError):  # it is not empty
                    os.rmdir(parent)

    def _list_directory(self, directory: str) -> set[str]:
        return set(os.listdir(self.path / directory)) if (self.path / directory).is_dir() else set()


def create_write_lock(directory: Path) -> BaseFileLock:
    """Return the lock that a batch or a review holds while it writes into `directory`."""
    make_private_directory(directory / CACHE_DIRECTORY)
    return FileLock(directory / CACHE_DIRECTORY / "writing.lock")


def _list_report_files(name: str) -> list[str]:
    return [
        f"{REPORTS_DIRECTORY}/{_encode_name(name)}.{extension}" for extension in ("txt", "html")
    ]


def _get_code_path(name: str, path: str) -> str:
    return "/".join([CODE_DIRECTORY, _encode_name(name), *_sanitize_path(path)])


def _encode_name(name: str) -> str:
    """Return a path that is UTF-8 on disk in any locale, as the class page's links assume."""
    return os.fsdecode(name.encode())


def _sanitize_path(path: str) -> list[str]:
    """Split `path` into valid names. A zip may contain both a.py and a.py/b.py; a disk cannot."""
    *directories, file = path.split("/")
    stem, extension = os.path.splitext(file)
    if not extension[1:].isalnum() or len(extension) > _MAX_EXTENSION_LENGTH:
        stem, extension = file, ""
    stem += "" if extension else "_"  # or it could equal the name of a directory
    components = [sanitize_file_name(directory.replace(".", "_")) for directory in directories]
    return [
        _encode_name(component) for component in (*components, sanitize_file_name(stem) + extension)
    ]
