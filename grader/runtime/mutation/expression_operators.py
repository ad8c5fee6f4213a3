"""Mutation operators that replace, reorder or remove part of an expression."""

import ast
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from grader.runtime.mutation.scope import MutationScope
from grader.runtime.mutation.sites import Mutation, MutationSite, NodeReplacement, NodeTemplate

_MAX_SWAPPED_ITEMS = 6
_OPERATOR_GROUPS: list[list[Any]] = [
    [ast.Add, ast.Sub, ast.Mult, ast.Div],
    [ast.Div, ast.FloorDiv, ast.Mod],
    [ast.Mult, ast.MatMult, ast.Pow],
    [ast.BitXor, ast.Pow],
    [ast.BitAnd, ast.BitOr, ast.BitXor],
    [ast.LShift, ast.RShift],
    [ast.And, ast.Or],
    [ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq],
    [ast.In, ast.NotIn, ast.Eq],
    [ast.Is, ast.IsNot, ast.Eq, ast.NotEq],
]
_FUNCTION_GROUPS = [
    "sum mean prod max min cumsum median",
    "mean std var",
    "max min argmax argmin",
    "maximum minimum",
    "log log2 log10 log1p exp",
    "sqrt square abs exp",
    "sin cos tan tanh",
    "floor ceil round int",
    "int float",
    "any all",
    "zeros ones empty",
    "zeros_like ones_like",
    "dot multiply outer",
    "hstack vstack column_stack concatenate",
    "sort argsort",
    "sorted reversed list tuple set",
    "len sum",
    "append extend remove",
    "pop remove",
    "pop popleft",
    "index count",
    "find rfind",
    "sort reverse",
    "keys values items",
    "lower upper",
    "strip lstrip rstrip",
    "startswith endswith",
    "union intersection difference",
    "head tail",
    "loc iloc",
    "idxmax idxmin",
    "count size nunique sum",
    "rand randn",
]
_GROUPS: list[list[Any]] = [*_OPERATOR_GROUPS, *map(str.split, _FUNCTION_GROUPS)]


def _get_alternatives(member: Any) -> list[Any]:
    """Return the operators or names that share a group with `member`."""
    related = dict.fromkeys([*group for group in _GROUPS if member in group])
    return [other for other in related if other != member]


def _get_highlighted_node(node: ast.BinOp) -> ast.AST:
    """Return `node`, or its right operand if that starts on a later line."""
    return node if node.lineno == node.right.lineno else node.right


def replace_operator(site: MutationSite, _: MutationScope) -> Iterator[Mutation]:
    match node := site.node:
        case ast.Compare(_, ops):
            for index, op in enumerate(ops):
                for other in _get_alternatives(type(op)):
                    yield Mutation(site, (NodeReplacement(ops, index, other()),))
        case ast.BinOp() | ast.AugAssign() | ast.BoolOp():
            highlight = _get_highlighted_node(node) if isinstance(node, ast.BinOp) else None
            for other in _get_alternatives(type(node.op)):
                yield site.replace_fields(highlight, op=other())


def replace_literal(site: MutationSite, _: MutationScope) -> Iterator[Mutation]:
    """Replace a constant by a similar one, a tuple by a list, or a list by a tuple."""
    match site.node:
        case ast.Constant(bool(value)):
            yield site.apply_template(str(not value))
        case ast.Constant(int(value) | float(value)):
            candidates = [value + 1, value - 1, 0, 1, 2, -1, value * 2]
            if isinstance(value, float):
                candidates += [0.5, value / 2, value * 10, value / 10]
            if site.field == "comparators":
                candidates.append(0.5)
            for number in dict.fromkeys(candidates):
                if number != value:
                    yield site.apply_template(repr(number))
        case ast.Constant(None):
            yield from map(site.apply_template, ("0", "False", "True", "[]"))
        case ast.Tuple(items, ast.Load()) if site.field != "slice":
            yield site.replace_node(ast.List(items))
        case ast.List(items, ast.Load()):
            yield site.replace_node(ast.Tuple(items))
            if items:
                yield site.apply_template("[]")


def replace_function(site: MutationSite, _: MutationScope) -> Iterator[Mutation]:
    """Replace a function or attribute by a related one, such as `sum` by `mean`."""
    match site.node:
        case ast.Attribute(_, name, ast.Load()):
            yield from (site.replace_fields(attr=other) for other in _get_alternatives(name))
        case ast.Name(name) if site.field == "func":
            yield from (site.replace_fields(id=other) for other in _get_alternatives(name))


def remove_subexpression(site: MutationSite, _: MutationScope) -> Iterator[Mutation]:
    """Remove a sign, term, call, index, slice bound, tuple item or argument."""
    match node := site.node:
        case ast.UnaryOp(_, inner) | ast.Attribute(inner, "T") | ast.List([inner], ast.Load()):
            yield site.apply_template("_0", inner)
        case ast.BinOp(left, _, right):
            yield site.apply_template("_0", left, highlight=_get_highlighted_node(node))
            yield site.apply_template("_0", right)
        case ast.BoolOp(_, [_, _] as values):
            yield from (site.apply_template("_0", value) for value in values)
        case ast.BoolOp(_, values):
            yield from (site.replace_fields(values=_remove_item(values, value)) for value in values)
        case ast.Subscript(inner, _, ast.Load()) | ast.Tuple([inner], ast.Load()):
            yield site.apply_template("_0", inner)
        case ast.Tuple(items, ast.Load()) if site.field == "value":
            yield from (site.replace_fields(item, elts=_remove_item(items, item)) for item in items)
        case ast.Slice():
            bounds = (name for name in ("lower", "upper", "step") if getattr(node, name))
            yield from (site.replace_fields(**{name: None}) for name in bounds)
        case ast.Call(function, arguments, keywords):
            yield from (site.apply_template("_0", inner) for inner in arguments[:1])
            if isinstance(function, ast.Attribute):
                yield site.apply_template("_0", function.value)
            yield from (site.replace_fields(keywords=_remove_item(keywords, k)) for k in keywords)
            if len(arguments) > 1:
                yield from (site.replace_fields(args=_remove_item(arguments, a)) for a in arguments)


