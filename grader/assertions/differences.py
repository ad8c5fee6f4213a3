"""Describe why a split assertion failed: the expected and actual value, and the path to them."""

import ast
from collections import deque
from collections.abc import ItemsView, KeysView, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from grader.assertions.budget import UnsupportedOperandError, is_array, unwrap_approx
from grader.assertions.foreign_object import ForeignObject
from grader.assertions.functions import REDUCTIONS, normalize_numpy_scalars
from grader.assertions.interpreter import Interpreter, get_dotted_name
from grader.util.text import to_single_line, truncate_text
from grader.values.display import describe_value, format_value, is_pandas_instance
from grader.values.placeholders import OpaqueValue

_CONTEXT_LENGTH = 60  # characters on each side of a difference in text
# By operator: the condition on its left operand, and that on its right operand.
_CONDITIONS: dict[type, tuple[str, str]] = {
    ast.Eq: ("", ""),
    ast.Is: ("", ""),
    ast.NotEq: ("not ", "not "),
    ast.IsNot: ("not ", "not "),
    ast.Lt: ("less than ", "more than "),
    ast.LtE: ("at most ", "at least "),
    ast.Gt: ("more than ", "less than "),
    ast.GtE: ("at least ", "at most "),
    ast.In: ("a value in ", "a value that contains "),
    ast.NotIn: ("a value not in ", "a value that does not contain "),
}
_CONDITIONS_BY_FUNCTION = {
    "is_count_equal": "in any order, ",
    "numpy.testing.assert_array_less": "less than ",
    "unittest.TestCase.assertNotAlmostEqual": "not close to ",
}


class Difference(NamedTuple):
    expected: str = ""
    actual: str = ""
    path: str = ""


def describe_failure(node: ast.expr, interpreter: Interpreter, negation: str = "") -> Difference:
    """Describe the comparison that makes `node` false, or true if `negation` is "not "."""
    name = get_dotted_name(node.func) if isinstance(node, ast.Call) else ""
    match node:
        case ast.UnaryOp(ast.Not(), term):
            return describe_failure(term, interpreter, "" if negation else "not ")
        case ast.BoolOp(ast.Or(), terms) if not negation:
            first, *others = (describe_failure(term, interpreter) for term in terms)
            expected = [d.expected for d in (first, *others) if d[1:] == first[1:]]
            return first._replace(expected=" or ".join(expected))
        case ast.BoolOp(_, terms):
            term = next(term for term in terms if _is_true(term, interpreter) == bool(negation))
            return describe_failure(term, interpreter, negation)
        case ast.Compare(left, [op], [right]):
            if (difference := _find_subtraction(left)) and isinstance(op, ast.Lt | ast.LtE):
                return _describe_pair(
                    difference.left, difference.right, interpreter, negation, True
                )
            condition = _CONDITIONS[type(op)][not _has_operand(left)]
            condition = (negation + condition).removeprefix("not not ")
            return _describe_pair(left, right, interpreter, condition, False)
        case ast.Compare(left, ops, rights):
            links = zip([left, *rights], ops, rights, strict=False)
            terms = [ast.Compare(first, [op], [second]) for first, op, second in links]
            return describe_failure(ast.BoolOp(ast.And(), terms), interpreter, negation)
        case ast.Call(ast.Attribute(receiver)) if not name:
            return describe_failure(receiver, interpreter, negation)
        case ast.Call(_, [term, *_]) if name in REDUCTIONS:
            return describe_failure(term, interpreter, negation)
        case ast.Call(_, [term, ast.Constant(expected)]) if name == "is_displayed_as":
            return describe_failure(term, interpreter, "" if expected else "not ")
        case ast.Call(_, [term, ast.Constant(expected)]) if name == "has_type":
            return Difference(f"a {expected!s}", _format_operand(interpreter.evaluate(term), 5))
        case ast.Call(_, [term, ast.Constant(str(expected)), _]) if name == "is_output_equal":
            return _describe_output(expected, interpreter.evaluate(term))
        case ast.Call(_, [first, second, *_]):
            condition = negation + _CONDITIONS_BY_FUNCTION.get(name, "")
            is_close = any(word in name.lower() for word in ("close", "almost", "approx"))
            return _describe_pair(first, second, interpreter, condition, is_close)
    return Difference(str(not negation), _format_operand(interpreter.evaluate(node), 5))


def _is_true(node: ast.expr, interpreter: Interpreter) -> bool:
    with suppress(Exception):
        return bool(interpreter.evaluate(node))
    return False


def _has_operand(node: ast.expr) -> bool:
    return any(isinstance(n, ast.Name) and n.id.startswith("_") for n in ast.walk(node))


def _find_subtraction(node: ast.expr) -> ast.BinOp | None:
    subtractions = (n for n in ast.walk(node) if isinstance(n, ast.BinOp) and _has_operand(n))
    return next((n for n in subtractions if isinstance(n.op, ast.Sub)), None)


