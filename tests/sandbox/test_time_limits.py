"""Time limits stop infinite loops, and ignore the load on the machine."""

import os
import signal
import subprocess

import pytest

import answers
from answers import TEXTBOOK
from support import (
    GRADER,
    linux_only,
    read_report,
    read_scores,
    run_batch,
    run_command,
    write_class,
)


@linux_only
def test_timeouts_do_not_affect_independent_parts(short_timeout_workspace, tmp_path):
    hang = "while True: pass"
    hanging = {name: answers.define_function(name[:-3], hang)[name] for name in TEXTBOOK}
    independent = answers.define_cost_reg(h="1 / (1 + np.exp(-X @ theta))")
    source = write_class(tmp_path / "class", {"all": hanging, "but one": hanging | independent})
    run_batch(source, tmp_path / "out", cwd=short_timeout_workspace)
    assert read_scores(tmp_path / "out") == {"all": "0", "but one": "30"}
    assert "predict.py, line 6" in read_report(tmp_path / "out", "all")


@linux_only
@pytest.mark.parametrize(
    "variant", ["work()", "t = threading.Thread(target=work); t.start(); t.join()"]
)
def test_cpu_contention_does_not_cause_timeout(short_timeout_workspace, tmp_path, variant):
    source_code = "import threading, time\ndef work():\n    start = time.process_time()\n"
    source_code += f"    while time.process_time() < start + 0.4: pass\n{variant}"
    source = write_class(
        tmp_path / "class", {"ada": answers.define_sigmoid("1 / (1 + np.exp(-z))", top=source_code)}
    )
    pin_to_one_cpu = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    busy_processes = [
        subprocess.Popen(
            [*pin_to_one_cpu, "timeout", "120", "sh", "-c", "while :; do :; done"],
            start_new_session=True,
        )
        for _ in range(4)
    ]
    try:
        run_command(
            [*pin_to_one_cpu, *GRADER, "batch", source, "--out", tmp_path / "out"],
            short_timeout_workspace,
            status=0,
        )
        assert all(process.poll() is None for process in busy_processes)
    finally:
        for process in busy_processes:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    assert read_scores(tmp_path / "out") == {"ada": "5"}
    assert "skipping" not in read_report(tmp_path / "out", "ada")