def _remove_item(items: list[Any], item: Any) -> list[Any]:
    return [other for other in items if other is not item]


def swap_operands(site: MutationSite, _: MutationScope) -> Iterator[Mutation]:
    """Swap operands, branches, slice bounds, adjacent items or the sides of an assignment."""
    match node := site.node:
        case ast.BinOp(left, _, right):
            yield site.replace_fields(_get_highlighted_node(node), left=right, right=left)
        case ast.IfExp(_, body, other):
            yield site.replace_fields(body=other, orelse=body)
        case ast.Slice(lower, upper) if lower or upper:
            yield site.replace_fields(lower=upper, upper=lower)
            yield site.replace_fields(lower=_negate_bound(upper), upper=_negate_bound(lower))
        case ast.Call(_, items) | ast.Tuple(items, ast.Load()) | ast.List(items):
            yield from _swap_adjacent_items(site, items)
        case ast.Assign([ast.Name(target)], ast.Name(source)):
            yield site.apply_template(f"{source} = {target}")


def _negate_bound(bound: ast.expr | None) -> NodeTemplate | None:
    return NodeTemplate("-_0", (bound,), bound) if bound else None


def _swap_adjacent_items(site: MutationSite, items: list[ast.expr]) -> Iterator[Mutation]:
    for index, (left, right) in enumerate(pairwise(items[:_MAX_SWAPPED_ITEMS])):
        replacements = NodeReplacement(items, index, right), NodeReplacement(items, index + 1, left)
        yield Mutation(site, replacements)


def move_parentheses(site: MutationSite, _: MutationScope) -> Iterator[Mutation]:
    """Reassociate an operation with an adjacent operation, sign or call."""
    return map(site.replace_node, _reassociate_node(site.node))


def _reassociate_node(node: ast.AST) -> Iterator[ast.expr]:
    def join_operands(left: ast.expr, op: ast.operator, right: ast.expr) -> ast.BinOp:
        return ast.copy_location(ast.BinOp(left, op, right), node)

    match node:
        case ast.BinOp(left, op, right):
            if isinstance(left, ast.BinOp):
                yield ast.BinOp(left.left, left.op, join_operands(left.right, op, right))
            if isinstance(right, ast.BinOp):
                yield ast.BinOp(join_operands(left, op, right.left), right.op, right.right)
            if isinstance(left, ast.UnaryOp):
                yield ast.UnaryOp(left.op, join_operands(left.operand, op, right))
            if isinstance(left, ast.Call) and left.args:
                arguments = [join_operands(left.args[0], op, right), *left.args[1:]]
                yield ast.Call(left.func, arguments, left.keywords)
            if isinstance(left, ast.Call) and isinstance(method := left.func, ast.Attribute):
                callee = ast.Attribute(join_operands(method.value, op, right), method.attr)
                yield ast.Call(ast.copy_location(callee, left), left.args, left.keywords)
            if isinstance(right, ast.Call) and right.args:
                arguments = [join_operands(left, op, right.args[0]), *right.args[1:]]
                yield ast.Call(right.func, arguments, right.keywords)
        case ast.Call(function, [ast.BinOp(left, op, right), *rest], keywords):
            call = ast.copy_location(ast.Call(function, [left, *rest], keywords), node)
            yield ast.BinOp(call, op, right)
        case ast.UnaryOp(ast.USub(), ast.Call(function, [argument], [])):
            yield ast.Call(function, [ast.copy_location(ast.UnaryOp(ast.USub(), argument), node)])
        case ast.UnaryOp(sign, ast.BinOp(left, op, right)):
            yield ast.BinOp(ast.copy_location(ast.UnaryOp(sign, left), left), op, right)


def replace_assignment_target(site: MutationSite, scope: MutationScope) -> Iterator[Mutation]:
    match site.node:
        case ast.Tuple(items, ast.Store()):
            yield from _swap_adjacent_items(site, items)
        case ast.Name(name, ast.Store()):
            yield from (site.replace_fields(id=other) for other in scope.variables if other != name)


def replace_name(site: MutationSite, scope: MutationScope) -> Iterator[Mutation]:
    """Replace a variable, function or attribute by another, or a number by a variable."""
    match site.node:
        case ast.Name(name, ast.Load()) if name not in scope.namespaces:
            if site.field != "func" or name in scope.functions:
                names = scope.functions if site.field == "func" else scope.variables
                yield from (site.replace_fields(id=other) for other in names if other != name)
        case ast.Attribute(_, name) if name in scope.attributes:
            names = scope.attributes
            yield from (site.replace_fields(attr=other) for other in names if other != name)
        case ast.Constant(int() | float()):
            yield from map(site.apply_template, scope.variables)
