"""Verdicts and reports. Everything here may be shown to the student."""

from functools import lru_cache
from typing import Literal

from msgspec import Struct

from grader.model.results import SourceLocation

# "unchecked": in a self-check, a part that has only hidden cases runs without an error.
VerdictStatus = Literal[
    "passed", "failed", "not_started", "error", "timeout", "manual", "unchecked"
]
ScoreSource = Literal["grader", "marker", "override"]


class MetricResult(Struct, frozen=True):
    label: str
    expected: str
    actual: str
    passed: bool


class TestScore(Struct, frozen=True):
    """The sums over a part's tests from which its credit follows, whatever the part's points."""

    earned_points: float  # of the tests that have points of their own
    own_points: float | None  # None if no test has any
    earned_shares: float  # of the other tests, each of which has one share
    share_count: int
    lowest_fraction: float


class Verdict(Struct, frozen=True, omit_defaults=True):
    """A part's status and feedback, without points. Hidden cases contribute only counts."""

    status: VerdictStatus
    feedback: str = ""
    mistake: str | None = None
    is_mistake_confirmed: bool = False  # `mistake` is the only fault, on hidden cases too
    blocked_by: tuple[str, ...] = ()
    metrics: tuple[MetricResult, ...] = ()
    advice: tuple[str, ...] = ()
    stdout: str = ""
    hidden_counts: tuple[int, int] | None = None  # (passed, total)
    failure_signature: str = ""  # equal for submissions that fail in the same way
    location: SourceLocation | None = None  # the student's faulty line
    case_counts: tuple[int, int] | None = None  # (passed, total), if `scoring` is per_case
    substituted_parts: tuple[str, ...] = ()  # failed dependencies that the reference replaced
    fails_only_hidden: bool = False  # every public case passes
    result_digest: str = ""  # of the returned values, if the status is "unchecked"
    credit: float | None = None  # the fraction of the points, if the code cannot be run again
    test_score: TestScore | None = None  # of a part with tests that did not pass

    @property
    def failed(self) -> bool:
        return self.status not in ("passed", "manual", "unchecked")


class SubmissionResult(Struct, frozen=True):
    """The verdicts of one submission, by part id."""

    verdicts: dict[str, Verdict]
    isolation: str
    notes: list[str] = []
    picture_values: dict[str, list[bytes | None]] = {}  # by part id, the public values to render
    missing_packages: list[str] = []  # those that the code failed to import
    definition_paths: dict[str, str] = {}  # by id, the chosen file if several have the definition


class ManualScore(Struct, frozen=True, omit_defaults=True):
    """A manual grade as it applies to one student and one part."""

    score: float | None = None  # None keeps the automatic score
    deductions: tuple[tuple[str, float], ...] = ()
    comment: str = ""
    is_stale: bool = False  # the submission changed after it was graded


class SlipDays(Struct, frozen=True):
    """A student's budget of free late days for the term."""

    total: int
    used_earlier: int = 0
    used: int = 0  # on this assignment

    @property
    def remaining(self) -> int:
        return max(0, self.total - self.used_earlier - self.used)

    @property
    def summary(self) -> str:
        return (
            f"{self.used} used here, {self.used_earlier} used earlier, "
            f"{self.remaining} of {self.total} left"
        )


class Lateness(Struct, frozen=True, omit_defaults=True):
    """A submission's time relative to its deadline, and the penalty."""

    penalty: float = 0  # a fraction of the score
    description: str = ""
    submitted_at: str = ""
    due_at: str = ""
    has_extension: bool = False
    extension: str = ""  # "of 2 days", or "until" and a time
    slip_days: SlipDays | None = None


class PartReport(Struct, frozen=True):
    id: str
    name: str
    score: float
    automatic_score: float
    max_score: float
    verdict: Verdict
    set_by: ScoreSource = "grader"
    manual_score: ManualScore = ManualScore()
    is_extra_credit: bool = False
    credit: float = 0  # `automatic_score` as an unrounded fraction of `max_score`

    @property
    def passed(self) -> bool:
        return self.verdict.status == "passed"

    @property
    def is_manual(self) -> bool:
        return self.verdict.status == "manual"

    @property
    def is_unchecked(self) -> bool:
        return self.verdict.status == "unchecked"

    @property
    def failed(self) -> bool:
        return self.verdict.failed

    @property
    def needs_manual_grade(self) -> bool:
        return self.is_manual and self.set_by == "grader"

    @property
    def is_pending(self) -> bool:
        """Whether the score is not known yet, which keeps the part out of the total."""
        return self.is_unchecked or self.needs_manual_grade

    @property
    def deductions(self) -> tuple[tuple[str, float], ...]:
        """The rubric items that explain the score. An override has none."""
        return self.manual_score.deductions if self.set_by != "override" else ()

    @property
    def loses_points(self) -> bool:
        """Whether the final score is below the maximum, regardless of the verdict."""
        return self.score < self.max_score and not self.is_pending


class Report(Struct, frozen=True):
    title: str
    parts: list[PartReport]
    score: float  # provisional while a part needs a manual grade
    automatic_score: float  # before manual grades, overrides and lateness
    max_score: float
    notes: list[str]
    adjustments: list[str]
    comment: str = ""
    lateness: Lateness = Lateness()
    late_deduction: float = 0
    bonus: float = 0
    is_final: bool = False  # false for a self-check
    omitted_part_count: int = 0  # parts that were not selected
    instructions_path: str = ""
    warnings: list[str] = []  # shown first: how the handed-in file differs from what was checked

    @property
    def full_marks(self) -> bool:
        """Whether every required part that is graded automatically passes."""
        return not any(part.failed or part.is_unchecked for part in self.required_parts)

    @property
    def required_parts(self) -> list[PartReport]:
        """The parts that make up `max_score`. Extra credit is one only if the user selected it."""
        return [part for part in self.parts if self.omitted_part_count or not part.is_extra_credit]

    @property
    def graded_max_score(self) -> float:
        """`max_score` without the parts whose score is pending."""
        return sum(part.max_score for part in self.required_parts if not part.is_pending)

    @property
    def subtotal(self) -> float:
        return round(sum(part.score for part in self.parts), 2)

    @property
    def pending_summary(self) -> str:
        """The points that the total leaves out, as in "5 more not checked", or "" if none."""
        points_by_label = {
            "not checked": [part.max_score for part in self.parts if part.is_unchecked],
            "by hand": [part.max_score for part in self.parts if part.needs_manual_grade],
        }
        return ", ".join(
            f"{format_points(sum(points))} more {label}"
            for label, points in points_by_label.items()
            if points
        )

    @property
    def needs_manual_grade(self) -> bool:
        """Whether the total waits for a mark. A part without points cannot change it."""
        return any(part.needs_manual_grade and part.max_score for part in self.parts)


@lru_cache(4096)  # a class has few distinct scores
def format_points(score: float) -> str:
    return f"{score:z.2f}".rstrip("0").rstrip(".")
