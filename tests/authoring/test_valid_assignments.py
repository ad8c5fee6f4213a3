"""Assignments that `build` must accept, whatever their hidden seed."""

import pytest

from grader.authoring.key_cache import load_current_key
from grader.model.workspace import Workspace
from grader.values.codec import decode
from question_support import create_workspace, define_solution
from support import (
    get_failed_parts,
    read_grades,
    replace_in_file,
    run_batch,
    run_grader,
    run_submit,
    write_class,
    write_files,
)

ARRAYS = "Case(rng.uniform(1, 5, 3)), Case(rng.uniform(1, 5, 8))"
HELPERS = """
import contextlib, io
from effects import emit, halve, notify, reject, save

def halved(x):
    x = x.copy()
    halve(x)
    return x

def printed(x):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        result = emit(x)
    return result, output.getvalue()

def notified(x):
    received = []
    notify(x, received.append)
    return received

def saved(x):
    save(x, "out.txt")
    with open("out.txt") as file:
        assert file.read() == str(len(x))

def rejected(x):
    return reject(x)
"""
EFFECTS = {
    "halve(x)": "x /= 2; return x",
    "emit(x)": "print(len(x))",
    "notify(x, callback)": "callback(len(x)); return 0",
    "save(x, path)": "import pathlib; return pathlib.Path(path).write_text(str(len(x)))",
    "reject(x)": "raise ValueError(x)",
}


def test_build_accepts_side_effects_and_expected_exceptions(tmp_path):
    source = "".join(define_solution(*item) for item in EFFECTS.items())
    files = {"solutions/effects.py": source, "assignment/helpers.py": HELPERS}
    parts = {name: (name, ARRAYS) for name in ("halved", "printed", "notified", "saved")}
    errors = "Case(-1).expecting(ValueError), Case(-2).expecting(ValueError)"
    parts |= {"direct": ("reject", errors), "rejected": ("rejected", errors)}
    parts["hidden"] = ("reject", "")
    hidden = f"hidden_part.hidden_cases(lambda rng: [{errors}])\n"
    root = create_workspace(tmp_path / "course", files, parts, hidden)
    run_grader("build", cwd=root, status=0)
    idle = "".join(define_solution(signature, "return 0") for signature in EFFECTS)
    result = run_submit(write_files(tmp_path / "work", {"effects.py": idle}), cwd=root)
    assert get_failed_parts(result) == set(parts)
    assert "unchecked" not in {part["status"] for part in result["parts"].values()}


@pytest.mark.parametrize(
    "directories", [["solutions"], ["assignment"], ["solutions", "assignment"]]
)
def test_solution_reads_hand_in_file_at_top_level(tmp_path, directories):
    read_rate = "import pathlib\nRATE = float(pathlib.Path('rate.txt').read_text())\n"
    if "assignment" not in directories:  # students have no such file until they write it
        read_rate = f"# BEGIN SOLUTION\n{read_rate}# END SOLUTION\n"
    files = {"solutions/f.py": read_rate + define_solution("f(x)", "return RATE * x")}
    root = create_workspace(tmp_path / "course", files, {"p": ("f", ARRAYS)})
    write_files(root, {f"{name}/rate.txt": str(3 - n) for n, name in enumerate(directories)})
    replace_in_file(root / "config.yaml", "parts:", "hand_in: [rate.txt]\nparts:")
    run_grader("build", cwd=root, status=0)
    work = write_files(tmp_path / "work", {"f.py": files["solutions/f.py"], "rate.txt": "3"})
    assert run_submit(work, cwd=root)["score"] == 1


def test_release_accepts_seed_on_which_two_mistakes_coincide(workspace):
    write_files(workspace, {"solutions/hidden_seed.txt": "e581a855f7d6dfbf09f4d2583315ebac"})
    run_grader("release", cwd=workspace, status=0)


TWO_MISTAKES = """
p_part.generators.clear()
draws = iter([[2.0, 5.0], [2.0]])  # x + 2 and 2 * x coincide on the hidden draw
p_part.cases(lambda rng: [Case(x) for x in next(draws)])

@p_part.mistake
def added(x):
    "You add."
    return x + 2

@p_part.mistake
def doubled(x):
    "You double."
    return 2 * x
"""


def test_mistake_keeps_partial_credit_if_hidden_cases_fit_another_too(tmp_path):
    files = {"solutions/f.py": define_solution("f(x)", "return x**3")}
    root = create_workspace(tmp_path / "course", files, {"p": ("f", "")}, TWO_MISTAKES)
    credit = "points: 4, partial_credit: {added: 1/4, doubled: 1/2}"
    replace_in_file(root / "config.yaml", "points: 1", credit)
    run_grader("build", cwd=root, status=0)
    students = {"a": {"f.py": "def f(x): return x + 2"}, "b": {"f.py": "def f(x): return 2 * x"}}
    run_batch(write_class(tmp_path / "class", students), tmp_path / "out", cwd=root)
    assert [row["p"] for row in read_grades(tmp_path / "out").values()] == ["1", "2"]


# In each part, at least a third of all draws are unusable.
UNLUCKY_PARTS = """
root_part.hidden_cases(lambda rng: [Case(rng.uniform(-1, 1))])
sign_part.hidden_cases(lambda rng: [Case(x) for x in rng.uniform(-1, 1, 2)])
cube_part.hidden_cases(lambda rng: [Case(float(rng.choice([2, 3])))])
guess_part.hidden_cases(lambda rng: [Case([x := int(rng.integers(2, 4))]).expecting([2])])
for id, mistake in [("added", lambda x: x + 2), ("doubled", lambda x: 2 * x)]:
    mistake.__doc__ = id
    cube_part.mistake(mistake, id)
"""


@pytest.mark.parametrize("seed", ["a", "b", "c"])
def test_unusable_hidden_cases_are_drawn_again_reproducibly(tmp_path, seed):
    bodies = {
        "root(x)": "import math; return math.sqrt(x)",
        "sign(x)": "return int(x > 0)",
        "cube(x)": "return x**3",
        "guess(x)": "return [x[0] ** 2 // 2]",
    }
    files = {"solutions/f.py": "".join(define_solution(*item) for item in bodies.items())}
    parts = {name: (name, "") for name in ("sign", "cube")}
    parts |= {"root": ("root", "Case(4), Case(9)"), "guess": ("guess", "Case([4]), Case([6])")}
    root = create_workspace(tmp_path, files, parts, UNLUCKY_PARTS)
    write_files(root, {"solutions/hidden_seed.txt": seed})
    run_grader("build", cwd=root, status=0)
    key = load_current_key(Workspace.load(root), hidden=True)
    arguments = {
        name: [decode(call.arguments[0]) for call in key.get_calls(f"f.{name}", "hidden")]
        for name in parts
    }
    assert (arguments["cube"], arguments["guess"][2:]) == ([3], [[2]])
    assert (len(arguments["root"]), arguments["root"][-1] > 0) == (3, True)
    assert max(arguments["sign"]) > 0
