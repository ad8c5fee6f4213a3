"""An assignment whose student modules are in a package and import each other relatively."""

import json
import shutil

import pytest

from authoring_support import PLACEHOLDER, append_text, read_zip, release_handout
from support import (
    get_failed_parts,
    linux_only,
    prefix_paths,
    read_grades,
    read_report,
    replace_in_file,
    run_batch,
    run_grader,
    run_submit,
    write_class,
    write_files,
)

CONFIG = """title: Layers
provided: [course/shapes.py, helpers.py]
parts:
  - {id: relu, name: ReLU, points: 1}
  - {id: dense, name: Dense, points: 2}
  - {id: network, name: Network, points: 4}
"""
CASES = """
from course.activations import relu
from course.layers.dense import dense
from grader.authoring import Case, Part
from helpers import run_network

relu_part = Part("relu", relu)
dense_part = Part("dense", dense)
network_part = Part("network", run_network)

@relu_part.cases
def vectors(rng):
    return [Case(rng.normal(size=size)) for size in (9, 20)]

@dense_part.cases
@network_part.cases
def matrices(rng):
    return [Case(rng.normal(size=(size, size)), rng.normal(size=(5, size))) for size in (3, 6)]
"""
HELPERS = """
import course.models.network

def run_network(W, x):
    return course.models.network.Network(W).forward(x)
"""
# By path: the code before the solution block, and the block. course/models has no __init__.py.
MODULES = {
    "course/activations.py": ("import numpy as np\n\ndef relu(x):\n    ", "np.maximum(x, 0)"),
    "course/layers/dense.py": (
        "from .. import shapes\nfrom ..activations import relu\n\ndef dense(W, x):\n    ",
        "relu(shapes.to_matrix(x) @ W)",
    ),
    "course/models/network.py": (
        "from ..layers import dense\n\nclass Network:\n    def __init__(self, W):\n"
        "        self.W = W\n\n    def forward(self, x):\n        ",
        "dense(self.W, dense(self.W, x) + 1)",
    ),
}
INITIALIZERS = {
    "course/__init__.py": "VERSION = 1\n",
    "course/layers/__init__.py": "from .dense import dense\n",
}
CORRECT = {path: f"{header}return {result}\n" for path, (header, result) in MODULES.items()}


def inject_fault(path, old, new):
    return CORRECT | {path: CORRECT[path].replace(old, new)}


FAULTY_RELU = inject_fault("course/activations.py", "maximum", "minimum")
FAULTY_DENSE = inject_fault("course/layers/dense.py", "@ W", "@ W.T")


@pytest.fixture(scope="module")
def built_workspace(tmp_path_factory):
    solutions = {"cases.py": CASES, "hidden_seed.txt": "packages", **INITIALIZERS}
    for path, (header, result) in MODULES.items():
        separator = "\n" + header.rpartition("\n")[2]
        block = separator.join(["# BEGIN SOLUTION", f"return {result}", "# END SOLUTION\n"])
        solutions[path] = header + block
    provided = {
        "helpers.py": HELPERS,
        "course/shapes.py": "from numpy import atleast_2d as to_matrix",
    }
    files = prefix_paths("solutions", solutions) | prefix_paths("assignment", provided)
    root = write_files(tmp_path_factory.mktemp("package"), files | {"config.yaml": CONFIG})
    output = run_grader("build", cwd=root, status=0).stdout
    assert "these lines of course/__init__.py:\n    VERSION = 1\n" in output
    return root


@pytest.fixture
def package_workspace(built_workspace, tmp_path):
    return shutil.copytree(built_workspace, tmp_path / "workspace")


def test_build_writes_stubs_and_initializers(package_workspace):
    assignment = package_workspace / "assignment"
    for path, (header, _) in MODULES.items():
        assert (assignment / path).read_text().startswith(header + PLACEHOLDER)
    assert {path: (assignment / path).read_text() for path in INITIALIZERS} == INITIALIZERS
    run_grader("build", "--check", cwd=package_workspace, status=0)

    replace_in_file(package_workspace / "solutions/course/__init__.py", "1", "2")
    run_grader("build", cwd=package_workspace, status=0)
    assert (assignment / "course/__init__.py").read_text() == "VERSION = 2\n"


