"""Time limits for a notebook that runs from top to bottom, separate from those of the tasks.

A statement that hangs or crashes kills the child. The next child skips that statement, so the
state that the functions see does not depend on how far it had run.
"""

from collections.abc import Callable

from msgspec.structs import replace

from grader.model.config import LimitsConfig
from grader.model.results import ExecutionError, SourceLocation, StatementEvent
from grader.sandbox.watchdog import TIMEOUT_ERROR, Watchdog

_MAX_SKIPPED_STATEMENTS = 200
_MAX_RESTARTS = 20
_TOTAL_TIMEOUT_FACTOR = 3  # times total_cpu_seconds, for all children together
_REDUCED_TIMEOUT_FACTOR = 0.1  # times cpu_seconds, once total_cpu_seconds have been charged


class NotebookTimer:
    def __init__(self, limits: LimitsConfig, scratch_directory: str) -> None:
        self.watchdog = Watchdog(limits, scratch_directory, has_total_limit=False)
        self.skipped_statements: list[StatementEvent] = []
        self._limits, self._completed_count = limits, 0

    @property
    def fatal_locations(self) -> list[SourceLocation]:
        events = self.skipped_statements
        return [event.location for event in events if event.is_fatal and event.location]

    @property
    def is_exhausted(self) -> bool:
        max_seconds = _TOTAL_TIMEOUT_FACTOR * self._limits.total_cpu_seconds
        is_over_time = self.watchdog.charged_seconds > max_seconds
        return is_over_time or len(self.fatal_locations) > _MAX_RESTARTS

    def monitor_statements(
        self, receive_event: Callable[[], StatementEvent | ExecutionError]
    ) -> ExecutionError | None:
        """Time each statement. Return None after the last, or the error that stopped the child."""
        self.skipped_statements = [event for event in self.skipped_statements if event.is_fatal]
        location, started_count = SourceLocation("", 0, ""), 0
        self.watchdog.begin_task(self._limits.cpu_seconds)
        while isinstance(event := receive_event(), StatementEvent) and not self.is_exhausted:
            if not event.location:
                return None
            if not event.skip_reason:
                location, started_count = event.location, started_count + 1
                self.watchdog.begin_task(self._get_timeout(started_count))
            elif len(self.skipped_statements) < _MAX_SKIPPED_STATEMENTS:
                self.skipped_statements.append(replace(event, is_fatal=False))
        error = event if isinstance(event, ExecutionError) else TIMEOUT_ERROR
        skip_reason = "it runs too long" if error is TIMEOUT_ERROR else error.message
        self.skipped_statements.append(StatementEvent(location, skip_reason, is_fatal=True))
        self._completed_count = max(self._completed_count, started_count - 1)
        return error

    def _get_timeout(self, statement_number: int) -> float:
        """Return the full timeout for any statement that completed in an earlier child."""
        is_over_time = self.watchdog.charged_seconds > self._limits.total_cpu_seconds
        is_reduced = is_over_time and statement_number > self._completed_count
        return self._limits.cpu_seconds * (_REDUCED_TIMEOUT_FACTOR if is_reduced else 1)
