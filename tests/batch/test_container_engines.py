"""Choosing and calling an engine, with mock executables, and the paths of macOS and Windows."""

import csv
import importlib.metadata
import json
import sys
from pathlib import PurePosixPath, PureWindowsPath

import pytest

from answers import TEXTBOOK
from grader.batch.container.mounts import Mount, translate_paths
from support import GRADER, NO_SECCOMP, linux_only, run_command, write_class, write_files

MOCK_ENGINE = """
import json, pathlib, shutil, sys
path, command = pathlib.Path(sys.argv[0]), sys.argv[1]
with open(path.with_name("calls"), "a") as log:
    print(json.dumps([path.name, *sys.argv[1:]]), file=log)
if command == "build":
    shutil.copytree(sys.argv[-1], path.with_name("context"))
status, output = RESPONSES.get(command, (0, ""))
print(output, file=sys.stderr if status else sys.stdout)
sys.exit(status)
"""
NOT_RUNNING = {"info": (1, "Cannot connect to the Docker daemon")}


@pytest.fixture
def run_with_engines(workspace, tmp_path):
    """Return a function that runs `batch` with only the given engines on PATH."""

    def run_batch(engines, *flags, status, prefix=NO_SECCOMP):
        directory = write_files(tmp_path / "bin", {"calls": ""})
        for name, responses in engines.items():
            script = f"#!{sys.executable}\nRESPONSES = {responses!r}{MOCK_ENGINE}"
            (write_files(directory, {name: script}) / name).chmod(0o755)
        source = write_class(tmp_path / "class", {"a": TEXTBOOK, "b": TEXTBOOK})
        command = [*prefix, *GRADER, "batch", source, "--out", "results", *flags]
        completed = run_command(command, workspace, {"PATH": str(directory)}, status)
        return completed, list(map(json.loads, (directory / "calls").read_text().splitlines()))

    return run_batch


@linux_only
def test_batch_uses_docker_where_it_cannot_confine(run_with_engines, workspace, tmp_path):
    docker = {"image": (1, "No such image"), "run": (1, "/batch/output/grades.csv")}
    completed, calls = run_with_engines({"docker": docker, "podman": {}}, status=1)
    assert completed.stderr.endswith("\nresults/grades.csv\n")
    assert [call[:2] for call in calls] == [
        ["docker", command] for command in ("info", "image", "build", "run")
    ]
    assert {"--rm", "--network=none", "--cap-drop=ALL", "--pull=never"} <= set(calls[-1])
    mounts = list(csv.reader(option for option in calls[-1] if option.startswith("--mount=")))
    assert {fields[1].removeprefix("source="): "readonly" in fields for fields in mounts} == {
        str(tmp_path / "class"): True,
        **{str(workspace / n): True for n in ("config.yaml", "assignment", "data", "solutions")},
        str(workspace / "results"): False,
        str(workspace / ".grader/container"): False,
    }
    context = tmp_path / "bin/context"
    names = {path.name for path in context.iterdir()}
    assert names == {"Dockerfile", "requirements.txt", "constraints.txt", "grader"}
    assert "FROM docker.io/library/python:3.15-slim\n" in (context / "Dockerfile").read_text()
    pins = (context / "constraints.txt").read_text().split()
    assert f"numpy=={importlib.metadata.version('numpy')}" in pins


@linux_only
def test_batch_uses_podman_if_docker_is_not_running(run_with_engines):
    _, calls = run_with_engines({"docker": NOT_RUNNING, "podman": {"run": (2, "")}}, status=2)
    assert calls[-1][:2] == ["podman", "run"]


@linux_only
@pytest.mark.parametrize(("flags", "prefix"), [([], []), (["--no-sandbox"], NO_SECCOMP)])
def test_native_batch_calls_no_engine(run_with_engines, flags, prefix):
    assert run_with_engines({"docker": {}}, *flags, status=0, prefix=prefix)[1] == []


@linux_only
@pytest.mark.parametrize(
    ("engines", "flags", "status", "expected_phrases"),
    [
        ({}, [], 2, ["cannot be confined", "--no-sandbox"]),
        ({}, ["--container"], 2, ["needs Docker or Podman"]),
        ({}, ["--container", "--no-sandbox"], 2, ["cannot be combined"]),
        ({"docker": NOT_RUNNING}, [], 2, ["Cannot connect", "Docker Desktop", "--no-sandbox"]),
        ({"docker": {"info": (0, " OSType: windows")}}, [], 2, ["Switch it to Linux containers"]),
        ({"docker": {"image": (1, ""), "build": (1, "no such host")}}, [], 2, ["no such host"]),
        ({"docker": {"run": (125, "Mounts denied")}}, [], 2, ["Mounts denied", "could not start"]),
        ({"docker": {"run": (137, "")}}, [], 3, ["status 137", "memory"]),
    ],
)
def test_failure_names_cause(run_with_engines, engines, flags, status, expected_phrases):
    completed, _ = run_with_engines(engines, *flags, status=status)
    for phrase in expected_phrases:
        assert phrase in completed.stderr


@linux_only
@pytest.mark.parametrize("setting", ["container_image: python 3", "requirements: [a b]"])
def test_invalid_setting_is_refused(run_with_engines, workspace, setting):
    with (workspace / "config.yaml").open("a") as file:
        print(setting, file=file)
    completed, _ = run_with_engines({"docker": {}}, status=2)
    assert setting.partition(":")[0] in completed.stderr


@pytest.mark.parametrize(
    "path", [PureWindowsPath(r"C:\Users\Ada Quill\week 1, late"), PurePosixPath('/Users/a/"1:2"')]
)
def test_mount_option_preserves_path(path):
    (fields,) = csv.reader([Mount(path, "/batch/source-0").format_option()])
    assert fields == ["type=bind", f"source={path}", "target=/batch/source-0", "readonly"]


@pytest.mark.parametrize(
    ("host_path", "expected"),
    [
        (PureWindowsPath(r"D:\my results"), r"D:\my results\class\a.json is in D:\my results."),
        (PureWindowsPath(r"..\out"), r"..\out\class\a.json is in ..\out."),
        (PurePosixPath("/Users/a/1, 2"), "/Users/a/1, 2/class/a.json is in /Users/a/1, 2."),
        (PurePosixPath("."), "class/a.json is in .."),
    ],
)
def test_messages_have_host_paths(host_path, expected):
    message = "/batch/output/class/a.json is in /batch/output."
    assert translate_paths(message, {"/batch/output": host_path}) == expected
