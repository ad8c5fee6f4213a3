"""What must not reach a handout: other tools' markers, comments, and staff settings."""

import shutil

import nbformat
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from authoring_support import append_master_cells, append_text, read_zip, release_handout
from grader.authoring.notebook_stubs import strip_written_answers
from grader.authoring.public_config import strip_private_settings
from grader.authoring.released_files import prepare_released_files
from grader.authoring.stubs import SolutionSource
from grader.util.errors import InputError
from question_support import create_workspace, define_solution
from support import replace_in_file, run_grader, run_submit, write_files

SECRET = "zebra"
MARKDOWN_MARKERS = [
    "=== BEGIN MARK SCHEME ===",
    "BEGIN MARK SCHEME",
    "**SOLUTION:** yes",
    "**Solution**: yes",
    "> **Solution:** yes",
    "*SOLUTION:* yes",
    "SOLUTION: yes",
    "<strong>Solution</strong>",
    "# BEGIN TESTS",
    "BEGIN QUESTION",
    "# ASSIGNMENT CONFIG",
    "## Ignore ##",
]
CODE_MARKERS = [
    "# HIDDEN",
    "# hidden",
    "# SOLUTION",
    "# HIDDEN TEST",
    "## Hidden Test ##",
    "### BEGIN HIDDEN TESTS",
    "# BEGIN MARK SCHEME",
    "'''  # BEGIN TEST CONFIG\n'''",
    "x = 1 #SOLUTION",
    "x = 1  # IGNORE",
    "assert f(2) == 3  # HIDDEN",
]


@pytest.mark.quick
@pytest.mark.parametrize("marker", MARKDOWN_MARKERS)
def test_other_markdown_marker_is_an_error_outside_a_solution(marker):
    with pytest.raises(InputError, match="cell 2, line 2: mark solutions only with"):
        strip_written_answers("cell 2", f"Why?\n{marker}\n{SECRET}")
    for encoding in ("utf-8-sig", "utf-16"):
        with pytest.raises(InputError, match=r"assignment/answers\.md, line 2"):
            content = f"Why?\r\n{marker}\r\n{SECRET}".encode(encoding)
            prepare_released_files("assignment", {"answers.md": content})
    block = f"<!-- BEGIN SOLUTION -->\n{marker}\n<!-- END SOLUTION -->"
    assert strip_written_answers("cell 2", block) == "*Write your answer here.*"


@pytest.mark.quick
@pytest.mark.parametrize("marker", CODE_MARKERS)
def test_other_code_marker_is_an_error(marker):
    code = f"{marker}\nassert f(1) == 2"
    with pytest.raises(InputError, match="line 1: mark solutions only with"):
        SolutionSource("cell 2", code).generate_stub(())
    notebook = nbformat.writes(new_notebook(cells=[new_code_cell(code)])).encode()
    with pytest.raises(InputError, match=r"demo\.ipynb, cell 1, line 1"):
        prepare_released_files("assignment", {"demo.ipynb": notebook})


@pytest.mark.quick
def test_ordinary_comments_and_prose_are_not_markers():
    code = (
        "# hidden layer\nh = 1  # hidden\n# Hidden\n# ignore warnings\n# Hidden tests use n > 9\n"
    )
    assert SolutionSource("cell", code).generate_stub(()) == code
    prose = "## Solution methods\n**Solution space** is large. Hidden tests are like these."
    assert strip_written_answers("cell", prose) == prose
    data = {"answers.txt": b"**Solution:** a row of a text corpus"}
    assert prepare_released_files("data", data) == data


def test_release_checks_and_cleans_notebooks(tmp_path):
    run_grader("init", "--new", "--notebook", course := tmp_path / "course", status=0)
    for index, cell in enumerate(
        [
            new_markdown_cell(f"Why?\n=== BEGIN MARK SCHEME ===\n{SECRET}"),
            new_code_cell("# HIDDEN\nassert rms(np.ones(2)) == 1"),
            new_markdown_cell(SECRET, metadata={"tags": ["remove-cell"]}),
        ]
    ):
        append_master_cells(copy := shutil.copytree(course, tmp_path / str(index)), cell)
        assert "rms.ipynb, cell 4" in run_grader("release", cwd=copy, status=2).stderr
        assert not (copy / "handout.zip").exists()

    prose = "Write `<!-- a -->`.\n```\n<!-- b -->\n```\n"
    append_master_cells(course, new_markdown_cell(f"{prose}<!-- The answer:\n{SECRET} -->End."))
    cell = new_code_cell("print(answer)", outputs=[new_output("stream", text=SECRET)])
    demo = nbformat.writes(new_notebook(cells=[cell], metadata={"otter": {"tests": SECRET}}))
    write_files(course / "assignment", {"demo.ipynb": demo, "form.ipynb": demo})
    lists = "hand_in: [form.ipynb]\nprovided:\n  - demo.ipynb"
    replace_in_file(course / "config.yaml", "provided:", lists)
    files = release_handout(course)
    assert [path for path, text in files.items() if SECRET in text] == []
    assert "print(answer)" in files["assignment/demo.ipynb"]
    assert nbformat.reads(files["assignment/rms.ipynb"], 4).cells[5].source == f"{prose}End."


CONFIG = f"""  # {SECRET}
  - id: why  # {SECRET}
    name: "Why # 1"
    manual: true
    # The model answer: {SECRET}
    marker_note: Expect {SECRET}.
    rubric: &items
      omits the {SECRET}: &two 2
#     {SECRET}: 1
    points: *two
  - {{id: how, name: How, manual: true, points: 4, rubric: *items}}
container_image: staff.example/{SECRET}
late: {{slip_days: 3, earlier_results: [../{SECRET}]}}
"""
HIDDEN_PART = """
p_part.hidden_cases(lambda rng: [Case(3)])

@p_part.mistake
def too_small(x):
    "Too small."
    return x + 1
"""


@pytest.mark.parametrize("option", [None, "--notebook", "--gradescope"])
def test_released_config_has_no_comments_or_staff_settings(tmp_path, option):
    files = {"solutions/f.py": define_solution("f(x)", "return x**3")}
    root = create_workspace(tmp_path / "course", files, {"p": ("f", "")}, HIDDEN_PART)
    replace_in_file(
        root / "config.yaml", "points: 1", "points: 1, partial_credit: {too_small: 1/2}"
    )
    append_text(root / "config.yaml", CONFIG)
    run_grader("release", "--out", "out.zip", *filter(None, [option]), cwd=root, status=0)
    files = read_zip(root / "out.zip")
    assert [path for path, text in files.items() if SECRET in text] == []
    assert any("too_small" in text for text in files.values()) == (option == "--gradescope")
    parts = run_submit(cwd=write_files(tmp_path / "home", files))["parts"]
    assert (parts["why"]["name"], parts["why"]["max_score"]) == ("Why # 1", 2)


@pytest.mark.quick
@given(text=st.text(), encoding=st.sampled_from(["utf-8-sig", "utf-16"]), flow_style=st.booleans())
def test_stripping_config_preserves_values(key, text, encoding, flow_style):
    document = {"title": text, "parts": [{"id": "a", "name": text, "points": "1e-6"}], "data": []}
    config = f"# {SECRET}\n" + yaml.safe_dump(document, default_flow_style=flow_style)
    stripped = strip_private_settings(config.encode(encoding), key)
    assert yaml.load(stripped, yaml.BaseLoader) == document
