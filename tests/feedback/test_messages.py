"""Feedback names the cause of a failure, and its location."""

import pytest

import answers
from answers import TEXTBOOK
from grading_support import PREDICT_AND_DEPENDENTS, submit_changes
from support import (
    decode_array_bytes,
    get_failed_parts,
    read_report,
    run_batch,
    run_grader,
    run_submit,
    write_class,
    write_files,
)


@pytest.mark.parametrize(
    ("changes", "part", "expected_text"),
    [
        (
            answers.define_cost(result="J"),
            "gradient",
            "leaves out the result for Logistic Regression Gradient",
        ),
        (
            answers.define_predict("X @ theta >= 0, X @ theta"),
            "predict",
            "Result 1 of yours is right",
        ),
        (answers.WRONG["a parameter too many"][0], "predict", "defined as predict(theta, X)"),
        (answers.WRONG["another name"][0], "cost", "compute(theta, X, y)"),
        (answers.WRONG["placeholder left"][0], "predict", "predict.py, line 6"),
        (
            answers.define_cost(
                m="100", first="y.shape = (len(y),); y[0] += 0; X *= 1; theta[0] += 1e-9"
            ),
            "cost",
            "100 rows",
        ),
        (
            answers.define_predict("inspect(X)", top="from my_tools import inspect"),
            "predict",
            "No module named 'my_tools'",
        ),
        (
            {"sigmoid.py": None, "work.py": 'def sigmoid(z):\n"""Text."""\n    return z\nx = 1\n'},
            "sigmoid",
            "work.py, line 2",
        ),
    ],
)
def test_feedback_names_the_cause(tmp_path, changes, part, expected_text):
    assert (
        expected_text
        in submit_changes(tmp_path, changes, "--part", part)["parts"][part]["feedback"]
    )


def test_feedback_names_missing_file(tmp_path):
    result = run_submit(write_files(tmp_path, TEXTBOOK | {"predict.py": None}))
    assert get_failed_parts(result) == PREDICT_AND_DEPENDENTS
    assert "predict.py is missing" in result["parts"]["predict"]["feedback"]


def test_exception_shows_traceback_and_shapes(tmp_path):
    part = submit_changes(tmp_path, answers.define_cost(h="sigmoid(list(X @ theta))"))["parts"][
        "cost"
    ]
    for expected_text in (
        "cost_function.py, line 7",
        "sigmoid.py, line 5",
        "z is a list of 4",
        "shape (4, 2)",
    ):
        assert expected_text in part["feedback"]
    assert part["place"] == {"file": "sigmoid.py", "line": 5}


@pytest.mark.parametrize(
    ("body", "line"),
    [
        ("i = 0\nwhile i < len(y):\n    h = sigmoid(X[i] @ theta)", 8),
        ("while True:\n    for i in range(10**6):\n        sigmoid(theta)", 7),
        # Python may be interrupted on the way from the if back to the for, which has no line.
        ("while True:\n    for i in range(10**6):\n        if i < 0:\n            i = 0", 7),
        ("for i in range(3):\n    while True:\n        time.sleep(1)", 8),
        ("def count(n):\n    while n: n -= 1\nwhile True:\n    count(50)", 9),
    ],
)
def test_timeout_reports_loop_header_and_keeps_stdout(
    short_timeout_workspace, tmp_path, body, line
):
    changes = answers.define_function(
        "cost_function", f"print('starting')\n{body}", top="import time"
    )
    submission = write_files(tmp_path / "work", TEXTBOOK | changes)
    process = run_grader(
        "submit", submission, "--part", "cost", "--part", "sigmoid", cwd=short_timeout_workspace
    )
    output = process.stdout
    assert "Passed: Sigmoid Function\nWaiting: Logistic Regression Cost" in process.stderr
    assert f"cost_function.py, line {line}:\n      while" in output
    assert "sigmoid.py" not in output
    assert "| starting" in output


def test_timeout_on_hidden_cases_is_reported_as_timeout(key, short_timeout_workspace, tmp_path):
    public = {
        decode_array_bytes(call.arguments[0]) for call in key.get_calls("sigmoid.sigmoid", "public")
    }
    changes = answers.define_function(
        "sigmoid", f"while z.tobytes() not in {public}: pass\nreturn 1 / (1 + np.exp(-z))"
    )
    run_batch(
        write_class(tmp_path / "class", {"ada": changes}),
        tmp_path / "out",
        cwd=short_timeout_workspace,
    )
    assert "runs out of time on the hidden cases" in read_report(tmp_path / "out", "ada")
    assert "memoris" not in (tmp_path / "out/index.html").read_text("utf-8")
