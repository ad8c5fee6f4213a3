"""`submit --watch`: a self-check after every save, with workers that stay warm."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path

from grader.analysis.names import MARKDOWN_SUFFIXES
from grader.model.report import Report, SubmissionResult
from grader.model.workspace import CONFIG_FILE, Workspace
from grader.reports.text import render_text, supports_color
from grader.sandbox.supervisor import ExecutionCancelled
from grader.student.self_check import SelfCheck, print_progress
from grader.student.working_copies import find_working_copies
from grader.submissions.archives import SOURCE_SUFFIXES
from grader.submissions.files import MAX_ENTRIES
from grader.util.errors import InputError, InternalError
from grader.util.text import escape_control_characters

_POLL_SECONDS = 0.01
_IGNORED_DIRECTORIES = ("__pycache__", "site-packages")

type FileStats = dict[str, tuple[int, ...]]


def watch_submission(
    workspace: Workspace,
    path: Path,
    part_ids: list[str] | None,
    on_result: Callable[[SelfCheck, Report, SubmissionResult], None],
    show_preview: bool,
) -> None:
    """Grade `path` whenever it or the assignment changes, until Ctrl-C.

    This polls, because an editor's atomic save replaces the inode that a notification would track.
    With `show_preview`, the scores are printed before the repair search starts.
    """

    working_copies = find_working_copies(workspace.root).values()

    def stat_files() -> tuple[FileStats, FileStats]:
        suffixes = (*SOURCE_SUFFIXES, *MARKDOWN_SUFFIXES, ".zip")
        paths = [path, *working_copies]
        return _stat_assignment(workspace, path), _stat_paths(paths, suffixes)

    def is_outdated() -> bool:
        return stat_files() != graded_stats

    def print_preview(report: Report) -> None:
        if not is_outdated():
            _clear_screen()
            print(render_text(report, use_color=supports_color(), brief=True), flush=True)
            _print_status("\nLooking for the faulty line...")

    with ExitStack() as stack, suppress(KeyboardInterrupt):
        checker = stack.enter_context(SelfCheck(workspace, part_ids, warm=True))
        checker.read_submission(path)  # an invalid path ends the command; later errors do not
        graded_stats = None
        loaded_stats: FileStats | None = _stat_assignment(workspace, path)
        while True:
            stats = stat_files()
            time.sleep(_POLL_SECONDS)
            if stats == graded_stats or stats != stat_files():  # unchanged, or still being saved
                continue
            graded_stats = stats
            try:
                if stats[0] != loaded_stats:
                    stack.close()
                    workspace = Workspace.load(workspace.root)
                    checker = stack.enter_context(SelfCheck(workspace, part_ids, warm=True))
                    loaded_stats = stats[0]
                submission = checker.read_submission(path)
                result = checker.grade_submission(
                    submission,
                    is_cancelled=is_outdated,
                    on_progress=print_progress,
                    on_preview=print_preview if show_preview else None,
                )
                if not is_outdated():
                    _clear_screen()
                    on_result(checker, checker.build_report(submission, result), result)
                    _print_status("\nWatching for saves. Ctrl-C stops.")
                    checker.prestart_children()
            except ExecutionCancelled:
                continue
            except (InputError, InternalError, FileNotFoundError) as error:
                _clear_screen()
                _print_status(f"grader: {escape_control_characters(str(error))}")
                loaded_stats = None  # reload the workspace after the next save


def _print_status(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _clear_screen() -> None:
    if sys.stdout.isatty():
        print("\x1b[H\x1b[2J", end="", flush=True)


def _stat_assignment(workspace: Workspace, submission_path: Path) -> FileStats:
    """Stat the files that a `SelfCheck` is built from."""
    config = workspace.config
    paths = [workspace.root / CONFIG_FILE, workspace.root / "data"]
    if submission_path.resolve() != workspace.solutions_directory:
        paths.append(workspace.solutions_directory)
    names = (name for name in [*config.provided, "key.json"] if name not in config.submitted_files)
    return _stat_paths([*paths, *(workspace.assignment_directory / name for name in names)], "")


def _stat_paths(paths: list[Path], suffixes: str | tuple[str, ...]) -> FileStats:
    stats: FileStats = {}
    for path in paths:
        for file in islice(_walk_files(path, suffixes), MAX_ENTRIES):
            with suppress(OSError):
                stat = os.stat(file)
                stats[file] = stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
    return stats


def _walk_files(path: Path, suffixes: str | tuple[str, ...]) -> Iterator[str]:
    if not path.is_dir():
        yield str(path)
    for directory, children, names in os.walk(path):
        children[:] = [
            name for name in children if name[0] != "." and name not in _IGNORED_DIRECTORIES
        ]
        for name in names:
            if name[0] != "." and name.lower().endswith(suffixes):
                yield f"{directory}/{name}"
