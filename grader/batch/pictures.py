"""The images that --pictures drew, cached for when a manual grade changes a report."""

from pathlib import Path

import msgspec

from grader.course.paths import CACHE_DIRECTORY
from grader.reports.images import RenderedImage
from grader.util.files import write_atomically
from grader.util.hashing import compute_digest

_PICTURES_DIRECTORY = f"{CACHE_DIRECTORY}/pictures"
type Pictures = dict[str, list[RenderedImage]]  # by part id


def save_pictures(output_directory: Path, pictures: Pictures) -> str:
    """Cache `pictures`, and return their digest."""
    digest = compute_digest(content := msgspec.msgpack.encode(pictures))
    write_atomically(output_directory / _PICTURES_DIRECTORY / digest, content)
    return digest


def load_pictures(output_directory: Path, digest: str) -> Pictures:
    """Return no pictures if `digest` is empty, or the cache has been deleted."""
    if not (digest and (path := output_directory / _PICTURES_DIRECTORY / digest).is_file()):
        return {}
    return msgspec.msgpack.decode(path.read_bytes(), type=Pictures)


def remove_other_pictures(output_directory: Path, kept_digests: set[str]) -> None:
    for path in output_directory.glob(f"{_PICTURES_DIRECTORY}/*"):
        if path.name not in kept_digests:
            path.unlink()
