"""The child's half: the hooks that split tests call, and the observations that they record."""

import io
import pkgutil
import sys
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout, suppress
from functools import cache
from typing import Any

import msgspec

from grader.assertions.operands import OperandEncoder
from grader.values.display import describe_value, format_value

MAX_OBSERVATION_COUNT = 10_000  # per test
MAX_OBSERVATION_BYTES = 8_000_000  # of the operands of one test


class Observation(msgspec.Struct, array_like=True, frozen=True):
    """One execution of a split assertion.

    Attributes:
        operands: Their encoding, or b"" if they exceed a limit.
        is_exact: Whether the grader's half is certain to behave as the original would.
        message_values: The formatted variables of the author's message.
    """

    assertion_id: str
    operands: bytes
    is_exact: bool
    message_values: list[str]


class _Recording:
    def __init__(self) -> None:
        self.observations: list[Observation] = []
        self.remaining_bytes = MAX_OBSERVATION_BYTES
        self.rejected_ids: set[str] = set()


_recording = _Recording()


def start_recording() -> None:
    """Discard the observations so far."""
    global _recording
    _recording = _Recording()


def count_observations() -> int:
    return len(_recording.observations)


def get_observations() -> bytes:
    """Return the encoded observations since `start_recording`."""
    return msgspec.msgpack.encode(_recording.observations)


def observe_operands(
    assertion_id: str,
    names: Mapping[str, Any],
    operands: Sequence[Any],
    iterated_indices: Sequence[int] = (),
    message_variables: Sequence[Callable[[], Any]] = (),
) -> None:
    """Record the `operands` of an assertion.

    Args:
        names: The objects that the test's library names are bound to, by the qualified name that
            the grader's half assumes.
        iterated_indices: The operands that the assertion iterates over.
        message_variables: Return the variables of the author's message.
    """
    if assertion_id in _recording.rejected_ids:
        return
    encoder, content = OperandEncoder([operands[index] for index in iterated_indices]), b""
    if count_observations() < MAX_OBSERVATION_COUNT:
        with suppress(Exception):  # over a limit, or a student's class raised
            content = encoder.encode(operands, _recording.remaining_bytes)
    if not content:
        _recording.rejected_ids.add(assertion_id)
    _recording.remaining_bytes -= len(content)
    is_exact = encoder.is_exact and all(
        getattr(bound, "__func__", bound) is _resolve_name(name) for name, bound in names.items()
    )
    message_values = [_format_variable(get_value) for get_value in message_variables]
    _recording.observations.append(Observation(assertion_id, content, is_exact, message_values))


_resolve_name = cache(pkgutil.resolve_name)


def _format_variable(get_value: Callable[[], Any]) -> str:
    try:
        value = get_value()
    except NameError:  # the original reads it only after a failure
        return "..."
    with suppress(Exception):
        return value[:100] if type(value) is str and value.isprintable() else format_value(value)
    return describe_value(value)


def run_example(assertion_id: str, source: str, exception_format: str) -> None:
    """Run a doctest example in the caller's globals, and record its output.

    If `exception_format` is "name" or "message", record that part of its exception instead.
    """
    namespace = sys._getframe(1).f_globals
    output, display_hook = io.StringIO(), sys.displayhook
    sys.displayhook = sys.__displayhook__
    try:
        with redirect_stdout(output):
            exec(compile(f"{source}\n", "<doctest>", "single", dont_inherit=True), namespace)
    except (Exception, SystemExit) as error:
        if not exception_format:
            raise
        lines = traceback.format_exception_only(error)
        is_syntax_error = isinstance(error, SyntaxError)  # its location precedes the message
        message = "".join(lines[-1:] if is_syntax_error else lines)
        text = type(error).__name__ if exception_format == "name" else message
    else:
        text = "no exception" if exception_format else output.getvalue()
    finally:
        sys.displayhook = display_hook
    observe_operands(assertion_id, {}, [text + "\n" * (text[-1:] not in ("", "\n"))])
