"""`submit` on notebooks, single files and archives."""

import zipfile

import pytest

import answers
from answers import ALL_IN_ONE, INTERCEPT, TEXTBOOK
from grading_support import PREDICT_AND_DEPENDENTS
from support import build_notebook, get_failed_parts, run_grader, run_submit, write_files


def test_single_script_passes_despite_top_level_code(tmp_path):
    script = ["data = open('/no/such/file')", *ALL_IN_ONE, "input('Paused')", "while True: pass"]
    submission = write_files(tmp_path, {"ex2.py": "\n".join(script)})
    assert run_submit(submission / "ex2.py")["score"] == run_submit(submission)["score"] == 100


def test_notebook_passes_despite_magics_and_failing_cells(tmp_path):
    cells = [
        "md: def sigmoid(z): is text here",
        "%matplotlib inline\n!pip install numpy\nimport numpy as np\nfiles = !ls\nnp.sum?",
        "import not_installed\nEPS = 1e-12\ndata = np.loadtxt('missing.txt')",
        "def sigmoid(z):\n    return 0",
        "%%bash\nif true; then echo; fi",
        "this is not ( python \ud800",
        *ALL_IN_ONE,
        "%%time\ndef sigmoid(z):\n    return 1 / (1 + EPS + np.exp(-z))",
        "theta = np.zeros(3)\nwhile True:\n    theta = theta + 1",
        "predict = predict(theta, data)\n1 / 0",
    ]
    assert (
        run_submit(write_files(tmp_path, {"hw.ipynb": build_notebook(*cells)}) / "hw.ipynb")[
            "score"
        ]
        == 100
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("pip install numpy\nls data\n!pip install a \\\n  b\nawait install()", ""),
        ("import not_installed, numpy as np", "from scipy.special import expit as sigmoid"),
        (
            "from __future__ import annotations",
            "sigmoid = np.vectorize(lambda z: 1 / (1 + np.exp(-z)))",
        ),
        ("", "len = 3\nnp = None\nwhile True:\n    predict = sigmoid(0) > 1"),
        ("class cfg: pass\ncfg.one = 1", "def sigmoid(z):\n    return cfg.one / (1 + np.exp(-z))"),
    ],
)
def test_unrelated_notebook_statements_do_not_affect_score(tmp_path, before, after):
    functions = [
        cell for cell in ALL_IN_ONE if "def sigmoid" not in cell or "sigmoid =" not in after
    ]
    cells = [f"{before}\n{functions[0]}", *functions[1:], after]
    assert run_submit(write_files(tmp_path, {"hw.ipynb": build_notebook(*cells)}))["score"] == 100


@pytest.mark.parametrize("line", ["return undefined", "return (1 +"])
def test_last_notebook_definition_is_graded_and_errors_name_the_cell(tmp_path, line):
    cells = ["md: Title", *ALL_IN_ONE, f"def predict(theta, X):\n    {line}"]
    result = run_submit(write_files(tmp_path, {"hw.ipynb": build_notebook(*cells)}))
    assert get_failed_parts(result) == PREDICT_AND_DEPENDENTS
    assert "hw.ipynb, cell 7, line 2" in result["parts"]["predict"]["feedback"]


def test_module_counts_unless_the_notebook_passes_more(workspace):
    write_files(
        workspace / "assignment",
        {"hw.ipynb": build_notebook(*ALL_IN_ONE)}
        | INTERCEPT
        | answers.define_sigmoid("1 / (1 + np.exp(-z)) * 1"),
    )
    result = run_submit(cwd=workspace)
    assert result["score"] == 100
    notes = " ".join(result["notes"])
    assert "sigmoid from sigmoid.py, not from hw.ipynb" in notes
    assert "cost_function_reg from hw.ipynb, not from cost_function_reg.py" in notes
    assert "cost_function, plot_data, predict from hw.ipynb" in notes


def test_submitting_the_workspace_ignores_its_solutions():
    assert run_submit(".")["score"] == 0


@pytest.mark.parametrize(
    "files", [TEXTBOOK, {"nb/hw.ipynb": build_notebook(*ALL_IN_ONE)}], ids=["files", "notebook"]
)
def test_pack_contains_student_code_without_provided_files(workspace, files):
    write_files(workspace / "assignment", files)
    run_grader("submit", "--pack", "mine.zip", cwd=workspace, status=0)
    assert "fit.py" not in zipfile.ZipFile(workspace / "mine.zip").namelist()
    assert run_submit("mine.zip", cwd=workspace)["score"] == 100
