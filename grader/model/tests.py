"""Ordinary tests: what a child needs to run them, and what it reports back."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from grader.model.config import NotebookTestsConfig
from grader.model.results import BoundedText, ExecutionError, NonNegativeInt

TEST_MODULE = "<tests>"  # the module of the FunctionSpec that runs a part's tests
MODULE_DEFINITION = "<module>"  # the name of the Definition that stands for a file under `hand_in`

# A script is one test, and a function is called without pytest.
Runner = Literal["script", "function", "unittest", "pytest"]


class FileTest(Struct, frozen=True):
    path: str  # relative to the working directory
    name: str  # "test_a" or "TestB::test_c", and "" for a script
    runner: Runner


class CellPlacement(Struct, frozen=True):
    notebook: str  # the master's module
    part_id: str
    label: str  # of the master's cell in whose place it runs
    settings: NotebookTestsConfig
    value_points: float = 0  # if set, the cell's last value is its score out of this


class CellTest(Struct, frozen=True):
    id: str  # also the filename to compile `source` with
    source: str  # with its assertions split
    placement: CellPlacement


class TestSuite(Struct, frozen=True):
    """The tests of one run. It contains no expected value of a split assertion."""

    file_tests: dict[str, FileTest] = {}  # by id
    cells: list[CellTest] = []  # in the order of their master notebook
    paths: list[str] = []  # of the tests' files, which are sent as data files
    modules: list[str] = []  # the paths of student files that are imported as by plain Python
    imports_first: bool = False  # every unittest file is imported before the first test runs


class SuiteKey(Struct, frozen=True):
    """The key's record of the public tests, or of all tests."""

    suite: TestSuite
    files: dict[str, bytes]  # for the child, with their assertions split
    assertions: bytes  # the grader's half, by id, in MessagePack
    sources: dict[str, str] = {}  # as written, by path or cell id; only of public tests


class PartialScore(Struct, frozen=True):
    fraction: Annotated[float, Meta(ge=0, le=1)]
    observation_count: NonNegativeInt  # the split assertions that had run when it was set


class TestOutcome(Struct, frozen=True, omit_defaults=True):
    """What one test did in the child. It is untrusted, and contains no verdict."""

    observations: bytes = b""  # the operands of the split assertions
    error: ExecutionError | None = None
    error_line: tuple[BoundedText, NonNegativeInt] | None = None  # the test's file or id, and line
    scores: Annotated[tuple[PartialScore, ...], Meta(max_length=1000)] = ()
    stdout: BoundedText = ""


class TestSpec(Struct, frozen=True, omit_defaults=True):
    """The grader's record of one test of a part."""

    id: str
    name: str  # for the student
    order: int  # among all tests of the assignment
    required_ids: list[str] = []  # the assertions that it must reach
    points: float | None = None  # None for an equal share of the part's other points
    message: str = ""
    sets_score: bool = False  # otherwise a partial score is ignored, as a student could forge it
    is_preview: bool = False  # the public portion of a hidden test, which earns nothing
