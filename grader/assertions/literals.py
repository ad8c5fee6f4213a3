"""Find the literals that reach an assertion through a variable, a loop or a parametrize table."""

import ast
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from grader.assertions.control_flow import FUNCTION_TYPES, ControlFlow, get_called_name
from grader.assertions.names import list_bound_names

_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp, ast.Lambda)


@dataclass(frozen=True)
class Binding:
    """The `values` of the variable `name`: one, or one for each row of `table`."""

    name: str
    scope: ast.AST
    values: tuple[ast.expr, ...]
    table: ast.AST | None = None  # the loop or the decorator


def _binds_name(node: ast.AST, name: str) -> bool:
    return any(name in list_bound_names(child) for child in ast.walk(node))


class BindingFinder:
    """Finds the only binding that can reach a variable.

    Other code may read or rebind the top-level `external_names`, or any if that is None.
    """

    def __init__(self, flow: ControlFlow, external_names: Collection[str] | None) -> None:
        self._flow = flow
        self._external_names = (
            () if external_names is None and flow.is_test_module else external_names
        )
        self._loads: dict[str, list[ast.Name]] = {}
        self._excluded_names: set[str] = set()
        self._bindings: dict[ast.Name, Binding | None] = {}
        for node in ast.walk(flow.tree):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                self._loads.setdefault(node.id, []).append(node)
            elif isinstance(node, ast.Global | ast.Nonlocal):
                self._excluded_names.update(node.names)
            elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
                self._excluded_names.add(node.target.id)
            elif isinstance(node, FUNCTION_TYPES) and "fixture" in map(
                get_called_name, node.decorator_list
            ):
                self._excluded_names.update(argument.arg for argument in node.args.args)
        self._is_dynamic = any(
            name in self._loads for name in ("eval", "exec", "locals", "globals")
        )

    def find_binding(self, load: ast.Name) -> Binding | None:
        if load not in self._bindings:
            is_excluded = self._is_dynamic or load.id in self._excluded_names
            binding = None if is_excluded else self._search_binding(load)
            is_external = self._external_names is None or load.id in self._external_names
            is_top_level = binding and binding.scope is self._flow.tree
            self._bindings[load] = None if is_top_level and is_external else binding
        return self._bindings[load]

    def list_loads(self, binding: Binding) -> Iterator[ast.Name]:
        """Yield the variables that may read `binding`."""
        for load in self._loads.get(binding.name, []):
            is_in_scope = any(node is binding.scope for node, _ in self._flow.list_ancestors(load))
            if is_in_scope and self.find_binding(load) in (binding, None):
                yield load

    def _search_binding(self, load: ast.Name) -> Binding | None:
        name, ancestors = load.id, list(self._flow.list_ancestors(load))
        scope = next(n for n, _ in ancestors if isinstance(n, (*FUNCTION_TYPES, ast.Module)))
        for parent, child in ancestors:
            if isinstance(parent, ast.ClassDef) or (
                isinstance(parent, _COMPREHENSIONS) and _binds_name(parent, name)
            ):
                return None
            if isinstance(parent, FUNCTION_TYPES) and child not in parent.body:
                return self._find_global(name)
            blocks = (value for _, value in ast.iter_fields(parent) if isinstance(value, list))
            block = next((b for b in blocks if isinstance(child, ast.stmt) and child in b), [child])
            for statement in reversed(block[: block.index(child)]):
                if _binds_name(statement, name):
                    return self._read_assignment(statement, name, scope)
            if parent is scope:
                break
            if (
                isinstance(parent, ast.For)
                and child in parent.body
                and _binds_name(parent.target, name)
            ):
                if any(_binds_name(statement, name) for statement in parent.body):
                    return None
                targets = getattr(parent.target, "elts", None)
                names = [ast.unparse(target) for target in targets] if targets else name
                return self._read_column(parent, parent.iter, names, name, scope)
            is_branching = not isinstance(parent, ast.If | ast.With) or any(
                _binds_name(header, name)
                for header in getattr(parent, "items", None) or [parent.test]  # type: ignore[union-attr]
            )
            if is_branching and _binds_name(parent, name):
                return None
        if not isinstance(scope, FUNCTION_TYPES):
            return None
        if not _binds_name(scope, name):
            return self._find_global(name)
        if any(_binds_name(statement, name) for statement in scope.body):
            return None
        return self._find_parameter(scope, name)

    def _find_global(self, name: str) -> Binding | None:
        tree = self._flow.tree
        statements = [statement for statement in tree.body if _binds_name(statement, name)]
        return self._read_assignment(statements[0], name, tree) if len(statements) == 1 else None

    def _read_assignment(self, statement: ast.AST, name: str, scope: ast.AST) -> Binding | None:
        match statement:
            case ast.Assign([ast.Name(target)], value) if target == name:
                return Binding(name, scope, (value,))
        return None

    def _find_parameter(
        self, function: ast.FunctionDef | ast.AsyncFunctionDef, name: str
    ) -> Binding | None:
        for decorator in function.decorator_list:
            match decorator:
                case ast.Call(ast.Attribute(_, "parametrize"), [ast.Constant(str(text)), rows]):
                    names = text.replace(",", " ").split()
                    if name in names and all(k.arg == "ids" for k in decorator.keywords):
                        columns = names if "," in text else name
                        return self._read_column(decorator, rows, columns, name, function)
        return None

    def _read_column(
        self, table: ast.AST, rows: ast.expr, names: list[str] | str, name: str, scope: ast.AST
    ) -> Binding | None:
        """Return the cells of `name` in `rows`, which are tuples unless `names` is a string."""
        if isinstance(rows, ast.Name) and (source := self.find_binding(rows)):
            if source.table or list(self.list_loads(source)) != [rows]:
                return None
            (rows,) = source.values
        if not (isinstance(rows, ast.List | ast.Tuple) and rows.elts):
            return None
        if isinstance(names, str):
            return Binding(name, scope, tuple(rows.elts), table)
        cells = []
        for row in rows.elts:
            items = row.elts if isinstance(row, ast.List | ast.Tuple) else []
            is_starred = any(isinstance(item, ast.Starred) for item in items)
            if len(items) != len(names) or is_starred or name not in names:
                return None
            cells.append(items[names.index(name)])
        return Binding(name, scope, tuple(cells), table)
