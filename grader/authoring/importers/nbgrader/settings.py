"""The literal settings in nbgrader_config.py, which is parsed and never executed."""

import ast
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from grader.authoring.importers.source import ImportSource
from grader.util.errors import InputError
from grader.util.files import decode_source

CONFIG_FILE = "nbgrader_config.py"
_LATE_SECTIONS = ("LateSubmissionPlugin.", "AssignLatePenalties.")
_MAX_COURSE_DEPTH = 3  # directories between an assignment and its course's root
_DEFAULT_CODE_STUB = "# YOUR CODE HERE\nraise NotImplementedError()"


class Settings(Struct, frozen=True):
    """The settings that shape an assignment, with nbgrader's defaults."""

    begin_solution: str = "BEGIN SOLUTION"
    end_solution: str = "END SOLUTION"
    begin_hidden_tests: str = "BEGIN HIDDEN TESTS"
    end_hidden_tests: str = "END HIDDEN TESTS"
    begin_mark_scheme: str = "BEGIN MARK SCHEME"
    end_mark_scheme: str = "END MARK SCHEME"
    code_stubs: dict[str, str] | str = _DEFAULT_CODE_STUB  # by language
    text_stub: str = "YOUR ANSWER HERE"
    header: str = ""
    footer: str = ""
    timeout_seconds: float | None = 30  # None or a negative number means no limit
    ignored_patterns: tuple[str, ...] = ("*.pyc", "feedback")
    edited_files: dict[str, list[str]] = {}  # by assignment; students hand in their own copies
    autotest_file: str = "autotests.yml"
    autotest_marker: str = "AUTOTEST"
    hashed_marker: str = "HASHED"

    @property
    def code_stub(self) -> str:
        stubs = self.code_stubs
        return stubs if isinstance(stubs, str) else stubs.get("python", _DEFAULT_CODE_STUB)


# Without the value of one of these, students could get a solution or a hidden test.
_CONFIDENTIALITY_FIELDS = {
    "ClearSolutions.begin_solution_delimeter": "begin_solution",
    "ClearSolutions.end_solution_delimeter": "end_solution",
    "ClearHiddenTests.begin_test_delimeter": "begin_hidden_tests",
    "ClearHiddenTests.end_test_delimeter": "end_hidden_tests",
    "ClearMarkScheme.begin_mark_scheme_delimeter": "begin_mark_scheme",
    "ClearMarkScheme.end_mark_scheme_delimeter": "end_mark_scheme",
    "CourseDirectory.ignore": "ignored_patterns",
    "NbGrader.ignore": "ignored_patterns",
}
_FIELDS = _CONFIDENTIALITY_FIELDS | {
    "ClearSolutions.code_stub": "code_stubs",
    "ClearSolutions.text_stub": "text_stub",
    "IncludeHeaderFooter.header": "header",
    "IncludeHeaderFooter.footer": "footer",
    "Execute.timeout": "timeout_seconds",
    "ExecutePreprocessor.timeout": "timeout_seconds",
    "Autograde.exclude_overwriting": "edited_files",
    "InstantiateTests.autotest_filename": "autotest_file",
    "InstantiateTests.autotest_delimiter": "autotest_marker",
    "InstantiateTests.hashed_delimiter": "hashed_marker",
}


@dataclass
class Course:
    root: Path | None  # None if the assignment was extracted from a zip
    settings: Settings = field(default_factory=Settings)
    omissions: list[str] = field(default_factory=list)


def read_course(source: ImportSource) -> Course:
    """Find the nbgrader_config.py above `source`. Without one, the root is two levels up."""
    if source.path.is_dir() and source.path.name != source.name:  # a temporary directory
        return Course(None, omissions=[f"A zip is outside its course: no {CONFIG_FILE} was read."])
    ancestors = source.directory.parents[:_MAX_COURSE_DEPTH]
    for root in ancestors:
        if (root / CONFIG_FILE).is_file():
            text = decode_source(source.read_file(root / CONFIG_FILE))
            return Course(root, *parse_settings(text))
    return Course(ancestors[:2][-1] if ancestors else None)


def parse_settings(text: str) -> tuple[Settings, list[str]]:
    """Return the settings that `text` assigns, and a sentence for those that were not applied."""
    try:
        module = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"{CONFIG_FILE} is not valid Python: {error}") from None
    values: dict[str, Any] = {}
    computed_names, unused_names = [], []
    for statement in module.body:
        for name in _find_setting_names(statement):
            if name not in _FIELDS:
                unused_names.append(name)
                continue
            try:
                values[_FIELDS[name]] = _evaluate_assignment(statement, name)
            except ValueError, TypeError, RecursionError, msgspec.ValidationError:
                if name in _CONFIDENTIALITY_FIELDS:
                    raise InputError(
                        f"{CONFIG_FILE}, line {statement.lineno}: {name} decides what students "
                        "must not get, and this file is never executed. Assign it a literal value "
                        "at the top level."
                    ) from None
                computed_names.append(name)
    omissions = [
        f"These settings in {CONFIG_FILE} {reason}: {', '.join(dict.fromkeys(names))}."
        for names, reason in [
            (computed_names, "were not applied, since they have no valid literal value"),
            (unused_names, "have no effect here"),
        ]
        if names
    ]
    if any(name.startswith(_LATE_SECTIONS) for name in unused_names):
        omissions.append("The late penalty was not carried over. Set late in config.yaml.")
    if "load_subconfig" in text:
        omissions.append(f"The files that {CONFIG_FILE} loads with load_subconfig were not read.")
    return Settings(**values), omissions


def _find_setting_names(statement: ast.stmt) -> list[str]:
    """Return `Class.name` for each `c.Class.name` that `statement` may change."""
    targets: list[ast.expr] = []
    for node in ast.walk(statement):
        match node:
            case ast.Attribute(ctx=ast.Store()):
                targets.append(node)
            case ast.Subscript(value, ctx=ast.Store()) | ast.Call(ast.Attribute(value)):
                targets.append(value)
    names = []
    for target in targets:
        match target:
            case ast.Attribute(ast.Attribute(ast.Name(), section), name) if section[0].isupper():
                names.append(f"{section}.{name}")
    return names


def _evaluate_assignment(statement: ast.stmt, name: str) -> Any:
    """Return the literal that `statement` assigns to the setting `name`, or raise ValueError."""
    value: object
    match statement:
        case ast.Assign([ast.Attribute(), *_], ast.Call(ast.Name("dict"), [], keywords)):
            value = {keyword.arg: ast.literal_eval(keyword.value) for keyword in keywords}
        case ast.Assign([ast.Attribute(), *_], expression):
            value = ast.literal_eval(expression)
        case _:
            raise ValueError(name)
    if value == "" and name in _CONFIDENTIALITY_FIELDS:  # it would match every line
        raise ValueError(name)
    return getattr(msgspec.convert({_FIELDS[name]: value}, Settings), _FIELDS[name])
