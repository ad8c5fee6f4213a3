"""The YAML settings of an Otter assignment, question and test."""

from typing import Annotated, Any

import msgspec
import yaml
from msgspec import Meta, Struct

from grader.model.config import NonNegativeFloat
from grader.util.errors import InputError

type Seed = Annotated[int, Meta(ge=0, lt=2**32)]


class SeedSettings(Struct):
    variable: str | None = None
    autograder_value: Seed | None = None
    student_value: int | None = None


class GenerateSettings(Struct):
    seed: Seed | None = None
    seed_variable: str | None = None
    points_possible: NonNegativeFloat | None = None
    score_threshold: NonNegativeFloat | None = None


class TestsSettings(Struct):
    ok_format: bool = True


class ExportSettings(Struct):
    instructions: str = ""
    files: list[str] = []


class AssignmentSettings(Struct):
    name: str | int | None = None
    files: list[str] = []
    autograder_files: list[str] = []
    student_files: list[str] = []
    requirements: str | list[str] = []
    environment: str | None = None
    seed: SeedSettings = msgspec.field(default_factory=SeedSettings)
    tests: TestsSettings = msgspec.field(default_factory=TestsSettings)
    generate: GenerateSettings = msgspec.field(default_factory=GenerateSettings)
    export_cell: ExportSettings = msgspec.field(default_factory=ExportSettings)
    show_question_points: bool = False
    strip_solutions_from_all_cells: bool = False


class PointsForEach(Struct):
    each: NonNegativeFloat = 1


class QuestionSettings(Struct):
    name: str | int | float
    points: NonNegativeFloat | list[NonNegativeFloat | None] | PointsForEach | None = None
    manual: bool = False
    check_cell: bool = True
    all_or_nothing: bool = False


class TestSettings(Struct):
    hidden: bool | None = None
    points: NonNegativeFloat | None = None
    failure_message: str | int | float = ""


# These configure Otter's own commands, cells and image, which have no counterpart to configure.
_IRRELEVANT_KEYS = {
    *("assignment_name", "channel_priority_strict", "check_all_cell", "config_file", "debug"),
    *("export", "files", "filtering", "force_save", "ignore_modules", "init_cell", "lang"),
    *("overwrite_requirements", "pagebreaks", "print_summary", "run_tests", "runs_on"),
    *("show_all_public", "suppress_no_tests_warning", "test_files", "url_prefix", "zips"),
}


def parse_yaml(label: str, text: str | bytes) -> dict[Any, Any]:
    """Return the mapping in `text`. Python tags are refused, since they would run code."""
    try:
        document = yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        problem = getattr(error, "problem", None) or type(error).__name__
        raise InputError(f"{label}: the settings are not valid YAML: {problem}") from None
    if not isinstance(document, dict | None):
        raise InputError(f"{label}: expected settings of the form `key: value`")
    return document or {}


def merge_settings(base: dict[Any, Any], overrides: dict[Any, Any]) -> dict[Any, Any]:
    """Return `base` updated with `overrides`, merging the sections that both have."""
    sections = {
        key: base[key] | value
        for key, value in overrides.items()
        if isinstance(value, dict) and isinstance(base.get(key), dict)
    }
    return base | overrides | sections


def convert_settings[T: Struct](
    label: str, document: dict[Any, Any], cls: type[T]
) -> tuple[T, list[str]]:
    """Return `document` as `cls`, and the dotted names of the settings that have no equivalent."""
    known, ignored_names = _split_known_keys(document, cls)
    try:
        return msgspec.convert(known, cls), ignored_names
    except msgspec.ValidationError as error:
        raise InputError(f"{label}: invalid settings: {error}") from None


def _split_known_keys(
    document: dict[Any, Any], cls: type[Struct]
) -> tuple[dict[str, Any], list[str]]:
    types = {field.name: field.type for field in msgspec.structs.fields(cls)}
    known, ignored_names = {}, []
    for key, value in document.items():
        if key not in types:
            is_set = value is not None and value is not False and value != []
            ignored_names += [str(key)] if is_set and key not in _IRRELEVANT_KEYS else []
        elif isinstance(types[key], type) and issubclass(types[key], Struct):
            if isinstance(value, dict):
                known[key], names = _split_known_keys(value, types[key])
                ignored_names += [f"{key}.{name}" for name in names]
            elif not isinstance(value, bool | None):  # a section may be only switched on or off
                ignored_names.append(key)
        elif value is not None:
            known[key] = value
    return known, ignored_names
