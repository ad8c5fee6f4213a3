"""The answer key: every input, and what the reference and each known mistake return.

Arguments and results are encoded values. Definitions and functions have ids of the form
module.name. `rename` maps a field to its name in key.json.
"""

from typing import Literal

from msgspec import Struct

from grader.model.mutation import MutationRequest
from grader.model.notebooks import NotebookSpec
from grader.model.tests import TEST_MODULE, SuiteKey, TestSpec

KEY_FORMAT_VERSION = 2
MIN_RESULT_BYTES = 2**20

Visibility = Literal["public", "hidden"]


class Definition(Struct, frozen=True, rename={"is_provided": "is_given"}):
    """A top-level name in a student's module."""

    module: str
    name: str
    kind: Literal["function", "class", "variable", "module"]  # a module stands for its file
    parameters: list[str] = []  # of a function: those that can be passed by position
    signature: str = ""
    is_provided: bool = False  # the stub contains the complete definition
    suffix: str = ".py"  # of the module's file

    @property
    def id(self) -> str:
        return f"{self.module}.{self.name}"

    @property
    def file(self) -> str:
        return self.module.replace(".", "/") + self.suffix


class FunctionSpec(
    Struct, frozen=True, rename={"mutated_parameters": "changes", "draws_plot": "draws"}
):
    """The function that a case calls: a student's definition, or a provided helper."""

    module: str
    name: str
    parameters: list[str]
    is_helper: bool = False
    outputs: list[str] = []  # the indices or keys of its results, if parts select among them
    mutated_parameters: list[str] = []  # those that it must modify in place
    draws_plot: bool = False
    libraries: list[str] = []

    @property
    def id(self) -> str:
        return f"{self.module}.{self.name}"

    @property
    def runs_tests(self) -> bool:
        """Whether it takes the id of an ordinary test, and runs that test."""
        return self.module == TEST_MODULE


class Call(Struct, frozen=True, omit_defaults=True, rename={"max_result_bytes": "room"}):
    arguments: tuple[bytes, ...]
    keywords: tuple[tuple[str, bytes], ...] = ()
    max_result_bytes: int = MIN_RESULT_BYTES
    traced: bool = False
    watches_arguments: bool = False  # the trace includes the line that first modifies one

    @property
    def argument_bytes(self) -> int:
        return sum(map(len, self.arguments)) + sum(len(value) for _, value in self.keywords)

    def bind_arguments(self, function: FunctionSpec) -> dict[str, bytes]:
        extra = range(len(function.parameters), len(self.arguments))
        names = [*function.parameters, *(f"argument {position + 1}" for position in extra)]
        return dict(zip(names, self.arguments, strict=False)) | dict(self.keywords)


class CallBatch(Struct, frozen=True, omit_defaults=True, rename={"forbidden_names": "forbid"}):
    """Calls of one function, which are run and timed together."""

    function: str
    calls: list[Call]
    forbidden_names: list[str] = []
    search: MutationRequest | None = None  # if set, the calls run against its mutants


def get_batch_name(function: str, purpose: Visibility | Literal["advice"]) -> str:
    return f"{function}/{purpose}"


class CheckSpec(Struct, frozen=True, rename={"parameter": "setting"}):
    """A check from grader.checks, or else a check function in the provided `module`."""

    name: str
    parameter: float = 0
    module: str = ""


class ExpectedResult(Struct, frozen=True, rename={"call_index": "call"}):
    call_index: int
    value: bytes


class KnownMistake(Struct, frozen=True, rename={"variants": "spellings"}):
    id: str
    hint: str
    # For each variant of the mistake, its result on each case. None matches any wrong result.
    variants: list[list[bytes | None]]


class CaseGroup(Struct, frozen=True):
    cases: list[ExpectedResult]
    mistakes: list[KnownMistake] = []


class AdviceSpec(Struct, frozen=True):
    text: str
    cases: list[ExpectedResult]
    any_finite: bool


class MetricSource(Struct, frozen=True, rename={"call_index": "call"}):
    """The call that computes a metric. The expected value is in config.yaml."""

    call_index: int
    output: str | None
    reference: bytes


class PictureSpec(Struct, frozen=True, rename={"call_index": "call"}):
    title: str
    module: str
    function: str
    call_index: int


class PartKey(
    Struct,
    frozen=True,
    omit_defaults=True,
    rename={
        "case_groups": "answers",
        "target_definitions": "own",
        "dependencies": "foundations",
        "mutated_parameters": "changes",
        "checks_return_value": "judges_result",
        "metrics": "figures",
    },
):
    function: str
    case_groups: dict[Visibility, CaseGroup]
    target_definitions: list[str]  # empty if the part only combines other parts
    dependencies: list[str] = []  # part ids, including transitive ones
    output: str | None = None
    mutated_parameters: list[str] = []
    checks_return_value: bool = True  # False if only the mutated arguments are checked
    check: CheckSpec | None = None
    only_hidden: bool = False  # the public cases check only that the code runs
    legend: dict[str, str] = {}  # reference label -> regular expression for accepted labels
    metrics: dict[str, MetricSource] = {}
    advice: list[AdviceSpec] = []
    pictures: list[PictureSpec] = []
    loop_probes: list[int] = []  # the smallest and largest traced call of the advice batch
    tests: dict[Visibility, list[TestSpec]] = {}  # of a part with tests: one for each case
    hidden_test_points: list[float | None] = []  # also in a student's copy


class AnswerKey(Struct, frozen=True, rename={"call_batches": "steps"}):
    format_version: int
    fingerprint: str  # of the files that it was built from
    stubs: dict[str, str]
    provided: dict[str, str]  # the provided Python files
    other_files: dict[str, bytes]  # the other provided files
    definitions: dict[str, Definition]
    functions: dict[str, FunctionSpec]
    call_batches: dict[str, CallBatch]
    parts: dict[str, PartKey]  # in dependency order
    solutions: dict[str, str] = {}  # for follow-through, and never in a student's copy
    test_suites: dict[Visibility, SuiteKey] = {}  # "hidden" has the public tests too
    notebooks: dict[str, NotebookSpec] = {}  # the master notebooks with tests, by module

    @property
    def has_hidden_cases(self) -> bool:
        return not self.parts or any("hidden" in part.case_groups for part in self.parts.values())

    def conceals_expected(self, part_id: str) -> bool:
        """Return whether the part's expected value is itself the answer, so no report may show it.

        It is for a graded variable, and for a student's function that takes no arguments.
        """
        part = self.parts[part_id]
        function = self.functions[part.function]
        if function.runs_tests:  # a public test is no secret
            return False
        if not (function.is_helper or function.draws_plot):
            return not any(call.argument_bytes for call in self.get_calls(function.id, "public"))
        ids = part.target_definitions or [
            *self.parts[id].target_definitions for id in part.dependencies
        ]
        return any(self.definitions[id].kind == "variable" for id in ids)

    def get_calls(self, function: str, purpose: Visibility | Literal["advice"]) -> list[Call]:
        return self.call_batches[get_batch_name(function, purpose)].calls
