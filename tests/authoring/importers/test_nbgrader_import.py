"""Importing an nbgrader course, and grading work that began on nbgrader's handout."""

import json
import random
import zipfile

import pytest

from grader.analysis.notebook import Cell, read_notebook
from grader.authoring.importers import nbgrader
from grader.authoring.importers.nbgrader.regions import render_regions, split_regions
from grader.authoring.importers.nbgrader.settings import Settings, parse_settings
from grader.authoring.importers.source import open_source
from grader.authoring.notebook_stubs import strip_written_answers
from grader.authoring.stubs import SolutionSource
from grader.model.config import load_config
from grader.util.errors import InputError
from support import (
    linux_only,
    prefix_paths,
    read_grades,
    read_report,
    run_batch,
    run_grader,
    run_submit,
    write_files,
)

STUB = "# YOUR CODE HERE\nraise NotImplementedError()"


def make_cell(source, grade_id="", flags="", points=None, cell_type="code"):
    metadata = dict.fromkeys(flags.split(), True) | {"grade_id": grade_id, "points": points}
    cell = {"cell_type": cell_type, "source": source, "metadata": {}}
    return cell | ({"metadata": {"nbgrader": metadata}} if flags else {})


def make_text_cell(*arguments, **keywords):
    return make_cell(*arguments, cell_type="markdown", **keywords)


