"""A part with `extra_credit: true` adds to every score and to no maximum."""

import json

import pytest

from answers import INTERCEPT, TEXTBOOK
from support import (
    linux_only,
    read_grades,
    read_report,
    replace_in_file,
    run_batch,
    run_grader,
    run_submit,
    write_class,
    write_files,
)


@pytest.fixture
def source(workspace, tmp_path):
    """A class for an exercise of 85 points, with the 15 of cost_reg as extra credit."""
    replace_in_file(
        workspace / "config.yaml", "id: cost_reg\n", "id: cost_reg\n    extra_credit: true\n"
    )
    return write_class(tmp_path / "class", {"all": TEXTBOOK, "required": TEXTBOOK | INTERCEPT})


def test_self_check_succeeds_without_extra_credit(workspace, source):
    result = run_submit(source / "all", cwd=workspace, status=0)
    assert (result["score"], result["max_score"]) == (100, 85)
    assert result["parts"]["cost_reg"]["extra_credit"] is True
    text = run_grader("submit", source / "required", cwd=workspace, status=0).stdout
    assert "85 /  85" in text
    assert "Every required part passes" in text
    assert "For extra credit: Regularized" in text
    result = run_submit(source / "required", "--part", "cost_reg", cwd=workspace, status=1)
    assert (result["score"], result["max_score"]) == (0, 15)


def test_class_results_exceed_maximum(workspace, source, tmp_path):
    results = tmp_path / "out"
    run_batch(source, results, cwd=workspace)
    totals = [(row["score"], row["max_score"]) for row in read_grades(results).values()]
    assert totals == [("100", "85"), ("85", "85")]
    assert "Nice work! (extra credit)" in read_report(results, "all")
    assert "100 / 85" in (results / "reports/all.html").read_text("utf-8")
    write_files(tmp_path, {"book.csv": "id,hw\nall,\nrequired,\n"})
    options = ["--column", "hw", "--id-column", "id", "--max-points", "17", "--out", "up.csv"]
    run_grader("gradebook", results, "book.csv", *options, cwd=tmp_path, status=0)
    assert (tmp_path / "up.csv").read_text().split() == ["id,hw", "all,20.00", "required,17.00"]


@linux_only
def test_gradescope_test_has_no_maximum(workspace, source, tmp_path):
    path = tmp_path / "results/results.json"
    path.parent.mkdir()
    run_grader("gradescope", source / "all", path, cwd=workspace, status=0)
    results = json.loads(path.read_bytes())
    assert results["score"] == sum(test["score"] for test in results["tests"]) == 100
    assert sum(test["max_score"] for test in results["tests"]) == 85


def test_assignment_needs_points_besides_extra_credit(tmp_path):
    config = "title: T\nparts: [{id: a, name: A, points: 5, extra_credit: true}]"
    stderr = run_grader(
        "submit", cwd=write_files(tmp_path, {"config.yaml": config}), status=2
    ).stderr
    assert "points that are not extra credit" in stderr
