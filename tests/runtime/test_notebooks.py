"""Code that is correct in Jupyter earns its points."""

import json
import sys
from contextlib import closing

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from nbformat.v4 import new_code_cell, new_notebook

from grader.analysis.statements import parse_cell
from grader.grading.grader import Grader
from grader.model.request import ExecutionRequest, Task
from grader.model.workspace import Workspace
from grader.sandbox.plan import build_execution_plan
from grader.sandbox.pool import SandboxPool
from grader.sandbox.protection import detect_protection
from grader.submissions.discovery import discover_submission
from grader.submissions.files import SubmissionFiles
from grader.values.codec import decode
from kernels import execute_cells, get_stdout
from support import (
    WORKSPACE_TEMPLATE,
    build_notebook,
    read_report,
    read_scores,
    run_batch,
    run_command,
    run_submit,
    write_files,
)

NUMPY = "import numpy as np"
RIGHT = "def sigmoid(z):\n    return 1 / (1 + np.exp(-z))"
WRONG = RIGHT.replace("-z", "z")
WITH_ONE = RIGHT.replace("return 1", "return ONE")
NEEDS_FULL_RUN = "ONE = np.zeros(())\nnp.copyto(ONE, 1)"  # a slice misses the mutation
EXPORTED = "get_ipython().run_line_magic('time', 'ONE = 1')"
PREDICT = "def predict(theta, X):\n    return sigmoid(X @ theta) >= HALF"


def discover_texts(texts, key):
    files = SubmissionFiles({name: text.encode() for name, text in texts.items()})
    return discover_submission(files, key)


@pytest.fixture(scope="module")
def sandbox(key):
    workspace = Workspace.load(WORKSPACE_TEMPLATE)
    config = replace(workspace.config, limits=replace(workspace.config.limits, cpu_seconds=1))
    plan = build_execution_plan(key, config, workspace.read_data_files())
    with closing(SandboxPool(plan, detect_protection(), False)) as pool:
        yield config, pool


@pytest.fixture
def grade_cells(key, sandbox):
    """A function that returns the verdicts, the notes, and the requests for full runs."""
    config, pool = sandbox

    def grade_notebook(*cells, parts=("sigmoid",), files=None):
        full_runs = []

        def run_request(request):
            full_runs.extend([request] if request.code.is_full_run else [])
            return pool.run(request)

        texts = {"hw.ipynb": build_notebook(*cells)} | (files or {})
        submission = discover_texts(texts, key)
        result = Grader(
            key, config, WORKSPACE_TEMPLATE / "assignment", list(parts)
        ).grade_submission(submission, run_request)
        return result.verdicts, " ".join(result.notes), full_runs

    return grade_notebook


HELPERS = {
    "helpers.py": "K = 2\ndef twice(x):\n    return K * x\nif __name__ == '__main__':\n    RAN = 1",
    "other.ipynb": nbformat.writes(new_notebook(cells=[new_code_cell("%time shared = base + 1")])),
}
NOTEBOOKS = {
    "calls": [
        "class Model:\n    def fit(self, n):\n        self.n = n\nmodel, table = Model(), {}",
        "def train(table):\n    table['w'] = 3\nmodel.fit(4)\ntrain(table)\ndisplay(table)",
        "rate = 1\ndef f():\n    return rate",
        "rate = 2",
        "value = [model.n, table, f(), __name__]",
    ],
    "magics": [
        "%matplotlib inline\n!echo one \\\n  two\n%time a = 1\nb = %time a + 1\nlen?",
        "\n%%time\nc = 3\nfor n in range(2):\n    %time c += n",
        "%%capture\nd = 4",
        "%%timeit -n1 -r1\nd = 5",
        "  e = 6\n  %env SOME_SETTING=on",
        ">>> g = 7 % 4",
        "import asyncio, os\nh = await asyncio.sleep(0, 8)",
        "value = [a, b, c, d, e, g, h, os.environ['SOME_SETTING']]",
    ],
    "files": [
        "%%writefile made.py\nA = 1",
        "%%writefile -a made.py\nB = 2",
        "%%file numbers.txt\n1 2 3",
        "import importlib, made\nimportlib.reload(made)\nbase = 10",
        "%run helpers.py\nK = 100\n%run other.ipynb",
        "value = [made.A, made.B, open('numbers.txt').read(), twice(4), RAN, shared]",
    ],
    "reload": [
        "%%writefile made.py\nA = 1",
        "import importlib, made\nvalue = [made.A]",
        "%%writefile made.py\nA = 20",
        "value.append(importlib.reload(made).A)",
    ],
    "failures": [
        "value = [1]",
        "value.append(2)\n1 / 0\nvalue.append(3)\nvalue = None",
        "value.append(undefined)",
        "import sys\nsys.exit()",
        "value.append(4)",
    ],
}


