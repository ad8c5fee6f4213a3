"""Aborts a mutant that loops or allocates without bound, by counting and so reproducibly."""

import ast
import math
import sys
from collections.abc import Iterator
from types import CodeType
from typing import Any

import numpy as np

from grader.runtime.mutation.sites import NodeReplacement, NodeTemplate
from grader.runtime.sources import SourceRegistry
from grader.runtime.tracer import LineTracer

EXPONENT_GUARD_NAME = "__check_exponent__"  # the global under which mutants find check_exponent
POWER_OPERATORS = ast.Pow, ast.LShift
_MAX_EXPONENT = 5000
# A large integer costs more time than a collection of the same size in bytes.
_SIZE_WEIGHTS = {int: 20} | dict.fromkeys((list, tuple, str, bytes, set, dict, np.ndarray), 1)
_CHECK_INTERVAL_LINES = 8  # a loop can double or square a value at most four times in between


class BudgetExceeded(BaseException):
    """Raised in a mutant that exceeds its `ExecutionBudget`."""


class ExecutionBudget(LineTracer):
    """Limits the traced calls, and records what they used.

    Once a limit is exceeded, every further line raises `BudgetExceeded`, so a bare `except`
    cannot suppress it.

    Args:
        sources: The submission's files. Their lines count, as do those of the assignment's files.
        max_lines: The limit on executed lines.
        max_value_bytes: The limit on the size of each local variable.
        max_library_calls: The limit on calls of all other Python code. A library can loop without
            running a counted line, as when it iterates over an object that has every index.
    """

    def __init__(
        self,
        sources: SourceRegistry,
        max_lines: int,
        max_value_bytes: int,
        max_library_calls: float = math.inf,
    ) -> None:
        self._filenames = sources.by_filename
        self._max_lines = max_lines
        self._max_value_bytes = max_value_bytes
        self._max_library_calls = max_library_calls
        self._is_exceeded = False
        self.line_count = self.library_call_count = self.peak_value_bytes = 0

    def should_trace(self, code: CodeType) -> bool:
        return code.co_filename in self._filenames or code.co_filename.startswith("assignment")

    def on_library_call(self, code: CodeType) -> None:
        self.library_call_count += 1
        if self.library_call_count > self._max_library_calls:
            self._is_exceeded = True
            raise BudgetExceeded

    def on_line(self, code: CodeType, line_number: int) -> None:
        self.line_count += 1
        if not self.line_count % _CHECK_INTERVAL_LINES:
            for value in self.get_frame(code).f_locals.values():
                if weight := _SIZE_WEIGHTS.get(type(value)):
                    size = weight * sys.getsizeof(value)
                    self.peak_value_bytes = max(self.peak_value_bytes, size)
            if self.line_count > self._max_lines or self.peak_value_bytes > self._max_value_bytes:
                self._is_exceeded = True
        if self._is_exceeded:
            raise BudgetExceeded


def check_exponent(exponent: Any) -> Any:
    """Return `exponent`, or raise `BudgetExceeded` if it is an integer above `_MAX_EXPONENT`."""
    if type(exponent) is int and exponent > _MAX_EXPONENT:
        raise BudgetExceeded
    return exponent


def create_exponent_guards(tree: ast.AST) -> Iterator[NodeReplacement]:
    """Yield replacements that pass each exponent and shift count in `tree` to `check_exponent`.

    One integer power can run indefinitely within a single line, where no line count stops it.
    """
    for node in filter(is_power, ast.walk(tree)):
        field = "right" if isinstance(node, ast.BinOp) else "value"
        match getattr(node, field):
            case ast.Constant(int(number) | float(number)) if number <= _MAX_EXPONENT:
                pass
            case exponent:
                guard = NodeTemplate(f"{EXPONENT_GUARD_NAME}(_0)", (exponent,), exponent)
                yield NodeReplacement(vars(node), field, guard)


def is_power(node: object) -> bool:
    return isinstance(getattr(node, "op", None), POWER_OPERATORS)
