"""`gradebook` gives the grades under the current config.yaml and overrides, or none."""

import csv
import shutil
import zipfile

import pytest

from answers import INTERCEPT, TEXTBOOK
from review_support import serve_review
from support import (
    ROOT,
    copy_workspace,
    read_grades,
    read_report,
    read_scores,
    replace_in_file,
    run_batch,
    run_grader,
    wait_until,
    write_class,
    write_files,
)

LATE = "late:\n  deadline: 2031-03-{:02} 23:59\n  per_day: 10%\n{}limits:"
IDS = {"Ada": 1, "Bo": 2, "Cy": 3}


def write_download(directory, days, files=TEXTBOOK):
    """Write a Brightspace download, in which each student submits on their day of March."""
    students = {
        f"{IDS[name]}-9 - {name} - Mar {day}, 2031 900 AM": files for name, day in days.items()
    }
    return write_class(directory, students)


def run_gradebook(results, cwd, *arguments, status=0):
    """Return the scores in the upload, or the error message if `status` is not 0."""
    export, upload = cwd / "book.csv", cwd / "upload.csv"
    export.write_text("lms_id,hw\n" + "".join(f"{id},\n" for id in IDS.values()))
    upload.unlink(missing_ok=True)
    options = ["--column", "hw", "--id-column", "lms_id", "--out", upload, *arguments]
    process = run_grader("gradebook", results, export, *options, cwd=cwd, status=status)
    if status:
        assert not upload.exists()
        return process.stderr
    rows = csv.DictReader(upload.read_text().splitlines())
    return {name: float(row["hw"]) for name, row in zip(IDS, rows, strict=True) if row["hw"]}


def test_edits_apply_without_batch_after_move(workspace, tmp_path):
    source = write_download(tmp_path / "class", {"Ada": 4, "Bo": 6})
    write_download(source, {"Cy": 7}, {"work.zip": "not a zip"})
    run_batch(source, workspace / "results", cwd=workspace)
    workspace = shutil.move(workspace, tmp_path / "moved")
    config, results = workspace / "config.yaml", workspace / "results"

    replace_in_file(config, "limits:", LATE.format(4, ""))
    assert run_gradebook(results, tmp_path) == {"Ada": 100, "Bo": 80}
    write_files(results, {"overrides.csv": "student,extension,cost\nBo,2,\nCy,,20"})
    replace_in_file(config, "points: 10", "points: 20")
    assert run_gradebook(results, tmp_path) == {"Ada": 110, "Bo": 110, "Cy": 14}
    assert read_scores(results) == {"Ada": "110", "Bo": "110", "Cy": "14"}
    assert "3 days late: -30%" in read_report(results, "Cy")
    history = (results / "changes.txt").read_text("utf-8")
    for text in ("Bo: 100/100 -> 80/100", "extension of 2 days", "its points are 20, not 10"):
        assert text in history
    stdout = run_batch(source, results, cwd=workspace).stdout
    assert "Bo: 100/100 -> 80/100" in stdout
    assert "No score changed" in run_batch(source, results, cwd=workspace).stdout

    replace_in_file(config, "absolute: 1.0e-4", "absolute: 1.0e-9")
    assert "tolerance" in run_gradebook(results, tmp_path, status=2)


def test_new_partial_credit_applies_without_batch_unless_mistyped(workspace, tmp_path):
    source, results = (
        write_download(tmp_path / "class", {"Bo": 4}, TEXTBOOK | INTERCEPT),
        tmp_path / "out",
    )
    run_batch(source, results, cwd=workspace)
    replace_in_file(workspace / "config.yaml", "# intercept_penalised", "intercept_penalised")
    assert run_gradebook(results, tmp_path) == {"Bo": 95}
    replace_in_file(workspace / "config.yaml", "intercept_penalised", "intercept_penalized")
    assert "intercept_penalized needs a check" in run_gradebook(results, tmp_path, status=2)


def test_review_writes_current_grades_only(workspace, tmp_path):
    config, results = workspace / "config.yaml", tmp_path / "out"
    run_batch(write_download(tmp_path / "class", {"Bo": 6}), results, cwd=workspace)
    with serve_review(results) as server:
        replace_in_file(config, "limits:", LATE.format(4, ""))
        wait_until(lambda: read_scores(results) == {"Bo": "80"})
        replace_in_file(config, "absolute: 1.0e-4", "absolute: 1.0e-9")
        assert "Run the batch again" in server.send_request("")[1]
    assert read_scores(results) == {"Bo": "80"}


def test_missing_config_is_not_assumed_unchanged(workspace, tmp_path):
    results = tmp_path / "results"
    run_batch(write_download(tmp_path / "class", {"Bo": 6}), results, cwd=workspace)
    workspace = shutil.move(workspace, tmp_path / "moved")
    replace_in_file(workspace / "config.yaml", "limits:", LATE.format(4, ""))
    assert "--stored-config" in run_gradebook(results, tmp_path, status=2)
    assert run_gradebook(results, tmp_path, "--stored-config") == {"Bo": 100}
    assert run_gradebook(results, workspace) == {"Bo": 80}
    with serve_review(results) as server:  # it finds no config.yaml, and reverts no policy
        assert "config.yaml was not found" in server.send_request("")[1]
    assert read_scores(results) == {"Bo": "80"}


