"""Run and edit notebooks, with a real kernel."""

import json
import os
from pathlib import Path

import nbformat
from nbclient import NotebookClient


def execute_cells(cells, directory, kernel_name="python3", env=None):
    """Return each cell's outputs, as after Restart and Run All, but continuing after errors."""
    code_cells = [nbformat.v4.new_code_cell(cell) for cell in cells]
    client = NotebookClient(
        nbformat.v4.new_notebook(cells=code_cells),
        allow_errors=True,
        timeout=600,
        kernel_name=kernel_name,
        resources={"metadata": {"path": str(directory)}},
    )
    return [cell.outputs for cell in client.execute(env=os.environ | (env or {})).cells]


def get_stdout(outputs):
    assert [output.output_type for output in outputs] == ["stream"] * len(outputs), outputs
    return "".join(output.text for output in outputs if output.name == "stdout").strip()


def read_code_cells(path):
    cells = nbformat.read(path, 4).cells
    return [cell.source for cell in cells if cell.cell_type == "code"]


def replace_in_cell(path, marker, old, new):
    """Edit the cell that holds `marker`, as a student or an author would."""
    notebook = json.loads(Path(path).read_text("utf-8"))
    (cell,) = (cell for cell in notebook["cells"] if marker in "".join(cell["source"]))
    assert old in "".join(cell["source"])
    cell["source"] = "".join(cell["source"]).replace(old, new)
    Path(path).write_text(json.dumps(notebook), "utf-8")


def mock_colab(upload, live_notebook=None):
    """Return a cell that mocks `google.colab`.

    `files.upload()` copies the file `upload`, and `files.download()` writes downloaded.zip. The
    page answers with the file `live_notebook`, or times out.
    """
    return f"""
import json, pathlib, shutil, sys, types
colab = sys.modules["google.colab"] = types.ModuleType("google.colab")
sys.modules["google"] = types.ModuleType("google")
colab.files = types.SimpleNamespace(
    upload=lambda: shutil.copy({str(upload)!r}, "."),
    download=lambda path: shutil.copy(path, pathlib.Path(path).with_name("downloaded.zip")),
)
colab._message = types.SimpleNamespace(
    blocking_request=lambda name, timeout_sec, path={live_notebook and str(live_notebook)!r}:
    path and {{"ipynb": json.loads(pathlib.Path(path).read_bytes())}}
)
"""
