"""check() in a real kernel, and in JupyterLab."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from answers import ALL_IN_ONE
from kernels import execute_cells, get_stdout, mock_colab, read_code_cells, replace_in_cell
from support import (
    build_notebook,
    run_submit,
    wait_until,
    write_files,
)

NAME = "logistic_regression.ipynb"
BLANK = "raise NotImplementedError"
SIGMOID = "def sigmoid(z):\n    return ONE / (1 + np.exp(-z))"
PRINT_SCORE = 'print(check("sigmoid").score)'
CHROMIUM = shutil.which("chromium")


def test_check_agrees_with_submit(assignment_directory):
    first_cell = read_code_cells(assignment_directory / NAME)[0]
    cells = [
        first_cell,
        *(cell.replace("(X, y)", "(X, y, more)").replace(">=", "> 0.2 +") for cell in ALL_IN_ONE),
    ]
    write_files(assignment_directory, {"this notebook.ipynb": build_notebook(*cells)})
    print_parts = "print(json.dumps({p.id: [p.score, p.feedback] for p in check().parts}))"
    from_kernel = json.loads(
        get_stdout(execute_cells([*cells, f"import json\n{print_parts}"], assignment_directory)[-1])
    )
    parts = run_submit("this notebook.ipynb", cwd=assignment_directory)["parts"]
    assert from_kernel == {id: [part["score"], part["feedback"]] for id, part in parts.items()}
    assert 0 < sum(score for score, _ in from_kernel.values()) < 100


def test_check_grades_executed_cells_not_saved_file(assignment_directory):
    replace_in_cell(
        assignment_directory / NAME, "def sigmoid", BLANK, "return 1 / (1 + np.exp(-z))"
    )
    write_files(assignment_directory, {"mine.py": "from base import ONE", "base.py": "ONE = 1"})
    interrupted = "ONE = 1\nfor _ in [1]:\n    ONE = ONE * 1\n    raise KeyboardInterrupt"
    steps = [
        (read_code_cells(assignment_directory / NAME)[0], "0"),
        (f"import numpy as np\nONE = 1\n{SIGMOID}", "5"),
        ("ONE = 2", "0"),
        ("from mine import ONE", "5"),
        ("ONE = np.zeros(())", "0"),
        ("ONE.fill(1)", "5"),
        (interrupted, "5"),
        ("def sigmoid(z):\n    while True: pass", "0"),
    ]
    last = ['check("sigmod")', 'print(check("cost_function").max_score)']
    outputs = execute_cells(
        [cell for step, _ in steps for cell in (step, PRINT_SCORE)] + last, assignment_directory
    )
    assert [float(get_stdout(outputs_of_cell)) for outputs_of_cell in outputs[1:-2:2]] == [
        int(score) for _, score in steps
    ]
    (line,) = outputs[-2][0].traceback
    assert "unknown id sigmod" in line
    assert float(get_stdout(outputs[-1])) == 40


def test_wrong_self_contained_function_does_not_rerun_other_cells(assignment_directory):
    crashes_in_grading = "import os, sys\nif 'ipykernel' not in sys.modules: os.abort()"
    cells = [read_code_cells(assignment_directory / NAME)[0], crashes_in_grading]
    cells += ["def sigmoid(z):\n    return z + 0.25", 'print(check("sigmoid"))']
    cells += ["SHIFT = 0.25\ndef sigmoid(z):\n    return z + SHIFT", 'print(check("sigmoid"))']
    outputs = execute_cells(cells, assignment_directory)
    assert "cell 2" not in get_stdout(outputs[3])
    assert "cell 2" in get_stdout(outputs[5])


def test_check_recovers_from_interrupt_and_from_killed_server(assignment_directory):
    interrupt = "import signal, threading\nthreading.Timer(1, signal.pthread_kill, "
    interrupt += "[threading.get_ident(), signal.SIGINT]).start()"
    kill = "import psutil\n(server,) = psutil.Process().children()\nserver.kill(); server.wait()"
    cells = [read_code_cells(assignment_directory / NAME)[0], "def sigmoid(z):\n    while 1: pass"]
    cells += [f"{interrupt}\n{PRINT_SCORE}", f"import numpy as np\nONE = 1\n{SIGMOID}", PRINT_SCORE]
    outputs = execute_cells([*cells, kill, PRINT_SCORE], assignment_directory)
    assert outputs[2][-1].ename == "KeyboardInterrupt"
    assert [get_stdout(outputs[index]) for index in (4, 6)] == ["5", "5"]


def test_first_cell_unpacks_uploaded_handout(handout, assignment_directory, tmp_path):
    (empty_directory := tmp_path / "bare").mkdir()
    first_cell, print_location = (
        read_code_cells(assignment_directory / NAME)[0],
        "import grader\nprint(grader.__file__)",
    )
    cells = [mock_colab(handout), first_cell, first_cell, f"import numpy as np\nONE = 1\n{SIGMOID}"]
    outputs = execute_cells([*cells, PRINT_SCORE, print_location], empty_directory)
    assert float(get_stdout(outputs[-2])) == 5
    assert get_stdout(outputs[-1]).startswith(str(empty_directory))


@pytest.fixture
def lab_url(assignment_directory, tmp_path):
    """The URL of a JupyterLab on a free loopback port."""
    names = ("JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR")
    options = "--no-browser --allow-root --ip=127.0.0.1 --port=0 --expose-app-in-browser"
    offline = ["--LabApp.news_url=", "--LabApp.extension_manager=readonly"]
    offline += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    server = subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options.split(), *offline],
        cwd=assignment_directory,
        env=os.environ | dict.fromkeys(names, str(jupyter_directory := tmp_path / "jupyter")),
        stderr=subprocess.DEVNULL,
    )
    try:
        wait_until(lambda: any(jupyter_directory.glob("jpserver-*.html")), 120)
        server_info = json.loads(next(jupyter_directory.glob("jpserver-*.json")).read_text())
        yield f"{server_info['url']}lab/tree/{NAME}?token={server_info['token']}"
    finally:
        server.terminate()
        server.wait()


# The lowest WCAG contrast ratio of any text in a report against the page.
MIN_CONTRAST = """() => {
  const context = document.createElement("canvas").getContext("2d");
  const luminance = (colour) => {
    context.fillStyle = colour;
    context.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...context.getImageData(0, 0, 1, 1).data].map((c) => (c / 255) ** 2.2);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const background = getComputedStyle(document.querySelector(".jp-Notebook")).backgroundColor;
  return Math.min(...[...document.querySelectorAll(".grader-cell *")].map((element) => {
    const pair = [luminance(background), luminance(getComputedStyle(element).color)];
    return Math.max(...pair) / Math.min(...pair);
  }));
}"""


@pytest.mark.skipif(not (CHROMIUM or os.environ.get("CI")), reason="needs Chromium")
def test_report_is_legible_in_both_jupyterlab_themes(assignment_directory, lab_url, tmp_path):
    replace_in_cell(
        assignment_directory / NAME,
        "def plot_data",
        BLANK,
        "print('<i>mine</i>'); plt.scatter(*X.T)",
    )
    replace_in_cell(
        assignment_directory / NAME, "def sigmoid", BLANK, "return 1 / (1 + np.exp(-z))"
    )
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(viewport={"width": 1200, "height": 1500})
        page.goto(lab_url)
        expect(page.get_by_text("| Idle")).to_be_visible()
        command = "([id, options]) => { jupyterapp.commands.execute(id, options) }"
        page.evaluate(command, ["notebook:run-all-cells", {}])
        reports = page.locator(".grader-cell")
        expect(reports.last).to_contain_text("5 / 100")
        page.locator(".jp-WindowedPanel-outer").evaluate("panel => panel.scrollTo(0, 0)")
        expect(reports.first).to_contain_text("<i>mine</i>")
        assert reports.first.locator("img").count() == 2
        for theme in ("JupyterLab Light", "JupyterLab Dark"):
            page.evaluate(command, ["apputils:change-theme", {"theme": theme}])
            expect(page.locator("body")).to_have_attribute("data-jp-theme-name", theme)
            expect(page.locator("#jupyterlab-splash")).to_have_count(0)
            reports.first.scroll_into_view_if_needed()
            page.screenshot(path=tmp_path / f"{theme}.png")
            assert page.evaluate(MIN_CONTRAST) >= 4.5
