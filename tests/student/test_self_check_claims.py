"""A self-check claims only what it checked, and never shows a graded variable's answer."""

import json
import re
import subprocess
import sys
import zipfile

import pytest

from answers import TEXTBOOK
from authoring_support import append_text, release_handout
from question_support import create_workspace, define_solution
from sandbox_support import deny_syscall
from support import (
    GRADER,
    build_notebook,
    linux_only,
    read_grades,
    replace_in_file,
    run_batch,
    run_command,
    run_grader,
    run_submit,
    write_class,
    write_files,
)

VARIABLES = "count = 7351\ncity = 'Tromso'\nweights = {'first': [2.5, 6.125]}\nsecret = 105\n"
HELPERS = "import quiz\n" + "".join(
    f"def get_{name}(): return quiz.{name}\n" for name in ("count", "city", "weights", "secret")
)
HIDDEN_CASES = """
secret_part = Part('secret', get_secret)
secret_part.hidden_cases(lambda rng: [Case()])
total_part = Part('total', total)
total_part.hidden_cases(lambda rng: [Case(rng.random(4)), Case(rng.random(5))])
"""
FUNCTIONS = {
    "total.py": "def total(x): return x.sum()",
    "double.py": "from total import total\ndef double(x): return 2 * total(x)",
    "year.py": "def year(): return 1789",
}


@pytest.fixture(scope="module")
def handout(tmp_path_factory):
    """The parts `secret` and `total` have only hidden cases, and `double` depends on `total`."""
    files = {
        "solutions/quiz.py": f"# BEGIN SOLUTION\n{VARIABLES}# END SOLUTION\n",
        "solutions/total.py": define_solution("total(x)", "return x.sum()"),
        "solutions/double.py": "from total import total\n"
        + define_solution("double(x)", "return 2 * total(x)"),
        "solutions/year.py": define_solution("year()", "return 1789"),
        "assignment/replies.py": HELPERS,
    }
    parts = {name: (f"get_{name}", "Case()") for name in ("count", "city", "weights")}
    parts |= {"year": ("year", "Case()")}
    parts |= {"double": ("double", "Case(rng.random(3)), Case(rng.random(6))")}
    root = create_workspace(tmp_path_factory.mktemp("course"), files, parts, HIDDEN_CASES)
    hidden_parts = (
        "parts:\n  - {id: secret, name: Secret, points: 5}\n"
        "  - {id: total, name: Total, points: 6, scoring: per_case, "
        "partial_credit: {changes_input: 1/2}}\n"
    )
    replace_in_file(root / "config.yaml", "parts:\n", hidden_parts)
    run_grader("release", cwd=root, status=0)
    zipfile.ZipFile(root / "handout.zip").extractall(home := tmp_path_factory.mktemp("home"))
    test_file = "from grader.testing import part_tests\ntest_part = part_tests(__file__)"
    return write_files(home, {"assignment/test_parts.py": test_file})


def write_answers(handout, changes):
    write_files(handout / "assignment", FUNCTIONS | {"quiz.py": VARIABLES} | changes)


def test_hidden_only_part_is_unchecked_in_every_output(handout, tmp_path):
    write_answers(handout, {"quiz.py": VARIABLES.replace("105", "-999")})
    page_path = tmp_path / "report.html"
    text = run_grader("submit", "--html", page_path, cwd=handout, status=4).stdout
    assert "Secret |   - /   5 | not checked" in text
    assert "  5 /   5 | so far; 11 more not checked" in text
    assert "Every part passes" not in text
    assert "Only grading can check Secret and Total." in text
    page = page_path.read_text("utf-8")
    assert not re.search(r"\d / (6|16)\b", page)
    assert (page.count("\N{EN DASH} / 5"), "11 more not checked" in page) == (2, True)

    result = run_submit(cwd=handout, status=4)
    secret = result["parts"]["secret"]
    assert (result["score"], result["max_score"]) == (5, 5)
    assert (secret["status"], secret["score"], secret["max_score"]) == ("unchecked", None, 5)
    assert "passes" not in run_grader("submit", "--part", "secret", cwd=handout, status=4).stdout
    tests = run_command([sys.executable, "-m", "pytest", "assignment"], handout, status=0)
    assert "5 passed, 2 skipped" in tests.stdout


def test_watch_reports_unchecked_part(handout):
    write_answers(handout, {})
    command = [*GRADER, "submit", "--watch", "--json"]
    with subprocess.Popen(command, cwd=handout, stdout=subprocess.PIPE) as process:
        try:
            result = json.loads(process.stdout.readline())
        finally:
            process.terminate()
    assert (result["max_score"], result["parts"][0]["status"]) == (5, "unchecked")


def test_hidden_only_part_earns_no_partial_credit(handout):
    write_answers(handout, {"total.py": "def total(x):\n    x[:] = 0\n    return -999"})
    part = run_submit("--part", "total", cwd=handout, status=1)["parts"]["total"]
    assert (part["mistake"], part["score"]) == ("changes_input", 0)