def _describe_pair(
    first: ast.expr, second: ast.expr, interpreter: Interpreter, condition: str, is_close: bool
) -> Difference:
    if not _has_operand(first):
        first, second = second, first
    values = interpreter.evaluate(first), interpreter.evaluate(second)
    actual, expected = map(unwrap_approx, values)
    is_close = is_close or actual is not values[0] or expected is not values[1]
    path = ""
    with suppress(UnsupportedOperandError, TypeError, ValueError):
        while not condition and (step := _find_step(expected, actual, interpreter, is_close)):
            subscript, expected, actual = step
            path += subscript
    if isinstance(expected, str) and isinstance(actual, str) and not condition:
        start = max(0, _count_common_items(expected, actual) - _CONTEXT_LENGTH)
        if start:
            path, expected, actual = f"{path}[{start}:]", expected[start:], actual[start:]
    for digits in (5, 9, 17):
        texts = [_format_operand(value, digits) for value in (expected, actual)]
        if texts[0] != texts[1]:
            break
    if texts[0] == texts[1] and not condition:
        texts = [f"{texts[0]} ({_describe_type(value)})" for value in (expected, actual)]
    return Difference(condition + texts[0], texts[1], truncate_text(path, 200))


def _find_step(
    expected: Any, actual: Any, interpreter: Interpreter, is_close: bool
) -> tuple[str, Any, Any] | None:
    """Return the subscript and values of an item that differs, if the containers are alike.

    With `is_close` it is the item that differs most, since the first may be within the tolerance.
    """
    budget = interpreter.budget
    budget.charge_pair(expected, actual, 5)
    if isinstance(expected, dict) and isinstance(actual, dict) and expected.keys() == actual.keys():
        steps = [(f"[{format_value(key)}]", expected[key], actual[key]) for key in expected]
    elif is_array(expected) or is_array(actual) or (is_close and type(expected) is list):
        arrays = budget.convert_to_array(expected), budget.convert_to_array(actual)
        if arrays[0].shape != arrays[1].shape or not arrays[0].ndim or not arrays[0].size:
            return None
        is_missing = (arrays[0] != arrays[0]) & (arrays[1] != arrays[1])
        distances = (arrays[0] != arrays[1]) & ~is_missing
        if is_close and all(array.dtype.kind in "iufc" for array in arrays):
            distances = np.where(distances, abs(arrays[0] * 1.0 - arrays[1]), 0)
        index = np.unravel_index(np.argmax(distances), distances.shape)
        prefix = ".iloc" * is_pandas_instance(actual, "Series", "DataFrame")
        step = f"{prefix}[{', '.join(map(str, index))}]", arrays[0][index], arrays[1][index]
        return step if distances[index] else None
    elif type(expected) is type(actual) and isinstance(expected, list | tuple | deque):
        pairs = zip(expected, actual, strict=True)
        steps = [(f"[{index}]", *pair) for index, pair in enumerate(pairs)]
    else:
        return None
    steps = [step for step in steps if not np.all(step[1] == step[2])]
    if is_close and steps:
        return max(steps, key=lambda step: np.max(abs(step[1] - step[2])))
    return steps[0] if steps else None


def _count_common_items(first: Sequence[str], second: Sequence[str]) -> int:
    length = min(len(first), len(second))
    return next((index for index in range(length) if first[index] != second[index]), length)


def _describe_type(value: Any) -> str:
    if is_pandas_instance(value, "DataFrame", "Series"):
        dtypes = value.dtypes.tolist() if value.ndim == 2 else [value.dtype]
        labels = ", ".join(map(format_value, value.axes))
        return f"labels {labels}, dtypes {format_value(list(map(str, dtypes[:20])))}"
    return describe_value(value) if hasattr(value, "__len__") else type(value).__name__


def _format_operand(value: Any, digits: int) -> str:
    if isinstance(value, ForeignObject):
        value = OpaqueValue(value.description)
    elif isinstance(value, deque | KeysView | ItemsView):
        return f"{type(value).__name__}({format_value(list(islice(value, 20)), digits)})"
    return format_value(dict(value) if isinstance(value, dict) else value, digits)


def _describe_output(expected: str, actual: str) -> Difference:
    """Show the first line that differs."""
    outputs = [
        normalize_numpy_scalars(text).replace("<BLANKLINE>", "").splitlines()
        for text in (expected, actual)
    ]
    index = _count_common_items(*outputs)
    if all(index == len(lines) for lines in outputs):
        return Difference(format_value(expected), format_value(actual))
    texts = [repr(lines[index][:300]) if lines[index:] else "no output" for lines in outputs]
    if len({to_single_line(text[1:-1]) for text in texts}) == 2:  # quotes only show whitespace
        texts = [
            to_single_line(truncate_text(lines[index], 300)) or "''" if lines[index:] else text
            for lines, text in zip(outputs, texts, strict=True)
        ]
    return Difference(*texts, f" (line {index + 1} of the output)" if index else "")  # type: ignore[call-arg]
