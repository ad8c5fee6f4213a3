"""Compiling an author's file so that it imports from students' modules lazily.

A helper then works even if another definition that its file imports is broken or missing.
"""

import ast
import os
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType
from typing import NamedTuple

from grader.analysis.statements import split_import
from grader.runtime.importer import get_parent_packages


class ImportLayout(NamedTuple):
    """The names under which a set of the author's files is in `sys.modules`."""

    private_package: str
    private_names: frozenset[str]  # top-level names that are in `private_package`; others are real
    student_names: frozendict[str, tuple[str, ...]]  # the definitions of each student module

    def qualify_name(self, name: str) -> str:
        """Return the key of `sys.modules` for the dotted `name`."""
        is_private = name.partition(".")[0] in self.private_names
        return f"{self.private_package}.{name}" if is_private else name

    def get_lookup_name(self, student_module: str) -> str:
        """Return the name of the virtual module that looks up `student_module`'s definitions.

        It has no dots, so that importing it imports no parent package.
        """
        return f"{self.private_package}:{student_module.replace('.', '/')}"


@lru_cache(256)
def compile_provided(text: str, path: str, layout: ImportLayout) -> CodeType:
    """Compile the file at `path`, with its imports made absolute and redirected by `layout`."""
    filename = os.path.join("assignment", path)
    tree = ast.parse(text, filename)
    tree = ast.fix_missing_locations(_ImportRewriter(tree, path, layout).visit(tree))
    return compile(tree, filename, "exec", dont_inherit=True, optimize=0)


class _ImportRewriter(ast.NodeTransformer):
    def __init__(self, tree: ast.Module, path: str, layout: ImportLayout) -> None:
        self._top_level = set(tree.body)
        self._directories, self._layout = path.split("/")[:-1], layout
        self._student_packages = get_parent_packages(layout.student_names)

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> list[ast.stmt]:
        statements = []
        for single in split_import(node):
            for statement, is_student_code in self._rewrite_import(single):
                can_be_lazy = node in self._top_level and statement.names[0].name != "*"
                statement.is_lazy = node.is_lazy or (is_student_code and can_be_lazy)
                statements.append(ast.copy_location(statement, node))
        return list(statements)

    visit_ImportFrom = visit_Import

    def _rewrite_import(self, node: ast.stmt) -> Iterator[tuple[ast.Import | ast.ImportFrom, bool]]:
        """Yield the replacements of a one-name import, and whether each may run student code."""
        layout = self._layout
        match node:
            case ast.Import([ast.alias(name, alias)]) if layout.qualify_name(name) == name:
                yield node, name in layout.student_names
            case ast.Import([ast.alias(name, alias)]):
                # `import a.b` imports a.b and binds a, which takes two steps under another name.
                top_name = name.partition(".")[0]
                for module in dict.fromkeys([name] if alias else [name, top_name]):
                    renamed = ast.alias(layout.qualify_name(module), alias or top_name)
                    yield ast.Import([renamed]), False
            case ast.ImportFrom(module, [imported], level):
                base = self._directories[: len(self._directories) - level + 1] if level else []
                module = ".".join([*base, module or ""]).strip(".")
                if not module:
                    yield from self._rewrite_import(ast.Import([imported]))
                elif module in layout.student_names:
                    names = [imported]
                    if imported.name == "*":
                        names = list(map(ast.alias, layout.student_names[module]))
                    yield ast.ImportFrom(layout.get_lookup_name(module), names, 0), True
                else:  # a package may re-export a student's definition
                    rewritten = ast.ImportFrom(layout.qualify_name(module), [imported], 0)
                    yield rewritten, module in self._student_packages
