"""Running a notebook or a file statement by statement: in full, as a slice, or after an error."""

import ast
import sys
import traceback
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cached_property
from itertools import groupby
from types import CodeType
from typing import Any

from grader.analysis.dependencies import Statement, analyze_statements
from grader.analysis.marimo import sort_marimo_cells
from grader.analysis.names import is_notebook, normalize_name
from grader.analysis.slicing import is_star_import, slice_script
from grader.analysis.statements import InvalidStatement, parse_cell, split_main_block
from grader.model.results import SourceLocation, StatementEvent
from grader.runtime.errors import (
    BINDING_ERRORS,
    MissingDefinitionError,
    describe_exception,
    find_root_cause,
)
from grader.runtime.sources import SourceRegistry
from grader.util.text import truncate_text

type Namespace = dict[str, Any]
type EventHandler = Callable[[StatementEvent], None]


class ScriptRunner:
    """Runs the top-level statements of `cells` one by one, and skips those that fail.

    Each method passes a StatementEvent for each skipped statement to its `on_event`.

    Args:
        path: The script's path, for locations.
        cells: The source of each cell. A .py file has one.
        sources: The registry that the cells are added to.
        graded_names: The normalized names of the graded functions and classes.
        patch: Called with the namespace before the first statement and after each one.
        local_modules: The top-level modules that are not libraries.
    """

    def __init__(
        self,
        path: str,
        cells: list[str],
        sources: SourceRegistry,
        graded_names: Collection[str],
        patch: Callable[[Namespace], None],
        local_modules: Collection[str] = (),
    ) -> None:
        self._sources, self._graded_names, self._patch = sources, graded_names, patch
        self._path = truncate_text(path, 200)
        self._invalid: list[tuple[InvalidStatement, SourceLocation]] = []
        nodes: list[tuple[ast.stmt, str]] = []
        for index, text in enumerate(cells, 1):
            cell = index if is_notebook(path) else 0
            filename = sources.add_source(path, text, cell)
            valid, invalid = parse_cell(text, filename) if text else ([], [])
            nodes += [(node, filename) for node in [*split_main_block(node) for node in valid]]
            self._invalid += [(item, self._build_location(item.line, cell)) for item in invalid]
        last_invalid_positions = {
            name: (location.cell, location.line)
            for item, location in self._invalid
            for name in item.definitions
        }
        self._locations: dict[Statement, SourceLocation] = {}
        for statement in sort_marimo_cells(
            analyze_statements(nodes, local_modules), "".join(cells[:1])
        ):
            cell = sources.by_filename[statement.code.co_filename].cell
            position, names = (cell, statement.node.lineno), map(normalize_name, statement.binds)
            # The last definition of a name counts, even if it does not compile.
            if all(last_invalid_positions.get(name, position) <= position for name in names):
                self._locations[statement] = self._build_location(statement.node.lineno, cell)

    def run_slice(
        self, target: str, namespace: Namespace, is_history: bool, on_event: EventHandler
    ) -> None:
        """Run the statements that the definition with the normalized name `target` needs."""
        self._prepare_namespace(namespace)
        statements = list(self._locations)
        for statement in slice_script(statements, target, self._graded_names, is_history):
            self._run_statement(statement, namespace, on_event)

    def resume(self, namespace: Namespace, error: BaseException, on_event: EventHandler) -> None:
        """Run the rest of a file whose execution as a whole, in `namespace`, raised `error`."""
        self._prepare_namespace(namespace)
        frames = traceback.extract_tb(error.__traceback__)
        failed = next(frame for frame in frames if frame.filename in self._sources.by_filename)
        first, *remaining = [
            statement
            for statement in self._locations
            if (statement.node.end_lineno or 0, statement.node.end_col_offset or 0)
            > (failed.lineno or 0, failed.colno or 0)
        ]
        if isinstance(first.node, ast.Import | ast.ImportFrom):  # any of its names may have failed
            remaining.insert(0, first)
        else:
            self._skip_statement(first, namespace, error, on_event)
        for statement in remaining:
            self._run_statement(statement, namespace, on_event)

    def run_all(
        self,
        namespace: Namespace,
        skipped: Collection[SourceLocation] = (),
        on_event: EventHandler = lambda _: None,
    ) -> None:
        """Run all statements except those at `skipped`, and announce each one to `on_event`.

        As in Jupyter, an error ends its cell, except for statements that only bind new names.
        """
        self.prepare_run(namespace, on_event)
        cell, has_failed = 0, False
        for statement, location in self._locations.items():
            if location.cell != cell:
                cell, has_failed = location.cell, False
                _close_figures()
            if has_failed and not (statement.binds and statement.writes.isdisjoint(namespace)):
                continue
            error = self._run_announced_statement(statement, namespace, skipped, on_event)
            has_failed |= bool(cell and error)

    def prepare_run(self, namespace: Namespace, on_event: EventHandler) -> None:
        """Report the statements that do not compile. Call this before `run_cell`."""
        self._prepare_namespace(namespace)
        for item, location in self._invalid:
            if item.definitions.isdisjoint(self._graded_names):  # else its verdict has the error
                on_event(self._build_skip_event(location, item.error))

    def run_cell(
        self,
        cell: int,
        namespace: Namespace,
        skipped: Collection[SourceLocation],
        on_event: EventHandler,
    ) -> None:
        """Run the cell number `cell` as Jupyter does: up to its first error, if it compiles."""
        error = next((item.error for item, at in self._invalid if at.cell == cell), None)
        for statement in self._statements_by_cell.get(cell, ()):
            if error:
                _record_binding_error(statement, namespace, error)
            else:
                error = self._run_announced_statement(statement, namespace, skipped, on_event)
        _close_figures()

    @cached_property
    def _statements_by_cell(self) -> dict[int, list[Statement]]:
        groups = groupby(self._locations, lambda statement: self._locations[statement].cell)
        return {cell: list(statements) for cell, statements in groups}

    def _run_announced_statement(
        self,
        statement: Statement,
        namespace: Namespace,
        skipped: Collection[SourceLocation],
        on_event: EventHandler,
    ) -> BaseException | None:
        """Return the error that ends the cell. A failed import may work at home, so it does not."""
        if (location := self._locations[statement]) in skipped:
            timeout = TimeoutError(f"{location} did not finish")
            _record_binding_error(statement, namespace, timeout)
            return timeout
        on_event(StatementEvent(location))
        error = self._run_statement(statement, namespace, on_event)
        return None if isinstance(error, ImportError) else error

    def _build_location(self, line_number: int, cell: int) -> SourceLocation:
        return SourceLocation(self._path, line_number, "", cell=cell)

    def _build_skip_event(self, location: SourceLocation, error: BaseException) -> StatementEvent:
        description = describe_exception(error, self._sources)
        return StatementEvent(location, description.message, False, description.missing_package)

    def _prepare_namespace(self, namespace: Namespace) -> None:
        errors = namespace.setdefault(BINDING_ERRORS, {})
        for item, _ in reversed(self._invalid):  # later errors may follow from the first
            errors |= dict.fromkeys(item.names, item.error)
        self._patch(namespace)

    def _skip_statement(
        self,
        statement: Statement,
        namespace: Namespace,
        error: BaseException,
        on_event: EventHandler,
    ) -> None:
        _record_binding_error(statement, namespace, error)
        # An import repeats the error that left a name undefined in another file.
        is_import = isinstance(statement.node, ast.Import | ast.ImportFrom)
        if not (is_import and isinstance(error, SyntaxError | MissingDefinitionError)):
            on_event(self._build_skip_event(self._locations[statement], error))

    def _run_statement(
        self, statement: Statement, namespace: Namespace, on_event: EventHandler
    ) -> BaseException | None:
        """Return the error, if any. Only a callable can replace a graded function."""
        names = [name for name in statement.binds if normalize_name(name) in self._graded_names]
        functions = {name: namespace.pop(name) for name in names if name in namespace}
        namespace |= functions  # at the end, since the last spelling of a name is graded
        error = None
        try:
            execute_code(statement.code, namespace)
        except (Exception, SystemExit) as exception:
            self._skip_statement(statement, namespace, error := exception, on_event)
        namespace |= {n: f for n, f in functions.items() if not callable(namespace.get(n))}
        self._patch(namespace)
        return error


def _record_binding_error(statement: Statement, namespace: Namespace, error: BaseException) -> None:
    """Record the root cause, so that `x = x + 1` keeps the error that left `x` undefined."""
    names = ["*"] if is_star_import(statement.node) else statement.binds
    namespace.setdefault(BINDING_ERRORS, {}).update(dict.fromkeys(names, find_root_cause(error)))


def _close_figures() -> None:
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


def execute_code(code: CodeType, namespace: Namespace) -> None:
    """Support top-level `await` without an event loop, since no I/O can be awaited here."""
    if coroutine := eval(code, namespace):
        with suppress(StopIteration):
            while True:
                coroutine.send(None)
