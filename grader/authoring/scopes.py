"""Deciding which definitions each part grades, and which other parts it depends on."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from grader.analysis.program import Program, QualifiedName
from grader.model.answer_key import Definition
from grader.util.errors import InputError


class PartUsage(NamedTuple):
    """What a part's function or tests refer to."""

    roots: list[QualifiedName]
    builds_on: Collection[str] = ()  # ids of parts
    function_name: str = ""  # if set, that function must use code that students write


class PartScope(NamedTuple):
    target_definitions: list[str]  # ids of definitions
    dependencies: list[str]  # ids of parts, including transitive ones


def compute_part_scopes(
    usages: Mapping[str, PartUsage], definitions: dict[str, Definition], program: Program
) -> dict[str, PartScope]:
    """Return the scope of each part by its id, dependencies first.

    `program` contains the solutions and the provided files.
    """
    student_ids = {
        (definition.module, definition.name): id
        for id, definition in definitions.items()
        if not definition.is_provided
    }

    def find_used_ids(part: str, stop_at: Collection[QualifiedName] = ()) -> set[str]:
        names = program.find_dependencies(usages[part].roots, stop_at)
        return {id for name, id in student_ids.items() if name in names}

    called_ids = {part: find_used_ids(part, stop_at=student_ids) for part in usages}
    targets = {}
    for part, ids in called_ids.items():
        if not ids and (name := usages[part].function_name):
            raise InputError(
                f"Part {part!r}: {name} uses no code that students write. Put "
                "solution markers in it, or make it call a function that has them."
            )
        # A definition that a narrower part calls is that part's target.
        narrower_ids = (
            other_ids
            for other, other_ids in called_ids.items()
            if other_ids < ids or other in usages[part].builds_on
        )
        targets[part] = ids if len(ids) == 1 else ids.difference(*narrower_ids)

    graph = {}
    for part in usages:
        used_ids = find_used_ids(part) - targets[part]
        inferred = [other for other, ids in targets.items() if ids and ids <= used_ids]
        graph[part] = [*usages[part].builds_on, *inferred]
    scopes: dict[str, PartScope] = {}
    for part in _sort_topologically(graph):
        ids = {*(other, *scopes[other].dependencies) for other in graph[part] if other in scopes}
        dependencies = [other for other in scopes if other in ids]
        scopes[part] = PartScope(sorted(targets[part]), dependencies)
    return scopes


def _sort_topologically(graph: dict[str, list[str]]) -> list[str]:
    """Return the parts with dependencies first, and otherwise in the author's order.

    Unlike graphlib, this accepts the cycle of mutually recursive functions.
    """
    order: list[str] = []
    visited: set[str] = set()

    def visit(part: str) -> None:
        if part not in graph:
            raise InputError(f"Part {part!r} must be assigned to a name in solutions/cases.py.")
        if part not in visited:
            visited.add(part)
            for dependency in graph[part]:
                visit(dependency)
            order.append(part)

    for part in graph:
        visit(part)
    return order
