"""`batch --container`, with a real Podman. Docker is mocked in test_container_engines.py."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

import answers
from answers import INTERCEPT, TEXTBOOK
from batches import count_executed, get_expected_scores, write_distinct_class
from grader.batch.cache import CACHE_FILE
from support import (
    GRADER,
    NO_LANDLOCK,
    copy_workspace,
    read_grades,
    read_report,
    read_scores,
    read_suggested_commands,
    root_only,
    run_batch,
    run_command,
    run_grader,
    wait_until,
    write_class,
    write_files,
)
lazy from container_support import BASE_IMAGE, configure_podman, import_base_image

pytestmark = root_only

USES_POOL = """
import multiprocessing
if multiprocessing.current_process().name == "MainProcess":
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map(abs, [-1, 2]) == [1, 2]
        ZERO = 0
"""
STUDENTS = {
    "right": TEXTBOOK,
    "wröng": TEXTBOOK | INTERCEPT,
    "pool": TEXTBOOK | answers.define_predict("X @ theta >= ZERO", top=USES_POOL),
    "reader": TEXTBOOK
    | answers.define_predict("open('/batch/workspace/config.yaml') and X @ theta >= 0"),
}


@pytest.fixture(scope="module")
def env(tmp_path_factory):
    if not shutil.which("podman"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Podman")
    directory = tmp_path_factory.mktemp("podman")
    variables = configure_podman(directory)
    import_base_image(directory, variables)
    yield variables
    run_command(["podman", "rmi", "--all", "--force"], env=variables)


def configure_workspace(workspace, requirement="six"):
    with (workspace / "config.yaml").open("a") as file:
        file.write(f"container_image: {BASE_IMAGE}\nrequirements: [{requirement}]\n")
    return workspace


@pytest.fixture(scope="module")
def shared_workspace(tmp_path_factory, key):
    """A workspace with an awkward name, and a data file that is a link to outside it."""
    directory = tmp_path_factory.mktemp("container")
    workspace = configure_workspace(copy_workspace(directory / "my course, 10:30"))
    (link := workspace / "data/ex2data1.txt").rename(directory / "shared.txt")
    link.symlink_to("../../shared.txt")
    return workspace


@pytest.fixture
def options(shared_workspace, env):
    return {"cwd": shared_workspace, "env": env}


def list_running_containers(env):
    return run_command(["podman", "ps", "--quiet"], env=env, status=0).stdout.split()


@contextmanager
def start_container_batch(source, out, cwd, env):
    """Yield the batch's process, once it has graded a student."""
    with subprocess.Popen(
        [*GRADER, "batch", source, "--out", out, "--container", "--jobs", "1"],
        cwd=cwd,
        env=os.environ | env,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        try:
            progress = b""
            while not re.search(rb"\| [1-9]\d*/", progress):
                chunk = os.read(process.stderr.fileno(), 4096)
                assert chunk, progress
                progress += chunk
            yield process
        finally:
            process.kill()


def test_container_matches_native_batch(shared_workspace, options, tmp_path):
    source = write_class(tmp_path / 'week 1, "a=b": é', STUDENTS)
    source_argument, out = os.path.relpath(source, shared_workspace), "out, 1:2"
    results = shared_workspace / out
    (seed := shared_workspace / "solutions/hidden_seed.txt").unlink()
    completed = run_batch(source_argument, out, "--container", **options)
    assert f"Made a secret seed for the hidden cases: {seed}" in completed.stderr
    assert "4/4" in completed.stderr
    assert "Protection: landlock+seccomp" in completed.stdout
    assert f"Grades: {out}/grades.csv\n" in completed.stdout
    assert read_scores(results) == {"right": "100", "wröng": "85", "pool": "100", "reader": "85"}
    assert "config.yaml" in read_report(results, "reader")

    repeated = run_batch(source_argument, out, "--container", **options)
    assert count_executed(repeated) == 0
    assert "Building" not in repeated.stderr

    export = write_files(tmp_path, {"export.csv": "Name,Lab\nright,\n"}) / "export.csv"
    arguments = ["--column", "Lab", "--id-column", "Name", "--out", tmp_path / "upload.csv"]
    run_grader("gradebook", results, export, *arguments, status=0)

    grades = read_grades(results)
    native = run_batch(source_argument, out, **options)
    assert "No score changed" in native.stdout
    assert read_grades(results) == grades
    assert "handed in again" not in native.stdout


def test_error_has_host_path_and_exit_status(options, tmp_path):
    (source := tmp_path / "empty class").mkdir()
    completed = run_batch(source, tmp_path / "out", "--container", status=2, **options)
    assert completed.stderr.endswith(f"grader: {source} holds no submissions.\n")


def test_chroot_confines_without_landlock_and_user_owns_files(options, tmp_path):
    source, out = write_class(tmp_path / "class", STUDENTS), tmp_path / "out"
    overrides = write_files(tmp_path, {"overrides.csv": "student,bonus\nwröng,3\n"})
    out.mkdir()
    (out / "overrides.csv").symlink_to(overrides / "overrides.csv")
    # The host's copy of the database has this owner if that user starts a rootful engine.
    code = (
        "import os, sys, grader.__main__ as m, grader.batch.container.working_copy as w; "
        "run = w.run_container; "
        f"chown = lambda: os.chown(os.path.join({str(out)!r}, w.DATABASE_COPY_FILE), 1234, 5678); "
        "w.run_container = lambda *arguments: chown() or run(*arguments); "
        "sys.exit(m.main())"
    )
    command = [
        *NO_LANDLOCK,
        sys.executable,
        "-c",
        code,
        "batch",
        source,
        "--out",
        out,
        "--container",
    ]
    assert "Protection: chroot+user+seccomp" in run_command(command, status=0, **options).stdout
    assert read_scores(out) == {"right": "100", "wröng": "88", "pool": "100", "reader": "85"}
    status = (out / CACHE_FILE).stat()  # the container made it
    assert (status.st_uid, status.st_gid) == (1234, 5678)


def test_section_flags_and_suggested_commands_reach_container(options, tmp_path):
    students = {"mon/al": TEXTBOOK, "mon/li": TEXTBOOK, "tue/li": TEXTBOOK | INTERCEPT}
    source, out = write_class(tmp_path / "my class", students), tmp_path / "out"
    refused = run_batch(source, out, "--container", status=2, **options)
    command = read_suggested_commands(refused)[0]
    assert command == ["batch", str(source), "--out", str(out), "--container", "--sections"]
    run_grader(*command, status=0, **options)
    assert read_scores(out) == {"al": "100", "li (mon)": "100", "li (tue)": "85"}

    repair = write_class(tmp_path / "repair", {"li": TEXTBOOK | {"plot_data.py": None}})
    run_batch(repair, out, "--container", "--section", "tue", "--replace", **options)
    assert read_scores(out) == {"al": "100", "li (mon)": "100", "li (tue)": "90"}


def test_batch_resumes_after_interrupt_and_kills(options, env, tmp_path):
    # The class is too slow to finish by itself before the timeouts below.
    source, out = write_distinct_class(tmp_path / "class", 600, sleep_seconds=0.2), tmp_path / "out"
    with start_container_batch(source, out, **options) as process:
        for flags in (["--container"], []):
            refused = run_batch(source, out, *flags, status=2, **options)
            assert f"Another run is using {out}" in refused.stderr
        command = ["podman", "inspect", *list_running_containers(env)]
        (container,) = json.loads(run_command(command, env=env, status=0).stdout)
        # Removal is up to the engine, and a busy Podman 4.3 sometimes leaves a stopped container.
        assert container["HostConfig"]["AutoRemove"]
        assert container["HostConfig"]["NetworkMode"] == "none"
        writable = {mount["Source"] for mount in container["Mounts"] if mount["RW"]}
        assert writable == {str(out), str(options["cwd"] / ".grader/container")}
        os.killpg(process.pid, signal.SIGINT)
        assert process.communicate(timeout=120)[1].endswith(b"grader: interrupted\n")
        assert process.returncode == 130
        assert not list_running_containers(env)

    for kills_client in (False, True):
        with start_container_batch(source, out, **options) as process:
            (client,) = psutil.Process(process.pid).children()
            if kills_client:
                client.kill()
            process.kill()
        wait_until(lambda: not list_running_containers(env))

    for path in sorted(source.iterdir())[6:]:
        shutil.rmtree(path)
    assert count_executed(run_batch(source, out, "--container", "--only-these", **options)) < 6
    assert read_scores(out) == get_expected_scores(6)


def test_failed_build_names_cause(workspace, env, tmp_path):
    configure_workspace(workspace, "numpy<1")  # which conflicts with the grader's requirement
    source = write_class(tmp_path / "class", STUDENTS)
    completed = run_batch(source, tmp_path / "out", "--container", status=2, cwd=workspace, env=env)
    assert f"could not be built from {BASE_IMAGE}" in completed.stderr
    assert "numpy<1" in completed.stderr
    assert not (tmp_path / "out").exists()
