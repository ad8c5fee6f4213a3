"""`submit --pack`: the zip that a student uploads."""

from pathlib import Path

from grader.authoring.manifest import is_unedited
from grader.student.working_copies import get_open_notebook
from grader.util.errors import InputError


def require_current_work(root: Path, files: dict[str, bytes]) -> None:
    """Raise InputError if a zip of `files` would lack the work done on the handout in `root`."""
    notebook = get_open_notebook()
    if notebook and not notebook.path:
        problem = "this notebook's file was not found. Save or download it, and upload that file"
    elif notebook and notebook.has_unsaved_cells:
        problem = "the notebook has unsaved changes. Save it, and run this cell again"
    elif all(is_unedited(root, f"assignment/{name}", content) for name, content in files.items()):
        problem = (
            "no file differs from the handout. Save your work, or name it: "
            "submit PATH --pack FILE.zip"
        )
    else:
        return
    raise InputError(f"Nothing was packed: {problem}.")
