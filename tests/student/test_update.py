"""`update`: merging a corrected handout into a student's workspace."""

import zipfile

import pytest
from nbformat.v4 import new_markdown_cell

from authoring_support import PLACEHOLDER, append_master_cells, release_handout
from kernels import replace_in_cell
from support import replace_in_file, run_grader, run_submit, write_files


@pytest.fixture
def author_workspace(tmp_path):
    run_grader("init", "--new", "--notebook", tmp_path / "author", status=0)
    return tmp_path / "author"


def read_directory(directory):
    paths = (path for path in directory.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(directory).as_posix(): path.read_bytes().decode() for path in paths}


def test_update_applies_corrections_and_keeps_edited_files(author_workspace, tmp_path):
    config = author_workspace / "config.yaml"
    write_files(author_workspace, {"data/a.txt": "1", "data/b.txt": "1", "data/old.txt": "1"})
    replace_in_file(config, "data: []", "data: [a.txt, b.txt, old.txt]")
    original = release_handout(author_workspace)
    unedited, edited = (write_files(tmp_path / name, original) for name in ("unedited", "edited"))
    notebook = "assignment/rms.ipynb"
    replace_in_cell(unedited / notebook, "def rms", PLACEHOLDER, PLACEHOLDER)  # only saves it
    replace_in_cell(edited / notebook, "def rms", PLACEHOLDER, "return np.mean(x**2) ** 0.5")
    edited_paths = ["data/b.txt", "assignment/notes.txt", "assignment/README.md"]
    write_files(edited, dict.fromkeys(edited_paths, "edited"))
    before = read_directory(edited)

    write_files(author_workspace, {"data/a.txt": "2", "data/b.txt": "2"})
    replace_in_file(config, ", old.txt]", "]")
    replace_in_file(config, "points: 10", "points: 12")
    append_master_cells(author_workspace, new_markdown_cell("A correction."))
    corrected, zip_path = release_handout(author_workspace), author_workspace / "handout.zip"
    run_grader("update", zip_path, cwd=unedited / "assignment", status=0)
    # An editor may still save unsaved work over the new notebook, so there is a second copy.
    assert read_directory(unedited) == corrected | {"updated/rms.ipynb": corrected[notebook]}

    output = run_grader("update", zip_path, cwd=edited, status=0).stdout
    after = read_directory(edited)
    for path in (notebook, *edited_paths):
        assert after[path] == before[path]
    assert after["updated/rms.ipynb"] == corrected[notebook]
    assert f"Kept {notebook}" in output
    assert (after["data/a.txt"], run_submit(cwd=edited)["score"]) == ("2", 12)
    assert "Nothing was changed" in run_grader("update", zip_path, cwd=edited, status=0).stdout


def test_update_rejects_invalid_or_unrelated_zip(author_workspace, tmp_path):
    run_grader("init", home := tmp_path / "home", status=0)
    before = read_directory(home)
    with zipfile.ZipFile(tmp_path / "outside.zip", "w") as archive:
        archive.writestr("config.yaml", "")
        archive.writestr("../escaped.txt", "")
    zipfile.ZipFile(tmp_path / "empty.zip", "w").close()
    write_files(tmp_path, {"damaged.zip": "not a zip"})
    release_handout(author_workspace)
    unrelated_zip = author_workspace / "handout.zip"
    for path, message in [
        (unrelated_zip, "another assignment"),
        (tmp_path / "outside.zip", "leads outside"),
        (tmp_path / "empty.zip", "not a handout"),
        (tmp_path / "damaged.zip", "not a readable zip"),
        (tmp_path / "missing.zip", "not a .zip"),
    ]:
        assert message in run_grader("update", path, cwd=home, status=2).stderr
    assert read_directory(home) == before
    error = run_grader("update", unrelated_zip, cwd=author_workspace, status=2).stderr
    assert "instructor's workspace" in error
