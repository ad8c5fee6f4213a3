"""What `import` does for every format."""

import os

import pytest

from grader.authoring.importers import source as source_module
from grader.model.config import load_config
from grader.util.errors import InputError
from grader.util.files import create_zip
from otter_support import MINIMAL_QUESTION, make_code, make_master, make_notebook
from support import GRADER, NO_SECCOMP, linux_only, run_command, run_grader, write_files

MASTER = make_master("", *MINIMAL_QUESTION)


def read_tree(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


@pytest.mark.parametrize(
    ("files", "arguments", "message"),
    [
        ({}, "absent.ipynb --out new", "does not exist"),
        ({"a/main.py": ""}, "a --out new", "no known format"),
        ({"a.ipynb": make_notebook(make_code("x = 1"))}, "a.ipynb --out new", "no known format"),
        ({"a.ipynb": MASTER[:-9]}, "a.ipynb --out new", "not a valid notebook"),
        ({"a.zip": "text"}, "a.zip --out new", "not a readable zip"),
        ({"a.zip": create_zip({"../b": b"", "c": b""})}, "a.zip --out new", "without '..'"),
        ({"a/1.ipynb": MASTER, "a/2.ipynb": MASTER}, "a --out new", "1.ipynb, 2.ipynb"),
        ({"a/1.ipynb": MASTER}, "a --out a/new", "lies inside a"),
        ({"a.ipynb": MASTER, "old/notes.txt": "mine"}, "a.ipynb --out old", "already exists"),
        ({"a.ipynb": MASTER, "b.py": ""}, "a.ipynb --out new --solution b.py", "does not apply"),
        ({"a.ipynb": make_notebook(*MINIMAL_QUESTION[:5])}, "a.ipynb --out new", "parts"),
        (
            {
                "a.ipynb": make_master("autograder_files: [cases.py]", *MINIMAL_QUESTION),
                "cases.py": "",
            },
            "a.ipynb --out new",
            "unconfined",
        ),
    ],
)
def test_bad_input_changes_nothing(tmp_path, files, arguments, message):
    before = read_tree(write_files(tmp_path, files))
    process = run_grader("import", *arguments.split(), cwd=tmp_path, status=2)
    assert message in process.stderr
    assert read_tree(tmp_path) == before


def test_import_leaves_its_source_unchanged_and_runs_it_confined(tmp_path):
    marker = tmp_path / "source" / "ran.txt"
    write_marker = f"open({str(marker)!r}, 'w').close()"
    master = make_master(
        "files: [helper.py, link.txt]",
        *map(make_code, ["import helper", write_marker]),
        *MINIMAL_QUESTION,
    )
    # With a byte-order mark and Windows line endings, as some editors save it.
    content = "\ufeff" + master.replace("\\n", "\\r\\n")
    source = write_files(marker.parent, {"lab 1.ipynb": content, "helper.py": write_marker})
    write_files(tmp_path, {"private.txt": "not part of the assignment"})
    os.symlink(tmp_path / "private.txt", source / "link.txt")
    before = read_tree(source)
    output = run_grader("import", source, "--out", "my lab", cwd=tmp_path, status=0).stdout
    run_grader("build", "--check", cwd=tmp_path / "my lab", status=0)
    assert read_tree(source) == before
    assert "link.txt was not copied" in output
    assert "Tests that the solution fails: none." in output
    assert "follow_through: true" in output and "cd 'my lab'" in output
    config = load_config(tmp_path / "my lab" / "config.yaml")
    assert (config.follow_through, config.provided, config.data) == (False, ["helper.py"], [])


@linux_only
def test_imported_code_runs_without_sandbox_only_on_request(tmp_path):
    marker, workspace = tmp_path / "ran.txt", tmp_path / "lab"
    master = make_master("", make_code(f"open({str(marker)!r}, 'w').close()"), *MINIMAL_QUESTION)
    write_files(tmp_path, {"source/lab.ipynb": master, "class/ada/lab.ipynb": master})

    def run_unconfined(*arguments, status, cwd=workspace):
        process = run_command([*NO_SECCOMP, *GRADER, *arguments], cwd, status=status)
        return " ".join((process.stdout + process.stderr).split())

    output = run_unconfined("import", "source", "--out", "lab", status=1, cwd=tmp_path)
    assert "cannot confine" in output
    for command in ("build", "release"):
        assert "--no-sandbox" in run_unconfined(command, status=2)
    assert not marker.exists()
    run_unconfined("batch", tmp_path / "class", "--out", "results", "--no-sandbox", status=0)
    for command in ("build", "release"):
        assert "ran with all your rights" in run_unconfined(command, "--no-sandbox", status=0)
    assert marker.exists()


def test_import_lists_statement_that_exposes_hidden_data(tmp_path):
    source = """\
import unittest
from gradescope_utils.autograder_utils.decorators import visibility, weight
import main
ROWS = [86420]
print(ROWS)
class Checks(unittest.TestCase):
    @weight(1)
    def test_public(self): self.assertEqual(main.x, 1)
    @weight(1)
    @visibility("hidden")
    def test_private(self): self.assertNotIn(main.x, ROWS)
"""
    write_files(tmp_path, {"source/tests/test_main.py": source})
    output = run_grader("import", "source", "--out", "lab", cwd=tmp_path, status=0).stdout
    assert "it uses ROWS" in " ".join(output.split())


def test_requirements_are_reconciled_with_this_machine(tmp_path):
    requirements = "otter-grader==5.0\nnumpy==1.0  # old\nnot-imported\nneeded-package\n-e ."
    master = make_master(
        "requirements: needs.txt", make_code("import needed_package, yaml"), *MINIMAL_QUESTION
    )
    files = {"lab/lab.ipynb": master.encode(), "lab/needs.txt": requirements.encode()}
    write_files(tmp_path, {"lab.zip": create_zip(files)})
    output = run_grader("import", "lab.zip", "--out", "lab", cwd=tmp_path, status=1).stdout
    path = tmp_path / "lab" / "config.yaml"
    assert load_config(path).requirements == ["numpy", "needed-package", "PyYAML"]
    assert "#  - not-imported" in path.read_text()
    for expected in ("numpy==1.0", "not-imported", "-e .", 'pip install "needed-package"'):
        assert expected in " ".join(output.split())


def test_size_limit_covers_all_files_together(tmp_path, monkeypatch):
    monkeypatch.setattr(source_module, "MAX_SOURCE_BYTES", 10)
    write_files(tmp_path, {"a": "123456", "b": "123456"})
    with source_module.open_source(tmp_path) as source, pytest.raises(InputError, match="limit"):
        source.read_tree(tmp_path)
