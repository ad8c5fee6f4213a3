"""Finding the definitions that students write, and generating the stubs that declare them."""

import ast
import copy
from collections.abc import Collection
from typing import Literal

from grader.analysis.names import get_module_name
from grader.analysis.program import Program, QualifiedName
from grader.authoring.solutions import SolutionDirectory
from grader.authoring.stubs import SolutionSource
from grader.model.answer_key import Definition


def extract_definitions(
    solutions: SolutionDirectory,
    provided: dict[str, str],
    graded_names: set[QualifiedName],
    answer_labels: Collection[str] = (),
) -> tuple[dict[str, Definition], dict[str, list[str]]]:
    """Return the definitions by id, and the stub of each student module as a list of cells.

    A top-level name is a definition if its statement contains a solution block, if a `provided`
    file uses it, or if it is one of `graded_names`, which parts call directly. `answer_labels`
    are the cells and headings of the manual parts.
    """
    required_names = graded_names | _find_names_used_by_provided_files(solutions, provided)
    definitions: dict[str, Definition] = {}
    stubs = {}
    for module, cells in solutions.student_modules.items():
        names = {name for name_module, name in required_names if name_module == module}
        suffix = ".ipynb" if module in solutions.notebooks else ".py"
        statements = [(cell, statement) for cell in cells for statement in cell.statements]
        for cell, statement in statements:
            node = statement.node
            contains_solution = cell.contains_solution(node)
            is_starter_code = not (contains_solution or cell.is_inside_solution(node))
            for name in sorted(statement.binds if contains_solution else statement.binds & names):
                previous = definitions.get(f"{module}.{name}")
                if is_starter_code and previous and not previous.is_provided:
                    continue  # it rebinds what students write
                definition = make_definition(module, name, node, is_starter_code, suffix)
                definitions[definition.id] = definition
        notebook = solutions.notebooks.get(module)
        answer_indexes = notebook.find_answer_cells(answer_labels) if notebook else set()
        stubs[module] = _generate_stub_cells(cells, names, answer_indexes)
    return definitions, stubs


def _find_names_used_by_provided_files(
    solutions: SolutionDirectory, provided: dict[str, str]
) -> set[QualifiedName]:
    student_names = {
        (module, name)
        for module, cells in solutions.student_modules.items()
        for cell in cells
        for statement in cell.statements
        for name in statement.binds
    }
    student_sources = {
        path: source
        for path, source in solutions.sources.items()
        if get_module_name(path) in solutions.student_modules
    }
    roots = [(get_module_name(path), "*") for path in provided]
    program = Program(provided | student_sources)
    return program.find_dependencies(roots, stop_at=student_names) & student_names


def _generate_stub_cells(
    cells: list[SolutionSource], required_names: set[str], answer_indexes: set[int]
) -> list[str]:
    """Return the stub of each cell, which also declares the names that its starter code reads."""
    drafts = [
        SolutionSource(cell.label, cell.generate_stub(required_names), True) for cell in cells
    ]
    statements = [*draft.statements for draft in drafts]
    unbound_names = {*item.reads for item in statements} - {*item.binds for item in statements}
    names = required_names | unbound_names
    return [cell.generate_stub(names, index in answer_indexes) for index, cell in enumerate(cells)]


def make_definition(
    module: str, name: str, node: ast.stmt, is_provided: bool, suffix: str
) -> Definition:
    if not isinstance(node, ast.FunctionDef):
        kind: Literal["class", "variable"] = (
            "class" if isinstance(node, ast.ClassDef) else "variable"
        )
        return Definition(module, name, kind, is_provided=is_provided, suffix=suffix)
    arguments = copy.deepcopy(node.args)
    for argument in ast.walk(arguments):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    parameters = [argument.arg for argument in (*arguments.posonlyargs, *arguments.args)]
    signature = f"({ast.unparse(arguments)})"
    return Definition(module, name, "function", parameters, signature, is_provided, suffix)
