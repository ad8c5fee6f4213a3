"""Running the tests that are cells of a master notebook, during one run of the submission."""

import ast
import os
import random
from collections import defaultdict
from collections.abc import Iterable
from contextlib import chdir
from functools import partial

import numpy as np

from grader.analysis.names import is_notebook
from grader.analysis.statements import compile_cell, parse_python
from grader.model.request import SubmissionCode
from grader.model.results import ExecutionError, SourceLocation, StatementEvent
from grader.model.tests import CellTest, TestOutcome
from grader.runtime.script import EventHandler, Namespace, ScriptRunner, execute_code
from grader.runtime.shell import route_check_calls
from grader.runtime.sources import SourceRegistry
from grader.runtime.testing.outcome import record_test, set_score

_FATAL_ERROR = ExecutionError("stopped", "Your code ran too long or crashed during this test.")


class CellTestRunner:
    """Runs `tests`, which belong to one master notebook, on its submitted copy in `code`.

    A test runs in place of the submission's copy of its cell, and at each check call for its
    part. The last outcome counts. A test that has neither runs after the last cell.
    """

    def __init__(
        self, tests: list[CellTest], code: SubmissionCode, sources: SourceRegistry
    ) -> None:
        self._tests, self._code, self._sources = tests, code, sources
        self._settings = tests[0].placement.settings
        self._notebook = code.notebooks[tests[0].placement.notebook]
        self._tests_by_cell: dict[int, list[CellTest]] = defaultdict(list)
        for test in tests:
            number = self._notebook.checked_after.get(test.placement.part_id, 0)
            number = self._notebook.test_cells.get(test.placement.label, number)
            self._tests_by_cell[number].append(test)
        self._namespace: Namespace = {}
        self._snapshots: dict[str, Namespace] = {}  # by test id, the globals before it ran
        self._is_testing = False
        self.outcomes: dict[str, TestOutcome] = {}  # by test id

    def run_notebook(
        self, script: ScriptRunner, namespace: Namespace, on_event: EventHandler
    ) -> None:
        """Run the cells of `script` and the tests, and announce each statement and each test."""
        self._namespace, notebook, skipped = namespace, self._notebook, self._code.skipped_locations
        statement_event = StatementEvent()

        def record_event(event: StatementEvent) -> None:
            nonlocal statement_event
            statement_event = statement_event if event.skip_reason else event
            on_event(event)

        def run_tests(tests: Iterable[CellTest]) -> None:
            for test in tests:
                self._run_announced_test(test, on_event)

        def handle_check(part_ids: tuple[object, ...]) -> None:
            # A kernel's history is tested in its present state, not at its earlier checks.
            if not (self._is_testing or self._code.is_history):
                tests = (test for test in self._tests if test.placement.part_id in part_ids)
                run_tests(test for test in tests if not self._is_inline(test))
                on_event(statement_event)  # the statement with the call continues

        os.environ.update(self._settings.environment)
        with route_check_calls(handle_check), chdir(os.getcwd()):
            if is_notebook(notebook.path):
                script.prepare_run(namespace, on_event)
                for number, text in enumerate(self._code.scripts[notebook.path], 1):
                    if text.strip() and not text.startswith("%%"):
                        self._apply_seed()
                    script.run_cell(number, namespace, skipped, record_event)
                    if tests := self._tests_by_cell.get(number):
                        self._apply_seed()
                        run_tests(tests)
            else:
                self._apply_seed()
                script.run_all(namespace, skipped, record_event)
            run_tests(test for test in self._tests if test.id not in self.outcomes)

    def rerun_test(self, test: CellTest) -> TestOutcome:
        """Run `test` again, with the globals bound as they were at its position."""
        self._namespace.update(self._snapshots.get(test.id, {}))
        self._apply_seed()
        return self._run_test(test)

    def _is_inline(self, test: CellTest) -> bool:
        return self._settings.inline and test.placement.label in self._notebook.test_cells

    def _apply_seed(self) -> None:
        seed, variable = self._settings.seed, self._settings.seed_variable
        if variable:
            self._namespace[variable] = seed
        elif seed is not None:
            random.seed(seed)
            np.random.seed(seed)

    def _run_announced_test(self, test: CellTest, on_event: EventHandler) -> None:
        location = SourceLocation("", 0, test.id)  # without a file, no note to the student has it
        if location in self._code.skipped_locations:
            self.outcomes[test.id] = TestOutcome(error=_FATAL_ERROR)
            return
        on_event(StatementEvent(location))
        self._snapshots[test.id] = dict(self._namespace)
        self.outcomes[test.id] = self._run_test(test)

    def _run_test(self, test: CellTest) -> TestOutcome:
        namespace = self._namespace if self._settings.inline else dict(self._namespace)
        self._is_testing = True
        outcome = record_test(partial(_execute_test, test, namespace), self._sources)
        self._is_testing = False
        return outcome


def _execute_test(test: CellTest, namespace: Namespace) -> None:
    tree, points = parse_python(test.source, test.id), test.placement.value_points
    last = tree.body[-1] if tree.body else None
    if not (points and isinstance(last, ast.Expr)):
        execute_code(compile_cell(tree, test.id), namespace)
        return
    target = ast.copy_location(ast.Name("_", ast.Store()), last)
    tree.body[-1] = ast.copy_location(ast.Assign([target], last.value), last)
    execute_code(compile_cell(tree, test.id), namespace)
    if type(value := namespace["_"]) in (int, float) and 0 <= value <= points:
        set_score(value, points)
