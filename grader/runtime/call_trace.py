"""The trace of one call: its line count, the definitions that ran, and the calls from a helper."""

import inspect
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from grader.model.results import CallTrace, SourceLocation
from grader.runtime.sources import SourceRegistry
from grader.runtime.tracer import LineTracer
from grader.util.text import truncate_text
from grader.values.display import format_value

_MAX_LINE_COUNT = 2000
_MAX_ENTRY_COUNT = 100


class CallTracer(LineTracer):
    """Records a `CallTrace` of the code in `sources`. Its line count is a deterministic cost.

    With `logs_calls`, it also logs each outermost call of a student's function with its result.
    `has_modified_arguments` is polled after each line, until it returns true.
    """

    def __init__(
        self,
        sources: SourceRegistry,
        logs_calls: bool,
        has_modified_arguments: Callable[[], bool] | None = None,
    ) -> None:
        self._has_modified_arguments = has_modified_arguments
        self._current_line: tuple[str, int] | None = None  # filename and line number
        self._modifying_line: SourceLocation | None = None
        self._sources, self._logs_calls = sources, logs_calls
        self._line_count = self._depth = 0
        self._executed_code: set[CodeType] = set()
        self._call_log: list[str] = []
        self._is_call_logged = False

    def get_trace(self) -> CallTrace:
        names = set()
        for code in self._executed_code:
            location = self._sources.get_location(code.co_filename, code.co_firstlineno + 1)
            names |= {location.function, truncate_text(code.co_name)}
        definitions = tuple(sorted(names))[:_MAX_ENTRY_COUNT]
        calls = tuple(map(self._sources.relativize_paths, self._call_log))
        return CallTrace(self._line_count, definitions, calls, self._modifying_line)

    def should_trace(self, code: CodeType) -> bool:
        return code.co_filename in self._sources.by_filename

    def on_call(self, frame: FrameType) -> None:
        code = frame.f_code
        self._executed_code.add(code)
        if not self._depth:
            is_function = bool(code.co_flags & inspect.CO_OPTIMIZED) and code.co_name.isidentifier()
            self._is_call_logged = (
                self._logs_calls and is_function and len(self._call_log) <= _MAX_ENTRY_COUNT
            )
            if self._is_call_logged:
                self._call_log.append(_format_call(frame))
        self._depth += 1

    def on_line(self, code: CodeType, line_number: int) -> None:
        if self._line_count < _MAX_LINE_COUNT:
            self._line_count += 1
            self._enter_line(code, line_number)
        else:
            self._has_modified_arguments = None
            self.disable_line_events(code)

    def on_return(self, frame: FrameType, value: Any) -> None:
        self._depth -= 1
        if caller := frame.f_back:
            self._enter_line(caller.f_code, caller.f_lineno)
        if not self._depth and self._is_call_logged and value is not None:
            self._call_log[-1] += f" -> {truncate_text(format_value(value), 100)}"

    def _enter_line(self, code: CodeType, line_number: int) -> None:
        """Record the line that is being left, if it was the first to modify an argument."""
        if self._has_modified_arguments:
            if self._current_line and self._has_modified_arguments():
                self._modifying_line = self._sources.get_location(*self._current_line)
                self._has_modified_arguments = None
            self._current_line = (
                (code.co_filename, line_number) if self.should_trace(code) else None
            )


def _format_call(frame: FrameType) -> str:
    code, values = frame.f_code, dict(frame.f_locals)
    parameters = list(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])
    name = code.co_name
    if parameters[:1] == ["self"]:
        class_name = type(values.get(parameters.pop(0))).__name__
        name = class_name if name == "__init__" else f"{class_name}.{name}"
    arguments = (f"{key}={_format_argument(values.get(key))}" for key in parameters)
    return truncate_text(f"{name}({', '.join(arguments)})", 300)


def _format_argument(value: Any) -> str:
    return value.__name__ if inspect.isroutine(value) else truncate_text(format_value(value), 60)
