"""Mutation operators that change, move, insert or delete a statement."""

import ast
import copy
from collections.abc import Iterator
from itertools import permutations

from grader.model.forbidden import LOOPS
from grader.runtime.mutation.scope import MutationScope
from grader.runtime.mutation.sites import Mutation, MutationSite, NodeReplacement, NodeTemplate

_MAX_PAIRED_VARIABLES = 4  # the last variables are the likeliest results
_TARGET_TYPES = ast.Name, ast.Subscript, ast.Attribute
_BLOCK_TEMPLATE = "if True:\n    _0\n    _1"  # replaces one statement by two


def change_statement_type(site: MutationSite, _: MutationScope) -> Iterator[Mutation]:
    """Keep the operands but change the statement, such as `=` to `+=` or `print` to `return`."""
    match site.node:
        case ast.Break():
            yield site.apply_template("continue")
        case ast.Continue():
            yield site.apply_template("break")
        case ast.AugAssign(target, op, value):
            yield site.apply_template("_0 = _1", target, value)
            if isinstance(target, ast.Name):  # no longer in place
                operand = ast.copy_location(ast.Name(target.id, ast.Load()), target)
                result = ast.copy_location(ast.BinOp(operand, op, value), value)
                yield site.apply_template("_0 = _1", target, result)
        case ast.Assign([target], value):
            if not isinstance(target, ast.Tuple | ast.List):
                yield site.apply_template("_0 += _1", target, value)
            if isinstance(value, ast.Call):
                yield site.apply_template("_0", value)
        case ast.Expr(ast.Call(ast.Name("print"), [value])):
            yield site.apply_template("return _0", value)
        case ast.Expr(ast.Compare(left, [ast.Eq()], [value])) if isinstance(left, _TARGET_TYPES):
            stored = copy.copy(left)
            stored.ctx = ast.Store()
            yield site.apply_template("_0 = _1", stored, value)
        case ast.Expr(value):
            yield site.apply_template("return _0", value)
            if isinstance(value, ast.Attribute):
                yield site.apply_template("_0()", value)
            if name := _guess_assignment_target(value):
                yield site.apply_template(f"{name} = _0", value)
        case ast.Return(ast.Call(ast.Attribute(ast.Name(name))) as call):
            yield site.apply_template(f"return (_0, {name})[1]", call)  # for an in-place method
        case ast.If(test, body, []):
            yield site.replace_node(ast.While(test, body), LOOPS)


def _guess_assignment_target(value: ast.expr) -> str:
    """Return the variable that the discarded `value` was probably meant to update, if any."""
    match value:
        case ast.Name(name):
            return name
        case ast.Call(ast.Attribute(inner)) | ast.Call(_, [inner, *_]) | ast.BinOp(inner):
            return _guess_assignment_target(inner)
    return ""


def delete_statement(site: MutationSite, _: MutationScope) -> Iterator[Mutation]:
    if isinstance(site.node, ast.stmt) and not isinstance(site.node, ast.Pass):
        yield site.apply_template("pass")


def change_indentation(site: MutationSite, _: MutationScope) -> Iterator[Mutation]:
    """Move a statement out of the block that it ends, or into the block that precedes it."""
    if not isinstance(node := site.node, ast.stmt):
        return
    for outer in site.enclosing_statements if site.is_last_in_block else ():
        insertion = outer.create_replacement(_BLOCK_TEMPLATE, outer.node, node)
        yield _create_move(site, insertion, f"after line {outer.node.lineno}'s block")
    block = _get_previous_statement(site)
    while isinstance(block, ast.For | ast.While | ast.If):
        body = block.orelse or block.body
        insertion = NodeReplacement(body, -1, NodeTemplate(_BLOCK_TEMPLATE, (body[-1], node), node))
        yield _create_move(site, insertion, f"into line {block.lineno}'s block")
        block = body[-1]


def move_statement(site: MutationSite, _: MutationScope) -> Iterator[Mutation]:
    """Swap a statement with the previous one, or move an assignment across a block's header."""
    if not isinstance(node := site.node, ast.stmt):
        return
    if previous := _get_previous_statement(site):
        block = NodeTemplate(_BLOCK_TEMPLATE, (node, previous), node)
        insertion = NodeReplacement(site.container, int(site.key) - 1, block)
        yield _create_move(site, insertion, "up by one statement")
    if isinstance(node, ast.Assign):
        for outer in site.enclosing_statements:
            insertion = outer.create_replacement(_BLOCK_TEMPLATE, node, outer.node)
            yield _create_move(site, insertion, f"before line {outer.node.lineno}")
        for loop in site.container[int(site.key) + 1 :]:
            if isinstance(loop, ast.For | ast.While):
                block = NodeTemplate(_BLOCK_TEMPLATE, (node, loop.body[0]), node)
                insertion = NodeReplacement(loop.body, 0, block)
                yield _create_move(site, insertion, f"into line {loop.lineno}'s loop")


def _create_move(site: MutationSite, insertion: NodeReplacement, destination: str) -> Mutation:
    removal = site.create_replacement("pass")
    return Mutation(site, (removal, insertion), description=f"moved {destination}")


def _get_previous_statement(site: MutationSite) -> ast.stmt | None:
    return site.container[int(site.key) - 1] if site.key else None


def insert_return_or_break(site: MutationSite, scope: MutationScope) -> Iterator[Mutation]:
    """Add a `return` or a `break` at the end of a block, or a value to an empty `return`."""
    if not site.is_last_in_block or isinstance(site.node, ast.Pass):
        return
    node, outer = site.node, [enclosing.node for enclosing in site.enclosing_statements]
    values = [*scope.variables, "0", "False", "True", *(f"len({n})" for n in scope.variables)]
    values += map(", ".join, permutations(scope.variables[-_MAX_PAIRED_VARIABLES:], 2))
    if isinstance(node, ast.Return):
        is_empty = not node.value or getattr(node.value, "value", ...) is None
        yield from (site.apply_template(f"return {value}") for value in values if is_empty)
    elif not outer:
        for value in values:
            yield _append_statement(site, f"return {value}")
    elif isinstance(outer[0], ast.If) and any(isinstance(n, ast.For | ast.While) for n in outer):
        yield _append_statement(site, "break")


def _append_statement(site: MutationSite, source: str) -> Mutation:
    """Insert `source` after `site`. Its location is the site's last line, without columns."""
    line = ast.Pass(lineno=site.node.end_lineno, col_offset=0, end_col_offset=0)
    replacement = site.create_replacement(f"if True:\n    _0\n    {source}")
    return Mutation(site, (replacement,), source, line, f"followed by {source}")