@pytest.fixture
def term(tmp_path):
    """Three graded assignments with 3 slip days. Each lists only its predecessor."""
    late_days = [{"Ada": 0, "Bo": 2, "Cy": 5}, {"Bo": 2, "Cy": 0}, {"Ada": 1, "Bo": 1, "Cy": 1}]
    for number, delays in enumerate(late_days, 1):
        workspace, deadline = copy_workspace(tmp_path / f"term/hw{number}"), 7 * number
        earlier = f"  earlier_results: [../hw{number - 1}/results]\n" * (number > 1)
        late = LATE.format(deadline, f"  slip_days: 3\n{earlier}")
        replace_in_file(workspace / "config.yaml", "limits:", late)
        days = {name: deadline + delay for name, delay in delays.items()}
        run_batch(write_download(workspace / "class", days), "results", cwd=workspace)
    return tmp_path / "term"


def test_slip_days_are_spent_in_order(term, tmp_path):
    assert [read_scores(term / f"hw{number}/results") for number in (1, 2, 3)] == [
        {"Ada": "100", "Bo": "100", "Cy": "80"},
        {"Bo": "90", "Cy": "100"},
        {"Ada": "100", "Bo": "90", "Cy": "90"},
    ]
    summary = "1 used here, 2 used earlier, 0 of 3 left"
    assert summary in read_report(term / "hw2/results", "Bo")
    assert summary in (term / "hw2/results/reports/Bo.html").read_text("utf-8")
    row = read_grades(term / "hw3/results")["Ada"]
    assert (row["slip_days_spent"], row["slip_days_left"]) == ("1", "2")

    # Changes to the first assignment reach the third with no batch.
    term = shutil.move(term, tmp_path / "moved")
    results = term / "hw3/results"
    write_files(term / "hw1/results", {"overrides.csv": "student,extension\nBo,2"})
    assert run_gradebook(results, tmp_path) == {"Ada": 100, "Bo": 100, "Cy": 90}
    assert "earlier assignments: 2, not 3" in (results / "changes.txt").read_text("utf-8")
    replace_in_file(term / "hw1/config.yaml", "03-07", "03-10")
    replace_in_file(term / "hw1/config.yaml", "absolute: 1.0e-4", "absolute: 1.0e-9")
    replace_in_file(
        term / "hw3/config.yaml", "[../hw2", "[../hw1/results, ../hw1/./results/, ../hw2"
    )
    write_files(results, {"overrides.csv": "student,slip_days_used\nAda,3"})
    assert run_gradebook(results, tmp_path) == {"Ada": 90, "Bo": 100, "Cy": 100}

    shutil.copytree(term / "hw1/results", term / "hw1/backup")
    replace_in_file(term / "hw3/config.yaml", "../hw1/./results/", "../hw1/backup")
    assert "is a copy of" in run_gradebook(results, tmp_path, status=2)
    shutil.rmtree(term / "hw1/backup")
    assert "../hw1/backup holds no results" in run_gradebook(results, tmp_path, status=2)
    replace_in_file(term / "hw1/config.yaml", "late:", "late:\n  earlier_results: [../hw2/results]")
    assert "is circular" in run_gradebook(term / "hw2/results", tmp_path, status=2)


def test_best_attempt_spends_no_slip_days_for_equal_score(workspace, tmp_path):
    late = LATE.format(4, "  slip_days: 3\n  attempt: best\n")
    replace_in_file(workspace / "config.yaml", "limits:", late)
    source = write_download(tmp_path / "class", {"Ada": 6, "Bo": 6})
    write_download(source, {"Ada": 4}, TEXTBOOK | {"notes.py": "# a draft"})
    write_download(source, {"Bo": 4}, TEXTBOOK | INTERCEPT)
    run_batch(source, tmp_path / "first", cwd=workspace)
    rows = read_grades(tmp_path / "first").values()
    assert [(row["score"], row["slip_days_spent"]) for row in rows] == [("100", "0"), ("100", "2")]

    # The same config.yaml, edited into the next assignment, no longer describes the first.
    replace_in_file(
        workspace / "config.yaml", "03-04 23:59", "03-11\n  earlier_results: [../first]"
    )
    run_batch(write_download(tmp_path / "next", {"Bo": 13}), tmp_path / "second", cwd=workspace)
    assert read_scores(tmp_path / "second") == {"Bo": "90"}


def test_results_of_release_2_spend_slip_days(workspace, tmp_path):
    with zipfile.ZipFile(ROOT / "tests/stored/2/course.zip") as archive:
        archive.extractall(tmp_path / "hw1")
    replace_in_file(tmp_path / "hw1/config.yaml", "late:", "late:\n  slip_days: 3")
    late = LATE.format(11, "  slip_days: 3\n  earlier_results: [../hw1/results]\n")
    replace_in_file(workspace / "config.yaml", "limits:", late)
    source = write_download(tmp_path / "class", {"Ada": 13, "Cy": 13})  # Cy was 2 days late in hw1
    run_batch(source, tmp_path / "out", cwd=workspace)
    assert read_scores(tmp_path / "out") == {"Ada": "100", "Cy": "90"}
