"""Checking, updating and packing from a cell, in each layout of the handout."""

import json
import os
import shutil
import zipfile

import pytest
from nbformat.v4 import new_markdown_cell

from authoring_support import PLACEHOLDER, append_master_cells, read_zip, release_handout
from kernels import execute_cells, get_stdout, mock_colab, read_code_cells, replace_in_cell
from support import replace_in_file, run_grader, run_submit, write_files

NOTEBOOK, ANSWER = "assignment/rms.ipynb", "return np.mean(x**2) ** 0.5"
PRINT_SCORE = 'print(check("rms").score)'


@pytest.fixture(scope="module")
def releases(tmp_path_factory):
    """A directory with handout.zip, worth 10 points, and corrected.zip, worth 12."""
    directory = tmp_path_factory.mktemp("releases")
    run_grader("init", "--new", "--notebook", directory, status=0)
    release_handout(directory)
    replace_in_file(directory / "config.yaml", "points: 10", "points: 12")
    append_master_cells(directory, new_markdown_cell("A correction."))
    run_grader("release", "--out", "corrected.zip", cwd=directory, status=0)
    return directory


def solve_notebook(releases, path):
    """Save a solved notebook at `path`, and return its code cells up to the answer."""
    write_files(path.parent, {path.name: read_zip(releases / "handout.zip")[NOTEBOOK]})
    replace_in_cell(path, "def rms", PLACEHOLDER, ANSWER)
    return read_code_cells(path)[:3]


def run_named_cells(setup_cells, cells, directory, env=None):
    outputs = execute_cells([*setup_cells, *cells.values()], directory, env=env)
    assert not [item for cell in outputs[: len(setup_cells)] for item in cell if "ename" in item]
    return dict(zip(cells, outputs[len(setup_cells) :], strict=True))


def get_packed_notebook(path):
    files = read_zip(path)
    assert [name for name in files if not name.endswith(".py")] == ["rms.ipynb"]
    return files["rms.ipynb"]


@pytest.mark.parametrize("layout", ["unzipped", "beside zip", "beside directory", "colab"])
def test_cells_check_update_and_pack(releases, tmp_path, layout):
    directory = home = tmp_path / "my course"
    if layout in ("unzipped", "beside directory"):
        write_files(home / "handout", read_zip(releases / "handout.zip"))
    if layout == "unzipped":
        directory = home / "handout/assignment"
    path = tmp_path / "live.ipynb" if layout == "colab" else directory / "rms (1).ipynb"
    setup_cells = solve_notebook(releases, path)
    directory.mkdir(exist_ok=True)
    if layout == "colab":
        setup_cells.insert(0, mock_colab(releases / "handout.zip", path))
    elif layout == "beside zip":
        shutil.copy(releases / "handout.zip", directory)
    saved_content = path.read_bytes()
    cells = {
        "score": PRINT_SCORE,
        "pack": "pack_submission()",
        "upload": f"!cp '{releases}/corrected.zip' '{directory}'",
        "update": "update_handout()",
        "corrected score": PRINT_SCORE,
        "shell": f"!python -m grader submit --json --pack '{tmp_path}/shell.zip' 2>/dev/null",
        "first cell": setup_cells[-3],
        "final score": PRINT_SCORE,
    }
    outputs = run_named_cells(setup_cells, cells, directory, {"PATH": os.defpath})

    scores = [get_stdout(outputs[name]) for name in ("score", "corrected score", "final score")]
    assert scores == ["10", "12", "12"]
    assert "the file to upload" in get_stdout(outputs["pack"])
    assert json.loads(get_stdout(outputs["shell"]))["score"] == 12
    for zip_path in (directory / "submission.zip", tmp_path / "shell.zip"):
        assert ANSWER in get_packed_notebook(zip_path)
    assert path.read_bytes() == saved_content
    (corrected_copy,) = home.rglob("updated/rms.ipynb")
    assert "A correction." in corrected_copy.read_text()
    assert str(corrected_copy) in get_stdout(outputs["update"])
    assert layout != "colab" or (directory / "downloaded.zip").is_file()


