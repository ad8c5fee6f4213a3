"""`build`: stubs, verification and the cached key."""

import shutil
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import answers
from authoring_support import append_text, read_zip, write_distribution
from grader.authoring.markers import BEGIN_MARKER, END_MARKER
from grader.authoring.stubs import SolutionSource
from grader.util.errors import InputError
from support import ROOT, replace_in_file, run_command, run_grader, run_submit, write_files


@pytest.fixture
def starter_workspace(tmp_path):
    run_grader("init", "--new", tmp_path / "starter", status=0)
    return tmp_path / "starter"


def test_committed_assignment_is_verified_and_up_to_date():
    run_grader("build", "--check", cwd=ROOT, status=0)


def test_build_updates_only_unedited_stubs(workspace):
    student_files = answers.define_cost()
    write_files(workspace / "assignment", student_files)
    for name in ("sigmoid", "cost_function"):
        replace_in_file(workspace / f"solutions/{name}.py", "Return ", "Give ")
    output = run_grader("build", "--check", cwd=workspace, status=1).stdout
    assert "sigmoid.py is out of date" in output
    assert "Give" not in (workspace / "assignment/sigmoid.py").read_text()
    for _ in range(2):
        output = run_grader("build", cwd=workspace, status=0).stdout
        assert "cost_function.py has been edited" in output
    assert "Give" in (workspace / "assignment/sigmoid.py").read_text()
    edited_stub = (workspace / "assignment/cost_function.py").read_text()
    assert edited_stub == student_files["cost_function.py"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("    # END SOLUTION\n", ""),
        ("    # BEGIN SOLUTION\n", ""),
        ("# BEGIN SOLUTION", "# begin solution"),
        ("# BEGIN SOLUTION", "# BEGIN SOLUTON"),
        ("    # BEGIN SOLUTION\n", "    m = len(y)  # SOLUTION\n    # BEGIN SOLUTION\n"),
        ("    # END SOLUTION\n", "    # END SOLUTION\n    ### BEGIN HIDDEN TESTS\n"),
        ("z = X @ theta\n", "z = (\n    # END SOLUTION\n    X @ theta)\n    # BEGIN SOLUTION\n"),
        ('    """\n    # BEGIN SOLUTION\n', '    # BEGIN SOLUTION\n    """\n'),
    ],
)
def test_release_rejects_invalid_marker(workspace, old, new):
    replace_in_file(workspace / "solutions/cost_function.py", old, new)
    error = run_grader("release", cwd=workspace, status=2).stderr
    assert "solutions/cost_function.py, line" in error
    assert not (workspace / "handout.zip").exists()


@pytest.mark.quick
@given(st.lists(st.sampled_from(["x = 1", "BLOCK", BEGIN_MARKER, END_MARKER, "#end solution"])))
def test_stub_never_contains_solution_block(lines):
    body = "\n".join(lines).replace("BLOCK", f"{BEGIN_MARKER}\nsecret = 2\n{END_MARKER}")
    source = "\n    ".join(["def f():", "pass", *body.split("\n")])
    try:
        stub = SolutionSource("f.py", source).generate_stub(())
    except InputError:
        assert set(lines) - {"x = 1", "BLOCK"}
    else:
        assert "secret" not in stub
        assert "solution" not in stub.lower()
        assert stub.count("NotImplementedError") == body.count(BEGIN_MARKER)


def test_annotated_variable_gets_one_placeholder(starter_workspace):
    block = f"{BEGIN_MARKER}\nrate: float = 2.0\n{END_MARKER}\n"
    append_text(starter_workspace / "solutions/rms.py", block)
    write_files(starter_workspace, {"assignment/helpers.py": "from rms import *"})
    replace_in_file(starter_workspace / "config.yaml", "provided:", "provided:\n  - helpers.py")
    run_grader("build", cwd=starter_workspace, status=0)
    stub = (starter_workspace / "assignment/rms.py").read_text()
    assert [line.split()[0] for line in stub.splitlines() if " = ..." in line] == ["rate"]


