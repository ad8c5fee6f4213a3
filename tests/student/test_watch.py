"""`submit --watch`."""

import json
import os
import queue
import signal
import subprocess
import threading
import time
from itertools import takewhile

import pytest

import answers
from answers import INTERCEPT, TEXTBOOK
from support import GRADER, linux_only, replace_in_file, write_files


@pytest.fixture
def read_next_result(workspace):
    """Start `submit --watch`, and yield a function that returns its next score or error."""
    write_files(workspace / "assignment", TEXTBOOK)
    command = [*GRADER, "submit", "--watch", "--json"]
    lines = queue.Queue()
    with subprocess.Popen(
        command, cwd=workspace, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        threading.Thread(target=lambda: list(map(lines.put, process.stdout)), daemon=True).start()

        def read_result():
            while not (line := lines.get(timeout=60)).startswith(("{", "grader:")):
                assert "Traceback" not in line
            return json.loads(line)["score"] if line[0] == "{" else line

        try:
            assert read_result() == 100
            yield read_result
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0
        finally:
            process.kill()


def save_atomically(workspace, files):
    """Write to a temporary file and rename it, as editors do."""
    for name, text in files.items():
        write_files(workspace / "assignment", {f"{name}.tmp": text})
        os.replace(workspace / "assignment" / f"{name}.tmp", workspace / "assignment" / name)


@linux_only
def test_watch_grades_each_save_and_cancels_outdated_runs(workspace, read_next_result):
    save_atomically(workspace, INTERCEPT)
    assert read_next_result() == 85
    save_atomically(
        workspace, {"cost_function_reg.py": TEXTBOOK["cost_function_reg.py"][:-30] + "("}
    )
    assert read_next_result() == 65
    save_atomically(workspace, answers.define_cost_reg(first="while True: pass"))
    time.sleep(0.5)
    save_atomically(workspace, answers.define_cost_reg())
    assert read_next_result() == 100  # the infinite loop was cancelled, not reported

    path = workspace / "assignment/sigmoid.py"
    stat = path.stat()
    with path.open("r+") as file:  # the same size, inode and time
        file.write(TEXTBOOK["sigmoid.py"].replace("-z", "+z"))
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert read_next_result() == 85


@linux_only
def test_watch_reports_invalid_config_and_recovers(workspace, read_next_result):
    replace_in_file(workspace / "config.yaml", "points: 10", "points: ten")
    assert "expected a number" in read_next_result()
    replace_in_file(workspace / "config.yaml", "points: ten", "points: 30")
    assert read_next_result() == 120


@linux_only
def test_watch_previews_scores_before_the_faulty_line(workspace):
    import pty

    write_files(
        workspace / "assignment", TEXTBOOK | answers.define_predict("sigmoid(X @ theta) >= 0.501")
    )
    master_fd, slave_fd = pty.openpty()
    with (
        open(master_fd, encoding="utf-8") as screen,
        subprocess.Popen(
            [*GRADER, "submit", "--watch"], cwd=workspace, stdout=slave_fd, stderr=slave_fd
        ) as process,
    ):
        os.close(slave_fd)
        output = "".join(takewhile(lambda line: "Watching for saves" not in line, screen))
        process.terminate()
    _, preview, final = output.split("\x1b[2J")
    assert " / 100" in preview and "A small change" not in preview
    assert final.partition(" / 100")[0] == preview.partition(" / 100")[0]
    assert "A small change" in final and "predict.py, line 6" in final
