"""Rewriting reports and grades.csv on a background thread, so that saving a grade never blocks."""

import threading

from filelock import Timeout

from grader.batch.output_directory import create_write_lock
from grader.batch.publish import publish_class
from grader.course.rows import ResultRow
from grader.review.state import ReviewState
from grader.util.errors import InputError

_POLL_SECONDS = 0.3
_SHUTDOWN_LOCK_TIMEOUT = 5


class BackgroundPublisher:
    def __init__(self, state: ReviewState) -> None:
        self.error_message = ""  # why the last write failed
        self._state = state
        self._published_rows: list[ResultRow] = []
        self._stop_event = threading.Event()
        self._thread = threading.Thread(target=self._poll_for_changes, daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Publish once more, and add the changes of this review to the history."""
        self._stop_event.set()
        self._thread.join()
        self._publish_changes(_SHUTDOWN_LOCK_TIMEOUT, is_final=True)

    def _poll_for_changes(self) -> None:
        while not self._stop_event.wait(_POLL_SECONDS):
            self._publish_changes(lock_timeout=0)

    def _publish_changes(self, lock_timeout: float, is_final: bool = False) -> None:
        state = self._state
        try:
            with create_write_lock(state.database.directory).acquire(lock_timeout):
                with state.lock:
                    state.reload_if_changed()
                    grades, load_error = state.grades, state.load_error
                command = ("review" if state.has_other_changes else "marking") if is_final else ""
                # Stale grades are not written. The batch that they need publishes when it ends.
                is_outdated = command or grades.rows is not self._published_rows
                if is_outdated and not (grades.outdated_reason or load_error):
                    publish_class(state.database, grades, command, False, self._published_rows)
                    self._published_rows = grades.rows
            self.error_message = ""
        except Timeout:
            pass  # a batch holds the lock, and applies the manual grades when it ends
        except (InputError, OSError) as error:
            self.error_message = (
                f"The marks are saved, but a batch must write them out, since: {error}"
            )
