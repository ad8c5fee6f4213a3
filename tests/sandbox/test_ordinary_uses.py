"""Ordinary programs give the same result in plain Python, unconfined and on each kind of host.

In the files of ordinary_uses/, a line `# %% NAME` starts a module that defines `compute()`.
If NAME ends with "in a notebook", the module is submitted as a notebook's cell.
"""

import os
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import pytest

from sandbox_support import HOSTS, build_submission
from support import (
    GRADER,
    build_notebook,
    copy_workspace,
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

OPTIONAL_LIBRARIES = ("joblib", "polars", "seaborn", "sklearn", "statsmodels", "sympy", "torch")
# Each distinct set of imports costs a worker, so the uses of these libraries share one set.
SHARED_IMPORTS = "joblib matplotlib pandas scipy.io seaborn sklearn.svm statsmodels sympy torch"
# It earns the part's 5 points only if `compute` returns the same value as in plain Python.
SIGMOID = """
import functools
import numpy as np

@functools.cache
def format_result():
    return repr(compute())

def sigmoid(z):
    assert format_result() == {expected!r}, format_result()
    return 1 / (1 + np.exp(-z))
"""


def list_missing_libraries():
    """Return the libraries whose uses are skipped. In CI, such a use fails instead."""
    return [name for name in OPTIONAL_LIBRARIES if not (os.environ.get("CI") or find_spec(name))]


def load_uses():
    """Return the source of each use by name."""
    uses = {}
    for path in sorted(Path(__file__).with_name("ordinary_uses").glob("*.txt")):
        _, *fields = re.split(r"^# %% (.+)\n", path.read_text("utf-8"), flags=re.MULTILINE)
        uses |= zip(fields[::2], fields[1::2], strict=True)
    missing = list_missing_libraries()
    return {name: code for name, code in uses.items() if not any(m in code for m in missing)}


def run_in_plain_python(source):
    with tempfile.TemporaryDirectory() as directory:
        main = "if __name__ == '__main__': print('\\n' + repr(compute()))"
        write_files(directory, {"main.py": f"{source}\n{main}"})
        completed = run_command([sys.executable, "main.py"], directory, status=0)
    return completed.stdout.splitlines()[-1]


def build_use_submission(name, source):
    sigmoid = SIGMOID.format(expected=run_in_plain_python(source))
    modules = SHARED_IMPORTS.split()
    if any(module.partition(".")[0] in source for module in modules):
        sigmoid += f"def request_preloading(): import {', '.join(modules)}\n"
    if name.endswith("in a notebook"):
        return {"work.ipynb": build_notebook(source, sigmoid)}
    return {"sigmoid.py": source + sigmoid}


def grade_submissions(submissions, prefix, flags):
    """Return the report of each submission that does not earn 5 points."""
    with tempfile.TemporaryDirectory() as directory:
        root = Path(directory)
        source = write_class(root / "class", submissions)
        command = [*prefix, *GRADER, "batch", source, "--out", root / "out", *flags]
        run_command(command, copy_workspace(root / "course"), {"HOME": directory}, status=0)
        scores = read_scores(root / "out")
        return {
            name: read_report(root / "out", name) for name in submissions if scores[name] != "5"
        }


@pytest.fixture(scope="module")
def submissions():
    uses = load_uses()
    with ThreadPoolExecutor(2) as executor:
        return dict(zip(uses, executor.map(build_use_submission, uses, uses.values()), strict=True))


def test_libraries_cost_neither_time_nor_memory(short_timeout_workspace, tmp_path):
    """Importing torch takes seconds and 400 MB. So would each worker that joblib spawned."""
    if list_missing_libraries():
        pytest.skip("needs the extra test-libraries")
    replace_in_file(short_timeout_workspace / "config.yaml", "memory_mb: 512", "memory_mb: 128")
    code = """
        assert 'polars' in sys.modules
        import joblib, torch
        torch.optim.SGD([torch.ones(1, requires_grad=True)]).step()
        def import_polars(): import polars
    """
    workers = "import joblib, torch\njoblib.Parallel(4)([joblib.delayed(torch.ones)(1)] * 4)"
    students = {"imports": build_submission(code), "workers": build_submission(workers)}
    source = write_class(tmp_path / "class", students)
    run_batch(source, tmp_path / "out", cwd=short_timeout_workspace)
    assert read_scores(tmp_path / "out") == dict.fromkeys(students, "5")


def test_results_equal_plain_python_without_sandbox(submissions):
    assert grade_submissions(submissions, [], ["--no-sandbox"]) == {}


@pytest.mark.parametrize("prefix", HOSTS)
def test_results_equal_plain_python_when_confined(submissions, prefix):
    assert grade_submissions(submissions, prefix, []) == {}
