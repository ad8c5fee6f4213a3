"""Replacing AUTOTEST comments with assertions, by running the solution in the sandbox."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import msgspec
import yaml
from msgspec import Struct
from msgspec.structs import replace

from grader.analysis.notebook import Cell
from grader.authoring.importers.nbgrader.cells import CellKind, get_cell_kind
from grader.authoring.importers.nbgrader.settings import Settings
from grader.model.answer_key import Call, CallBatch, Definition, FunctionSpec
from grader.model.config import LimitsConfig
from grader.model.request import ExecutionRequest, SubmissionCode, Task
from grader.model.results import ExecutionResult
from grader.model.tests import TestSuite
from grader.runtime.protocol import AssignmentSpec
from grader.sandbox.plan import ExecutionPlan
from grader.sandbox.pool import SandboxPool
from grader.sandbox.protection import UNCONFINED, detect_protection
from grader.util.errors import InputError
from grader.util.hashing import compute_digest
from grader.values.codec import decode

_EXPANDER = "_autotest_expander"
_SCRIPT_PATH = "solution.ipynb"
_RESULT = Definition("solution", "get_autotest_checks", "function")


class _TestTemplate(Struct):
    test: str
    fail: str


class Templates(Struct):
    """One kernel's section of autotests.yml."""

    dispatch: str
    normalize: str
    check: str
    templates: dict[str, list[_TestTemplate]]  # by the type's name, or "default"
    setup: str | None = None
    success: str | None = None
    hash: str | None = None


@dataclass(frozen=True)
class _Autotest:
    expression: str
    salt: str  # empty unless the expected value is hashed


def has_autotests(cell: Cell, settings: Settings) -> bool:
    lines = cell.text.split("\n") if get_cell_kind(cell) is CellKind.TEST else []
    return any(_is_autotest_line(line, settings) for line in lines)


def parse_templates(name: str, content: bytes, kernel_name: str) -> Templates:
    """Return the templates for `kernel_name`, or else for Python, in the YAML file `name`."""
    try:
        sections = msgspec.convert(yaml.safe_load(content), dict[str, object])
        kernel = next((key for key in (kernel_name, "python3") if key in sections), "python")
        templates = msgspec.convert(sections.get(kernel), Templates)
    except (yaml.YAMLError, msgspec.ValidationError, RecursionError) as error:
        raise InputError(f"{name} has no valid templates for Python: {error}") from None
    if "default" not in templates.templates:
        raise InputError(f"{name}: templates has no key default.")
    return templates


