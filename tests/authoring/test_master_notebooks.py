"""Generating student notebooks, from a master notebook or from stubs."""

import json
import shutil

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from authoring_support import PLACEHOLDER, append_master_cells, append_text, release_handout
from grader.authoring.notebook_stubs import strip_written_answers
from grader.model.workspace import Workspace
from grader.util.errors import InputError
from kernels import read_code_cells, replace_in_cell
from question_support import define_solution
from review_support import find_answer
from support import (
    ROOT,
    build_notebook,
    get_failed_parts,
    read_grades,
    read_report,
    replace_in_file,
    run_batch,
    run_grader,
    run_submit,
    write_files,
)

EXAMPLE = ROOT / "examples" / "data_frames"
SECRET = "zebra"
SOLUTION_BLOCK = (
    f"<!-- BEGIN SOLUTION -->\n{SECRET} ![](attachment:answer.png)\n<!-- END SOLUTION -->"
)


@pytest.fixture(scope="module")
def workspace_template(tmp_path_factory):
    directory = tmp_path_factory.mktemp("starter")
    run_grader("init", "--new", "--notebook", directory, status=0)
    return directory


@pytest.fixture
def notebook_workspace(workspace_template, tmp_path):
    return shutil.copytree(workspace_template, tmp_path / "course")


def test_handout_omits_solutions_outputs_and_metadata(notebook_workspace):
    pictures = {"question.png": {"image/png": "AAAA"}, "answer.png": {"image/png": SECRET}}
    append_master_cells(
        notebook_workspace,
        new_markdown_cell(
            f"Why? ![](attachment:question.png)\n{SOLUTION_BLOCK}", attachments=pictures
        ),
        new_code_cell(
            f"%%time\nshown = 1\n# BEGIN SOLUTION\n%time {SECRET} = 2\n# END SOLUTION",
            outputs=[new_output("stream", text=SECRET)],
            metadata={"colab": {"outputId": SECRET}, "tags": ["kept"]},
        ),
        new_code_cell(f"# BEGIN SOLUTION\nprint('{SECRET}')\n# END SOLUTION"),
        new_code_cell("1 / 0", metadata={"tags": ["raises-exception"]}),
        widgets={"state": SECRET},
    )
    files = release_handout(notebook_workspace)
    assert [path for path, text in files.items() if SECRET in text] == []
    assert "np.sqrt" not in files["assignment/key.json"]
    stub = nbformat.reads(files["assignment/rms.ipynb"], 4)
    nbformat.validate(stub)
    assert [cell.source for cell in stub.cells[4:]] == [
        'check("rms")',
        "Why? ![](attachment:question.png)\n*Write your answer here.*",
        "%%time\nshown = 1",
        "1 / 0",
        "check()",
    ]
    assert list(stub.cells[5].attachments) == ["question.png"]
    assert stub.cells[6].metadata == {"tags": ["kept"]}


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (new_code_cell("### BEGIN SOLUTION\nx = 1\n### END SOLUTION"), "cell 4, line 1: expected"),
        (new_code_cell("# BEGIN SOLUTION\nx = 1"), "has no # END SOLUTION"),
        (new_code_cell("x = 1  # SOLUTION"), "cell 4, line 1: mark solutions only with"),
        (
            new_code_cell("x = 1", metadata={"nbgrader": {"solution": True}}),
            "has no solution markers",
        ),
        (new_markdown_cell("**BEGIN SOLUTION**\nYes."), "cell 4, line 1: expected <!-- BEGIN"),
        (new_code_cell("x = 1\n1 / 0"), "rms.ipynb, cell 4, line 2: ZeroDivisionError"),
    ],
)
def test_master_notebook_error_names_its_cell(notebook_workspace, cell, message):
    append_master_cells(notebook_workspace, cell)
    assert message in run_grader("build", cwd=notebook_workspace, status=2).stderr


@pytest.mark.quick
@given(
    st.lists(
        st.sampled_from(
            ["question", SOLUTION_BLOCK, *SOLUTION_BLOCK.split("\n")[::2], "<!--begin solution-->"]
        )
    )
)
def test_markdown_between_markers_is_always_removed(fragments):
    try:
        text = strip_written_answers("cell", "\n".join(fragments))
    except InputError:
        assert set(fragments) - {"question", SOLUTION_BLOCK}
    else:
        assert SECRET not in text
        assert "solution" not in text.lower()


