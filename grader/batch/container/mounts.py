"""The container's directory layout, and its mapping to the host's paths.

Mount points are fixed, since a host's path may be invalid in Linux or shadow a system directory.
"""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath

from grader.course.overrides import OVERRIDES_FILE
from grader.course.paths import CACHE_DIRECTORY
from grader.model.workspace import CONFIG_FILE
from grader.util.files import make_private_directory

WORKSPACE_TARGET, OUTPUT_TARGET = "/batch/workspace", "/batch/output"
_KEY_CACHE_DIRECTORY = ".grader"
KEY_CACHE_TARGET = f"{WORKSPACE_TARGET}/{_KEY_CACHE_DIRECTORY}"
LOCKS_DIRECTORY = "/batch/locks"  # not mounted, since file locks are unreliable on a bind mount
# Relative to DIR:
DATABASE_COPY_FILE = f"{CACHE_DIRECTORY}/container.sqlite"
OUTCOME_FILE = f"{CACHE_DIRECTORY}/container.json"
_WORKSPACE_ENTRIES = (CONFIG_FILE, "assignment", "data", "solutions")
_OUTPUT_ENTRIES = (OVERRIDES_FILE, CACHE_DIRECTORY)


@dataclass(frozen=True)
class Mount:
    source: PurePath  # absolute, on the host
    target: str
    is_writable: bool = False

    def format_option(self) -> str:
        """Return the value of --mount. It is a CSV record, so unlike --volume it takes any path."""
        fields = ["type=bind", f"source={self.source}", f"target={self.target}"]
        record = io.StringIO()
        csv.writer(record).writerow(fields if self.is_writable else [*fields, "readonly"])
        return record.getvalue().removesuffix("\r\n")


def get_source_target(index: int, source: Path) -> str:
    """Return the mount point of `source`. It keeps its name, which layout detection reads."""
    return f"/batch/source-{index}/{source.resolve().name}".rstrip("/")


def prepare_mounts(workspace_root: Path, sources: list[Path], out: Path) -> list[Mount]:
    """Return all that a batch needs of the host, after creating the container's key cache."""
    mounts = [Mount(out.resolve(), OUTPUT_TARGET, is_writable=True)]
    mounts += [Mount(path.resolve(), get_source_target(i, path)) for i, path in enumerate(sources)]
    mounts += [
        Mount((out / name).resolve(), f"{OUTPUT_TARGET}/{name}", is_writable=True)
        for name in _OUTPUT_ENTRIES
        if _is_valid_link(out / name)
    ]
    for name in _WORKSPACE_ENTRIES:
        if (path := workspace_root / name).exists():
            mounts += [
                Mount(p.resolve(), f"{WORKSPACE_TARGET}/{p.relative_to(workspace_root).as_posix()}")
                for p in (path, *_find_links(path))
            ]
    # A key depends on the interpreter, so sharing the host's cache would evict the host's key.
    cache_directory = workspace_root / _KEY_CACHE_DIRECTORY / "container"
    with suppress(OSError):  # a read-only workspace works without the cache
        make_private_directory(cache_directory.parent)
        make_private_directory(cache_directory)
        mounts.append(Mount(cache_directory.resolve(), KEY_CACHE_TARGET, is_writable=True))
    return mounts


def translate_paths(text: str, host_paths: Mapping[str, PurePath]) -> str:
    """Replace each path in `text` that starts with a key of `host_paths` by the host's spelling."""
    targets = "|".join(map(re.escape, host_paths))
    pattern = rf"({targets})(?![\w-])(?:/(\S+))?"
    return re.sub(pattern, lambda match: str(host_paths[match[1]] / (match[2] or "")), text)


def _find_links(root: Path) -> Iterator[Path]:
    """Yield the symbolic links under `root`, whose destinations need mounts of their own."""
    for directory, subdirectories, file_names in root.walk(follow_symlinks=True):
        subdirectories[:] = [name for name in subdirectories if name[0] != "."]
        names = [name for name in subdirectories + file_names if name[0] != "."]
        yield from filter(_is_valid_link, (directory / name for name in names))


def _is_valid_link(path: Path) -> bool:
    return path.is_symlink() and path.exists()
