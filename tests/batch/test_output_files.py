"""No command overwrites a user's file, or leaves a secret readable by other users."""

import os
import stat

import pytest

from answers import TEXTBOOK
from downloads import WRONG_SOLUTION, build_zip
from support import (
    ROOT,
    build_notebook,
    linux_only,
    prefix_paths,
    read_scores,
    replace_in_file,
    run_batch,
    run_command,
    run_grader,
    write_class,
    write_files,
)


@pytest.mark.parametrize(
    "file", ["grades.csv", "index.html", "changes.txt", "reports/ada.txt", "code/ada/sigmoid.py"]
)
def test_batch_refuses_to_overwrite_user_file(tmp_path, file):
    source = write_files(tmp_path / "class", prefix_paths("ada", TEXTBOOK))
    out = write_files(tmp_path / "out", {file: "mine", "reports/term.txt": "mine too"})
    assert f"{out / file} would be overwritten" in run_batch(source, out, status=2).stderr
    assert (out / file).read_text() == "mine"
    run_batch(source, out, "--force")
    assert read_scores(out) == {"ada": "100"}
    assert (out / "reports/term.txt").read_text() == "mine too"


def test_batch_refuses_to_overwrite_edited_report(tmp_path):
    source, out = write_class(tmp_path / "class", {"ada": WRONG_SOLUTION}), tmp_path / "out"
    run_batch(source, out)
    replace_in_file(out / "reports/ada.txt", "Part Name", "See me. Part Name")
    assert "--force" in run_batch(source, out, status=2).stderr
    assert "See me." in (out / "reports/ada.txt").read_text()


@pytest.mark.parametrize("directory", ["reports", "code/more", ".cache"])
def test_batch_refuses_source_inside_managed_directory(tmp_path, directory):
    source = write_files(tmp_path / "hw" / directory, prefix_paths("ada", TEXTBOOK))
    assert "is never changed" in run_batch(source, tmp_path / "hw", "--force", status=2).stderr
    assert os.listdir(source) == ["ada"]


@pytest.mark.parametrize(
    "command",
    [
        ["release", "--out", "file.zip"],
        ["release", "--gradescope", "--out", "file.zip"],
        ["submit", "solutions", "--part", "sigmoid", "--pack", "file.zip"],
        ["submit", "solutions", "--part", "sigmoid", "--html", "file.html"],
        ["gradebook", "out", "book.csv", "--column=mark", "--id-column=who", "--out", "f.csv"],
    ],
    ids=lambda command: " ".join(command[:1] + command[-3:-1]),
)
def test_command_overwrites_only_generated_file_unless_forced(workspace, command):
    if command[0] == "gradebook":
        write_files(
            workspace, prefix_paths("class/ada", TEXTBOOK) | {"book.csv": "who,mark\nada,\n"}
        )
        run_batch("class", "out", cwd=workspace)
    path, user_content = workspace / command[-1], build_zip(prefix_paths("ada", TEXTBOOK))
    path.write_bytes(user_content)
    assert "--force" in run_grader(*command, cwd=workspace, status=2).stderr
    assert path.read_bytes() == user_content
    run_grader(*command, "--force", cwd=workspace, status=0)
    first_content = path.read_bytes()
    replace_in_file(workspace / "config.yaml", "title: Logistic", "title: Another")
    if command[0] != "gradebook":  # which would ask for a batch first
        replace_in_file(workspace / "solutions/sigmoid.py", "The same", "That same")
    write_files(workspace, {"book.csv": "who,mark\nada,\nbo,\n"})
    run_grader(*command, cwd=workspace, status=0)
    assert path.read_bytes() not in (user_content, first_content)


@pytest.mark.quick
def test_hidden_seed_is_not_committed():
    if (ROOT / ".git").exists():
        assert run_command(["git", "ls-files", "*hidden_seed*"], ROOT, status=0).stdout == ""
        run_command(["git", "check-ignore", "solutions/hidden_seed.txt"], ROOT, status=0)


@linux_only
def test_seed_is_created_on_demand_and_secrets_are_private(workspace, tmp_path):
    seed = workspace / "solutions/hidden_seed.txt"
    seed.unlink()
    run_grader("build", "--check", cwd=workspace, status=0)
    run_grader("submit", cwd=workspace, status=1)
    assert not seed.exists()

    source, out = write_files(tmp_path / "class", prefix_paths("ada", TEXTBOOK)), tmp_path / "out"
    assert str(seed) in run_batch(source, out, cwd=workspace, umask=0).stderr
    seed_text = seed.read_text()
    assert str(seed) not in run_grader("release", "--gradescope", cwd=workspace, umask=0).stderr
    assert seed.read_text() == seed_text
    secrets = [seed, workspace / ".grader", workspace / "autograder.zip"]
    secrets += [out / name for name in ("class.sqlite", "code", ".cache")]
    assert [path for path in secrets if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "lab.ipynb",
            build_notebook("def f():\n    # BEGIN SOLUTION\n    return 1\n    # END SOLUTION"),
        ),
        ("lab.ipynb", build_notebook("### BEGIN SOLUTION\nx = 1\n### END SOLUTION")),
        ("lab.ipynb", build_notebook("x = 42 # SOLUTION")),
        ("notes.md", "Why?\n<!-- BEGIN SOLUTION -->\nBecause.\n<!-- END SOLUTION -->"),
        ("more.py", "# BEGIN SOLUTION\nx = 1\n# END SOLUTION"),
    ],
)
def test_release_rejects_provided_file_with_solution(workspace, name, content):
    write_files(workspace / "assignment", {name: content})
    replace_in_file(workspace / "config.yaml", "  - fit.py", f"  - fit.py\n  - {name}")
    message = run_grader("release", cwd=workspace, status=2).stderr
    assert f"assignment/{name}, " in message and "solution marker" in message
    assert not (workspace / "handout.zip").exists()
