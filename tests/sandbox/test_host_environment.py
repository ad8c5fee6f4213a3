"""On any host and in any current directory, a grade is either correct or absent."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

import answers
from answers import TEXTBOOK
from downloads import WRONG_SOLUTION
from support import (
    GRADER,
    NO_LANDLOCK,
    linux_only,
    prefix_paths,
    read_grades,
    read_scores,
    root_only,
    run_batch,
    run_command,
    run_grader,
    run_submit,
    wait_until,
    write_class,
    write_files,
)

SIGMOID = "1 / (1 + np.exp(-z))"


def write_shadowing_modules(directory, names):
    """Write a module for each of `names`. Return the marker file that importing one creates."""
    marker = directory.parent / "imported"
    write_files(
        directory, {f"{name}.py": f"open({str(marker)!r}, 'a').write({name!r})" for name in names}
    )
    return marker


def build_patched_command(tmp_path, patch):
    """Return the grader's command, preceded by the Python statements in `patch`."""
    script = f"{patch}\nimport sys; from grader.__main__ import main; sys.exit(main())"
    return [sys.executable, write_files(tmp_path / "patch", {"start.py": script}) / "start.py"]


MODULES = [*sys.stdlib_module_names, "numpy", "msgspec", "yaml", "tqdm", "grader", "numexpr"]


def test_batch_imports_nothing_from_submissions_directory(workspace):
    source = write_files(workspace / "subs", prefix_paths("ada", TEXTBOOK))
    marker = write_shadowing_modules(source, MODULES)
    write_files(source, {"config.yaml": (workspace / "config.yaml").read_text()})
    write_files(source, {"solutions/cases.py": (source / "random.py").read_text()})
    write_files(source, {"pyproject.toml": ""})
    run_batch(".", "../results", cwd=source)
    assert not marker.exists()
    assert read_scores(workspace / "results")["ada"] == "100"


@pytest.mark.parametrize("python_path", ["", os.pathsep], ids=["default", "relative PYTHONPATH"])
def test_interpreter_started_by_a_library_ignores_current_directory(tmp_path, python_path):
    marker = write_shadowing_modules(tmp_path / "submissions", ["fractions"])
    script = "[sys.executable, '-c', 'import fractions; print(fractions.Fraction(2, 4))']"
    patch = f"import atexit, subprocess, sys; atexit.register(subprocess.run, {script})"
    command = [*build_patched_command(tmp_path, patch), "--version"]
    completed = run_command(command, tmp_path / "submissions", {"PYTHONPATH": python_path})
    assert "1/2" in completed.stdout
    assert not marker.exists()


def test_student_modules_do_not_shadow_libraries(workspace):
    marker = write_shadowing_modules(
        write_files(workspace / "assignment", TEXTBOOK), set(MODULES) - {"grader"}
    )
    write_files(workspace, {"solutions/note.py": ""})  # so that the key is rebuilt
    assert run_submit("--html", "../page.html", cwd=workspace / "assignment")["score"] == 100
    run_grader("submit", "--part", "sigmoid", "--debug", cwd=workspace / "assignment", status=0)
    run_grader("run", "ex2", "--save-plots", "../plots", cwd=workspace / "assignment", status=0)
    completed = run_command([sys.executable, "-m", "pytest", "assignment"], workspace)
    assert "9 passed" in completed.stdout
    assert not marker.exists()


def test_source_encoding_declaration_is_honored(tmp_path):
    text = "# coding: {}\nimport numpy as np\n{name} = 1\ndef {function}(z):\n"
    text += "    return {name} / (1 + np.exp(-z))\n"
    package = {
        "sigmoid.py": "from tools.curve import squash as sigmoid",
        "tools/curve.py": text.format("cp1250", name="łódź", function="squash").encode("cp1250"),
    }
    for files in (
        {"sigmoid.py": text.format("gbk", name="分子", function="sigmoid").encode("gbk")},
        package,
    ):
        assert run_submit(write_files(tmp_path, files), "--part", "sigmoid")["score"] == 5


@linux_only
def test_low_memory_rlimit_causes_internal_error(workspace, tmp_path):
    large = answers.define_sigmoid(SIGMOID, top="table = np.ones(25_000_000)")
    source = write_class(tmp_path / "class", {"large": TEXTBOOK | large})
    command = [*GRADER, "batch", source, "--out", tmp_path / "out", "--jobs", "1"]
    run_command(["prlimit", "--as=500000000", *command], workspace, status=1)
    assert read_grades(tmp_path / "out")["large"]["status"] == "grader_fault"
    run_command(command, workspace, status=0)
    assert read_scores(tmp_path / "out") == {"large": "100"}


