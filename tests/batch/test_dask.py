"""Grading on a Dask cluster that listens on loopback."""

import subprocess
import sys

import psutil

from batches import get_expected_scores, start_batch, write_distinct_class
from support import (
    linux_only,
    read_scores,
    run_batch,
    wait_until,
)


@linux_only
def test_dask_grades_match_local_grades_after_worker_is_killed(tmp_path):
    from distributed import Client

    source, file = write_distinct_class(tmp_path / "class", 30, 0.1), tmp_path / "scheduler.json"
    loopback_flags = ["--host", "127.0.0.1", "--scheduler-file", file]
    loopback_flags += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    popen_options = {"cwd": tmp_path, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    python = [sys.executable, "-m"]
    cluster = [
        subprocess.Popen(
            [*python, "distributed.cli.dask_scheduler", "--port", "0", *loopback_flags],
            **popen_options,
        )
    ]
    worker = [*python, "distributed.cli.dask_worker", "--nthreads=1", "--no-nanny", *loopback_flags]
    cluster += [subprocess.Popen(worker, **popen_options) for _ in range(2)]
    try:
        wait_until(file.exists)  # Client would wait for it without a timeout
        with Client(scheduler_file=file, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        with start_batch(source, tmp_path / "dask", "--scheduler", address) as (process, children):
            assert not children
            cluster[1].kill()
            errors = process.communicate(timeout=180)[1]
        assert process.returncode == 0, errors
        assert not psutil.Process(cluster[2].pid).children()
        with start_batch(source, tmp_path / "killed", "--scheduler", address):
            assert psutil.Process(cluster[2].pid).children()
        wait_until(lambda: not psutil.Process(cluster[2].pid).children())
    finally:
        for member in cluster:
            member.kill()
            member.wait()
    run_batch(source, tmp_path / "local")
    assert read_scores(tmp_path / "dask") == get_expected_scores(30)
    assert (tmp_path / "dask/grades.csv").read_bytes() == (
        tmp_path / "local/grades.csv"
    ).read_bytes()
