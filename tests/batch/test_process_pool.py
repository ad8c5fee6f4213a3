"""With four or more jobs and at least 60 students, a batch grades in worker processes."""

import os
import signal

import psutil
import pytest

import answers
from answers import INTERCEPT, TEXTBOOK
from batches import (
    count_executed,
    get_expected_scores,
    read_without_run_times,
    start_batch,
    write_distinct_class,
)
from support import (
    GRADER,
    is_alive,
    linux_only,
    read_report,
    read_scores,
    replace_in_file,
    root_only,
    run_batch,
    run_command,
    wait_until,
    write_class,
    write_files,
)

pytestmark = linux_only
STUDENT_COUNT, JOBS_FLAG = 60, "--jobs=4"


def list_worker_processes(process):
    """Return the forked children of the batch, which have its command line."""
    batch = psutil.Process(process.pid)
    return [child for child in batch.children() if child.cmdline() == batch.cmdline()]


@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGKILL"])
def test_workers_exit_with_batch_and_keep_results(tmp_path, monkeypatch, signal_name):
    source, out = write_distinct_class(tmp_path / "class", STUDENT_COUNT, 0.1), tmp_path / "out"
    (temporary_directory := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary_directory))
    with start_batch(source, out, JOBS_FLAG) as (process, descendants):
        workers = list_worker_processes(process)
        assert len(workers) == 4
        process.send_signal(getattr(signal, signal_name))
        for worker in workers if signal_name == "SIGINT" else []:
            worker.send_signal(signal.SIGINT)  # Ctrl-C signals the whole process group
        assert b"Traceback" not in process.communicate(timeout=60)[1]
    wait_until(lambda: not any(map(is_alive, descendants)), 20)
    assert os.listdir(temporary_directory) == []
    assert list(out.rglob("*.part")) == []

    assert 0 < count_executed(run_batch(source, out)) <= STUDENT_COUNT - 4
    assert read_scores(out) == get_expected_scores(STUDENT_COUNT)


def test_batch_regrades_after_worker_is_killed(tmp_path):
    source, out = write_distinct_class(tmp_path / "class", STUDENT_COUNT), tmp_path / "out"
    with start_batch(source, out, JOBS_FLAG) as (process, descendants):
        list_worker_processes(process)[0].kill()
        assert b"Traceback" not in process.communicate(timeout=120)[1]
    assert process.returncode == 0
    assert read_scores(out) == get_expected_scores(STUDENT_COUNT)
    wait_until(lambda: not any(map(is_alive, descendants)), 20)


def test_concurrent_batch_is_refused_while_workers_share_cache(tmp_path):
    source, out = write_distinct_class(tmp_path / "class", STUDENT_COUNT, 2), tmp_path / "out"
    with start_batch(source, out, JOBS_FLAG):
        assert "Another run is using" in run_batch(source, out, status=2).stderr


def test_write_error_in_worker_stops_batch_with_message(tmp_path):
    source, out = write_distinct_class(tmp_path / "class", STUDENT_COUNT), tmp_path / "out"
    command = ["prlimit", "--fsize=600000", *GRADER, "batch", source, "--out", out, JOBS_FLAG]
    assert "the same command resumes" in run_command(command, status=2).stderr
    assert 0 < count_executed(run_batch(source, out)) < STUDENT_COUNT
    assert read_scores(out) == get_expected_scores(STUDENT_COUNT)


def test_workers_run_identical_code_once_and_match_single_process(workspace, tmp_path):
    undiagnosed = answers.define_predict("X @ theta >= 0.7")  # needs probes and a repair search
    variants = [TEXTBOOK | undiagnosed, TEXTBOOK, TEXTBOOK | INTERCEPT]
    students = {f"s{index:03}": variants[index % 3] for index in range(STUDENT_COUNT)}
    source = write_class(tmp_path / "class", students)
    write_files(workspace, {"queue.py": "raise SystemExit('the current directory was searched')"})
    contents = {}
    for jobs in "14":
        out = tmp_path / jobs
        completed = run_batch(source, out, "--jobs", jobs, "--pictures", "s001", cwd=workspace)
        assert count_executed(completed) == 3
        assert "was searched" not in completed.stderr
        paths = [*out.glob("reports/*"), *out.glob("code/*/*"), out / "index.html"]
        contents[jobs] = {path.relative_to(out): read_without_run_times(path) for path in paths}
    assert contents["1"] == contents["4"]
    for directory in (".", ".cache"):  # no lock file or SQLite side file remains
        single, pooled = (sorted(os.listdir(tmp_path / jobs / directory)) for jobs in "14")
        assert single == pooled

    out = tmp_path / "1"  # workers evaluate the execution results that one process cached
    replace_in_file(workspace / "config.yaml", "points: 10", "points: 20")
    replace_in_file(workspace / "config.yaml", "tolerance: 0.025", "tolerance: 0.026")
    assert count_executed(run_batch(source, out, JOBS_FLAG, cwd=workspace)) == 0
    assert "110 / 110" in read_report(out, "s007")


@root_only
def test_batch_uses_threads_where_semaphores_are_unavailable(tmp_path):
    students = {f"s{index:03}": TEXTBOOK for index in range(STUDENT_COUNT)}
    source, out = write_class(tmp_path / "class", students), tmp_path / "out"
    without_shm = ["unshare", "-m", "sh", "-c", 'mount -t tmpfs -o ro x /dev/shm && "$@"', "-"]
    run_command([*without_shm, *GRADER, "batch", source, "--out", out, JOBS_FLAG], status=0)
    assert read_scores(out) == dict.fromkeys(students, "100")
