"""A named mistake gets its line, also where no small change is a repair."""

import pytest

from answers import TEXTBOOK, WRONG, define_function
from grading_support import submit_changes
from support import read_report, run_batch, write_class

STEPS = """m = len(y)
z = X @ theta
h = sigmoid(z)
losses = -y * np.log(h) - (1 - y) * np.log(1 - h)
cost = np.sum(losses) / m
squares = np.sum(theta[1:] ** 2)
cost += lambda_ / (2 * m) * squares
weights = np.r_[0, theta[1:]]
slope = X.T @ (h - y) / m
slope = slope + lambda_ / m * weights
return cost, slope"""
# By mistake, the right text and the wrong text in STEPS.
FAULTS = [
    ("intercept penalised", "np.sum(theta[1:] ** 2)", "np.sum(theta**2)"),
    ("intercept penalised", "/ m * weights", "/ m * theta"),
    ("penalty not halved", "lambda_ / (2 * m)", "lambda_ / m"),
    ("penalty subtracted", "cost += ", "cost -= "),
    ("sum for mean", "np.sum(losses) / m", "np.sum(losses)"),
    ("octave indexing", "np.sum(theta[1:]", "np.sum(theta[2:]"),
    ("microchips shape assumed", "m = len(y)", "m = 118"),
    ("changes input", "weights = np.r_[0, theta[1:]]", "weights = theta; weights[0] = 0"),
    ("outputs swapped", "return cost, slope", "return slope, cost"),
    ("output missing", "return cost, slope", "return cost"),
]
LINES_BY_ANSWER = {
    "no log": "cost_function.py, line 8",
    "no sigmoid": "cost_function.py, line 7",
    "gradient: no penalty": "cost_function_reg.py, line 9",
    "needs column y": "cost_function.py, line 7",
    "memorised cost": "cost_function.py, line 8",
    "plot: swapped": "plot_data.py, line 7",
    "plot: legend": "plot_data.py, line 8",
    "a show for each class": "plot_data.py, line 7",
}


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("named_mistakes")
    students = {
        f"fault{index}": define_function("cost_function_reg", STEPS.replace(right, wrong))
        for index, (_, right, wrong) in enumerate(FAULTS)
    } | {f"answer{index}": WRONG[name][0] for index, name in enumerate(LINES_BY_ANSWER)}
    students = {name: TEXTBOOK | changes for name, changes in students.items()}
    run_batch(write_class(directory / "class", students), directory / "out")
    return directory / "out"


@pytest.mark.parametrize(("index", "fault"), list(enumerate(FAULTS)))
def test_only_the_faulty_step_is_shown(output_directory, index, fault):
    mistake, right, _ = fault
    report = read_report(output_directory, f"fault{index}")
    line_number = 6 + STEPS.partition(right)[0].count("\n")
    assert mistake in report
    assert {x.strip() for x in report.splitlines() if ".py, line" in x} == {
        f"cost_function_reg.py, line {line_number}:"
    }


@pytest.mark.parametrize(("index", "line"), list(enumerate(LINES_BY_ANSWER.values())))
def test_mistake_without_a_small_repair_gets_a_line(output_directory, index, line):
    assert f"{line}:" in read_report(output_directory, f"answer{index}")


def test_line_of_named_mistake_is_its_place(tmp_path):
    part = submit_changes(tmp_path, WRONG["cost: intercept"][0])["parts"]["cost_reg"]
    assert part["mistake"] == "intercept_penalised"
    assert part["place"] == {"file": "cost_function_reg.py", "line": 8}
