"""Locating a timeout at the loop that does not terminate, rather than at the current line."""

import ast
import traceback
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from grader.model.results import MAX_TRACEBACK_DEPTH, SourceLocation
from grader.runtime.sources import SourceRegistry
from grader.runtime.tracer import LineTracer

_SAMPLE_LINE_COUNT = 20_000

type StackTrace = tuple[SourceLocation, ...]


class TimeoutTracer(LineTracer):
    """Samples the lines of the running frames, and then passes one stack trace to `report`.

    The innermost frame that does not return during the sample contains the loop.
    """

    def __init__(self, sources: SourceRegistry, report: Callable[[StackTrace], None]) -> None:
        self._sources, self._report = sources, report
        self._lines_by_frame: dict[FrameType, set[int]] = {}  # outermost frame first
        self._line_count = 0
        self._is_reported = False

    def handle_signal(self, signal_number: int, frame: FrameType | None) -> None:
        """Start sampling. A second signal ends it, since code that sleeps runs no lines."""
        if not self._lines_by_frame:
            # Signals arrive at the backward jump of a loop, which may have no line number.
            self._lines_by_frame = {
                running_frame: {line_number} if line_number else set()
                for running_frame, line_number in reversed(list(traceback.walk_stack(frame)))
                if self._sources.contains_frame(running_frame)
            }
            if self._lines_by_frame:
                self.start()
                self.trace_running_frames()
                return
        self._finish_sample()

    def should_trace(self, code: CodeType) -> bool:
        return any(frame.f_code is code for frame in self._lines_by_frame)

    def on_line(self, code: CodeType, line_number: int) -> None:
        if (lines := self._lines_by_frame.get(self.get_frame(code))) is not None:
            lines.add(line_number)
            self._line_count += 1
            if self._line_count >= _SAMPLE_LINE_COUNT:
                self._finish_sample()

    def on_return(self, frame: FrameType, value: Any) -> None:
        if len(self._lines_by_frame) > 1:
            self._lines_by_frame.pop(frame, None)

    def _finish_sample(self) -> None:
        if not self._is_reported:
            self._is_reported = True
            self.stop()
            self._report(self._build_stack_trace()[-MAX_TRACEBACK_DEPTH:])

    def _build_stack_trace(self) -> StackTrace:
        frames = list(self._lines_by_frame)
        stack = [(frame, frame.f_lineno) for frame in frames]
        loops = [
            (depth, loop) for depth, frame in enumerate(frames) for loop in self._find_loops(frame)
        ]
        if not loops:
            return self._sources.get_stack_trace(stack)
        # A for loop terminates by itself, so an enclosing while loop is the likelier cause.
        depth, loop = ([pair for pair in loops if isinstance(pair[1], ast.While)] or loops)[-1]
        location = self._sources.get_location(frames[depth].f_code.co_filename, loop.lineno)
        return *self._sources.get_stack_trace(stack[:depth]), location

    def _find_loops(self, frame: FrameType) -> list[ast.While | ast.For]:
        """Return the loops that enclose every sampled line of `frame`, outermost first."""
        lines = self._lines_by_frame[frame] or {0}
        return [
            node
            for statement in self._sources.get_statements(frame.f_code.co_filename)
            for node in ast.walk(statement)
            if isinstance(node, ast.While | ast.For)
            and frame.f_code.co_firstlineno <= node.lineno <= min(lines)
            and max(lines) <= (node.end_lineno or 0)
        ]
