"""Atomic writes, permissions, source decoding and reproducible zip files."""

import io
import os
import tokenize
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, Literal
lazy import zipfile


def write_atomically(path: Path, content: bytes, private: bool = False) -> None:
    """Replace `path` so that readers never see a partial file. `private` sets mode 0600."""
    temporary_path = f"{path}.{os.getpid()}.part"
    try:
        with open_creating_parents(temporary_path, "wb", private) as file:
            file.write(content)
        os.replace(temporary_path, path)
    except OSError as error:
        with suppress(OSError):
            os.unlink(temporary_path)
        raise OSError(error.errno, error.strerror, str(path)) from None


def open_creating_parents(
    path: Path | str, mode: Literal["wb", "ab"], private: bool = False
) -> BinaryIO:
    """Open `path` for writing. Its directory usually exists, so it is created only on failure."""
    opener = partial(os.open, mode=0o600 if private else 0o666)
    try:
        return open(path, mode, opener=opener)
    except FileNotFoundError:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        return open(path, mode, opener=opener)


def make_private_directory(path: Path) -> None:
    """Create the directory `path` with mode 0700, or restrict it if it exists."""
    path.mkdir(0o700, parents=True, exist_ok=True)
    restrict_permissions(path)


def restrict_permissions(path: Path) -> None:
    """Make `path` owner-only if it is world-accessible. Group access alone is left as it is."""
    if (mode := path.stat().st_mode) & 0o007:
        with suppress(OSError):  # another user owns it, or the file system is read-only
            path.chmod(mode & 0o700)


def detect_source_encoding(content: bytes) -> str:
    """Return the encoding that Python would use, ignoring invalid UTF-8 near the coding line."""
    lines = io.BytesIO(content[:2000].decode("utf-8", "replace").encode())
    return tokenize.detect_encoding(lines.readline)[0]


def decode_source(content: bytes) -> str:
    """Decode Python source, replacing invalid bytes: in comments, they do not affect the code."""
    try:
        text = content.decode(detect_source_encoding(content), "replace")
        text.encode()
    except SyntaxError, LookupError, UnicodeError:  # the coding line names no usable encoding
        text = content.decode("utf-8-sig", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def create_zip(files: dict[str, bytes]) -> bytes:
    """Return a reproducible zip of `files`, in which those with a shebang are executable."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for name, content in sorted(files.items()):
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3  # Unix, so that extraction applies the mode
            entry.external_attr = (0o100755 if content.startswith(b"#!") else 0o100644) << 16
            writer.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return archive.getvalue()


def get_file_signature(path: Path | bytes) -> tuple[int, int] | None:
    """Return the size and modification time of `path`, or None if it does not exist."""
    try:
        status = os.stat(path)
    except FileNotFoundError, NotADirectoryError:
        return None
    return status.st_size, status.st_mtime_ns
