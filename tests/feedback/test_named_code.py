"""Feedback names only those dependencies, functions and paths that have to do with the failure."""

import pytest

from answers import (
    GRADIENT,
    TEXTBOOK,
    define_cost,
    define_cost_reg,
    define_function,
    define_predict,
    define_sigmoid,
)
from support import build_notebook, read_report, run_batch, write_class

WRONG_SIGMOID = define_sigmoid("1 / (1 + np.exp(z))")
INLINE_H = "1 / (1 + np.exp(-X @ theta))"
SLOPE = f"def slope(X, y, theta):\n    m, h = len(y), sigmoid(X @ theta)\n    return {GRADIENT}\n"
COST_FILE, PLOT_FILE = TEXTBOOK["cost_function.py"], TEXTBOOK["plot_data.py"]
STUDENTS = {
    # cost_function_reg calls sigmoid, but not cost_function.
    "one-of-two": WRONG_SIGMOID | define_cost("0.5", grad="theta"),
    "unused-loop": define_function("sigmoid", "while True: pass")
    | define_predict("X @ theta >= 0  # not sigmoid(X @ theta)"),
    "model": WRONG_SIGMOID
    | define_cost_reg(h=INLINE_H, grad="theta")
    | define_predict("X @ theta >= 0"),
    "alias": WRONG_SIGMOID
    | define_predict(
        "decide(X @ theta)", top="from sigmoid import sigmoid as g\ndecide = lambda z: g(z) >= 0.5"
    ),
    "unrelated": {
        "plot_data.py": None,
        "cost_function.py": "def show_cost(theta, X, y):\n    print(theta)\n",
        "tools.py": "def load_data(path):\n    pass\ndef split_data(X, y):\n    return X, y\n",
    },
    "misnamed": {
        "plot_data.py": None,
        "cost_function.py": COST_FILE.replace("cost_function", "compute_cost"),
        "predict.py": "def predcit(theta):\n    return undefined\n",
        "work.ipynb": build_notebook(
            "def load_data(X, y):\n    pass", PLOT_FILE.replace("plot_data", "show_data")
        ),
    },
    "paths": define_sigmoid(
        "open(os.path.abspath('../data/none.txt'))",
        top="import os, traceback as t\nt.print_stack(limit=1)\nprint('in', os.getcwd(), __file__)",
    )
    | define_predict(
        "0", top="import fit, os\nraise ValueError(fit.__file__, os.path.abspath('a'))"
    ),
    "separate": define_cost(result="J", top=f"{SLOPE}def other(theta, X, y):\n    return theta"),
    "separate-wrong": define_cost(result="J", top=SLOPE.replace("/ m", "")),
}


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """The text of each student's report, on one line."""
    directory = tmp_path_factory.mktemp("named_code")
    students = {name: TEXTBOOK | changes for name, changes in STUDENTS.items()}
    run_batch(write_class(directory / "class", students), directory / "out")
    return {name: " ".join(read_report(directory / "out", name).split()) for name in STUDENTS}


def test_substitutes_are_named_only_if_used(reports):
    assert "Regularized Logistic Regression Gradient This is right in" in reports["one-of-two"]
    assert "version of Sigmoid Function, Logistic" not in reports["one-of-two"]
    assert "version of Sigmoid Function and" not in reports["one-of-two"]
    assert "Predict This is right in" not in reports["unused-loop"]
    assert "Predict, " not in reports["unused-loop"]


def test_dependency_is_named_through_an_alias_and_a_helper(reports):
    assert "Predict, Regularized" in reports["alias"]


def test_combined_part_is_blocked_only_by_what_it_uses(reports):
    assert "Microchip Model Fix Regularized Logistic Regression Gradient first" in reports["model"]


def test_unrelated_function_is_not_offered_as_misnamed(reports):
    assert "found instead" not in reports["unrelated"]
    assert "load_data" not in reports["misnamed"]


def test_misnamed_function_is_offered(reports):
    for signature in ("compute_cost(theta, X, y)", "show_data(X, y)", "predcit(theta)"):
        assert signature in reports["misnamed"]


def test_paths_in_errors_and_prints_are_relative(reports):
    for text in (
        "'../data/none.txt'",
        'File "sigmoid.py", line 4',
        "| in . sigmoid.py",
        "('fit.py', 'a')",
    ):
        assert text in reports["paths"]


def test_right_separate_output_is_mentioned(reports):
    assert "Your separate function slope computes this result" in reports["separate"]
    assert "cost_function.py, line 4: slope(X, y, theta)" in reports["separate"]
    assert "separate function" not in reports["separate-wrong"]
