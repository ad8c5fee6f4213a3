"""Fault localization through the real commands."""

import ast
from contextlib import closing, suppress
from itertools import pairwise

import psutil
import pytest

import answers
from grader.authoring.key_cache import load_current_key
from grader.grading.grader import Grader
from grader.model.workspace import Workspace
from grader.sandbox.plan import build_execution_plan
from grader.sandbox.pool import SandboxPool, SandboxSession
from grader.sandbox.protection import detect_protection
from grader.submissions.discovery import discover_submission
from grader.submissions.files import SubmissionFiles
from grader.values.codec import decode
from support import (
    build_notebook,
    get_failed_parts,
    read_report,
    read_scores,
    replace_in_file,
    run_batch,
    run_grader,
    run_submit,
    wait_until,
    write_files,
)

SOLUTION = '''\
def position(x, items):
    """Return how many of the sorted items are less than x."""
    # BEGIN SOLUTION
    return len([item for item in items if item < x])
    # END SOLUTION


def total(items):
    result = 0
    # BEGIN SOLUTION
    for item in items:
        result += item
    # END SOLUTION
    return result


def spread(items):
    # BEGIN SOLUTION
    centre = total(items) / len(items)
    return total([abs(item - centre) for item in items])
    # END SOLUTION


def term(n):
    # BEGIN SOLUTION
    return n if n < 2 else term(n - 1) + term(n - 2)
    # END SOLUTION


class Account:
    def __init__(self):
        # BEGIN SOLUTION
        self.balance = 0
        # END SOLUTION

    def pay(self, amount):
        # BEGIN SOLUTION
        self.balance -= amount
        # END SOLUTION
'''
CASES = """\
import helpers
import work
from grader.authoring import Case, Part

position, total = Part("position", work.position), Part("total", work.total)
spread, term = Part("spread", work.spread), Part("term", work.term)
account = Part("account", helpers.get_final_balance)

@position.cases
def generate_positions(rng):
    return [Case(x, [1, 5, 9]) for x in (0, 3, 5, 7, 9, 12)] + [Case(4, [])]

@total.cases
@spread.cases
@account.cases
def generate_lists(rng):
    return [Case(items) for items in ([3, 8], [2, 7, 4, 11], [6, 1, 9, 14, 5], [7])]

@term.cases
def generate_numbers(rng):
    return [Case(n) for n in (0, 1, 5, 9)]
"""
HELPERS = """\
from work import Account

def get_final_balance(amounts):
    account = Account()
    for amount in amounts:
        account.pay(amount)
    return account.balance
"""
CONFIG = """\
title: Lists
provided: [helpers.py]
parts:
  - {id: position, name: Position, points: 1}
  - {id: total, name: Total, points: 1, forbid: [sum]}
  - {id: spread, name: Spread, points: 1}
  - {id: term, name: Term, points: 1}
  - {id: account, name: Account, points: 1}
"""
HEADING = "makes your result right in every public case"


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    files = {"solutions/work.py": SOLUTION, "solutions/cases.py": CASES, "config.yaml": CONFIG}
    directory = write_files(
        tmp_path_factory.mktemp("lists"), files | {"assignment/helpers.py": HELPERS}
    )
    run_grader("build", cwd=directory, status=0)
    return directory


def complete_source(answer):
    """Append the other reference definitions to `answer`, which keeps its line numbers."""
    defined = {getattr(node, "name", "") for node in ast.parse(answer).body}
    others = [ast.unparse(node) for node in ast.parse(SOLUTION).body if node.name not in defined]
    return "\n".join([answer, *others, ""])


def grade_part(course, tmp_path, answer, part_id):
    submission = write_files(tmp_path / "work", {"work.py": complete_source(answer)})
    return run_submit(submission, cwd=course)["parts"][part_id]


def get_underlined_expressions(part):
    lines = part["feedback"].partition(HEADING)[2].split("\n")
    return [
        source[carets.index("^") : len(carets)]
        for source, carets in pairwise(lines)
        if "^" in carets
    ]


