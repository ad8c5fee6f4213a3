"""Text for calls, errors and mismatches. An indented line is code or data, and is not wrapped."""

from typing import Any

from grader.checks.mismatch import ArrayIndex, Mismatch, RowLabel
from grader.model.answer_key import Call, FunctionSpec
from grader.model.results import CallTrace, ExecutionError, SourceLocation
from grader.util.text import escape_control_characters, to_single_line
from grader.values.codec import decode
from grader.values.display import describe_value, format_block, format_value

_MAX_HELPER_CALLS = 8
_CONTEXT_LENGTH = 25  # characters on each side of a difference
_NOUNS_BY_MISMATCH_KIND = frozendict(keys="key", labels="label", columns="column")


def format_call(function: FunctionSpec, call: Call, show_types: bool = False) -> str:
    """List the arguments of `call`. A truncated value gets its type even without `show_types`."""
    lines = []
    for name, encoded in call.bind_arguments(function).items():
        value = decode(encoded)
        text = repr(value) if type(value) is float else format_block(value)  # 5.0, not 5
        description = describe_value(value)
        if (show_types or text.endswith("...]")) and description not in text:
            text += f"  ({description})"
        lines.append(f"  {name} = {text}")
    return "\n".join([f"For {function.name} with", *lines]) if lines else ""


def format_location(location: SourceLocation) -> str:
    """Quote the line, and underline its columns with carets. Pages turn those into a highlight."""
    source = location.source.replace("\t", " ")
    lines = [f"{to_single_line(str(location))}:", f"    {escape_control_characters(source)}"]
    if location.columns:
        start, end = (len(escape_control_characters(source[:end])) for end in location.columns)
        lines.append("    " + " " * start + "^" * max(1, end - start))
    return "\n".join(lines)


def format_error(error: ExecutionError) -> str:
    message = to_single_line(error.message)
    if error.kind == "timeout" and error.location and error.location.source.startswith("while"):
        message += " Does this loop ever end?"
    lines = [*map(format_location, error.traceback), message]
    if error.variable_summary:
        lines.append(f"On that line, {to_single_line(error.variable_summary)}.")
    return join_lines(*lines)


def format_helper_calls(helper: FunctionSpec, trace: CallTrace | None) -> str:
    if not (trace and trace.helper_calls):
        return ""
    calls = [f"  {to_single_line(call)}" for call in trace.helper_calls]
    if len(calls) > _MAX_HELPER_CALLS:
        calls[_MAX_HELPER_CALLS - 2 :] = ["  ...", calls[-1]]
    return join_lines(f"{helper.name}, in {helper.module.replace('.', '/')}.py, called:", *calls)


def format_path(root: str, path: tuple[Any, ...]) -> str:
    """Return the expression that indexes `root` with `path`, such as result["W1"][2, 0]."""
    return root + "".join(map(_format_subscript, path))


def _format_subscript(key: Any) -> str:
    if isinstance(key, ArrayIndex):
        return f"[{', '.join(map(str, key))}]"
    if isinstance(key, RowLabel):
        return f".loc{_format_subscript(key.label)}"
    return f'["{to_single_line(key[:60])}"]' if isinstance(key, str) else f"[{format_value(key)}]"


def format_structure_mismatch(mismatch: Mismatch, expression: str) -> str:
    """Describe a mismatch of type, shape, keys or order in `expression`, or else return ""."""
    expected, actual = mismatch.expected, mismatch.actual
    if mismatch.kind in ("type", "shape"):
        return (
            f"Your {expression} is {describe_value(actual)}, "
            f"but should be {describe_value(expected)}."
        )
    if noun := _NOUNS_BY_MISMATCH_KIND.get(mismatch.kind):
        missing = f"lacks the {_format_keys(noun, expected)}" if expected else ""
        extra = f"should not have the {_format_keys(noun, actual)}" if actual else ""
        return f"Your {expression} {', and '.join(filter(None, [missing, extra]))}."
    if mismatch.kind == "order":
        return f"Your {expression} is in the wrong order."
    return ""


def _format_keys(noun: str, keys: list[Any]) -> str:
    return f"{noun}{'s' * (len(keys) > 1)} {format_value(keys)[1:].removesuffix(']')}"


def format_comparison(expected: Any, actual: Any, expression: str = "") -> str:
    """Format both values with enough digits to distinguish them."""
    digits = next(
        (n for n in (5, 9, 17) if format_value(expected, n) != format_value(actual, n)), 5
    )
    if isinstance(expected, int) and abs(expected) >= 10**digits:  # an int is never rounded
        digits = 17
    suffix = f"  at {expression}" if expression else ""
    return (
        f"  expected {format_block(expected, digits)}{suffix}\n"
        f"  actual   {format_block(actual, digits)}"
    )


def format_text_comparison(expected: str, actual: str, expression: str) -> str:
    """Format two long strings around the first character at which they differ."""
    length = min(len(expected), len(actual))
    index = next((i for i in range(length) if expected[i] != actual[i]), length)
    start = max(0, index - _CONTEXT_LENGTH)
    end = start + 2 * _CONTEXT_LENGTH
    return format_comparison(expected[start:end], actual[start:end], f"{expression}[{start}:{end}]")


def join_lines(*lines: str) -> str:
    """Join the non-empty `lines`."""
    return "\n".join(filter(None, lines))
