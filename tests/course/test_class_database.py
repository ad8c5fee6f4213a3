"""A class belongs to one assignment and one seed, and its database is all that it needs."""

import shutil
import sqlite3
import threading
from contextlib import closing

import pytest

from answers import TEXTBOOK
from batches import count_executed
from downloads import WRONG_SOLUTION
from grader.course.database.assignment import AssignmentIdentity, load_assignment, save_assignment
from grader.course.database.connection import open_database
from grader.course.database.students import load_students, save_students
from grader.course.identity import is_same_assignment
from grader.course.students import Student
from support import (
    copy_workspace,
    prefix_paths,
    read_grades,
    read_scores,
    replace_in_file,
    run_batch,
    run_grader,
    write_class,
    write_files,
)

MANUAL_PART = "parts:\n  - {id: why, name: Why, points: 5, manual: true, file: answers.md}\n"


@pytest.fixture
def results(workspace):
    """A graded class inside `workspace`, whose download is class/."""
    students = {"ada": WRONG_SOLUTION | {"answers.md": "Because."}, "bo": TEXTBOOK}
    run_batch(write_class(workspace / "class", students), "results", cwd=workspace)
    return workspace / "results"


def read_tree(directory):
    return {
        path.relative_to(directory): path.read_bytes()
        for path in directory.rglob("*")
        if path.is_file() and ".cache" not in path.parts
    }


def regrade(results, workspace, *arguments, status=0):
    return run_grader("batch", "--out", results, *arguments, cwd=workspace, status=status)


def execute_sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def test_other_assignment_is_refused_and_changes_nothing(workspace, results, tmp_path):
    before = read_tree(results)
    run_grader("init", "--new", tmp_path / "new", status=0)
    copy = copy_workspace(tmp_path / "copy")
    replace_in_file(copy / "config.yaml", "title: ", "title: More ")
    same_title = copy_workspace(tmp_path / "same title")
    replace_in_file(same_title / "config.yaml", "parts:\n", MANUAL_PART)
    for other in (tmp_path / "new", copy, same_title):
        completed = run_batch(workspace / "class", results, cwd=other, status=2)
        assert "another assignment" in completed.stderr
        assert read_tree(results) == before
    regrade(results, copy, "--same-assignment")
    assert "More " in (results / "index.html").read_text("utf-8")


def test_renamed_and_edited_assignment_is_accepted(workspace, results):
    for old, new in [("title: ", "title: Revised "), ("parts:\n", MANUAL_PART)]:
        replace_in_file(workspace / "config.yaml", old, new)
        assert count_executed(regrade(results, workspace)) <= 1  # ada's code may read answers.md
    assert (results / "code/ada/answers.md").read_text() == "Because."
    history = (results / "changes.txt").read_text("utf-8")
    assert "The part why is new" in history and "New work" not in history

    replace_in_file(workspace / "config.yaml", "title: Revised ", "title: Next ")
    replace_in_file(workspace / "solutions/sigmoid.py", "def sigmoid", "# Edited\ndef sigmoid")
    assert "another assignment" in regrade(results, workspace, status=2).stderr


@pytest.mark.parametrize(
    ("title", "parts", "definitions", "expected"),
    [
        ("Homework 1", {"q3": "New"}, ["a.f", "a.h"], True),
        ("Homework 1", {"q1": "Mean"}, ["b.h"], False),
        ("Homework One", {"q1": "Mean"}, ["a.f", "a.g"], True),
        ("Homework 2", {"q1": "Median"}, ["a.f", "a.g"], False),
        ("Homework 2", {"q1": "Mean"}, ["a.f", "a.h"], False),
        ("Homework 2", {"q1": "Essay"}, [], False),
    ],
)
def test_assignment_identity(title, parts, definitions, expected):
    first = AssignmentIdentity("Homework 1", {"q1": "Mean"}, ["a.f", "a.g"])
    assert is_same_assignment(first, AssignmentIdentity(title, parts, definitions)) == expected


def test_class_keeps_its_seed_unless_new_seed_is_given(workspace, results):
    seed_path = workspace / "solutions/hidden_seed.txt"
    seed_path.unlink()
    assert count_executed(regrade(results, workspace)) == 0
    assert not seed_path.exists()
    seed_path.write_text("another seed")
    completed = regrade(results, workspace)
    assert (count_executed(completed), "--new-seed" in completed.stderr) == (0, True)
    assert count_executed(regrade(results, workspace, "--new-seed")) == 2
    assert "--new-seed" not in regrade(results, workspace).stderr


def test_repeated_batch_after_move_adds_nothing(workspace, results, tmp_path):
    run_batch(write_class(workspace / "late", {"ada": TEXTBOOK}), results, cwd=workspace)
    moved = shutil.copytree(workspace, tmp_path / "moved", copy_function=shutil.copyfile)
    shutil.rmtree(workspace)
    completed = run_batch("class", "results", cwd=moved)
    assert (count_executed(completed), "No score changed" in completed.stdout) == (0, True)
    assert read_scores(moved / "results") == {"ada": "100", "bo": "100"}


