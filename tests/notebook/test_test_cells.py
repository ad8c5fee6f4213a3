"""Tests that are tagged cells of a master notebook."""

import io
import json
import zipfile

import nbformat
import pytest
from nbformat.v4 import new_markdown_cell

from authoring_support import release_handout
from cell_support import (
    build_workspace,
    grade_students,
    make_code_cell,
    make_solution_cell,
    serialize_cells,
    write_workspace,
)
from grader.model.answer_key import AnswerKey, Definition
from grader.model.notebooks import NotebookSpec
from grader.submissions.attempts import merge_attempts
from grader.submissions.discovery import discover_submission
from grader.submissions.files import SubmissionFiles
from kernels import execute_cells, get_stdout, read_code_cells
from support import read_report, run_grader, write_files

POINTS = {"total": 3, "half": 1, "double": 2, "quadruple": 2, "extend": 1}
DOUBLE = "def double(x):\n    y = x * 2\n    return y"
QUADRUPLE = "def quadruple(x):\n    return double(double(x))"
MASTER = [
    "fares = [10, 20, 31417]",
    make_solution_cell("answer = sum(fares)"),
    make_code_cell("# points: 1\n# message: Add the fares.\nassert 0 < answer < 1e6", "test:total"),
    make_code_cell("assert answer == 31447  # the exact total", "hidden_test:total"),
    make_solution_cell("answer = answer / 2"),
    make_code_cell("answer\n# Output:\n# 15723.5", "test:half"),
    "def double(x):\n    # BEGIN SOLUTION\n    return 2 * x\n    # END SOLUTION",
    make_code_cell(">>> double(4)\n8\n>>> double(5)\n10\n>>> double(-3)\n-6", "test:double"),
    "def quadruple(x):\n    # BEGIN SOLUTION\n    return double(double(x))\n    # END SOLUTION",
    make_code_cell("def test_it(quadruple):\n    assert quadruple(3) == 12", "test:quadruple"),
    make_solution_cell("fares.append(5)"),
    make_code_cell("assert len(fares) == 4", "test:extend"),
    "a cell that shows a SyntaxError",
]
ANSWERS = {
    "total": "answer = sum(fares)",
    "half": "answer = answer / 2",
    "double": DOUBLE,
    "quadruple": QUADRUPLE,
    "extend": "fares.append(5)",
}
OTTER_SETUP = 'import otter\ngrader = otter.Notebook("hw.ipynb")'


def list_student_cells(setup="from grader.notebook import check", check="check", **answers):
    cells = [setup, MASTER[0]]
    for id, answer in (ANSWERS | answers).items():
        cells += [answer, f'{check}("{id}")']
    return cells


def make_hand_in(**answers):
    return {"hw.ipynb": serialize_cells(*list_student_cells(**answers))}


@pytest.fixture(scope="module")
def cell_workspace(tmp_path_factory):
    directory = tmp_path_factory.mktemp("cells")
    return build_workspace(directory, POINTS, {"hw.ipynb": MASTER}, "limits: {cpu_seconds: 2}")


def test_handout_has_a_prompt_and_a_check_for_each_question(cell_workspace):
    files = release_handout(cell_workspace)
    cells = read_code_cells(cell_workspace / "assignment/hw.ipynb")[2:]
    assert [cell.partition("  #")[0].split("\n")[0] for cell in cells] == [
        *("answer = ...", 'check("total")', "answer = ...", 'check("half")'),
        *("def double(x):", 'check("double")', "def quadruple(x):", 'check("quadruple")'),
        *("# Write your code here.", 'check("extend")', MASTER[-1], "check()"),
    ]
    assert [name for name, text in files.items() if "31447" in text or "exact total" in text] == []


