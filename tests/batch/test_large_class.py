"""A large class is read and published in several processes, with the output of one."""

import os
import sys

import pytest

from batches import count_executed
from support import (
    linux_only,
    read_report,
    read_scores,
    replace_in_file,
    run_batch,
    run_command,
    write_class,
    write_files,
)

pytestmark = linux_only
SIGMOID = {"sigmoid.py": "import numpy as np\ndef sigmoid(z): return 1 / (1 + np.exp(-z))"}


def read_student_files(out):
    paths = [*out.glob("reports/*"), *out.glob("code/*/*")]
    return {path.relative_to(out): path.read_bytes() for path in paths}


def test_parallel_rerun_sees_changes_and_equals_fresh_output(workspace, tmp_path):
    names = [f"s{index:03}" for index in range(199)] + ["z & <i>"]
    source, out = write_class(tmp_path / "class", dict.fromkeys(names, SIGMOID)), tmp_path / "out"
    config = workspace / "config.yaml"
    replace_in_file(config, "title: ", "title: A much longer title than the later one ")
    run_batch(source, out, "--jobs=2", cwd=workspace)
    assert "z &amp; &lt;i&gt;</h1>" in next(out.glob("reports/z*.html")).read_text("utf-8")

    os.link(out / "reports/s198.txt", backup := tmp_path / "backup.txt")
    old_report = backup.read_bytes()
    write_files(source, {"s197/sigmoid.py": "def sigmoid(z): return z"})
    replace_in_file(config, "A much longer title than the later one ", "")
    replace_in_file(config, "points: 5", "points: 6")
    assert count_executed(run_batch(source, out, "--jobs=2", "--replace", cwd=workspace)) == 1
    assert read_scores(out) == dict.fromkeys(names, "6") | {"s197": "0"}
    assert backup.read_bytes() == old_report
    run_batch(source, tmp_path / "fresh", "--jobs=1", cwd=workspace)
    assert read_student_files(out) == read_student_files(tmp_path / "fresh")

    replace_in_file(out / "reports/s196.txt", "Part Name", "See me. Part Name")
    replace_in_file(config, "points: 6", "points: 7")
    assert "s196.txt would be" in run_batch(source, out, "--jobs=2", cwd=workspace, status=2).stderr
    assert "See me." in read_report(out, "s196")


@pytest.mark.parametrize(("fault", "process_count"), [("None", 3), ("os.kill(os.getpid(), 9)", 2)])
def test_parent_repeats_share_of_killed_child(fault, process_count):
    script = f"""
import os
from grader.util.parallel import map_in_forks
parent_pid = os.getpid()
def compute(number):
    if number == 150 and os.getpid() != parent_pid:
        {fault}
    return number, os.getpid()
numbers, pids = zip(*map_in_forks(compute, range(300), 3))
print(numbers == tuple(range(300)), len(set(pids)))
"""
    assert run_command([sys.executable, "-c", script]).stdout == f"True {process_count}\n"
