"""Grading on the public cases, for submit, --watch, pytest and the notebook check."""

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from grader.analysis.names import is_markdown, is_source_file
from grader.authoring.key_cache import load_current_key
from grader.grading.definition_choice import find_related_parts
from grader.grading.scoring import build_report
from grader.model.answer_key import AnswerKey
from grader.model.report import Report, SubmissionResult
from grader.model.request import ExecutionRequest
from grader.model.results import ExecutionResult
from grader.model.workspace import Workspace
from grader.sandbox.plan import build_execution_plan
from grader.sandbox.pool import SandboxPool
from grader.sandbox.protection import detect_protection
from grader.student.local_resources import describe_edited_inputs, describe_unlisted_imports
from grader.student.parallel_session import ParallelSession
from grader.student.working_copies import list_uploads
from grader.submissions.archives import UnreadableSubmissionError
from grader.submissions.discovery import Submission, discover_submission
from grader.submissions.files import read_submission_files
from grader.util.errors import InputError

# These import NumPy, which must wait until the workers have been started.
lazy from grader.grading.full_run import FatalStatementLog
lazy from grader.grading.grader import Grader

# An incorrect submission takes several runs.
_SPARE_PLOT_CHILDREN, _SPARE_NUMERIC_CHILDREN = 2, 6


def read_submission(path: Path, answer_key: AnswerKey, submitted_files: list[str]) -> Submission:
    """Read the submission at `path`. `submitted_files` is `hand_in` in config.yaml."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    is_code = is_source_file(path.name) or is_markdown(path.name)
    if path.is_file() and not (is_code or path.suffix.lower() == ".zip"):
        raise InputError(f"{path} is not a directory, a .zip, a .py or an .ipynb file.")
    try:
        files = read_submission_files(list_uploads(path), submitted_files)
        return discover_submission(files, answer_key, submitted_files)
    except UnreadableSubmissionError as error:
        raise InputError(f"{path} cannot be graded: {error}.") from None


def print_progress(message: str) -> None:
    print(message, end="\n\n", file=sys.stderr, flush=True)


class SelfCheck(ExitStack):
    """A context manager that keeps sandbox workers running for any number of checks.

    The workers import the libraries of `part_ids`, by default all automatic parts. `warm` also
    warms those libraries up, which pays off over repeated checks.
    """

    def __init__(
        self, workspace: Workspace, part_ids: Sequence[str] | None = None, warm: bool = False
    ) -> None:
        super().__init__()
        config, answer_key = workspace.config, load_current_key(workspace)
        self.workspace, self.answer_key = workspace, answer_key
        requested_ids = list(part_ids or [])
        workspace.require_known_ids("--part", requested_ids, [part.id for part in config.parts])
        if manual_ids := [p.id for p in config.parts if p.manual and p.id in requested_ids]:
            raise InputError(f"--part: {manual_ids[0]} is marked by hand, so it cannot be checked.")
        self.part_ids = [p.id for p in config.automatic_parts if not part_ids or p.id in part_ids]
        self._pools: dict[bool, SandboxPool] = {}
        data_files = workspace.read_data_files()
        self._start_pools(data_files, warm)
        self._warnings = describe_edited_inputs(workspace, data_files)
        self._get_grader = cache(self._create_grader)
        self._get_grader(tuple(self.part_ids), config.localize_faults)  # while the workers start
        # A kernel's history only grows, so its locations stay valid from one check to the next.
        self._history_fatal_statements = FatalStatementLog()

    def read_submission(self, path: Path) -> Submission:
        return read_submission(path, self.answer_key, self.workspace.config.submitted_files)

    def grade_submission(
        self,
        submission: Submission,
        part_ids: Sequence[str] | None = None,
        is_cancelled: Callable[[], bool] = lambda: False,
        on_progress: Callable[[str], None] | None = None,
        on_preview: Callable[[Report], None] | None = None,
        localize_faults: bool = True,
    ) -> SubmissionResult:
        """Grade `submission` on the public cases.

        Args:
            submission: The student's code.
            part_ids: A subset of the constructor's parts. The default is all of them.
            is_cancelled: Polled during runs. If it returns true, `ExecutionCancelled` is raised.
            on_progress: Receives a provisional summary if a part times out in the combined run.
            on_preview: Receives the report without faulty lines before the first repair search.
            localize_faults: If false, no repair search runs, whatever config.yaml says.
        """
        selection = tuple(part_ids or self.part_ids)
        storage: dict[str, ExecutionResult] = {}  # shared with the preview
        log = self._history_fatal_statements if submission.code.is_history else FatalStatementLog()
        session = ParallelSession(self.answer_key.functions, self._pools, is_cancelled)

        def run_request(request: ExecutionRequest) -> ExecutionResult:
            nonlocal on_preview
            if on_preview and request.mutation_request:
                show_preview, on_preview = on_preview, None
                preview = self._get_grader(selection, False).grade_submission(
                    submission, session.run, storage, fatal_statements=log
                )
                show_preview(self.build_report(submission, preview))
            return session.run(request)

        grader = self._get_grader(
            selection, localize_faults and self.workspace.config.localize_faults
        )
        with closing(session):
            return grader.grade_submission(submission, run_request, storage, on_progress, log)

    def build_report(self, submission: Submission, result: SubmissionResult) -> Report:
        config = self.workspace.config
        import_notes = describe_unlisted_imports(
            submission.code, self.answer_key, config.requirements
        )
        report = build_report(
            config, result.verdicts, submission.notes + result.notes + import_notes
        )
        return replace(report, warnings=self._warnings)

    def prestart_children(self) -> None:
        """Start the children for the next check, on platforms without fork."""
        for draws_plot, pool in self._pools.items():
            pool.prestart_children(_SPARE_PLOT_CHILDREN if draws_plot else _SPARE_NUMERIC_CHILDREN)

    def _start_pools(self, data_files: dict[str, bytes], warm: bool) -> None:
        parts, functions = self.answer_key.parts, self.answer_key.functions
        part_ids = find_related_parts(self.answer_key, self.part_ids)
        function_ids = {parts[id].function for id in part_ids}
        plan = build_execution_plan(self.answer_key, self.workspace.config, data_files)
        for draws_plot in {functions[id].draws_plot for id in function_ids}:
            libraries = {
                id: plan.libraries[id]
                for id in function_ids
                if functions[id].draws_plot == draws_plot
            }
            pool = SandboxPool(
                replace(plan, libraries=libraries, is_self_check=True), detect_protection(), warm
            )
            self._pools[draws_plot] = self.enter_context(closing(pool))
            pool.start()

    def _create_grader(self, part_ids: tuple[str, ...], localize_faults: bool) -> Grader:
        config = replace(self.workspace.config, localize_faults=localize_faults)
        return Grader(self.answer_key, config, self.workspace.assignment_directory, part_ids)
