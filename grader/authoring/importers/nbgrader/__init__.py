"""Importing an nbgrader assignment: the notebooks in `source/NAME`, and the files beside them."""

import json
from contextlib import suppress
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from grader.analysis.notebook import Cell
from grader.authoring.importers.model import IMPORTED_LIMITS, ImportedAssignment
from grader.authoring.importers.nbgrader.autotests import (
    AutotestExpander,
    Templates,
    has_autotests,
    parse_templates,
)
from grader.authoring.importers.nbgrader.cells import CellKind, get_cell_kind
from grader.authoring.importers.nbgrader.notebooks import NotebookConverter
from grader.authoring.importers.nbgrader.settings import Course, Settings, read_course
from grader.authoring.importers.nbgrader.support_files import collect_support_files, is_ignored
from grader.authoring.importers.notebook_names import choose_notebook_name
from grader.authoring.importers.source import ImportSource
from grader.authoring.markers import has_delimiter
from grader.authoring.notebook_layout import serialize_notebook
from grader.model.config import Config, LimitsConfig, NotebookTestsConfig
from grader.util.errors import InputError
from grader.util.files import decode_source

_MAX_CELL_SECONDS = 3600
_EXECUTION_VARIABLE = "NBGRADER_EXECUTION"


def is_source(source: ImportSource) -> bool:
    """A notebook that was moved to Otter may keep nbgrader's metadata, which then means nothing."""
    for path in source.list_notebooks():
        with suppress(InputError):
            cells = source.read_notebook(path)
            is_otter = any("BEGIN QUESTION" in cell.text for cell in cells if not cell.is_code)
            if {*map(get_cell_kind, cells)} - {CellKind.PLAIN, CellKind.LOCKED} and not is_otter:
                return True
    return False


def read_assignment(source: ImportSource) -> ImportedAssignment:
    if source.solution:
        raise InputError("An nbgrader assignment holds its own solutions: leave out --solution.")
    course = read_course(source)
    settings, limits = course.settings, _choose_limits(course.settings)
    header, footer = (
        _read_shared_cells(source, course, p) for p in (settings.header, settings.footer)
    )
    notebooks = {
        path: [*header, *source.read_notebook(path), *footer]
        for path in source.list_notebooks()
        if not is_ignored(path.name, settings)
    }
    cells = [*cells for cells in notebooks.values()]
    _require_solutions(source, cells, settings)
    support = collect_support_files(source, settings, cells)

    expander = AutotestExpander(settings, support.contents, limits)
    cells_by_name: dict[str, list[Cell]] = {}
    for path, notebook_cells in notebooks.items():
        kernel_name = _read_python_kernel_name(source, path)
        name = choose_notebook_name(path, support.contents)
        if name in cells_by_name:
            raise InputError(f"Rename {path.name}: it and another notebook would both be {name}.")
        if any(has_autotests(cell, settings) for cell in notebook_cells):
            templates = _read_templates(source, course, kernel_name)
            notebook_cells = expander.expand_cells(path.name, notebook_cells, templates)
        cells_by_name[name] = notebook_cells

    new_names = cells_by_name.keys() - {path.name for path in notebooks}
    converter = NotebookConverter(cells_by_name, new_names, settings)
    files = dict(support.workspace_files)
    for name, original_cells in cells_by_name.items():
        text = serialize_notebook(converter.convert_notebook(name))
        is_master = has_delimiter(text) or CellKind.TEST in map(get_cell_kind, original_cells)
        files[f"{'solutions' if is_master else 'assignment'}/{name}"] = text.encode()
    if not converter.parts:
        raise InputError(f"{source.name} has no graded cell, so it cannot be scored.")

    if not any(path.startswith("solutions/") for path in files):  # only tasks
        files["solutions/README.md"] = b"This directory marks the instructor's workspace.\n"

    reads_variable = any(_EXECUTION_VARIABLE.encode() in content for content in files.values())
    config = Config(
        source.name,  # also selects the assignment in submitted/
        converter.parts,
        submitted_files=support.submitted_names,
        hidden_test_files=support.hidden_names,
        shared_state=True,
        notebook_tests=NotebookTestsConfig(
            inline=True,
            score_from_value=True,
            environment={_EXECUTION_VARIABLE: "autograde"} if reads_variable else {},
        ),
        limits=limits,
    )
    omissions = [*course.omissions, *expander.omissions, *converter.omissions, *support.omissions]
    if course.root and (course.root / "gradebook.db").is_file():
        omissions.append(
            "gradebook.db was not read, so its due date, extensions and marks were not carried "
            "over. Set late in config.yaml, and extensions in overrides.csv."
        )
    requirements = _find_course_file(source, course, "requirements.txt")
    lines = decode_source(source.read_file(requirements)).splitlines() if requirements else []
    return ImportedAssignment(config, files, lines, omissions)


