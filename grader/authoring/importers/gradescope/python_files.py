"""Static access to an autograder's Python files: their imports, names and constants."""

import ast
import operator
import posixpath
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import decode_source
from typing import Any

LIBRARY = "gradescope_utils"
_MAX_IMPORT_DEPTH = 4  # imports may form a cycle
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {"len": len, "float": float, "int": int, "round": round}


@dataclass(eq=False)
class PythonFile:
    path: str
    text: str
    tree: ast.Module

    @cached_property
    def imports(self) -> dict[str, str]:
        """The qualified name for each imported name. `from m import *` is stored as `m.*`."""
        names = {}
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    package = alias.name.partition(".")[0]
                    names[alias.asname or package] = alias.name if alias.asname else package
            elif isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    name = f"{self.get_imported_module(node)}.{alias.name}".lstrip(".")
                    names[name if alias.name == "*" else alias.asname or alias.name] = name
        return names

    @property
    def star_modules(self) -> list[str]:
        return [name.removesuffix(".*") for name in self.imports if name.endswith(".*")]

    @property
    def is_test_code(self) -> bool:
        packages = {name.partition(".")[0] for name in self.imports.values()}
        return not packages.isdisjoint({LIBRARY, "unittest"})

    def get_imported_module(self, node: ast.ImportFrom) -> str:
        packages = self.path.split("/")[: -node.level] if node.level else []
        return ".".join(filter(None, [*packages, node.module]))

    def qualify_name(self, node: ast.expr) -> str:
        """Return the dotted name of `node` with import aliases resolved, or "" if it has none."""
        match node:
            case ast.Name(id=name):
                return self.imports.get(name, name)
            case ast.Attribute(value=value, attr=name):
                return f"{self.qualify_name(value)}.{name}"
            case _:
                return ""

    def get_callee_name(self, node: ast.expr) -> str:
        """Return the last component of the name that `node` calls, or that it is."""
        callee = node.func if isinstance(node, ast.Call) else node
        return self.qualify_name(callee).rpartition(".")[2]

    def find_calls(self, *names: str) -> list[ast.Call]:
        calls = [node for node in ast.walk(self.tree) if isinstance(node, ast.Call)]
        calls.sort(key=lambda call: (call.lineno, call.col_offset))
        return [call for call in calls if self.get_callee_name(call) in names]


def parse_python_file(path: str, content: bytes) -> PythonFile | None:
    """Parse `content`, or return None if it is not valid Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            text = decode_source(content)
            return PythonFile(path, text, ast.parse(text))
    except SyntaxError, ValueError, LookupError, RecursionError, MemoryError:
        return None


def get_argument(call: ast.Call, index: int, *keywords: str) -> ast.expr | None:
    by_keyword = (keyword.value for keyword in call.keywords if keyword.arg in keywords)
    return call.args[index] if index < len(call.args) else next(by_keyword, None)


def iterate_statements(body: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Yield the statements of one scope, including those in its `if`, `try` and `with` blocks."""
    for node in body:
        yield node
        if isinstance(node, ast.If | ast.Try | ast.ExceptHandler | ast.With):
            yield from iterate_statements(ast.iter_child_nodes(node))


@dataclass
class FileTree:
    files: dict[str, bytes]
    import_directories: list[str] = field(default_factory=list)  # on sys.path, besides the root

    @cached_property
    def python_files(self) -> dict[str, PythonFile]:
        paths = [path for path in self.files if path.endswith(".py")]
        return {path: file for path in paths if (file := parse_python_file(path, self.files[path]))}

    @cached_property
    def directories(self) -> set[str]:
        components = [path.split("/") for path in self.files]
        return {"/".join(names[:end]) for names in components for end in range(1, len(names))}

    def find_module(self, name: str, importer: PythonFile) -> str | None:
        """Return the path of the file that `importer` gets for the module `name`."""
        directories = [*self.import_directories, "", posixpath.dirname(importer.path)]
        if "sys.path" in importer.text:
            names = set(re.findall(r"(?<=['\"/])[\w-]+(?=['\"/])", importer.text))
            directories += sorted(p for p in self.directories if posixpath.basename(p) in names)
        for directory in directories:
            for suffix in ("/__init__.py", ".py"):
                path = posixpath.join(directory, name.replace(".", "/") + suffix)
                if path in self.files:
                    return path
        return None

    def find_definition(
        self, name: str, file: PythonFile, depth: int = 0
    ) -> tuple[ast.AST, PythonFile] | None:
        """Return the class or the assigned value that the qualified `name` means in `file`."""
        if definition := find_binding(name, file.tree.body):
            return definition, file
        if depth == _MAX_IMPORT_DEPTH:
            return None
        module, _, attribute = file.imports.get(name, name).rpartition(".")
        for candidate in [module] if module else file.star_modules:
            owner = self.python_files.get(self.find_module(candidate, file) or "")
            if owner and (found := self.find_definition(attribute, owner, depth + 1)):
                return found
        return None

    def evaluate(self, node: ast.AST | None, file: PythonFile, scope: list[ast.stmt]) -> object:
        """Return the value of the constant expression `node`, or None if it is not constant.

        A name is looked up in the statements of `scope`, then in `file` and what it imports.
        """
        try:
            return self._evaluate(node, file, scope)
        except ValueError, TypeError, LookupError, ArithmeticError, RecursionError:
            return None

    def _evaluate(self, node: ast.AST | None, file: PythonFile, scope: list[ast.stmt]) -> Any:
        def evaluate(child: ast.AST | None) -> Any:
            return self._evaluate(child, file, scope)

        match node:
            case ast.Name(id=name) if value := find_binding(name, scope):
                return evaluate(value)
            case ast.Name() | ast.Attribute() if found := self.find_definition(
                file.qualify_name(node), file
            ):
                return self._evaluate(*found, [])
            case ast.BinOp(left, op, right):
                return _OPERATORS[type(op)](float(evaluate(left)), float(evaluate(right)))
            case ast.Subscript(value, index):
                return evaluate(value)[evaluate(index)]
            case ast.List(items) | ast.Tuple(items):
                return list(map(evaluate, items))
            case ast.Dict(keys, values):
                return dict(zip(map(evaluate, keys), map(evaluate, values), strict=True))
            case ast.Call(ast.Name(id=name), arguments, []):
                return _FUNCTIONS[name](*map(evaluate, arguments))
            case ast.expr():
                return ast.literal_eval(node)
            case _:
                raise ValueError("not an expression")


def find_binding(name: str, body: list[ast.stmt]) -> ast.AST | None:
    """Return the last class called `name` in `body`, or the value of its only assignment."""
    values: list[ast.AST | None] = []
    for node in iterate_statements(body):
        match node:
            case ast.ClassDef() if node.name == name:
                values = [node]
            case ast.Assign([ast.Name(id=target)]) | ast.AnnAssign(ast.Name(id=target)):
                values += [node.value] if target == name else []
            case ast.AugAssign(ast.Name(id=target)) if target == name:
                return None
    return values[0] if len(values) == 1 else None
