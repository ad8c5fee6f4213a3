"""The line tracer that call traces, timeouts, execution budgets and `forbid` are built on."""

import sys
from collections.abc import Callable
from sys import monitoring
from threading import get_ident
from types import CodeType, FrameType
from typing import Any, Self

_EVENTS = monitoring.events
_ENTRY_EVENTS = _EVENTS.PY_START, _EVENTS.PY_RESUME, _EVENTS.PY_THROW
_TOOL_IDS = 3, 4, 5, 1, 2, 0  # the ids that are reserved for debuggers and profilers come last


class LineTracer:
    """Base class that reports `sys.monitoring` events to its hooks.

    Only code that `should_trace` selects is instrumented, and only for the hooks that a subclass
    overrides. An exception from a hook is raised in the traced code. Tracers can nest. Threads
    other than the one that called `start` are ignored, except by `on_line`, which is the hot path.

    Example:
        class LineCounter(LineTracer):
            line_count = 0

            def should_trace(self, code):
                return code.co_filename == "rms.py"

            def on_line(self, code, line_number):
                self.line_count += 1

        with LineCounter() as counter:
            rms([3.0, 4.0])
    """

    _tool_id: int | None = None

    def should_trace(self, code: CodeType) -> bool:
        """Return whether to trace `code`. The result is cached until the next `start`."""
        raise NotImplementedError

    def on_call(self, frame: FrameType) -> None:
        """Handle traced code that starts or resumes."""

    def on_line(self, code: CodeType, line_number: int) -> Any:
        """Handle a line of traced code, or an iteration of a loop within one line."""

    def on_return(self, frame: FrameType, value: Any) -> None:
        """Handle traced code that returns or yields `value`, or that unwinds (`value` is None)."""

    def on_call_instruction(self, frame: FrameType, callee: Any) -> None:
        """Handle traced code that is about to call `callee`, which may be written in C."""

    def on_library_call(self, code: CodeType) -> None:
        """Handle untraced Python code that starts or resumes."""

    @staticmethod
    def get_frame(code: CodeType) -> FrameType:
        """Return the frame that is running `code`, from within a hook that was given `code`."""
        frame = sys._getframe(1)
        while frame.f_code is not code and frame.f_back:
            frame = frame.f_back
        return frame

    def start(self) -> None:
        """Trace all code that starts or resumes from now on."""
        if self._tool_id is not None:
            return
        self._thread_id = get_ident()
        # Keyed by id, as equal code objects can come from different files. The value pins the id.
        self._selections: dict[int, tuple[CodeType, bool]] = {}
        self._loop_lines: dict[tuple[int, int], int] = {}  # by code id and offset of the jump
        self._tool_id = tool_id = next(i for i in _TOOL_IDS if monitoring.get_tool(i) is None)
        monitoring.use_tool_id(tool_id, type(self).__name__)
        callbacks = self._get_local_callbacks()
        self._local_events = sum(callbacks)
        for event, callback in (callbacks | dict.fromkeys(_ENTRY_EVENTS, self._on_entry)).items():
            monitoring.register_callback(tool_id, event, callback)
        monitoring.set_events(tool_id, sum(_ENTRY_EVENTS))

    def trace_running_frames(self) -> None:
        """Also trace the frames that were on the stack before `start`."""
        frame: FrameType | None = sys._getframe()
        while frame:
            self._select_code(frame.f_code)
            frame = frame.f_back

    def disable_line_events(self, code: CodeType) -> None:
        """Stop calling `on_line` for `code` until the next `start`."""
        self._set_local_events(code, self._local_events & ~(_EVENTS.LINE | _EVENTS.JUMP))

    def stop(self) -> None:
        """Stop tracing. A hook may call this too."""
        if self._tool_id is not None:
            monitoring.free_tool_id(self._tool_id)  # this also clears its events and callbacks
            self._tool_id = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _get_local_callbacks(self) -> dict[int, Callable[..., Any]]:
        """Return the callback for each event that an overridden hook needs."""
        cls = type(self)
        callbacks: dict[int, Callable[..., Any]] = {}
        if cls.on_line is not LineTracer.on_line:
            callbacks |= {_EVENTS.LINE: self.on_line, _EVENTS.JUMP: self._on_jump}
        if cls.on_return is not LineTracer.on_return:
            callbacks |= dict.fromkeys((_EVENTS.PY_RETURN, _EVENTS.PY_YIELD), self._on_return)
            callbacks[_EVENTS.PY_UNWIND] = self._on_unwind
        if cls.on_call_instruction is not LineTracer.on_call_instruction:
            callbacks[_EVENTS.CALL] = self._on_call_instruction
        return callbacks

    def _set_local_events(self, code: CodeType, events: int) -> None:
        if self._tool_id is not None:  # a signal handler may have called `stop`
            monitoring.set_local_events(self._tool_id, code, events)

    def _select_code(self, code: CodeType) -> tuple[CodeType, bool]:
        is_traced = self.should_trace(code)
        if is_traced:
            self._set_local_events(code, self._local_events)
        return self._selections.setdefault(id(code), (code, is_traced))

    def _on_entry(self, code: CodeType, *_: object) -> None:
        if code.co_filename == __file__ or get_ident() != self._thread_id:
            return
        if (self._selections.get(id(code)) or self._select_code(code))[1]:
            self.on_call(sys._getframe(1))
        else:
            self.on_library_call(code)

    def _on_jump(self, code: CodeType, source: int, destination: int) -> Any:
        """Report a backward jump within one line, for which there is no LINE event."""
        if not (line_number := self._loop_lines.get((id(code), source))):
            line_number = _get_line_number(code, destination) if destination <= source else None
            if not line_number or line_number != _get_line_number(code, source):
                return monitoring.DISABLE
            self._loop_lines[id(code), source] = line_number
        return self.on_line(code, line_number)

    def _on_return(self, code: CodeType, offset: int, value: Any) -> None:
        if get_ident() == self._thread_id:
            self.on_return(sys._getframe(1), value)

    def _on_unwind(self, code: CodeType, offset: int, error: BaseException) -> None:
        if get_ident() == self._thread_id:
            self.on_return(sys._getframe(1), None)

    def _on_call_instruction(self, code: CodeType, offset: int, callee: Any, _: object) -> None:
        if get_ident() == self._thread_id:
            self.on_call_instruction(sys._getframe(1), callee)


def _get_line_number(code: CodeType, offset: int) -> int | None:
    for _, end, line_number in code.co_lines():
        if offset < end:
            return line_number
    return None