def _choose_limits(settings: Settings) -> LimitsConfig:
    """nbgrader limits each cell, and not their sum."""
    timeout = settings.timeout_seconds
    seconds = min(timeout, _MAX_CELL_SECONDS) if timeout and timeout > 0 else _MAX_CELL_SECONDS
    scale = max(1, seconds / IMPORTED_LIMITS.cpu_seconds)
    return replace(
        IMPORTED_LIMITS,
        cpu_seconds=float(seconds),
        total_cpu_seconds=IMPORTED_LIMITS.total_cpu_seconds * scale,
        wall_seconds=IMPORTED_LIMITS.wall_seconds * scale,
    )


def _read_shared_cells(source: ImportSource, course: Course, name: str) -> list[Cell]:
    """Read the header or footer `name`, whose path may start with the root on another machine."""
    parts = [part for part in PurePosixPath(name.replace("\\", "/")).parts if part != "/"]
    if not (parts and course.root):
        return []
    for start in range(len(parts)):
        path = course.root.joinpath(*parts[start:]).resolve()
        if path.is_relative_to(course.root) and path.is_file():
            return source.read_notebook(path)
    course.omissions.append(f"The header or footer {name} is not in the course, and was left out.")
    return []


def _require_solutions(source: ImportSource, cells: list[Cell], settings: Settings) -> None:
    """Refuse a handout or a student's copy, which lacks the solutions and the hidden tests."""
    graded_cells = [cell for cell in cells if get_cell_kind(cell) is not CellKind.PLAIN]
    markers = (settings.begin_solution, settings.begin_hidden_tests)
    stub_line = settings.code_stub.strip().split("\n")[0]
    if (
        all("checksum" in cell.metadata.nbgrader for cell in graded_cells)
        and not any(marker in cell.text for cell in cells for marker in markers)
        and any(stub_line in cell.text or settings.text_stub in cell.text for cell in graded_cells)
    ):
        raise InputError(
            f"{source.name} is the students' copy, without solutions and hidden tests. Import the "
            "assignment's directory in source/."
        )


def _read_python_kernel_name(source: ImportSource, path: Path) -> str:
    match json.loads(decode_source(source.read_file(path))):
        case {"metadata": {"kernelspec": {"language": str(language)}}} if (
            "python" not in language.lower()
        ):
            raise InputError(f"{path.name} is written in {language}. Only Python can be graded.")
        case {"metadata": {"kernelspec": {"name": str(name)}}}:
            return name
    return "python3"


def _read_templates(source: ImportSource, course: Course, kernel_name: str) -> Templates:
    name = course.settings.autotest_file
    if not (path := _find_course_file(source, course, name)):
        raise InputError(
            f"{source.name} has AUTOTEST lines, but {name} is neither in its directory nor in the "
            "course's root."
        )
    return parse_templates(name, source.read_file(path), kernel_name)


def _find_course_file(source: ImportSource, course: Course, name: str) -> Path | None:
    """Return the file `name` in the assignment's directory, or else in the course's root."""
    paths = (directory / name for directory in (source.directory, course.root) if directory)
    return next((path for path in paths if path.is_file()), None)