class AutotestExpander:
    """Runs notebooks beside `support_files`, which are given by their path from the notebook."""

    def __init__(
        self, settings: Settings, support_files: dict[str, bytes], limits: LimitsConfig
    ) -> None:
        self._settings, self._support_files, self._limits = settings, support_files, limits
        self.omissions: list[str] = []

    def expand_cells(self, name: str, cells: list[Cell], templates: Templates) -> list[Cell]:
        """Return `cells` of the notebook `name`, with assertions in place of AUTOTEST lines."""
        script = [f"import {_EXPANDER}"]
        labels = [name]  # of each cell of `script`
        indexes_by_cell: dict[int, range] = {}
        for index, cell in enumerate(cells):
            start = len(script)
            script += [*self._convert_cell(cell, templates, name, start)] if cell.is_code else []
            labels += [f"{name}, cell {index + 1}"] * (len(script) - start)
            if has_autotests(cell, self._settings):
                indexes_by_cell[index] = range(start, len(script))
        script = script[: max(indexes.stop for indexes in indexes_by_cell.values())]
        result = self._run_script(script)
        checks = _decode_checks(name, result)
        errors = {
            event.location.cell - 1: event.skip_reason
            for event in reversed(result.skipped_statements)
            if event.location and 0 < event.location.cell <= len(script)
        }
        for index, code in enumerate(script):
            if code.startswith(f"{_EXPANDER}.") and index not in checks:
                first_index = min(errors, default=index)
                raise InputError(
                    f"{labels[index]}: an AUTOTEST expression has no value when the solution runs "
                    f"({errors.get(index, 'it did not finish')}). The first error was in "
                    f"{labels[first_index]}: {errors.get(first_index, 'none')}"
                )
        self.omissions += [
            f"{labels[index]} failed while the values for AUTOTEST were computed, so check the "
            f"assertions after it: {reason}"
            for index, reason in sorted(errors.items())
        ]
        expanded_cells = list(cells)
        for index, indexes in indexes_by_cell.items():
            lines = [*checks.get(script_index, [script[script_index]]) for script_index in indexes]
            expanded_cells[index] = replace(cells[index], source="\n".join(lines))
        return expanded_cells

    def _convert_cell(
        self, cell: Cell, templates: Templates, name: str, start: int
    ) -> Iterator[str]:
        """Yield the script's cells for `cell`, the first of which has the index `start`."""
        for index, item in enumerate(self._split_cell(cell, templates), start):
            if isinstance(item, str):
                yield item
                continue
            if item.salt and not templates.hash:
                raise InputError(f"{name} has a hashed AUTOTEST, but its templates have no hash.")
            arguments = (index, msgspec.to_builtins(templates), item.expression, item.salt)
            yield f"{_EXPANDER}.record_checks(globals(), *{arguments!r})"

    def _split_cell(self, cell: Cell, templates: Templates) -> Iterator[str | _Autotest]:
        """Yield the autotests of `cell`, and the code between them."""
        if not has_autotests(cell, self._settings):
            yield cell.text
            return
        lines, setup_lines = [], [templates.setup] if templates.setup else []
        for line in cell.text.split("\n"):
            if not _is_autotest_line(line, self._settings):
                lines.append(line)
                continue
            if lines or setup_lines:
                yield "\n".join(lines + setup_lines)
            lines, setup_lines = [], []
            prefix, _, expressions = line.partition(self._settings.autotest_marker)
            is_hashed = self._settings.hashed_marker in prefix
            for expression in filter(None, map(str.strip, expressions.split(";"))):
                salt = compute_digest([cell.text, expression])[:8] if is_hashed else ""
                yield _Autotest(expression, salt)
        yield "\n".join([*lines, templates.success or ""]).rstrip()

    def _run_script(self, script: list[str]) -> ExecutionResult:
        if (protection := detect_protection()) == UNCONFINED:
            raise InputError(
                "AUTOTEST lines need the solution to run, and this machine cannot confine it. "
                "Import on Linux, or import the output of nbgrader generate_assignment "
                "--source_with_tests."
            )
        modules = {_EXPANDER + ".py": Path(__file__).with_name("expander.py").read_text("utf-8")}
        provided = {
            path: content.decode(errors="replace")
            for path, content in self._support_files.items()
            if path.endswith(".py")
        }
        function = FunctionSpec(_RESULT.module, _RESULT.name, [])
        plan = ExecutionPlan(
            call_batches={},
            assignment=AssignmentSpec(provided, {_RESULT.id: _RESULT}, {function.id: function}),
            libraries={function.id: []},
            data={path: data for path, data in self._support_files.items() if path not in provided},
            limits=self._limits,
            requirements=[],
            forbidden_names=[],
        )
        last_cell = (
            f"def {_RESULT.name}():\n    import {_EXPANDER}\n    return {_EXPANDER}.get_checks()"
        )
        code = SubmissionCode(
            modules,
            {_SCRIPT_PATH: [*script, last_cell]},
            {_RESULT.id: _SCRIPT_PATH},
            is_full_run=True,
            test_suite=TestSuite(),  # gives the working directory that tests get
        )
        batch = CallBatch(function.id, [Call(())])
        task = Task(function.id, function.id, self._limits.cpu_seconds, call_batch=batch)
        with closing(SandboxPool(plan, protection, should_warm_up=False)) as pool:
            return pool.run(ExecutionRequest(code, [task]))


def _is_autotest_line(line: str, settings: Settings) -> bool:
    return line.lstrip().startswith("#") and settings.autotest_marker in line


def _decode_checks(name: str, result: ExecutionResult) -> dict[int, list[str]]:
    """Return the assertions by the index of their cell in the script."""
    call_result = result.task_results[_RESULT.id][0]
    if call_result.error:
        raise InputError(f"{name}: the AUTOTEST lines have no values: {call_result.error.message}")
    return msgspec.convert(decode(call_result.value or b""), dict[int, list[str]])
