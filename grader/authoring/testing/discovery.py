"""Finding the tests of a file without running it."""

import ast
import doctest
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from grader.model.tests import Runner

type FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef

DEFINITION_NODES = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef
# A file with one of these top-level names needs pytest, whatever its tests look like.
_PYTEST_NAMES = frozenset(
    {"pytestmark", "pytest_generate_tests", "pytest_plugins", "setup_function", "setup_module"}
)


class FoundTest(NamedTuple):
    name: str  # "test_a" or "TestB::test_c", and "" if the whole file is the test
    runner: Runner
    node: FunctionNode | None = None
    classes: tuple[ast.ClassDef, ...] = ()  # its class, and then that one's bases
    doctest_text: str | None = None


def find_python_tests(
    tree: ast.Module, classes: Mapping[str, ast.ClassDef], has_conftest: bool
) -> list[FoundTest]:
    """Return the test functions and methods of `tree`, in the order in which they run.

    `classes` are those of the other test files, which a class of `tree` may inherit from.
    """
    definitions = {node.name: node for node in tree.body if isinstance(node, DEFINITION_NODES)}
    classes = {**classes, **{n: c for n, c in definitions.items() if isinstance(c, ast.ClassDef)}}
    names = {n.id for n in ast.walk(tree) if isinstance(n, ast.Name)} | definitions.keys()
    has_fixtures = any(
        "fixture" in ast.unparse(decorator)
        for node in ast.walk(tree)
        for decorator in getattr(node, "decorator_list", ())
    )
    needs_pytest = has_conftest or has_fixtures or not _PYTEST_NAMES.isdisjoint(names)
    tests: list[FoundTest] = []
    for name, node in definitions.items():
        if isinstance(node, ast.ClassDef):
            tests += _find_methods(node, classes, needs_pytest)
        elif _is_test(node):
            is_plain = not (node.decorator_list or ast.unparse(node.args) or needs_pytest)
            is_plain &= isinstance(node, ast.FunctionDef)
            tests.append(FoundTest(name, "function" if is_plain else "pytest", node))
    if all(test.runner == "unittest" for test in tests):
        tests.sort(key=lambda test: test.name.split("::"))
    return tests


def find_docstring_tests(tree: ast.Module, module: str) -> list[FoundTest]:
    """Return a test for each docstring with examples. They see the names of `module`."""
    tests = []
    for name, node in [("__doc__", tree), *_walk_definitions(tree, "")]:
        docstring = ast.get_docstring(node, clean=False) or ""
        if has_examples(docstring):
            # The examples keep their line numbers, unless the import needs their lines.
            padding = "\n" * max(2, node.body[0].lineno - 1)
            text = f">>> from {module} import *{padding}{docstring}"
            tests.append(FoundTest(name, "script", doctest_text=text))
    return tests


def has_examples(text: str) -> bool:
    """Raise ValueError if an example is malformed."""
    return bool(doctest.DocTestParser().get_examples(text))


def has_assertions(tree: ast.Module) -> bool:
    """Return whether the file could fail as a script other than by accident."""
    return any(
        isinstance(node, ast.Assert | ast.Raise)
        or (isinstance(node, ast.Call) and _is_checking_call(ast.unparse(node.func)))
        for node in ast.walk(tree)
    )


def _is_checking_call(function: str) -> bool:
    return any(word in function for word in ("assert", "raises", "set_score"))


def _walk_definitions(
    parent: ast.Module | ast.ClassDef, prefix: str
) -> Iterator[tuple[str, FunctionNode | ast.ClassDef]]:
    for node in parent.body:
        if isinstance(node, DEFINITION_NODES):
            yield prefix + node.name, node
        if isinstance(node, ast.ClassDef):
            yield from _walk_definitions(node, f"{prefix}{node.name}::")


def _is_test(node: FunctionNode) -> bool:
    is_fixture = any("fixture" in ast.unparse(decorator) for decorator in node.decorator_list)
    return node.name.startswith("test") and not is_fixture


def _find_methods(
    node: ast.ClassDef, classes: Mapping[str, ast.ClassDef], needs_pytest: bool
) -> Iterator[FoundTest]:
    lineage, has_foreign_base = [node], False
    for cls in lineage:
        for name in (ast.unparse(base).rpartition(".")[2] for base in cls.bases):
            if name in classes and classes[name] is not cls:
                lineage += [classes[name]] if classes[name] not in lineage else []
            elif name not in ("object", "ABC"):
                has_foreign_base = True  # TestCase, unless the runtime finds otherwise
    if not (has_foreign_base or node.name.startswith("Test")):
        return
    methods = {
        member.name: member
        for cls in reversed(lineage)
        for member in cls.body
        if isinstance(member, ast.FunctionDef | ast.AsyncFunctionDef) and _is_test(member)
    }
    runner: Runner = "unittest" if has_foreign_base and not needs_pytest else "pytest"
    for name in sorted(methods) if has_foreign_base else methods:
        yield FoundTest(f"{node.name}::{name}", runner, methods[name], tuple(lineage))
