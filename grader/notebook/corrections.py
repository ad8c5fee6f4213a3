"""Applying a corrected handout whose zip lies beside the notebook."""

import zipfile
from contextlib import suppress
from pathlib import Path

from grader.notebook.commands import run_grader
from grader.notebook.environment import ROOT
from grader.notebook.saved import notebook

_MANIFEST_FILE = ".handout.json"
# The checksum of each zip that was considered, so that an older one never undoes a correction.
_SEEN_ZIPS = ROOT / ".seen-handouts"


def apply_new_zip() -> bool:
    """Update from the latest zip that is new beside the notebook. Return whether there was one."""
    checksums = _find_handout_zips()
    if _SEEN_ZIPS.exists():
        seen = set(_SEEN_ZIPS.read_text("ascii", "replace").split())
    else:
        manifest = ROOT / _MANIFEST_FILE
        unzip_time = manifest.stat().st_mtime if manifest.exists() else 0
        seen = {checksums[path] for path in checksums if path.stat().st_mtime <= unzip_time}
    new_paths = [path for path in checksums if checksums[path] not in seen]
    if new_paths:
        path = max(new_paths, key=lambda path: path.stat().st_mtime)
        print(f"Updating from {path.name}.", flush=True)
        run_grader("update", str(path))
    if checksums:
        _SEEN_ZIPS.write_text("\n".join(sorted({*seen, *checksums.values()})), "ascii")
    return bool(new_paths)


def report_other_edition(edition: str) -> None:
    """Print where the handout's notebook is, unless it has this `edition`."""
    path = ROOT / "assignment" / notebook.handout_name
    with suppress(OSError):
        if edition.encode() not in path.read_bytes():
            print(f"The handout has another version of this notebook. Compare yours with {path}")


def _find_handout_zips() -> dict[Path, str]:
    """Return the checksum of the manifest in each zip of this notebook's handout."""
    checksums = {}
    suffix = f"assignment/{notebook.handout_name}"
    for path in notebook.directory.glob("[!.]*.zip", case_sensitive=False):
        try:
            with zipfile.ZipFile(path) as archive:
                members = {member.filename: member for member in archive.infolist()}
        except (zipfile.BadZipFile, OSError):
            print(f"{path.name} is not a readable zip. If it is a handout, upload it again.")
            continue
        for prefix in (name.removesuffix(suffix) for name in members if name.endswith(suffix)):
            if manifest := members.get(prefix + _MANIFEST_FILE):
                checksums[path] = str(manifest.CRC)
    return checksums
