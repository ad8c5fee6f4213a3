"""Grades submissions one at a time, in the sandbox, and times their repair searches."""

import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import psutil
from msgspec.structs import replace

from grader.authoring.key_cache import load_current_key
from grader.grading.grader import Grader
from grader.localization.localizer import FaultLocalizer
from grader.model.answer_key import AnswerKey, CaseGroup
from grader.model.report import Verdict
from grader.model.workspace import Workspace
from grader.sandbox.plan import build_execution_plan
from grader.sandbox.pool import SandboxPool, SandboxSession
from grader.sandbox.protection import require_protection
from grader.submissions.discovery import discover_submission
from grader.submissions.files import SubmissionFiles


class SearchTime(NamedTuple):
    """The total for all searches of one submission."""

    wall_seconds: float
    cpu_seconds: float


class TimedGrader(ExitStack):
    """Grades for the workspace at `root`, without its known mistakes, which preempt a search."""

    def __init__(self, root: Path) -> None:
        super().__init__()
        workspace = Workspace.load(root)
        self._key = _remove_known_mistakes(load_current_key(workspace))
        self._grader = Grader(self._key, workspace.config, workspace.assignment_directory)
        plan = build_execution_plan(self._key, workspace.config, workspace.read_data_files())
        self._pool = SandboxPool(plan, require_protection(), should_warm_up=True)
        self.callback(self._pool.close)
        search_repairs = FaultLocalizer._search_repairs

        def time_search(*arguments: Any) -> Any:
            cpu_start, wall_start = _get_cpu_seconds(), time.perf_counter()
            try:
                return search_repairs(*arguments)
            finally:
                self._wall_seconds += time.perf_counter() - wall_start
                self._cpu_seconds += _get_cpu_seconds() - cpu_start

        self.enter_context(patch.object(FaultLocalizer, "_search_repairs", time_search))

    def grade_files(self, files: dict[str, bytes]) -> tuple[list[Verdict], SearchTime]:
        """Return the verdicts of the parts that did not pass, and the time spent searching."""
        self._wall_seconds = self._cpu_seconds = 0.0
        submission = discover_submission(SubmissionFiles(files), self._key)
        with closing(SandboxSession(self._pool)) as session:
            verdicts = self._grader.grade_submission(submission, session.run).verdicts
        failures = [verdict for verdict in verdicts.values() if verdict.status != "passed"]
        return failures, SearchTime(self._wall_seconds, self._cpu_seconds)


def _remove_known_mistakes(key: AnswerKey) -> AnswerKey:
    parts = {}
    for part_id, part in key.parts.items():
        groups = {name: CaseGroup(group.cases) for name, group in part.case_groups.items()}
        parts[part_id] = replace(part, case_groups=groups)
    return replace(key, parts=parts)


def _get_cpu_seconds() -> float:
    """Return the CPU time of this process and of its descendants, running or reaped."""
    total = time.process_time()
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def format_search_times(times: list[SearchTime]) -> Iterator[str]:
    """Yield statistics of the submissions that had a search, in wall time and in CPU time."""
    searched = [search_time for search_time in times if search_time.wall_seconds]
    for index, clock in enumerate(("wall", "CPU") if len(searched) > 1 else ()):
        samples = [1000 * search_time[index] for search_time in searched]
        yield (
            f"{len(samples)} searches, {clock} time: median {statistics.median(samples):.0f} ms, "
            f"90th percentile {statistics.quantiles(samples, n=10)[-1]:.0f} ms, "
            f"maximum {max(samples):.0f} ms, total {sum(samples) / 1000:.1f} s"
        )
