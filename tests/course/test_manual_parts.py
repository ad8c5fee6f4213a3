"""How commands other than `batch` and `review` treat a manual part."""

import json
import zipfile

import pytest

from review_support import CORRECT_FILES, create_assignment, make_submission
from support import linux_only, replace_in_file, run_grader, run_submit, write_files


@pytest.fixture
def assignment(tmp_path):
    return create_assignment(tmp_path / "course")


def test_submit_does_not_count_manual_part_as_failure(assignment):
    submission = write_files(assignment / "work", make_submission("Because."))
    part = run_submit(submission, cwd=assignment, status=0)["parts"]["why"]
    assert (part["status"], part["score"]) == ("manual", None)
    text = run_grader("submit", submission, "--pack", "hw.zip", cwd=assignment, status=0).stdout
    assert "  - /   5 | to be marked by hand" in text
    assert "10 /  10" in text.split("-" * 32)[1]
    assert "Next" not in text
    assert "answers.md" in zipfile.ZipFile(assignment / "hw.zip").namelist()
    assert (
        "marked by hand"
        in run_grader("submit", submission, "--part", "why", cwd=assignment, status=2).stderr
    )


@linux_only
def test_gradescope_results_omit_manual_part(assignment):
    run_grader(
        "gradescope",
        write_files(assignment / "work", CORRECT_FILES),
        "results.json",
        cwd=assignment,
        status=0,
    )
    results = json.loads((assignment / "results.json").read_text())
    assert (results["score"], len(results["tests"])) == (10, 1)
    assert "Why is marked by hand" in results["output"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("vague: 1", "vague: 6", "deducts more than"),
        ("manual: true", "manual: yes", "expected true or false"),
        ("vague: 1", "vague: -1", "rubric.Too vague"),
        ("    manual: true\n", "", "manual: true"),
        ("answers.md", "../answers.md", "inside its directory"),
    ],
)
def test_invalid_manual_part_setting_is_reported(assignment, old, new, message):
    replace_in_file(assignment / "config.yaml", old, new)
    assert message in run_grader("submit", cwd=assignment, status=2).stderr
