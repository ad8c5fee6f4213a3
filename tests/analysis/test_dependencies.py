"""Slices of a notebook, and dependencies across modules."""

import ast

import pytest

from grader.analysis.dependencies import analyze_statements
from grader.analysis.program import Program
from grader.analysis.slicing import slice_script
from grader.analysis.statements import parse_cell

pytestmark = pytest.mark.quick


def slice_notebook(source, **options):
    nodes = [(node, "cell") for node in parse_cell(source, "cell")[0]]
    statements = slice_script(analyze_statements(nodes, {"helpers"}), "f", {"f"}, **options)
    return [ast.unparse(statement.node) for statement in statements]


@pytest.mark.parametrize(
    ("setup", "statement", "is_needed"),
    [
        ("x = {}", "x[1] = 2", True),
        ("x = A()", "x.size = 2", True),
        ("x = []", "x.sort()", True),
        ("x = []", "[x.append(n) for n in range(2)]", True),
        ("from helpers import x", "x.sort()", True),
        ("import helpers as x", "x.configure()", True),
        ("x = load()", "x.hist()", False),
        ("x = []", "y = x.copy()", False),
        ("import numpy as x", "y = x.append(a, b)", False),
        ("from matplotlib import pyplot as x", "x.figure()", False),
    ],
)
def test_script_and_program_slices_agree_on_mutation(setup, statement, is_needed):
    source = f"{setup}\n{statement}\nf = lambda: x"
    expected = source.split("\n") if is_needed else [setup, "f = lambda: x"]
    assert slice_notebook(source) == expected
    program = Program({"main.py": source, "helpers.py": ""})
    assert program.slice_sources([("main", "f")])["main.py"].split("\n")[1:] == expected


def test_script_slice_omits_later_rebinding_except_in_a_history():
    source = "x = 1\nf = lambda: x\nx = 2\nf = f()"
    assert slice_notebook(source) == ["x = 1", "f = lambda: x"]
    assert slice_notebook(source, is_history=True) == ["x = 1", "f = lambda: x", "x = 2"]


def test_script_slice_follows_type_parameter_bounds():
    assert slice_notebook("B = int\nunused = 1\ndef f[T: B](x): pass")[:-1] == ["B = int"]


PACKAGE = {
    "course/activations.py": "def relu(x): return x\ndef tanh(x): return x",
    "course/layers/__init__.py": "from .dense import dense",
    "course/layers/dense.py": (
        "from .. import activations\ndef dense(x): return activations.relu(x)\ndef unused(): pass"
    ),
}


@pytest.mark.parametrize(
    "source",
    [
        "from course.layers import dense\ndef f(): return dense(1)",
        "lazy from course.layers.dense import dense as d\ndef f(): return d(1)",
        "import course.layers\ndef f(): return course.layers.dense(1)",
        "from course import layers\ndef f(): return layers.dense(1)",
        "from course.layers import *\ndef f(): return dense(1)",
        "def f():\n    from course.layers import dense\n    return dense(1)",
    ],
)
def test_program_follows_relative_imports_and_reexports(source):
    program = Program(PACKAGE | {"main.py": source})
    dependencies = program.find_dependencies([("main", "f")])
    assert {("course.layers.dense", "dense"), ("course.activations", "relu")} <= dependencies
    sliced = "".join(program.slice_sources([("main", "f")]).values())
    assert "def relu" in sliced
    assert "tanh" not in sliced
    assert "unused" not in sliced
    stop_at = {("course.layers.dense", "dense")}
    assert ("course.activations", "relu") not in program.find_dependencies([("main", "f")], stop_at)


@pytest.mark.parametrize(
    ("rebinding", "is_temporary"),
    [
        ("saved = {'f': f}\nif True:\n    f = abs\n    shown = g()\n    f = saved['f']", True),
        ("saved = {}\nsaved['f'] = f\nf = lambda: g\nf = saved['f']", True),
        ("saved = f, g\nf = lambda: g\nf, g = saved", True),
        ("a: object = f\nb = c = a\nf = lambda: g\nf = c", True),
        ("state.f = f\nwhile not g():\n    f = abs\nelse:\n    f = state.f", True),
        ("for f in (abs, f):\n    shown = g()", True),
        ("saved = [f, g]\nf = saved[1]", False),
        ("saved = [f]\nsaved = [g]\nf = saved[0]", False),
        ("saved = f\nf = lambda: saved() + g()", False),
    ],
)
def test_restored_function_does_not_depend_on_its_temporary_binding(rebinding, is_temporary):
    program = Program({"main.py": f"def f(): return 1\ndef g(): return f()\n{rebinding}"})
    assert (("main", "g") not in program.find_dependencies([("main", "f")])) == is_temporary
