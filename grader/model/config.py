"""The schema and the loader of config.yaml."""

import re
from collections import Counter
from datetime import datetime, tzinfo
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal
lazy from zoneinfo import ZoneInfo

import msgspec
import yaml
from msgspec import Meta, Struct

from grader.util.errors import InputError
lazy from grader.model.config_errors import explain_validation_error
lazy from grader.util.dates import parse_datetime, parse_duration

MAX_CONFIG_BYTES = 1_000_000

FiniteFloat = Annotated[float, Meta(ge=-1e300, le=1e300)]
NonNegativeFloat = Annotated[float, Meta(ge=0, le=1e9)]
PositiveFloat = Annotated[float, Meta(gt=0, le=1e6)]
NonEmptyString = Annotated[str, Meta(min_length=1)]
ImageReference = Annotated[str, Meta(pattern=r"^\w[\w.:/@-]*\Z")]


class Ratio(float):
    """A number from 0 to 1, written as 0.25, 1/4 or 25%."""


class Seconds(float):
    """A duration, written as 15 min or 2 h."""


class ConfigSection(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Tolerance(ConfigSection, frozen=True):
    absolute: NonNegativeFloat = 1e-6
    relative: NonNegativeFloat = 1e-6


class TestSelection(ConfigSection, frozen=True):
    test: NonEmptyString  # FILE or FILE::NAME
    points: NonNegativeFloat | None = None  # shared equally by the tests that it selects
    message: str = ""


class PartConfig(ConfigSection, frozen=True):
    id: NonEmptyString
    name: NonEmptyString
    points: NonNegativeFloat
    tolerance: Tolerance | None = None
    partial_credit: dict[str, Ratio] = {}
    forbid: list[NonEmptyString] = []
    scoring: Literal["all_cases", "per_case"] = "all_cases"
    manual: bool = False
    rubric: dict[NonEmptyString, NonNegativeFloat] = {}  # the deduction for each item
    marker_note: str = ""  # such as a model answer; only the review shows it
    file: NonEmptyString | None = None  # `file` and `cell` locate a manual part's answer
    cell: NonEmptyString | None = None
    extra_credit: bool = False  # its points add to the score, but not to the maximum
    tests: list[TestSelection | NonEmptyString] = []
    hidden_tests: list[TestSelection | NonEmptyString] = []

    def __post_init__(self) -> None:
        if self.manual and (self.tests or self.hidden_tests):
            raise ValueError("a manual part has no tests")
        if (self.file or self.cell) and not self.manual:
            raise ValueError("file and cell are for a part with manual: true")
        if self.manual and (self.partial_credit or self.forbid or self.tolerance):
            raise ValueError("a manual part has no partial_credit, forbid or tolerance")
        for name, deduction in self.rubric.items():
            if deduction > self.points:
                raise ValueError(f"rubric: {name!r} deducts more than the part's points")


class ExpectedMetric(ConfigSection, frozen=True):
    label: NonEmptyString
    expected: FiniteFloat | Annotated[list[FiniteFloat], Meta(min_length=1)]
    tolerance: NonNegativeFloat

    @property
    def expected_values(self) -> list[float]:
        return self.expected if isinstance(self.expected, list) else [self.expected]


class LimitsConfig(ConfigSection, frozen=True):
    cpu_seconds: PositiveFloat = 5
    total_cpu_seconds: PositiveFloat = 12
    wall_seconds: PositiveFloat = 300
    memory_mb: Annotated[float, Meta(ge=64, le=1e6)] = 512
    disk_mb: PositiveFloat = 32


class NotebookTestsConfig(ConfigSection, frozen=True):
    inline: bool = False  # test cells stay in the handout, and run in the notebook's own globals
    score_from_value: bool = False  # a test cell's last value is its score
    seed: Annotated[int, Meta(ge=0, lt=2**32)] | None = None  # applied before every cell
    seed_variable: NonEmptyString | None = None  # it is set to `seed`, and no generator is seeded
    environment: dict[
        Annotated[str, Meta(pattern=r"^\w+\Z")], Annotated[str, Meta(pattern=r"^[^\x00]*\Z")]
    ] = {}

    def __post_init__(self) -> None:
        if self.seed_variable and self.seed is None:
            raise ValueError("seed_variable needs seed, the value to set it to")


class LateConfig(ConfigSection, frozen=True):
    deadline: str | None = None
    timezone: str | None = None
    penalty: Ratio = Ratio(0)
    per_day: Ratio = Ratio(0)
    max_penalty: Ratio = Ratio(1)
    attempt: Literal["latest", "best"] = "latest"
    grace: Seconds = Seconds(0)
    slip_days: Annotated[int, Meta(ge=0, le=1000)] | None = None  # for the whole term
    earlier_results: list[Annotated[str, Meta(pattern=r"^[^\x00]+$")]] = []  # from config.yaml

    def __post_init__(self) -> None:
        if self.earlier_results and self.slip_days is None:
            raise ValueError("earlier_results needs slip_days, the budget for the whole term")

    def parse_deadline(self) -> tuple[datetime | None, tzinfo | None]:
        """Return the deadline and the course's time zone, or raise InputError."""
        try:
            deadline = parse_datetime(self.deadline) if self.deadline else None
        except ValueError as error:
            raise InputError(f"config.yaml: late.deadline: {error}") from None
        if not self.timezone:
            return deadline, deadline.tzinfo if deadline else None
        try:
            return deadline, ZoneInfo(self.timezone)
        except KeyError, ValueError, OSError:
            raise InputError(
                "config.yaml: late.timezone: expected a name such as Europe/Paris, found "
                f"{self.timezone!r}"
            ) from None


class Config(
    ConfigSection,
    frozen=True,
    dict=True,
    rename={"submitted_files": "hand_in", "localize_faults": "locate", "metrics": "figures"},
):
    title: NonEmptyString
    parts: Annotated[list[PartConfig], Meta(min_length=1)]
    format_version: Literal[1] = 1
    provided: list[NonEmptyString] = []
    data: list[NonEmptyString] = []
    submitted_files: list[NonEmptyString] = []
    test_files: list[NonEmptyString] = []  # in solutions/, and needed by tests
    hidden_test_files: list[NonEmptyString] = []
    shared_state: bool = False  # all tests run once, in one process
    notebook_tests: NotebookTestsConfig = NotebookTestsConfig()
    requirements: list[NonEmptyString] = []
    follow_through: bool = True
    localize_faults: bool = True
    tolerance: Tolerance = Tolerance()
    metrics: dict[str, ExpectedMetric] = {}
    limits: LimitsConfig = LimitsConfig()
    late: LateConfig | None = None
    container_image: ImageReference = "docker.io/library/python:3.15-slim"
    gradescope_visibility: Literal["visible", "after_due_date", "after_published"] = "visible"

    def __post_init__(self) -> None:
        if duplicates := [id for id, n in Counter(part.id for part in self.parts).items() if n > 1]:
            raise ValueError(f"parts: the id {duplicates[0]} is used twice")
        is_practice = self.parts and not any(part.points for part in self.parts)
        if not (self.max_score or is_practice):
            raise ValueError("parts: at least one part must have points that are not extra credit")
        for file in (part.file for part in self.parts):
            if file and not file.endswith((".py", ".ipynb")) and file not in self.submitted_files:
                self.submitted_files.append(file)  # code files are always collected
        support_files = self.test_files + self.hidden_test_files
        for name in self.provided + self.data + self.submitted_files + support_files:
            if Path(name).anchor or ".." in Path(name).parts:
                raise ValueError(f"{name}: a listed file must lie inside its directory")

    @property
    def automatic_parts(self) -> list[PartConfig]:
        return [part for part in self.parts if not part.manual]

    @property
    def lists_tests(self) -> bool:
        return any(part.tests or part.hidden_tests for part in self.parts)

    @property
    def submitted_modules(self) -> list[str]:
        """The Python files under `hand_in`, which students write without solution markers."""
        return [path for path in self.submitted_files if re.fullmatch(r"[^*?[]+\.py", path)]

    @cached_property
    def max_score(self) -> float:
        return round(sum(round(part.points, 2) for part in self.parts if not part.extra_credit), 2)

    def get_tolerance(self, part: PartConfig) -> Tolerance:
        return part.tolerance or self.tolerance


class _Loader(yaml.BaseLoader):
    """Load every scalar as text for the schema to convert, since YAML's typing misreads 1e-6."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} is set twice", key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)

    def construct_scalar(self, node: Any) -> Any:
        text = super().construct_scalar(node)
        return re.sub(r"^(-?)\.(?=\d+$)", r"\g<1>0.", text)  # .5 is a number to YAML, not to JSON


def load_config(path: Path) -> Config:
    if path.stat().st_size > MAX_CONFIG_BYTES:
        raise InputError(f"{path} is larger than {MAX_CONFIG_BYTES:,} bytes.")
    try:
        document = yaml.load(path.read_bytes(), _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        raise InputError(f"{path}, line {line}: {error.problem}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not YAML in UTF-8: {error}") from None
    try:
        return msgspec.convert(document, Config, strict=False, dec_hook=_parse_scalar)
    except msgspec.ValidationError as error:
        explanation = explain_validation_error(document, Config, _parse_scalar)
        raise InputError(f"{path}: {explanation or error}") from None


def _parse_scalar(cls: type, text: object) -> float:
    return _parse_seconds(str(text)) if cls is Seconds else _parse_ratio(str(text))


def _parse_seconds(text: str) -> Seconds:
    if text == "0":
        return Seconds(0)
    if (duration := parse_duration(text)) is None:
        raise ValueError("expected a duration with its unit, such as 15 min or 2 h")
    return Seconds(duration.total_seconds())


def _parse_ratio(text: str) -> Ratio:
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*(?:(%)|/\s*([1-9]\d*))?", text.strip())
    if match:
        number, percent, denominator = match.groups()
        ratio = float(number) / (100 if percent else int(denominator or 1))
        if ratio <= 1:
            return Ratio(ratio)
    raise ValueError("expected a share between 0 and 1, such as 0.25, 1/4 or 25%")