@pytest.mark.parametrize("cells", NOTEBOOKS.values(), ids=NOTEBOOKS)
def test_full_run_matches_a_real_kernel(tmp_path, key, sandbox, cells):
    expected = get_stdout(
        execute_cells([*cells, "print(value)"], write_files(tmp_path, HELPERS))[-1]
    )
    texts = HELPERS | {"hw.ipynb": build_notebook(*cells, "def sigmoid(z):\n    return value")}
    code = discover_texts(texts, key).code
    task = Task("sigmoid.sigmoid/public", "sigmoid.sigmoid", 5)
    results = sandbox[1].run(ExecutionRequest(replace(code, is_full_run=True), [task])).task_results
    assert str(decode(results[task.name][0].value)) == expected


def test_batch_accepts_common_notebook_idioms(tmp_path):
    old_cells = [{"cell_type": "code", "input": f"{NUMPY}\n{RIGHT}", "outputs": [], "metadata": {}}]
    old_format = {"nbformat": 3, "metadata": {}, "worksheets": [{"cells": old_cells}]}
    submissions = {
        "call.ipynb": build_notebook(NUMPY, NEEDS_FULL_RUN, WITH_ONE),
        "corrected.ipynb": build_notebook(NUMPY, "ONE = 2", WITH_ONE, "ONE = 1"),
        "known_mistake.ipynb": build_notebook(
            NUMPY, "S = 1", RIGHT.replace("-z", "S * z"), "S = -1"
        ),
        "indented.ipynb": build_notebook(
            NUMPY, "if np:\n    def sigmoid(z): return 1 / (1 + np.exp(-z))"
        ),
        "timed.ipynb": build_notebook(NUMPY, RIGHT, f"%%timeit\n{WRONG}"),
        "written.ipynb": build_notebook(
            f"%%file sigmoid.py\n{NUMPY}\n{RIGHT}", "from sigmoid import *"
        ),
        "only_written.ipynb": build_notebook(f"%%writefile mine.py\n{NUMPY}\n{RIGHT}"),
        "browser.ipynb.txt": build_notebook(NUMPY, RIGHT),
        "old_format.ipynb": json.dumps(old_format),
        "exported/sigmoid.py": "\n".join([EXPORTED, NUMPY, WITH_ONE]),
        "displayed/sigmoid.py": f"{NUMPY}\ndisplay(np)\n{RIGHT}",
        "two/Copy of ex2.ipynb": build_notebook(NUMPY, WRONG),
        "two/ex2.ipynb": build_notebook(NUMPY, RIGHT),
        "copy_is_right/Kopie von ex2.ipynb": build_notebook(NUMPY, RIGHT),
        "copy_is_right/ex2.ipynb": build_notebook(NUMPY, WRONG),
    }
    run_batch(write_files(tmp_path / "class", submissions), out := tmp_path / "out")
    assert read_scores(out) == {name.split("/")[0].split(".")[0]: "5" for name in submissions}
    assert "sigmoid from ex2.ipynb, not from Copy of ex2.ipynb" in read_report(out, "two")


def test_cells_that_fail_hang_or_crash_are_skipped_and_reported(grade_cells):
    cells = [
        NUMPY,
        "1 / 0",
        "while True:\n    try: input()\n    except: pass",
        "import os\nos._exit(1)",
    ]
    verdicts, notes, _ = grade_cells(
        *cells, "not ( python", "1 + " * 50_000 + "1", NEEDS_FULL_RUN, WITH_ONE
    )
    assert verdicts["sigmoid"].status == "passed"
    for reason in (
        "2 (ZeroDivisionError",
        "3 (it runs too long)",
        "4 (Python ended",
        "5 (SyntaxError",
    ):
        assert f"cell {reason}" in notes


def test_full_run_is_abandoned_after_repeated_crashes(grade_cells):
    verdicts, notes, _ = grade_cells(NUMPY, WRONG, *["import os\nos._exit(1)"] * 40)
    assert verdicts["sigmoid"].status == "failed"
    assert "and 16 more" in notes