def test_batch_runs_tests_at_their_check_calls(cell_workspace, tmp_path):
    otter_cells = list_student_cells(OTTER_SETUP, "grader.check")
    with zipfile.ZipFile(export := io.BytesIO(), "w") as archive:
        archive.writestr("hw.ipynb", serialize_cells(*otter_cells, "grader.export(pdf=False)"))
        archive.writestr("__zip_filename__", "hw_2027.zip")
    marked_cells = [
        MASTER[0],
        make_code_cell(ANSWERS["total"], otter={"tests": ["total"]}),
        *list(ANSWERS.values())[1:],
        make_code_cell("answer = 0", "otter_ignore"),
    ]
    students = {
        "right": make_hand_in(),
        "blank": {"hw.ipynb": (cell_workspace / "assignment/hw.ipynb").read_bytes()},
        "export": {"hw_2027.zip": export.getvalue()},
        "renamed": {"mine.ipynb": serialize_cells(*otter_cells)},
        "script": {"mine.py": "\n".join(otter_cells)},
        "metadata": {"hw.ipynb": serialize_cells(*marked_cells)},
        "unchecked": {"hw.ipynb": serialize_cells(MASTER[0], *ANSWERS.values())},
        "inexact": make_hand_in(total="answer = 7"),
        "negative": make_hand_in(total="answer = -1"),
        "faulty": make_hand_in(double=DOUBLE.replace("* 2", "+ 2")),
        "error": make_hand_in(extend="1 / 0\nfares.append(5)"),
        "endless": make_hand_in(quadruple="def quadruple(x):\n    while True: pass"),
    }
    output, scores = grade_students(cell_workspace, tmp_path, students, POINTS)
    full_marks = list(POINTS.values())
    assert scores == {
        **dict.fromkeys(["right", "export", "renamed", "script", "metadata"], full_marks),
        "blank": [0, 0, 0, 0, 0],
        "unchecked": [1, 1, 2, 2, 1],
        "inexact": [1, 0, 2, 2, 1],  # the reference's final `answer` is no substitute
        "negative": [0, 0, 2, 2, 1],
        "faulty": [3, 1, 0, 2, 1],
        "error": [3, 1, 2, 2, 0],
        "endless": [3, 1, 2, 0, 1],
    }
    assert "y = x + 2" in read_report(output, "faulty")
    assert "Add the fares." in read_report(output, "negative")
    assert "answer = -1" in read_report(output, "negative")
    assert "31447" not in read_report(output, "inexact")


def test_deleted_check_of_a_reassigned_variable_costs_no_points(cell_workspace, tmp_path):
    notebook = nbformat.read(cell_workspace / "assignment/hw.ipynb", 4)
    cells, students = notebook.cells[1:], {}
    for cell, answer in zip(cells[1::2], ANSWERS.values(), strict=False):
        cell.source = answer
    students["deleted"] = {"hw.ipynb": serialize_cells(*cells[:2], *cells[3:])}
    cells[2].source = f"# {cells[2].source}"
    students["commented"] = {"hw.ipynb": serialize_cells(*cells)}
    _, scores = grade_students(cell_workspace, tmp_path, students, POINTS)
    assert scores == {name: list(POINTS.values()) for name in students}


def test_check_in_a_kernel_tests_the_present_state(cell_workspace, tmp_path):
    release_handout(cell_workspace)
    zipfile.ZipFile(cell_workspace / "handout.zip").extractall(tmp_path)
    directory = tmp_path / "assignment"
    setup = read_code_cells(directory / "hw.ipynb")[0]
    saved_cells = [*list_student_cells(setup), "answer = None"]
    write_files(directory, {"hw.ipynb": serialize_cells(*saved_cells)})
    cells = [
        setup,
        MASTER[0],
        'answer = -1\nprint(check("total").parts[0].status)',
        ANSWERS["total"],
        'print(check("total").parts[0].status)',
        *list(ANSWERS.values())[1:],
        "answer = None",  # the saved notebook has it after both checks of `answer`
        "print([p.id for p in check().parts if p.status not in ('passed', 'unchecked')])",
    ]
    outputs = list(map(get_stdout, execute_cells(cells, directory)[2:]))
    assert [text for text in outputs if text] == ["failed", "unchecked", "[]"]


def make_graded_cell(source, grade_id):
    return make_code_cell(source, nbgrader={"grade_id": grade_id})


