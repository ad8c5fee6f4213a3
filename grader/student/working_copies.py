"""The notebooks that a student works in, which need not be those in the handout's assignment/."""

import os
from pathlib import Path

import msgspec

from grader.authoring.manifest import is_unedited
from grader.submissions.archives import FileNode, open_path

_UNZIPPED_SUFFIX = "_files"  # of the directory that a notebook's first cell unzips into


class OpenNotebook(msgspec.Struct):
    """The notebook whose cell started this command, as `grader.notebook` describes it."""

    handout_name: str
    path: str | None
    has_unsaved_cells: bool


def get_open_notebook() -> OpenNotebook | None:
    description = os.environ.get("GRADER_NOTEBOOK")
    return msgspec.json.decode(description, type=OpenNotebook) if description else None


def find_working_copies(root: Path) -> dict[str, Path]:
    """Return the student's copy of each notebook of the handout in `root`, by its name there.

    That is the open notebook, or one that lies beside `root` while the handout's own is unused.
    """
    copies = {}
    if root.name.endswith(_UNZIPPED_SUFFIX):
        for path in (root / "assignment").glob("*.ipynb"):
            copy = root.parent / path.name
            if copy.is_file() and is_unedited(root, f"assignment/{path.name}", path.read_bytes()):
                copies[path.name] = copy
    if (notebook := get_open_notebook()) and notebook.path:
        copies[notebook.handout_name] = Path(notebook.path)
    return copies


def list_uploads(path: Path) -> list[tuple[str, FileNode]]:
    """Return what to hand in for `path`, each node with its path in the submission.

    In a workspace's assignment/, a zip is a handout or an earlier `--pack`, and so is left out.
    """
    path = path.resolve()
    if not (path.name == "assignment" and (path / "key.json").is_file()):
        return [("", open_path(path))]
    copies = find_working_copies(path.parent)
    copy_paths = {copy.resolve() for copy in copies.values()}
    nodes = {
        node.name: node
        for node in open_path(path).list_children()
        if not (node.is_zip or path / node.name in copy_paths)
    }
    nodes |= {name: open_path(copy) for name, copy in copies.items()}
    return sorted(nodes.items(), key=lambda upload: upload[1].is_container)
