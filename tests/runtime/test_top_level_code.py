"""A top-level statement that fails is skipped and reported, in files as in notebooks."""

import numpy as np
import pytest
from msgspec.structs import replace

from answers import TWO_SCATTERS, define_plot
from grader.model.workspace import Workspace
from grader.student.self_check import SelfCheck
from grader.values.codec import decode
from support import (
    WORKSPACE_TEMPLATE,
    build_notebook,
    read_report,
    read_scores,
    run_batch,
    write_class,
    write_files,
)

NUMPY = "import numpy as np\n"
SIGMOID = "def sigmoid(z):\n    return ONE / (1 + np.exp(-z))\n"
ONE = "ONE = 1\n"
CONFLICT = "<<<<<<< HEAD\n{}=======\n{}>>>>>>> 1a2b3c (Try again)\n"


@pytest.fixture(scope="module")
def grade_files(key, tmp_path_factory):
    """A function that returns the verdict of one part, and the result that it belongs to."""
    config = Workspace.load(WORKSPACE_TEMPLATE).config
    config = replace(config, limits=replace(config.limits, cpu_seconds=2), localize_faults=False)
    with SelfCheck(Workspace(WORKSPACE_TEMPLATE, config), warm=True) as checker:

        def grade(files, part_id="sigmoid"):
            files = {"sigmoid.py": files} if isinstance(files, str) else files
            directory = write_files(tmp_path_factory.mktemp("work"), files)
            result = checker.grade_submission(checker.read_submission(directory), [part_id])
            return result.verdicts[part_id], result

        yield grade


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("z = float(input('z? '))", "Your code waits for input()"),
        ("table = np.loadtxt('C:/mine/data.txt')", "FileNotFoundError"),
        ("raise SystemExit", "Your code calls sys.exit()"),
        ("print 'trial'", "SyntaxError"),
        ("count = count + 1", "NameError"),
        ("@undefined\ndef unused(): pass", "NameError"),
        ("@np.vectorize\ndef unused(:", "SyntaxError"),
        ("def unused():", "IndentationError"),
        ("import absent_package, math", "ModuleNotFoundError"),
        ("while True: pass", "it runs too long"),
        ("__import__('os')._exit(3)", "Python ended"),
    ],
)
def test_failing_statement_in_a_file_is_skipped_and_reported(grade_files, statement, reason):
    verdict, result = grade_files(f"{NUMPY}{statement}\n{SIGMOID}{ONE}")
    assert (verdict.status, verdict.advice) == ("passed", ())
    assert result.notes[0].startswith("sigmoid.py was run, skipping ")
    assert f"({reason}" in result.notes[0]


def test_long_skip_reason_ends_in_an_ellipsis(grade_files):
    _, result = grade_files(NUMPY + ONE + "raise ValueError('x' * 200)\n" + SIGMOID)
    assert result.notes[0].endswith("x...).")


def test_statements_run_once_despite_an_error(grade_files):
    top = (
        "runs = []\nruns.append(1); runs.append(2) or 1 / 0; runs.append(3)\nONE = sum(runs) / 6\n"
    )
    verdict, result = grade_files(NUMPY + top + SIGMOID)
    assert verdict.status == "passed"
    assert result.notes == [
        "sigmoid.py was run, skipping line 3 (ZeroDivisionError: division by zero)."
    ]


@pytest.mark.parametrize("statement", ["input()", "while True: pass"])
def test_helper_module_skips_statements_too(grade_files, statement):
    helper = f"{statement}\n{ONE}"
    verdict, result = grade_files(
        {"sigmoid.py": f"{NUMPY}from mine import ONE\n{SIGMOID}", "mine.py": helper}
    )
    assert verdict.status == "passed"
    assert "mine.py was run, skipping line 1" in result.notes[0]


def test_statement_that_crashes_after_an_import_is_the_one_skipped(grade_files):
    block = "if True:\n    import mine, os\n    os._exit(0)\n"
    verdict, result = grade_files({"sigmoid.py": block + NUMPY + ONE + SIGMOID, "mine.py": "x = 1"})
    assert verdict.status == "passed"
    assert [note.partition(" (")[0] for note in result.notes] == [
        "sigmoid.py was run, skipping line 1"
    ]


