"""What a test refers to, by name: to find what it grades, and to cut it out of a public file."""

import ast
import io
import re
import tokenize
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from grader.analysis.dependencies import find_reachable
from grader.authoring.testing.discovery import DEFINITION_NODES

_FILLING_METHODS = frozenset({"add", "append", "extend", "insert", "setdefault", "update"})


class ReferenceGraph:
    """Links each name to the statements in `trees` that define it, at the top level or in a class.

    Names are not qualified, since a fixture is requested by a parameter and a patch by a string.
    `test_nodes` are all test functions. Their classes do not refer to them.
    """

    def __init__(self, trees: Iterable[ast.Module], test_nodes: Collection[ast.AST]) -> None:
        self._test_nodes = set(test_nodes)
        self._nodes_by_name: dict[str, list[ast.stmt]] = defaultdict(list)
        self._owners: dict[ast.AST, ast.ClassDef] = {}
        self._statements: list[ast.stmt] = []
        self._imported_names: dict[str, set[str]] = defaultdict(set)  # by alias
        for tree in trees:
            self._add_statements(tree)
            for node in ast.walk(tree):
                if isinstance(node, ast.alias):
                    self._imported_names[node.asname or node.name].update(node.name.split("."))

    def find_used_names(self, roots: Iterable[ast.AST], local_modules: Collection[str]) -> set[str]:
        """Return the globals that `roots` can reach. A class counts with its helper methods.

        An attribute counts only if it is of one of `local_modules`, so `table.mean()` is no use of
        a function called `mean`.
        """

        def is_local_module(node: ast.expr) -> bool:
            name = getattr(node, "id", None) or getattr(node, "attr", "")
            return any(item in local_modules for item in (name, *self._imported_names[name]))

        def list_names(statement: ast.AST) -> Iterator[str]:
            for node in self._walk_without_tests(statement):
                match node:
                    case ast.Name(name, ast.Load()):
                        yield from (name, *self._imported_names[name])
                    case ast.arg(name) if name in self._nodes_by_name:
                        yield name
                    case ast.Attribute(owner, name) if is_local_module(owner):
                        yield name

        def list_definitions(statement: ast.AST) -> Iterator[ast.AST]:
            nodes = (*self._nodes_by_name.get(name, ()) for name in list_names(statement))
            return (node for node in nodes if node not in self._owners)

        return {*list_names(node) for node in find_reachable(roots, list_definitions)}

    def find_exclusive_nodes(self, removed_tests: Collection[ast.AST]) -> set[ast.AST]:
        """Return `removed_tests`, and the definitions that nothing else refers to."""
        candidates = find_reachable(removed_tests, self._list_references)
        roots: list[ast.AST] = [
            node
            for node in self._statements
            if node not in candidates
            and (node in self._test_nodes or self._owners.get(node) not in candidates)
        ]
        return (candidates - find_reachable(roots, self._list_references)) | {*removed_tests}

    def find_hidden_name_uses(
        self, tree: ast.Module, public_nodes: Iterable[ast.AST], hidden_tests: Iterable[ast.AST]
    ) -> dict[ast.stmt, set[str]]:
        """Map the top-level statements of `tree` to the hidden names that they can reach.

        A hidden name is a global that `tree` defines, other than by import, and that `hidden_tests`
        reach but `public_nodes` do not. A statement that only defines such names is left out.
        """

        def find_names(roots: Iterable[ast.AST]) -> set[str]:
            return {*_list_globals(node) for node in find_reachable(roots, self._list_references)}

        def list_outputs(node: ast.AST) -> set[str]:
            if isinstance(node, DEFINITION_NODES) or not isinstance(node, ast.stmt):
                return set()
            return {*_list_bound_names(node)}

        def list_inputs(node: ast.AST) -> Iterator[ast.AST]:
            """Needing one output of `node`, as in `a, b = 1, 2`, is no use of its others."""
            outputs = list_outputs(node)
            return (n for n in self._list_references(node) if outputs.isdisjoint(list_outputs(n)))

        statements = [node for node in tree.body if not isinstance(node, DEFINITION_NODES)]
        definitions = [node for node in tree.body if isinstance(node, DEFINITION_NODES)]
        defined_names = {node.name for node in definitions} | {
            node.id
            for node in [*ast.walk(statement) for statement in statements]
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
        }
        defined_names -= {n.asname or n.name for n in ast.walk(tree) if isinstance(n, ast.alias)}
        names = defined_names & find_names(hidden_tests)
        needed = find_reachable([*public_nodes, *filter(_is_hook, definitions)], list_inputs)
        names -= {*(_list_globals(node) - list_outputs(node)) for node in needed}
        uses = {
            node: names & (_list_globals(node) if node in needed else find_names([node]))
            for node in (tree.body if names else ())
            if not set() < {*_list_bound_names(node)} <= names
        }
        return {node: used_names for node, used_names in uses.items() if used_names}

    def _add_statements(self, parent: ast.Module | ast.ClassDef) -> None:
        for node in parent.body:
            is_member = isinstance(parent, ast.ClassDef)
            if not (is_member and isinstance(node, ast.Expr | ast.Pass)):
                self._statements.append(node)
            if isinstance(parent, ast.ClassDef):
                self._owners[node] = parent
            if node not in self._test_nodes:
                for name in _list_bound_names(node):
                    self._nodes_by_name[name].append(node)
            if isinstance(node, ast.ClassDef):
                self._add_statements(node)

    def _list_references(self, statement: ast.AST) -> Iterator[ast.AST]:
        """Yield the definitions of each word of `statement`. A class needs only its hooks."""
        if statement in self._test_nodes and (owner := self._owners.get(statement)):
            yield owner
        nodes: list[ast.AST] = [statement]
        if isinstance(statement, ast.ClassDef):
            nodes = [*statement.bases, *statement.keywords, *statement.decorator_list]
            yield from (member for member in statement.body if _is_hook(member))
        for word in {*re.findall(r"\w+", ast.unparse(node)) for node in nodes}:
            definitions = self._nodes_by_name.get(word, ())
            yield from (n for n in definitions if not (n in self._owners and _is_hook(n)))

    def _walk_without_tests(self, root: ast.AST) -> Iterator[ast.AST]:
        nodes = [root]
        for node in nodes:
            nodes += [n for n in ast.iter_child_nodes(node) if n not in self._test_nodes]
        return iter(nodes)


