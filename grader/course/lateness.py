"""Compute lateness and its penalty. An unknown submission time is reported, never guessed."""

import math
from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from grader.model.config import LateConfig
from grader.model.report import Lateness, SlipDays
from grader.util.text import format_count

_MIN_YEAR, _MAX_YEAR = 10, 9990
_DAY = timedelta(days=1)

type Extension = datetime | timedelta  # a new deadline, or a duration to add to the deadline


class SubmissionTiming(Struct, frozen=True):
    """What the download and the overrides say about the time of one submission."""

    submitted: datetime | None = None
    late_flag: bool | None = None  # from an LMS that provides no time
    extensions: list[Extension] = []  # of each member of a group
    has_waiver: bool = False
    late_days: int = 0  # from a carried result, which has no time


class LatePolicy:
    def __init__(self, config: LateConfig) -> None:
        self._config, self._grace = config, timedelta(seconds=config.grace)
        deadline, self._timezone = config.parse_deadline()
        self._deadline = self._to_course_time(deadline) if deadline else None

    def compute_lateness(
        self, timing: SubmissionTiming, used_slip_days: int = 0
    ) -> tuple[Lateness, str]:
        """Return the lateness, and a warning if the instructor must resolve something.

        `used_slip_days` is the number that the student spent on earlier assignments.
        """
        submitted = timing.submitted and self._to_course_time(timing.submitted)
        deadlines = self._list_deadlines(timing.extensions)
        is_comparable = len({not time.tzinfo for time in (submitted, *deadlines) if time}) < 2
        due = max(deadlines, default=None) if is_comparable else self._deadline
        extension = deadlines[due] if due else next(map(_format_extension, timing.extensions), "")
        budget = self._config.slip_days
        lateness = Lateness(
            submitted_at=_format_time(submitted),
            due_at=_format_time(due),
            has_extension=bool(extension),
            extension=extension,
            slip_days=None if budget is None else SlipDays(budget, used_slip_days),
        )
        if submitted and not is_comparable:
            warning = "set late.timezone, so that its time can meet the deadline"
        elif submitted and due:
            lateness, warning = self._apply_delay(lateness, submitted - due, timing.has_waiver), ""
        elif timing.late_days:
            lateness = self._apply_late_days(lateness, timing.late_days, timing.has_waiver)
            advice = "its time is not stored: a new extension needs it under submitted"
            warning = advice if extension else ""
        elif timing.late_flag is None:
            cause = "set late.deadline" if submitted else "the download gives no clear time"
            warning = f"lateness is unknown, so no penalty applies: {cause}"
        elif timing.late_flag:
            lateness, warning = self._apply_late_flag(lateness)
        else:
            warning = ""
        return (_waive_penalty(lateness), "") if timing.has_waiver else (lateness, warning)

    def _list_deadlines(self, extensions: list[Extension]) -> dict[datetime, str]:
        """Return each deadline that applies, with the description of its extension."""
        deadlines = {}
        for extension in extensions:
            if isinstance(extension, datetime):
                due = self._to_course_time(extension)
                deadlines[due] = _format_extension(due)
            elif self._deadline:
                deadlines[self._deadline + extension] = _format_extension(extension)
        return deadlines | {self._deadline: ""} if self._deadline else deadlines

    def _apply_delay(self, lateness: Lateness, delay: timedelta, has_waiver: bool) -> Lateness:
        if delay <= timedelta():
            return lateness
        if delay <= self._grace:
            return replace(lateness, description="Late, but within the grace period")
        return self._apply_late_days(lateness, math.ceil((delay - self._grace) / _DAY), has_waiver)

    def _apply_late_days(self, lateness: Lateness, days: int, has_waiver: bool) -> Lateness:
        slip_days = lateness.slip_days
        description = f"{format_count(days, 'day')} late"
        if slip_days and slip_days.remaining and not has_waiver:
            slip_days = replace(slip_days, used=min(days, slip_days.remaining))
            description += f", with {format_count(slip_days.used, 'slip day')} used"
            days -= slip_days.used
        penalty = self._compute_penalty(days) if days else 0
        return replace(lateness, penalty=penalty, description=description, slip_days=slip_days)

    def _apply_late_flag(self, lateness: Lateness) -> tuple[Lateness, str]:
        """Apply the flat penalty, unless the unknown delay might be excused."""
        excuses = {
            "an extension": lateness.has_extension,
            "slip days": lateness.slip_days and lateness.slip_days.remaining,
            "a grace period": self._grace,
        }
        if excuse := next((name for name, applies in excuses.items() if applies), None):
            return lateness, f"marked late, with {excuse} but no time: no penalty applies"
        warning = "marked late, but not by how long: per_day is not applied"
        lateness = replace(lateness, penalty=self._compute_penalty(0), description="Marked late")
        return lateness, warning if self._config.per_day else ""

    def _compute_penalty(self, days: int) -> float:
        config = self._config
        return float(min(config.max_penalty, config.penalty + days * config.per_day))

    def _to_course_time(self, time: datetime) -> datetime:
        """Convert to naive local time, so that a day of 23 or 25 hours counts as one day."""
        # Users write the year 9999 for "never", which an extension or an offset would overflow.
        if not _MIN_YEAR <= time.year <= _MAX_YEAR:
            time = datetime(min(max(time.year, _MIN_YEAR), _MAX_YEAR), 12, 31, tzinfo=time.tzinfo)
        if time.tzinfo and self._timezone:
            time = time.astimezone(self._timezone).replace(tzinfo=None)
        return time.replace(microsecond=0)


def _waive_penalty(lateness: Lateness) -> Lateness:
    suffix = ", but the penalty is waived" if lateness.penalty else ""
    return replace(lateness, penalty=0, description=lateness.description + suffix)


def _format_extension(extension: Extension) -> str:
    if isinstance(extension, datetime):
        return f"until {_format_time(extension)}"
    if extension % _DAY:
        return f"of {format_count(round(extension / timedelta(hours=1), 2), 'hour')}"
    return f"of {format_count(extension.days, 'day')}" if extension else ""


def _format_time(time: datetime | None) -> str:
    return f"{time.day} {time:%b %Y, %H:%M %z}".rstrip() if time else ""
