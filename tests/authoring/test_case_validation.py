"""What `build` accepts, rejects and rebuilds."""

import pytest

from grader.migrations.key_file import read_answer_key
from grader.values.codec import decode
from question_support import IMPORTS, create_workspace, define_solution
from support import (
    get_failed_parts,
    replace_in_file,
    run_grader,
    run_submit,
    write_files,
)


def test_edit_in_solutions_subdirectory_rebuilds_key(tmp_path):
    body = "from lib.params import RATE; return RATE * x"
    files = {"solutions/f.py": define_solution("f(x)", body), "solutions/lib/params.py": "RATE = 2"}
    root = create_workspace(tmp_path, files, {"p": ("f", "Case(1), Case(4)")})
    run_grader("build", cwd=root, status=0)
    submission = write_files(root / "work", {"f.py": "def f(x):\n    return 3 * x"})
    assert get_failed_parts(run_submit(submission, cwd=root)) == {"p"}
    replace_in_file(root / "solutions/lib/params.py", "2", "3")
    assert get_failed_parts(run_submit(submission, cwd=root)) == set()


def test_cases_from_global_generators_are_reproducible(tmp_path):
    files = {"solutions/f.py": define_solution("f(x)", "return 2 * x")}
    keys = []
    for name in ("one", "other"):
        root = create_workspace(
            tmp_path / name, files, {"p": ("f", "*map(Case, np.random.rand(2))")}
        )
        run_grader("build", cwd=root, status=0)
        keys.append((root / "assignment/key.json").read_bytes())
    assert keys[0] == keys[1]


ARRAYS = "Case(rng.uniform(1, 5, 3)), Case(rng.uniform(1, 5, 8))"


def test_build_rejects_cases_that_trivial_solutions_pass(tmp_path):
    bodies = {"tiny": "x * 1e-9", "same": "abs(x)", "fixed": "bool(x.min() > 0)"}
    files = {
        f"solutions/{id}.py": define_solution(f"{id}(x)", f"return {b}") for id, b in bodies.items()
    }
    helpers = "".join(
        f"from {id} import {id}\ndef {id}_helper(x):\n    return {id}(x) + 1\n" for id in bodies
    )
    parts = {name: (name, ARRAYS) for id in bodies for name in (id, f"{id}_helper")}
    root = create_workspace(tmp_path, files | {"assignment/helpers.py": helpers}, parts)
    output = run_grader("build", cwd=root, status=1).stdout
    for id, result in {"tiny": "0", "same": "its", "fixed": "a constant"}.items():
        assert f"Part '{id}': a solution that returns {result}" in output
        assert f"Part '{id}_helper': a solution that returns {result}" in output
    assert not (root / "assignment/key.json").exists()


MISTAKE = "@p_part.mistake\ndef other(x, y):\n    'A hint.'\n    return x\n"

HIDDEN = "@p_part.hidden_cases\ndef hidden(rng):\n    yield Case(1.5).expecting(7)\n"


@pytest.mark.parametrize(
    ("body", "part", "extra_source", "message"),
    [
        ("return 2 * x", "f(1)", "", "line 5: TypeError: a Part takes an id and a function"),
        ("return 2 * x", "f, check=accuracy_at_least", "", "accuracy_at_least(0.9)"),
        ("return 2 * x", "f, builds_on=['q']", "", "the Parts themselves"),
        ("return 2 * x", "f, legend={'a': '('}", "", "the pattern for the label 'a'"),
        ("return 2 * x", "f", "p_part.cases([Case(1)])", "a function that takes rng"),
        ("return 2 * x", "f", MISTAKE, "missing 1 required positional argument: 'y'"),
        ("return 2 * x", "f", HIDDEN, "expected 7\n  actual   3"),
        ("return 2 * x", "f, changes=['x']", "", "leaves x as it was in every case"),
        ("x *= 2; return x", "f", "", "Part(changes=[...])"),
        ("return 2 * x", "f, draws=True, legend=True", "", "maps labels to patterns"),
        ("import matplotlib.pyplot as p; p.plot(x); p.pie(x)", "f, draws=True", "", "a pie chart"),
        ("2 * x", "f", "", "returns None in every case"),
        ("return x, 2 * x", "f, output=2", "", "has no output 2. It has: 0, 1."),
        ("return x[:, None] * x", "f, check=up_to_sign(axis=2)", "", "has no axis 2"),
        ("import random; return x * random.random()", "f", "", "If its result is random"),
    ],
)
def test_build_explains_authoring_error(tmp_path, body, part, extra_source, message):
    files = {"solutions/f.py": define_solution("f(x)", body)}
    process = run_grader(
        "build", cwd=create_workspace(tmp_path, files, {"p": (part, ARRAYS)}, extra_source)
    )
    assert process.returncode and message in process.stdout + process.stderr


CHECK = "def callback(actual, expected, x):\n    return abs(actual - {}) < 1e-9\n"

DRAW = "def callback(axes, result, x):\n    axes.plot({})\n"

PICTURE = "p_part.picture('Twice', callback, Case(np.ones(2)))"


@pytest.mark.parametrize(
    ("provided", "part", "extra_source"),
    [
        ("from f import f\n" + CHECK.format("f(x)"), "f, check=callback", ""),
        ("import f as work\n" + CHECK.format("work.f(x)"), "f, check=callback", ""),
        ("from f import f\nTWO = f(1)\n" + CHECK.format("TWO * x"), "f, check=callback", ""),
        ("from f import f\n" + CHECK.format("x * f"), "f, check=callback", ""),
        ("from f import f\n" + DRAW.format("f(x)"), "f", PICTURE),
        ("from f import f\nTWO = f(1)\n" + DRAW.format("TWO * x"), "f", PICTURE),
    ],
)
def test_build_rejects_check_or_picture_that_calls_student_code(
    tmp_path, provided, part, extra_source
):
    files = {
        "solutions/f.py": define_solution("f(x)", "return 2 * x"),
        "assignment/callbacks.py": provided,
    }
    process = run_grader(
        "build", cwd=create_workspace(tmp_path, files, {"p": (part, ARRAYS)}, extra_source)
    )
    assert process.returncode in (1, 2)
    assert (
        "checks and pictures run without that. Call it in a helper"
        in process.stdout + process.stderr
    )


@pytest.mark.parametrize(
    "result", ["range(len(x))", "pd.cut(pd.Series(x), [0, 2, 4, 9], labels=[0, 1, 2])"]
)
def test_build_accepts_numeric_results_without_multiplication(tmp_path, result):
    files = {"solutions/f.py": IMPORTS + define_solution("f(x)", f"return {result}")}
    assert (
        "Verified"
        in run_grader("build", cwd=create_workspace(tmp_path, files, {"p": ("f", ARRAYS)})).stdout
    )


def test_synthesized_arguments_do_not_leak_hidden_values(tmp_path):
    files = {"solutions/f.py": define_solution("f(x, y, none)", "return x + 3 * y + none.sum()")}
    case = "Case(np.array([-4821, -733]), np.array([4821, 733]), np.array([], int))"
    hidden = f"@p_part.hidden_cases\ndef hidden(rng):\n    yield {case}\n"
    run_grader("build", cwd=create_workspace(tmp_path, files, {"p": ("f", "")}, hidden), status=0)
    (call,) = read_answer_key(tmp_path / "assignment/key.json").get_calls("f.f", "public")
    x, y, none = map(decode, call.arguments)
    assert (x.shape, y.shape, none.shape) == ((2,), (2,), (0,))
    assert not {4821, 733} & {*abs(x), *abs(y)}
