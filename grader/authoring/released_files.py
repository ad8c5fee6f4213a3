"""Checking the files that students receive besides the stubs, so that none holds a solution."""

import codecs

from grader.analysis.notebook import NOTEBOOK_ERRORS, read_notebook
from grader.authoring.markers import find_marker_line, require_unlabelled
from grader.authoring.notebook_layout import serialize_notebook
from grader.util.errors import InputError


def prepare_released_files(directory: str, files: dict[str, bytes]) -> dict[str, bytes]:
    """Return `files` of `directory` as students get them, or raise InputError at a marker.

    A notebook loses its outputs and metadata, since it may have run with the solutions.
    """
    released_files = dict(files)
    for path, content in files.items():
        label = f"{directory}/{path}"
        if path.endswith(".ipynb"):
            released_files[path] = _clean_notebook(label, content)
        else:
            is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            text = content.decode("utf-16" if is_utf16 else "utf-8-sig", "replace")
            is_data = directory == "data" or not path.endswith((".py", ".md", ".txt"))
            _require_no_marker(label, text.replace("\r\n", "\n"), is_data)
    return released_files


def _clean_notebook(label: str, content: bytes) -> bytes:
    try:
        cells = read_notebook(content)
    except NOTEBOOK_ERRORS as error:
        raise InputError(f"{label} is not a readable notebook: {error}") from None
    for number, cell in enumerate(cells, 1):
        _require_no_marker(f"{label}, cell {number}", cell.text, is_data=False)
        require_unlabelled(f"{label}, cell {number}", cell)
    return serialize_notebook(cells).encode()


def _require_no_marker(label: str, text: str, is_data: bool) -> None:
    if line_number := find_marker_line(text, is_data):
        raise InputError(
            f"{label}, line {line_number}: students receive this file unchanged, but it has a "
            "solution marker. Remove the solution and its markers."
        )
