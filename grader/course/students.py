"""A student and their attempts."""

import posixpath
from datetime import datetime

from msgspec import Struct

from grader.course.carried_results import CarriedResult
from grader.util.hashing import compute_digest


class Attempt(Struct, frozen=True, omit_defaults=True):
    files_digest: str  # of the manifest of the submitted files
    source: str  # the path of its download, relative to DIR. It identifies nothing.
    lms_attempt_id: str = ""  # unique among the student's attempts
    upload_number: int = 0  # from an LMS that numbers uploads, but provides no time
    time: datetime | None = None
    late_flag: bool | None = None
    is_partial: bool = False  # the content of some submitted files is not stored

    @property
    def source_name(self) -> str:
        return posixpath.basename(self.source)


class Student(Struct, omit_defaults=True):
    name: str  # as in the download
    label: str = ""  # unique in the class; empty while the student is not in it
    lms: str = ""
    id: str = ""  # in the LMS
    account: str = ""
    section: str = ""
    entry_name: str = ""  # of their directory or file, which distinguishes ada/ from ada.zip
    student_id: int = 0  # immutable; 0 if the student is not in the database
    aliases: list[str] = []  # former labels and names
    split_from: int | None = None  # the student_id of a namesake who once held these attempts
    attempts: list[Attempt] = []  # oldest first
    replaced_attempts: list[Attempt] = []  # never graded, but recognized in a repeated download
    carried_result: CarriedResult | None = None  # for work that came before `attempts`
    # For a file that belongs to no student:
    unmatched_reason: str = ""
    source_name: str = ""

    @property
    def has_only_carried_result(self) -> bool:
        return bool(self.carried_result and not self.attempts)

    @property
    def is_in_class(self) -> bool:
        """False once --only-these has dropped the student's work."""
        return bool(self.attempts or self.carried_result)

    @property
    def attempts_digest(self) -> str:
        return compute_digest(self.attempts)

    @property
    def has_attempt_order(self) -> bool:
        """Whether the attempts have comparable times, so that the latest is known."""
        time_kinds = {a.time and bool(a.time.tzinfo) for a in self.attempts if a.lms_attempt_id}
        return len(self.attempts) < 2 or (len(time_kinds) < 2 and None not in time_kinds)

    def add_alias(self, alias: str) -> None:
        if alias and alias not in self.aliases:
            self.aliases.append(alias)
