"""Line coverage of the functions to mutate: a mutation of a line that never runs has no effect."""

from collections.abc import Iterable
from functools import cache
from types import CodeType, FrameType
from typing import Any

from grader.runtime.mutation.budget import ExecutionBudget
from grader.runtime.mutation.functions import MutableFunction
from grader.runtime.sources import SourceRegistry


class CoverageTracer(ExecutionBudget):
    """An `ExecutionBudget` that also records which lines of `functions` run.

    Lines do not count while a definition that another part grades is on the stack.

    Attributes:
        covered_lines: The line numbers that ran, for each function that was called.
        has_arrays: Whether one of those functions had an array in a local variable.
    """

    def __init__(
        self,
        sources: SourceRegistry,
        functions: Iterable[MutableFunction],
        max_lines: int,
        max_value_bytes: int,
    ) -> None:
        super().__init__(sources, max_lines, max_value_bytes)

        @cache
        def find_function(filename: str, line_number: int) -> MutableFunction | None:
            return next((f for f in functions if f.contains_line(filename, line_number)), None)

        self._find_function = find_function
        self._excluded_frame: FrameType | None = None  # the outermost one
        self.covered_lines: dict[MutableFunction, set[int]] = {}
        self.has_arrays = False

    def on_call(self, frame: FrameType) -> None:
        if function := self._get_measured_function(frame.f_code):
            if function.is_excluded:
                self._excluded_frame = frame
            else:
                self.covered_lines.setdefault(function, {function.node.lineno})

    def on_line(self, code: CodeType, line_number: int) -> None:
        if (function := self._get_measured_function(code)) in self.covered_lines:
            self.covered_lines[function].add(line_number)
        super().on_line(code, line_number)

    def on_return(self, frame: FrameType, value: Any) -> None:
        if frame is self._excluded_frame:
            self._excluded_frame = None
        elif self._get_measured_function(frame.f_code):
            variables = frame.f_locals.values()
            self.has_arrays |= any(hasattr(type(item), "__array__") for item in variables)

    def _get_measured_function(self, code: CodeType) -> MutableFunction | None:
        if self._excluded_frame:
            return None
        return self._find_function(code.co_filename, code.co_firstlineno)