def test_code_outside_markers_is_released_and_listed(workspace):
    path = workspace / "solutions/cost_function.py"
    marker, statement = "    # BEGIN SOLUTION\n", "    z = X @ theta\n"
    replace_in_file(path, marker + statement, statement + marker)
    replace_in_file(path, "    # END SOLUTION\n", "    # END SOLUTION\n    # a note to myself\n")
    listing = "these lines of cost_function.py:\n    z = X @ theta\n    # a note to myself\n"
    assert listing in run_grader("release", cwd=workspace, status=0).stdout
    stub = read_zip(workspace / "handout.zip")["assignment/cost_function.py"]
    assert "    z = X @ theta\n    raise NotImplementedError" in stub


@pytest.mark.parametrize(
    ("path", "old", "new", "message"),
    [
        ("config.yaml", "expected: 0.218", "expected: 0.3", "Part 'cost': the reference fails"),
        ("solutions/mistakes.py", "return g(-z)", "return g(z) + 5e-4", "within 10 tolerances"),
        (
            "solutions/mistakes.py",
            "return g(-z)",
            "return np.exp(z)",
            "'one_plus_missing' and 'sign_flipped'",
        ),
    ],
)
def test_build_reports_invalid_assignment(workspace, path, old, new, message):
    replace_in_file(workspace / path, old, new)
    assert message in run_grader("build", cwd=workspace, status=1).stdout


def test_trivial_solution_error_names_case_count_and_tolerance(starter_workspace):
    replace_in_file(starter_workspace / "solutions/rms.py", "return float(", "return 1e-9 * float(")
    assert (
        "Part 'rms': a solution that returns 0 passes all 6 cases at absolute tolerance 1e-06"
    ) in run_grader("build", cwd=starter_workspace, status=1).stdout


def test_build_reports_exit_status_of_builder(starter_workspace):
    append_text(starter_workspace / "solutions/cases.py", "import os\nos._exit(7)\n")
    assert "exited with status 7" in run_grader("build", cwd=starter_workspace, status=2).stderr


def test_package_upgrade_invalidates_cached_key_but_not_public_key(starter_workspace, tmp_path):
    append_text(starter_workspace / "solutions/cases.py", "print('building')\n")
    site_packages = write_distribution(tmp_path / "site", "library", "1.0")
    options = {"cwd": starter_workspace, "env": {"PYTHONPATH": str(site_packages)}, "status": 0}

    def is_key_rebuilt():
        return "building" in run_grader("submit", "solutions", **options).stderr

    def upgrade_library(version):
        shutil.rmtree(site_packages)
        write_distribution(site_packages, "library", version)

    assert [is_key_rebuilt(), is_key_rebuilt()] == [True, False]
    upgrade_library("2.0")
    assert is_key_rebuilt()
    run_grader("build", **options)
    upgrade_library("3.0")
    run_grader("build", "--check", **options)
    assert not is_key_rebuilt()


def test_new_assignment_is_valid_and_has_unique_seed(tmp_path):
    for name in "ab":
        run_grader("init", "--new", name, cwd=tmp_path, status=0)
    run_grader("build", "--check", cwd=tmp_path / "a", status=0)
    assert run_submit("solutions", cwd=tmp_path / "a")["score"] == 10
    assert run_submit(cwd=tmp_path / "a")["score"] == 0
    assert len({(tmp_path / name / "solutions/hidden_seed.txt").read_text() for name in "ab"}) == 2


def test_missing_requirement_fails_no_part_under_pytest(workspace):
    replace_in_file(workspace / "config.yaml", "title:", "requirements: [numpy>999]\ntitle:")
    output = run_command([sys.executable, "-m", "pytest", "assignment"], workspace, status=3).stdout
    assert "this is no grade: the assignment needs numpy>999" in output
    assert "FAILED" not in output
