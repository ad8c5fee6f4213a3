"""The `assignment` table: which assignment the class is for, and the inputs of its last batch."""

import msgspec
from msgspec import Struct

from grader.course.database.connection import ClassDatabase
from grader.course.students import Student
from grader.model.config import Config


class AssignmentIdentity(Struct, frozen=True):
    title: str
    parts: dict[str, str]  # id -> name
    definitions: list[str] = []  # the ids of the graded definitions; empty if they are unknown


class AssignmentRecord(Struct, omit_defaults=True):
    """A default value means that it is unknown until the next batch."""

    class_id: str = ""  # random, and equal in copies of DIR
    identity: AssignmentIdentity | None = None
    hidden_seed: str = ""
    revision: int = 0  # incremented whenever a batch stores students or results
    is_grading: bool = False  # a batch has begun to grade, and has not stored its results
    # The inputs of the stored results:
    config: Config | None = None
    fingerprint: str = ""  # of the answer key
    evaluation_hash: str = ""  # the cache key of the verdicts
    expected_files: list[str] = []  # the file names that the assignment defines
    encoding: str | None = None  # of overrides.csv
    unmatched_files: list[Student] = []  # in the last batch's sources
    workspace_paths: list[bytes] = []  # where to look for config.yaml: relative to DIR, absolute


def load_assignment(database: ClassDatabase) -> AssignmentRecord:
    with database.read() as connection:
        row = connection.execute("SELECT content FROM assignment").fetchone()
        return msgspec.json.decode(
            row[0] if row else "{}", type=AssignmentRecord, dec_hook=lambda cls, ratio: cls(ratio)
        )


def save_assignment(database: ClassDatabase, assignment: AssignmentRecord) -> None:
    content = msgspec.json.encode(assignment, enc_hook=float).decode()
    with database.write() as connection:
        connection.execute("REPLACE INTO assignment VALUES (1, ?)", [content])
