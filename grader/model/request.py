"""Requests to run student code. They contain inputs, but never an expected value."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from grader.model.answer_key import CallBatch
from grader.model.mutation import MutationRequest
from grader.model.notebooks import SubmittedNotebook
from grader.model.results import ExecutionResult, SourceLocation
from grader.model.tests import TestSuite

# Runs a request in a child process, or returns its cached result.
type RequestRunner = Callable[[ExecutionRequest], ExecutionResult]


class SubmissionCode(Struct, frozen=True, omit_defaults=True):
    """A student's source files, and the options for loading them."""

    modules: dict[str, str]  # importable files, by path
    scripts: dict[str, list[str]]  # notebooks and all-in-one files, as cells
    definition_paths: dict[str, str]  # definition id -> its script, or else its module
    data_files: dict[str, bytes] = {}  # submitted files other than code
    package_names: list[str] = []  # enclosing directories, which its imports may name
    positional_definitions: list[str] = []  # their arguments are bound by position, not by name
    superseded_definitions: dict[str, list[str]] = {}  # path -> those that a later attempt replaced
    is_full_run: bool = False  # scripts run from top to bottom, and are not sliced
    timed_modules: list[str] = []  # paths that a full run imports first, statement by statement
    skipped_locations: list[SourceLocation] = []  # statements known to time out or crash
    is_history: bool = False  # the cells are a kernel's execution history, in order
    aliases: dict[str, tuple[str, str]] = {}  # id -> path and name of a function to call instead
    test_suite: TestSuite | None = None  # set by grading/, for a run of ordinary tests
    notebooks: dict[str, SubmittedNotebook] = {}  # by the module of a master notebook with tests


class ReferenceSubstitutes(Struct, frozen=True):
    """Definitions of the reference solution that replace the student's in one request."""

    definition_ids: list[str]
    sources: dict[str, str]
    adapted_ids: list[str] = []  # these take the student's own signature and return convention


class Task(Struct, frozen=True):
    """A call batch with its timeout."""

    name: str  # names a call batch of the answer key, unless `call_batch` is set
    function_id: str
    timeout_seconds: float
    is_hidden: bool = False
    is_scored: bool = True  # false for tasks that only produce feedback
    prerequisites: tuple[str, ...] = ()  # it is skipped if one of these tasks times out or crashes
    call_batch: CallBatch | None = None


class ExecutionRequest(Struct, frozen=True):
    """The tasks of one run. Each request gets a new child, unless it continues a repair search."""

    code: SubmissionCode
    tasks: list[Task]
    allows_shortcuts: bool = False  # the runtime may use optimizations that can change a result
    substitutes: ReferenceSubstitutes | None = None

    @property
    def mutation_request(self) -> MutationRequest | None:
        """Set if the request is part of a repair search, in which case it has one task."""
        return next((task.call_batch.search for task in self.tasks if task.call_batch), None)

    def continues_search(self, previous: ExecutionRequest) -> bool:
        """Return whether `previous` mutates the same definitions, function and code."""
        search, previous_search = self.mutation_request, previous.mutation_request
        return bool(
            search
            and previous_search
            and search.target_definitions == previous_search.target_definitions
            and self.tasks[0].function_id == previous.tasks[0].function_id
            and replace(self, tasks=previous.tasks) == previous
        )
