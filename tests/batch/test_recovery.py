"""An interrupted or failed batch loses no result and costs no student points."""

import os
import signal
import sqlite3
from contextlib import closing, suppress

import psutil
import pytest

from batches import count_executed, get_expected_scores, start_batch, write_distinct_class
from support import (
    GRADER,
    is_alive,
    linux_only,
    read_grades,
    read_report,
    read_scores,
    replace_in_file,
    run_batch,
    run_command,
    run_grader,
    wait_until,
    write_files,
)


@linux_only
@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGKILL"])
def test_interrupted_batch_cleans_up_and_resumes(tmp_path, monkeypatch, signal_name):
    source, out = write_distinct_class(tmp_path / "class", 30, 0.1), tmp_path / "out"
    (temporary_directory := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary_directory))
    with start_batch(source, out) as (process, children):
        process.send_signal(getattr(signal, signal_name))
        assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert children
    wait_until(lambda: not any(map(is_alive, children)) and not os.listdir(temporary_directory), 20)
    assert 0 < count_executed(run_batch(source, out)) <= 26
    assert read_scores(out) == get_expected_scores(30)


@linux_only
def test_gradebook_refuses_stale_scores_after_killed_regrade(tmp_path):
    source, out = write_distinct_class(tmp_path / "class", 30, 0.1), tmp_path / "out"
    run_batch(source, out)
    with start_batch(source, out, "--rerun"):
        pass
    write_files(tmp_path, {"book.csv": "who,mark\ns001,\n"})
    columns = ["--column", "mark", "--id-column", "who"]
    export = ["gradebook", out, "book.csv", *columns, "--out", "filled.csv"]
    assert "did not finish" in run_grader(*export, cwd=tmp_path, status=2).stderr
    run_batch(source, out)
    run_grader(*export, cwd=tmp_path, status=0)


@linux_only
def test_batch_resumes_after_write_error(tmp_path):
    """RLIMIT_FSIZE makes SQLite's writes fail part-way, as a full disk does."""
    source, out = write_distinct_class(tmp_path / "class", 40), tmp_path / "out"
    completed = run_command(
        ["prlimit", "--fsize=600000", *GRADER, "batch", source, "--out", out], status=2
    )
    assert "the same command resumes" in completed.stderr
    assert 0 < count_executed(run_batch(source, out)) < 40
    assert read_scores(out) == get_expected_scores(40)


@linux_only
def test_concurrent_batch_is_refused(tmp_path):
    source, out = write_distinct_class(tmp_path / "class", 30, 0.4), tmp_path / "out"
    with start_batch(source, out, "--jobs", "2") as (process, _):
        assert "Another run is using" in run_batch(source, out, status=2).stderr
        process.communicate(timeout=120)
    assert read_scores(out) == get_expected_scores(30)


@linux_only
def test_batch_retries_after_sandbox_processes_are_killed(tmp_path):
    source, out = write_distinct_class(tmp_path / "class", 20, 0.3), tmp_path / "out"
    with start_batch(source, out, "--jobs", "2") as (process, children):
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.kill()
        process.communicate(timeout=120)
    assert read_scores(out) == get_expected_scores(20)


def test_internal_error_leaves_score_empty(workspace, tmp_path):
    source, out = write_distinct_class(tmp_path / "class", 2), tmp_path / "out"
    replace_in_file(workspace / "config.yaml", "wall_seconds: 300", "wall_seconds: 0.01")
    completed = run_batch(source, out, cwd=workspace, status=1, env={"GRADER_NO_FORK": "1"})
    assert "The grader failed on 2" in completed.stdout
    assert {(row["score"], row["status"]) for row in read_grades(out).values()} == {
        ("", "grader_fault")
    }
    assert "not your fault" in read_report(out, "s000")
    run_batch(source, out)
    assert read_scores(out) == get_expected_scores(2)


def test_database_of_newer_format_is_refused(tmp_path):
    source, out = write_distinct_class(tmp_path / "class", 1), tmp_path / "out"
    run_batch(source, out)
    with closing(sqlite3.connect(out / "class.sqlite")) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (1,)
        database.execute("PRAGMA user_version = 2")
    assert "newer grader" in run_batch(source, out, status=2).stderr
