"""Execution results: the values and errors that student code produced, never a verdict.

There is one type for each level: `CallResult`, `TaskResult` and `ExecutionResult`. They are also
the schema of the child's replies, which are untrusted, so their sizes are bounded.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from grader.model.mutation import MutationId, StatementId

MAX_TEXT_LENGTH = 2000
MAX_TRACEBACK_DEPTH = 6
MAX_SKIP_EVENT_COUNT = 50

BoundedText = Annotated[str, Meta(max_length=MAX_TEXT_LENGTH)]
BoundedTexts = Annotated[tuple[BoundedText, ...], Meta(max_length=200)]
NonNegativeInt = Annotated[int, Meta(ge=0, le=2**31)]
ErrorKind = Literal[
    "raised", "syntax", "python2", "signature", "missing", "unwritten", "timeout", "stopped"
]


class SourceLocation(Struct, frozen=True, omit_defaults=True):
    """A line of student code."""

    file: BoundedText
    line: NonNegativeInt
    source: BoundedText
    function: BoundedText = ""  # the enclosing top-level function or class
    cell: NonNegativeInt = 0  # 1-based in a notebook, where `line` is relative to the cell
    columns: tuple[NonNegativeInt, NonNegativeInt] | None = None  # a span of `source`

    def __str__(self) -> str:
        cell = f", cell {self.cell}" if self.cell else ""
        return f"{self.file}{cell}, line {self.line}"


class ExecutionError(Struct, frozen=True, omit_defaults=True):
    """The reason why a call returned no value. `traceback` lists the outermost frame first."""

    kind: ErrorKind
    message: BoundedText
    traceback: Annotated[tuple[SourceLocation, ...], Meta(max_length=MAX_TRACEBACK_DEPTH)] = ()
    exception_types: BoundedTexts = ()  # the class and its bases, if the call itself raised
    symbol: BoundedText = ""  # the name that is missing, unimplemented or undefined
    variable_summary: BoundedText = ""  # types and shapes of the variables on the failing line
    missing_package: BoundedText = ""  # the top-level module that could not be found

    @property
    def location(self) -> SourceLocation | None:
        return self.traceback[-1] if self.traceback else None

    @property
    def is_unimplemented(self) -> bool:
        """Whether a definition is missing or still a stub."""
        return self.kind in ("unwritten", "missing")


class CallTrace(Struct, frozen=True):
    """The student code that ran during one call."""

    line_count: NonNegativeInt
    executed_definitions: BoundedTexts  # top-level functions and classes
    helper_calls: BoundedTexts  # each call that a provided helper made, with its return value
    modifying_line: SourceLocation | None = None  # if the call has `watches_arguments`


class CallResult(Struct, frozen=True, omit_defaults=True, gc=False):
    """The encoded return value of one call, or its error."""

    value: bytes | None = None
    error: ExecutionError | None = None
    modified_parameters: BoundedTexts = ()  # parameters whose arguments the call modified
    final_arguments: tuple[bytes, ...] = ()  # arguments that it must modify, after the call
    trace: CallTrace | None = None


class Violation(Struct, frozen=True):
    """A use of a forbidden name."""

    forbidden_name: BoundedText
    location: SourceLocation


class Mutant(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """The student's code with up to two mutations, and references to its call results."""

    mutations: Annotated[tuple[MutationId, ...], Meta(max_length=2)]
    call_indexes: tuple[NonNegativeInt, ...]  # into `CallBatch.calls`
    result_indexes: tuple[NonNegativeInt, ...]  # per call, into `MutationResult.call_results`
    statement_id: StatementId = (0, 0)  # of the mutation that a stage added
    locations: tuple[SourceLocation, ...] = ()  # per mutation, without a stage or if perturbed
    descriptions: BoundedTexts = ()  # per mutation, for authors only


class MutationResult(Struct, frozen=True):
    """The reply to a `MutationRequest`."""

    call_results: tuple[CallResult, ...] = ()  # deduplicated
    mutants: Annotated[tuple[Mutant, ...], Meta(max_length=100_000)] = ()
    cost: NonNegativeInt = 0
    is_complete: bool = False  # false if a budget ended the run


class StatementEvent(Struct, frozen=True, omit_defaults=True):
    """A top-level statement was skipped, or in a full run is about to run."""

    location: SourceLocation | None = None  # None after the last statement
    skip_reason: BoundedText = ""  # empty if the statement is about to run
    is_fatal: bool = False  # the statement timed out or crashed the process
    missing_package: BoundedText = ""  # as in ExecutionError


class TaskResult(Struct, frozen=True, omit_defaults=True):
    """The result of each call of a task, or the timeout or crash that aborted the task."""

    call_results: tuple[CallResult, ...] = ()
    stdout: BoundedText = ""
    is_stdout_truncated: bool = False
    fatal_error: ExecutionError | None = None
    completed_call_count: NonNegativeInt = 0  # calls that returned before `fatal_error`
    violations: Annotated[tuple[Violation, ...], Meta(max_length=200)] = ()
    reordered_definitions: BoundedTexts = ()  # their parameters were bound by name, out of order
    mutation_result: MutationResult | None = None  # replaces `call_results` in a repair search
    has_changed_globals: bool = False  # another function must not run in the same process
    # The top-level statements that failed while the task loaded its code.
    skip_events: Annotated[tuple[StatementEvent, ...], Meta(max_length=MAX_SKIP_EVENT_COUNT)] = ()

    def __getitem__(self, call_index: int) -> CallResult:
        if self.fatal_error:
            return CallResult(error=self.fatal_error)
        return self.call_results[call_index]


class ExecutionResult(Struct, frozen=True):
    """The result of one `ExecutionRequest`."""

    task_results: dict[str, TaskResult]  # by task name
    isolation: str
    skipped_statements: list[StatementEvent] = []
