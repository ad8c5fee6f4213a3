"""Otter masters, imported and then graded through the commands."""

import json
import zipfile

import pytest

from grader.util.files import create_zip
from otter_support import (
    list_cell_texts,
    make_block,
    make_code,
    make_configured_test,
    make_hand_in,
    make_markdown,
    make_master,
    make_notebook,
    make_question,
    make_raw,
)
from support import read_grades, run_batch, run_grader, write_class, write_files

OTTER_PROMPT = "_Type your answer here, replacing this text._"
SETTINGS = """\
name: tides
files: [heights.txt, units.py]
autograder_files: [peak.txt]
generate: {seed: 7, pdf: true, token: not-for-students}
"""
READ_HEIGHTS = """\
import random
import numpy as np
from units import FEET
heights = np.loadtxt("heights.txt")"""
TO_FEET = """\
def to_feet(metres):
    # BEGIN SOLUTION
    return metres * FEET
    # END SOLUTION"""
LEVEL = '''\
# BEGIN SOLUTION NO PROMPT
level = heights.max() + 1
# END SOLUTION
""" # BEGIN PROMPT
level = ...  # one metre above the peak
"""; # END PROMPT'''
MASTER = make_master(
    SETTINGS,
    make_markdown("# Tides"),
    make_code(READ_HEIGHTS),
    make_code("# IGNORE\nraise SystemExit('a note to self')"),
    *make_question(
        "name: q1\npoints: 4",
        TO_FEET,
        make_configured_test("points: 1\nfailure_message: Use FEET.", "to_feet(0)", "0.0"),
        make_code("to_feet(2) == 6.5", "True"),
        make_code("# HIDDEN\nassert to_feet(400) == 1300"),
    ),
    *make_question(
        "name: q2\npoints: 2\nall_or_nothing: true",
        "level = heights.mean() # SOLUTION",
        make_code("level is not None", "True"),
        make_code("level == 2", "True"),  # saved under NumPy 1
    ),
    *make_question(
        "name: q3",
        LEVEL,
        make_code("# hidden\nlevel == float(open('peak.txt').read()) + 1", "np.True_"),
    ),
    *make_question(
        "name: q4\npoints: [0.5, 1.5]",
        "draw = random.randrange(1000) # SOLUTION",
        make_code("draw is not None", "True"),
        make_code("# HIDDEN\ndraw", "331"),
    ),
    *make_question("name: q5\nmanual: true\npoints: 3", make_markdown("The Moon pulls the sea.")),
)
FILES = {
    "lab.ipynb": MASTER,
    "heights.txt": "1\n2\n3\n",
    "units.py": "FEET = 3.25\n",
    "peak.txt": "3",
    "notes.txt": "unlisted",
}
ANSWERS = {
    "q1": "def to_feet(metres):\n    return FEET * metres",
    "q2": "level = heights.sum() / 3",
    "q3": "level = max(heights) + 1",
    "q4": "draw = random.randrange(1000)",
}


def make_answers(**answers):
    pairs = ((code, f'grader.check("{id}")') for id, code in (ANSWERS | answers).items())
    return make_hand_in(READ_HEIGHTS, *(cell for pair in pairs for cell in pair))


def import_files(directory, files):
    source = write_files(directory / "source", files)
    run_grader("import", source / "lab.ipynb", "--out", "lab", cwd=directory, status=0)
    return directory / "lab"


def grade_class(workspace, students, *part_ids):
    results = workspace.parent / "results"
    run_batch(write_class(workspace.parent / "class", students), results, cwd=workspace)
    grades = read_grades(results)
    return {name: [float(grades[name][id]) for id in part_ids] for name in students}


def release_handout(workspace):
    run_grader("release", "--out", workspace.parent / "handout.zip", cwd=workspace, status=0)
    with zipfile.ZipFile(workspace.parent / "handout.zip") as archive:
        return {n: archive.read(n) for n in archive.namelist() if "grader/" not in n}


@pytest.fixture(scope="module")
def tides(tmp_path_factory):
    return import_files(tmp_path_factory.mktemp("tides"), FILES)


def test_work_begun_on_otters_handout_gets_otters_scores(tides):
    exported = {"lab.ipynb": make_answers().encode(), "__zip_filename__": b"lab.zip"}
    students = {
        "right": {"lab.ipynb": make_answers()},
        "exported": {"lab_2027.zip": create_zip(exported)},
        "wrong": {
            "copy of lab.ipynb": make_answers(
                q1="def to_feet(metres):\n    return min(metres * FEET, 100.0)",
                q2="level = 1",
                q4="random.random()\ndraw = random.randrange(1000)",
            )
        },
        "blank": {
            "lab.ipynb": make_answers(
                q1="def to_feet(metres):\n    ...", q2="level = ...", q3="", q4="draw = ..."
            )
        },
    }
    assert grade_class(tides, students, "q1", "q2", "q3", "q4") == {
        "right": [4, 2, 1, 2],
        "exported": [4, 2, 1, 2],
        "wrong": [2.5, 0, 1, 0.5],
        "blank": [0, 0, 0, 0.5],
    }


def test_report_lists_omissions_and_tests_that_a_blank_passes(tides):
    report = (tides / "IMPORT.md").read_text()
    assert "Points: 12, of which 3 are marked by hand" in report
    assert "generate.pdf, generate.token" in report
    assert "Tests that the solution fails: none." in report
    assert "q4" in report.partition("Tests that a blank passes:")[2]


