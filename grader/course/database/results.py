"""The `results` table: each student's graded versions, before any policy or manual grade."""

from collections.abc import Mapping

import msgspec

from grader.course.database.connection import ClassDatabase
from grader.course.records import StudentResult
from grader.util.hashing import add_checksum, strip_checksum

_decode_result = msgspec.msgpack.Decoder(StudentResult).decode


def load_results(database: ClassDatabase) -> dict[int, StudentResult]:
    """Return the results by `student_id`. A corrupt one is omitted, so a batch grades it again."""
    with database.read() as connection:
        rows = connection.execute("SELECT student_id, content FROM results").fetchall()
    return {
        student_id: _decode_result(content)
        for student_id, stored in rows
        if (content := strip_checksum(str(student_id), stored))
    }


def save_results(database: ClassDatabase, results: Mapping[int, StudentResult]) -> None:
    """Store `results`, and delete those of students who have no attempt."""
    rows = [
        (student_id, add_checksum(str(student_id), msgspec.msgpack.encode(result)))
        for student_id, result in results.items()
    ]
    with database.write() as connection:
        connection.executemany("REPLACE INTO results VALUES (?, ?)", rows)
        connection.execute(
            "DELETE FROM results WHERE student_id NOT IN (SELECT student_id FROM attempts)"
        )
