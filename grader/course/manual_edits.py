"""Manual grades and rubric items, and the append-only table of their edits."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from grader.course.database.connection import ClassDatabase

# A marker edits the first three. The grader records who has "joined" a graded group, the
# "configured" rubric items that grades rely on, and that a part was "renamed" to the edit's name.
type SubjectKind = Literal["student", "group", "rubric", "joined", "configured", "renamed"]


class Subject(NamedTuple):
    kind: SubjectKind
    part_id: str
    name: str  # a student id in decimal, a group key, or the name of a rubric item


class JudgedWork(Struct, frozen=True, omit_defaults=True):
    """The work of one student that a manual grade judged."""

    submission_digest: str  # of all their graded files
    part_digest: str = ""  # of the part's code or answer; empty if the part is the whole submission
    is_failing: bool = False  # on an automatic part

    def matches(self, current: JudgedWork) -> bool:
        """Return whether a grade for this work also applies to `current`."""
        is_same_submission = self.submission_digest == current.submission_digest
        if not (self.part_digest and current.part_digest):
            return is_same_submission
        # Points for a failure do not cap a part that the student has since fixed in other code.
        is_fixed = self.is_failing and not current.is_failing and not is_same_submission
        return self.part_digest == current.part_digest and not is_fixed


class ManualGrade(Struct, frozen=True, omit_defaults=True, tag="grade"):
    score: float | None = None
    deductions: list[str] | None = None  # names of rubric items; [] means full points
    comment: str = ""
    max_score: float | None = None  # the part's points at the time, if they are known
    work: dict[int, JudgedWork] = {}  # by student id

    @property
    def is_empty(self) -> bool:
        return self.score is None and self.deductions is None and not self.comment

    def judges(self, current: JudgedWork) -> bool:
        return any(work.matches(current) for work in self.work.values())


class RubricItem(Struct, frozen=True, omit_defaults=True, tag="rubric_item"):
    text: str  # empty if the item was deleted
    points: float
    max_score: float | None  # the part's points at the time, if they are known
    # The points in config.yaml at the time, so that a later edit of config.yaml takes precedence.
    configured_points: float | None = None
    sort_index: int = 0  # orders the items that config.yaml does not list


class ManualEdit(Struct, frozen=True):
    subject: Subject
    content: ManualGrade | RubricItem | None = None  # None deletes the subject's grade
    is_undo: bool = False  # reverts the subject's last edit
    marker: str = ""
    time: str = ""  # in ISO 8601; the default is the time of saving


_COLUMNS = "kind, part_id, name, content, is_undo, marker, time"
_decode_content = msgspec.json.Decoder(ManualGrade | RubricItem | None).decode


class ManualEditTable:
    """A copy in memory of the table `manual_edits`. An edit's id is its subject's revision."""

    def __init__(self, database: ClassDatabase) -> None:
        self._database = database
        self._stacks: dict[Subject, list[tuple[int, ManualEdit]]] = {}
        self._revisions: dict[Subject, int] = {}
        self.last_edit_id = 0

    def load_new_edits(self) -> None:
        with self._database.read() as connection:
            rows = connection.execute(
                f"SELECT edit_id, {_COLUMNS} FROM manual_edits WHERE edit_id > ? ORDER BY edit_id",
                (self.last_edit_id,),
            ).fetchall()
        for edit_id, kind, part_id, name, content, is_undo, marker, time in rows:
            self.last_edit_id, subject = edit_id, Subject(kind, part_id, name)
            self._apply_edit(ManualEdit(subject, _decode_content(content), is_undo, marker, time))

    def get_current_edits(self) -> list[ManualEdit]:
        """Return the edit in effect for each subject, oldest first."""
        tops = (stack[-1] for stack in self._stacks.values() if stack)
        return [edit for _, edit in sorted(tops, key=lambda top: top[0])]

    def has_edit(self, subject: Subject) -> bool:
        return bool(self._stacks.get(subject))

    def get_revision(self, subject: Subject) -> int:
        return self._revisions.get(subject, 0)

    @contextmanager
    def begin_edits(self) -> Iterator[list[ManualEdit]]:
        """Exclude other writers, load their edits, and save those added to the list, atomically."""
        edits: list[ManualEdit] = []
        with self._database.write() as connection:
            self.load_new_edits()
            yield edits
            now = datetime.now().astimezone().isoformat(timespec="seconds")
            for edit in edits:
                content = msgspec.json.encode(edit.content).decode()
                connection.execute(
                    f"INSERT INTO manual_edits ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?)",
                    (*edit.subject, content, edit.is_undo, edit.marker, edit.time or now),
                )
        self.load_new_edits()

    def _apply_edit(self, edit: ManualEdit) -> None:
        if edit.subject.kind == "renamed":
            for old in [old for old in self._stacks if old.part_id == edit.subject.part_id]:
                new = old._replace(part_id=edit.subject.name)
                self._stacks[new] = [(n, replace(e, subject=new)) for n, e in self._stacks.pop(old)]
                self._revisions[new] = self.last_edit_id
            return
        self._revisions[edit.subject] = self.last_edit_id
        stack = self._stacks.setdefault(edit.subject, [])
        if edit.is_undo:
            del stack[-1:]
        else:
            stack.append((self.last_edit_id, edit))