def test_database_and_overrides_restore_everything(workspace, results, tmp_path):
    write_files(results, {"overrides.csv": "student,bonus\nada,2"})
    regrade(results, workspace)
    (restored := tmp_path / "restored").mkdir()
    for name in ("class.sqlite", "overrides.csv"):
        shutil.copyfile(results / name, restored / name)
    assert count_executed(regrade(restored, workspace)) == 0
    expected, actual = read_tree(results), read_tree(restored)
    assert expected.keys() == actual.keys()
    differing = {str(path) for path in expected if expected[path] != actual[path]}
    assert differing <= {"class.sqlite", ".made", "index.html", "changes.txt"}
    assert "ada: 85/100 -> 87/100" in (restored / "changes.txt").read_text("utf-8")


def test_late_unreadable_submission_keeps_its_time_and_file(workspace, tmp_path):
    late_config = "late:\n  deadline: 2031-03-04 23:59\n  per_day: 10%\nlimits:"
    replace_in_file(workspace / "config.yaml", "limits:", late_config)
    files = prefix_paths("1-9 - Ada - Mar 6, 2031 915 PM", {"hw.zip": "torn"})
    files |= prefix_paths("2-9 - Bo - Mar 1, 2031 915 PM", {"essay.pdf": "%PDF", "a" * 200: "x"})
    out = write_files(tmp_path / "out", {"overrides.csv": "student,cost\nAda,20"})
    run_batch(write_files(tmp_path / "class", files), out, cwd=workspace)
    row = read_grades(out)["Ada"]
    assert (row["status"], row["score"]) == ("unreadable", "16")
    assert (out / "code/Ada/hw.zip").read_text() == "torn"
    assert sorted(path.read_text() for path in out.glob("code/Bo/*")) == ["%PDF", "x"]


def test_file_over_size_limit_costs_neither_code_nor_answer(workspace, tmp_path):
    source = write_class(tmp_path / "class", {"ada": TEXTBOOK | {"answers.md": "Because."}})
    with open(source / "ada/a.bin", "wb") as file:
        file.truncate(100_000_000)
    run_batch(source, out := tmp_path / "out", cwd=workspace)
    assert read_scores(out) == {"ada": "100"}
    assert (out / "class.sqlite").stat().st_size < 1_000_000
    replace_in_file(workspace / "config.yaml", "parts:\n", f"hand_in: [a.bin]\n{MANUAL_PART}")
    regrade(out, workspace)
    assert (out / "code/ada/answers.md").read_text() == "Because."
    assert "a.bin was handed in, but is not stored" in read_grades(out)["ada"]["note"]


def test_corruption_changes_no_grade(workspace, results):
    database, cache = results / "class.sqlite", results / ".cache/executions.sqlite"
    corrupt = "SET content = CAST(replace(content, '{}', '{}') AS BLOB)".format
    execute_sql(database, f"UPDATE results {corrupt('failed', 'passed')}")
    execute_sql(cache, f"UPDATE entries {corrupt('failed', 'passed')}")
    regrade(results, workspace)
    assert read_scores(results) == {"ada": "85", "bo": "100"}

    cache.write_text("not a database" * 100)
    execute_sql(database, f"UPDATE files {corrupt('def predict', 'def pradict')}")
    assert "download again" in regrade(results, workspace, "--rerun", status=2).stderr
    run_batch("class", results, "--rerun", cwd=workspace)
    assert read_scores(results) == {"ada": "85", "bo": "100"}

    database.write_text("not a database" * 100)
    assert "is damaged" in regrade(results, workspace, status=2).stderr
    assert database.read_text() == "not a database" * 100


def test_concurrent_writers_lose_nothing(tmp_path):
    def add_students(name):
        with open_database(tmp_path, create=True) as database:
            for _ in range(5):
                with database.write():
                    assignment = load_assignment(database)
                    assignment.revision += 1
                    save_assignment(database, assignment)
                    save_students(database, [Student(name)])

    threads = [threading.Thread(target=add_students, args=[name]) for name in "abcdef"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    with open_database(tmp_path) as database:
        assert load_assignment(database).revision == len(load_students(database)) == 30
    assert [path.name for path in tmp_path.iterdir()] == ["class.sqlite"]


def test_merging_container_copy_keeps_manual_grades(tmp_path):
    copy_path = tmp_path / "copy/class.sqlite"
    copy_path.parent.mkdir()
    with open_database(tmp_path, create=True) as database:
        save_students(database, [Student("ada")])
        database.copy_to(copy_path)
        with open_database(copy_path.parent) as copy:
            save_students(copy, [Student("bo", aliases=["b"])])
        execute_sql(
            database.path, "INSERT INTO manual_edits VALUES (1, 'student', 'q', '1', '', 0, '', '')"
        )
        database.merge_batch_tables(copy_path)
        assert [(s.student_id, s.name) for s in load_students(database)] == [(1, "ada"), (2, "bo")]
    assert execute_sql(tmp_path / "class.sqlite", "SELECT count(*) FROM manual_edits") == [(1,)]


def test_summary_names_missing_package(tmp_path):
    files = TEXTBOOK | {"sigmoid.py": "import plotnine_absent\n" + TEXTBOOK["sigmoid.py"]}
    completed = run_batch(write_class(tmp_path / "class", {"ada": files}), tmp_path / "out")
    assert "\n  plotnine_absent: ada\n" in completed.stdout