def test_cell_time_does_not_count_against_the_function_timeout(grade_cells):
    slow = ["import time\ntime.sleep(0.5)"] * 3
    assert grade_cells(NUMPY, *slow, NEEDS_FULL_RUN, WITH_ONE)[0]["sigmoid"].status == "passed"


def test_slow_correct_slice_needs_no_full_run(grade_cells):
    slow = f"import time\nONE = time.sleep(0.3) or 1\n{WITH_ONE}"
    verdicts, _, full_runs = grade_cells(NUMPY, slow, "np = None")
    assert (verdicts["sigmoid"].status, full_runs) == ("passed", [])


def test_one_full_run_serves_all_failed_functions(grade_cells):
    wrong = [
        "def cost_function(theta, X, y):\n    return 1, theta",
        "def plot_data(X, y):\n    1 / 0",
    ]
    parts = ("plot_data", "sigmoid", "cost", "gradient", "admissions")
    verdicts, _, full_runs = grade_cells(NUMPY, RIGHT, *wrong, "while True: pass", parts=parts)
    assert [id for id in parts if verdicts[id].status == "passed"] == ["sigmoid"]
    # The second run is for a dependency that was not requested, and skips the loop.
    assert [len(request.code.skipped_locations) for request in full_runs] == [0, 1]


@pytest.mark.parametrize(
    "half", ["HALF = sigmoid(0.0) * 1", "HALF = np.zeros(())\nnp.copyto(HALF, sigmoid(0.0))"]
)
def test_cells_use_the_reference_substitute(grade_cells, half):
    broken = "def sigmoid(z):\n    return 0 * z"
    verdict = grade_cells(NUMPY, broken, half, PREDICT, parts=["predict"])[0]["predict"]
    assert (verdict.status, verdict.substituted_parts) == ("passed", ("sigmoid",))


def test_error_location_is_exact_despite_magics(grade_cells):
    cell = "\n%%time\n!echo a \\\n b\ndef sigmoid(z):\n    %time g = undefined\n    return g"
    location = grade_cells(NUMPY, "md: text", cell)[0]["sigmoid"].location
    assert (location.cell, location.line, location.source) == (3, 6, "%time g = undefined")


def test_fault_is_localized_in_a_full_run(grade_cells):
    wrong = "def sigmoid(z):\n    denominator = 2 + np.exp(-z)\n    return ONE / denominator"
    location = grade_cells(NUMPY, NEEDS_FULL_RUN, wrong)[0]["sigmoid"].location
    assert (location.cell, location.line) == (3, 2)


def test_debug_run_does_not_modify_the_submission_directory(tmp_path):
    cells = ["!touch one", "%%bash\ntouch two", "%%writefile mine.txt\nnew", "x = !touch three"]
    write_files(tmp_path, {"hw.ipynb": build_notebook(*cells, NUMPY, WRONG), "mine.txt": "old"})
    command = [sys.executable, "-m", "grader", "submit", tmp_path, "--part", "sigmoid", "--debug"]
    run_command(command, status=1)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["hw.ipynb", "mine.txt"]
    assert (tmp_path / "mine.txt").read_text() == "old"


def test_common_magics_load_neither_ipython_nor_nbformat(tmp_path):
    loaded = "import sys\nONE = 1 + len({'IPython', 'nbformat'} & set(sys.modules))"
    write_files(
        tmp_path,
        {"hw.ipynb": build_notebook(f"%matplotlib inline\n!ls\n{NUMPY}", loaded, WITH_ONE)},
    )
    assert run_submit(tmp_path, "--part", "sigmoid")["score"] == 5
    command = [sys.executable, "-X", "importtime", "-m", "grader", "submit", tmp_path]
    imported = run_command([*command, "--part", "sigmoid"], status=0).stderr
    assert "IPython" not in imported
    assert "nbformat" not in imported


LINES = ["", "# a", "x = 1", "%time y = 2", "!ls", "!a \\\n b", "z = !ls", "len?", "%pip install a"]


@pytest.mark.quick
@given(
    st.lists(st.sampled_from(LINES), max_size=8), st.sampled_from(["", "%%time\n", "\n%%capture\n"])
)
def test_magics_preserve_line_numbers(lines, prefix):
    text = prefix + "\n".join([*lines, "last = 1"])
    assert parse_cell(text, "cell")[0][-1].lineno == text.count("\n") + 1