def test_build_overwrites_saved_notebook_but_not_edited_one(notebook_workspace):
    stub = notebook_workspace / "assignment/rms.ipynb"
    stub.write_text(json.dumps(json.loads(stub.read_text()) | {"metadata": {"saved": True}}))
    append_master_cells(notebook_workspace, new_markdown_cell("More."))
    assert (
        "Wrote assignment/rms.ipynb" in run_grader("build", cwd=notebook_workspace, status=0).stdout
    )
    replace_in_cell(stub, "def rms", PLACEHOLDER, "return np.mean(x**2)")
    append_master_cells(notebook_workspace, new_markdown_cell("Still more."))
    assert "has been edited" in run_grader("build", cwd=notebook_workspace, status=0).stdout
    assert run_submit(cwd=notebook_workspace)["parts"]["rms"]["mistake"] == "root_missing"


def test_batch_grades_data_frames_example(tmp_path):
    notebook_workspace = shutil.copytree(EXAMPLE, tmp_path / "course")
    assert b"Library" not in (notebook_workspace / "assignment/key.json").read_bytes()
    submissions = {}
    correct_cleaning = "return rides[rides.minutes >= 1]"
    correct_station = "busiest_station = clean(log).station.mode()[0]"
    for student, cleaning, busiest in [
        ("correct", correct_cleaning, correct_station),
        ("faulty_dependency", "return rides", correct_station),
        ("guess", correct_cleaning, "busiest_station = 'Market'"),
        (
            "in_place",
            correct_cleaning,
            "log.query('minutes >= 1', inplace=True)\nbusiest_station = log.station.mode()[0]",
        ),
        (
            "loop",
            correct_cleaning,
            "busiest_station = ...\nfor name in ['Library']:\n    busiest_station = name",
        ),
    ]:
        path = (
            write_files(
                tmp_path, {"copy": (notebook_workspace / "assignment/rides.ipynb").read_bytes()}
            )
            / "copy"
        )
        replace_in_cell(path, "def clean", PLACEHOLDER, cleaning)
        replace_in_cell(path, "busiest_station = ...", "busiest_station = ...", busiest)
        replace_in_cell(
            path, "def show_durations", PLACEHOLDER, "rides.minutes.hist(bins=range(0, 61, 5))"
        )
        replace_in_cell(path, "your answer here", "*Write your answer here.*", "The median.")
        submissions[f"{student}/rides.ipynb"] = path.read_bytes()
    run_batch(
        write_files(tmp_path / "class", submissions),
        output_directory := tmp_path / "out",
        cwd=notebook_workspace,
    )
    points = {
        student: [row[id] for id in ("clean", "busiest", "histogram")]
        for student, row in read_grades(output_directory).items()
    }
    assert points == {
        **{student: ["20", "15", "20"] for student in ("correct", "in_place", "loop")},
        "faulty_dependency": ["0", "15", "20"],
        "guess": ["20", "0", "20"],
    }
    assert "Library" not in read_report(output_directory, "guess")
    assert read_grades(output_directory)["correct"]["status"] == "needs_marking"
    manual_part = Workspace.load(notebook_workspace).config.parts[-1]
    assert (
        find_answer(manual_part, {"renamed.ipynb": submissions["correct/rides.ipynb"]}).text
        == "The median."
    )


def test_written_answer_without_markers_does_not_leak(notebook_workspace):
    append_text(
        notebook_workspace / "config.yaml",
        "  - {id: why, name: Why, points: 1, manual: true, cell: why}\n",
    )
    append_master_cells(notebook_workspace, new_markdown_cell("## Why?"), new_markdown_cell(SECRET))
    assert (
        "all text under the heading 'why'"
        in run_grader("build", cwd=notebook_workspace, status=2).stderr
    )
    master = nbformat.read(path := notebook_workspace / "solutions/rms.ipynb", 4)
    master.cells[-1].metadata.tags = ["why"]
    nbformat.write(master, path)
    run_grader("build", cwd=notebook_workspace, status=0)
    assert SECRET not in (notebook_workspace / "assignment/rms.ipynb").read_text()


