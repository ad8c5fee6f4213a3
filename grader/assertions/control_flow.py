"""Where a failing assertion is certain to fail its test, and which assertions a test must reach."""

import ast
from collections.abc import Callable, Iterator

type Function = ast.FunctionDef | ast.AsyncFunctionDef
FUNCTION_TYPES = (ast.FunctionDef, ast.AsyncFunctionDef)

# Context managers and decorators through which an AssertionError still fails the test.
_TRANSPARENT_WRAPPERS = {
    *("open", "patch", "object", "dict", "multiple", "subTest", "context", "closing", "chdir"),
    *("redirect_stdout", "redirect_stderr", "StringIO", "catch_warnings", "errstate", "no_grad"),
    *("TemporaryDirectory", "TemporaryFile", "NamedTemporaryFile", "Popen", "option_context"),
    *("parametrize", "usefixtures", "skip", "skipif", "skipIf", "skipUnless", "timeout"),
    *("staticmethod", "classmethod", "weight", "number", "tags", "visibility", "hide_errors"),
    *("partial_credit", "leaderboard", "test_case"),
}


def get_called_name(node: ast.AST) -> str:
    """Return the last name of `node`, or of the function that it calls: "c" for `a.b.c()`."""
    target = node.func if isinstance(node, ast.Call) else node
    return getattr(target, "attr", None) or getattr(target, "id", "")


def _always_fails(handler: ast.ExceptHandler) -> bool:
    *leading, last = handler.body
    ends_in_failure = (isinstance(last, ast.Raise) and "skip" not in ast.unparse(last).lower()) or (
        isinstance(last, ast.Expr) and get_called_name(last.value) == "fail"
    )
    return ends_in_failure and all(
        isinstance(statement, ast.Expr) and get_called_name(statement.value) == "print"
        for statement in leading
    )


def _contains_node(nodes: list[ast.stmt], kinds: tuple[type, ...]) -> bool:
    """Search `nodes` for one of `kinds`, but not the functions that they define."""
    pending: list[ast.AST] = list(nodes)
    while pending:
        if isinstance(node := pending.pop(), kinds):
            return True
        if not isinstance(node, FUNCTION_TYPES):
            pending += ast.iter_child_nodes(node)
    return False


def _sets_score(nodes: list[ast.stmt]) -> bool:
    return any(get_called_name(n) == "set_score" for node in nodes for n in ast.walk(node))


class ControlFlow:
    def __init__(self, tree: ast.Module) -> None:
        self.tree = tree
        self.parents = {child: n for n in ast.walk(tree) for child in ast.iter_child_nodes(n)}
        self._references: dict[str, list[ast.AST]] = {}
        self._functions: dict[str, list[Function]] = {}
        for node in ast.walk(tree):
            if isinstance(node, ast.Name | ast.Attribute):
                self._references.setdefault(get_called_name(node), []).append(node)
            elif isinstance(node, FUNCTION_TYPES):
                self._functions.setdefault(node.name, []).append(node)
        self.tests = dict(self._find_tests(tree.body, ""))
        self.is_test_module = any(test.name not in self._references for test in self.tests.values())

    def _find_tests(self, body: list[ast.stmt], prefix: str) -> Iterator[tuple[str, Function]]:
        for node in body:
            if isinstance(node, FUNCTION_TYPES) and node.name.startswith("test"):
                yield prefix + node.name, node
            elif isinstance(node, ast.ClassDef):
                yield from self._find_tests(node.body, f"{prefix}{node.name}::")

    def list_ancestors(self, node: ast.AST) -> Iterator[tuple[ast.AST, ast.AST]]:
        """Yield each ancestor of `node`, innermost first, with its child on the path."""
        while parent := self.parents.get(node):
            yield parent, node
            node = parent

    def may_be_caught(self, node: ast.AST, callers: tuple[Function, ...] = ()) -> bool:
        """Return whether an exception from `node` could end other than as its test's failure."""
        for parent, child in self.list_ancestors(node):
            if isinstance(parent, ast.Try | ast.TryStar):
                if child in parent.body and not all(map(_always_fails, parent.handlers)):
                    return True
                exits = (ast.Return, ast.Break, ast.Continue)
                if _contains_node(parent.finalbody, exits) or _sets_score(parent.finalbody):
                    return True
            elif isinstance(parent, ast.With | ast.AsyncWith):
                names = {get_called_name(item.context_expr) for item in parent.items}
                if names - _TRANSPARENT_WRAPPERS or (
                    "subTest" in names and _sets_score(self.tree.body)
                ):
                    return True
            elif isinstance(parent, ast.Lambda | ast.GeneratorExp):
                return True
            elif isinstance(parent, FUNCTION_TYPES):
                return parent not in callers and self._may_catch_call(parent, (*callers, parent))
        return self.is_test_module  # its top level runs before any test

    def _may_catch_call(self, function: Function, callers: tuple[Function, ...]) -> bool:
        decorators = list(function.decorator_list)
        if isinstance(owner := self.parents[function], ast.ClassDef):
            decorators += owner.decorator_list
        if {get_called_name(decorator) for decorator in decorators} - _TRANSPARENT_WRAPPERS:
            return True
        if "xfail" in self._references or len(callers) > 8:
            return True
        references = self._references.get(function.name, [])
        if not references:
            return function not in self.tests.values()
        if isinstance(owner, ast.ClassDef) and not any(
            self.parents[test] is owner for test in self.tests.values()
        ):
            return True  # the student's code may call a fake's method
        return any(
            getattr(self.parents[reference], "func", None) is not reference
            or self.may_be_caught(reference, callers)
            for reference in references
        )

    def list_required(
        self,
        body: list[ast.stmt],
        is_nonempty: Callable[[ast.For], bool],
        callers: tuple[Function, ...] = (),
    ) -> Iterator[ast.stmt]:
        """Yield the statements that run whenever `body` completes without an exception."""
        for statement in body:
            yield statement
            if isinstance(statement, ast.With | ast.Try | ast.For):
                is_entered = not isinstance(statement, ast.For) or (
                    is_nonempty(statement) and not self._may_exit(statement)
                )
                if is_entered and not self.may_be_caught(statement.body[0]):
                    yield from self.list_required(statement.body, is_nonempty, callers)
            elif isinstance(statement, ast.Expr) and (helper := self._find_helper(statement.value)):
                is_lazy = _contains_node(helper.body, (ast.Yield, ast.YieldFrom))
                if helper not in callers and len(callers) < 4 and not is_lazy:
                    yield from self.list_required(helper.body, is_nonempty, (*callers, helper))
            if self._may_exit(statement):
                return

    def _may_exit(self, statement: ast.stmt) -> bool:
        return _contains_node([statement], (ast.Return, ast.Break, ast.Continue))

    def _find_helper(self, call: ast.expr) -> Function | None:
        if not isinstance(call, ast.Call):
            return None
        match self._functions.get(get_called_name(call)):
            case [ast.FunctionDef() as helper]:
                is_method = isinstance(self.parents[helper], ast.ClassDef)
                if ast.unparse(call.func) == "self." * is_method + helper.name:
                    return helper
        return None
