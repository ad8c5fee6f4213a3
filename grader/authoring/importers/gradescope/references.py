"""Which modules and files a piece of an autograder's code refers to."""

import ast
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from grader.authoring.importers.gradescope.python_files import FileTree, PythonFile

_IMPORT_FUNCTIONS = ("import_module", "__import__", "run_module")
_SCRIPT_PATH = re.compile(r"(?:\S*python\S* +(?:-\w+ +)*|\*? *)([\w./-]*\w\.py)(?: .*)?")
_SOLUTION_WORDS = re.compile(
    r"(?<![a-z])(sol|soln|solutions?|solved|ref|reference|correct|staff|instructor|teacher|oracle)"
    r"(?![a-z])|answer_?key"
)


@dataclass
class References:
    paths: set[str] = field(default_factory=set)  # Python files that are imported or started
    missing_paths: set[str] = field(default_factory=set)  # likewise, but not in the autograder
    strings: set[str] = field(default_factory=set)  # with `*` for each computed piece

    def __or__(self, other: References) -> References:
        return References(
            self.paths | other.paths,
            self.missing_paths | other.missing_paths,
            self.strings | other.strings,
        )


def is_solution_name(name: str) -> bool:
    """Return whether the path or identifier `name` has a word such as "solution" or "ref"."""
    return bool(_SOLUTION_WORDS.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()))


def walk_code(node: ast.AST, include_tests: bool = True) -> Iterator[ast.AST]:
    """Yield `node` and its descendants, without docstrings, and without test methods if asked."""
    stack = [node]
    while stack:
        yield (parent := stack.pop())
        for child in ast.iter_child_nodes(parent):
            match child:
                case ast.Expr(ast.Constant()):
                    pass
                case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) if isinstance(
                    parent, ast.ClassDef
                ) and name.startswith("test"):
                    stack += [child] if include_tests else []
                case _:
                    stack.append(child)


def find_references(tree: FileTree, file: PythonFile, nodes: Iterable[ast.AST]) -> References:
    """Return what the `nodes` of `file` refer to directly."""
    references = References()

    def add_module(name: str, attributes: Iterable[str] = ()) -> None:
        stem = name.replace(".", "/")
        if path := tree.find_module(name, file):
            references.paths.add(path)
        if stem in tree.directories or (path or "").endswith("__init__.py") or not name:
            package = tree.python_files.get(path or "")
            for attribute in attributes:
                if attribute != "*" and not (package and attribute in package.text):
                    add_module(f"{name}.{attribute}".lstrip("."))
        elif not path:
            references.missing_paths.add(f"{stem}.py")

    for node in nodes:
        match node:
            case ast.Import(aliases):
                for alias in aliases:
                    add_module(alias.name)
            case ast.ImportFrom(names=aliases):
                add_module(file.get_imported_module(node), [alias.name for alias in aliases])
            case ast.Call(args=[argument, *_]) if file.get_callee_name(node) in _IMPORT_FUNCTIONS:
                if isinstance(name := tree.evaluate(argument, file, []), str):
                    add_module(name)
            case ast.Constant(str()) | ast.JoinedStr() | ast.BinOp(op=ast.Add()):
                references.strings.add(_build_pattern(node))
    for match in filter(None, map(_SCRIPT_PATH.fullmatch, references.strings)):
        path = posixpath.normpath(re.sub(r".*\b(submission|source)/|^[./]*/", "", match[1]))
        found = tree.find_module(path.removesuffix(".py"), file)
        (references.paths if found else references.missing_paths).add(found or path)
    return references


def follow_imports(tree: FileTree, references: References, excluded: Iterable[str]) -> References:
    """Add what the modules of `references` refer to, transitively, but for those `excluded`."""
    visited = set(excluded)
    while paths := references.paths - visited:
        visited |= paths
        for file in filter(None, map(tree.python_files.get, paths)):
            references |= find_references(tree, file, walk_code(file.tree, include_tests=False))
    return references


def _build_pattern(node: ast.AST) -> str:
    match node:
        case ast.Constant(str(text)):
            return re.sub(r"\{\w*\}|%\d*[ds]", "*", text)
        case ast.JoinedStr(values):
            return "".join(map(_build_pattern, values))
        case ast.BinOp(left, ast.Add(), right):
            return _build_pattern(left) + _build_pattern(right)
        case _:
            return "*"
