"""Notes on the top-level statements that were skipped, and on packages that were missing."""

from collections import defaultdict

from grader.model.request import ExecutionRequest
from grader.model.results import ExecutionResult, StatementEvent
from grader.util.text import to_single_line, truncate_text

_MAX_LISTED_COUNT = 5
_MAX_REASON_LENGTH = 120
_NOTEBOOK_HOSTS = ("google", "marimo")  # installing these makes no cell work without its host


class LoadNotes:
    """Collects what went wrong while a submission's files were loaded."""

    def __init__(self) -> None:
        self._events: list[StatementEvent] = []
        self._full_run_events: list[StatementEvent] = []
        self._full_run_paths: set[str] = set()
        self._package_names: set[str] = set()

    @property
    def missing_packages(self) -> list[str]:
        names = filter(str.isidentifier, self._package_names.difference(_NOTEBOOK_HOSTS))
        return sorted(names)[:_MAX_LISTED_COUNT]

    def record_result(self, request: ExecutionRequest, result: ExecutionResult) -> None:
        """Record `result`, except for what its hidden inputs or substitutes could have reached."""
        if request.substitutes:
            return
        public = [result.task_results[task.name] for task in request.tasks if not task.is_hidden]
        events = [*task_result.skip_events for task_result in public]
        errors = [call.error for call in [*r.call_results for r in public] if call.error]
        self._package_names.update(error.missing_package for error in errors)
        self._package_names.update(e.missing_package for e in events + result.skipped_statements)
        if request.code.is_history:  # the student has seen the errors of cells, and moved on
            self._events += [e for e in events if e.location and not e.location.cell]
            return
        self._events += events
        self._full_run_events += result.skipped_statements
        if request.code.is_full_run:
            self._full_run_paths.update(request.code.scripts)

    def format_notes(self, fatal_events: list[StatementEvent]) -> list[str]:
        """Return a note for each file with skipped statements, and for each missing package."""
        # A statement may fail in a slice only for lack of the others.
        events = [
            e for e in self._events if e.location and e.location.file not in self._full_run_paths
        ]
        return _describe_skipped_statements([*fatal_events, *self._full_run_events, *events]) + [
            f"The package {name} is not installed where this was graded, and no file that was "
            "handed in has that name."
            for name in self.missing_packages
        ]


def _describe_skipped_statements(events: list[StatementEvent]) -> list[str]:
    """Return one note for each file, with the first skipped statement of each cell."""
    descriptions_by_file: dict[str, dict[int, str]] = defaultdict(dict)
    for event in sorted(events, key=lambda event: event.location.line if event.location else 0):
        if (location := event.location) and location.file:
            unit, number = ("cell", location.cell) if location.cell else ("line", location.line)
            reason = truncate_text(
                to_single_line(event.skip_reason).rstrip("."), _MAX_REASON_LENGTH
            )
            descriptions_by_file[location.file].setdefault(number, f"{unit} {number} ({reason})")
    notes = []
    for file, descriptions in sorted(descriptions_by_file.items()):
        items = [descriptions[number] for number in sorted(descriptions)]
        if omitted := items[_MAX_LISTED_COUNT:]:
            items[_MAX_LISTED_COUNT:] = [f"and {len(omitted)} more"]
        notes.append(f"{to_single_line(file)} was run, skipping {'; '.join(items)}.")
    return notes
