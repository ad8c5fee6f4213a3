"""check() also grades the notebook as it would be handed in, and explains any difference."""

import json
import zipfile

import pytest

from kernels import execute_cells, get_stdout, mock_colab, read_code_cells
from support import ROOT, build_notebook, copy_workspace, run_grader, run_submit, write_files

IMPORT = "import pandas as pd"
LOAD = "log = pd.read_csv('../data/rides.csv')"
CLEAN = "def clean(rides):\n    return rides[rides['minutes'] >= 1]"
OLD_CLEAN = CLEAN.replace(">= 1", "> 5")
LIMIT_CLEAN = CLEAN.replace(">= 1", ">= LIMIT")
ANSWER = "busiest_station = log['station'].value_counts().idxmax()"
PRINT_CHECK = (
    "print(json.dumps([(r := check()).score, r.warnings, {p.id: p.status for p in r.parts}, "
    "repr(r), r._repr_html_()]))"
)


@pytest.fixture(scope="module")
def rides_handout(tmp_path_factory):
    root = copy_workspace(tmp_path_factory.mktemp("rides"), ROOT / "examples/data_frames")
    run_grader("release", cwd=root, status=0)
    return root / "handout.zip"


@pytest.fixture
def directory(rides_handout, tmp_path):
    zipfile.ZipFile(rides_handout).extractall(tmp_path / "home")
    return tmp_path / "home/assignment"


def build_save_cell(directory, cells):
    """Return a cell that saves the notebook as a front end would, without binding a name."""
    path = directory / f"saved-{len(list(directory.glob('saved-*')))}.json"
    path.write_text(build_notebook(*cells))
    return f"import shutil; shutil.copy({path.name!r}, 'rides.ipynb');"


def run_checks(directory, steps):
    """Run each step's cells in one kernel, save its notebook unless that is None, and check."""
    cells = [read_code_cells(directory / "rides.ipynb")[0], "import json"]
    for executed_cells, saved_cells in steps:
        cells += executed_cells
        cells += [build_save_cell(directory, saved_cells)] if saved_cells else []
        cells.append(PRINT_CHECK)
    env = {"JPY_SESSION_NAME": str(directory / "rides.ipynb")}
    outputs = zip(cells, execute_cells(cells, directory, env=env), strict=True)
    return [json.loads(get_stdout(output)) for cell, output in outputs if cell == PRINT_CHECK]


def test_check_leads_with_cell_that_causes_difference(directory):
    right = [IMPORT, LOAD, CLEAN, ANSWER]
    absolute_load = LOAD.replace("..", directory.parent.as_posix())
    increment = "LIMIT = LIMIT + 1"
    # The cells to run, the saved notebook, its score, and part of the explanation.
    cases = [
        ([], [IMPORT, LOAD, "md:Text", OLD_CLEAN], 0, "since been edited or deleted"),
        ([], [IMPORT, CLEAN, ANSWER, LOAD], 20, "needs log, which is set only further down"),
        ([], [*right, "busiest_station = 'Nowhere'"], 20, "sets busiest_station again"),
        ([], [IMPORT, CLEAN, ANSWER], 20, "[4], which is no longer in the notebook"),
        (["'Quay'", "busiest_station = _"], [*right[:3], "busiest_station = _"], 20, "uses _,"),
        ([absolute_load, ANSWER], [IMPORT, absolute_load, CLEAN, ANSWER], 20, "cannot reach"),
        (
            [LOAD, ANSWER, "LIMIT = -1", increment, increment, LIMIT_CLEAN],
            [IMPORT, LOAD, ANSWER, "LIMIT = -1", increment, LIMIT_CLEAN],
            0,
            "changes LIMIT each time",
        ),
        ([CLEAN], None, 0, "Save it, and check again"),
        ([OLD_CLEAN], [IMPORT, LOAD, OLD_CLEAN, CLEAN, ANSWER], 0, "earns 20 points here"),
    ]
    steps = [(right, right), ([], [*right, "md:Text", OLD_CLEAN]), *(case[:2] for case in cases)]
    same, old_copy, *results = run_checks(directory, steps)

    score, warnings, statuses, text, html = same
    assert (score, warnings, statuses["busiest"]) == (20, [], "unchecked")
    assert "rides.ipynb was also graded as it is saved" in text
    assert ("20 / 65" in html, "not checked" in html) == (True, True)

    score, warnings, statuses, text, html = old_copy
    assert (score, statuses["clean"]) == (0, "failed")
    assert "earns 0 points here, but the cells that you have run earn 20" in warnings[0]
    assert warnings[1].startswith("Cleaning: Cell 6 from the top sets clean again")
    assert "in cell 3 from the top (run as [5]). Delete" in warnings[1]
    assert text.startswith("As it is saved")
    assert html.index("sets clean again") < html.index("0 / 65")

    for (*_, expected_score, explanation), (score, warnings, *_) in zip(
        cases, results, strict=True
    ):
        assert (score, explanation in " ".join(warnings)) == (expected_score, True), warnings
    assert run_submit(cwd=directory)["score"] == 20


def test_check_says_when_notebook_could_not_be_graded(directory):
    write_files(directory, {"damaged.json": '{"cells": [{"cell_'})
    damage = "import shutil; shutil.copy('damaged.json', 'rides.ipynb');"
    steps = [([CLEAN, damage], None), (["import os; os.remove('rides.ipynb')"], None)]
    damaged, missing = run_checks(directory, steps)
    assert (damaged[0], missing[0]) == (20, 20)
    assert "rides.ipynb cannot be graded as it is saved" in damaged[1][0]
    assert "could not be checked as handed in" in missing[1][0]


@pytest.mark.parametrize("front_end", ["jupyter", "vs code", "colab"])
def test_check_finds_renamed_notebook(rides_handout, directory, tmp_path, front_end):
    first_cell = read_code_cells(directory / "rides.ipynb")[0]
    path = directory / "mine.ipynb"
    path.write_text(build_notebook(CLEAN, OLD_CLEAN))
    prelude = {
        "jupyter": "",
        "vs code": f"__vsc_ipynb_file__ = {str(path)!r}",
        "colab": mock_colab(rides_handout, path),
    }[front_end]
    if front_end == "colab":
        (directory := tmp_path / "content").mkdir()
    env = {"JPY_SESSION_NAME": str(path)} if front_end == "jupyter" else {}
    outputs = execute_cells([prelude, first_cell, CLEAN, "print(check())"], directory, env=env)
    assert "Cell 2 from the top sets clean again" in get_stdout(outputs[-1])
