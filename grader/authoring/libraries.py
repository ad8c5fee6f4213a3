"""Finding the libraries that a stub imports, so that they are loaded before any timer starts."""

import sys
from collections.abc import Collection, Iterator

from grader.analysis.dependencies import find_reachable
from grader.analysis.imports import find_imports
from grader.analysis.names import get_module_name
from grader.util.errors import InputError


def find_imported_libraries(
    module: str, public_sources: dict[str, str], solution_paths: Collection[str]
) -> set[str]:
    """Return the third-party modules that importing `module` imports.

    `public_sources` are the stubs and provided files by path. Raise InputError if one of them
    imports a module that exists only among `solution_paths`.
    """
    public_paths = {get_module_name(path): path for path in public_sources}
    public_modules = _add_parent_packages(public_paths)
    private_modules = _add_parent_packages([*map(get_module_name, solution_paths)]) - public_modules
    libraries = {"numpy"}

    def scan_module(importer: str) -> Iterator[str]:
        """Yield the public modules that `importer` imports, and record its libraries."""
        path = public_paths.get(importer, "")
        for imported in find_imports(public_sources.get(path, "")):
            origin = imported.resolve_module(path)
            if not (imported.is_top_level and origin):
                continue
            names = _add_parent_packages([f"{origin}.{imported.name}"])
            if private_names := names & private_modules:
                raise InputError(
                    f"The students' {path} would import {max(private_names)}, which exists only in "
                    "solutions/. Put the import between solution markers, or move the file to "
                    "assignment/ and list it under provided."
                )
            if public_names := names & public_modules:
                yield from public_names
            elif origin.partition(".")[0] not in {*sys.stdlib_module_names, "grader"}:
                libraries.add(origin)

    find_reachable(_add_parent_packages([module]), scan_module)
    return libraries


def _add_parent_packages(modules: Collection[str]) -> set[str]:
    return find_reachable(modules, lambda module: module.rsplit(".", 1)[:1])
