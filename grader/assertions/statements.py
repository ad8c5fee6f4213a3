"""Divide one assertion into the operands that the child evaluates and the grader's expression."""

import ast
import copy
from collections.abc import Callable

from grader.assertions import functions
from grader.assertions.budget import MAX_COST, Budget
from grader.assertions.interpreter import Interpreter, get_dotted_name, ignore_warnings
from grader.assertions.names import UNITTEST_PREFIX, NameResolver

_CONDITIONS_BY_METHOD = {
    "assertTrue": "a",
    "assertFalse": "not a",
    "assertIsNone": "a is None",
    "assertIsNotNone": "a is not None",
    "assertEqual": "a == b",
    "assertNotEqual": "a != b",
    "assertLess": "a < b",
    "assertLessEqual": "a <= b",
    "assertGreater": "a > b",
    "assertGreaterEqual": "a >= b",
    "assertIs": "a is b",
    "assertIsNot": "a is not b",
    "assertIn": "a in b",
    "assertNotIn": "a not in b",
}
_TYPES_BY_METHOD = {
    "assertListEqual": "list",
    "assertTupleEqual": "tuple",
    "assertDictEqual": "dict",
    "assertMultiLineEqual": "str",
}
# The position of the message among the arguments.
_MESSAGE_INDICES = {
    "assertAlmostEqual": 3,
    "assertNotAlmostEqual": 3,
    "assert_allclose": 5,
    "assert_almost_equal": 3,
    "assert_approx_equal": 3,
    "assert_array_almost_equal": 3,
}
_TEXT_FUNCTIONS = {"str", "repr", "getvalue", "lower", "upper", "strip", "decode", "read"}


class NotSplittableError(Exception):
    """The message says why the assertion must run whole."""


def _create_call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name), list(arguments))


def _is_reusable(node: ast.expr) -> bool:
    """Return whether evaluating `node` a second time would give the same value."""
    kinds = (ast.Name, ast.Attribute, ast.Subscript, ast.Constant, ast.expr_context)
    return all(isinstance(child, kinds) for child in ast.walk(node))


