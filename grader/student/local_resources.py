"""What a self-check can use on the student's computer, and grading cannot."""

import re
import sys
from functools import cache
from importlib.util import find_spec
lazy from importlib import metadata

lazy from packaging.requirements import Requirement

from grader.analysis.imports import find_imports
from grader.analysis.names import get_module_name
from grader.authoring.manifest import compute_content_hash, read_manifest
from grader.model.answer_key import AnswerKey
from grader.model.request import SubmissionCode
from grader.model.workspace import CONFIG_FILE, Workspace
from grader.util.text import join_with_and

LIBRARIES_OF_EVERY_ASSIGNMENT = ("matplotlib", "numpy", "pandas", "scipy")
# A notebook imports these for its front end, and no result depends on them.
_FRONT_END_MODULES = ("google", "grader", "IPython")


def describe_edited_inputs(workspace: Workspace, data_files: dict[str, bytes]) -> list[str]:
    """Return a warning if config.yaml or any of `data_files` differs from the handout's."""
    hashes = read_manifest(workspace.root)
    files = {f"data/{name}": content for name, content in data_files.items()}
    files[CONFIG_FILE] = (workspace.root / CONFIG_FILE).read_bytes()
    paths = [p for p in files if p in hashes and hashes[p] != compute_content_hash(p, files[p])]
    if not paths:
        return []
    return [
        f"You have changed {join_with_and(paths)}. This check uses your version, but grading uses "
        "the original, so your score may differ. Restore it from the handout."
    ]


def describe_unlisted_imports(
    code: SubmissionCode, answer_key: AnswerKey, requirements: list[str]
) -> list[str]:
    """Return a note if `code` imports a package that is installed here, but not required."""
    sources = [text for path, text in code.modules.items() if path not in answer_key.provided]
    sources += [*cells for cells in code.scripts.values()]
    names = {entry.module.partition(".")[0] for text in sources for entry in find_imports(text)}
    paths = [*code.modules, *answer_key.provided, *answer_key.stubs]
    names -= {get_module_name(path).partition(".")[0] for path in paths}
    names -= {"", *sys.stdlib_module_names, *LIBRARIES_OF_EVERY_ASSIGNMENT, *_FRONT_END_MODULES}
    names = {name for name in names if name.isidentifier() and name[0] != "_" and find_spec(name)}
    if names:
        names -= _list_required_modules((*LIBRARIES_OF_EVERY_ASSIGNMENT, *requirements))
    if not names:
        return []
    return [
        f"Your code imports {join_with_and(sorted(names))}, which this assignment does not list. "
        "The grading machine may lack that, and then whatever needs it fails."
    ]


@cache
def _list_required_modules(requirements: tuple[str, ...]) -> set[str]:
    """Return the top-level modules of `requirements` and of all that they depend on."""
    modules: set[str] = set()
    pending, visited = list(map(Requirement, requirements)), set()
    while pending:
        if (requirement := pending.pop()) in visited:
            continue
        visited.add(requirement)
        extras = [{"extra": extra} for extra in ("", *requirement.extras)]
        for distribution in metadata.distributions(name=requirement.name):
            modules.update(re.findall(r"(?m)^\w+", distribution.read_text("RECORD") or ""))
            pending += [
                dependency
                for dependency in map(Requirement, distribution.requires or [])
                if not dependency.marker or any(map(dependency.marker.evaluate, extras))
            ]
    return modules
