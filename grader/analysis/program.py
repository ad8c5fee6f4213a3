"""Dependencies and slices across the modules and packages of the author's files."""

import ast
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from grader.analysis.dependencies import Statement, analyze_statements, find_reachable
from grader.analysis.imports import Import, find_imports
from grader.analysis.names import get_module_name
from grader.analysis.statements import split_import

type QualifiedName = tuple[str, str]  # a module, and a top-level name in it or "*" for all

_ALL_NAMES = "*"


class _LinkedStatement(NamedTuple):
    source: str
    writes: set[str]
    reads: set[QualifiedName]
    star_modules: list[str]  # those that it imports * from, which may provide any name

    def may_write(self, name: str) -> bool:
        return name in self.writes or bool(self.star_modules)


class Program:
    """Trusted source files, given by path in `texts`. A module is analyzed on first use."""

    def __init__(self, texts: dict[str, str]) -> None:
        self._texts = texts
        self._paths = {get_module_name(path): path for path in texts}
        # With their parents, since a package needs no __init__.py.
        self._modules = find_reachable(self._paths, lambda name: name.rsplit(".", 1)[:1])
        self._get_statements = cache(self._link_statements)

    def find_dependencies(
        self, roots: Iterable[QualifiedName], stop_at: Collection[QualifiedName] = ()
    ) -> set[QualifiedName]:
        """Return `roots` and all that they need. Include `stop_at`, but do not look into it."""
        return find_reachable(roots, lambda name: () if name in stop_at else self._find_reads(name))

    def slice_sources(self, roots: Iterable[QualifiedName]) -> dict[str, str]:
        """Return source files, by path, with only the statements that `roots` need."""
        dependencies = self.find_dependencies(roots)
        sources = {}
        for module in sorted({module for module, _ in dependencies} & self._paths.keys()):
            names = [name for its_module, name in dependencies if its_module == module]
            statements = self._get_statements(module)
            lines = [item.source for item in statements if any(map(item.may_write, names))]
            # Annotations are not dependencies, so they must never be evaluated.
            sources[self._paths[module]] = "\n".join(["from __future__ import annotations", *lines])
        return sources

    def _find_reads(self, qualified_name: QualifiedName) -> Iterator[QualifiedName]:
        module, name = qualified_name
        for statement in self._get_statements(module) if module in self._paths else ():
            if name == _ALL_NAMES:
                yield from ((module, written_name) for written_name in statement.writes)
            if statement.may_write(name):
                yield from statement.reads
                yield from ((star_module, name) for star_module in statement.star_modules)

    def _link_statements(self, module: str) -> list[_LinkedStatement]:
        path = self._paths[module]
        nodes = [(node, path) for node in _list_importable_statements(self._texts[path], path)]
        module_aliases = {}
        for imported in find_imports(self._texts[path]):
            if imported_module := self._resolve_imported_module(imported, path):
                if imported.alias == imported.module:  # `import a.b` binds only `a`
                    package = imported.module.partition(".")[0]
                    module_aliases[package] = package
                else:
                    module_aliases[imported.alias] = imported_module
        return [
            self._link_statement(statement, module, module_aliases)
            for statement in analyze_statements(nodes, self._modules, has_string_annotations=True)
        ]

    def _link_statement(
        self, statement: Statement, module: str, module_aliases: dict[str, str]
    ) -> _LinkedStatement:
        """Resolve the names that `statement` reads to the modules that define them."""
        path, source = self._paths[module], ast.unparse(statement.node)
        reads = {(module, name) for name in statement.reads}
        reads.update(self._find_module_attributes(statement.node, module_aliases))
        star_modules = []
        for imported in find_imports(source):
            origin = imported.resolve_module(path)
            if imported.name == _ALL_NAMES:
                star_modules.append(origin)
            elif imported_module := self._resolve_imported_module(imported, path):
                reads.add((imported_module, "__name__"))  # its file must exist, even if empty
            else:
                reads.add((origin, imported.name or "__name__"))
        return _LinkedStatement(source, statement.writes, reads, star_modules)

    def _resolve_imported_module(self, imported: Import, importer_path: str) -> str | None:
        """Return the module of this program that `imported` names, if it names one."""
        origin = imported.resolve_module(importer_path)
        if imported.name:
            return self._resolve_submodule(origin, imported.name)
        return origin if origin in self._modules else None

    def _resolve_submodule(self, package: str, name: str) -> str | None:
        """Return `package.name` if it is a module, unless `from .name import name` hides it."""
        submodule = f"{package}.{name}".lstrip(".")
        if submodule not in self._modules:
            return None
        path = self._paths.get(package, "")
        is_hidden = any(
            imported.alias == name and imported.resolve_module(path) != package
            for imported in find_imports(self._texts.get(path, ""))
        )
        return None if is_hidden else submodule

    def _find_module_attributes(
        self, root: ast.stmt, module_aliases: dict[str, str]
    ) -> Iterator[QualifiedName]:
        """Yield each `module.name` in `root`. Any other use of a module may need all its names."""

        def resolve_module(node: ast.AST) -> str | None:
            if isinstance(node, ast.Attribute) and (package := resolve_module(node.value)):
                return self._resolve_submodule(package, node.attr)
            return module_aliases.get(node.id) if isinstance(node, ast.Name) else None

        stack: list[ast.AST] = [root] if module_aliases else []
        while stack:
            node = stack.pop()
            if module := resolve_module(node):
                yield module, _ALL_NAMES
            elif isinstance(node, ast.Attribute) and (module := resolve_module(node.value)):
                yield module, node.attr
            else:
                stack += ast.iter_child_nodes(node)


def _list_importable_statements(text: str, path: str) -> Iterator[ast.stmt]:
    """Yield the top-level statements except `__future__` imports and the `__main__` block."""
    for node in ast.parse(text, path).body:
        match node:
            case ast.ImportFrom("__future__") | ast.If(ast.Compare(ast.Name("__name__"))):
                pass
            case _:
                yield from split_import(node)
