"""Generating classes of distinct submissions, and observing a batch while it runs."""

import os
import re
import subprocess
from contextlib import contextmanager

import psutil

import answers
from answers import INTERCEPT, TEXTBOOK
from support import GRADER, WORKSPACE_TEMPLATE, write_class


def write_distinct_class(directory, student_count, sleep_seconds=0):
    """Write submissions that all differ. Every third has a mistake."""
    students = {}
    for index in range(student_count):
        top = f"import time; time.sleep({sleep_seconds})  # {index}"
        files = TEXTBOOK | answers.define_predict("X @ theta >= 0", top=top)
        students[f"s{index:03}"] = files if index % 3 else files | INTERCEPT
    return write_class(directory, students)


def get_expected_scores(student_count):
    return {f"s{index:03}": "100" if index % 3 else "85" for index in range(student_count)}


def count_executed(completed):
    return int(re.search(r"Ran (\d+)", completed.stdout)[1])


@contextmanager
def start_batch(source, output_directory, *arguments):
    """Yield the batch's process and its descendants, once it has graded four students."""
    command = [*GRADER, "batch", source, "--out", output_directory, *arguments]
    with subprocess.Popen(
        command, cwd=WORKSPACE_TEMPLATE, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        try:
            progress = b""
            while max(map(int, re.findall(rb"\| (\d+)/", progress)), default=0) < 4:
                chunk = os.read(process.stderr.fileno(), 4096)
                assert chunk, progress
                progress += chunk
            yield process, psutil.Process(process.pid).children(recursive=True)
        finally:
            process.kill()


def read_without_run_times(path):
    """Return the content of `path`, with the time of each run in the history removed."""
    return re.sub(rb"\d{4}-\d\d-\d\d \d\d:\d\d", b"", path.read_bytes())
