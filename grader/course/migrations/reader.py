"""Reading the stores of an earlier release's output directory, without changing them."""

import codecs
import re
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from grader.course.grade_changes import GradeChange, Run
from grader.course.migrations.formats import (
    OldFiles,
    OldGrade,
    OldJournalEntry,
    OldJournalHeader,
    OldRoster,
    OldSnapshot,
    OldStudent,
)
from grader.util.errors import InputError
from grader.util.hashing import compute_digest

STORE_FILE, JOURNAL_FILE, HISTORY_FILE = "results.sqlite", "marks.jsonl", "changes.txt"
ROSTER_FILE, SNAPSHOT_FILE = "class/students.json", ".cache/graded"
_TOTAL = r"no score|not in the class|[\d.]+/[\d.]+"
_CHANGE = re.compile(rf"  (.*): ({_TOTAL}) -> ({_TOTAL})(?: \((.*)\))?")
_RUN_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d")


class OldDirectory:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.has_roster = (path / ROSTER_FILE).is_file()
        self.grades, self.is_finished = self._read_store()
        self.students = self._read_students()
        self.journal = self._read_journal()
        self.snapshot = self._read_snapshot() if self.has_roster else None

    def read_files(self, digest: str) -> OldFiles:
        path = self.path / "class" / f"{digest}.msgpack"
        if path.is_file() and compute_digest(content := path.read_bytes()) == digest:
            return msgspec.msgpack.decode(content, type=OldFiles)
        return OldFiles(unreadable=["its stored files are lost: give the batch its download again"])

    def read_text(self, file: str) -> str:
        """Return the text of `file`, or "" if it does not exist."""
        path = self.path / file
        return path.read_text("utf-8-sig", "replace") if path.is_file() else ""

    def read_history(self) -> list[Run]:
        """Parse changes.txt. Only the snapshot has reasons, and only those of the last run."""
        runs: list[Run] = []
        for line in self.read_text(HISTORY_FILE).split("\n"):
            if _RUN_TIME.fullmatch(line):
                runs.append(Run(line, "batch", []))
            elif runs and (match := _CHANGE.fullmatch(line)):
                runs[-1].changes.append(GradeChange(match[1], match[2], match[3], match[4] or ""))
        if runs and self.snapshot:
            reasons = {change.student: change.why for change in self.snapshot.changes}
            runs[-1].changes[:] = [
                msgspec.structs.replace(change, reason=reasons.get(change.student, ""))
                for change in runs[-1].changes
            ]
        return runs

    def _read_store(self) -> tuple[list[OldGrade], bool]:
        """Return the grades of the last batch that finished, and whether none has begun since."""
        if not (path := self.path / STORE_FILE).is_file():
            return [], True
        try:
            with closing(sqlite3.connect(path)) as connection:
                # This needs no shared memory for the write-ahead log, which network drives lack.
                connection.execute("PRAGMA locking_mode = EXCLUSIVE")
                if connection.execute("PRAGMA user_version").fetchone()[0] not in (1, 2):
                    return [], True
                rows = connection.execute("SELECT content FROM grades ORDER BY position")
                grades = [msgspec.json.decode(content, type=OldGrade) for (content,) in rows]
                return grades, bool(connection.execute("SELECT 1 FROM overrides").fetchone())
        except (sqlite3.DatabaseError, msgspec.DecodeError, TypeError, UnicodeError) as error:
            advice = "Delete it" if self.has_roster else "Restore it, or use another --out"
            if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_BUSY:
                advice = "Try again when the other run has ended"
            raise InputError(f"{path} cannot be read ({error}). {advice}.") from None

    def _read_students(self) -> list[OldStudent]:
        if not self.has_roster:
            return [
                OldStudent(row.name or row.student, row.student, row.lms, row.lms_id, standing=row)
                for row in self.grades
                if row.status != "unmatched"
            ]
        try:
            content = (self.path / ROSTER_FILE).read_bytes()
            return msgspec.json.decode(content, type=OldRoster).students
        except (msgspec.DecodeError, UnicodeError) as error:
            raise InputError(
                f"{self.path / ROSTER_FILE} is damaged ({error}). Restore it, or delete it and "
                "give the batch every download again."
            ) from None

    def _read_journal(self) -> list[OldJournalEntry]:
        path = self.path / JOURNAL_FILE
        content = path.read_bytes().removeprefix(codecs.BOM_UTF8) if path.is_file() else b""
        lines, entries = content.split(b"\n"), []
        for number, line in enumerate(lines, 1):
            try:
                if number == 1 and content.strip():
                    msgspec.json.decode(line, type=OldJournalHeader)
                elif line.strip():
                    entries.append(msgspec.json.decode(line, type=OldJournalEntry))
            except (msgspec.DecodeError, UnicodeError) as error:
                # A partial last line was never acknowledged to the marker.
                if not 1 < number == len(lines) or isinstance(error, msgspec.ValidationError):
                    raise InputError(
                        f"{path}, line {number}, is damaged ({error}). Repair or delete that line."
                    ) from None
        return entries

    def _read_snapshot(self) -> OldSnapshot | None:
        with suppress(FileNotFoundError, msgspec.DecodeError):
            content = memoryview((self.path / SNAPSHOT_FILE).read_bytes())
            if compute_digest(content[32:]).encode() == content[:32]:
                return msgspec.msgpack.decode(
                    content[32:], type=OldSnapshot, dec_hook=lambda cls, ratio: cls(ratio)
                )
        return None
