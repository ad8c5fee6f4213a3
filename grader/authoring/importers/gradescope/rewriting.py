"""Rewriting test code so that it runs without gradescope-utils and outside /autograder."""

import ast
import io
import re
import tokenize
from collections.abc import Iterator
from typing import NamedTuple

from grader.authoring.importers.gradescope.discovery import (
    DECORATORS,
    METADATA_DECORATORS,
    DiscoveredTest,
    get_decorator_name,
)
from grader.authoring.importers.gradescope.python_files import LIBRARY, PythonFile
from grader.authoring.importers.gradescope.scripts import RunScript

HELPER_MODULE = "autograder_helpers"
_HELPER_TEMPLATE = '''\
"""What the tests use in place of gradescope-utils. Their points are in config.yaml."""

import contextlib
import functools
import io
import os

from grader.score import set_score

HAND_IN = {submitted_paths}


def partial_credit(out_of):
    """Pass `set_score` to a test, which then earns score / out_of of its points.

    With an `out_of` of 0, the score is discarded.
    """
    return _pass_keywords(set_score=lambda score: out_of and set_score(score, out_of=out_of))


def leaderboard(column_name, sort_order="desc"):
    """Pass `set_leaderboard_value` to a test. The value is discarded."""
    return _pass_keywords(set_leaderboard_value=lambda value: None)


def check_submitted_files(paths, base="."):
    """Return the `paths` that the student did not hand in."""
    found = [os.path.basename(path) for path in HAND_IN if os.path.isfile(path)]
    return [path for path in paths if os.path.basename(path) not in found]


def buffer_output(test_class):
    """Give each test of `test_class` its own `sys.stdout`, which has `getvalue`."""
    run = test_class.run

    def run_buffered(self, result=None):
        with contextlib.redirect_stdout(io.StringIO()):
            return run(self, result)

    test_class.run = run_buffered
    return test_class


def _pass_keywords(**keywords):
    def decorate(test):
        @functools.wraps(test)
        def run_test(*args, **kwargs):
            return test(*args, **kwargs | keywords)

        return run_test

    return decorate


# For tests that are created at run time, and so could not have these decorators removed.
weight = number = tags = visibility = hide_errors = lambda *args, **kwargs: lambda test: test
'''
_HELPER_NAMES = DECORATORS | {"check_submitted_files"}
_LIBRARY_MODULES = {"autograder_utils", "decorators", "files"}
# Gradescope's images have a Python before 3.12, which removed these aliases from TestCase.
_REMOVED_ALIASES = {
    "assertEquals": "assertEqual",
    "assertNotEquals": "assertNotEqual",
    "assertAlmostEquals": "assertAlmostEqual",
    "assertNotAlmostEquals": "assertNotAlmostEqual",
    "assertRegexpMatches": "assertRegex",
    "assertNotRegexpMatches": "assertNotRegex",
    "assertRaisesRegexp": "assertRaisesRegex",
    "assert_": "assertTrue",
    "failUnless": "assertTrue",
    "failIf": "assertFalse",
    "failUnlessEqual": "assertEqual",
    "failIfEqual": "assertNotEqual",
    "failUnlessAlmostEqual": "assertAlmostEqual",
    "failIfAlmostEqual": "assertNotAlmostEqual",
    "failUnlessRaises": "assertRaises",
}


class _Edit(NamedTuple):
    node: ast.expr | ast.stmt
    text: str | None  # None deletes the node's lines


def rewrite_file(
    file: PythonFile, content: bytes, tests: list[DiscoveredTest], script: RunScript
) -> bytes:
    """Return `content`, which `file` was parsed from, with all other text unchanged."""
    edits = list(_edit_decorators(file, tests))
    removed_nodes = {node for edit in edits if edit.text is None for node in ast.walk(edit.node)}
    remaining_nodes = [node for node in ast.walk(file.tree) if node not in removed_nodes]
    used_names = {node.id for node in remaining_nodes if isinstance(node, ast.Name)}
    for node in remaining_nodes:
        if isinstance(node, ast.Import | ast.ImportFrom) and LIBRARY in ast.unparse(node):
            statements = "; ".join(_convert_import(node, used_names))
            is_own_line = file.text.split("\n")[node.lineno - 1].count(";") == node.col_offset == 0
            edits.append(_Edit(node, statements or (None if is_own_line else "pass")))
    text = _apply_edits(file.text, edits)
    text = re.sub(rf"\b{LIBRARY}\.autograder_utils\.(decorators|files)\b", HELPER_MODULE, text)
    text = re.sub(r"(?<=\.)\w+(?=\()", lambda match: _REMOVED_ALIASES.get(match[0], match[0]), text)
    text = convert_paths(text, script)
    if "sys.stdout.getvalue" in text:  # JSONTestRunner buffers each test's output
        decorator = f"from {HELPER_MODULE} import buffer_output\n\n\n@buffer_output\n"
        for name in {test.class_name for test in tests if test.file is file}:
            text = re.sub(rf"(?m)^(?=(@.*\n)*class {name}\b)", decorator, text, count=1)
    if text == file.text:
        return content
    return text.encode(tokenize.detect_encoding(io.BytesIO(content).readline)[0])


