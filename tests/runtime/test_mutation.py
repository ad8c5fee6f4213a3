"""Mutation operators, the execution budget, and the block on side effects."""

import ast
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.runtime.mutation.budget import BudgetExceeded, ExecutionBudget
from grader.runtime.mutation.operators import MUTATION_OPERATORS
from grader.runtime.mutation.scope import MutationScope
from grader.runtime.mutation.sites import apply_replacements, find_sites
from grader.runtime.sources import SourceRegistry
from support import run_command, write_files

EXPRESSIONS = st.recursive(
    st.sampled_from(["a", "b", "1", "0.5", "None", "a.T", "[]"]),
    lambda operands: st.builds(
        str.format,
        st.sampled_from(
            ["({} + {})", "({} < {})", "max({}, {})", "a[{}:{}]", "(-{} or {})", "[{} for b in {}]"]
        ),
        operands,
        operands,
    ),
    max_leaves=3,
)
UNBOUNDED_BODIES = {
    "one-line loop": "while True: pass",
    "comprehension": "[0 for _ in itertools.count()]",
    "bare except": "while True:\n  try:\n   while True: pass\n  except:\n   pass",
    "suppressed library loop": (
        "while True:\n  with contextlib.suppress(BaseException):\n   sum(map(copy.copy, ones))"
    ),
    "loop within a library": "sum(map(copy.copy, ones))",
    "doubling list": "items = [0]\n for _ in range(25):\n  items += items",
    "squaring integer": "n = 3\n for _ in range(22):\n  n *= n",
}


def compile_with_budget(tmp_path, body):
    """Return a function with `body` (indented by one space), and a budget that traces it."""
    source = f"import contextlib, copy, itertools\nones = itertools.repeat(1)\ndef f():\n {body}"
    sources, namespace = SourceRegistry(str(tmp_path)), {}
    exec(compile(source, sources.add_source("work.py", source), "exec"), namespace)
    budget = ExecutionBudget(sources, max_lines=500, max_value_bytes=10_000, max_library_calls=500)
    return namespace["f"], budget


@pytest.mark.quick
@pytest.mark.parametrize("name", UNBOUNDED_BODIES)
def test_budget_aborts_unbounded_code(tmp_path, name):
    function, budget = compile_with_budget(tmp_path, UNBOUNDED_BODIES[name])
    with pytest.raises(BudgetExceeded), budget:
        function()


@pytest.mark.quick
def test_budget_counts_lines_and_library_calls(tmp_path):
    function, budget = compile_with_budget(tmp_path, "for n in range(10):\n  copy.copy(n)")
    with budget:
        function()
    assert (budget.line_count, budget.library_call_count) == (21, 10)


@pytest.mark.parametrize(
    ("statement", "is_blocked"),
    [
        ("open('scratch.txt', 'w').close()", False),
        ("open('../outside.txt', 'w')", True),
        ("os.remove('../outside.txt')", True),
    ],
)
def test_unconfined_mutant_can_change_only_scratch_files(tmp_path, statement, is_blocked):
    write_files(tmp_path, {"outside.txt": "unchanged", "scratch/scratch.txt": ""})
    setup = "import os; from grader.runtime.mutation.side_effects import block_side_effects"
    command = [sys.executable, "-c", f"{setup}; block_side_effects(); {statement}"]
    process = run_command(command, cwd=tmp_path / "scratch", status=int(is_blocked))
    assert ("PermissionError: A mutant may not" in process.stderr) == is_blocked
    assert (tmp_path / "outside.txt").read_text() == "unchanged"


@pytest.mark.quick
@given(EXPRESSIONS)
def test_every_mutation_is_reverted(expression):
    tree = ast.parse(f"def f(a, b):\n  for a in b:\n    b = {expression}\n    break\n  return b")
    function, original = tree.body[0], ast.dump(tree)
    scope = MutationScope(function, function, [lambda: None])
    for site in find_sites(function):
        for _, operator in MUTATION_OPERATORS:
            for mutation in list(operator(site, scope))[:1]:
                with apply_replacements(mutation.replacements):
                    pass
    assert ast.dump(tree) == original
