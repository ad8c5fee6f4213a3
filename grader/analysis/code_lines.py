"""Distinguishing a student's lines of code from those of the stub."""

import re
from functools import lru_cache
from itertools import takewhile

from grader.analysis.notebook import read_code_cells
from grader.model.answer_key import AnswerKey, Definition

_PLACEHOLDER_LINES = {"", "pass", "raiseNotImplementedError"}


def normalize_code_lines(source: str) -> set[str]:
    """Return the lines of `source` without whitespace, comments and docstrings."""
    without_docstrings = "".join(re.split(r"\"{3}|'{3}", source)[::2])
    return {"".join(line.partition("#")[0].split()) for line in without_docstrings.split("\n")}


def get_given_lines(key: AnswerKey, definition: Definition) -> set[str]:
    """Return the normalized lines of the stub file that contains `definition`."""
    return _read_stub_lines(definition.file, key.stubs.get(definition.file, ""))


@lru_cache(64)
def _read_stub_lines(path: str, stub: str) -> set[str]:
    return normalize_code_lines("\n".join(read_code_cells(path, stub.encode())) if stub else "")


def has_student_code(source: str, given_lines: set[str]) -> bool:
    """Return whether the body of the definition in `source` has code beyond `given_lines`."""
    body = takewhile(lambda line: not line[:1].isalnum(), source.split("\n")[1:])
    return bool(normalize_code_lines("\n".join(body)) - given_lines - _PLACEHOLDER_LINES)
