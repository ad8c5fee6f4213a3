"""PythonProcess runs an imported function in a new interpreter."""

import importlib.util
import os
import subprocess
import sys

import pytest

from grader.sandbox.interpreter import PythonProcess
from support import run_command, write_files

pytestmark = pytest.mark.quick
TARGETS = """
import sys, time

def echo(channel):
    print(input(), flush=True)
    channel.send(channel.receive_message(bytes))

def exit_early(channel):
    sys.exit(3)

def hang(channel):
    time.sleep(60)

def import_fractions(channel):
    import fractions
    channel.send(fractions.__file__)
"""


@pytest.fixture
def targets(tmp_path, monkeypatch):
    path = write_files(tmp_path / "library", {"targets.py": TARGETS}) / "targets.py"
    monkeypatch.syspath_prepend(path.parent)
    spec = importlib.util.spec_from_file_location("targets", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_channel_is_independent_of_standard_streams(targets):
    message = bytes(range(256)) * 4096  # larger than a socket's buffer
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with PythonProcess(targets.echo, env=os.environ, **pipes) as process:
        process.stdin.write(b"typed\n")
        process.stdin.flush()
        process.channel.send(message)
        assert process.channel.receive_message(bytes) == message
        assert process.stdout.read().strip() == b"typed"
    assert process.returncode == 0


def test_receive_raises_eof_error_after_process_exits(targets):
    with PythonProcess(targets.exit_early, env=os.environ) as process:
        process.channel.send(bytes(2**20))
        with pytest.raises(EOFError):
            process.channel.receive_message(bytes)
    assert process.returncode == 3


def test_exception_in_with_block_kills_process(targets):
    with pytest.raises(KeyError), PythonProcess(targets.hang, env=os.environ) as process:
        raise KeyError
    assert process.returncode not in (None, 0)


def test_search_path_excludes_current_directory_and_workspaces(targets, tmp_path, monkeypatch):
    current = write_files(tmp_path / "current", {"fractions.py": ""})
    workspace = write_files(tmp_path / "workspace", {"fractions.py": "", "config.yaml": ""})
    monkeypatch.chdir(current)
    monkeypatch.setattr(sys, "path", ["", os.getcwd(), str(workspace), *sys.path])
    with PythonProcess(targets.import_fractions, env=os.environ) as process:
        assert not process.channel.receive_message(str).startswith(str(tmp_path))


def test_supervisor_imports_entry_points_without_numpy():
    """A self-check starts its fork servers first, and imports NumPy while they do."""
    script = "import sys, grader.sandbox.pool, grader.sandbox.attached; print(*sys.modules)"
    modules = run_command([sys.executable, "-c", script], status=0).stdout.split()
    assert "grader.sandbox.fork_server" in modules
    assert "numpy" not in modules
