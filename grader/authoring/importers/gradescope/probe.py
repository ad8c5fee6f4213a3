"""Lists the tests of an autograder's file by importing it. This runs only in the sandbox."""

import importlib
import os
import sys
import unittest
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any
from unittest.mock import MagicMock

_DECORATORS = "weight number tags visibility hide_errors partial_credit leaderboard"


def list_tests(
    module_name: str, directories: list[str], mocked_modules: list[str]
) -> list[tuple[str, str, str, list[tuple[str, Any]]]]:
    """Return each test's class, method, docstring and decorators, the outermost first."""
    os.chdir("data")  # where the sandbox puts the autograder's files
    _install_library()
    sys.modules.update({name: MagicMock(__all__=[]) for name in mocked_modules})
    sys.path[:0] = map(os.path.abspath, directories)
    module, tests = importlib.import_module(module_name), []
    for class_name, owner in sorted(vars(module).items()):
        if isinstance(owner, type) and issubclass(owner, unittest.TestCase):
            for name in unittest.defaultTestLoader.getTestCaseNames(owner):
                method = getattr(owner, name)
                if not any(getattr(item, "__unittest_skip__", False) for item in (owner, method)):
                    decorators = getattr(method, "recorded_decorators", [])
                    tests.append((class_name, name, method.__doc__ or "", decorators))
    return tests


def _install_library() -> None:
    library = ModuleType("gradescope_utils")
    members = {name: partial(_record_decorator, name) for name in _DECORATORS.split()}
    vars(library).update(members, __path__=[], autograder_utils=library)
    vars(library).update(check_submitted_files=lambda *_: [], SUBMISSION_BASE=".")
    vars(library).update(JSONTestRunner=MagicMock())
    sys.modules["gradescope_utils"] = sys.modules["gradescope_utils.autograder_utils"] = library
    for name in ("decorators", "files", "json_test_runner"):
        vars(library)[name] = sys.modules[f"gradescope_utils.autograder_utils.{name}"] = library


def _record_decorator(name: str, *args: Any, **kwargs: Any) -> Callable[[Any], Any]:
    value = next(iter([*args, *kwargs.values()]), None)

    def decorate(test: Any) -> Any:
        test.recorded_decorators = [(name, value), *getattr(test, "recorded_decorators", [])]
        return test

    return decorate
