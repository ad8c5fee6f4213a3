"""Upgrading an output directory in steps, any of which may be interrupted and repeated.

The database is built under another name, renamed once it is complete, and gets its final name
after the old stores have been moved aside. Until the first rename, the old stores are unchanged.
"""

import itertools
import shutil
import sys
from pathlib import Path

from filelock import FileLock, Timeout

from grader.course.database.assignment import AssignmentRecord
from grader.course.database.connection import ClassDatabase, delete_database
from grader.course.migrations.reader import (
    HISTORY_FILE,
    JOURNAL_FILE,
    ROSTER_FILE,
    SNAPSHOT_FILE,
    STORE_FILE,
    OldDirectory,
)
from grader.course.paths import CACHE_DIRECTORY, DATABASE_FILE, REPORTS_DIRECTORY
from grader.util.errors import InputError
from grader.util.files import make_private_directory
from grader.util.output_manifest import OutputManifest
lazy from grader.course.migrations.assignment import find_assignment
lazy from grader.course.migrations.converter import DirectoryConverter

BACKUP_DIRECTORY = "before-3.0.0"
_COMPLETE_FILE = f"{DATABASE_FILE}.migrated"
_MOVED_PATHS = (
    *(STORE_FILE + suffix for suffix in ("-wal", "-shm", "")),
    *("class", JOURNAL_FILE, SNAPSHOT_FILE),
)
_LOCK_TIMEOUT_SECONDS = 60


def read_old_assignment(directory: Path) -> AssignmentRecord | None:
    """Return the assignment that an upgrade of `directory` would record, and change nothing."""
    if any((directory / file).exists() for file in (DATABASE_FILE, _COMPLETE_FILE)):
        return None
    old = OldDirectory(directory)
    return find_assignment(old).record if old.students or old.journal else None


def migrate_directory(directory: Path) -> None:
    """Create the database of `directory`, if it has the stores of an earlier release."""
    files = (_COMPLETE_FILE, STORE_FILE, ROSTER_FILE, JOURNAL_FILE)
    if not any((directory / file).is_file() for file in files):
        return
    make_private_directory(directory / CACHE_DIRECTORY)
    try:  # a batch or review of 2.0.0 holds the same lock
        with FileLock(directory / CACHE_DIRECTORY / "writing.lock", _LOCK_TIMEOUT_SECONDS):
            if not (directory / DATABASE_FILE).exists():
                if not (directory / _COMPLETE_FILE).exists():
                    _build_database(directory)
                if (directory / _COMPLETE_FILE).exists():
                    _replace_stores(directory)
    except Timeout:
        raise InputError(
            f"Another run is using {directory}. Try again when it has ended."
        ) from None


def _build_database(directory: Path) -> None:
    old = OldDirectory(directory)
    if not (old.students or old.journal):
        return
    assignment, path = find_assignment(old), directory / CACHE_DIRECTORY / f"{DATABASE_FILE}.part"
    delete_database(path)
    with ClassDatabase(path, directory) as database, database.write():
        DirectoryConverter(old, assignment, database).convert_directory()

    # Release 1.0.0 kept no manifest, and its reports are the only copy of its feedback.
    reports = [
        f"{REPORTS_DIRECTORY}/{student.standing.report}.{extension}"
        for student in old.students
        if student.standing
        for extension in ("txt", "html")
    ]
    manifest = OutputManifest(directory / ".made", force=False)
    for file in [] if old.has_roster else ["grades.csv", "index.html", *reports]:
        manifest.register_file(directory / file)
    backup = directory / BACKUP_DIRECTORY
    if backup.exists():  # from an interrupted attempt, or from before the user restored a backup
        candidates = (directory / f"{BACKUP_DIRECTORY}.{number}" for number in itertools.count(1))
        backup.rename(next(path for path in candidates if not path.exists()))
    make_private_directory(backup)
    for file in ("grades.csv", HISTORY_FILE, *reports):
        if (directory / file).is_file():
            (backup / file).parent.mkdir(exist_ok=True)
            shutil.copy2(directory / file, backup / file)
    path.rename(directory / _COMPLETE_FILE)


def _replace_stores(directory: Path) -> None:
    backup = directory / BACKUP_DIRECTORY
    for name in _MOVED_PATHS:
        if (directory / name).exists():
            (backup / name).parent.mkdir(0o700, parents=True, exist_ok=True)
            (directory / name).rename(backup / name)
    (directory / _COMPLETE_FILE).rename(directory / DATABASE_FILE)
    print(
        f"Upgraded {directory}: back up {DATABASE_FILE} and overrides.csv from now on. The earlier "
        f"files are in {backup}.",
        file=sys.stderr,
    )
