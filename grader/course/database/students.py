"""The tables `students`, `aliases` and `attempts`. A student is never deleted."""

from collections.abc import Iterable
from datetime import datetime

import msgspec

from grader.course.carried_results import CarriedResult
from grader.course.database.connection import ClassDatabase
from grader.course.students import Attempt, Student

_COLUMNS = "name, label, lms, lms_id, account, section, entry_name, split_from, carried_result"


def load_students(database: ClassDatabase) -> list[Student]:
    """Return every student by `student_id`, including those whom --only-these dropped."""
    students = {}
    with database.read() as connection:
        query = f"SELECT student_id, {_COLUMNS} FROM students ORDER BY student_id"
        for student_id, *names, split_from, carried in connection.execute(query):
            student = students[student_id] = Student(*names)
            student.student_id, student.split_from = student_id, split_from
            student.carried_result = (
                msgspec.json.decode(carried, type=CarriedResult) if carried else None
            )
        for student_id, alias in connection.execute("SELECT * FROM aliases ORDER BY rowid"):
            students[student_id].aliases.append(alias)
        for row in connection.execute("SELECT * FROM attempts ORDER BY student_id, position"):
            student_id, _, is_replaced, digest, source, lms_id, number, time, late, is_partial = row
            student = students[student_id]
            (student.replaced_attempts if is_replaced else student.attempts).append(
                Attempt(
                    digest,
                    source,
                    lms_id,
                    number,
                    datetime.fromisoformat(time) if time else None,
                    None if late is None else bool(late),
                    bool(is_partial),
                )
            )
    return list(students.values())


def save_students(database: ClassDatabase, students: Iterable[Student]) -> None:
    """Insert or update `students`, and assign a `student_id` to each new one."""
    with database.write() as connection:
        for student in students:
            carried = student.carried_result
            values = (
                *(student.student_id or None, student.name, student.label, student.lms),
                *(student.id, student.account, student.section, student.entry_name),
                *(student.split_from, carried and msgspec.json.encode(carried).decode()),
            )
            (student_id,) = connection.execute(
                f"REPLACE INTO students VALUES ({', '.join('?' * len(values))}) "
                "RETURNING student_id",
                values,
            ).fetchone()
            student.student_id = student_id
            connection.executemany(
                "INSERT OR IGNORE INTO aliases VALUES (?, ?)",
                [(student_id, alias) for alias in student.aliases],
            )
            connection.execute("DELETE FROM attempts WHERE student_id = ?", [student_id])
            connection.executemany(
                "INSERT INTO attempts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                [
                    (student_id, position, position >= len(student.attempts), *_to_row(attempt))
                    for position, attempt in enumerate(student.attempts + student.replaced_attempts)
                ],
            )


def _to_row(attempt: Attempt) -> tuple[object, ...]:
    return (
        *(attempt.files_digest, attempt.source, attempt.lms_attempt_id, attempt.upload_number),
        *(attempt.time and attempt.time.isoformat(), attempt.late_flag, attempt.is_partial),
    )
