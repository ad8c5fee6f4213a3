"""Pairs a submission's function objects with their syntax trees, to swap their `__code__`."""

import ast
import copy
import gc
import inspect
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from types import CodeType, FunctionType

import numpy as np
from msgspec.structs import replace

from grader.analysis.code_lines import normalize_code_lines
from grader.analysis.names import normalize_name
from grader.model.mutation import MutationRequest
from grader.model.results import SourceLocation
from grader.runtime.mutation.budget import (
    EXPONENT_GUARD_NAME,
    POWER_OPERATORS,
    check_exponent,
    create_exponent_guards,
    is_power,
)
from grader.runtime.mutation.operators import MUTATION_OPERATORS
from grader.runtime.mutation.scope import MutationScope
from grader.runtime.mutation.sites import (
    NUMPY_ALIAS,
    Mutation,
    MutationSite,
    apply_replacements,
    find_sites,
)
from grader.runtime.sources import SourceRegistry
from grader.util.text import truncate_text

type FunctionNode = ast.FunctionDef | ast.Lambda


class MutableFunction:
    """A function or method that is not nested in another, including the functions nested in it.

    Args:
        function_objects: The objects that were created from `node`.
        node: The function's syntax tree.
        parent: The class that defines the function, or else the statement that contains it.
        sources: The submission's files.
        request: Gives the stub lines, excluded definitions and forbidden names.
    """

    def __init__(
        self,
        function_objects: list[FunctionType],
        node: FunctionNode,
        parent: ast.stmt,
        sources: SourceRegistry,
        request: MutationRequest,
    ) -> None:
        self._function_objects, self.node, self._parent = function_objects, node, parent
        self._sources = sources
        self._original_code = function_objects[0].__code__
        self._filename = self._original_code.co_filename
        source = sources.by_filename[self._filename]
        self.id = zlib.crc32(ascii((source.path, source.cell, node.lineno)).encode())
        self._lines = source.text.split("\n")
        name = normalize_name(
            getattr(parent, "name", "")
            or sources.get_location(self._filename, parent.lineno).function
        )
        self.is_excluded = name in request.excluded_names
        self._stub_lines = set(request.stub_lines.get(name, ()))
        self._forbidden_names = {dotted.rpartition(".")[2] for dotted in request.forbidden_names}
        self._mutations: dict[int, list[Mutation]] = {}  # by operator index
        nodes = list(ast.walk(node))
        self.node_count = len(nodes)
        self.has_while_loop = any(isinstance(child, ast.While) for child in nodes)
        function_objects[0].__globals__.update(
            {NUMPY_ALIAS: np, EXPONENT_GUARD_NAME: check_exponent}
        )
        # A mutant of another function can pass this one a huge exponent.
        self._needs_guards = any(create_exponent_guards(node))
        if self._needs_guards:
            self._original_code = self._compile_mutant([])
            self.restore_code()

    def contains_line(self, filename: str, line_number: int) -> bool:
        start, end = self._original_code.co_firstlineno, self.node.end_lineno or 0
        return filename == self._filename and start <= line_number <= end

    def get_mutations(self, operator_index: int) -> list[Mutation]:
        """Return the mutations of `MUTATION_OPERATORS[operator_index]`, in a reproducible order."""
        if operator_index not in self._mutations:
            _, operator = MUTATION_OPERATORS[operator_index]
            mutations = [*operator(site, self._scope) for site in self._sites]
            self._mutations[operator_index] = list(filter(self._is_allowed, mutations))
        return self._mutations[operator_index]

    def apply_mutations(self, mutations: list[Mutation]) -> None:
        self._set_code(self._compile_mutant(mutations))

    def restore_code(self) -> None:
        self._set_code(self._original_code)

    def get_location(self, mutation: Mutation) -> SourceLocation:
        """Return the line of `mutation`, with the columns of its highlighted node if it has any."""
        node = mutation.highlighted_node or mutation.site.node
        location = self._sources.get_location(self._filename, node.lineno)
        if not node.end_col_offset:
            return location
        # ast counts UTF-8 bytes. A location counts characters, from the end of the indentation.
        line = self._lines[node.lineno - 1]
        encoded, indent = line.encode(), len(line) - len(line.lstrip())
        end = node.end_col_offset if node.end_lineno == node.lineno else len(encoded.rstrip())
        start, end = (
            max(len(encoded[:offset].decode(errors="ignore")) - indent, 0)
            for offset in (node.col_offset, end)
        )
        return replace(location, columns=(start, end))

    def _set_code(self, code: CodeType) -> None:
        for function in self._function_objects:
            function.__code__ = code

    def _is_allowed(self, mutation: Mutation) -> bool:
        if not self._forbidden_names:
            return True
        inserted_names = re.findall(r"\w+", mutation.inserted_source)
        return self._forbidden_names.intersection(inserted_names) <= set(self._scope.variables)

    def _compile_mutant(self, mutations: list[Mutation]) -> CodeType:
        needs_guards = self._needs_guards or any(map(_affects_power, mutations))
        with (
            apply_replacements([*mutation.replacements for mutation in mutations]),
            apply_replacements(list(create_exponent_guards(self.node)) if needs_guards else []),
        ):
            code: CodeType = compile(self._module, self._filename, "exec", dont_inherit=True)
        # Descend through the scopes of the class and of type parameters. A body is compiled last.
        while code.co_name != self._original_code.co_name or not _is_function(code):
            code = [constant for constant in code.co_consts if isinstance(constant, CodeType)][-1]
        return code

    @cached_property
    def _module(self) -> ast.Module:
        """The function alone. A method stays in its class, for `super()` and name mangling."""
        node = self.node
        statement: ast.stmt
        statement = (
            ast.copy_location(ast.Expr(node), node) if isinstance(node, ast.Lambda) else node
        )
        if isinstance(self._parent, ast.ClassDef):
            statement = copy.replace(self._parent, body=[statement], bases=[], decorator_list=[])
        return ast.Module([statement])

    @cached_property
    def _sites(self) -> list[MutationSite]:
        """The sites outside the stub's lines. Among one operator's repairs, the last is shown."""
        sites = [site for site in find_sites(self.node) if hasattr(site.node, "lineno")]
        line_numbers = {site.node.lineno for site in sites} if self._stub_lines else ()
        stub_line_numbers = {
            n for n in line_numbers if normalize_code_lines(self._lines[n - 1]) <= self._stub_lines
        }
        # A returned variable ranks lowest: the fault is likelier where its value was computed.
        return sorted(
            (site for site in sites if site.node.lineno not in stub_line_numbers),
            key=lambda site: not _is_returned_variable(site),
        )

    @cached_property
    def _scope(self) -> MutationScope:
        return MutationScope(self.node, self._parent, self._function_objects)


