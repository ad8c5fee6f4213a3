"""One student's final grade, and what the history needs to explain a change to it."""

from typing import Literal, Self

from msgspec import Struct

from grader.model.report import PartReport, SlipDays
from grader.reports.summaries import has_mistake_credit

GradeStatus = Literal[
    "graded", "needs_marking", "no_code", "unreadable", "unmatched", "grader_fault"
]


class PartBasis(Struct, frozen=True, array_like=True, gc=False):
    """The inputs of a part's score, other than those that `Grade.adjustments` describes."""

    name: str
    max_score: float
    credit: float  # the fraction of `max_score` that the verdict earns
    credited_mistake: str = ""  # the mistake whose partial credit that is
    is_extra_credit: bool = False
    deductions: tuple[tuple[str, float], ...] = ()

    @classmethod
    def from_report(cls, part: PartReport) -> Self:
        mistake = (part.verdict.mistake or "") if has_mistake_credit(part) else ""
        return cls(
            part.name, part.max_score, part.credit, mistake, part.is_extra_credit, part.deductions
        )


class Grade(Struct, frozen=True, omit_defaults=True):
    student: str
    status: GradeStatus
    max_score: float
    score: float | None = None  # None means no grade, not zero
    automatic_score: float | None = None
    part_scores: dict[str, float] = {}
    name: str = ""
    lms: str = ""
    lms_id: str = ""
    same_as: str = ""  # the label of the student whose submission this one shares
    note: str = ""
    diagnosis: str = ""  # a few lines for the LMS's feedback column
    isolation: str = ""
    report_name: str = ""  # the file name in reports/, without its extension
    work_digest: str = ""  # of the graded files
    attempt_key: str = ""  # of the graded attempt; config.yaml selects its graded files
    adjustments: list[str] = []  # why `score` differs from `automatic_score`
    stale_parts: list[str] = []  # those whose manual grade predates the current work
    student_id: int = 0  # 0 for a partner who handed in nothing
    part_bases: dict[str, PartBasis] = {}
    slip_days: SlipDays | None = None
