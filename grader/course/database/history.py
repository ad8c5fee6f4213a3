"""The tables `runs` and `recorded_grades`. Their writer holds the lock on DIR's rendered files."""

import msgspec

from grader.course.database.connection import ClassDatabase
from grader.course.grade import Grade
from grader.course.grade_changes import GradeChange, Run


def load_runs(database: ClassDatabase) -> list[Run]:
    """Return the history, oldest first."""
    with database.read() as connection:
        rows = connection.execute("SELECT time, command, changes FROM runs ORDER BY run_id")
        return [
            Run(time, command, msgspec.json.decode(changes, type=list[GradeChange]))
            for time, command, changes in rows
        ]


def append_run(database: ClassDatabase, run: Run) -> None:
    with database.write() as connection:
        connection.execute(
            "INSERT INTO runs VALUES (NULL, ?, ?, ?)",
            (run.time, run.command, msgspec.json.encode(run.changes).decode()),
        )


def load_recorded_grades(database: ClassDatabase) -> list[Grade]:
    """Return the grades as of the last run. They only explain changes, and decide no grade."""
    with database.read() as connection:
        row = connection.execute("SELECT content FROM recorded_grades").fetchone()
        return msgspec.json.decode(row[0], type=list[Grade]) if row else []


def save_recorded_grades(database: ClassDatabase, grades: list[Grade]) -> None:
    content = msgspec.json.encode(grades).decode()
    with database.write() as connection:
        connection.execute("REPLACE INTO recorded_grades VALUES (1, ?)", [content])
