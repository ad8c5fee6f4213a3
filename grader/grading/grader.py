"""The entry point for grading a submission, shared by submit, batch, Gradescope and build."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from grader.evaluation.evaluator import PartEvaluator
from grader.feedback.progress import format_progress
from grader.grading.cache import ResultStorage
from grader.grading.definition_choice import choose_definitions
from grader.grading.full_run import FatalStatementLog
from grader.grading.scheduler import RunScheduler, create_combined_tasks
from grader.grading.substitution import SubstituteSelector
from grader.grading.verdict_resolver import VerdictResolver
from grader.model.answer_key import AnswerKey, CheckSpec
from grader.model.config import Config
from grader.model.report import SubmissionResult
from grader.model.request import RequestRunner, SubmissionCode
from grader.runtime.provided import create_standalone_importer
from grader.submissions.discovery import Submission
from grader.util.errors import InternalError
lazy from grader.evaluation.tests import TestEvaluator
lazy from grader.grading.suite_scheduler import SuiteScheduler


class Grader:
    """Grades submissions on `part_ids`, or by default on all automatic parts. Thread-safe."""

    def __init__(
        self,
        answer_key: AnswerKey,
        config: Config,
        provided_directory: Path,
        part_ids: Sequence[str] | None = None,
    ) -> None:
        self.answer_key = answer_key
        self.part_ids = [p.id for p in config.automatic_parts if not part_ids or p.id in part_ids]
        self.evaluators = {
            id: (TestEvaluator if part.tests else PartEvaluator)(
                id, answer_key, config, self._load_check
            )
            for id, part in answer_key.parts.items()
        }
        # In the key's order, which lists dependencies first.
        self._selected = [e for e in self.evaluators.values() if e.id in self.part_ids]
        self._combined_tasks = create_combined_tasks(self._selected)
        can_substitute = config.follow_through and answer_key.solutions
        self._substitute_selector = SubstituteSelector(answer_key) if can_substitute else None
        self._provided_importer = create_standalone_importer(
            answer_key.provided, str(provided_directory), answer_key.definitions
        )
        self._import_lock = threading.Lock()

    def grade_submission(
        self,
        submission: Submission,
        run_request: RequestRunner,
        storage: ResultStorage | None = None,
        on_progress: Callable[[str], None] | None = None,
        fatal_statements: FatalStatementLog | None = None,
    ) -> SubmissionResult:
        """Return the verdict of each selected part.

        Args:
            submission: The student's code.
            run_request: Runs a request in a child. It needs no cache of its own.
            storage: Holds the execution results. The default is a new dict.
            on_progress: Receives a provisional summary if a part times out in the combined run.
            fatal_statements: Statements that full runs skip. New ones are added to it.
        """
        scheduler = RunScheduler(
            submission, run_request, self._combined_tasks, storage, fatal_statements
        )
        code, notes = submission.code, list[str]()
        suite_scheduler = None
        if self.answer_key.test_suites:
            suite_scheduler = SuiteScheduler(self.evaluators.values(), self.part_ids, scheduler)

        def passes_public_cases(part_id: str, code: SubmissionCode) -> bool:
            if suite_scheduler and part_id in suite_scheduler.evaluators:
                return suite_scheduler.passes_public_tests(part_id, code)
            return scheduler.passes_public_cases(self.evaluators[part_id], code)

        if submission.alternatives:
            code, notes = choose_definitions(
                submission, self.answer_key, self.part_ids, passes_public_cases
            )
            scheduler.run_combined(code)
        if on_progress:
            parts = self.answer_key.parts
            evaluators = [self.evaluators[id] for id in self.part_ids if not parts[id].tests]
            if progress := format_progress(evaluators, scheduler.combined_result, code):
                on_progress(progress)
        resolver = VerdictResolver(
            self.evaluators, scheduler, self._substitute_selector, suite_scheduler
        )
        verdicts = {item.id: resolver.get_verdict(item.id) for item in self._selected}
        results = resolver.part_results
        return SubmissionResult(
            verdicts,
            scheduler.combined_result.isolation,
            notes + scheduler.format_notes(),
            {id: results[id].picture_values if id in results else [] for id in self.part_ids},
            missing_packages=scheduler.load_notes.missing_packages,
            definition_paths={id: code.definition_paths[id] for id in submission.alternatives},
        )

    def _load_check(self, check: CheckSpec) -> Callable[..., Any]:
        try:
            with self._import_lock:
                module = self._provided_importer.import_module(check.module)
                function: Callable[..., Any] = getattr(module, check.name)
        except Exception as error:
            raise InternalError(
                f"cannot import the check {check.module}.{check.name}: {error!r}"
            ) from None
        return function
