"""The output directories of both releases are upgraded whole. Never edit the files in stored/."""

import json
import shutil
import sqlite3
import sys
import zipfile
from contextlib import closing

import pytest

from answers import TEXTBOOK, define_predict, define_sigmoid
from grader.course.class_grades import load_class_grades
from grader.course.database.connection import open_database
from grader.course.database.history import load_runs
from review_support import serve_review
from support import (
    ROOT,
    SANDBOX_FLAGS,
    copy_workspace,
    linux_only,
    read_grades,
    read_report,
    read_scores,
    replace_in_file,
    run_batch,
    run_command,
    run_grader,
    write_class,
    write_files,
)

STORED = ROOT / "tests/stored"


def extract_course(directory):
    with zipfile.ZipFile(STORED / "2/course.zip") as archive:
        archive.extractall(directory)
    return directory / "results"


@pytest.fixture
def results(tmp_path):
    """The output directory of release 2 in its workspace: two downloads, overrides and marks."""
    return extract_course(tmp_path / "course")


@pytest.fixture
def first_results(tmp_path):
    """The output directory of release 1 in its workspace."""
    run_grader("init", "--new", tmp_path, status=0)
    output_directory = shutil.copytree(STORED / "1", tmp_path / "out")
    shutil.move(output_directory / "config.yaml", tmp_path / "config.yaml")
    return write_files(tmp_path, {"solutions/hidden_seed.txt": "seed"}) / "out"


def read_score_columns(directory):
    return {
        student: {name: cell for name, cell in row.items() if name not in ("note", "protection")}
        for student, row in read_grades(directory).items()
    }


def load_scores(directory):
    with open_database(directory) as database:
        grades = [row.grade for row in load_class_grades(database).rows]
    return {grade.student: (grade.score, grade.part_scores, grade.stale_parts) for grade in grades}


def regrade(directory, status=0):
    arguments = "batch", "--out", directory, *SANDBOX_FLAGS
    return run_grader(*arguments, cwd=directory.parent, status=status)


def run_gradebook(directory, *students, status=0):
    write_files(directory.parent, {"book.csv": "login,mark\n" + ",\n".join([*students, ""])})
    options = ["--column", "mark", "--id-column", "login", "--out", "filled.csv"]
    process = run_grader(
        "gradebook", directory, "book.csv", *options, cwd=directory.parent, status=status
    )
    return process.stderr if status else (directory.parent / "filled.csv").read_text().split()[1:]


