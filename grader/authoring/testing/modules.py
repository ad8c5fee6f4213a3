"""The definitions of the Python files under `hand_in`, which have no solution markers."""

import ast
from collections.abc import Iterator

from grader.analysis.names import get_module_name
from grader.analysis.statements import parse_cell
from grader.authoring.definitions import make_definition
from grader.authoring.solutions import SolutionDirectory
from grader.model.answer_key import Definition
from grader.model.tests import MODULE_DEFINITION
from grader.model.workspace import Workspace
from grader.util.errors import InputError
from grader.util.files import decode_source


def extract_module_definitions(
    workspace: Workspace, solutions: SolutionDirectory
) -> Iterator[Definition]:
    """Yield each file, and the functions and classes of its reference, or else of its starter."""
    for path in workspace.config.submitted_modules:
        module, starter_path = get_module_name(path), workspace.assignment_directory / path
        if module in solutions.student_modules:
            continue
        yield Definition(module, MODULE_DEFINITION, "module")
        if path in solutions.python_files:
            nodes = _parse_statements(solutions.python_files[path], f"solutions/{path}")
        elif starter_path.is_file():
            nodes = parse_cell(decode_source(starter_path.read_bytes()), path)[0]
        else:
            continue
        for node in nodes:
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                yield make_definition(module, node.name, node, False, ".py")


def _parse_statements(source: str, label: str) -> list[ast.stmt]:
    try:
        return ast.parse(source, label).body
    except SyntaxError as error:
        raise InputError(f"{label}, line {error.lineno}: SyntaxError: {error.msg}") from None