def test_unchecked_dependency_does_not_block(handout):
    write_answers(handout, {"double.py": FUNCTIONS["double.py"].replace("2 *", "3 *")})
    assert "Fix Total" not in run_submit(cwd=handout, status=1)["parts"]["double"]["feedback"]


@pytest.mark.parametrize(
    ("variables", "year"),
    [
        ("count = 7350\ncity = 'Oslo'\nweights = {'first': [5, 12.25]}", "1788"),
        ("count = [1, 2]\ncity = 3\nweights = {}", "-1789 / 2"),
    ],
)
def test_fixed_answer_is_not_shown(handout, tmp_path, variables, year):
    write_answers(handout, {"quiz.py": variables, "year.py": f"def year(): return {year}"})
    page_path = tmp_path / "report.html"
    result = run_submit("--html", page_path, cwd=handout, status=1)
    for id in ("count", "city", "weights", "year"):
        part = result["parts"][id]
        assert re.fullmatch(r"Your answer is wrong\.\n  actual .*", part["feedback"])
        assert (part["status"], part["place"]) == ("failed", None)
    assert not re.search(r"7351|Tromso|6\.125|1789", page_path.read_text("utf-8"))


# Top-level code, a statement that sigmoid runs, and an expression that is 0 only after it.
SHARED_STATE = {
    "global": ("", "global LIMIT; LIMIT = 0", "LIMIT"),
    "dict": ("state = {}", "state['limit'] = 0", "state['limit']"),
    "array": ("limit = np.ones(1)", "limit[0] = 0", "limit[0]"),
    "attribute": ("class State: pass\nstate = State()", "state.limit = 0", "state.limit"),
    "class": ("class State: limit = 1", "State.limit = 0", "State.limit"),
    "function": ("def note(): pass", "note.limit = 0", "note.limit"),
}


def test_function_does_not_pass_through_state_that_another_part_leaves(tmp_path):
    students = {}
    for name, (setup, statement, expression) in SHARED_STATE.items():
        students[name] = TEXTBOOK | {
            "shared.py": f"import numpy as np\n{setup}\ndef write():\n    {statement}\n"
            f"def read():\n    return {expression}",
            "sigmoid.py": "import numpy as np, shared\n"
            "def sigmoid(z):\n    shared.write()\n    return 1 / (1 + np.exp(-z))",
            "predict.py": "import shared\ndef predict(theta, X):\n"
            "    return X @ theta >= 99 * shared.read()",
        }
    cells = [
        "import numpy as np",
        "def sigmoid(z):\n    global LIMIT\n    LIMIT = 0\n    return 1 / (1 + np.exp(-z))",
        "def predict(theta, X):\n    return X @ theta >= LIMIT",
    ]
    students["notebook"] = {"work.ipynb": build_notebook(*cells)}
    students["called in a cell"] = {"work.ipynb": build_notebook(*cells, "sigmoid(0)")}
    source = write_class(tmp_path / "class", students)
    run_batch(source, tmp_path / "out")
    grades = read_grades(tmp_path / "out")
    assert {row["sigmoid"] for row in grades.values()} == {"5"}
    assert [name for name, row in grades.items() if row["predict"] != "0"] == ["called in a cell"]
    for name in ("global", "notebook", "called in a cell"):
        for arguments in ([], ["--part", "predict"]):
            score = run_submit(source / name, *arguments)["parts"]["predict"]["score"]
            assert str(score) == grades[name]["predict"]


@linux_only
@pytest.mark.parametrize("prefix", [[], deny_syscall("EINVAL", "prctl", "s.Arg(0, s.EQ, 21)")])
def test_absolute_path_fails_with_and_without_sandbox(tmp_path, prefix):
    """The second prefix hides seccomp, which leaves the code unconfined, as on macOS."""
    write_files(tmp_path, {"outside/one.txt": "1"})
    load = f"np.loadtxt(os.path.join({str(tmp_path / 'outside')!r}, 'one.txt'))"
    sigmoid = f"import os, numpy as np\ndef sigmoid(z):\n    return {load} / (1 + np.exp(-z))"
    work = write_files(tmp_path / "work", TEXTBOOK | {"sigmoid.py": sigmoid})
    command = [*prefix, *GRADER, "submit", work, "--json", "--part=sigmoid", "--part=plot_data"]
    plot, part = json.loads(run_command(command, status=1).stdout)["parts"]
    assert (plot["status"], part["status"]) == ("passed", "error")
    assert "rule of grading" in part["feedback"]


def test_self_check_names_what_grading_will_not_have(workspace, tmp_path):
    home = write_files(tmp_path / "home", release_handout(workspace))
    imports = "import dateutil, json, playwright, not_installed\n"
    write_files(home / "assignment", TEXTBOOK | {"extra.py": imports})
    (note,) = run_submit("--part=sigmoid", cwd=home)["notes"]
    assert note.startswith("Your code imports playwright, which this assignment does not list.")

    append_text(home / "data/ex2data1.txt", "1,2,0\n")
    text = run_grader("submit", "--part=sigmoid", cwd=home).stdout
    assert text.startswith("You have changed data/ex2data1.txt.")
