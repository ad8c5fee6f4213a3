"""The parts of IPython that a notebook expects, without a kernel. No shell command is ever run."""

import builtins
import os
import posixpath
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType, SimpleNamespace
from typing import Any

import grader
from grader.analysis.magics import WRITE_MAGICS

type CheckHandler = Callable[[tuple[object, ...]], None]  # takes the part ids of a check call

_check_handlers: list[CheckHandler] = []


class ShellStub:
    """The result of get_ipython(). A magic that only displays or measures something is a no-op.

    `run_file(path, namespace, shares_namespace)` implements %run, and
    `write_file(path, text, appends)` implements %%writefile.
    """

    def __init__(
        self,
        run_file: Callable[[str, dict[str, Any], bool], None],
        write_file: Callable[[str, str, bool], None],
    ) -> None:
        self._run_file, self._write_file = run_file, write_file

    def install_builtins(self) -> None:
        vars(builtins).update(get_ipython=lambda: self, display=_display_values)
        # A check cell must not start the grader recursively.
        client = sys.modules["grader.notebook"] = ModuleType("grader.notebook")
        vars(client).update(
            dict.fromkeys(("pack_submission", "set_up", "update_handout"), _skip_call),
            check=_handle_check,
        )
        vars(grader).update(notebook=client)

    def run_line_magic(self, name: str, line: str) -> None:
        if name == "run":
            path, options = _parse_arguments(line)
            self._run_file(path, sys._getframe(1).f_globals, "-i" in options)
        elif name in ("env", "set_env"):
            match line.replace("=", " ", 1).split(None, 1):
                case [variable, value]:
                    os.environ[variable] = value

    def run_cell_magic(self, name: str, line: str, cell: str) -> None:
        if name in WRITE_MAGICS:
            path, options = _parse_arguments(line)
            self._write_file(path, cell, not options.isdisjoint(("-a", "--append")))

    def system(self, command: str) -> None:
        pass

    def getoutput(self, command: str) -> list[str]:
        return []


class _OtterNotebookStub:
    """The `grader` object of a notebook that was started on Otter's handout."""

    def __init__(self, *_: object, **__: object) -> None:
        pass

    def check(self, question: object, *_: object, **__: object) -> SimpleNamespace:
        return _handle_check(question)

    def __getattr__(self, name: str) -> Callable[..., object]:
        if name.startswith("_"):
            raise AttributeError(name)
        return _skip_call


@contextmanager
def route_check_calls(handler: CheckHandler) -> Iterator[None]:
    """Pass each call of `check`, ours or Otter's, to `handler`."""
    otter = sys.modules["otter"] = ModuleType("otter")
    vars(otter).update(Notebook=_OtterNotebookStub)
    _check_handlers.append(handler)
    try:
        yield
    finally:
        _check_handlers.pop()


def _parse_arguments(line: str) -> tuple[str, set[str]]:
    """Return the path and the options in a magic's `line`."""
    words = shlex.split(line)
    options = {word for word in words if word.startswith("-")}
    return posixpath.normpath(next((word for word in words if word not in options), "")), options


def _display_values(*values: object, **_: object) -> None:
    for value in values:
        print(repr(value))


def _handle_check(*part_ids: object) -> SimpleNamespace:
    if _check_handlers:
        _check_handlers[-1](part_ids)
    return _skip_call()


def _skip_call(*_: object, **__: object) -> SimpleNamespace:
    return SimpleNamespace(score=0, max_score=0, full_marks=False, parts=[])
