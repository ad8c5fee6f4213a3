"""`forbid` detects every route to a forbidden name, and has no false positives."""

import pytest

from support import (
    read_grades,
    read_report,
    replace_in_file,
    run_batch,
    run_grader,
    run_submit,
    write_class,
    write_files,
)

CONFIG = """
title: Forbidden names
parts:
  - id: solve
    name: Solve
    points: 1
    forbid: [scipy, numpy.linalg.solve, numpy.cumsum, sorted, list.sort, heapq, loops,
      pandas.Series.median]
  - {id: scale, name: Scale, points: 1}
"""
SOLUTION = """import numpy as np


def scale(A):
    # BEGIN SOLUTION
    return 2 * A
    # END SOLUTION


def solve(A, b):
    for size in A.shape:
        assert size == len(b)
    # BEGIN SOLUTION
    return np.linalg.inv(scale(A)) @ b * 2
    # END SOLUTION
"""
CASES = """
import numpy as np
from grader.authoring import Case, Part
from algebra import scale, solve

scaling, solving = Part("scale", scale), Part("solve", solve)

@scaling.cases
def matrices(rng):
    yield Case(rng.normal(size=(2, 2)))

@solving.cases
def systems(rng):
    for n in (2, 3):
        yield Case(rng.normal(size=(n, n)) + 4 * np.eye(n), rng.normal(size=n))
"""
RIGHT = "return np.linalg.inv(A) @ b"
# top-level lines, the body of solve
VIOLATING = {
    "by its name": ("", "return np.linalg.solve(A, b)"),
    "imported as": ("from numpy.linalg import solve as s", "return s(A, b)"),
    "imported inside": ("", "from numpy import linalg as la\n    return la.solve(A, b)"),
    "aliased": ("go = np.linalg.solve", "return go(A, b)"),
    "by getattr": ("", "return getattr(np.linalg, 'sol' + 've')(A, b)"),
    "by a computed name": ("", "return getattr(np.linalg, 'evlos'[::-1])(A, b)"),
    "evaluated": ("", "return eval('np.linalg.solve(A, b)')"),
    "in a helper": ("def go(A, b):\n    return np.linalg.solve(A, b)", "return go(A, b)"),
    "in another file": ("from tools import go", "return go(A, b)"),
    "as a default": ("def go(A, b, f=np.linalg.solve):\n    return f(A, b)", "return go(A, b)"),
    "a module": ("import scipy.linalg", "return scipy.linalg.solve(A, b)"),
    "from a module": ("from scipy.linalg import inv", "return inv(A) @ b"),
    "a ufunc of a module": ("from scipy.special import *", f"expit(b)\n    {RIGHT}"),
    "a ufunc by a computed name": (
        "from scipy.special import __dict__ as names",
        f"names.get('tipxe'[::-1])(b)\n    {RIGHT}",
    ),
    "by importlib": (
        "import importlib",
        "return importlib.import_module('scipy.linalg').solve(A, b)",
    ),
    "a module in C": ("from heapq import heapify", f"heapify([2, 1])\n    {RIGHT}"),
    "a builtin": ("", f"sorted(b)\n    {RIGHT}"),
    "a builtin as an argument": ("", f"list(map(sorted, A))\n    {RIGHT}"),
    "a method": ("", f"[2, 1].sort()\n    {RIGHT}"),
    "a method of arrays": ("", f"b.cumsum()\n    {RIGHT}"),
    "a decorated method": ("import pandas", f"pandas.Series(b).dropna().median()\n    {RIGHT}"),
    "for": ("", f"for _ in b: pass\n    {RIGHT}"),
    "while": ("", f"while False: pass\n    {RIGHT}"),
    "comprehension": ("", "return [row @ b for row in np.linalg.inv(A)]"),
    "generator": ("", f"sum(x for x in b)\n    {RIGHT}"),
    "an evaluated loop": ("", f"eval('[x for x in range(3)]')\n    {RIGHT}"),
}
COMPLIANT = {
    "plain": ("", RIGHT),
    "comment": ("", f"# np.linalg.solve, for x in sorted(b)\n    'scipy'\n    {RIGHT}"),
    "variables": ("scipy = 1", "sorted = np.linalg.inv(A) * scipy\n    return sorted @ b"),
    "own function": ("def sorted(x):\n    return x", "return np.linalg.inv(A) @ sorted(b)"),
    "unused import": ("import scipy.linalg\nfrom numpy.linalg import solve as s", RIGHT),
    "inside a library": ("", "return np.linalg.tensorsolve(A, b)"),
    "sorting in a library": ("import statistics", f"statistics.median(b)\n    {RIGHT}"),
    "the same decorator": ("import pandas", f"pandas.Series(b).dropna().mean()\n    {RIGHT}"),
    "top-level code": ("for x in sorted([2, 1]):\n    np.linalg.solve(np.eye(2), [x, x])", RIGHT),
    "an unused function": ("def check(A, b):\n    return np.linalg.solve(A, b)", RIGHT),
    "a loop in another part": ("", "return np.linalg.inv(scale(A)) @ b * 2"),
    "the given loop": ("", f"for size in A.shape:\n        assert size == len(b)\n    {RIGHT}"),
}


