"""Mutation operators for the line of a named mistake. They yield few mutants, for speed."""

import ast
from collections.abc import Iterator

from grader.runtime.mutation.scope import MutationScope
from grader.runtime.mutation.sites import Mutation, MutationSite

_ZERO_FIRST_ITEM = "numpy.concatenate([0 * _0[:1], _0[1:]])"


def _is_result(site: MutationSite) -> bool:
    """Return whether `site` is a value that its statement assigns or returns."""
    if not (site.is_rvalue and site.parent) or isinstance(site.node, ast.Tuple):
        return False
    if isinstance(site.parent.node, ast.Tuple):
        site = site.parent
    return site.field == "value" and site.parent is not None and site.parent.node is site.statement


def _is_term(site: MutationSite) -> bool:
    """Return whether `site` is a result, or a summand of one."""
    parent = site.parent
    if parent and isinstance(parent.node, ast.BinOp):
        return isinstance(parent.node.op, ast.Add | ast.Sub) and _is_term(parent)
    return _is_result(site)


def perturb_term(site: MutationSite, _: MutationScope) -> Iterator[Mutation]:
    """Change a computed term, to see which results depend on it. Doubling keeps a zero."""
    if _is_term(site) and not isinstance(site.node, ast.Name):
        yield site.apply_template("_0 * 2")
        if _is_result(site):
            yield site.apply_template("_0 + 1")


def correct_term(site: MutationSite, scope: MutationScope) -> Iterator[Mutation]:
    """Add a missing sign, factor or call, leave out a first item, or replace a fixed size."""
    templates = []
    match site.node:
        case ast.Constant(int(size)) if size > 2:
            templates = [f"len({name})" for name in scope.parameters]
        case _ if site.field == "iter":
            templates = ["_0[1:]"]
        case ast.Name(name, ast.Load()) if name in scope.parameters:
            templates = [_ZERO_FIRST_ITEM]
        case _ if _is_result(site):
            templates = ["-_0", "_0 / 2", "_0 * 2"]
            templates += [f"_0 / len({name})" for name in scope.parameters]
            templates += [f"{function}(_0)" for function in scope.functions]
    return map(site.apply_template, templates)