def test_substituted_variable_reaches_dependent_cells(notebook_workspace, tmp_path):
    add_markers = "# BEGIN SOLUTION\n{}\n# END SOLUTION".format
    append_master_cells(
        notebook_workspace,
        new_code_cell(add_markers("sizes = [3, 4]")),
        new_code_cell(add_markers("total = sum(sizes)")),
    )
    helpers = "from rms import sizes, total\ndef a(): return sizes\ndef b(): return total\n"
    write_files(notebook_workspace, {"assignment/answers.py": helpers})
    replace_in_file(
        notebook_workspace / "config.yaml", "  - README.md", "  - README.md\n  - answers.py"
    )
    with (
        open(notebook_workspace / "config.yaml", "a") as config,
        open(notebook_workspace / "solutions/cases.py", "a") as cases,
    ):
        for id in "ab":
            config.write(f"  - {{id: {id}, name: {id}, points: 1}}\n")
            cases.write(f"import answers\n{id} = Part('{id}', answers.{id})\n")
            cases.write(f"{id}.cases(lambda rng: [Case()])\n")
    notebook = build_notebook("sizes = [3]", "sizes.append(5)", "total = sum(sizes)")
    result = run_submit(
        write_files(tmp_path / "work", {"rms.ipynb": notebook}), cwd=notebook_workspace
    )
    assert get_failed_parts(result) == {"rms", "a"}


def test_release_merges_stubs_into_one_notebook(workspace, tmp_path):
    home = write_files(tmp_path / "home", release_handout(workspace, "--notebook"))
    path = home / "assignment/logistic_regression.ipynb"
    texts = [cell.source for cell in nbformat.read(path, 4).cells]
    index = next(index for index, text in enumerate(texts) if text.startswith("## 3. The cost"))
    assert "def cost_function(" in texts[index + 1]
    assert "from sigmoid" not in texts[index + 1]
    assert texts[index + 2] == 'check("cost", "gradient")'
    assert not (home / "assignment/sigmoid.py").exists()
    replace_in_cell(path, "def sigmoid", PLACEHOLDER, "return 1 / (1 + np.exp(-z))")
    result = run_submit(cwd=home)
    assert result["score"] == 5
    assert {result["parts"][id]["status"] for id in get_failed_parts(result)} == {"not_started"}


def test_merged_notebook_replaces_imports_between_stubs(workspace):
    path = workspace / "solutions/predict.py"
    imports = "from sigmoid import (\n    sigmoid,\n    sigmoid as g,\n)\n"
    append_text(path, f"{imports}if True:\n    from sigmoid import sigmoid\n")
    notebook = release_handout(workspace, "--notebook")["assignment/logistic_regression.ipynb"]
    cell = next(cell for cell in nbformat.reads(notebook, 4).cells if "def predict" in cell.source)
    assert cell.source.endswith("\ng = sigmoid\nif True:\n    pass")

    append_text(path, "import sigmoid as module\n")
    error = run_grader("release", "--notebook", cwd=workspace, status=2).stderr
    assert "instead of `import sigmoid`" in error


REBINDINGS = {
    "lambda": "original = rms\nrms = lambda x: 1\nprint(error(ONES))\nrms = original",
    "def": "original = rms\ndef rms(x, shown=error(ONES)):\n    return 1\nrms = original",
    "finally": (
        "original = rms\ntry:\n    rms = np.max\n    shown = error(ONES)\n"
        "finally:\n    rms = original"
    ),
    "loop": "for f in [np.max]:\n    kept, rms = rms, f\n    shown = error(ONES)\n    rms = kept",
}


@pytest.mark.parametrize("rebinding", REBINDINGS.values(), ids=REBINDINGS)
def test_temporary_rebinding_keeps_follow_through(notebook_workspace, tmp_path, rebinding):
    append_master_cells(
        notebook_workspace,
        new_code_cell("ONES = np.ones(2)\n" + define_solution("error(x)", "return rms(x - 3)")),
        new_code_cell('check("error")'),
        new_code_cell(rebinding),
    )
    append_text(notebook_workspace / "config.yaml", "  - {id: error, name: Error, points: 1}\n")
    cases = "from rms import error\nerror_part = Part('error', error)\nerror_part.cases(varied)\n"
    append_text(notebook_workspace / "solutions/cases.py", cases)
    run_grader("build", cwd=notebook_workspace, status=0)
    path = notebook_workspace / "assignment/rms.ipynb"
    assert read_code_cells(path).count('check("error")') == 1
    replace_in_cell(path, "def rms(x: np", PLACEHOLDER, "return np.mean(x**2)")
    replace_in_cell(path, "def error", PLACEHOLDER, "return rms(x - 3)")
    parts = run_submit(cwd=notebook_workspace)["parts"]
    assert (parts["rms"]["mistake"], parts["error"]["score"]) == ("root_missing", 1)
    replace_in_cell(path, "def rms(x: np", "np.mean(x**2)", "np.mean(x**2) ** 0.5")
    assert run_submit(cwd=notebook_workspace)["score"] == 11