@root_only
def test_full_scratch_disk_causes_internal_error(workspace, tmp_path):
    writes = answers.define_sigmoid(SIGMOID, top="np.save('table', np.ones(500_000))")
    source = write_class(tmp_path / "class", {"writes": TEXTBOOK | writes, "wrong": WRONG_SOLUTION})
    (small_directory := tmp_path / "small").mkdir()
    with_small_tmpfs = [
        "unshare",
        "-m",
        "sh",
        "-c",
        'mount -t tmpfs -o size=1m x "$TMPDIR" && "$@"',
        "-",
    ]
    # With two jobs, the one that fills the disk could cause an internal error in the other.
    command = [*GRADER, "batch", source, "--out", tmp_path / "out", "--jobs", "1"]
    completed = run_command(
        [*with_small_tmpfs, *command], workspace, {"TMPDIR": str(small_directory)}, status=1
    )
    assert "set TMPDIR" in completed.stdout
    assert read_scores(tmp_path / "out") == {"writes": "", "wrong": "85"}
    run_command(command, workspace, status=0)
    assert read_scores(tmp_path / "out") == {"writes": "100", "wrong": "85"}


@linux_only
@pytest.mark.parametrize(
    "signal_name", ["SIGTERM", "SIGINT", "SIGHUP", "SIGUSR1", "SIGURG", "SIGSTOP"]
)
def test_external_signal_to_child_does_not_affect_score(
    short_timeout_workspace, tmp_path, signal_name
):
    slow = "import time\nopen('started', 'w')\ntime.sleep(0.6)"
    source = write_class(tmp_path / "class", {"ada": answers.define_sigmoid(SIGMOID, top=slow)})
    (scratch := tmp_path / "tmp").mkdir()
    command = [*GRADER, "batch", source, "--out", tmp_path / "out"]
    env = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(command, cwd=short_timeout_workspace, env=env) as process:
        wait_until(lambda: list(scratch.glob("*/assignment/started")))
        batch = psutil.Process(process.pid)
        children = wait_until(lambda: [*server.children() for server in batch.children()])
        for child in children:
            with suppress(psutil.NoSuchProcess):  # the combined run's short timeout has expired
                child.send_signal(getattr(signal, signal_name))
                if signal_name == "SIGSTOP":
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(2)
                    child.resume()
    assert read_scores(tmp_path / "out") == {"ada": "5"}


def test_sleep_times_out_where_process_state_is_always_running(short_timeout_workspace, tmp_path):
    patch = "import psutil, sys, grader.sandbox.watchdog as watchdog, types\n"
    patch += "psutil.Process.status = lambda _: 'running'\n"
    patch += "watchdog.sys = types.SimpleNamespace(platform='darwin')"
    submission = write_files(
        tmp_path / "work", answers.define_sigmoid("time.sleep(9999)", top="import time")
    )
    command = [*build_patched_command(tmp_path, patch), "submit", submission, "--part", "sigmoid"]
    assert "out of time" in run_command(command, short_timeout_workspace, status=1).stdout


@linux_only
def test_landlock_probe_accepts_any_kernel_version_string(tmp_path):
    command = build_patched_command(
        tmp_path, "import platform; platform.release = lambda: '6.1.85+'"
    )
    run_command([*NO_LANDLOCK, *command, "submit", "solutions", "--part", "sigmoid"], status=0)


@linux_only
def test_landlock_is_not_used_if_it_denies_allowed_directories(tmp_path):
    ignore_landlock_rules = [
        part.replace("errno.ENOSYS", "0").replace("create_ruleset", "add_rule")
        for part in NO_LANDLOCK
    ]
    submission = answers.define_sigmoid("stats.logistic.cdf(z)", top="from scipy import stats")
    run_command(
        [
            *ignore_landlock_rules,
            *GRADER,
            "submit",
            write_files(tmp_path, submission),
            "--part",
            "sigmoid",
        ],
        status=0,
    )


def test_build_ignores_inherited_matplotlib_backend(workspace):
    write_files(workspace, {"solutions/note.py": ""})
    run_grader("build", cwd=workspace, env={"MPLBACKEND": "module://no_such_desktop"}, status=0)


@root_only
def test_default_job_count_respects_cgroup_quota(tmp_path):
    quota = 'mount -t tmpfs x /sys/fs/cgroup && echo 100000 100000 > /sys/fs/cgroup/cpu.max && "$@"'
    source = write_class(tmp_path / "class", {"ada": TEXTBOOK})
    command = [*GRADER, "batch", source, "--out", tmp_path / "out"]
    assert "1 at a time" in run_command(["unshare", "-m", "sh", "-c", quota, "-", *command]).stdout
