"""The rule for every output file: overwrite only what the grader itself wrote."""

import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import Self

lazy import platformdirs

from grader.util.errors import InputError
from grader.util.files import open_creating_parents, write_atomically
from grader.util.hashing import compute_digest


class OutputManifest:
    """The digests of the files that the grader wrote. An edited file belongs to the user."""

    def __init__(self, manifest_path: Path, force: bool) -> None:
        self._manifest_path, self._force = manifest_path, force
        self._digests: set[str] = set()
        self._read_manifest()

    @classmethod
    def load_user_manifest(cls, force: bool) -> Self:
        """Load the per-user manifest, for single files that any workspace may write anywhere."""
        return cls(platformdirs.user_state_path("ml-lab-grader", False) / "made.txt", force)

    def require_replaceable(self, path: Path) -> None:
        self._require_registered(path, _read_existing(path))

    def write_file(self, path: Path, content: bytes, private: bool = False) -> None:
        existing = _read_existing(path)
        if existing != content:
            self._require_registered(path, existing)
        self._register_content(path, content)  # first, so that a kill leaves no unregistered file
        if existing != content:
            write_atomically(path, content, private)

    def overwrite_file(self, path: Path, content: bytes) -> None:
        """Like `write_file`, for a text file that the caller knows to be as the grader wrote it.

        It reuses the file's blocks: on some file systems, freeing them takes 50 times as long.
        """
        status = path.lstat()
        if not (stat.S_ISREG(status.st_mode) and status.st_nlink == 1 and os.access(path, os.W_OK)):
            self.write_file(path, content)  # a hard link may be a backup
            return
        padded = content.ljust(status.st_size)  # what a kill before the truncation leaves
        self._register_content(path, *{content, padded})
        with open(path, "r+b") as file:
            try:
                file.write(padded)
                file.truncate(len(content))
            except OSError as error:
                path.unlink()
                raise OSError(error.errno, error.strerror, str(path)) from None

    def remove_file(self, path: Path) -> None:
        """Delete `path` only if the grader wrote it."""
        if path.is_file() and _compute_file_digest(path, path.read_bytes()) in self._digests:
            path.unlink()

    def register_file(self, path: Path) -> None:
        if path.is_file():
            self._register_content(path, path.read_bytes())

    def _read_manifest(self) -> None:
        with suppress(OSError):
            self._digests.update(self._manifest_path.read_text("ascii", "replace").split())

    def _require_registered(self, path: Path, existing: bytes | None) -> None:
        if not existing or self._force:
            return
        if (digest := _compute_file_digest(path, existing)) not in self._digests:
            self._read_manifest()  # another grader process may have registered it since
        if digest not in self._digests:
            raise InputError(
                f"{path} would be overwritten, and it is not as the grader made it. Move it, "
                "write somewhere else, or pass --force."
            )

    def _register_content(self, path: Path, *contents: bytes) -> None:
        if digests := {_compute_file_digest(path, content) for content in contents} - self._digests:
            self._digests |= digests
            # If this fails, overwriting the file later requires --force.
            with suppress(OSError), open_creating_parents(self._manifest_path, "ab") as manifest:
                manifest.write("".join(f"\n{digest}" for digest in digests).encode())


def _compute_file_digest(path: Path, content: bytes) -> str:
    return compute_digest(os.fsencode(path.name), content)


def _read_existing(path: Path) -> bytes | None:
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise InputError(f"{path} cannot be written: it exists, and is not a regular file.")
        return path.read_bytes()
    except FileNotFoundError:
        return None
