"""Run the real commands on workspaces and classes that a test writes."""

import atexit
import csv
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest

from grader.values.codec import decode

ROOT = Path(__file__).resolve().parents[1]
# Commands run in a copy with a fixed seed, so that the tests put no seed into the checkout.
WORKSPACE_TEMPLATE = Path(tempfile.mkdtemp(prefix="course-")).resolve()
atexit.register(shutil.rmtree, WORKSPACE_TEMPLATE, ignore_errors=True)
GRADER = [sys.executable, "-m", "grader"]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="confinement needs Linux")
IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
root_only = pytest.mark.skipif(not IS_ROOT or sys.platform != "linux", reason="needs root")
# Elsewhere batch refuses to run unless it is told to do without confinement.
SANDBOX_FLAGS = [] if sys.platform == "linux" else ["--no-sandbox"]
# A command prefix under which Landlock does not exist, as on an older kernel.
NO_LANDLOCK = [
    sys.executable,
    "-c",
    "import errno, os, sys, pyseccomp as s; f = s.SyscallFilter(s.ALLOW); "
    "f.add_rule(s.ERRNO(errno.ENOSYS), 'landlock_create_ruleset'); "
    "f.load(); os.execvp(sys.argv[1], sys.argv[1:])",
]
# A command prefix under which the kernel seems to lack seccomp, so that nothing can confine.
NO_SECCOMP = [
    sys.executable,
    "-c",
    "import errno, os, sys, pyseccomp as s; f = s.SyscallFilter(s.ALLOW); "
    "f.add_rule(s.ERRNO(errno.EINVAL), 'prctl', s.Arg(0, s.EQ, 21)); "
    "f.load(); os.execvp(sys.argv[1], sys.argv[1:])",
]


def run_command(command, cwd=WORKSPACE_TEMPLATE, env=None, status=None, **options):
    process = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=os.environ | (env or {}),
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=600,
        **({"stdin": subprocess.DEVNULL} if "input" not in options else {}) | options,
    )
    assert status in (None, process.returncode), process.stdout + process.stderr
    return process


def run_grader(*arguments, **options):
    process = run_command([*GRADER, *arguments], **options)
    assert "Traceback (most recent call last)" not in process.stderr, process.stderr
    return process


def run_submit(*arguments, **options):
    """Return the result of `submit --json`, with its parts by id."""
    result = json.loads(run_grader("submit", "--json", *arguments, **options).stdout)
    return result | {"parts": {part["id"]: part for part in result["parts"]}}


def get_failed_parts(result):
    return {
        id for id, part in result["parts"].items() if part["status"] not in ("passed", "unchecked")
    }


def run_batch(source, output_directory, *arguments, status=0, **options):
    return run_grader(
        "batch",
        source,
        "--out",
        output_directory,
        *SANDBOX_FLAGS,
        *arguments,
        status=status,
        **options,
    )


def read_suggested_commands(process):
    """Return the arguments of each command that the error of `process` suggests."""
    return list(map(shlex.split, re.findall(r"^  python -m grader (.*)", process.stderr, re.M)))


def read_grades(output_directory):
    with open(Path(output_directory, "grades.csv"), encoding="utf-8-sig", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


def read_scores(output_directory):
    return {student: row["score"] for student, row in read_grades(output_directory).items()}


def read_report(output_directory, student):
    return Path(output_directory, "reports", f"{student}.txt").read_text("utf-8")


def write_files(directory, files):
    for name, content in files.items():
        if content is not None:
            path = Path(directory, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(directory)


def prefix_paths(directory, files):
    return {f"{directory}/{name}": content for name, content in files.items()}


def write_class(directory, students):
    for student, files in students.items():
        write_files(Path(directory, student), files)
    return Path(directory)


def replace_in_file(path, old, new):
    text = Path(path).read_text("utf-8")
    assert old in text
    Path(path).write_text(text.replace(old, new, 1), "utf-8")


def copy_workspace(directory, original=WORKSPACE_TEMPLATE):
    for name in ("assignment", "solutions", "data", ".grader"):
        if (original / name).exists() and (name != ".grader" or original == WORKSPACE_TEMPLATE):
            shutil.copytree(original / name, directory / name)
    shutil.copy(original / "config.yaml", directory)
    return write_files(directory, {"solutions/hidden_seed.txt": "the seed of the tests"})


def build_notebook(*cells):
    """Return a notebook as JSON. A cell that starts with "md:" is Markdown."""
    kinds = [("markdown" if cell.startswith("md:") else "code", cell) for cell in cells]
    entries = [{"cell_type": kind, "source": text.splitlines(True)} for kind, text in kinds]
    return json.dumps({"nbformat": 4, "cells": entries})


def decode_array_bytes(encoded):
    """Return the raw bytes of an array that the answer key encodes."""
    return decode(encoded).tobytes()


def find_python(version):
    """Return an older interpreter from $GRADER_PYTHON_X_Y or PATH, or skip the test outside CI."""
    variable = f"GRADER_PYTHON_{version.replace('.', '_')}"
    python = os.environ.get(variable) or shutil.which(f"python{version}")
    if not python or run_command([python, "-c", "import ensurepip"], ROOT).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            f"needs Python {version}: set {variable}"
        )
    return python


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"the condition was still false after {timeout} s"
        time.sleep(0.02)
    return value


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
