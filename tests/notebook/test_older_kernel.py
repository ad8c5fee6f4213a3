"""The handout in a kernel like Colab's: Python 3.13, IPython 7.34 and older libraries."""

import json
import os
import sys
from pathlib import Path

import pytest

from answers import ALL_IN_ONE
from kernels import execute_cells, get_stdout, mock_colab, read_code_cells
from support import build_notebook, find_python, linux_only, run_command, write_files

pytestmark = linux_only

# Without Matplotlib, SciPy and pandas, so that the first cell has something to add.
KERNEL_PACKAGES = ["ipython==7.34.0", "ipykernel==6.17.1", "numpy==2.1.3"]
LIST_VERSIONS = """import importlib.metadata, json
print(json.dumps({d.name: d.version for d in importlib.metadata.distributions()}))"""
LIST_MODULES = """import json, sys
print(json.dumps([name for name in sys.modules if name.startswith("grader.")]))"""


@pytest.fixture
def kernel_python(tmp_path):
    run_command([find_python("3.13"), "-m", "venv", tmp_path / "kernel"], status=0)
    python = tmp_path / "kernel/bin/python"
    run_command([python, "-m", "pip", "install", "--no-compile", *KERNEL_PACKAGES], status=0)
    return python


def test_grader_runs_in_its_own_environment(
    kernel_python, handout, assignment_directory, tmp_path, monkeypatch
):
    install = [kernel_python, "-m", "ipykernel", "install", "--name", "older", "--prefix", tmp_path]
    run_command(install, status=0)
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "share/jupyter"))
    directories = [kernel_python.parent, Path(sys.executable).parent, os.environ["PATH"]]
    env = {
        "PATH": os.pathsep.join(map(str, directories)),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "UV_PYTHON_DOWNLOADS": "never",
    }
    refusal = run_command(
        [kernel_python, "-m", "grader", "submit"], assignment_directory.parent, env
    )
    assert (refusal.returncode, "older than Python 3.15" in refusal.stderr) == (2, True)

    (content := tmp_path / "content").mkdir()
    first_cell = read_code_cells(assignment_directory / "logistic_regression.ipynb")[0]
    live_notebook = write_files(tmp_path, {"live": build_notebook(*ALL_IN_ONE)}) / "live"
    cells = {
        "mock": mock_colab(handout, live_notebook),
        "python": "import IPython, sys; print(sys.version_info[:2], IPython.__version__)",
        "versions before": LIST_VERSIONS,
        "set up": first_cell,
        "versions after": LIST_VERSIONS,
        "work": "\n".join(ALL_IN_ONE),
        "score": "result = check(); print(result.score, result.full_marks)",
        "report": 'check("plot_data")',
        "modules": LIST_MODULES,
        "pack": "pack_submission()",
        "submit": "!python -m grader submit --json",
        "command": f"!cd .. && python -m grader update {handout} && echo succeeded",
    }
    outputs = dict(zip(cells, execute_cells(cells.values(), content, "older", env), strict=True))

    assert get_stdout(outputs["python"]) == "(3, 13) 7.34.0"
    assert "environment of its own" in get_stdout(outputs["set up"])
    before, after = (json.loads(get_stdout(outputs[f"versions {n}"])) for n in ("before", "after"))
    assert before.items() <= after.items()
    assert ("matplotlib" in after, "msgspec" in after) == (True, False)
    assert get_stdout(outputs["work"]) == ""
    assert get_stdout(outputs["score"]) == "100 True"
    assert "<img" in outputs["report"][0].data["text/html"]
    modules = json.loads(get_stdout(outputs["modules"]))
    assert {name.split(".")[1] for name in modules} == {"notebook"}
    assert "the file to upload" in get_stdout(outputs["pack"])
    assert json.loads(get_stdout(outputs["submit"]))["score"] == 100
    assert get_stdout(outputs["command"]).endswith("succeeded")

    # A restarted kernel finds everything installed.
    outputs = execute_cells([first_cell, 'print(check("sigmoid").score)'], content, "older", env)
    assert list(map(get_stdout, outputs)) == ["", "0"]