def _is_function(code: CodeType) -> bool:
    return bool(code.co_flags & inspect.CO_NEWLOCALS)


def _is_returned_variable(site: MutationSite) -> bool:
    return isinstance(site.node, ast.Name) and isinstance(site.statement, ast.Return)


def _affects_power(mutation: Mutation) -> bool:
    site = mutation.site
    adjacent_nodes = [site.node, site.parent and site.parent.node, *vars(site.node).values()]
    return any(map(is_power, adjacent_nodes)) or any(
        isinstance(replacement.value, POWER_OPERATORS) for replacement in mutation.replacements
    )


def describe_mutation(mutation: Mutation) -> str:
    """Return the description of `mutation`, or else the first line of its site's new source."""
    site = mutation.site
    with apply_replacements(mutation.replacements):
        source = ast.unparse(site.container[site.key]).partition("\n")[0]
    return truncate_text(mutation.description or source.replace(NUMPY_ALIAS, "np"), 200)


def find_function_objects(sources: SourceRegistry) -> list[FunctionType]:
    """Return the functions of `sources`, be they in a module, class, decorator or notebook."""
    functions = (item for item in gc.get_objects() if type(item) is FunctionType)
    return [f for f in functions if f.__code__.co_filename in sources.by_filename]


def find_mutable_functions(
    sources: SourceRegistry, request: MutationRequest
) -> Iterator[MutableFunction]:
    """Yield each outermost function of `sources` that has been defined."""
    by_definition = defaultdict(list)
    for function in find_function_objects(sources):
        code = function.__code__
        by_definition[code.co_filename, code.co_firstlineno, code.co_name].append(function)
    for filename in sorted({filename for filename, _, _ in by_definition}):
        for statement in sources.get_statements(filename):
            for node, parent in _find_outermost_functions(statement, statement):
                start = min(n.lineno for n in (node, *getattr(node, "decorator_list", ())))
                name = getattr(node, "name", "<lambda>")
                if function_objects := by_definition.get((filename, start, name)):
                    yield MutableFunction(function_objects, node, parent, sources, request)


def _find_outermost_functions(
    node: ast.AST, parent: ast.stmt
) -> Iterator[tuple[FunctionNode, ast.stmt]]:
    """Yield each function that is nested in no other, with its class or else its statement."""
    if isinstance(node, ast.stmt) and (
        isinstance(node, ast.ClassDef) or not isinstance(parent, ast.ClassDef)
    ):
        parent = node
    if isinstance(node, ast.FunctionDef | ast.Lambda):
        yield node, parent
    else:
        for child in ast.iter_child_nodes(node):
            yield from _find_outermost_functions(child, parent)
