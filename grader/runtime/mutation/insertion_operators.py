"""Mutation operators that add a missing operation to an expression."""

import ast
from collections.abc import Iterator

from grader.runtime.mutation.scope import MutationScope
from grader.runtime.mutation.sites import Mutation, MutationSite, NodeReplacement, NodeTemplate

_ARRAY_KEYWORDS: list[tuple[str, int]] = [("axis", 0), ("axis", 1), ("keepdims", True), ("ddof", 1)]
_SORT_KEYWORDS: list[tuple[str, int]] = [("reverse", True), ("ascending", False)]


def _is_operand(site: MutationSite, scope: MutationScope) -> bool:
    """Return whether `site` is a computed value that an operation can be applied to."""
    is_module = isinstance(site.node, ast.Name) and site.node.id in scope.namespaces
    is_literal = isinstance(site.node, ast.Constant | ast.Lambda | ast.Tuple | ast.List)
    return site.is_rvalue and not (is_module or is_literal or _is_condition(site))


def _is_condition(site: MutationSite) -> bool:
    return site.field == "test" or isinstance(site.node, ast.Compare | ast.BoolOp)


def insert_minus_sign(site: MutationSite, scope: MutationScope) -> Iterator[Mutation]:
    if _is_operand(site, scope) and site.field not in ("iter", "slice"):
        yield site.apply_template("-_0")


def wrap_comparison_operands(site: MutationSite, _: MutationScope) -> Iterator[Mutation]:
    """Apply the same index or function to both sides of a comparison."""
    match site.node:
        case ast.Compare(left, [_], [right] as comparators):
            for template in ("_0[0]", "_0[1]", "len(_0)", "abs(_0)"):
                replacements = (
                    NodeReplacement(vars(site.node), "left", NodeTemplate(template, (left,), left)),
                    NodeReplacement(comparators, 0, NodeTemplate(template, (right,), right)),
                )
                yield Mutation(site, replacements, template)


def insert_offset_or_negation(site: MutationSite, scope: MutationScope) -> Iterator[Mutation]:
    """Add or subtract 1, negate a condition, or add a missing bound to a slice."""
    if _is_operand(site, scope):
        yield from map(site.apply_template, ("_0 + 1", "_0 - 1"))
    elif site.is_rvalue and _is_condition(site):
        yield site.apply_template("not _0")
    elif isinstance(site.node, ast.Slice):
        for bound, template in (("lower", "1"), ("upper", "-1"), ("step", "-1")):
            if not getattr(site.node, bound):
                yield site.replace_fields(None, **{bound: NodeTemplate(template, (), site.node)})


def insert_keyword_argument(site: MutationSite, _: MutationScope) -> Iterator[Mutation]:
    if not isinstance(node := site.node, ast.Call):
        return
    if "sort" in getattr(node.func, "attr", getattr(node.func, "id", "")):
        candidates = _SORT_KEYWORDS
    else:
        candidates = _ARRAY_KEYWORDS if isinstance(node.func, ast.Attribute) else []
    for name, value in candidates:
        keyword = ast.keyword(name, ast.copy_location(ast.Constant(value), node))
        yield site.replace_fields(keywords=[*node.keywords, ast.copy_location(keyword, node)])


def insert_sequence_operation(site: MutationSite, scope: MutationScope) -> Iterator[Mutation]:
    """Index, slice, copy, convert or call a value."""
    if _is_operand(site, scope):
        templates = ["_0[1:]", "_0[:-1]", "_0[::-1]", "_0[0]", "_0[1]", "_0[-1]", "_0.copy()"]
        templates += ["[_0]", "(_0,)", "list(_0)", "len(_0)", "range(_0)"]
        yield from map(site.apply_template, templates)
        if isinstance(site.node, ast.Attribute):
            yield site.apply_template("_0()")


def replace_with_variable(site: MutationSite, scope: MutationScope) -> Iterator[Mutation]:
    """Replace an expression by a variable or its length, or a return value by a constant."""
    if site.is_rvalue and isinstance(site.node, ast.Subscript | ast.Call | ast.BinOp):
        yield from map(site.apply_template, scope.variables)
    is_returned = isinstance(site.statement, ast.Return) and site.node is site.statement.value
    if is_returned or site.field in ("lower", "upper"):
        yield from (site.apply_template(f"len({name})") for name in scope.variables)
    if is_returned:
        yield from map(site.apply_template, ("0", "True", "False"))
        yield from (site.apply_template(f"_0[:{name}]") for name in scope.variables)


def insert_arithmetic_operation(site: MutationSite, scope: MutationScope) -> Iterator[Mutation]:
    """Apply a common step of a formula, or another of the student's functions, to a value."""
    if _is_operand(site, scope):
        templates = ["_0 ** 2", "_0 * 2", "_0 / 2", "1 - _0", "1 / _0", "abs(_0)"]
        templates += [f"{function}(_0)" for function in scope.functions]
        yield from map(site.apply_template, templates)


def insert_array_operation(site: MutationSite, scope: MutationScope) -> Iterator[Mutation]:
    if _is_operand(site, scope):
        templates = ["_0.T", "_0[:, None]", "_0[:, 1:]"]
        templates += [f"numpy.{name}(_0)" for name in ("sum", "mean", "sqrt", "log", "exp")]
        yield from map(site.apply_template, templates)


def replace_with_expression(site: MutationSite, scope: MutationScope) -> Iterator[Mutation]:
    """Replace a variable by an item of a parameter, or by another expression of the function."""
    if _is_operand(site, scope) and isinstance(site.node, ast.Name) and site.field != "slice":
        yield from map(site.apply_template, scope.expressions)


def insert_term_or_factor(site: MutationSite, scope: MutationScope) -> Iterator[Mutation]:
    """Add a variable as a factor or a term. A product or a sum gets it once, at its root."""
    if not _is_operand(site, scope) or site.field == "slice":
        return
    parent = site.parent.node if site.parent else None
    op = parent.op if isinstance(parent, ast.BinOp) else None
    templates = [] if isinstance(op, ast.Mult | ast.Div) else ["_0 / {}", "_0 * {}", "_0 / len({})"]
    templates += [] if isinstance(op, ast.Add | ast.Sub) else ["_0 - {}", "_0 + {}"]
    for name in scope.variables:
        yield from (site.apply_template(template.format(name)) for template in templates)