def build_submission(preamble, body):
    text = f"import numpy as np\n{preamble}\ndef solve(A, b):\n    {body}\n"
    text += "def scale(A):\n    return np.array([2 * row for row in A])\n"
    return {"algebra.py": text, "tools.py": "from numpy.linalg import solve as go"}


@pytest.fixture
def algebra_workspace(tmp_path):
    files = {"config.yaml": CONFIG, "solutions/algebra.py": SOLUTION, "solutions/cases.py": CASES}
    return write_files(tmp_path / "workspace", files)


def test_only_violations_fail_the_part(algebra_workspace, tmp_path):
    run_grader("build", cwd=algebra_workspace, status=0)
    students = {name: build_submission(*lines) for name, lines in (VIOLATING | COMPLIANT).items()}
    run_batch(write_class(tmp_path / "class", students), tmp_path / "out", cwd=algebra_workspace)
    actual = {
        name: (row["solve"], row["scale"]) for name, row in read_grades(tmp_path / "out").items()
    }
    assert actual == dict.fromkeys(VIOLATING, ("0", "1")) | dict.fromkeys(COMPLIANT, ("1", "1"))
    for name in VIOLATING:
        assert "must be written without" in read_report(tmp_path / "out", name), name


def test_library_first_imported_during_the_call_is_detected(algebra_workspace, tmp_path):
    """Nothing that is forbidden has been loaded when the only call starts."""
    setting = "forbid: [colorsys, scipy.linalg.norm]"
    replace_in_file(
        algebra_workspace / "config.yaml",
        "name: Scale, points: 1",
        f"name: Scale, points: 1, {setting}",
    )
    run_grader("build", cwd=algebra_workspace, status=0)
    dynamic_import = "__import__('sci' + 'py.linalg').linalg"
    bodies = {
        "module": ("import colorsys\n    colorsys.rgb_to_hsv(0, 0, 0)", 0),
        "function": (f"{dynamic_import}.norm(A)", 0),
        "another function": (f"{dynamic_import}.inv(A)", 1),
        "another module": ("import graphlib\n    graphlib.TopologicalSorter()", 1),
    }
    for name, (body, points) in bodies.items():
        files = {"algebra.py": f"def scale(A):\n    {body}\n    return 2 * A"}
        actual = run_submit(
            write_files(tmp_path / name, files), "--part", "scale", cwd=algebra_workspace
        )
        assert actual["score"] == points, name


def test_violation_reports_its_line(algebra_workspace, tmp_path):
    files = build_submission(*VIOLATING["in a helper"])
    part = run_submit(write_files(tmp_path / "work", files), cwd=algebra_workspace)["parts"][
        "solve"
    ]
    assert (part["mistake"], part["place"]) == ("forbidden", {"file": "algebra.py", "line": 3})
    assert "without numpy.linalg.solve" in part["feedback"]


def test_alias_of_a_forbidden_function_is_a_violation(algebra_workspace, tmp_path):
    files = {"algebra.py": "import numpy\nfrom numpy.linalg import solve\n"}
    part = run_submit(write_files(tmp_path / "work", files), cwd=algebra_workspace)["parts"][
        "solve"
    ]
    assert (part["mistake"], part["place"]) == ("forbidden", {"file": "algebra.py", "line": 2})


def test_forbidden_builtin_is_detected_in_a_module_of_the_same_name(algebra_workspace, tmp_path):
    (algebra_workspace / "solutions/algebra.py").rename(algebra_workspace / "solutions/sorted.py")
    replace_in_file(algebra_workspace / "solutions/cases.py", "from algebra", "from sorted")
    for name, (lines, score) in {"a": (VIOLATING["a builtin"], 1), "b": (("", RIGHT), 2)}.items():
        files = {"sorted.py": build_submission(*lines)["algebra.py"]}
        assert (
            run_submit(write_files(tmp_path / name, files), cwd=algebra_workspace)["score"] == score
        )


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("np.sort", "numpy.sort"),
        ("sort", "list.sort"),
        ("loop", "loops"),
        ("numpy.slove", "not exist"),
    ],
)
def test_build_rejects_an_unresolvable_name(algebra_workspace, name, message):
    replace_in_file(algebra_workspace / "config.yaml", "heapq", name)
    assert message in run_grader("build", cwd=algebra_workspace, status=2).stderr
