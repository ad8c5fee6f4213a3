"""`grader run` and `grader.lab`, on the walkthroughs of the exercise."""

import sys

import numpy as np
import pytest

from answers import ALL_IN_ONE, RIGHT, TEXTBOOK
from support import ROOT, build_notebook, run_command, run_grader, write_files


@pytest.mark.parametrize(("name", "metric_count", "plot_count"), [("ex2", 8, 2), ("ex2_reg", 5, 3)])
def test_walkthrough_matches_metrics_and_saves_plots(tmp_path, name, metric_count, plot_count):
    output = run_grader("run", name, "solutions", "--save-plots", tmp_path, status=0).stdout
    assert output.count("(ok)") == metric_count
    assert "DIFFERS" not in output
    assert len(list(tmp_path.glob("*.png"))) == plot_count


def test_walkthrough_runs_as_script_from_any_directory(workspace, tmp_path):
    script = [sys.executable, workspace / "assignment/ex2.py"]
    stderr = run_command(script, tmp_path, {"MPLBACKEND": "agg"}, status=1).stderr
    assert "plot_data is not written yet" in stderr
    assert "Traceback" not in stderr
    write_files(workspace / "assignment", TEXTBOOK | RIGHT["own figure"])
    assert run_command(script, tmp_path, {"MPLBACKEND": "agg"}, status=0).stdout.count("(ok)") == 8


def test_run_accepts_script_options_and_a_notebook(tmp_path):
    notebook = write_files(tmp_path, {"hw.ipynb": build_notebook(*ALL_IN_ONE)}) / "hw.ipynb"
    plot_options = ["--save-plots", tmp_path]
    assert (
        "83.05"
        in run_grader(
            "run", "ex2_reg", *plot_options, "--optimizer", "tnc", notebook, status=0
        ).stdout
    )
    options = ["--lambda", "0.1", "--degree", "1", "--normalize"]
    output = run_grader("run", "ex2_reg", notebook, *options, *plot_options, status=0).stdout
    assert float(output.split("your settings: ")[1].split("%")[0]) < 70  # no line fits a disc


def test_traceback_shows_only_student_frames(tmp_path):
    write_files(tmp_path, TEXTBOOK | {"sigmoid.py": "def sigmoid(z):\n    return oops\n"})
    stderr = run_grader("run", "ex2", tmp_path, "--save-plots", tmp_path, status=1).stderr
    assert "return oops" in stderr
    assert "loader.py" not in stderr


def test_data_files_match_their_generator(tmp_path):
    run_command([sys.executable, ROOT / "data/make_data.py", tmp_path], status=0)
    for name in ("ex2data1.txt", "ex2data2.txt"):
        generated, committed = (
            np.loadtxt(f / name, delimiter=",") for f in (tmp_path, ROOT / "data")
        )
        np.testing.assert_allclose(generated, committed, atol=1e-3)