def test_student_solves_and_packs_handout(package_workspace, tmp_path):
    files = release_handout(package_workspace)
    assert not [result for _, result in MODULES.values() if result in "".join(files.values())]
    home = write_files(tmp_path / "home", files)
    assert {part["status"] for part in run_submit(cwd=home)["parts"].values()} == {"not_started"}

    write_files(home / "assignment", FAULTY_DENSE)
    parts = run_submit(cwd=home)["parts"]
    assert parts["dense"]["place"] == {"file": "course/layers/dense.py", "line": 5}

    write_files(home / "assignment", CORRECT)
    run_grader("submit", "--pack", tmp_path / "ada.zip", cwd=home / "assignment/course", status=0)
    assert get_failed_parts(run_submit(tmp_path / "ada.zip", cwd=package_workspace)) == set()


def test_batch_grades_each_upload_layout_with_follow_through(package_workspace, tmp_path):
    students = {
        "package": CORRECT | INITIALIZERS,
        "without_initializers": CORRECT,
        "nested": prefix_paths("hw/assignment", CORRECT | INITIALIZERS),
        "contents": {path.removeprefix("course/"): source for path, source in CORRECT.items()},
        "flat": {path.rpartition("/")[2]: source for path, source in CORRECT.items()},
        "edited_initializer": CORRECT | {"course/layers/__init__.py": "broken ("},
        "faulty_relu": FAULTY_RELU,
        "faulty_dense": FAULTY_DENSE,
        "missing_relu": CORRECT | {"course/activations.py": None},
    }
    output_directory = tmp_path / "results"
    run_batch(write_class(tmp_path / "class", students), output_directory, cwd=package_workspace)
    scores = {student: row["score"] for student, row in read_grades(output_directory).items()}
    deductions = {"faulty_relu": "6", "faulty_dense": "5", "missing_relu": "6"}
    assert scores == dict.fromkeys(students, "7") | deductions
    assert "course/layers/dense.py, line 5" in read_report(output_directory, "faulty_dense")


@linux_only
def test_autograder_substitutes_from_sliced_solutions(package_workspace, tmp_path):
    run_grader("release", "--gradescope", cwd=package_workspace, status=0)
    source = write_files(tmp_path / "source", read_zip(package_workspace / "autograder.zip"))
    assert "self.W, x) + 1" not in (source / "assignment/key.json").read_text()
    for name, files, expected_score in [("relu", FAULTY_RELU, 6), ("dense", FAULTY_DENSE, 5)]:
        submission = write_files(tmp_path / name, files)
        run_grader("gradescope", submission, tmp_path / "results.json", cwd=source, status=0)
        assert json.loads((tmp_path / "results.json").read_text())["score"] == expected_score


@pytest.mark.parametrize(
    ("path", "text", "message"),
    [
        ("course/activations.py", "from . import private", "would import course.private"),
        ("course/__init__.py", "from .private import SECRET", "would import course.private"),
        ("course/__init__.py", "# BEGIN SOLUTION\n# END SOLUTION", "cannot be graded"),
        ("course/__init__.py", "x = 1  # SOLUTION", "solutions/course/__init__.py, line 2"),
        ("course/week-1.py", "# BEGIN SOLUTION\n# END SOLUTION", "not a valid module name"),
    ],
)
def test_build_rejects_invalid_package(package_workspace, path, text, message):
    write_files(package_workspace, {"solutions/course/private.py": "SECRET = 1"})
    append_text(package_workspace / "solutions" / path, text)
    assert message in run_grader("build", cwd=package_workspace, status=2).stderr


def test_package_cannot_be_released_as_notebook(package_workspace):
    error = run_grader("release", "--notebook", cwd=package_workspace, status=2).stderr
    assert "is in a package" in error