@pytest.mark.parametrize("as_notebook", [False, True], ids=["file", "notebook"])
@pytest.mark.parametrize(
    ("top", "message", "source"),
    [
        ("ONE = int('a')\nONE = ONE + 0\nONE = ONE * 1\n", "ValueError", "ONE = int('a')"),
        ("ONE = ONE + 1\n", "NameError", "ONE = ONE + 1"),
        ("ONE = TWO / 2\nTWO = ONE * 2\n", "'TWO'", "ONE = TWO / 2"),
        ("one = 1 / 0\n", "'ONE'", "return ONE / (1 + np.exp(-z))"),
        ("ONE = 1 +\n", "SyntaxError", "ONE = 1 +"),
        ("from absent_package import *\n", "absent_package", "from absent_package import *"),
        (CONFLICT.format(ONE, "ONE = 2\n"), "merge conflict", "<<<<<<< HEAD"),
    ],
)
def test_function_that_needs_a_skipped_statement_gets_its_error(
    grade_files, as_notebook, top, message, source
):
    cells = [NUMPY, top, SIGMOID]
    verdict, _ = grade_files(
        {"hw.ipynb": build_notebook(*cells)} if as_notebook else "".join(cells)
    )
    assert (verdict.status, verdict.location.source) == ("error", source)
    assert message in verdict.feedback


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (SIGMOID + SIGMOID.replace("(z):", "(z)"), "SyntaxError"),
        (SIGMOID.replace("def", "df"), "SyntaxError"),
        (SIGMOID.encode("utf-16-le").decode(), "Save it as UTF-8"),
        (CONFLICT.format(SIGMOID, SIGMOID.replace("-z", "z")), "merge conflict"),
        ("def sigmoid(z):\n    'Doc.'\n" + CONFLICT.format("", "    return z\n"), "merge conflict"),
        (SIGMOID.replace("    return", "    z = +z\n=======\n    return"), "merge conflict"),
    ],
)
def test_definition_that_does_not_compile_gets_its_error(grade_files, source, message):
    verdict, _ = grade_files(NUMPY + ONE + source)
    assert verdict.status == "error"
    assert message in verdict.feedback


def test_import_from_a_helper_repeats_its_syntax_error(grade_files):
    files = {"sigmoid.py": "from mine import g\nsigmoid = lambda z: g(z)", "mine.py": "def g(z:"}
    location = grade_files(files)[0].location
    assert (location.file, location.line) == ("mine.py", 1)


@pytest.mark.parametrize("name", ["sigmoid.py", "week 3.py"])
def test_definition_in_the_main_block_is_graded(grade_files, name):
    block = "".join(f"    {line}\n" for line in f"input()\n{ONE}{SIGMOID}".splitlines())
    verdict, result = grade_files({name: f'{NUMPY}if __name__ == "__main__":\n{block}'})
    assert verdict.status == "passed"
    assert "skipping line 3 (Your code waits" in result.notes[0]


@pytest.mark.parametrize(
    "cells",
    [
        ["def f(x: int): pass\nONE = f.__annotations__['x'] is int"],
        [
            "from __future__ import annotations",
            "def f(x: int): pass\nONE = f.__annotations__['x'] == 'int'",
        ],
        ["class A: pass", "def f(x: A): pass\nONE = len(f.__annotations__)"],
        ["%time --no-raise-error ONE = 1"],
        ["%prun -q -s cumulative -l 5 ONE = 1"],
        ["%prun -qr -T 'my profile.txt' -l5 ONE = 1"],
        [" HALF = 0.5\nONE = 2 * HALF"],
        ["# Constants\n\n  HALF = 0.5\nif HALF:\n    ONE = 1"],
        ["%%time\n HALF = 0.5\nONE = 2 * HALF"],
    ],
)
def test_cells_behave_as_in_jupyter(grade_files, cells):
    sigmoid = " " + SIGMOID.replace("(z):", "(value: Undefined):").replace("-z", "-value") + "pass"
    verdict, result = grade_files({"hw.ipynb": build_notebook(NUMPY, *cells, sigmoid)})
    assert (verdict.status, result.notes) == ("passed", [])


@pytest.mark.parametrize(
    ("top", "first_line", "expected"),
    [
        ("import absent_package.styles\n", "", ["absent_package"]),
        ("", "from absent_package import g", ["absent_package"]),
        ("try:\n    import absent_package\nexcept ImportError:\n    pass\n", "", []),
        ("import numpy.absent\nfrom .mine import g\nimport google.colab\n", "", []),
    ],
)
def test_missing_package_is_named(grade_files, top, first_line, expected):
    _, result = grade_files(NUMPY + top + ONE + SIGMOID.replace(":\n", f":\n    {first_line}\n"))
    assert result.missing_packages == expected
    assert ("The package absent_package is not" in " ".join(result.notes)) == bool(expected)


@pytest.mark.parametrize(
    "lines",
    [
        ["plt.savefig('plot.png', dpi=10)", "assert plt.imread('plot.png').ndim == 3"],
        ["import io; plt.savefig(data := io.BytesIO(), dpi=10)", "assert data.getvalue()"],
    ],
)
def test_saved_figure_can_be_read_back(grade_files, lines):
    assert grade_files(define_plot(*TWO_SCATTERS, *lines), "plot_data")[0].status == "passed"


def test_report_quotes_no_statement_that_only_hidden_cases_reach(key, tmp_path):
    """The student's function imports a failing helper once it gets an input that is not public."""
    calls = [*key.get_calls("sigmoid.sigmoid", purpose) for purpose in ("public", "advice")]
    public_sums = {float(np.sum(decode(call.arguments[0]))) for call in calls}
    body = f"    if np.sum(z) not in {public_sums}:\n        import mine\n"
    sigmoid = NUMPY + ONE + SIGMOID.replace(":\n", f":\n{body}")
    students = {
        "reached": {"sigmoid.py": sigmoid, "mine.py": "raise KeyboardInterrupt"},
        "quiet": {"sigmoid.py": sigmoid, "mine.py": "import secret_text"},
    }
    run_batch(write_class(tmp_path / "class", students), out := tmp_path / "out")
    assert read_scores(out) == {"reached": "0", "quiet": "5"}
    assert "secret_text" not in read_report(out, "quiet")
