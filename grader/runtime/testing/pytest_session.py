"""A pytest session that stays open, so that tests run one by one and share their fixtures."""

import importlib
import os
from typing import Any

import pytest

from _pytest.config import _prepareconfig, default_plugins
from _pytest.runner import runtestprotocol

_OPTIONS = (
    "--assert=plain --capture=no --disable-plugin-autoload --tb=no -W ignore -qq "
    "-p no:cacheprovider -p no:faulthandler -p no:threadexception -p no:unraisableexception"
)

for _plugin in default_plugins:  # once in the fork server, and not in each child
    importlib.import_module(f"_pytest.{_plugin}")


class PytestSession:
    """Runs tests under `directory`. It is also the plugin that collects their errors."""

    def __init__(self, directory: str) -> None:
        self._errors: list[BaseException] = []
        self._items: dict[str, list[pytest.Item]] = {}
        locations = [f"--rootdir={directory}", f"--confcutdir={directory}", "-c", os.devnull]
        config = _prepareconfig([*_OPTIONS.split(), *locations], [self])
        self._session = pytest.Session.from_config(config)
        config._do_configure()
        config.hook.pytest_sessionstart(session=self._session)

    def run_test(self, filename: str, name: str) -> None:
        """Run each parameter set of the test `name`, and raise the first error."""
        self._errors.clear()
        items = [
            item
            for item in self._collect_items(filename)
            if name in ((suffix := item.nodeid.partition("::")[2]), suffix.partition("[")[0])
        ]
        if not items:
            raise LookupError(f"{os.path.basename(filename)} has no test {name}.")
        for item in items:
            self._session._setupstate.teardown_exact(item)
            # With its parent as the next item, only function-scoped fixtures are torn down.
            runtestprotocol(item, log=False, nextitem=item.parent)  # type: ignore[arg-type]
            self._raise_first_error()

    def pytest_runtest_makereport(self, item: pytest.Item, call: Any) -> pytest.TestReport:
        """Record the error. Unlike pytest's own report, this formats no traceback."""
        if call.excinfo:
            self._errors.append(call.excinfo.value)
        outcome: Any = "failed" if call.excinfo else "passed"
        return pytest.TestReport(item.nodeid, ("", None, ""), {}, outcome, None, call.when)

    def pytest_exception_interact(self, call: Any) -> None:
        if call.when == "collect":
            error = call.excinfo.value
            is_wrapper = isinstance(error, pytest.Collector.CollectError)
            self._errors.append((error.__cause__ or error) if is_wrapper else error)

    def _collect_items(self, filename: str) -> list[pytest.Item]:
        if filename not in self._items:
            try:
                items = list(self._session.perform_collect([filename]))
            finally:
                self._raise_first_error()
            self._items[filename] = items
        return self._items[filename]

    def _raise_first_error(self) -> None:
        if self._errors:
            raise self._errors[0]