def test_first_cell_applies_corrected_zip_once(releases, tmp_path):
    setup_cells = solve_notebook(releases, tmp_path / "rms.ipynb")
    with zipfile.ZipFile(tmp_path / "handout.zip", "w") as archive:  # as zipped again by an LMS
        for name, text in read_zip(releases / "handout.zip").items():
            archive.writestr(f"week 1/{name}", text)
    write_files(tmp_path, {"damaged.zip": (releases / "handout.zip").read_bytes()[:5000]})
    scores = []
    for name in ("handout.zip", "corrected.zip", "handout.zip"):
        if scores:
            shutil.copy(releases / name, tmp_path / f"{len(scores)}.zip")
        outputs = execute_cells([*setup_cells, PRINT_SCORE], tmp_path)
        scores.append(get_stdout(outputs[-1]))
    assert scores == ["10", "12", "12"]
    assert "damaged.zip is not a readable zip" in get_stdout(outputs[0])
    assert "another version of this notebook" in get_stdout(outputs[0])

    # In a terminal, too, the notebook beside the zip counts, and not the unzipped stub.
    assert run_submit("--pack", "work.zip", cwd=tmp_path / "rms_files")["score"] == 12
    assert ANSWER in get_packed_notebook(tmp_path / "rms_files/work.zip")


def test_first_cell_explains_missing_or_damaged_zip(releases, tmp_path):
    first_cell, *_ = solve_notebook(releases, tmp_path / "home/rms.ipynb")
    content = bytearray((releases / "handout.zip").read_bytes())
    content[20_000:20_050] = bytes(50)
    write_files(tmp_path, {"config.yaml": "unrelated: true", "home/a.zip": "text"})
    write_files(tmp_path / "home", {"corrupt.zip": bytes(content), "rms_files/plot.png": ""})
    upload = f"!cp '{releases}/handout.zip' ."
    outputs = execute_cells([first_cell, upload, first_cell, PRINT_SCORE], tmp_path / "home")
    assert "no intact zip of this notebook's handout" in outputs[0][0].evalue
    assert get_stdout(outputs[-1]) == "0"


def test_unsaved_work_is_neither_overwritten_nor_left_out(releases, tmp_path):
    setup_cells = solve_notebook(releases, tmp_path / "editor.ipynb")
    home = write_files(tmp_path / "home", read_zip(releases / "handout.zip"))
    blank_content = (home / NOTEBOOK).read_bytes()
    assert "no file differs" in run_grader("submit", "--pack", "a.zip", cwd=home, status=2).stderr
    cells = {
        "pack": "pack_submission()",
        "shell pack": "!python -m grader submit --pack submission.zip",
        "update": f"!cd .. && python -m grader update {releases}/corrected.zip",
    }
    session = {"JPY_SESSION_NAME": str(home / NOTEBOOK)}
    outputs = run_named_cells(setup_cells, cells, home / "assignment", session)
    assert "unsaved changes" in outputs["pack"][0].traceback[0]
    assert "unsaved changes" in get_stdout(outputs["shell pack"])
    assert not list(home.rglob("*.zip"))
    assert (home / NOTEBOOK).read_bytes() == blank_content
    assert "A correction." in (home / "updated/rms.ipynb").read_text()


def test_printed_commands_run_in_a_cell(assignment_directory):
    path = assignment_directory / "logistic_regression.ipynb"
    cells = json.loads(path.read_text("utf-8"))["cells"]
    lines = [line for cell in cells for line in cell["source"] if "-m grader" in line]
    assert {line[0] for line in lines} == {"!"}
    outputs = execute_cells([read_code_cells(path)[0], *lines[:2]], assignment_directory)
    assert "not started" in get_stdout(outputs[1])
    assert "plot_data is not written yet" in get_stdout(outputs[2])