def remove_nodes(source: str, tree: ast.Module, nodes: Collection[ast.AST]) -> str:
    """Return `source` with `pass` for each of `nodes`, and its other lines where they were.

    If anything is removed, so is every comment, which might be about it.
    """
    if not (removed := list(_find_outermost(tree, nodes))):
        return source
    lines = _remove_comments(source)
    for node in reversed(removed):
        first_line = min(n.lineno for n in (node, *getattr(node, "decorator_list", ())))
        last_line = node.end_lineno or first_line
        before, after = (
            lines[first_line - 1][: node.col_offset],
            lines[last_line - 1][node.end_col_offset :],
        )
        lines[first_line - 1 : last_line] = [
            before + b"pass" + after,
            *[b""] * (last_line - first_line),
        ]
    return b"\n".join(lines).decode()


def _find_outermost(
    parent: ast.Module | ast.ClassDef, nodes: Collection[ast.AST]
) -> Iterator[ast.stmt]:
    for node in parent.body:
        if node in nodes:
            yield node
        elif isinstance(node, ast.ClassDef):
            yield from _find_outermost(node, nodes)


def _remove_comments(source: str) -> list[bytes]:
    lines = source.split("\n")
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type == tokenize.COMMENT:
            row, column = token.start
            lines[row - 1] = lines[row - 1][:column].rstrip()
    return [line.encode() for line in lines]


def _list_globals(node: ast.AST) -> set[str]:
    """Return the global names that `node` defines or mentions. A class counts without its body."""
    if isinstance(node, ast.ClassDef):
        return {node.name, *(*_list_globals(item) for item in (*node.bases, *node.decorator_list))}
    nodes = list(ast.walk(node))
    names = {item.id for item in nodes if isinstance(item, ast.Name)}
    if not isinstance(node, DEFINITION_NODES):
        return names
    local_names = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    local_names |= {item.arg for item in nodes if isinstance(item, ast.arg)}
    declared_names = {*item.names for item in nodes if isinstance(item, ast.Global)}
    return {node.name} | (names - local_names) | declared_names


def _list_bound_names(node: ast.stmt) -> list[str]:
    """Return the names that `node` defines, or whose objects it fills, as `table[1] = 2` does.

    A compound statement has those of its body, unless that has any other effect.
    """
    if isinstance(node, DEFINITION_NODES):
        return [node.name]
    targets: list[ast.expr] = getattr(node, "targets", [])
    match node:
        case ast.AnnAssign(target) | ast.AugAssign(target):
            targets = [target]
        case ast.Expr(ast.Call(ast.Attribute(ast.Name() | ast.Subscript() as owner, method))):
            targets = [owner] if method in _FILLING_METHODS else []
        case ast.For() | ast.While() | ast.If() | ast.With():
            children = (
                child for child in ast.iter_child_nodes(node) if isinstance(child, ast.stmt)
            )
            names = list(map(_list_bound_names, children))
            return [*group for group in names] if all(names) else []
    return [*_list_target_names(target) for target in targets]


def _list_target_names(target: ast.expr) -> list[str]:
    """Return the variables that an assignment to `target` changes, without those in an index."""
    match target:
        case ast.Name(name):
            return [name]
        case ast.Tuple(items) | ast.List(items):
            return [*_list_target_names(item) for item in items]
        case ast.Subscript(owner) | ast.Attribute(owner) | ast.Starred(owner):
            return _list_target_names(owner)
    return []


def _is_hook(member: ast.stmt) -> bool:
    """Return whether a test framework may use `member` of a class, although no code names it."""
    names = _list_bound_names(member)
    is_framework_name = any(
        re.match(r"(?i)(async)?(set_?up|tear_?down|__|pytest)", n) for n in names
    )
    decorators = getattr(member, "decorator_list", ())
    return is_framework_name or any("autouse" in ast.unparse(item) for item in decorators)
