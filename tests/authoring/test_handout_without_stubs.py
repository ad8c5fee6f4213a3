"""The handout of an assignment whose students write a file from nothing."""

import zipfile

from authoring_support import release_handout
from support import run_submit, write_files

SOLUTION = """\
def get_factor(percent):
    return 1 + percent / 100

def get_total(amount, percent):
    return round(amount * get_factor(percent))
"""
FILES = {
    "config.yaml": """\
title: Interest
hand_in: [bank.py]
parts:
  - {id: factor, name: Factor, points: 1, tests: [test_bank.py::test_factor]}
  - {id: total, name: Total, points: 1, tests: [test_bank.py::test_total]}
""",
    "solutions/bank.py": SOLUTION,
    "solutions/test_bank.py": """\
from bank import get_factor, get_total

def test_factor():
    assert get_factor(50) == 1.5

def test_total():
    assert get_total(100, 10) == 110
""",
}


def test_handout_names_the_file_and_blames_only_the_faulty_dependency(tmp_path):
    workspace, directory = write_files(tmp_path / "author", FILES), tmp_path / "student"
    readme = release_handout(workspace)["README.md"]
    assert "write bank.py" in readme
    assert "its README" not in readme and "pytest assignment" not in readme

    with zipfile.ZipFile(workspace / "handout.zip") as archive:
        names = [name for name in archive.namelist() if not name.startswith("grader/")]
        archive.extractall(directory, names)
    # Negating `percent` in get_total would also pass its test.
    write_files(directory, {"assignment/bank.py": SOLUTION.replace("1 +", "1 -")})
    parts = run_submit(cwd=directory)["parts"]
    assert "return 1 - percent / 100" in parts["factor"]["feedback"]
    assert "builds on Factor" in parts["total"]["feedback"]
    assert "bank.py, line" not in parts["total"]["feedback"]
