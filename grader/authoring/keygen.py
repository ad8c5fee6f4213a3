"""Generating the answer key. This imports the author's code, so it runs in the builder process."""

import inspect
import sys
from collections.abc import Collection
from typing import Any

from msgspec.structs import replace

from grader.analysis.magics import translate_magics
from grader.analysis.names import get_module_name
from grader.analysis.program import Program
from grader.authoring.definitions import extract_definitions
from grader.authoring.hidden_cases import HiddenCaseSampler
from grader.authoring.libraries import find_imported_libraries
from grader.authoring.loader import create_working_directory, load_parts
from grader.authoring.notebook_stubs import build_notebook_stub
from grader.authoring.part_keys import PartKeyBuilder, locate_provided_function
from grader.authoring.parts import Part
from grader.authoring.recorder import CallRecorder
from grader.authoring.released_files import prepare_released_files
from grader.authoring.scopes import PartUsage, compute_part_scopes
from grader.authoring.solutions import SolutionDirectory
from grader.authoring.testing.cells import build_notebook_specs
from grader.authoring.testing.collection import TestCollection
from grader.authoring.testing.modules import extract_module_definitions
from grader.model.answer_key import KEY_FORMAT_VERSION, AnswerKey, FunctionSpec
from grader.model.workspace import Workspace
from grader.runtime.sources import SourceRegistry
from grader.util.errors import InputError
from grader.util.files import decode_source
lazy from grader.plots.capture.recorder import install_hooks

_POSITIONAL_KINDS = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


def generate_key(
    workspace: Workspace, solution_files: dict[str, bytes], hidden_seed: str | None
) -> AnswerKey:
    """Run the reference and each known mistake on every case, and return the resulting key."""
    fingerprint = workspace.compute_fingerprint(solution_files)
    solutions = SolutionDirectory(solution_files, workspace.config.provided)
    provided, other_files = _collect_provided_files(workspace, solutions)
    provided_modules = set(map(get_module_name, provided))
    has_cases, config = "cases.py" in solution_files, workspace.config
    tests = TestCollection(solutions, config)
    with create_working_directory(workspace, solutions) as directory:
        parts = load_parts(workspace, solutions, provided, directory) if has_cases else []
        functions = {
            part: _build_function_spec(part, parts, solutions, provided_modules) for part in parts
        }
        graded_names = {(f.module, f.name) for f in functions.values() if not f.is_helper}
        answer_labels = [part.cell for part in config.parts if part.cell]
        definitions, stub_cells = extract_definitions(
            solutions, provided, graded_names | tests.find_graded_names(), answer_labels
        )
        if tests.part_ids:
            definitions |= {d.id: d for d in extract_module_definitions(workspace, solutions)}
        usages = {
            part.id: PartUsage([(f.module, f.name)], [other.id for other in part.builds_on], f.name)
            for part, f in functions.items()
        }
        if shared_ids := usages.keys() & tests.part_ids:
            raise InputError(
                f"Part {min(shared_ids)!r} has tests, and also a Part in solutions/cases.py. Make "
                "them two parts."
            )
        usages |= {id: PartUsage(tests.list_roots(id)) for id in tests.part_ids}
        scopes = compute_part_scopes(usages, definitions, Program(provided | solutions.sources))
        key = AnswerKey(
            format_version=KEY_FORMAT_VERSION,
            fingerprint=fingerprint,
            stubs={},
            provided=provided,
            other_files=other_files,
            definitions=definitions,
            functions={function.id: function for function in functions.values()},
            call_batches={},
            parts={},
            solutions=solutions.sources,
            notebooks=build_notebook_specs(solutions),
        )
        if any(function.draws_plot for function in functions.values()):
            install_hooks()
        recorder = CallRecorder(_register_sources(workspace, solutions, provided), directory)
        solution_sources = _register_sources(workspace, solutions, provided={})
        sampler = None
        if hidden_seed:
            sampler = HiddenCaseSampler(hidden_seed, key, workspace.config, recorder)
        builder = PartKeyBuilder(recorder, solution_sources, provided_modules, sampler)
        parts_by_id = {part.id: part for part in parts}
        for id, scope in scopes.items():
            key.parts[id] = (
                builder.build_part_key(part, functions[part], scope)
                if (part := parts_by_id.get(id))
                else tests.build_part_key(id, scopes)
            )

    stubs = {
        f"{module.replace('.', '/')}.py": "\n".join(map(translate_magics, cells))
        for module, cells in stub_cells.items()
    }
    for id, function in key.functions.items():
        libraries = find_imported_libraries(function.module, stubs | provided, solutions.sources)
        key.functions[id] = replace(
            function,
            outputs=builder.outputs.get(id, []),
            libraries=sorted(libraries | builder.libraries[id]),
        )
    for module, notebook in solutions.notebooks.items():
        del stubs[f"{module}.py"]
        stubs[f"{module}.ipynb"] = build_notebook_stub(
            notebook, stub_cells[module], key.parts, workspace.config
        )
    key = replace(key, stubs=stubs, call_batches=recorder.call_batches)
    return tests.add_to_key(key) if tests.part_ids else key


