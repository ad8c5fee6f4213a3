"""Executing a student's files and notebooks, with the files that their cells write."""

import importlib
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType

from grader.analysis.definitions import find_definitions
from grader.analysis.names import get_module_name, normalize_name
from grader.model.answer_key import Definition
from grader.model.request import SubmissionCode
from grader.model.results import MAX_SKIP_EVENT_COUNT, ExecutionError, StatementEvent
from grader.model.tests import CellTest, TestOutcome
from grader.runtime.script import EventHandler, Namespace, ScriptRunner
from grader.runtime.seeds import isolate_random_state
from grader.runtime.shell import ShellStub
from grader.runtime.sources import SourceRegistry
from grader.runtime.submission_importer import SubmissionImporter
from grader.util.files import write_atomically
lazy from grader.runtime.testing.cells import CellTestRunner

_ABORTED_OUTCOME = TestOutcome(
    error=ExecutionError("stopped", "Your notebook stopped before this test could run.")
)


class NotebookLoader:
    """Runs the scripts in `code`: one slice for each definition, or each script once in full.

    `patch(path, namespace, is_finished)` is called around each statement, to bind substitutes.
    """

    def __init__(
        self,
        code: SubmissionCode,
        importer: SubmissionImporter,
        sources: SourceRegistry,
        definitions: list[Definition],
        patch: Callable[[str, Namespace, bool], None],
    ) -> None:
        self._code, self._importer, self._sources, self._patch = code, importer, sources, patch
        self._graded_names = {normalize_name(d.name) for d in definitions if d.kind != "variable"}
        self._runners: dict[str, ScriptRunner] = {}
        self._skip_events: list[StatementEvent] = []
        self._announce: EventHandler | None = None  # set during `run_all`
        self._current_event = StatementEvent()
        tests = code.test_suite.cells if code.test_suite else []
        self._test_runners = {
            notebook.path: CellTestRunner(its_tests, code, sources)
            for module, notebook in code.notebooks.items()
            if (its_tests := [test for test in tests if test.placement.notebook == module])
        }
        # A plain file may have been written for Jupyter too.
        ShellStub(self._run_file, self._write_file).install_builtins()

    def pop_skip_events(self) -> tuple[StatementEvent, ...]:
        """Return the statements that were skipped since the last call, other than by `run_all`."""
        events, self._skip_events = self._skip_events, []
        return tuple(events[:MAX_SKIP_EVENT_COUNT])

    def execute_file(self, path: str, namespace: Namespace) -> None:
        """Execute the module at `path`: as a whole until a statement fails, except in `run_all`."""
        text, code = self._importer.texts[path], None
        create_runner = partial(
            ScriptRunner, path, [text], self._sources, self._graded_names, lambda _: None
        )
        if not self._announce:
            filename = self._sources.add_source(path, text)
            with suppress(Exception):  # the runner finds the statements that do not compile
                code = compile(text, filename, "exec", dont_inherit=True)
        if not code:
            self._run_statements(create_runner(), namespace)
            return
        try:
            exec(code, namespace)
            return
        except (Exception, SystemExit) as exception:
            error = exception  # later errors must not have it as their context
        create_runner().resume(namespace, error, self._handle_event)

    def run_all(self, announce: EventHandler) -> None:
        """Import the timed modules, and run each script that holds a definition in full."""
        self._announce = announce
        for path in self._list_full_run_paths():
            with suppress(BaseException):  # each task that needs the file raises it again
                if path in self._code.scripts:
                    self._import_full_script(path)
                elif path in self._code.timed_modules:
                    self._importer.import_file(path)
        self._announce = None

    def load_module(self, path: str, definition: Definition) -> ModuleType:
        """Return the module in which the script at `path` defines `definition`."""
        name = normalize_name(definition.name)
        if self._code.is_full_run:
            # pickle looks up the script's functions and classes in __main__.
            module = sys.modules["__main__"] = self._import_full_script(path)
        else:
            execute = partial(self._execute_slice, path, name)
            module = self._importer.import_private(f"slice:{definition.id}", path, execute)
        if name not in map(normalize_name, vars(module)):
            for written_path in reversed(self._importer.written_paths):
                if name in find_definitions([self._importer.texts[written_path]]):
                    return self._importer.import_file(written_path)
        return module

    def run_cell_test(self, test: CellTest, is_repeated: bool) -> TestOutcome:
        if not (notebook := self._code.notebooks.get(test.placement.notebook)):
            name = f"{test.placement.notebook}.ipynb"
            return TestOutcome(error=ExecutionError("stopped", f"{name} was not handed in."))
        runner = self._test_runners[notebook.path]
        if is_repeated:
            return runner.rerun_test(test)
        return runner.outcomes.get(test.id, _ABORTED_OUTCOME)

    def _list_full_run_paths(self) -> list[str]:
        """List the files with definitions or tests, other than a notebook with no test to run."""
        paths = dict.fromkeys([*self._test_runners, *self._code.definition_paths.values()])
        untested = {item.path for item in self._code.notebooks.values()} - self._test_runners.keys()
        return [path for path in paths if not (self._test_runners and path in untested)]

    def _handle_event(self, event: StatementEvent) -> None:
        if not event.skip_reason:
            self._current_event = event
        if self._announce:
            self._announce(event)
        elif event.skip_reason:
            self._skip_events.append(event)

    def _import_full_script(self, path: str) -> ModuleType:
        def execute_script(module: ModuleType) -> None:
            module.__name__, sys.modules["__main__"] = "__main__", module
            with isolate_random_state():
                if test_runner := self._test_runners.get(path):
                    script = self._get_runner(path)
                    test_runner.run_notebook(script, vars(module), self._handle_event)
                else:
                    self._run_script(path, vars(module))
            self._patch(path, vars(module), True)

        return self._importer.import_private(f"script:{path}", path, execute_script)

    def _execute_slice(self, path: str, name: str, module: ModuleType) -> None:
        with isolate_random_state():
            runner = self._get_runner(path)
            runner.run_slice(name, vars(module), self._code.is_history, self._handle_event)
        self._patch(path, vars(module), True)

    def _run_script(self, path: str, namespace: Namespace) -> None:
        self._run_statements(self._get_runner(path), namespace)

    def _run_statements(self, runner: ScriptRunner, namespace: Namespace) -> None:
        outer_event = self._current_event
        runner.run_all(namespace, self._code.skipped_locations, self._handle_event)
        if outer_event.location:  # the statement that imported or ran the file continues
            self._handle_event(outer_event)
        self._current_event = outer_event

    def _get_runner(self, path: str) -> ScriptRunner:
        if path not in self._runners:
            self._runners[path] = ScriptRunner(
                path,
                self._code.scripts.get(path) or [self._importer.texts[path]],
                self._sources,
                () if path in self._test_runners else self._graded_names,
                lambda namespace: self._patch(path, namespace, False),
                self._importer.local_names,
            )
        return self._runners[path]

    def _run_file(self, name: str, namespace: Namespace, shares_namespace: bool) -> None:
        """Implement %run: execute a file in a new namespace, and copy its names to `namespace`."""
        texts = self._importer.texts
        path = next((path for path in (name, f"{name}.py") if path in texts), name)
        if path in texts or path in self._code.scripts:
            if shares_namespace or not path.endswith(".py"):
                self._run_script(path, namespace)
                return
            module = module_from_spec(self._importer.build_file_spec("__main__", path))
            self._run_script(path, vars(module))
        elif self._importer.has_module(module_name := get_module_name(name)):
            module = importlib.import_module(module_name)
        else:
            raise ImportError(f"{name} was not handed in")
        # __all__ leaves out the names that a provided file imports lazily.
        names = getattr(module, "__all__", None) if path not in texts else None
        namespace |= {n: getattr(module, n) for n in names or list(vars(module)) if n[:2] != "__"}

    def _write_file(self, path: str, text: str, appends: bool) -> None:
        """Implement %%writefile."""
        if path.endswith(".py"):
            previous_text = self._importer.texts.get(path, "")
            text = previous_text + text if appends else text
            if text != previous_text or path not in self._importer.written_paths:
                self._runners.pop(path, None)
                self._importer.write_file(path, text)
        elif self._code.is_full_run:  # always in a scratch directory, unlike submit --debug
            previous_content = Path(path).read_bytes() if appends and Path(path).exists() else b""
            write_atomically(Path(path), previous_content + text.encode())
