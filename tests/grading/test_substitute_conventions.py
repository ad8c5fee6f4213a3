"""A reference substitute is called, and returns its results, like the student's own function."""

from collections import namedtuple

import numpy as np
import pandas as pd
import pytest

from answers import (
    COST,
    PENALTY,
    SHRINK,
    TEXTBOOK,
    define_cost,
    define_function,
    define_predict,
)
from grader.runtime.substitutes import convert_result
from support import build_notebook, read_grades, read_report, run_batch, write_class

SUMMED_COST = f"m * {COST}"
NAMED_TUPLE = "from collections import namedtuple\nResult = namedtuple('Result', 'cost slope')"


def define_caller(call, result=f"J + {PENALTY}, g + {SHRINK}"):
    body = f"m = len(y)\n{call}\nreturn {result}"
    return define_function("cost_function_reg", body, top="from cost_function import cost_function")


def convert_to_notebook(changes):
    texts = (TEXTBOOK | changes).values()
    cells = ["".join(x for x in t.splitlines(True) if not x.startswith("from ")) for t in texts]
    return dict.fromkeys(TEXTBOOK) | {"work.ipynb": build_notebook(*cells)}


OWN_ORDER = define_cost(SUMMED_COST, parameters="X, y, theta")
CALL_IN_OWN_ORDER = "J, g = cost_function(X, y, theta)"
# Each has a wrong cost, which loses 20 points and the admissions model's 5.
WRONG_COSTS = {
    "order": OWN_ORDER | define_caller(CALL_IN_OWN_ORDER),
    "notebook": convert_to_notebook(OWN_ORDER | define_caller(CALL_IN_OWN_ORDER)),
    "keywords": define_cost(SUMMED_COST, parameters="w, X, y, log=False", first="theta = w")
    | define_caller("J, g = cost_function(X=X, y=y, w=theta, log=True)"),
    "column": define_cost(SUMMED_COST, result="np.array([[J]]), grad[:, None]")
    | define_caller("J, g = cost_function(theta, X, y)\nJ, g = J[0, 0], g[:, 0]"),
    "named-tuple": define_cost(SUMMED_COST, result="Result(J, grad)", top=NAMED_TUPLE)
    | define_caller("result = cost_function(theta, X, y)\nJ, g = result.cost, result.slope"),
    "list": define_cost(SUMMED_COST, result="[J, grad]")
    | define_caller(
        f"pair = cost_function(theta, X, y)\npair[0] += {PENALTY}\npair[1] += {SHRINK}", "pair"
    ),
}
OTHERS = {
    "stub-order-in-caller": OWN_ORDER | define_caller("J, g = cost_function(theta, X, y)"),
    "swapped": define_cost(SUMMED_COST, result="grad, J")
    | define_caller("g, J = cost_function(theta, X, y)"),
    "only-cost": define_cost(SUMMED_COST, result="J")
    | define_caller("J = cost_function(theta, X, y)", f"J + {PENALTY}"),
    "sigmoid-keyword": define_function("sigmoid", "return 1 / (1 + np.exp(x))", parameters="x")
    | define_cost(h="sigmoid(x=X @ theta)")
    | define_predict("sigmoid(x=X @ theta) >= 0.5"),
    "own-fault": OWN_ORDER | define_caller(CALL_IN_OWN_ORDER, f"J - {PENALTY}, g + {SHRINK}"),
}


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("conventions")
    students = {name: TEXTBOOK | files for name, files in (WRONG_COSTS | OTHERS).items()}
    run_batch(write_class(directory / "class", students), directory / "out")
    return directory / "out"


def test_right_caller_keeps_its_points(output_directory):
    scores = {name: float(row["score"]) for name, row in read_grades(output_directory).items()}
    assert scores == dict.fromkeys(WRONG_COSTS, 75) | {
        "stub-order-in-caller": 70,
        "swapped": 55,
        "only-cost": 35,
        "sigmoid-keyword": 85,
        "own-fault": 60,
    }


def test_wrong_caller_is_told_its_own_mistake(output_directory):
    assert "penalty subtracted" in read_report(output_directory, "own-fault")
    assert "leaves out the result for Regularized" in read_report(output_directory, "only-cost")
    for name in ("own-fault", "only-cost"):
        assert "stops with" not in read_report(output_directory, name)


Pair = namedtuple("Pair", "first second")
VECTOR = np.array([1.0, 0.0])


@pytest.mark.quick
@pytest.mark.parametrize(
    ("value", "template", "expected"),
    [
        (VECTOR, [5, 6], [1, 0]),
        (VECTOR / 2, [5, 6], [0.5, 0.0]),
        (VECTOR, np.array([False, False]), np.array([True, False])),
        (VECTOR, np.zeros((2, 1)), VECTOR[:, None]),
        (VECTOR, pd.Series([5.0, 6.0], [7, 8]), pd.Series(VECTOR, [7, 8])),
        (VECTOR, np.zeros(3), VECTOR),
        (VECTOR, None, VECTOR),
        (2.5, np.zeros(1), np.array([2.5])),
        (["a"], ("b",), ("a",)),
        ({"w": VECTOR}, {"w": [0.0, 0.0]}, {"w": [1.0, 0.0]}),
        ((2.5, VECTOR), Pair(np.zeros(2), 0.0), Pair(VECTOR, 2.5)),
        ((2.5, VECTOR), np.zeros(2), VECTOR),
        ((2.5, VECTOR), (0.0, None), (2.5, VECTOR)),
        ((2.5, VECTOR), (0.0, np.zeros(2), "extra"), (2.5, VECTOR, "extra")),
        ((2.5, VECTOR), {"cost": 0.0, "slope": np.zeros(2)}, {"cost": 2.5, "slope": VECTOR}),
    ],
)
def test_result_takes_structure_but_no_value_of_template(value, template, expected):
    assert repr(convert_result(value, template)) == repr(expected)
