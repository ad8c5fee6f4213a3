"""The structs that releases 1.0.0 and 2.0.0 stored, under their field names. Never change them."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from grader.course.grade import GradeStatus
from grader.model.config import Config, NonNegativeFloat


class OldGrade(Struct, omit_defaults=True):
    """A row of the table `grades` in results.sqlite."""

    student: str
    status: GradeStatus
    max_score: float
    score: float | None = None
    automatic: float | None = None
    parts: dict[str, float] = {}
    name: str = ""
    lms: str = ""
    lms_id: str = ""
    same_as: str = ""
    note: str = ""
    diagnosis: str = ""
    protection: str = ""
    report: str = ""
    work: str = ""
    adjustments: list[str] = []
    stale: list[str] = []


class OldAttempt(Struct, omit_defaults=True):
    hand_in: str  # class/HAND_IN.msgpack holds its OldFiles
    source: str
    stamp: str = ""
    order: int = 0
    time: datetime | None = None
    marked_late: bool | None = None


class OldFiles(Struct):
    files: dict[str, bytes] = {}
    others: list[str] = []  # paths whose content was not stored
    skipped: list[str] = []
    unreadable: list[str] = []


class OldStudent(Struct, omit_defaults=True):
    """`OldRecord.attempts` is a digest of its encoding, so it must keep every field in order."""

    name: str
    label: str = ""
    lms: str = ""
    id: str = ""
    account: str = ""
    section: str = ""
    entry: str = ""
    attempts: list[OldAttempt] = []
    seen: dict[str, Any] = {}
    stray: str = ""  # why the file belongs to no student
    standing: OldGrade | None = None  # from 1.0.0, which stored no files

    @property
    def author(self) -> str:
        """The name under which marks.jsonl has the student's manual grades."""
        account = self.lms and (self.account or self.id)
        return f"{self.lms}:{account}" if account else self.label


class OldRoster(Struct):
    """class/students.json"""

    format_version: Literal[1]
    students: list[OldStudent]


class OldTiming(Struct):
    penalty: float = 0
    words: str = ""


class OldAdjustment(Struct):
    overrides: dict[str, float] = {}
    timing: OldTiming | None = None
    bonus: float = 0


class OldAnswer(Struct):
    file: str
    text: str
    digest: str
    is_cut: bool = False


class OldRecord(Struct):
    student: OldStudent  # without attempts
    status: GradeStatus
    attempts: str = ""  # a digest of the student with attempts
    same_as: str = ""
    name: str = ""  # in code/
    cause: str = ""
    notes: list[str] = []
    passed_over: bool = False
    attempt: OldAttempt | None = None
    change: OldAdjustment | None = None
    verdicts: dict[str, dict[str, Any]] = {}  # with the keys of VERDICT_FIELDS
    protection: str = ""
    homes: dict[str, str] = {}
    work: str = ""
    likeness: str = ""
    answers: dict[str, OldAnswer] = {}
    pictures: str = ""


VERDICT_FIELDS = frozendict(
    confirmed="is_mistake_confirmed",
    figures="metrics",
    printed="stdout",
    hidden="hidden_counts",
    behaviour="failure_signature",
    place="location",
    cases="case_counts",
    stood_in="substituted_parts",
    only_hidden="fails_only_hidden",
)


class OldChange(Struct):
    student: str
    why: str = ""


class OldSnapshot(Struct):
    """.cache/graded, after a checksum of 32 characters."""

    config: Config
    workspace: bytes
    fingerprint: str
    encoding: str | None
    usual_files: list[str]
    records: list[OldRecord] = []
    changes: list[OldChange] = []  # of the last batch that changed a score


class OldMark(Struct, forbid_unknown_fields=True):
    score: NonNegativeFloat | None = None
    deductions: dict[str, NonNegativeFloat] | None = None
    comment: str = ""
    # By author: the digest of their answer, or else of all their graded files.
    work: dict[str, str] = {}


class OldRubricItem(Struct, forbid_unknown_fields=True):
    text: str
    points: NonNegativeFloat
    configured: NonNegativeFloat | None = None
    place: int = 0


class OldJournalHeader(Struct):
    format_version: Literal[1]


class OldJournalEntry(Struct, forbid_unknown_fields=True):
    """A line of marks.jsonl after the header."""

    kind: Literal["student", "group", "rubric", "joined"]
    part: str
    name: str
    mark: OldMark | None = None
    item: OldRubricItem | None = None
    undo: bool = False
    time: str = ""
