"""The search for the cell that separates a notebook from its kernel, against running both."""

from hypothesis import given
from hypothesis import strategies as st

from grader.student.notebook_diff import NotebookDiff

COMPUTING_CELLS = [
    "a = 1",
    "a = 2",
    "a = a * 3",
    "b = a + 10",
    "b = 5",
    "def f():\n    return a",
    "def f():\n    return b",
    "answer = f()",
    "answer = a + b",
]
OTHER_CELLS = ["", "import os as a", "a.sort()", "answer.append(_)", "def (", "%time b = a", "!ls"]


def compute_answer(cells):
    namespace = {"a": 0, "b": 0, "f": int, "answer": 0}
    for cell in cells:
        exec(cell, namespace)
    return namespace["answer"]


@given(*[st.lists(st.sampled_from(COMPUTING_CELLS), max_size=8)] * 2)
def test_every_different_answer_has_a_cause(saved_cells, executed_cells):
    cause = NotebookDiff(saved_cells, executed_cells, False).find_divergence(["answer"])
    assert cause or compute_answer(saved_cells) == compute_answer(executed_cells)


@given(*[st.lists(st.sampled_from(COMPUTING_CELLS + OTHER_CELLS), max_size=8)] * 2)
def test_notebook_that_ran_from_top_to_bottom_has_no_cause(cells, other_cells):
    assert not NotebookDiff(cells, cells, False).find_divergence(["answer", "f"])
    diff = NotebookDiff(cells, other_cells, True)
    has_kernel_name = "answer.append(_)" in cells
    assert has_kernel_name or not diff.find_unavailable_input(["answer", "f"])
    cause = diff.find_divergence(["answer", "f"])
    assert not cause or cause.startswith(("Cell ", "You set "))


def test_global_that_only_a_deleted_call_set_is_the_cause():
    cells = ["def fit():\n    global w\n    w = 2", "def predict(x):\n    return w * x"]
    cause = NotebookDiff(cells, [*cells, "fit()"], False).find_divergence(["predict"])
    assert cause.startswith("Cell 1 from the top (run as [1]) sets the global w only when")
