"""Writing an imported assignment as a new workspace."""

import tempfile
from pathlib import Path

import msgspec

from grader.authoring.importers.config_writer import render_config
from grader.authoring.importers.model import ImportedAssignment
from grader.authoring.importers.requirements import ResolvedRequirements, resolve_requirements
from grader.authoring.importers.source import require_safe_path
from grader.model.config import load_config
from grader.model.workspace import CONFIG_FILE
from grader.util.errors import InputError
from grader.util.files import write_atomically

_GIT_IGNORE = b".grader/\n__pycache__/\n.ipynb_checkpoints/\n/results/\n"


def require_new_directory(output_directory: Path, input_paths: list[Path]) -> None:
    """Raise InputError unless writing `output_directory` changes nothing that exists."""
    for path in input_paths:
        if output_directory.resolve().is_relative_to(path.resolve()):
            raise InputError(
                f"--out {output_directory} lies inside {path}, which import never changes. "
                "Choose a directory outside it."
            )
    is_empty_directory = output_directory.is_dir() and not any(output_directory.iterdir())
    if output_directory.exists(follow_symlinks=False) and not is_empty_directory:
        raise InputError(
            f"{output_directory} already exists, so nothing was written. --out must name a new or "
            "empty directory."
        )


def write_workspace(assignment: ImportedAssignment, output_directory: Path) -> ResolvedRequirements:
    """Write `assignment` to `output_directory`, and return the requirements that it has there."""
    if any(path.casefold() == "solutions/cases.py" for path in assignment.files):
        raise InputError(
            "The assignment has a file cases.py, and build would run a file of that name "
            "unconfined. Rename it in a copy of the assignment, and import that."
        )
    requirements = resolve_requirements(assignment)

    def list_files(prefix: str) -> list[str]:
        return sorted(p.removeprefix(prefix) for p in assignment.files if p.startswith(prefix))

    submitted_files = assignment.config.submitted_files
    config = msgspec.structs.replace(
        assignment.config,
        provided=[name for name in list_files("assignment/") if name not in submitted_files],
        data=list_files("data/"),
        requirements=requirements.active,
        follow_through=False,
    )
    files = assignment.files | {
        CONFIG_FILE: render_config(config, requirements.unused).encode(errors="replace"),
        ".gitignore": _GIT_IGNORE,
    }
    output_directory.mkdir(parents=True, exist_ok=True)
    # Staged, so that a failure leaves the directory empty and the command can be repeated.
    with tempfile.TemporaryDirectory(dir=output_directory) as staging_name:
        staging_directory = Path(staging_name)
        for name, content in files.items():
            require_safe_path(name)
            write_atomically(staging_directory / name, content)
        try:
            load_config(staging_directory / CONFIG_FILE)
        except InputError as error:
            problem = str(error).removeprefix(f"{staging_directory}/")
            raise InputError(f"The assignment has no valid equivalent: {problem}") from None
        for path in list(staging_directory.iterdir()):
            path.move_into(output_directory)
    return requirements