def make_notebook(*cells, **metadata):
    return json.dumps({"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 2})


def read_assignment(directory, files, source="source/lab"):
    with open_source(write_files(directory, files) / source) as opened:
        assert nbgrader.is_source(opened)
        return nbgrader.read_assignment(opened)


def read_master_texts(assignment, name="a.ipynb"):
    return [cell.text for cell in read_notebook(assignment.files[f"solutions/{name}"])]


ANSWER = make_cell("x = 2", "x", "solution")
TEST = make_cell("assert x == 2", "check_x", "grade", 1)
MINIMAL_COURSE = {"source/lab/a.ipynb": make_notebook(ANSWER, TEST)}

COURSE_CONFIG = """\
import pathlib
pathlib.Path(__file__).with_name("executed").touch()
c = get_config()
c.IncludeHeaderFooter.header = "source/header.ipynb"
c.ClearHiddenTests.begin_test_delimeter = "SECRET FROM HERE"
c.ClearSolutions.text_stub = "Answer in one sentence."
c.Execute.timeout = 45
c.Exchange.root = "/srv/exchange"
"""
TEMPLATES = """\
python3:
  setup: import hashlib
  hash: 'hashlib.md5(({{snippet}} + "{{salt}}").encode()).hexdigest()'
  dispatch: type({{snippet}})
  normalize: str({{snippet}})
  check: assert {{snippet}} == "{{value}}", "{{message}}"
  templates:
    default: [{test: "{{snippet}}", fail: "{{snippet}} is wrong"}]
    float: [{test: "round({{snippet}}, 1)", fail: "{{snippet}} is not close"}]
"""
DOUBLE_TEST = (
    "assert double(2) == 4\n# SECRET FROM HERE\nassert double(-37) == -74\n# END HIDDEN TESTS"
)


def make_first_notebook(body, written_answer, is_source=False, factor="FACTOR = 2"):
    scheme = "\n=== BEGIN MARK SCHEME ===\nTwo for the axes.\n=== END MARK SCHEME ==="
    return make_notebook(
        make_text_cell("## Doubling\n**Solution:** goes below."),
        make_cell(f"{factor}\nimport units", "setup", "locked"),
        make_cell(f"def double(x):\n{body}", "double", "solution"),
        make_cell(DOUBLE_TEST if is_source else "pass", "check", "grade locked", "2"),
        make_cell(
            "# points: 9\n0.5 * (double(1) == 2) + 0.5 * (double(0) == 0)", "half", "grade", 1
        ),
        make_text_cell(written_answer, "why", "grade solution", 3),
        make_text_cell("Plot it." + scheme * is_source, "cell-0123456789abcdef", "task", 2),
    )


def make_second_notebook(answer):
    return make_notebook(
        make_cell(answer, "mean", "solution"),
        make_cell("# AUTOTEST mean; unit\n## HASHED AUTOTEST len(unit)", "check", "grade", 4),
    )


MEAN = (
    "import units\nunit = units.NAME\nvalues = open('data/values.txt').read().split()\n"
    "mean = sum(map(float, values)) / 3"
)
COURSE = {
    "nbgrader_config.py": COURSE_CONFIG,
    "autotests.yml": TEMPLATES,
    "source/header.ipynb": make_notebook(make_text_cell("Work alone.")),
    "source/lab/1 - Doubling.ipynb": make_first_notebook(
        "    ### BEGIN SOLUTION\n    return FACTOR * x\n    ### END SOLUTION",
        "It is linear.",
        is_source=True,
    ),
    "source/lab/part.2.ipynb": make_second_notebook(MEAN),
    "source/lab/reading.ipynb": make_notebook(make_text_cell("![](ruler.png)")),
    "source/lab/ruler.png": b"\x89PNG",
    "source/lab/units.py": "NAME = '\"m\"'\n",
    "source/lab/data/values.txt": "1 2 4",
}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    course = write_files(tmp_path_factory.mktemp("course"), COURSE)
    directory = tmp_path_factory.mktemp("imported") / "lab"
    run_grader("import", course / "source/lab", "--out", directory, status=0)
    assert {p.relative_to(course).as_posix() for p in course.rglob("*") if p.is_file()} == {*COURSE}
    return directory


@linux_only
def test_course_settings_and_cells_carry_over(workspace):
    config = load_config(workspace / "config.yaml")
    assert [(part.id, part.points, part.manual) for part in config.parts] == [
        ("1_-_Doubling-check", 2, False),
        ("half", 1, False),
        ("why", 3, True),
        ("cell-0123456789abcdef", 2, True),
        ("part_2-check", 4, False),
    ]
    why, task = config.parts[2:4]
    assert why.marker_note == "Model answer:\nIt is linear."
    assert task.name == "1 - Doubling: Doubling"
    assert task.marker_note == "Task:\nPlot it.\n\nMark scheme:\nTwo for the axes."
    assert (config.title, config.limits.cpu_seconds) == ("lab", 45)
    assert config.provided == ["reading.ipynb", "units.py"]
    report = " ".join((workspace / "IMPORT.md").read_text().split())
    assert "no effect here: Exchange.root" in report
    assert "Tests that the solution fails: none" in report


@linux_only
def test_handout_has_prompts_and_no_secret(workspace, tmp_path):
    run_grader("release", "--out", tmp_path / "handout.zip", cwd=workspace, status=0)
    with zipfile.ZipFile(tmp_path / "handout.zip") as archive:
        names = [name for name in archive.namelist() if "/grader/" not in f"/{name}"]
        text = "".join(archive.read(name).decode(errors="replace") for name in names)
    for path in ("ruler.png", "data/values.txt"):
        assert any(name.endswith(f"assignment/{path}") for name in names)
    for expected in ("Work alone.", "Answer in one sentence.", "YOUR CODE HERE", "Plot it."):
        assert expected in text
    for secret in ("double(-37)", "FACTOR * x", "It is linear", "Two for the axes", "sum(map("):
        assert secret not in text


@linux_only
def test_batch_grades_submitted_directory(workspace, tmp_path):
    def make_submission(student, body, mean, **keywords):
        files = {
            "1 - Doubling.ipynb": make_first_notebook(body, "Because.", **keywords),
            "part.2.ipynb": mean and make_second_notebook(mean),
            "units.py": "NAME = 'edited'\n",
            "timestamp.txt": "2031-03-04 21:15:09.000001 UTC",
        }
        return prefix_paths(f"{student}/lab", files)

    files = (
        make_submission("right", "    return x * FACTOR", MEAN + " + 0.01", factor="FACTOR = 5")
        | make_submission("hidden", "    return abs(2 * x) or 1", MEAN + " + 1")
        | make_submission("blank", "    raise NotImplementedError()", None)
        | {"blank/other/1 - Doubling.ipynb": make_first_notebook("    return 2 * x", "")}
    )
    run_batch(write_files(tmp_path / "submitted", files), tmp_path / "out", cwd=workspace)

    columns = ("1_-_Doubling-check", "half", "part_2-check")
    grades = read_grades(tmp_path / "out")
    assert {name: [float(row[id]) for id in columns] for name, row in grades.items()} == {
        "right": [2, 1, 4],
        "hidden": [0, 0.5, 0],
        "blank": [0, 0, 0],
    }
    assert "-37" not in read_report(tmp_path / "out", "hidden")


@linux_only
def test_unusual_cells_import_without_an_edit(tmp_path):
    def hide(code, indent=""):
        return f"{indent}### BEGIN HIDDEN TESTS\n{indent}{code}\n{indent}### END HIDDEN TESTS"

    tests = {
        "score": "# Hidden tests\n" + hide("assert written.z == 4"),
        "loop": "for i in range(2):\n" + hide("assert i < limit", "    "),
        "python2": 'print "no"',
        "an id": "import os, solved\nassert os.environ['NBGRADER_EXECUTION'] == solved.MODE",
    }
    notebook = make_notebook(
        make_cell("%%writefile written.py\nz = 4", "module", "solution"),
        make_cell("import written\nlimit = 0\n" + hide("limit = 2"), "setup", "locked"),
        *(make_cell(source, id, "grade", 1) for id, source in tests.items()),
    )
    solved = "### BEGIN SOLUTION\nMODE = 'autograde'\n### END SOLUTION\n"
    source = write_files(tmp_path / "source/lab", {"random.ipynb": notebook, "solved.py": solved})
    workspace = tmp_path / "lab"
    run_grader("import", source, "--out", workspace, status=0)
    work = write_files(tmp_path / "class", {"ada/random.ipynb": notebook})
    run_batch(work, tmp_path / "out", cwd=workspace)
    row = read_grades(tmp_path / "out")["ada"]
    assert (row["score"], row["python2"], row["random_notebook-score"]) == ("3", "0", "1")


@pytest.mark.parametrize("flags", ["grade solution", "task"])
def test_assignment_with_only_manual_cells(tmp_path, flags):
    files = {"a.ipynb": make_notebook(make_text_cell("Why?", "why", flags, 2))}
    workspace = tmp_path / "lab"
    run_grader("import", write_files(tmp_path / "source/lab", files), "--out", workspace, status=0)
    work = {"ada/a.ipynb": make_notebook(make_text_cell("Because.", "why", flags, 2))}
    run_batch(write_files(tmp_path / "class", work), tmp_path / "out", cwd=workspace)
    assert read_grades(tmp_path / "out")["ada"]["status"] == "needs_marking"


@linux_only
def test_autotest_expression_without_value_is_an_error(tmp_path):
    notebook = make_notebook(ANSWER, make_cell("# AUTOTEST x; missing", "t", "grade", 1))
    files = {"source/lab/a.ipynb": notebook, "source/lab/autotests.yml": TEMPLATES}
    with pytest.raises(InputError, match=r"a\.ipynb, cell 2: .*missing"):
        read_assignment(tmp_path, files)


@linux_only
def test_autotest_code_runs_confined(tmp_path):
    marker_path = tmp_path / "written"
    answer = make_cell(f"x = 2\nopen({str(marker_path)!r}, 'w').close()", "x", "solution")
    notebook = make_notebook(answer, make_cell("# AUTOTEST x", "t", "grade", 1))
    assignment = read_assignment(
        tmp_path, {"source/lab/a.ipynb": notebook, "autotests.yml": TEMPLATES}
    )
    assert read_master_texts(assignment)[1] == 'import hashlib\nassert str(x) == "2", "x is wrong"'
    assert not marker_path.exists()
    assert "cell 1 failed" in assignment.omissions[0]


@pytest.mark.quick
def test_oldest_schema(tmp_path):
    cells = [
        make_cell("pass", f"t{n}", "grade", points) for n, points in enumerate(["1.5", "", -1])
    ]
    cells += [make_text_cell("Explain.", "old", "grade", 2), make_cell("pass", "t0", "grade")]
    worksheets = [{"cells": [], "metadata": {}}]
    for cell in cells:
        code = {"input": cell["source"], "outputs": [], "language": "python"}
        worksheets[0]["cells"].append(
            {"cell_type": "code", "metadata": cell["metadata"], **code}
            if cell["cell_type"] == "code"
            else cell
        )
    notebook = {"worksheets": worksheets, "metadata": {}, "nbformat": 3, "nbformat_minor": 0}
    assignment = read_assignment(tmp_path, {"source/lab/a.ipynb": json.dumps(notebook)})
    parts = assignment.config.parts
    assert [part.points for part in parts] == [1.5, 0, 0, 2, 0]
    assert (parts[3].manual, parts[4].id) == (True, "t0")
    assert "cell 1 has no grade_id of its own" in assignment.omissions[0]


@pytest.mark.quick
def test_support_files(tmp_path):
    config = (
        "c.CourseDirectory.ignore = ['*.key']\n"
        "c.Autograde.exclude_overwriting = {'lab': ['mine.py', 'result.csv']}\n"
    )
    files = {
        "a.py": "",
        "mine.py": "x = 1\n### BEGIN SOLUTION\ny = 2\n### END SOLUTION",
        "answers.key": "",
        "extra/b.ipynb": make_notebook(),
        "solved.py": "### BEGIN SOLUTION\n### END SOLUTION\n",
        "table.csv": "",
    }
    assignment = read_assignment(
        tmp_path,
        MINIMAL_COURSE | prefix_paths("source/lab", files) | {"nbgrader_config.py": config},
    )
    assert assignment.files.keys() == {
        *("assignment/a.py", "assignment/mine.py", "data/table.csv"),
        *("solutions/a_notebook.ipynb", "solutions/mine.py", "solutions/solved.py"),
    }
    assert assignment.config.submitted_files == ["mine.py", "result.csv"]
    assert assignment.files["assignment/mine.py"].decode() == f"x = 1\n{STUB}"
    assert assignment.config.hidden_test_files == ["solved.py"]
    listed_names = {omission.split()[0] for omission in assignment.omissions}
    assert listed_names == {"a_notebook.ipynb", "answers.key", "extra/b.ipynb", "solved.py"}


@pytest.mark.quick
def test_single_notebook_takes_only_the_files_that_it_names(tmp_path):
    notebook = make_notebook(make_cell("import units\nopen('in/a.txt')"), ANSWER, TEST)
    files = {"a.ipynb": notebook, "units.py": "", "in/a.txt": "", "marks.csv": ""}
    assignment = read_assignment(tmp_path, files, "a.ipynb")
    assert {*assignment.files} == {"solutions/a.ipynb", "assignment/units.py", "data/in/a.txt"}
    assert "marks.csv" in assignment.omissions[0]


@linux_only
def test_assignment_without_points_gives_feedback(tmp_path):
    test = make_cell("assert x == 2", "check_x", "grade", 0)
    files = {
        "source/lab/a.ipynb": make_notebook(ANSWER, test),
        "class/right/a.ipynb": make_notebook(ANSWER, test),
        "class/wrong/a.ipynb": make_notebook(make_cell("x = 31", "x", "solution"), test),
        "export.csv": "id,Lab\nright,7\nwrong,\n",
    }
    write_files(tmp_path, files)
    run_grader("import", "source/lab", "--out", "lab", cwd=tmp_path, status=0)
    workspace, results = tmp_path / "lab", tmp_path / "results"
    run_batch(tmp_path / "class", results, cwd=workspace)
    grades = read_grades(results)
    assert [(row["score"], row["max_score"]) for row in grades.values()] == [("0", "0")] * 2
    assert "31" in read_report(results, "wrong")
    assert "has no points" in (results / "index.html").read_text()
    run_submit(tmp_path / "class/right", cwd=workspace, status=0)
    run_submit(tmp_path / "class/wrong", cwd=workspace, status=1)
    run_grader("gradescope", tmp_path / "class/wrong", "out.json", cwd=workspace, status=0)
    (result,) = json.loads((workspace / "out.json").read_text())["tests"]
    assert (result["score"], result["max_score"], result["status"]) == (0, 0, "failed")
    options = "--column=Lab", "--id-column=id", "--max-points=10", "--out=upload.csv"
    process = run_grader("gradebook", results, "export.csv", *options, cwd=tmp_path, status=0)
    assert "out of 0 points, which cannot be scaled: cell kept (2)" in process.stdout


HANDOUT_ANSWER = make_cell(STUB, "x", "solution checksum")


@pytest.mark.quick
@pytest.mark.parametrize(
    ("notebook", "config", "message"),
    [
        (make_notebook(HANDOUT_ANSWER), "", "the students' copy"),
        (make_notebook(ANSWER), "", "no graded cell"),
        (make_notebook(TEST, kernelspec={"language": "R"}), "", "written in R"),
        (make_notebook(make_cell("", "t", "grade", "two")), "", "cell 1: expected a number"),
        (make_notebook(make_cell("# BEGIN HIDDEN TESTS", "t", "grade", 1)), "", "END HIDDEN"),
        (make_notebook(make_cell("# AUTOTEST 1", "t", "grade", 1)), "", "autotests.yml is neither"),
        (make_notebook(TEST), "c.ClearHiddenTests.begin_test_delimeter = f()", "line 1: .*literal"),
        (make_notebook(TEST), "c.CourseDirectory.ignore.append('x')", "line 1: .*literal"),
        (make_notebook(TEST), "print 'x'", "not valid Python"),
    ],
)
def test_invalid_input(tmp_path, notebook, config, message):
    with pytest.raises(InputError, match=message):
        read_assignment(tmp_path, {"source/lab/a.ipynb": notebook, "nbgrader_config.py": config})


@pytest.mark.quick
def test_computed_settings_are_listed():
    settings, omissions = parse_settings(
        "c.ClearSolutions.code_stub = dict(python='...', R='stop()')\n"
        "c.ExecutePreprocessor.timeout = None\n"
        "if x:\n    c.IncludeHeaderFooter.footer = 'f.ipynb'\n"
        "c.ClearSolutions.text_stub = 3\n"
    )
    assert (settings.code_stub, settings.timeout_seconds, settings.footer) == ("...", None, "")
    assert omissions[0].endswith("IncludeHeaderFooter.footer, ClearSolutions.text_stub.")


def build_handout_text(cell, is_answer):
    regions = split_regions(cell, is_answer, Settings(), "cell")
    text = render_regions(regions, cell.is_code, is_test=False)
    if cell.is_code:
        return SolutionSource("cell", text, allows_errors=True).generate_stub(())
    return strip_written_answers("cell", text)


@pytest.mark.quick
@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("x = 1", STUB),
        ("y = 0\nx = 1  # BEGIN SOLUTION\nx += 1  ## END SOLUTION", f"y = 0\n{STUB}"),
        ("q = '''\n-- BEGIN SOLUTION\nselect 1\n-- END SOLUTION\n'''", f"q = '''\n{STUB}\n'''"),
        ("%%writefile f.py\nx = 1", f"%%writefile f.py\n{STUB}"),
        (
            "# BEGIN SOLUTION\n# END SOLUTION\nc = '#f00'  # SOLUTION",
            f"{STUB}\nc = '#f00'  # Note: SOLUTION",
        ),
    ],
)
def test_handout_of_unusual_answer_cell(source, expected):
    assert build_handout_text(Cell("code", source), is_answer=True).strip() == expected


@pytest.mark.quick
@pytest.mark.parametrize("cell_type", ["code", "markdown"])
def test_random_regions_hide_exactly_their_lines(cell_type):
    generator = random.Random(24)
    for _ in range(200):
        lines, public_lines, open_names = [], [], set()
        for number in range(12):
            name = generator.choice(["SOLUTION", "HIDDEN TESTS", "MARK SCHEME", "", ""])
            if name:
                prefix = generator.choice(["#", "### ", "=== ", "// "])
                lines.append(f"{prefix}{'END' if name in open_names else 'BEGIN'} {name}")
                open_names ^= {name}
            else:
                lines.append(f"line_{number}")
                public_lines += [] if open_names else lines[-1:]
        lines += [f"# END {name}" for name in sorted(open_names)]
        handout = build_handout_text(Cell(cell_type, "\n".join(lines)), is_answer=False)
        assert [line for line in handout.split("\n") if "line_" in line] == public_lines
