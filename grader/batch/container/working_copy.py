"""A container updates a copy of the class database, which the host then merges.

SQLite's locks do not cross a virtual machine's bind mount, so a container that wrote to the
database itself could corrupt it while a review saves a manual grade.
"""

from argparse import Namespace
from pathlib import Path

import msgspec

from grader.batch.container.launcher import run_container
from grader.batch.container.mounts import DATABASE_COPY_FILE, OUTCOME_FILE
from grader.batch.pipeline import BatchOutcome
from grader.course.database.connection import ClassDatabase, delete_database


def update_class_in_container(
    database: ClassDatabase,
    engine: str,
    image: str,
    workspace_root: Path,
    options: Namespace,
    source_paths: list[str],
) -> BatchOutcome | int:
    """Return the outcome or, if the container has reported an error, its exit status."""
    copy_path, outcome_path = options.out / DATABASE_COPY_FILE, options.out / OUTCOME_FILE
    try:
        database.copy_to(copy_path)
        if status := run_container(engine, image, workspace_root, options, source_paths):
            return status
        database.merge_batch_tables(copy_path)
        return msgspec.json.decode(outcome_path.read_bytes(), type=BatchOutcome)
    finally:
        delete_database(copy_path)
        outcome_path.unlink(missing_ok=True)
