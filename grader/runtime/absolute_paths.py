"""Refusing a student's absolute paths in a self-check that has no sandbox, as grading will.

This is no protection. It only keeps the self-check from passing code that the sandbox would fail.
"""

import ast
import errno
import os
import sys
from pathlib import Path
from typing import Any

from grader.runtime.sources import SourceRegistry


def refuse_absolute_paths(sources: SourceRegistry, allowed_directories: list[str]) -> None:
    """Make `open` fail for a file outside `allowed_directories` that `sources` spell a path to.

    Files that only a library names, such as fonts, stay available.
    """
    allowed_paths = [Path(path).absolute() for path in (*allowed_directories, os.devnull)]

    def audit_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or not isinstance(arguments[0], str | os.PathLike):
            return
        path = Path(os.path.abspath(os.fsdecode(arguments[0])))
        if not any(map(path.is_relative_to, allowed_paths)) and any(
            map(path.is_relative_to, _list_absolute_paths(sources))
        ):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))

    sys.addaudithook(audit_event)


def _list_absolute_paths(sources: SourceRegistry) -> list[Path]:
    """Return the string literals in `sources` that are absolute paths, other than a root."""
    statements = [*sources.get_statements(filename) for filename in list(sources.by_filename)]
    nodes = (*ast.walk(statement) for statement in statements)
    paths = (Path(n.value) for n in nodes if isinstance(n, ast.Constant) and type(n.value) is str)
    return [Path(os.path.abspath(path)) for path in paths if path.is_absolute() and path.name]
