"""Read any submitted file as notebook cells, for display."""

from grader.analysis.notebook import NOTEBOOK_ERRORS, Cell, read_notebook
from grader.util.files import decode_source


def read_cells(name: str, content: bytes) -> list[Cell]:
    """Return a notebook's cells, a single cell for other text, and none for a binary file."""
    if content.startswith((b"\xff\xfe", b"\xfe\xff")):
        text = content.decode("utf-16", "replace")
    elif b"\0" in content or content.startswith(b"%PDF"):
        return []
    else:
        text = decode_source(content)
    if ".ipynb" in name.lower():
        try:
            return read_notebook(text.encode())
        except NOTEBOOK_ERRORS:
            return [Cell("raw", text)]
    return [Cell("code" if name.lower().endswith(".py") else "markdown", text)]