class StatementSplitter:
    """Splits one statement, replacing the variables for which `get_literal` has a value.

    Attributes:
        operands: What the child evaluates, in the original order.
        iterated_indices: The operands that the assertion iterates over.
        names: The expressions that the child must find defined, by their qualified name.
        inlined_names: The variables that the grader's half took a literal from.
        message: The author's failure message.
    """

    def __init__(
        self,
        resolver: NameResolver,
        has_reference: bool,
        get_literal: Callable[[ast.Name], ast.expr | None],
    ) -> None:
        self._resolver, self._has_reference = resolver, has_reference
        self._get_literal = get_literal
        self._comparison_count = 0
        self._is_conditional = False  # whether a passing assertion may skip the current operand
        self.operands: list[ast.expr] = []
        self.iterated_indices: list[int] = []
        self.names: dict[str, ast.expr] = {}
        self.inlined_names: list[ast.Name] = []
        self.message: ast.expr | None = None

    def split_statement(self, statement: ast.stmt, displayed: bool | None = None) -> str:
        """Return the grader's expression. `displayed` is a doctest example's expected output."""
        match statement:
            case ast.Expr(value) if displayed is not None:
                if isinstance(value, ast.BoolOp):  # its value is the last term's, not a bool
                    terms = value.values[-1:] if displayed and isinstance(value.op, ast.And) else []
                    if not any(isinstance(term, ast.Compare) for term in terms) and not all(
                        isinstance(term, ast.Compare) for term in value.values
                    ):
                        raise NotSplittableError("it is not a comparison")
                condition = self._split_condition(value, displayed)
                expression: ast.expr = _create_call(
                    "is_displayed_as", condition, ast.Constant(displayed)
                )
            case ast.Assert(test, message):
                expression, self.message = self._split_condition(test, True), message
            case ast.Expr(ast.Call() as call):
                expression = self._split_call(call)
        if not self._comparison_count:
            raise NotSplittableError("it is not a comparison")
        return ast.unparse(expression)

    def _split_call(self, call: ast.Call) -> ast.expr:
        name = self._resolver.resolve_name(call.func)
        method = name.removeprefix(UNITTEST_PREFIX) if name.startswith(UNITTEST_PREFIX) else ""
        template = _CONDITIONS_BY_METHOD.get(method, "")
        value_count = 1 if template and not template.endswith(" b") else 2
        message_index = _MESSAGE_INDICES.get(name.rpartition(".")[2], value_count)
        arguments, keywords = list(call.args), list(call.keywords)
        if len(arguments) == message_index + 1 and not name.startswith("pandas."):
            self.message = arguments.pop()
        for keyword in call.keywords:
            if keyword.arg in ("msg", "err_msg"):
                self.message = keyword.value
                keywords.remove(keyword)
        if any(isinstance(argument, ast.Starred) for argument in call.args):
            raise NotSplittableError("it unpacks its arguments")
        if name in functions.ASSERTIONS:
            return self._split_comparison_call(name, ast.Call(call.func, arguments, keywords))
        if method and len(arguments) == value_count and not keywords:
            self.names[name] = call.func
            if template:
                condition = ast.parse(template, mode="eval").body
                values = dict(zip("ab", arguments, strict=False))
                return self._split_condition(_Substitution(values.get).visit(condition), True)
            if method in ("assertCountEqual", "assertSequenceEqual"):
                is_unordered = method == "assertCountEqual"
                pair = self._split_values(arguments, [is_unordered] * 2)
                return _create_call(f"is_{'count' if is_unordered else 'sequence'}_equal", *pair)
            if type_name := _TYPES_BY_METHOD.get(method):
                first, second = self._split_values(arguments)
                checks = [
                    _create_call("has_type", v, ast.Constant(type_name)) for v in (first, second)
                ]
                return ast.BoolOp(ast.And(), [*checks, ast.Compare(first, [ast.Eq()], [second])])
            if method == "assertSetEqual":
                return _create_call("is_set_equal", *self._split_values(arguments))
        raise NotSplittableError(f"the grader does not implement {ast.unparse(call.func)}")

    def _split_condition(self, node: ast.expr, passing_value: bool | None) -> ast.expr:
        """Split `node`, which has `passing_value` whenever the assertion passes, if not None."""
        name = self._resolver.resolve_name(node.func) if isinstance(node, ast.Call) else ""
        match node:
            case ast.UnaryOp(ast.Not(), term):
                negated = None if passing_value is None else not passing_value
                return ast.UnaryOp(ast.Not(), self._split_condition(term, negated))
            case ast.BoolOp(op, terms):
                is_exhaustive = passing_value == isinstance(op, ast.And)
                was_conditional, split_terms = self._is_conditional, []
                for term in terms:
                    term_value = passing_value if is_exhaustive else None
                    split_terms.append(self._split_condition(term, term_value))
                    self._is_conditional |= not is_exhaustive
                self._is_conditional = was_conditional
                return ast.BoolOp(op, split_terms)
            case ast.Compare() if self._is_comparison(node):
                return self._split_compare(node, passing_value)
            case ast.Call(function, [term], []) if name == "builtins.bool":
                self.names[name] = function
                negation = ast.UnaryOp(ast.Not(), self._split_condition(term, passing_value))
                return ast.UnaryOp(ast.Not(), negation)
            case ast.Call() if name in functions.PREDICATES:
                return self._split_comparison_call(name, node)
            case ast.Call(_, [term], []) if self._is_comparison(node):
                self.names[name] = node.func
                return _create_call(name, self._split_condition(term, None))
            case ast.Call(ast.Attribute(term, method)) if self._is_comparison(node):
                return ast.Call(ast.Attribute(self._split_condition(term, None), method))
        return self._add_operand(ast.IfExp(node, ast.Constant(True), ast.Constant(False)))

    def _is_comparison(self, node: ast.expr) -> bool:
        match node:
            case ast.Compare(left, ops, rights):
                values = [left, *rights]
                if any(
                    isinstance(v, ast.Call) and get_dotted_name(v.func) == "type" for v in values
                ):
                    return False
                return not any(isinstance(op, ast.Is | ast.IsNot) for op in ops) or (
                    len(ops) == 1
                    and any(ast.unparse(v) in ("None", "True", "False") for v in values)
                )
            case ast.Call(ast.Attribute(term, "all" | "any"), [], []):
                return self._is_comparison(term)
            case ast.Call(function, arguments, keywords):
                name = self._resolver.resolve_name(function)
                is_reduction = name in functions.REDUCTIONS and len(arguments) == 1 and not keywords
                return name in functions.PREDICATES or (
                    is_reduction and self._is_comparison(arguments[0])
                )
        return False

    def _split_compare(self, node: ast.Compare, passing_value: bool | None) -> ast.expr:
        iterated = [False, *(isinstance(op, ast.In | ast.NotIn) for op in node.ops)]
        values = [node.left, *node.comparators]
        left, *rights = self._split_values(values, iterated, None if passing_value else 2)
        return ast.Compare(left, node.ops, rights)

    def _split_comparison_call(self, name: str, call: ast.Call) -> ast.expr:
        if len(call.args) < 2:
            raise NotSplittableError("it passes the compared values by keyword")
        self.names[name] = call.func
        return self._split_options(name, call, self._split_values(call.args[:2]))

    def _split_options(self, name: str, call: ast.Call, values: list[ast.expr]) -> ast.expr:
        """Return a call of `name` with `values`, then the remaining arguments of `call`."""
        if not all(keyword.arg for keyword in call.keywords):
            raise NotSplittableError("it unpacks its arguments")
        options = [self._split_value(option) for option in call.args[len(values) :]]
        keywords = [ast.keyword(k.arg, self._split_value(k.value)) for k in call.keywords]
        return ast.Call(ast.Name(name), [*values, *options], keywords)

    def _split_values(
        self,
        nodes: list[ast.expr],
        iterated: list[bool] | None = None,
        unconditional_count: int | None = None,
    ) -> list[ast.expr]:
        """Split the compared `nodes`, of which a chain may skip all but `unconditional_count`."""
        self._comparison_count += 1
        was_conditional, values, operand_names = self._is_conditional, [], set()
        for index, node in enumerate(nodes):
            self._is_conditional |= index == unconditional_count
            values.append(value := self._split_value(node))
            operand_names |= {
                n.id for n in ast.walk(value) if isinstance(n, ast.Name) and n.id[0] == "_"
            }
            if iterated and iterated[index] and isinstance(value, ast.Name):
                self.iterated_indices.append(int(value.id[1:]))
                function = node.func if isinstance(node, ast.Call) else node
                is_text = ast.unparse(function).rpartition(".")[2] in _TEXT_FUNCTIONS
                if not (self._has_reference or is_text):
                    raise NotSplittableError("no reference shows that its container is plain data")
        self._is_conditional = was_conditional
        if len(operand_names) > 1 and not self._has_reference:
            raise NotSplittableError("no reference shows that its operands are plain data")
        return values

    def _split_value(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.Starred):
            raise NotSplittableError("it unpacks its arguments")
        if constant := self.convert_constant(node):
            return constant
        name = self._resolver.resolve_name(node.func) if isinstance(node, ast.Call) else ""
        match node:
            case ast.Call(function, [value, *_]) if name == functions.APPROX or (
                name in functions.DISTANCES and self._is_distance(node)
            ):
                self.names[name] = function
                return self._split_options(name, node, [self._split_value(value)])
            case ast.Call(ast.Attribute(value, method)) if self._is_distance(node):
                return ast.Call(ast.Attribute(self._split_value(value), method))
            case ast.BinOp(left, op, right) if self._is_distance(node):
                return ast.BinOp(self._split_value(left), op, self._split_value(right))
        return self._add_operand(node)

    def _is_distance(self, node: ast.expr) -> bool:
        """Return whether `node` is a difference, or a function of one such as `abs(a - b) / b`."""
        match node:
            case ast.BinOp(left, op):
                return isinstance(op, ast.Sub) or (
                    isinstance(op, ast.Div) and self._is_distance(left)
                )
            case ast.Call(ast.Attribute(value, method), [], []) if method in functions.METHODS:
                return self._is_distance(value)
            case ast.Call(function, [value, *options], []):
                name = self._resolver.resolve_name(function)
                has_valid_options = not options or name == "builtins.round"
                return (
                    name in functions.DISTANCES and has_valid_options and self._is_distance(value)
                )
        return False

    def _add_operand(self, node: ast.expr) -> ast.expr:
        if _is_reusable(node):
            for index in reversed(range(len(self.operands))):
                if ast.dump(self.operands[index]) == ast.dump(node):
                    return ast.Name(f"_{index}")
                if not _is_reusable(self.operands[index]):
                    break
        if self._is_conditional:
            raise NotSplittableError("whether an operand is evaluated depends on a comparison")
        self.operands.append(node)
        return ast.Name(f"_{len(self.operands) - 1}")

    def convert_constant(self, node: ast.expr) -> ast.expr | None:
        """Return `node` for the grader's half, or None unless it has only literals."""
        converter = _ConstantConverter(self._resolver, self._get_literal)
        try:
            constant: ast.expr = ast.parse(ast.unparse(converter.visit(node)), mode="eval").body
            with ignore_warnings():
                Interpreter([], Budget(MAX_COST // 20)).evaluate(constant)
        except Exception:  # the child evaluates it, and raises whatever the original does
            return None
        self.names |= converter.names
        self.inlined_names += converter.inlined_names
        return constant


class _Substitution(ast.NodeTransformer):
    def __init__(self, get_node: Callable[[str], ast.expr | None]) -> None:
        self._get_node = get_node

    def visit_Name(self, node: ast.Name) -> ast.expr | None:
        return self._get_node(node.id)


class _ConstantConverter(ast.NodeTransformer):
    """Copies an expression, with qualified names for libraries and literals for variables."""

    def __init__(
        self, resolver: NameResolver, get_literal: Callable[[ast.Name], ast.expr | None]
    ) -> None:
        self._resolver, self._get_literal = resolver, get_literal
        self.names: dict[str, ast.expr] = {}
        self.inlined_names: list[ast.Name] = []

    def visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.Name) and (literal := self._get_literal(node)):
            self.inlined_names.append(node)
            return self.visit(literal)
        if isinstance(node, ast.Name | ast.Attribute):
            if (name := self._resolver.resolve_name(node)) not in functions.LIBRARY_NAMES:
                raise NotSplittableError(f"{ast.unparse(node)} is not a constant")
            self.names[name] = node
            return ast.Name(name)
        duplicate = copy.copy(node)
        for field, value in ast.iter_fields(node):
            if isinstance(value, list):
                setattr(duplicate, field, list(value))
        return self.generic_visit(duplicate)
