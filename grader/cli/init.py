from argparse import Namespace
from pathlib import Path

import grader
from grader.analysis.notebook import Cell
from grader.authoring.generated_files import update_generated_files
from grader.authoring.key_cache import load_current_key
from grader.authoring.notebook_layout import serialize_notebook
from grader.authoring.release import collect_student_files
from grader.migrations.key_file import read_answer_key
from grader.model.workspace import PUBLIC_KEY_FILE, Workspace
from grader.util.errors import InputError
from grader.util.files import write_atomically

_PACKAGE_DIRECTORY = Path(grader.__file__).parent


def main(options: Namespace) -> int:
    directory: Path = options.directory
    if options.notebook and not options.new:
        raise InputError("--notebook requires --new. For a handout, see release --notebook.")
    files = _read_starter_assignment() if options.new else _read_bundled_assignment()
    if options.notebook:
        files["solutions/rms.ipynb"] = _convert_to_notebook(files.pop("solutions/rms.py").decode())
        files["assignment/README.md"] = b"# Root mean square\n\nOpen rms.ipynb in Jupyter.\n"
    if existing := [name for name in [*files, PUBLIC_KEY_FILE] if (directory / name).exists()]:
        raise InputError(f"{directory / existing[0]} already exists, so nothing was written.")
    for name, content in files.items():
        write_atomically(directory / name, content)
    if options.new:
        workspace = Workspace.load(directory.resolve())
        update_generated_files(workspace, load_current_key(workspace), write=True)
        workspace.get_hidden_seed()
        next_step = "Edit solutions/ and config.yaml there, then: python -m grader build"
    else:
        next_step = "Read assignment/README.md there, then: python -m grader submit"
    print(f"Made {directory}. {next_step}")
    return 0


def _convert_to_notebook(solution: str) -> bytes:
    imports, function = solution.split("\n\n\n")
    question = "# Root mean square\n\nWrite `rms`, run its cell, and then run the check below it."
    return serialize_notebook(
        [Cell("markdown", question), Cell("code", imports), Cell("code", function)]
    ).encode()


def _read_bundled_assignment() -> dict[str, bytes]:
    """Read the assignment inside the package of a wheel, or beside it in a checkout or handout."""
    bundled = _PACKAGE_DIRECTORY / "bundled"
    root = bundled if bundled.is_dir() else _PACKAGE_DIRECTORY.parent
    if not (key := read_answer_key(root / PUBLIC_KEY_FILE)):
        raise InputError("This copy of the grader has no bundled assignment. Try init --new.")
    return collect_student_files(Workspace.load(root), key)


def _read_starter_assignment() -> dict[str, bytes]:
    """Split starter.txt, which has a line `=== path` before the content of each file."""
    starter = _PACKAGE_DIRECTORY / "authoring" / "starter.txt"
    if not starter.is_file():
        raise InputError("init --new needs the full grader, not a handout's copy of it.")
    sections = (section.partition("\n") for section in starter.read_text("utf-8").split("=== ")[1:])
    return {name: content.encode() for name, _, content in sections}