def _edit_decorators(file: PythonFile, tests: list[DiscoveredTest]) -> Iterator[_Edit]:
    tests_by_method: dict[ast.AST, DiscoveredTest] = {test.method: test for test in tests}
    for node in ast.walk(file.tree):
        test = tests_by_method.get(node)
        for decorator in getattr(node, "decorator_list", []):
            name = get_decorator_name(file, decorator)
            if name in METADATA_DECORATORS and (test or isinstance(node, ast.ClassDef)):
                yield _Edit(decorator, None)
            elif name == "partial_credit" and test:
                out_of = 0 if test.is_score_discarded else test.weight
                yield _Edit(decorator, f"{ast.unparse(decorator.func)}(out_of={out_of})")


def _convert_import(node: ast.Import | ast.ImportFrom, used_names: set[str]) -> Iterator[str]:
    """Yield the statements that bind those names of `node` that are still used."""
    helper_names = []
    for alias in node.names:
        bound_name = alias.asname or alias.name.partition(".")[0]
        if isinstance(node, ast.Import) and not alias.name.startswith(LIBRARY):
            yield f"import {ast.unparse(alias)}"
        elif alias.name == "*":
            helper_names += sorted(_HELPER_NAMES & used_names)
        elif bound_name not in used_names:
            continue
        elif alias.name in _HELPER_NAMES:
            helper_names.append(ast.unparse(alias))
        elif bound_name == LIBRARY:
            yield f"import {HELPER_MODULE}"
        elif alias.name.rpartition(".")[2] in _LIBRARY_MODULES:
            yield f"import {HELPER_MODULE} as {bound_name}"
    if helper_names:
        yield f"from {HELPER_MODULE} import {', '.join(helper_names)}"
    if any(alias.name == "SUBMISSION_BASE" for alias in node.names):
        yield 'SUBMISSION_BASE = "."'


def _apply_edits(text: str, edits: list[_Edit]) -> str:
    lines = text.encode().splitlines(keepends=True)  # column offsets count UTF-8 bytes
    for node, new_text in sorted(edits, key=lambda e: (-e.node.lineno, -e.node.col_offset)):
        assert node.end_lineno
        start, end = node.lineno - 1, node.end_lineno
        prefix, suffix = lines[start][: node.col_offset], lines[end - 1][node.end_col_offset :]
        lines[start:end] = [] if new_text is None else [prefix + new_text.encode() + suffix]
    return b"".join(lines).decode()


def convert_paths(text: str, script: RunScript) -> str:
    """Make the paths of Gradescope's source and submission directories relative."""
    prefixes = ["/autograder/", r"(?<=['\"])\.\./"]
    if script.working_directory == "/autograder":
        prefixes.append(r"(?<=['\"])(?=\w+/)")

    def convert(match: re.Match[str]) -> str:
        path = script.convert_path(f"/autograder/{match[1]}")
        return path + "/" * match[0].endswith("/")

    return re.sub(rf"(?:{'|'.join(prefixes)})((?:source|submission)\b[\w./-]*)", convert, text)


def build_helper_module(submitted_paths: list[str]) -> bytes:
    return _HELPER_TEMPLATE.format(submitted_paths=submitted_paths).encode()


def build_alias_module(module_name: str) -> bytes:
    """Return a module that stands for `module_name`, as a renamed copy of its file would."""
    return f'''\
"""The name under which the tests use the student's {module_name}.py."""

import importlib
import runpy
import sys

if __name__ == "__main__":
    runpy.run_module("{module_name}", run_name="__main__")
else:
    sys.modules.pop("{module_name}", None)
    sys.modules[__name__] = importlib.import_module("{module_name}")
'''.encode()
