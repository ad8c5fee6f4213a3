"""The global names that each top-level statement reads and writes."""

import __future__

import ast
import dis
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from types import CodeType

from grader.analysis.rebinding import find_temporary_bindings
from grader.analysis.statements import compile_cell

_COMPILER_NAMES = {"__annotate__", "__conditional_annotations__"}  # of an annotated assignment
_STRING_ANNOTATIONS_FLAG = __future__.annotations.compiler_flag
_GLOBAL_LOADS = ("LOAD_NAME", "LOAD_GLOBAL", "LOAD_FROM_DICT_OR_GLOBALS")
_MUTATING_METHODS = ("append", "extend", "update")
# A notebook calls these for their output, and some are slow.
_DISPLAY_METHODS = ("boxplot", "describe", "head", "hist", "info", "plot", "show", "tail")


@dataclass(eq=False)
class Statement:
    node: ast.stmt
    code: CodeType
    binds: set[str]
    writes: set[str]  # `binds`, and the names of the objects that it may mutate

    @cached_property
    def reads(self) -> set[str]:
        return set(find_global_reads(self.code))


def analyze_statements(
    nodes: Iterable[tuple[ast.stmt, str]],
    local_modules: Collection[str] = (),
    has_string_annotations: bool = False,
) -> list[Statement]:
    """Compile and analyze the top-level statements of one module or notebook.

    `nodes` are the statements in order, each with its filename. Modules and packages that are not
    in `local_modules` are libraries, and a call such as `plt.figure()` does not mutate one.
    Annotations are strings, which read no names, with `has_string_annotations` or after the
    `__future__` import.
    """
    statements = []
    future_flags = _STRING_ANNOTATIONS_FLAG if has_string_annotations else 0
    library_names: set[str] = set()
    for node, filename in nodes:
        code = compile_cell(ast.Module([node], []), filename, future_flags)
        future_flags = code.co_flags & _STRING_ANNOTATIONS_FLAG
        binds = _find_bound_names(code) - _COMPILER_NAMES
        library_names -= binds
        mutated_names: set[str] = set()
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            descendants = list(ast.walk(node))
            library_names.update(_find_library_names(descendants, local_modules))
            mutated_names.update(_find_mutated_names(descendants, library_names))
        statements.append(Statement(node, code, binds, binds | mutated_names))
    _isolate_temporary_bindings(statements)
    return statements


@lru_cache(1024)
def find_global_reads(code: CodeType) -> frozenset[str]:
    """Return the global names that `code` reads, including in nested functions and classes."""
    instructions = dis.get_instructions(code)
    names = frozenset(item.argval for item in instructions if item.opname in _GLOBAL_LOADS)
    nested = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return names.union(*map(find_global_reads, nested))


def find_reachable[T](roots: Iterable[T], get_successors: Callable[[T], Iterable[T]]) -> set[T]:
    """Return the transitive closure of `roots`, calling `get_successors` once for each member."""
    visited: set[T] = set()
    stack = list(roots)
    while stack:
        if (node := stack.pop()) not in visited:
            visited.add(node)
            stack += get_successors(node)
    return visited


def _isolate_temporary_bindings(statements: list[Statement]) -> None:
    """Give each temporary binding a name of its own, which only the code that it affects reads."""
    nodes, bound_names = [item.node for item in statements], [item.binds for item in statements]
    for name, indexes in find_temporary_bindings(nodes, bound_names):
        temporary_name = f"{name}@{indexes.start}"
        for statement in map(statements.__getitem__, indexes):
            if name in statement.binds:
                statement.writes = statement.writes - {name} | {temporary_name}
            if name in statement.binds or not isinstance(statement.node, ast.FunctionDef):
                statement.reads.add(temporary_name)


def _find_bound_names(code: CodeType) -> set[str]:
    if dis.opmap["STORE_NAME"] not in code.co_code[::2]:  # far faster than disassembling
        return set()
    return {item.argval for item in dis.get_instructions(code) if item.opname == "STORE_NAME"}


def _find_library_names(nodes: list[ast.AST], local_modules: Collection[str]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
            for alias in node.names:
                if getattr(node, "module", alias.name).partition(".")[0] not in local_modules:
                    yield alias.asname or alias.name.partition(".")[0]


def _find_mutated_names(nodes: list[ast.AST], library_names: set[str]) -> Iterator[str]:
    """Yield `x` for `x[key] = value`, `x.name = value`, and a method call for its side effect."""
    for node in nodes:
        match node:
            case ast.Subscript(target, _, ast.Store()) | ast.Attribute(target, _, ast.Store()):
                yield from _find_root_name(target)
            case ast.Expr(ast.Call(ast.Attribute(target, method))):
                if method not in _DISPLAY_METHODS:
                    yield from _find_root_name(target) - library_names
            case ast.Attribute(target, method) if method in _MUTATING_METHODS:
                yield from _find_root_name(target) - library_names


def _find_root_name(node: ast.expr) -> set[str]:
    """Return `{"x"}` for an expression like `x.a[0]`, and an empty set for any other."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return {node.id} if isinstance(node, ast.Name) else set()
