"""The names and expressions that a mutation may introduce into a function."""

import ast
from types import FunctionType, ModuleType

_MAX_NAMES = 16  # in each category, to bound the number of mutants


class MutationScope:
    """What is in scope in the function `node`.

    Args:
        node: The function's syntax tree.
        parent: The class that defines the function, or else the statement that contains it.
        function_objects: The objects that were created from `node`.
    """

    def __init__(
        self, node: ast.AST, parent: ast.stmt, function_objects: list[FunctionType]
    ) -> None:
        nodes = list(ast.walk(node))
        local_names = [n.arg for n in nodes if isinstance(n, ast.arg)]
        self.parameters = [name for name in _limit_names(local_names) if name != "self"]
        local_names += [n.id for n in nodes if isinstance(n, ast.Name) and _is_stored(n)]
        self.variables = [name for name in _limit_names(local_names) if name != "self"]
        self.attributes = _limit_names(
            [n.attr for n in ast.walk(parent) if isinstance(n, ast.Attribute) and _is_stored(n)]
        )
        namespace = function_objects[0].__globals__
        public = {name: value for name, value in namespace.items() if not name.startswith("__")}
        self.functions = [
            name
            for name, value in public.items()
            if isinstance(value, FunctionType) and value not in function_objects
        ][:_MAX_NAMES]
        # These are never replaced, and are no operands.
        self.namespaces = ["self", *(n for n, v in public.items() if isinstance(v, ModuleType))]
        self.expressions = _collect_expressions(nodes)


def _collect_expressions(nodes: list[ast.AST]) -> list[str]:
    """Return each parameter indexed by each loop variable, then the simple expressions."""
    parameters = [node.arg for node in nodes if isinstance(node, ast.arg)]
    targets = (node.target for node in nodes if isinstance(node, ast.For | ast.comprehension))
    indices = [n.id for target in targets for n in ast.walk(target) if isinstance(n, ast.Name)]
    expressions = [f"{name}[{index}]" for index in indices for name in parameters][:_MAX_NAMES]
    for node in nodes:
        match node:
            case ast.BinOp(ast.Name(), _, ast.Name()) | ast.Subscript(ast.Name(), _, ast.Load()):
                expressions.append(ast.unparse(node))
    return list(dict.fromkeys(expressions))[: 2 * _MAX_NAMES]


def _limit_names(names: list[str]) -> list[str]:
    return list(dict.fromkeys(names))[:_MAX_NAMES]


def _is_stored(node: ast.Name | ast.Attribute) -> bool:
    return isinstance(node.ctx, ast.Store)
