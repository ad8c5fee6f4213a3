"""Combine the late policy and the overrides into each student's score adjustments."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from grader.course.carried_results import CarriedResult
from grader.course.lateness import LatePolicy, SubmissionTiming
from grader.course.overrides import Override, OverrideTable
from grader.course.slip_days import EarlierClass, build_ledger
from grader.course.students import Attempt, Student
from grader.grading.scoring import ScoreAdjustments
from grader.lms.registry import get_lms
from grader.model.config import Config
from grader.model.report import Lateness

_NO_OVERRIDE = Override()


class CoursePolicy:
    def __init__(
        self,
        config: Config,
        output_directory: Path,
        students: list[Student],
        encoding: str | None,
        earlier_classes: Iterable[EarlierClass] = (),
    ) -> None:
        self._late_policy = LatePolicy(config.late) if config.late else None
        overrides = OverrideTable(output_directory, config, students, encoding)
        self._overrides, self.warnings = overrides.by_label, overrides.warnings
        self.partners = overrides.partners  # each with the label of the submitting student
        partner_labels = {partner.label for partner, _ in self.partners}
        self.independent_students = [
            student for student in students if student.label not in partner_labels
        ]
        members = [student for student in self.independent_students if not student.unmatched_reason]
        self.ledger = build_ledger(
            earlier_classes, members + [partner for partner, _ in self.partners]
        )
        self._group_overrides: dict[str, list[Override]] = defaultdict(list)  # by lms_attempt_id
        for student in self.independent_students:
            if student.label in self._overrides and get_lms(student.lms).has_shared_attempt_ids:
                for attempt_id in {attempt.lms_attempt_id for attempt in student.attempts} - {""}:
                    self._group_overrides[attempt_id].append(self._overrides[student.label])

    def compute_adjustment(
        self, student: Student, attempt: Attempt | None, carried: CarriedResult | None = None
    ) -> tuple[ScoreAdjustments, str]:
        """Return the adjustments, and a warning if the instructor must resolve the lateness."""
        override, lateness, warning = (
            self._overrides.get(student.label, _NO_OVERRIDE),
            Lateness(),
            "",
        )
        if self._late_policy:
            timing = self._build_timing(override, attempt)
            if carried and not timing.submitted and timing.late_flag is None:
                days = carried.late_days
                timing = replace(timing, late_flag=days is not None, late_days=days or 0)
            used_days, title = override.used_slip_days, None
            if used_days is None:
                used_days = self.ledger.used_days[student.label]
                title = self.ledger.ambiguous_titles.get(student.label)
            lateness, warning = self._late_policy.compute_lateness(timing, used_days)
            if title and not warning:
                warning = f"a namesake's slip days in {title} are not counted: set slip_days_used"
        scores, bonus, comment = override.part_scores, override.bonus, override.comment
        return ScoreAdjustments(scores, lateness, bonus, comment), warning

    def _build_timing(self, own: Override, attempt: Attempt | None) -> SubmissionTiming:
        """Lateness is a property of the submission, so the overrides of all its authors apply."""
        overrides = [own, *self._group_overrides.get(attempt.lms_attempt_id if attempt else "", [])]
        times = (override.submitted for override in overrides if override.submitted)
        return SubmissionTiming(
            next(times, attempt.time if attempt else None),
            attempt.late_flag if attempt else None,
            [*override.extensions for override in overrides],
            any(override.waiver for override in overrides),
        )
