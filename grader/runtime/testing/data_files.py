"""Giving a run of tests the data files as it would have them at home: beside it, and writable."""

import shutil
from pathlib import Path

# Beyond these, a directory or a file is a read-only link, so that a run starts quickly.
_MAX_COPIED_ENTRIES, _MAX_COPIED_BYTES = 100, 2**20


def copy_data_files() -> None:
    """Replace the links in the working directory, so that each file is at `x` and at `data/x`."""
    if not (data_link := Path("data")).is_symlink():  # Windows has copies already
        return
    entries = sorted(Path("../data").resolve().iterdir())
    for link in [path for path in Path().iterdir() if path.is_symlink()]:
        link.unlink()
    for entry in entries:
        if entry.suffix != ".py":
            _copy_entry(entry, Path(entry.name))
    if not entries or data_link.is_file() or data_link.is_symlink():
        return
    data_link.mkdir(exist_ok=True)
    for entry in entries:
        if not (data_link / entry.name).exists():
            (data_link / entry.name).symlink_to(entry)


def _copy_entry(source: Path, target: Path) -> None:
    if source.is_file() and source.stat().st_size <= _MAX_COPIED_BYTES:
        shutil.copyfile(source, target)
    elif source.is_dir() and len(children := list(source.iterdir())) <= _MAX_COPIED_ENTRIES:
        target.mkdir()
        for child in children:
            _copy_entry(child, target / child.name)
    else:
        target.symlink_to(source)
