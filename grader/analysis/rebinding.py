"""Finding where a module saves a function, rebinds its name, and then restores it."""

import ast
from collections.abc import Iterator

_DEFINITION_TYPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def find_temporary_bindings(
    nodes: list[ast.stmt], bound_names: list[set[str]]
) -> Iterator[tuple[str, range]]:
    """Yield each such name, with the indexes of `nodes` from its rebinding to its restoring.

    `bound_names` are those of each top-level statement in `nodes`.
    """
    function_names = {node.name for node in nodes if isinstance(node, _DEFINITION_TYPES)}
    # By expression: the function that it holds, and the index of the statement that saved it.
    saves: dict[str, tuple[str, int]] = {}
    for index, node in enumerate(nodes):
        for expression in [e for e in saves if e.partition("[")[0] in bound_names[index]]:
            del saves[expression]
        for target, source in _find_aliases(node):
            save = (source, index) if source in function_names else saves.get(source)
            if save and save[0] == target and target in bound_names[index]:
                start = next(i for i in range(save[1], index + 1) if target in bound_names[i])
                yield target, range(start, index + 1)
            elif save and target not in function_names:
                saves[target] = save


def _find_aliases(node: ast.AST) -> Iterator[tuple[str, str]]:
    """Yield the source of `a` and `b` for each `a = b` that `node` amounts to, in order."""
    match node:
        case ast.Assign(targets, value):
            yield from (*_pair_expressions(target, value) for target in targets)
        case ast.AnnAssign(target, _, ast.expr() as value):
            yield from _pair_expressions(target, value)
        case ast.stmt() if not isinstance(node, _DEFINITION_TYPES):
            if isinstance(node, ast.For) and isinstance(node.iter, ast.List | ast.Tuple):
                yield from (*_pair_expressions(node.target, last) for last in node.iter.elts[-1:])
            yield from (*_find_aliases(child) for child in ast.iter_child_nodes(node))


def _pair_expressions(target: ast.expr, value: ast.expr) -> Iterator[tuple[str, str]]:
    """Yield what `target = value` binds. `a = [f]` is `a[0] = f`, and `b, c = a` is `b = a[0]`."""
    items: list[tuple[ast.expr, ast.expr]] = []
    match target, value:
        case ast.Tuple(targets) | ast.List(targets), ast.Tuple(values) | ast.List(values):
            items = list(zip(targets, values, strict=False))
        case ast.Tuple(targets) | ast.List(targets), _:
            items = [(t, ast.Subscript(value, ast.Constant(i))) for i, t in enumerate(targets)]
        case _, ast.Tuple(values) | ast.List(values):
            items = [(ast.Subscript(target, ast.Constant(i)), v) for i, v in enumerate(values)]
        case _, ast.Dict(keys, values):
            items = [(ast.Subscript(target, k), v) for k, v in zip(keys, values, strict=True) if k]
        case _, ast.Name() | ast.Subscript() | ast.Attribute():
            yield ast.unparse(target), ast.unparse(value)
    yield from (*_pair_expressions(*item) for item in items)