def read_tree(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_release_1_grades_take_overrides_and_can_be_regraded(first_results, tmp_path):
    assert run_gradebook(first_results, "ada", "bo") == ["ada,9.50", "bo,5.00"]
    replace_in_file(first_results / "overrides.csv", "bo,,yes,,", "bo,,yes,,2")
    late = write_class(tmp_path / "late", {"cy": {"rms.py": ""}})
    assert "Not regraded" in run_batch(late, first_results, cwd=tmp_path).stdout
    assert read_scores(first_results) == {"ada": "9.5", "bo": "7", "cy": "0"}
    assert "You return the mean square." in read_report(first_results, "bo")

    mean_square = "def rms(x):\n    return (x**2).mean()"
    students = {"ada": {"rms.py": mean_square + " ** 0.5"}, "bo": {"rms.py": mean_square}}
    download = write_class(tmp_path / "class", students)
    assert "No score changed" in run_batch(download, first_results, cwd=tmp_path).stdout
    assert "Good" in read_report(first_results, "ada")


def test_release_1_late_penalty_stays_without_a_time(first_results):
    write_files(first_results, {"overrides.csv": "student,bonus\nada,1\n"})
    assert load_scores(first_results)["ada"][0] == 9.5
    write_files(first_results, {"overrides.csv": "student,waiver\nada,yes\n"})
    assert load_scores(first_results)["ada"][0] == 10


@pytest.mark.parametrize(("old", "new"), [("id: rms", "id: mean"), ("points: 10", "points: 4")])
def test_release_1_is_not_upgraded_under_other_parts(first_results, tmp_path, old, new):
    replace_in_file(tmp_path / "config.yaml", old, new)
    assert "Nothing was changed" in run_gradebook(first_results, "ada", status=2)
    assert (first_results / "results.sqlite").read_bytes() == (
        STORED / "1/results.sqlite"
    ).read_bytes()
    replace_in_file(tmp_path / "config.yaml", new, old)
    assert load_scores(first_results)["bo"][0] == 5


def test_no_release_1_grade_falls_for_files_that_were_never_stored(tmp_path):
    results = copy_workspace(tmp_path) / "results"
    points = {"plot_data": 10, "sigmoid": 5, "cost": 20, "gradient": 20, "predict": 5}
    points |= {"admissions": 5, "cost_reg": 0, "gradient_reg": 15, "microchips": 5}
    uploads = {
        "corrected": {"cost_function_reg.py": TEXTBOOK["cost_function_reg.py"]},
        "helper": define_sigmoid("squash(z)", top="from my_helpers import squash"),
        "overridden": {"sigmoid.py": TEXTBOOK["sigmoid.py"]},
        "unreadable": {"work.zip": "torn"},
        "worse": define_predict("X @ theta < 0"),
    }
    grade = {"status": "graded", "max_score": 100, "score": 85, "automatic": 85, "parts": points}
    grades = {name: grade | {"student": name, "name": name} for name in uploads}
    grades["overridden"] |= {
        "score": 66,
        "parts": points | {"cost": 1},
        "note": "Logistic Regression Cost: set to 1 by the instructor (automatic: 20)",
    }
    results.mkdir()
    shutil.copy(STORED / "1/results.sqlite", results)
    with closing(sqlite3.connect(results / "results.sqlite")) as connection, connection:
        rows = enumerate(map(json.dumps, grades.values()))
        connection.executemany("REPLACE INTO grades VALUES (?, ?)", rows)
    run_batch(write_class(tmp_path / "class", uploads), results, cwd=tmp_path)
    expected = dict.fromkeys(uploads, "85") | {"corrected": "100", "worse": "80"}
    assert read_scores(results) == expected


def test_gradebook_upgrades_release_2(results):
    cells = run_gradebook(results, "ada", "cy", "eli", "ivo")
    assert cells == ["ada,105.00", "cy,74.40", "eli,98.00", "ivo,104.50"]
    assert not any((results / name).exists() for name in ("class", "marks.jsonl", "results.sqlite"))
    assert (results / "before-3.0.0/marks.jsonl").is_file()


@pytest.mark.parametrize("has_workspace", [True, False])
def test_review_upgrades_release_2_with_its_undo_history(results, tmp_path, has_workspace):
    if not has_workspace:
        results = results.rename(tmp_path / "copy")
    expected = read_score_columns(results)
    with serve_review(results) as client:
        status, page = client.send_request(f"student?student={client.get_student_key('eli')}")
        assert (status, "Divide by m." in page, "cost_function_reg.py" in page) == (200, True, True)
        assert client.undo_latest_edit() == 200  # cy's exception to the group's mark
        client.save_grade("hal", score="2")
    expected["hal"] |= {"score": "86", "status": "graded", "why": "2"}
    expected["cy"] |= {"score": "75.2", "why": "2"}
    assert read_score_columns(results) == expected


@pytest.mark.parametrize(
    "deleted", [[], ["results.sqlite", ".cache/graded"]], ids=["all", "backup"]
)
def test_regrade_keeps_attempts_marks_and_history_of_release_2(results, deleted):
    expected, history = read_score_columns(results), (results / "changes.txt").read_text()
    for name in deleted:
        (results / name).unlink()
    output = regrade(results).stdout
    assert "has changed since it was marked" not in output and "No score changed" in output
    assert read_score_columns(results) == expected
    with open_database(results) as database:
        run = load_runs(database)[0]
    assert [run.time, *(f"  {change.summary}" for change in run.changes)] == history.splitlines()
    assert "Only the intercept." in read_report(results, "cy")


def test_release_2_marks_judge_only_their_part_and_keep_their_share(results, tmp_path):
    mark = {"score": 1, "comment": "A loop.", "work": {"brightspace:2": "cde9d404fcbc"}}
    entry = {"kind": "student", "part": "cost", "name": "brightspace:2", "mark": mark}
    with open(results / "marks.jsonl", "a") as journal:  # the last line is a partial write
        journal.write(json.dumps(entry) + '\n{"kind":"stud')
    replace_in_file(results.parent / "config.yaml", "points: 5", "points: 10")
    upload = {"2-1 - bo - Mar 4, 2031 1115 PM": define_predict("X @ theta >= 0")}
    output = run_batch(write_class(tmp_path / "new", upload), results, cwd=results.parent).stdout
    assert "has changed since it was marked" not in output
    grades = read_grades(results)
    assert [grades["bo"][part] for part in ("cost", "cost_reg", "why")] == ["1", "7", "4"]
    assert [grades[name]["why"] for name in ("ada", "dee", "eli")] == ["10", "9", "8"]


def test_release_2_marks_of_a_dropped_student_apply_when_they_return(results, tmp_path):
    roster = json.loads((results / "class/students.json").read_text())
    roster["students"] = [student for student in roster["students"] if student["name"] != "fay"]
    write_files(results, {"class/students.json": json.dumps(roster)})
    shutil.copytree(results / "code/fay", tmp_path / "new/6-1 - fay - Mar 4, 2031 915 PM")
    assert "fay" not in load_scores(results)
    run_batch(tmp_path / "new", results, cwd=results.parent)
    assert read_scores(results)["fay"] == "90"


def test_another_assignment_is_refused_and_leaves_no_trace_in_release_2(results, tmp_path):
    results = results.rename(tmp_path / "moved")
    run_grader("init", "--new", tmp_path / "hw2", status=0)
    download, expected = write_class(tmp_path / "new", {"ada": {"rms.py": ""}}), read_tree(results)
    process = run_batch(download, results, cwd=tmp_path / "hw2", status=2)
    assert "another assignment" in process.stderr and read_tree(results) == expected
    output = run_grader("batch", "--out", results, *SANDBOX_FLAGS, cwd=tmp_path / "course").stdout
    assert "No score changed" in output and "since it was marked" not in output


def test_damaged_journal_stops_the_upgrade_and_changes_nothing(results):
    replace_in_file(results / "marks.jsonl", '"score":5', '"scor":5')
    files = read_tree(results)
    assert "marks.jsonl, line 2" in run_gradebook(results, "ada", status=2)
    assert read_tree(results) == files


# For each number in turn, a child upgrades a copy and is killed at that change to the file system.
KILL_AT_EACH_STEP = """
import itertools, os, shutil, signal, sys
from pathlib import Path
import grader.course.migrations.converter
from grader.course.database.connection import has_database

for number in itertools.count():
    copy = shutil.copytree("results", f"killed {number}")
    if not (pid := os.fork()):
        steps = itertools.count()
        events = ("os.rename", "os.remove", "shutil.copyfile", "sqlite3.connect")
        def kill(event, _):
            if event in events and next(steps) == number:
                os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(kill)
        has_database(Path(copy))
        os._exit(0)
    if not os.waitpid(pid, 0)[1]:
        break
"""


@linux_only
def test_upgrade_that_is_killed_at_any_step_loses_nothing(results):
    run_command([sys.executable, "-c", KILL_AT_EACH_STEP], results.parent, status=0)
    journal, copies = (results / "marks.jsonl").read_bytes(), [*results.parent.glob("killed *")]
    expected = load_scores(results)
    assert len(copies) > 10 and expected["cy"][0] == 74.4
    for copy in copies:
        assert load_scores(copy) == expected, copy
        assert (copy / "before-3.0.0/marks.jsonl").read_bytes() == journal
