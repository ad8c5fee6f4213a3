"""Evaluate the grader's half of an assertion: an expression of literals and whitelisted calls."""

import ast
import operator
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np

from grader.assertions.budget import Budget, UnsupportedOperandError, is_array
from grader.assertions.foreign_object import ForeignIterable
from grader.assertions.functions import ASSERTIONS, METHODS, load_constant, load_function

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda item, container: item in container,
    ast.NotIn: lambda item, container: item not in container,
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.Not: operator.not_,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_DISPLAYS: dict[type, type] = {ast.List: list, ast.Tuple: tuple, ast.Set: set}


@lru_cache(4096)
def parse_expression(expression: str) -> ast.expr:
    return ast.parse(expression, mode="eval").body


def get_dotted_name(node: ast.AST) -> str:
    """Return "a.b.c" for that expression, and "" for any other kind of `node`."""
    if isinstance(node, ast.Attribute):
        return (prefix := get_dotted_name(node.value)) and f"{prefix}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


@contextmanager
def ignore_warnings() -> Iterator[None]:
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        yield


class Interpreter:
    """Evaluates expressions in which `_0`, `_1` and so on are the `operands`."""

    def __init__(self, operands: Sequence[Any], budget: Budget) -> None:
        self._operands = {f"_{index}": operand for index, operand in enumerate(operands)}
        self.budget = budget

    def evaluate(self, node: ast.expr) -> Any:
        """Return the value of `node`, or raise what the original expression would."""
        self.budget.charge(1)
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name) if name in self._operands:
                return self._operands[name]
            case ast.Attribute():
                return load_constant(get_dotted_name(node))
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                return _DISPLAYS[type(node)](map(self.evaluate, items))
            case ast.Dict(keys, values) if all(keys):
                pairs = zip(filter(None, keys), values, strict=True)
                return {self.evaluate(key): self.evaluate(value) for key, value in pairs}
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](self.evaluate(operand))
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return self._apply_arithmetic(self.evaluate(left), op, self.evaluate(right))
            case ast.BoolOp(op, [*leading, last]):
                for term in leading:
                    if bool(value := self.evaluate(term)) == isinstance(op, ast.Or):
                        return value
                return self.evaluate(last)
            case ast.Compare(left, ops, comparators):
                first = self.evaluate(left)
                for index, comparator in enumerate(comparators):
                    second = self.evaluate(comparator)
                    result = self.compare_values(first, ops[index], second)
                    if index + 1 < len(ops) and not result:
                        break
                    first = second
                return result
            case ast.Call():
                return self._call_function(node)
        raise UnsupportedOperandError(f"the expression {ast.unparse(node)[:100]}")

    def compare_values(self, first: Any, op: ast.cmpop, second: Any) -> Any:
        if not isinstance(op, ast.In | ast.NotIn):
            self.budget.charge_pair(first, second)
        elif isinstance(second, list | tuple | deque | range | ForeignIterable):
            for item in second:
                self.budget.charge_pair(first, item)
        elif isinstance(second, np.ndarray):
            self.budget.charge_broadcast(first, second)
        else:
            self.budget.charge_traversal((first, second))
        return _OPERATORS[type(op)](first, second)

    def _apply_arithmetic(self, left: Any, op: ast.operator, right: Any) -> Any:
        if isinstance(op, ast.Pow):
            if not all(type(number) in (int, float) for number in (left, right)):
                raise UnsupportedOperandError("a power of something other than numbers")
            self.budget.charge((abs(right) * int(left).bit_length() / 300) ** 2)
        elif isinstance(op, ast.Mult):
            for count, repeated in ((left, right), (right, left)):
                if is_array(count) and self.budget.convert_to_array(repeated).dtype.kind in "OSU":
                    raise UnsupportedOperandError("a product of an array and objects")
                if isinstance(count, int) and isinstance(repeated, list | tuple | str | bytes):
                    self.budget.charge(abs(count) * self.budget.charge_traversal(repeated))
        self.budget.charge_pair(left, right)
        self.budget.charge_alignment(left, right)
        return _OPERATORS[type(op)](left, right)

    def _call_function(self, call: ast.Call) -> Any:
        arguments = [self.evaluate(argument) for argument in call.args]
        keywords = {keyword.arg or "": self.evaluate(keyword.value) for keyword in call.keywords}
        name = get_dotted_name(call.func)
        if isinstance(call.func, ast.Attribute) and not name and call.func.attr in METHODS:
            receiver = self.evaluate(call.func.value)
            METHODS[call.func.attr](self.budget, [receiver, *arguments], keywords)
            return getattr(receiver, call.func.attr)(*arguments, **keywords)
        function, guard = load_function(name)
        guard(self.budget, arguments, keywords)
        result = function(*arguments, **keywords)
        return True if name in ASSERTIONS else result
