"""The handout and the wheel, installed as users install them."""

import base64
import re
import sys

from answers import INTERCEPT, TEXTBOOK
from authoring_support import read_zip, release_handout
from grader import __version__
from support import (
    ROOT,
    WORKSPACE_TEMPLATE,
    linux_only,
    read_scores,
    run_batch,
    run_command,
    write_files,
)


def list_solution_lines():
    for path in (ROOT / "solutions").glob("*.py"):
        text = path.read_text("utf-8")
        for block in re.findall(r"BEGIN SOLUTION\n(.*?)# END", text, re.DOTALL):
            yield from (line.strip() for line in block.splitlines() if len(line.strip()) > 25)
        if "mistakes" in path.name:
            yield from re.findall(r"yield .{25,}", text)


def assert_no_secrets(files, key):
    text = "\n".join(files.values())
    solution_lines = list(list_solution_lines())
    assert len(solution_lines) > 20
    assert [line for line in solution_lines if line in text] == []
    assert (WORKSPACE_TEMPLATE / "solutions/hidden_seed.txt").read_text().strip() not in text
    paths = files.keys() - {"grader/authoring/solutions.py"}
    assert not [path for path in paths if "solutions" in path or "make_data" in path]
    for function_id in key.functions:
        public_argument, hidden_argument = (
            base64.b64encode(key.get_calls(function_id, visibility)[0].arguments[0]).decode()
            for visibility in ("public", "hidden")
        )
        assert (public_argument in text, hidden_argument in text) == (True, False)
    assert '/hidden":' not in text


@linux_only
def test_handout_is_self_contained_and_has_no_secrets(workspace, key, tmp_path):
    solved_stub = (ROOT / "solutions/sigmoid.py").read_text()
    write_files(workspace / "assignment", {"notes.py": "secret", "sigmoid.py": solved_stub})
    files = release_handout(workspace)
    assert "assignment/notes.py" not in files
    assert_no_secrets(files, key)

    home = write_files(tmp_path / "home", files)
    write_files(home / "assignment", TEXTBOOK | INTERCEPT)
    command = re.search(r"^python3 -m venv .*", files["README.md"], re.MULTILINE)[0]
    command = command.replace("python3", sys.executable, 1)
    output = run_command(["sh", "-c", command], home, status=1).stdout
    assert "The intercept is not regularised" in output
    output = run_command([home / ".venv/bin/pytest", "assignment"], home).stdout
    assert "1 failed, 8 passed" in output
    write_files(home / "assignment", {"fit.py": "broken ("})
    pack = [home / ".venv/bin/grader", "submit", "--pack", "../../class/ada.zip"]
    run_command([*pack, "--html", "../report.html"], home / "assignment", status=1)
    assert "intercept" in (home / "report.html").read_text("utf-8")
    run_batch(tmp_path / "class", tmp_path / "out")
    assert read_scores(tmp_path / "out") == {"ada": "85"}
    error = run_batch(tmp_path / "class", tmp_path / "other", cwd=home, status=2).stderr
    assert "instructor's workspace" in error


@linux_only
def test_wheel_has_no_secrets_and_initializes_workspaces(key, tmp_path):
    pip = [sys.executable, "-m", "pip"]
    run_command([*pip, "wheel", "--no-deps", "-w", tmp_path, ROOT], status=0)
    (wheel,) = tmp_path.glob("*.whl")
    files = read_zip(wheel)
    assert {path.split("/")[0] for path in files} == {
        "grader",
        "ml_lab_grader_start.py",
        "ml_lab_grader_start.start",
        f"ml_lab_grader-{__version__}.dist-info",
    }
    assert_no_secrets(files, key)

    run_command([sys.executable, "-m", "venv", tmp_path / "venv"], status=0)
    run_command([tmp_path / "venv/bin/pip", "install", wheel], status=0)
    grader = tmp_path / "venv/bin/grader"
    assert __version__ in run_command([grader, "--version"], tmp_path).stdout
    run_command([grader, "init", "lab"], tmp_path, status=0)
    write_files(tmp_path / "lab/assignment", TEXTBOOK)
    run_command([grader, "submit"], tmp_path / "lab/data", status=0)
    assert "already exists" in run_command([grader, "init", "lab"], tmp_path, status=2).stderr
    run_command([grader, "init", "--new", "new"], tmp_path, status=0)
    run_command([grader, "release", "--gradescope"], tmp_path / "new", status=0)
