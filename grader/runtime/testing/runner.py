"""Running one test of the suite in a submission's request."""

import importlib
import os
import posixpath
import sys
import unittest
from functools import cache, cached_property, partial, reduce
from types import ModuleType
from typing import TYPE_CHECKING, Any

from grader.model.tests import FileTest, TestOutcome
from grader.runtime.protocol import PROVIDED_DIRECTORY
from grader.runtime.testing.importer import SuiteFinder, split_package_path
from grader.runtime.testing.outcome import record_test
lazy from grader.runtime.testing.pytest_session import PytestSession

if TYPE_CHECKING:
    from grader.runtime.loader import SubmissionLoader


class SuiteRunner:
    """Runs the tests of `loader.code.test_suite`. They share their modules and wider fixtures."""

    def __init__(self, loader: SubmissionLoader) -> None:
        assert loader.code.test_suite
        self._loader, self._suite = loader, loader.code.test_suite
        self._finder = SuiteFinder(self._suite, loader)
        self._unittest_result = _UnittestResult()
        tests = self._suite.file_tests.values() if self._suite.imports_first else ()
        self._unimported_paths = list({t.path: None for t in tests if t.runner == "unittest"})
        sys.meta_path.insert(0, self._finder)
        # For a test that starts `python main.py`.
        search_path = [os.path.dirname(sys.executable), os.environ.get("PATH", "")]
        os.environ["PATH"] = os.pathsep.join(search_path)
        os.environ["PYTHONPATH"] = self._finder.get_filename(f"../{PROVIDED_DIRECTORY}")

    def run_test(self, test_id: str, is_rerun: bool = True) -> TestOutcome:
        """Return the outcome of a test. Unless `is_rerun`, a cell has run with its notebook."""
        if test := self._suite.file_tests.get(test_id):
            while self._unimported_paths:  # a file that fails is imported again by its tests
                import_file = partial(self._import_file, self._unimported_paths.pop(0))
                record_test(import_file, self._loader.sources, captures_output=False)
            body = partial(self._run_file_test, test)
            return record_test(body, self._loader.sources, captures_output=False)
        cell = next(cell for cell in self._suite.cells if cell.id == test_id)
        return self._loader.run_cell_test(cell, is_rerun)

    @cached_property
    def _pytest_session(self) -> PytestSession:
        return PytestSession(self._loader.sources.directory)

    def _set_search_path(self, path: str) -> str:
        """Resolve imports as for the test file at `path`, and return its module name."""
        package_directory, module_name = split_package_path(path, self._suite.paths)
        directories = dict.fromkeys([package_directory, posixpath.dirname(path), ""])
        self._finder.search_path = list(map(self._finder.get_filename, directories))
        return module_name

    def _run_file_test(self, test: FileTest) -> None:
        self._set_search_path(test.path)
        if test.runner == "script":
            script = ModuleType("__main__")
            script.__file__ = self._finder.get_filename(test.path)
            self._finder.execute_file(test.path, script)
            return
        if test.runner != "pytest":
            *owner_names, name = test.name.split("::")
            owner: Any = reduce(getattr, owner_names, self._import_file(test.path))
            if not owner_names:
                getattr(owner, name)()
                return
            if issubclass(owner, unittest.TestCase):
                for method_name in _list_generated_methods(owner, name) or [name]:
                    self._unittest_result.run_case(owner(method_name))
                return
        self._pytest_session.run_test(self._finder.get_filename(test.path), test.name)

    def _import_file(self, path: str) -> ModuleType:
        """Import the test file at `path`, although a module of its name may be loaded."""
        name, filename = self._set_search_path(path), self._finder.get_filename(path)
        if getattr(sys.modules.get(name), "__file__", filename) != filename:
            del sys.modules[name]
        return importlib.import_module(name)


def _list_generated_methods(owner: type, name: str) -> list[str]:
    """Return the methods with which a decorator, as of `parameterized`, has replaced `name`."""
    is_replaced = not callable(getattr(owner, name, None))
    return [other for other in dir(owner) if is_replaced and other.startswith(f"{name}_")]


get_suite_runner = cache(SuiteRunner)


class _UnittestResult(unittest.TestResult):
    """Raises a test's first error. A class or module is set up once for its consecutive tests."""

    def __init__(self) -> None:
        super().__init__()
        self._testRunEntered = True  # or else each TestSuite would end with tearDownClass
        self._setup_error: BaseException = RuntimeError("The test did not start.")
        self._errors: list[BaseException] = []

    def run_case(self, case: unittest.TestCase) -> None:
        self._errors.clear()
        self.testsRun = 0
        unittest.TestSuite([case]).run(self)
        if self._errors or not self.testsRun:
            raise self._errors[0] if self._errors else self._setup_error

    def addError(self, test: Any, err: Any) -> None:
        if isinstance(test, unittest.TestCase):
            self._errors.append(err[1])
        else:  # of setUpClass and its kin
            self._setup_error = err[1]

    addFailure = addError

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err:
            self.addError(test, err)

    def addSkip(self, test: Any, reason: str) -> None:
        self.addError(test, (None, unittest.SkipTest(reason)))

    def addUnexpectedSuccess(self, test: Any) -> None:
        self.addError(test, (None, AssertionError("The test was expected to fail.")))

    def addExpectedFailure(self, test: Any, err: Any) -> None:
        pass
