"""The formats that can be imported."""

from typing import Protocol

from grader.authoring.importers import gradescope, nbgrader, otter
from grader.authoring.importers.model import ImportedAssignment
from grader.authoring.importers.source import ImportSource
from grader.util.errors import InputError


class Importer(Protocol):
    def is_source(self, source: ImportSource) -> bool: ...

    def read_assignment(self, source: ImportSource) -> ImportedAssignment: ...


IMPORTERS: dict[str, Importer] = {"Otter": otter, "nbgrader": nbgrader, "Gradescope": gradescope}


def detect_format(source: ImportSource) -> str:
    """Return the key in IMPORTERS of the only format that `source` has."""
    names = [name for name, importer in IMPORTERS.items() if importer.is_source(source)]
    if len(names) > 1:
        raise InputError(
            f"{source.name} holds assignments for both {names[0]} and {names[1]}. Name the "
            "notebook to import, or a directory with only one of them."
        )
    if names:
        return names[0]
    for path in source.list_notebooks():
        source.read_notebook(path)  # a damaged notebook has a more specific error
    raise InputError(
        f"{source.name} is in no known format. Expected an Otter master notebook (not the "
        "students' copy or its autograder zip), an nbgrader directory source/NAME, or a Gradescope "
        "unittest autograder as a directory or zip."
    )