def test_inline_cells_run_in_place_of_the_students_copies(tmp_path):
    hidden_region = "# BEGIN HIDDEN TESTS\nassert size == 4177\n# END HIDDEN TESTS"
    notebooks = {
        "Problem 1.ipynb": [
            make_code_cell("base = 4176", "locked", id="given"),
            make_solution_cell("size = base + 1"),
            make_code_cell(f"seen = size\nassert size > 0\n{hidden_region}", "test:a", id="first"),
            make_solution_cell("size = seen - base"),
            make_code_cell("size", "hidden_test:b", id="second"),
        ],
        "Problem 2.ipynb": [
            make_solution_cell("import os, random\nsize = random.random(), os.environ['MODE']"),
            make_code_cell("assert size == (0.6394267984578837, 'grading')", "test:c", id="first"),
        ],
    }
    settings = """shared_state: true
follow_through: false
notebook_tests: {inline: true, score_from_value: true, seed: 42, environment: {MODE: grading}}"""
    points = {"a": 2, "b": 1, "c": 4}
    workspace = build_workspace(tmp_path / "course", points, notebooks, settings)
    handout = (workspace / "assignment/Problem 1.ipynb").read_text()
    assert "assert size > 0" in handout
    assert "4177" not in handout

    def write_first(first="size = base + 1", second="size = seen - base", base=4176):
        cells = [make_graded_cell(f"base = {base}", "given"), first]
        cells += [make_graded_cell("pass", "first"), second, make_graded_cell("1", "second")]
        return {"Problem 1.ipynb": serialize_cells(*cells)}

    answer = "import os, random\nsize = random.random(), os.environ['MODE']"
    second = serialize_cells(
        "import random\nrandom.random()", answer, make_graded_cell("", "first")
    )
    students = {
        "right": write_first() | {"Problem 2.ipynb": second},
        "native": {
            "renamed.ipynb": handout.replace("size = ...", "size = base + 1", 1).replace(
                "size = ...", "size = 1"
            )
        },
        "unlocked": write_first(base=0),
        "wrong": write_first("size = 1", "size = 0.25"),
        "second": {"Problem 2.ipynb": second},
    }
    assert grade_students(workspace, tmp_path, students, points)[1] == {
        "right": [2, 1, 4],
        "native": [2, 1, 0],
        "unlocked": [2, 1, 0],
        "wrong": [0, 0.25, 0],
        "second": [0, 0, 4],
    }


def test_stub_lines_and_manual_cells_reach_the_handout(tmp_path):
    run_grader("init", "--new", "--notebook", tmp_path, status=0)
    master = nbformat.read(path := tmp_path / "solutions/rms.ipynb", 4)
    master.cells += [
        make_solution_cell("print('the plot')", "plot"),
        make_solution_cell("print('for staff')"),
        make_solution_cell("if True:\n    pass\n# STUB: if ...\n# STUB:     pass"),
        new_markdown_cell(
            "<!-- BEGIN SOLUTION -->\nNo.\n<!-- STUB: Yes? -->\n<!-- END SOLUTION -->"
        ),
    ]
    nbformat.write(master, path)
    part = {"id": "p", "name": "P", "points": 1, "manual": True, "cell": "plot"}
    with open(tmp_path / "config.yaml", "a") as config:
        config.write(f"  - {json.dumps(part)}\n")
    run_grader("build", cwd=tmp_path, status=0)
    cells = nbformat.read(tmp_path / "assignment/rms.ipynb", 4).cells[-4:-1]
    assert [cell.source for cell in cells] == [
        "# Write your code here.",
        "if ...\n    pass",
        "Yes?",
    ]
    assert cells[0].metadata.tags == ["plot"]


@pytest.mark.parametrize(
    ("source", "tag", "message"),
    [
        ("assert x", "test:other", "cell 2 tests the part 'other'"),
        ("# points: many\nassert x", "test:a", "cell 2: points must be a number"),
        ("assert (", "hidden_test:a", "cell 2 is not a valid test"),
        ("# BEGIN HIDDEN TESTS\nassert x", "test:a", "has no # END HIDDEN TESTS"),
        ("# begin hidden test\nassert x", "test:a", "expected # BEGIN HIDDEN TESTS"),
        ("# HIDDEN TEST\nassert x", "test:a", "Tag it hidden_test:a"),
    ],
)
def test_invalid_test_cell_is_named(tmp_path, source, tag, message):
    cells = [make_solution_cell("x = 1"), make_code_cell(source, tag)]
    write_workspace(tmp_path, {"a": 1}, {"hw.ipynb": cells})
    process = run_grader("build", cwd=tmp_path)
    assert process.returncode
    assert message in process.stderr


def test_each_notebook_comes_from_the_latest_attempt_with_answers():
    definitions = [Definition(module, "x", "variable", suffix=".ipynb") for module in "ab"]
    notebooks = {module: NotebookSpec([module], []) for module in "ab"}
    key = AnswerKey(
        2, "", {}, {}, {}, {d.id: d for d in definitions}, {}, {}, {}, notebooks=notebooks
    )

    def discover_attempt(**answers):
        files = {f"{name}.ipynb": serialize_cells(code).encode() for name, code in answers.items()}
        return "an attempt", discover_submission(SubmissionFiles(files), key)

    attempts = [discover_attempt(a="x = 1", b="x = 2"), discover_attempt(a="x = 3", b="x = ...")]
    code = merge_attempts([*attempts, discover_attempt(a="x = 4")]).code
    assert {name: code.scripts[item.path] for name, item in code.notebooks.items()} == {
        "a": ["x = 4"],
        "b": ["x = 2"],
    }
