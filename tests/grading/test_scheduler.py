"""Isolated runs: a part's verdict is reproducible, and independent of other parts' code."""

import pytest

import answers
from answers import ALL_IN_ONE, TEXTBOOK
from grading_support import PREDICT_AND_DEPENDENTS, START_METHODS, submit_changes
from support import (
    get_failed_parts,
    read_report,
    read_scores,
    run_batch,
    run_submit,
    write_class,
    write_files,
)


@START_METHODS
@pytest.mark.parametrize(
    ("body", "status", "expected_text"),
    [
        ("while True: pass", "timeout", "predict.py, line 6"),
        ("import time; time.sleep(999)", "timeout", "ran out of time"),
        ("import sys; sys.exit(0)", "error", "sys.exit()"),
        ("import os; os._exit(0)", "error", "os._exit"),
        ("input('go on?')", "error", "input()"),
        ("return (1 +", "error", "predict.py, line 6"),
        ("import ctypes; ctypes.string_at(0)", "error", "crashed"),
        ("return predict(theta, X)", "error", "RecursionError"),
        ("raise KeyboardInterrupt", "error", "KeyboardInterrupt"),
        ("import os; os.closerange(3, 99)", "error", "Python"),
        ("return np.broadcast_to(0.0, (10**5, 10**5))", "failed", "(100000, 100000)"),
    ],
)
def test_timeout_or_crash_fails_only_dependent_parts(
    short_timeout_workspace, tmp_path, env, body, status, expected_text
):
    submission = write_files(tmp_path / "work", TEXTBOOK | answers.define_function("predict", body))
    result = run_submit(submission, cwd=short_timeout_workspace, env=env)
    assert get_failed_parts(result) == PREDICT_AND_DEPENDENTS
    assert result["parts"]["predict"]["status"] == status
    assert expected_text in result["parts"]["predict"]["feedback"]


def test_side_effects_fail_no_other_part_in_submit_or_batch(short_timeout_workspace, tmp_path):
    students = {
        "leak": answers.define_plot("while True: log.append(np.ones(10**5))", top="log = []"),
        "patch": answers.RIGHT["a plot that breaks numpy"],
        "slow": answers.define_predict("X @ theta >= 0", top="import time\ntime.sleep(0.4)"),
        "slow and infinite": answers.define_cost(first="import time; time.sleep(0.02)")
        | answers.define_function("predict", "while True: pass"),
    }
    expected_scores = {"leak": 90, "patch": 100, "slow": 100, "slow and infinite": 85}
    source = write_class(
        tmp_path / "class", {n: TEXTBOOK | changes for n, changes in students.items()}
    )
    run_batch(source, tmp_path / "out", cwd=short_timeout_workspace)
    assert read_scores(tmp_path / "out") == {
        name: str(score) for name, score in expected_scores.items()
    }
    assert {
        name: run_submit(source / name, cwd=short_timeout_workspace)["score"] for name in students
    } == expected_scores
    assert "sigmoid.py" not in read_report(tmp_path / "out", "leak")


@pytest.mark.parametrize(
    "expression",
    ["np.random.rand()", "np.random.default_rng().random()", "__import__('random').random()"],
)
def test_random_code_is_reproducible(tmp_path, expression):
    changes = answers.define_sigmoid(f"z + {expression}")
    assert submit_changes(tmp_path, changes, "--part", "sigmoid") == submit_changes(
        tmp_path, changes, "--part", "sigmoid"
    )


def test_correct_alternative_definition_passes(tmp_path):
    changes = answers.define_predict("undefined") | {"old.py": TEXTBOOK["predict.py"]}
    result = submit_changes(tmp_path, changes)
    assert result["score"] == 100
    assert "predict from old.py, not from predict.py" in " ".join(result["notes"])


def test_syntax_error_in_shared_module_fails_only_its_function(tmp_path):
    text = "\n".join(ALL_IN_ONE).replace(
        "    return sigmoid(X", "    print 'x'\n    return sigmoid(X"
    )
    result = run_submit(write_files(tmp_path, {"hw.py": text}))
    assert (get_failed_parts(result), result["parts"]["predict"]["mistake"]) == (
        PREDICT_AND_DEPENDENTS,
        "python2_syntax",
    )


def test_modified_argument_earns_partial_credit_if_values_are_correct(tmp_path):
    assert submit_changes(tmp_path, answers.WRONG["zeroes theta[0]"][0])["score"] == 90


@pytest.mark.parametrize(("clears_first", "status"), [(True, "passed"), (False, "failed")])
def test_axes_added_back_to_cleared_figure_are_empty(tmp_path, clears_first, status):
    clear = ["figure.clf()", "figure.add_axes(axes)"]
    lines = [*clear, *answers.TWO_SCATTERS] if clears_first else [*answers.TWO_SCATTERS, *clear]
    files = answers.define_plot("figure, axes = plt.subplots()", *lines)
    results = run_submit(write_files(tmp_path, files), "--part", "plot_data")
    assert results["parts"]["plot_data"]["status"] == status


@pytest.mark.parametrize(
    "files",
    [
        answers.define_plot(
            "for point, label in zip(X, y): plt.plot(*point, 'k+' if label else 'yo')",
            "plt.legend(['y = 0', 'y = 1'])",
        ),
        answers.define_plot(
            "for label, name in zip(dict.fromkeys(y), ['y = 0', 'y = 1']):",
            "    plt.scatter(*X[y == label].T, label=name)",
            "plt.legend()",
        ),
        answers.define_plot(
            "for point, label in zip(X, y): seen[int(label)].append(point)",
            "for points in seen: plt.scatter(*np.array(points).T)",
            top="seen = [], []",
        ),
    ],
    ids=["a legend for the first two rows", "classes as they come", "points kept between calls"],
)
def test_plot_fails_if_it_depends_on_call_count_or_row_order(tmp_path, files):
    assert get_failed_parts(run_submit(write_files(tmp_path, files), "--part", "plot_data")) == {
        "plot_data"
    }