# Each has the part's id, the faulty source, its line, and the underlined expressions.
FAULTS = {
    "comparison after multibyte characters": (
        "position",
        "def position(é, items):\n    for i, item in enumerate(items):\n"
        "        if 'é' and é < item:\n            return i\n    return len(items)",
        3,
        ["é < item"],
    ),
    "helper function": (
        "spread",
        "def gap(a, b):\n    return abs(a + b)\ndef spread(items):\n"
        "    return total([gap(item, total(items) / len(items)) for item in items])",
        2,
        ["a + b"],
    ),
    "method with super and name mangling": (
        "account",
        "class Base:\n    def __init__(self):\n        self.balance = 0\nclass Account(Base):\n"
        "    def __init__(self):\n        super().__init__()\n        self.__paid = []\n"
        "    def pay(self, amount):\n        self.balance -= min(amount, 0)\n"
        "        self.__paid.append(super().__hash__())",
        9,
        ["min"],
    ),
    "functools cache": (
        "term",
        "import functools\n@functools.cache\ndef term(n):\n"
        "    return n if n < 2 else term(n - 1) * term(n - 2)",
        4,
        ["term(n - 1) * term(n - 2)"],
    ),
    "memoization in a global": (
        "term",
        "known = {0: 0, 1: 1}\ndef term(n):\n    if n not in known:\n"
        "        known[n] = term(n - 1) * term(n - 2)\n    return known[n]",
        4,
        ["term(n - 1) * term(n - 2)"],
    ),
    "closure over a later variable": (
        "spread",
        "def spread(items):\n    def gap(item):\n        return abs(item - n)\n    n = len(items)\n"
        "    centre = total(items) / n\n    return total([gap(item) for item in items])",
        3,
        ["n"],
    ),
    "mutants that loop, square and suppress exceptions": (
        "total",
        "def total(items):\n    i, big, rows, out = 0, 3, [0], 0\n    while i < len(items):\n"
        "        try:\n            big = big * big % 7 ** big\n            rows += rows\n"
        "            big = 2 + big % 2\n            out += items[0]\n            i += 1\n"
        "        except:\n            pass\n    return out",
        8,
        ["0"],
    ),
    "mutant with a huge exponent": (
        "position",
        "def position(x, items):\n    big = 987654321\n    unused = 7 ** 2\n"
        "    return len([item for item in items if item < items[0]])",
        4,
        ["items[0]"],
    ),
    "mutant with a huge shift count": (
        "position",
        "def position(x, items):\n    big = 987654321\n    unused = (big >> big // 20) - 1\n"
        "    unused = unused * unused * unused\n"
        "    return len([item for item in items if item < items[0]])",
        5,
        ["items[0]"],
    ),
    "type parameters and annotations": (
        "total",
        "def total[T](items: list[T]) -> T:\n    out: T = 0\n    for item in items:\n"
        "        out -= item\n    return out",
        4,
        ["out -= item"],
    ),
    "method of a generic class": (
        "account",
        "class Account[T]:\n    def __init__(self):\n        self.balance = 0\n"
        "    def pay(self, amount: T):\n        self.amount_type = T\n"
        "        self.balance += amount",
        6,
        ["self.balance += amount"],
    ),
    "two faults": (
        "position",
        "def position(x, items):\n    for i, item in enumerate(items):\n        if x < item:\n"
        "            return i\n    return len(items) - 1",
        3,
        ["x < item", "len(items) - 1"],
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_fault_is_localized_to_its_expression(course, tmp_path, name):
    part_id, answer, line, expressions = FAULTS[name]
    part = grade_part(course, tmp_path, answer, part_id)
    assert (part["score"], part["place"]) == (0, {"file": "work.py", "line": line})
    assert HEADING in part["feedback"] and get_underlined_expressions(part) == expressions


def test_repair_is_neither_shown_nor_stored(course, tmp_path):
    answer = "def total(items):\n    out = 0\n    for n in items:\n        out -= n\n    return out"
    students = {"ann/work.py": complete_source(answer)}
    run_batch(write_files(tmp_path / "class", students), tmp_path / "out", cwd=course)
    assert "out -= n" in read_report(tmp_path / "out", "ann").partition(HEADING)[2]
    files = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert not any(b"out += n" in path.read_bytes() for path in files)


def test_location_in_notebook_includes_cell(course, tmp_path):
    cells = ["md:Lists", "%matplotlib inline\n\ndef term(n):\n    a, b = 0, 1\n"]
    cells[1] += "    for _ in range(n):\n        a, b = b, a * b\n    return a"
    path = write_files(tmp_path, {"work.ipynb": build_notebook(*cells)}) / "work.ipynb"
    location = run_submit(path, cwd=course)["parts"]["term"]["place"]
    assert location == {"file": "work.ipynb", "cell": 2, "line": 6}


def test_run_with_reference_substitutes_shows_no_columns(course, tmp_path):
    answer = (
        "def total(items):\n    return 1.5\ndef spread(items):\n"
        "    centre = total(items) * len(items)\n"
        "    return total([abs(item - centre) for item in items])"
    )
    part = grade_part(course, tmp_path, answer, "spread")
    assert part["place"] == {"file": "work.py", "line": 4}
    assert "right version" in part["feedback"] and "^" not in part["feedback"]


@pytest.mark.parametrize(
    "answer",
    [
        "def total(items):\n    return max(items)",  # the only repair uses the forbidden sum
        "def total(items):\n    result = 0\n    for item in items:\n        result += item\n"
        "    kept = result\n    result = [len(items)][0] ** 3 % 5\n    result *= 7\n"
        "    result += 9\n    return result",  # the only repair changes the stub's return
    ],
)
def test_repair_uses_no_forbidden_name_and_changes_no_stub_line(course, tmp_path, answer):
    part = grade_part(course, tmp_path, answer, "total")
    assert part["status"] == "failed"
    assert "return" not in part["feedback"].partition(HEADING)[2]


def test_crash_during_search_does_not_change_score(course, tmp_path):
    answer = (
        "import os\ndef term(n):\n    if n < 0:\n        os._exit(3)\n"
        "    return n if n < 2 else term(n - 1) * term(n - 2)"
    )
    run_batch(
        write_files(tmp_path / "class", {"ann/work.py": complete_source(answer)}),
        tmp_path / "out",
        cwd=course,
    )
    assert read_scores(tmp_path / "out") == {"ann": "4"}
    assert "Your result is wrong" in read_report(tmp_path / "out", "ann")


def get_stopped_pids():
    pids = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if process.status() == psutil.STATUS_STOPPED:
                pids.append(process.pid)
    return pids


def test_only_mutation_requests_share_a_process(course):
    workspace = Workspace.load(course)
    key, config = load_current_key(workspace), workspace.config
    source = "import os\n" + complete_source("def total(items):\n    return os.getpid()")
    submission = discover_submission(SubmissionFiles({"work.py": source.encode()}), key)
    grading_pids, search_pids = [], []

    def run_request(request):
        result = session.run(request)
        if request.mutation_request:
            wait_until(get_stopped_pids)  # the process is suspended between requests
            search_pids.extend(get_stopped_pids())
        else:
            task = result.task_results.get("work.total/public") or result.task_results["probes"]
            grading_pids.append(decode(task.call_results[0].value))
            wait_until(lambda: not psutil.pid_exists(grading_pids[-1]))
        return result

    grader = Grader(key, config, course / "assignment", ["total"])
    plan = build_execution_plan(key, config, workspace.read_data_files())
    with closing(SandboxPool(plan, detect_protection(), should_warm_up=False)) as pool:
        with closing(SandboxSession(pool)) as session:
            grader.grade_submission(submission, run_request)
        assert not psutil.pid_exists(search_pids[0])
    assert len(search_pids) > 2 and len(set(search_pids)) == 1
    assert len({*grading_pids, *search_pids}) == len(grading_pids) + 1 >= 3


def test_search_leaves_no_file_for_next_student(course, tmp_path):
    writer = "def total(items):\n    open('marker', 'w').close()\n    return len(items)"
    reader = "def total(items):\n    out = int('marker' in os.listdir())\n"
    reader += "    for item in items:\n        out += item\n    return out"
    students = {
        f"{index}/work.py": f"import os  # {index}\n{complete_source(answer)}"
        for index, answer in enumerate([writer, reader] * 2)
    }
    submissions = write_files(tmp_path / "class", students)
    run_batch(submissions, tmp_path / "out", "--jobs", "1", cwd=course)
    assert read_scores(tmp_path / "out") == {"0": "4", "1": "5", "2": "4", "3": "5"}


def test_parts_share_location_unless_localization_is_disabled(workspace):
    answer = {path.name: path.read_text() for path in (workspace / "solutions").glob("*.py")}
    answer["cost_function_reg.py"] = (
        "from cost_function import cost_function\ndef cost_function_reg(theta, X, y, lambda_):\n"
        "    J, slope = cost_function(theta, X, y)\n    w = theta.copy()\n    w[0] = 1\n"
        "    return J + lambda_ * (w @ w) / (2 * len(y)), slope + lambda_ * w / len(y)"
    )
    arguments = write_files(workspace / "work", answer), "--part", "cost_reg"
    arguments += "--part", "gradient_reg"
    result = run_submit(*arguments, cwd=workspace)
    assert get_failed_parts(result) == {"cost_reg", "gradient_reg"}
    assert {result["parts"][id]["place"]["line"] for id in get_failed_parts(result)} == {5}

    replace_in_file(workspace / "config.yaml", "title:", "locate: false\ntitle:")
    disabled = run_submit(*arguments, cwd=workspace)
    assert disabled["score"] == result["score"]
    assert [disabled["parts"][id]["place"] for id in get_failed_parts(disabled)] == [None, None]


def test_values_cached_during_probes_do_not_affect_search(tmp_path):
    answer = """import numpy as np
def cost_function(theta, X, y, known={}):
    key = (theta.tobytes(), X.tobytes(), y.tobytes())
    if key not in known:
        h = 1 / (1 + np.exp(-X @ theta))
        J = -np.mean(y * np.log(h) + (1 - y) * np.log(1 - h))
        known[key] = J, X.T @ (h * y) / len(y)
    return known[key]
"""
    files = answers.TEXTBOOK | {"cost_function.py": answer}
    part = run_submit(write_files(tmp_path, files), "--part", "gradient")["parts"]["gradient"]
    assert get_underlined_expressions(part) == ["h * y"]


def test_search_continues_after_mutant_loops_in_library(tmp_path):
    """Without its subscript, np.r_ is an infinite sequence."""
    files = answers.TEXTBOOK | answers.define_cost_reg(
        shrink="lambda_ / (m + 1) * np.r_[0, theta[1:]]"
    )
    result = run_submit(write_files(tmp_path, files), "--part", "gradient_reg")
    assert result["parts"]["gradient_reg"]["place"] == {"file": "cost_function_reg.py", "line": 9}


@pytest.mark.parametrize(
    ("changes", "part", "line"),
    [
        ({"result": "J, grad, h"}, "cost", 10),
        ({"result": "None"}, "gradient", 10),
        # Only the insertion stage repairs these, and it skips the other output's statement.
        ({"J": "-(y @ np.log(h) + (1 - y) @ np.log(h)) / m"}, "cost", 8),
        ({"grad": "X.T @ (np.exp(-X @ theta) - y) / m"}, "gradient", 9),
    ],
)
def test_fault_is_localized_in_function_with_two_outputs(tmp_path, changes, part, line):
    result = run_submit(
        write_files(tmp_path, answers.TEXTBOOK | answers.define_cost(**changes)), "--part", part
    )
    assert result["parts"][part]["place"] == {"file": "cost_function.py", "line": line}
