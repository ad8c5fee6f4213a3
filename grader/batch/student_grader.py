"""Grading one student, from their stored files to their results."""

import threading
from functools import partial
from typing import NamedTuple

from grader.batch.cache import ExecutionCache
from grader.batch.executors import RequestExecutor
from grader.batch.hashes import InputHashes
from grader.batch.version_builder import VersionBuilder
from grader.course.database.connection import ClassDatabase
from grader.course.manual_answers import AnswerFinder
from grader.course.records import StudentResult
from grader.course.result_inputs import counts_best_attempt
from grader.course.students import Student
from grader.course.versions import SubmissionVersion, read_versions
from grader.grading.grader import Grader
from grader.model.answer_key import AnswerKey
from grader.model.report import SubmissionResult
from grader.model.request import ExecutionRequest, RequestRunner
from grader.model.results import ExecutionResult
from grader.model.workspace import Workspace
from grader.sandbox.supervisor import ExecutionCancelled
from grader.submissions.discovery import Submission
from grader.util.errors import HostLimitationError, InputError, InternalError

_MAX_CONSECUTIVE_ERRORS = 10


class StudentOutput(NamedTuple):
    student_id: int
    result: StudentResult
    was_executed: bool  # False if every result came from the cache


class StudentGrader:
    """Thread-safe, and usable in a forked process as long as it has graded nobody yet."""

    def __init__(
        self,
        database: ClassDatabase,
        cache: ExecutionCache,
        key: AnswerKey,
        workspace: Workspace,
        hashes: InputHashes,
        executor: RequestExecutor,
        picture_labels: set[str],
    ) -> None:
        self.database, self.cache, self.executor = database, cache, executor
        self._key, self._config, self._hashes = key, workspace.config, hashes
        self._picture_labels = picture_labels
        self._grader = Grader(key, workspace.config, workspace.assignment_directory)
        self._version_builder = VersionBuilder(database, key, workspace.config)
        self._answer_finder = AnswerFinder.load(workspace)
        self._io_lock = threading.Lock()
        self._consecutive_errors: list[str] = []
        self._is_closed = False

    def grade_student(self, student: Student) -> StudentOutput:
        """Grade the latest version. Earlier ones are run only under `attempt: best`."""
        with self._io_lock:
            self._raise_if_closed()
            versions = read_versions(
                self.database, student, self._key, self._config, self._answer_finder
            )
        counts_best = counts_best_attempt(self._config)
        lacks_earlier = not (counts_best or all(map(self._load_cached_result, versions[:-1])))
        if lacks_earlier:
            del versions[:-1]
        execution_count = sum(map(self._grade_version, versions))
        has_pictures = student.label in self._picture_labels
        with self._io_lock:
            self._raise_if_closed()  # a cancelled run has no result
            graded_versions = [
                self._version_builder.build_graded_version(
                    version,
                    student.carried_result,
                    has_pictures and (counts_best or version is versions[-1]),
                )
                for version in versions
            ]
        result = StudentResult(
            student.attempts_digest, self._hashes.inputs_digest, graded_versions, lacks_earlier
        )
        return StudentOutput(student.student_id, result, execution_count > 0)

    def close(self) -> None:
        """Cancel the calls of `grade_student` that are in progress, and all later ones."""
        self._is_closed = True
        self.executor.close()

    def _raise_if_closed(self) -> None:
        if self._is_closed:
            raise ExecutionCancelled

    def _load_cached_result(self, version: SubmissionVersion) -> bool:
        """Fill in `version` from the cache, and return whether nothing is left to run for it."""
        if version.result or version.status != "graded" or not version.submission:
            return True
        version.submission_hash = self._hashes.hash_submission(version.submission)
        version.result = self.cache.get_submission_result(
            version.submission_hash, self._hashes.evaluation_hash
        )
        return bool(version.result)

    def _grade_version(self, version: SubmissionVersion) -> int:
        """Fill in `version`, and return the number of requests that were not in the cache."""
        if self._load_cached_result(version):
            return 0
        assert version.submission
        result_key = version.submission_hash, self._hashes.evaluation_hash
        storage = _ExecutionStorage(self.cache, self._hashes.execution_hash)
        try:
            # Identical code runs once: the others wait here, and then find it in the cache.
            with self.cache.create_submission_lock(version.submission_hash):
                if not (result := self.cache.get_submission_result(*result_key)):
                    result = self._grade_submission(version.submission, storage)
                    self.cache.save_results(*result_key, result, storage.new_results)
        except InternalError as error:
            version.status, version.cause = "grader_fault", str(error)
            return 0
        version.result = result
        return len(storage.new_results)

    def _grade_submission(
        self, submission: Submission, storage: _ExecutionStorage
    ) -> SubmissionResult:
        try:
            with self.executor.open_session() as run_request:
                run_guarded = partial(self._run_request, run_request)
                return self._grader.grade_submission(submission, run_guarded, storage)
        except InternalError, InputError, ExecutionCancelled:
            raise
        except Exception as error:  # a bug that one student triggers must not stop the batch
            raise InternalError(f"evaluation failed with {error!r}") from None

    def _run_request(
        self, run_request: RequestRunner, request: ExecutionRequest
    ) -> ExecutionResult:
        """Call `run_request`, unless the last _MAX_CONSECUTIVE_ERRORS calls have failed."""
        self._raise_if_closed()
        if recent_errors := self._consecutive_errors[_MAX_CONSECUTIVE_ERRORS - 1 :]:
            raise InternalError(f"not run, since {recent_errors[0]}")
        try:
            result = run_request(request)
        except InputError, ExecutionCancelled, HostLimitationError:
            raise
        except Exception as error:  # from the grader or the cluster, never from the student
            self._consecutive_errors.append(cause := str(error) or type(error).__name__)
            raise InternalError(cause) from None
        self._consecutive_errors.clear()
        return result


class _ExecutionStorage:
    """The ResultStorage of one submission. It reads `cache`, and buffers `new_results` for it."""

    def __init__(self, cache: ExecutionCache, key_prefix: str) -> None:
        self._cache, self._key_prefix = cache, key_prefix
        self._results: dict[str, ExecutionResult | None] = {}
        self.new_results: dict[str, ExecutionResult] = {}

    def get(self, key: str, /) -> ExecutionResult | None:
        if key not in self._results:
            self._results[key] = self._cache.get_execution_result(self._key_prefix + key)
        return self._results[key]

    def __setitem__(self, key: str, result: ExecutionResult, /) -> None:
        self._results[key] = self.new_results[self._key_prefix + key] = result