def _collect_provided_files(
    workspace: Workspace, solutions: SolutionDirectory
) -> tuple[dict[str, str], dict[str, bytes]]:
    """Return the provided Python files, including package initializers, and the other files."""
    prepare_released_files("data", workspace.read_data_files())
    files = prepare_released_files("solutions", solutions.package_initializers)
    files |= prepare_released_files("assignment", workspace.read_provided_files())
    sources = {path: decode_source(files[path]) for path in files if path.endswith(".py")}
    return sources, {path: content for path, content in files.items() if path not in sources}


def _register_sources(
    workspace: Workspace, solutions: SolutionDirectory, provided: dict[str, str]
) -> SourceRegistry:
    registry = SourceRegistry(str(workspace.root))
    for path, source in solutions.python_files.items():
        registry.add_source(f"solutions/{path}", source)
    for notebook in solutions.notebooks.values():
        for cell_number, source in enumerate(notebook.code, 1):
            registry.add_source(notebook.path, source, cell_number)
    for path, source in provided.items():
        registry.add_source(f"assignment/{path}", source)
    return registry


def _build_function_spec(
    part: Part, parts: list[Part], solutions: SolutionDirectory, provided_modules: Collection[str]
) -> FunctionSpec:
    """Describe the function of `part`, for all of `parts` that share it."""
    sharing_parts = [other for other in parts if other.function is part.function]
    if any(other.draws != part.draws for other in sharing_parts):
        raise InputError(
            f"Part {part.id!r}: parts that share a function must have the same value of draws. To "
            "grade both its plot and its result, write a helper."
        )
    module, name = _locate_student_function(part.function, solutions) or locate_provided_function(
        part.function, provided_modules, f"Part {part.id!r}: its function has no solution markers"
    )
    parameters = inspect.signature(part.function).parameters
    for parameter in part.changes:
        if parameter not in parameters:
            raise InputError(
                f"Part {part.id!r}: changes lists {parameter!r}, but {name} has no such parameter."
            )
    return FunctionSpec(
        module,
        name,
        [item.name for item in parameters.values() if item.kind in _POSITIONAL_KINDS],
        is_helper=module not in solutions.student_modules,
        mutated_parameters=list(dict.fromkeys([*other.changes for other in sharing_parts])),
        draws_plot=part.draws,
    )


def _locate_student_function(function: Any, solutions: SolutionDirectory) -> tuple[str, str] | None:
    """Return the module and name of `function`, if a student module binds it."""
    defining_module = getattr(inspect.unwrap(function), "__module__", None)
    loaded_modules = [module for module in solutions.student_modules if module in sys.modules]
    # Prefer the module that defines it to one that imports it.
    for module in sorted(loaded_modules, key=lambda module: module != defining_module):
        statements = (*cell.statements for cell in solutions.student_modules[module])
        for name in (*sorted(statement.binds) for statement in statements):
            if vars(sys.modules[module]).get(name) is function:
                return module, name
    return None
