"""The imports of a file or cell, which may be untrusted or invalid."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from grader.analysis.logical_lines import (
    DECLARATION_LINE,
    MAX_LINE_COUNT,
    ParseNode,
    parse_logical_line,
    select_logical_lines,
    walk_tree,
)

_RUN_MAGIC = re.compile(r"%run (.*)")


class Import(NamedTuple):
    """One name in an import statement."""

    module: str  # with its leading dots, if it is relative
    name: str  # "" for `import a.b`; "c" or "*" for `from a.b import c`
    alias: str  # the expression that refers to it afterwards, such as "np" or "a.b"
    line: int = 0
    end_line: int = 0
    is_top_level: bool = False

    def resolve_module(self, importer_path: str) -> str:
        """Return the absolute name of `module`, as imported by the file at `importer_path`."""
        relative_name = self.module.lstrip(".")
        level = len(self.module) - len(relative_name)
        packages = importer_path.split("/")[:-level] if level else []
        return ".".join([*packages, relative_name]).rstrip(".")


def find_imports(source: str) -> list[Import]:
    """Return the imports in `source` at any depth, including lazy ones."""
    if "import" not in source:
        return []
    return [
        Import(*names, line.line, line.line + line.text.count("\n"), not line.is_indented)
        for line in select_logical_lines(source, DECLARATION_LINE)
        if "import" in line.text
        for names in parse_imports(line.text)
    ]


def find_run_arguments(source: str) -> list[str]:
    """Return the rest of the line after each %run in `source`."""
    return _RUN_MAGIC.findall(source)


def find_referenced_names(source: str) -> set[str]:
    """Return every name in `source` that could be a file or package that it imports or runs."""
    paths = {f"{imported.module}.{imported.name}" for imported in find_imports(source)}
    return set(re.findall(r"\w+", " ".join([*paths, *find_run_arguments(source)])))


@lru_cache(MAX_LINE_COUNT)
def parse_imports(text: str) -> list[tuple[str, str, str]]:
    """Return the module, name and alias of each import in the logical line `text`."""
    return [*_read_import_node(node) for node in walk_tree(parse_logical_line(text))]


def _read_import_node(node: ParseNode) -> Iterator[tuple[str, str, str]]:
    if node.type == "import_name":
        for path, alias in zip(node.get_paths(), node.get_defined_names(), strict=True):
            module = ".".join(name.value for name in path)
            yield module, "", module if alias is path[0] else alias.value
    elif node.type == "import_from":
        module = "." * node.level + ".".join(name.value for name in node.get_from_names())
        if node.is_star_import():
            yield module, "*", "*"
        for path, alias in zip(node.get_paths(), node.get_defined_names(), strict=False):
            yield module, path[-1].value, alias.value