def test_handout_has_prompts_and_data_but_no_secret(tides):
    files = release_handout(tides)
    notebook = next(content for name, content in files.items() if name.endswith("lab.ipynb"))
    texts = list_cell_texts(notebook)
    assert "def to_feet(metres):\n    ..." in texts
    assert "level = ..." in texts
    assert "level = ...  # one metre above the peak" in texts
    assert OTTER_PROMPT in texts
    assert 'check("q1")' in texts
    names = {"/".join(name.split("/")[-2:]) for name in files}
    assert {"assignment/heights.txt", "assignment/units.py"} <= names
    everything = b"".join([*map(str.encode, files), *files.values()])
    secrets = ["metres * FEET", "to_feet(400)", "peak.txt", "Moon", "not-for-students", "to self"]
    assert [secret for secret in [*secrets, "notes.txt"] if secret.encode() in everything] == []


def test_old_fence_format_is_graded(tmp_path):
    master = make_notebook(
        make_markdown("```\nBEGIN ASSIGNMENT\ngenerate:\n  points_possible: 10\n```"),
        make_markdown("Double it.\n```\nBEGIN QUESTION\nname: q1\n```"),
        make_code("## Ignore ##\nx = 0"),
        make_code("x = 2 * 21 #SOLUTION"),
        make_code("## Test ##\nx > 0", "True"),
        make_code("# HIDDEN TEST\nx = 0 # IGNORE\nx", "42"),
        make_markdown("```\nBEGIN QUESTION\nname: q2\npoints: 2\n```\nNow halve it."),
        make_code("x = x / 2 # SOLUTION"),
        make_code("# TEST\nx", "21.0"),
        make_markdown("Why?\n```\nBEGIN QUESTION\nname: q3\nmanual: true\npoints: 1\n```"),
        make_markdown("**SOLUTION:** Because of parity."),
    )
    workspace = import_files(tmp_path, {"lab.ipynb": master})
    students = {
        name: {"lab.ipynb": make_hand_in(f"x = {x}", 'grader.check("q1")', "x = x / 2")}
        for name, x in {"right": 42, "wrong": 40}.items()
    }
    scores = grade_class(workspace, students, "q1", "q2")
    assert scores == {"right": [3.33, 6.67], "wrong": [pytest.approx(1.665, abs=0.006), 0]}
    handout = (workspace / "assignment/lab.ipynb").read_text()
    assert {"Double it.", "x = ...", OTTER_PROMPT} <= {*list_cell_texts(handout)}
    assert "parity" not in handout


def test_exception_format_and_seed_variable_are_graded(tmp_path):
    master = make_master(
        "tests: {ok_format: false}\n"
        "seed: {variable: seed, autograder_value: 913, student_value: 1}",
        make_code("seed = 913"),
        *make_question(
            "name: q1\npoints: 2",
            "x = seed + 1 # SOLUTION",
            make_code("def check_x(x, absent):\n    assert x and absent is None\ncheck_x(x, None)"),
            make_code("# HIDDEN\ndef test_x(env):\n    assert env['x'] == 914"),
        ),
        *make_question(
            "name: q2", "y = 1 # SOLUTION", make_code("def test_x(y):\n    assert y == 1")
        ),
        make_raw("# BEGIN QUESTION\nname: q3\nmanual: true"),
        *make_block("PROMPT", make_markdown("*Two sentences.*")),
        *make_block("SOLUTION", make_markdown("A model answer.")),
        make_raw("# END QUESTION"),
    )
    workspace = import_files(tmp_path, {"lab.ipynb": master})
    students = {
        "right": {"lab.ipynb": make_hand_in("seed = 1", "x = seed + 1", "y = 1")},
        "constant": {"lab.ipynb": make_hand_in("seed = 1", "x = 2")},
    }
    assert grade_class(workspace, students, "q1", "q2") == {"right": [2, 1], "constant": [1, 0]}
    assert read_grades(tmp_path / "results")["right"]["score"] == "3"  # q3 has no points
    handout = (workspace / "assignment/lab.ipynb").read_text()
    assert "seed = 1" in list_cell_texts(handout)
    assert not any("913" in text or "model answer" in text for text in list_cell_texts(handout))
    cells = json.loads(handout)["cells"]
    tagged = [
        "".join(cell["source"]) for cell in cells if "answer:q3" in cell["metadata"].get("tags", [])
    ]
    assert tagged == ["*Two sentences.*"]


def test_master_with_stray_markers_and_broken_cells_builds(tmp_path):
    master = make_master(
        "init_cell: false",
        make_code("import otter\ngrader = otter.Notebook()\nimport math"),
        make_markdown("**Solution:** of an example.\n\nWe write `# BEGIN SOLUTION` in masters."),
        make_code("# start solution\ngiven = 1 # SOLUTION"),
        make_code("print('a deliberate mistake'"),
        *make_question(
            "name: q1",
            'query = """\nSELECT a # SOLUTION\n"""\ntotal = 1 + \\\n    2 # SOLUTION',
            make_code("assert total == 3 and 'SELECT a' in query"),
            make_code("total", "4"),
        ),
        make_code("grader.check_all()"),
    )
    workspace = import_files(tmp_path, {"lab.ipynb": master})
    failures = (workspace / "IMPORT.md").read_text().split("solution fails:")[1].split("\n\n")[1]
    assert failures.count("\n- ") == 0 and "q1" in failures
    code = "\n".join(list_cell_texts((workspace / "assignment/lab.ipynb").read_text()))
    assert "given = 1" in code
    assert "SELECT" not in code and "import otter" not in code
