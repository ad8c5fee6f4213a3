"""Mutation sites in a function's syntax tree, and mutations as reversible changes to that tree."""

import ast
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

NUMPY_ALIAS = "__numpy__"  # `numpy` in a template becomes this global, whatever the student imports
_SKIPPED_FIELDS = "annotation", "returns", "decorator_list", "pattern", "ctx", "op", "ops"


class NodeTemplate(NamedTuple):
    """Source code in which `_0`, `_1`, ... stand for `operands`. It is built only when applied."""

    source: str
    operands: tuple[ast.AST, ...]
    original: ast.AST  # the node that it replaces, whose position it takes

    def build_node(self) -> Any:
        statement = _parse_statement(self.source)
        is_expression = isinstance(self.original, ast.expr)
        return self._substitute_operands(statement.value if is_expression else statement)

    def _substitute_operands(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self._substitute_operands(item) for item in node]
        if not isinstance(node, ast.expr | ast.stmt):
            return node
        name = getattr(node.value if isinstance(node, ast.Expr) else node, "id", "")
        if name[:1] == "_" and name[1:].isdecimal():
            operand = self.operands[int(name[1:])]
            if isinstance(operand, ast.stmt) == isinstance(node, ast.stmt):
                return operand
        fields = {field: self._substitute_operands(value) for field, value in ast.iter_fields(node)}
        if fields.get("id") == "numpy":
            fields["id"] = NUMPY_ALIAS
        return ast.copy_location(type(node)(**fields), self.original)


@cache
def _parse_statement(source: str) -> Any:
    return ast.parse(source).body[0]


class NodeReplacement(NamedTuple):
    """The assignment `container[key] = value`."""

    container: Any  # a list of nodes, or a node's `__dict__`
    key: int | str
    value: Any


class Mutation(NamedTuple):
    site: MutationSite
    replacements: tuple[NodeReplacement, ...]
    inserted_source: str = ""  # checked against the part's forbidden names
    highlighted_node: Any = None  # what the student is shown; the site's node by default
    description: str = ""  # for the audit, if the mutation moves or adds a statement


@dataclass(frozen=True, eq=False)
class MutationSite:
    """A node of a function's syntax tree, stored as `container[key]`."""

    node: Any
    container: Any
    key: int | str
    field: str  # the parent's field that has the node
    parent: MutationSite | None
    statement: Any  # the innermost statement that contains the node

    def create_replacement(self, template: str, *operands: ast.AST) -> NodeReplacement:
        """Replace the node by `template`. Without `operands`, `_0` is the node itself."""
        value = NodeTemplate(template, operands or (self.node,), self.node)
        return NodeReplacement(self.container, self.key, value)

    def apply_template(
        self, template: str, *operands: ast.AST, highlight: ast.AST | None = None
    ) -> Mutation:
        """Return the mutation that consists of `create_replacement(template, *operands)`."""
        return Mutation(self, (self.create_replacement(template, *operands),), template, highlight)

    def replace_node(self, node: ast.AST, inserted_source: str = "") -> Mutation:
        """Return the mutation that puts `node` at this site."""
        replacement = NodeReplacement(self.container, self.key, ast.copy_location(node, self.node))
        return Mutation(self, (replacement,), inserted_source)

    def replace_fields(self, highlight: ast.AST | None = None, **fields: Any) -> Mutation:
        """Return the mutation that sets `fields` on the node."""
        replacements = tuple(NodeReplacement(vars(self.node), *item) for item in fields.items())
        names = (value for value in fields.values() if isinstance(value, str))
        return Mutation(self, replacements, " ".join(names), highlight)

    @property
    def is_rvalue(self) -> bool:
        """Whether the node is an expression whose value is used, other than as a callee."""
        node = self.node
        if not isinstance(node, ast.expr) or isinstance(node, ast.Slice | ast.Starred):
            return False
        is_loaded = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        is_discarded = self.parent is not None and isinstance(self.parent.node, ast.Expr)
        return is_loaded and not is_discarded and self.field != "func"

    @property
    def is_last_in_block(self) -> bool:
        if not isinstance(self.node, ast.stmt):
            return False
        following = self.container[int(self.key) + 1 :]
        return all(isinstance(node, ast.Pass) or _is_docstring(node) for node in following)

    @property
    def enclosing_statements(self) -> Iterator[MutationSite]:
        """The statements that contain the node within its function, innermost first."""
        site = self.parent
        while site and site.parent and not isinstance(site.node, ast.FunctionDef):
            if isinstance(site.node, ast.stmt):
                yield site
            site = site.parent


def find_sites(function: ast.AST) -> Iterator[MutationSite]:
    """Yield the sites of `function` in preorder, except those in signatures and docstrings."""
    return _find_descendants(MutationSite(function, None, "", "", None, function))


def _find_descendants(site: MutationSite) -> Iterator[MutationSite]:
    for field, value in ast.iter_fields(site.node):
        if field in _SKIPPED_FIELDS or isinstance(value, ast.arguments):
            continue
        is_list = isinstance(value, list)
        container = value if is_list else vars(site.node)
        for key, node in enumerate(value) if is_list else [(field, value)]:
            if isinstance(node, ast.AST) and not _is_docstring(node):
                statement = node if isinstance(node, ast.stmt) else site.statement
                child = MutationSite(node, container, key, field, site, statement)
                yield child
                yield from _find_descendants(child)


def _is_docstring(node: ast.AST) -> bool:
    """Return whether `node` is a constant used as a statement, anywhere in a block."""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


@contextmanager
def apply_replacements(replacements: Iterable[NodeReplacement]) -> Iterator[None]:
    """Change the syntax tree in place for the duration of the `with` block."""
    originals = []
    try:
        for container, key, value in replacements:
            originals.append((container, key, container[key]))
            container[key] = value.build_node() if isinstance(value, NodeTemplate) else value
        yield
    finally:
        for container, key, value in reversed(originals):
            container[key] = value
