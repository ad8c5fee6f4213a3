"""What each grade must be, computed from the documented rules. It imports nothing from grader."""

import math
from dataclasses import dataclass, field

FUNCTIONS = ("double", "negate")
PARTS = (*FUNCTIONS, "why")  # the last is manual
MINUTES_PER_DAY = 24 * 60


@dataclass(frozen=True)
class Work:
    """One part of an attempt. Equal instances stand for equal text."""

    variant: str
    is_correct: bool = False


@dataclass
class Attempt:
    work: dict[str, Work]  # by part; it lacks those that were left out or untouched
    minute: int | None = None  # counted from the start of the month


@dataclass
class Mark:
    share: float | None  # None if it is the rubric item
    judged_work: Work | None


@dataclass
class Student:
    attempts: list[Attempt] = field(default_factory=list)
    emailed_work: dict[str, Work] | None = None  # under same_as, it replaces all attempts
    marks: dict[str, Mark] = field(default_factory=dict)
    group: str = ""  # its members share an extension
    extension_days: int = 0
    extension_day: int = 0  # a dated extension, to the end of this day
    bonus: int = 0
    part_overrides: dict[str, int] = field(default_factory=dict)

    def get_work(self) -> dict[str, Work]:
        """Each part comes from the latest attempt that has it."""
        merged = {part: work for attempt in self.attempts for part, work in attempt.work.items()}
        return merged if self.emailed_work is None else self.emailed_work

    def get_minute(self) -> int | None:
        if self.emailed_work is not None:
            return None
        return [attempt for attempt in self.attempts if attempt.work][-1].minute


@dataclass
class ClassModel:
    students: dict[str, Student] = field(default_factory=dict)  # by label
    points: dict[str, int] = field(default_factory=lambda: dict.fromkeys(PARTS, 10))
    rubric_share: float = 0.2  # of the manual part, which its one rubric item costs
    has_extra_credit: bool = False  # for `negate`
    deadline_day: int | None = None  # the deadline is the end of this day
    grace_minutes: int = 0
    slip_days: int = 0

    def compute_max_score(self) -> int:
        return sum(self.points.values()) - self.has_extra_credit * self.points["negate"]

    def compute_score(self, label: str) -> float | None:
        student = self.students[label]
        scores = [self._compute_part_score(student, part) for part in PARTS]
        if None in scores:
            return None
        penalty = min(1, 0.1 * max(0, self._count_late_days(student) - self.slip_days))
        return max(0, sum(scores) * (1 - penalty) + student.bonus)

    def _compute_part_score(self, student: Student, part: str) -> float | None:
        if part in student.part_overrides:
            return student.part_overrides[part]
        work, mark = student.get_work().get(part), student.marks.get(part)
        automatic_share = float(bool(work and work.is_correct))
        if not mark:
            return automatic_share * self.points[part] if part in FUNCTIONS else None
        share = 1 - self.rubric_share if mark.share is None else mark.share
        if mark.judged_work != work:
            share = max(share, automatic_share)
        return share * self.points[part]

    def _count_late_days(self, student: Student) -> int:
        if self.deadline_day is None or (minute := student.get_minute()) is None:
            return 0
        partners = [s for s in self.students.values() if s.group and s.group == student.group]
        due_day = max(
            max(self.deadline_day + member.extension_days, member.extension_day)
            for member in [student, *partners]
        )
        late_minutes = minute - due_day * MINUTES_PER_DAY - self.grace_minutes
        return max(0, math.ceil(late_minutes / MINUTES_PER_DAY))
