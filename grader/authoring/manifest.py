"""A handout's content hashes, from which `update` detects the files that a student has edited."""

import json
from contextlib import suppress
from pathlib import Path

import msgspec

from grader.analysis.notebook import extract_authored_content
from grader.util.hashing import compute_digest

MANIFEST_FILE = ".handout.json"


def compute_content_hash(path: str, content: bytes) -> str:
    """Return a hash that ignores line endings, and a notebook's outputs and metadata."""
    return compute_digest(extract_authored_content(path, content))


def build_manifest(files: dict[str, bytes]) -> bytes:
    hashes = {path: compute_content_hash(path, content) for path, content in sorted(files.items())}
    return json.dumps(hashes, indent=0).encode() + b"\n"


def read_manifest(root: Path) -> dict[str, str]:
    """Return the hashes of the handout in `root` by path, or none if its manifest is unreadable."""
    with suppress(OSError, ValueError, msgspec.DecodeError):
        return msgspec.json.decode((root / MANIFEST_FILE).read_bytes(), type=dict[str, str])
    return {}


def is_unedited(root: Path, path: str, content: bytes) -> bool:
    """Return whether the handout in `root` was released with `content` at `path`."""
    return read_manifest(root).get(path) == compute_content_hash(path, content)
