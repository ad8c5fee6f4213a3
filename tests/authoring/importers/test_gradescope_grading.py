"""An imported Gradescope autograder, from `import` to a graded class and a handout."""

import shutil
import zipfile

import pytest

from grader.migrations.key_file import read_answer_key
from gradescope_support import COPY_ALL, build_autograder, build_test_file
from support import read_report, read_scores, run_batch, run_grader, write_class, write_files

SOLUTION = """\
from units import FACTOR

calls = []

def area(w, h):
    calls.append(w)
    marker_of_the_solution = w * h
    return marker_of_the_solution * FACTOR

def read_size():
    with open("data/size.txt") as file:
        return int(file.read())

if __name__ == "__main__":
    print(area(int(input()), read_size()))
"""
HEADER = """\
import os, runpy, subprocess
from unittest.mock import patch
from gradescope_utils.autograder_utils.files import check_submitted_files
import shapes
"""
# Each weight is a power of 2, so a total identifies the tests that passed.
TESTS = """
    @weight(1)
    @number("2")
    def test_a_area(self):
        self.assertEquals(shapes.area(2, 3), 6)

    @weight(2)
    @number("1")
    def test_b_state_of_the_previous_test(self):
        self.assertEqual(shapes.calls, [2])

    @weight(4)
    @visibility("hidden")
    def test_c_negative_width(self):
        '''Area of -7919 by 1'''
        with open(os.path.join(os.path.dirname(__file__), "negative.txt")) as file:
            self.assertEqual(shapes.area(-7919, 1), int(file.read()))

    @weight(8)
    def test_d_program(self):
        command = ["python3", "/autograder/source/shapes.py"]
        output = subprocess.run(command, input="5", capture_output=True, text=True).stdout
        self.assertEqual(output, "20\\n")

    @patch("builtins.print")
    @patch("builtins.input", side_effect=["3"])
    @weight(16)
    @hide_errors("Check the prompt.")
    def test_e_patched_input(self, _, mock_print):
        runpy.run_module("shapes", run_name="__main__")
        mock_print.assert_called_with(12)

    @partial_credit(32)
    def test_f_partial(self, set_score=None):
        set_score(0.25)
        self.assertEqual(shapes.area(0, 3), 0)
        set_score(32)

    @weight(64)
    def test_g_files(self):
        self.assertEqual(check_submitted_files(["shapes.py", "notes.txt"]), [])

    @weight(128)
    @leaderboard("speed")
    def test_h_leaderboard(self, set_leaderboard_value=None):
        set_leaderboard_value(1)

    @weight(256)
    def test_i_exit(self):
        shapes.area(99, 1)
"""
FILES = build_autograder(build_test_file(TESTS, HEADER), f"{COPY_ALL}\ntouch $MARKER") | {
    "tests/negative.txt": "-7919",
    "units.py": "FACTOR = 1\n",
    "data/size.txt": "4",
    "solution/shapes.py": SOLUTION,
    "solution/notes.txt": "marker_of_the_solution",
}
CLASS = {
    "right": {"shapes.py": SOLUTION, "notes.txt": "Done."},
    "no_notes": {"shapes.py": SOLUTION},
    "adds": {"shapes.py": SOLUTION.replace("w * h", "w + h"), "notes.txt": "Done."},
    "exits": {"shapes.py": SOLUTION.replace("w * h", "w * h if w < 99 else exit(0)")},
    "broken": {"shapes.py": "def area(:\n", "notes.txt": "Done."},
}
EXPECTED_SCORES = {"right": 383, "no_notes": 319, "adds": 322.25, "exits": 63, "broken": 0}


def import_autograder(directory, source, *options):
    marker = directory / "marker"
    workspace = directory / "workspace"
    run_grader(
        "import", source, "--out", workspace, *options, env={"MARKER": str(marker)}, status=0
    )
    assert not marker.exists()
    return workspace


def grade_class(workspace, students):
    results = workspace.parent / "results"
    run_batch(write_class(workspace.parent / "class", students), results, cwd=workspace)
    return {student: float(score) for student, score in read_scores(results).items()}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    directory = tmp_path_factory.mktemp("gradescope")
    source = write_files(directory / "lab", FILES)
    return import_autograder(directory, source, "--solution", source / "solution")


def test_scores_are_those_of_gradescope(workspace):
    assert "Tests that the solution fails: none." in (workspace / "IMPORT.md").read_text()
    assert grade_class(workspace, CLASS) == EXPECTED_SCORES
    report = read_report(workspace.parent / "results", "adds")
    assert "Check the prompt." in report
    assert "7919" not in report
    assert "negative" not in report


def test_handout_has_no_solution_and_no_hidden_test(workspace, tmp_path):
    run_grader("release", "--out", tmp_path / "handout.zip", cwd=workspace, status=0)
    shutil.unpack_archive(tmp_path / "handout.zip", tmp_path / "handout")
    paths = [path for path in (tmp_path / "handout").rglob("*") if path.is_file()]
    contents = [path.read_bytes() for path in paths]
    key = read_answer_key(next(path for path in paths if path.name == "key.json"))
    contents += key.test_suites["public"].files.values()
    assert any(b"test_a_area" in content for content in contents)
    for secret in (b"marker_of_the_solution", b"-7919", b"test_c_negative"):
        assert not any(secret in content for content in contents), secret


def test_zip_without_a_solution_grades_a_class(tmp_path):
    with zipfile.ZipFile(tmp_path / "autograder.zip", "w") as archive:
        for name, content in FILES.items():
            archive.writestr(name, content)
    workspace = import_autograder(tmp_path, tmp_path / "autograder.zip")
    assert not (workspace / "solutions/shapes.py").exists()
    assert grade_class(workspace, CLASS) == EXPECTED_SCORES


def test_renamed_copy_in_a_package_and_inherited_tests(tmp_path):
    test = "\n    @weight(3)\n    def test_area(self):\n        self.assertEqual(area(2, 3), 6)\n"
    base = build_test_file(test, "from work.student import area").replace("unittest.TestCase", "")
    files = build_autograder(
        "import unittest, base\nclass TestAll(base.TestShapes, unittest.TestCase): pass\n",
        "cp submission/shapes.py source/work/student.py",
    )
    source = write_files(tmp_path / "lab", files | {"tests/base.py": base})
    students = {
        "right": {"shapes.py": "def area(w, h):\n    return w * h\n"},
        "wrong": {"shapes.py": "def area(w, h):\n    return w\n"},
    }
    assert grade_class(import_autograder(tmp_path, source), students) == {"right": 3, "wrong": 0}


def test_tests_and_weights_that_are_computed(tmp_path):
    factory = """\
import os
from gradescope_utils.autograder_utils.decorators import weight, visibility
import shapes

def build_test(path):
    width, expected, points = map(int, open(path).read().split())
    @weight(points)
    @visibility("hidden" if points > 1 else "visible")
    def test(self):
        self.assertEqual(shapes.area(width, 2), expected)
    return test

class AddTests(type):
    def __new__(cls, name, bases, members):
        for case in os.listdir("/autograder/source/cases"):
            members[f"test_{case}"] = build_test(f"cases/{case}/input")
        return super().__new__(cls, name, bases, members)
"""
    computed = "\n    @weight(sum([1, 3]))\n    def test_one(self): assert shapes.area(1, 1) == 1\n"
    generated = "import unittest, factory\n"
    generated += "class TestCases(unittest.TestCase, metaclass=factory.AddTests): pass\n"
    files = build_autograder(build_test_file(computed)) | {
        "tests/factory.py": factory,
        "tests/test_cases.py": generated,
        "cases/two/input": "2 4 1",
        "cases/five/input": "5 10 2",
    }
    workspace = import_autograder(tmp_path, write_files(tmp_path / "lab", files))
    students = {
        "right": {"shapes.py": "def area(w, h):\n    return w * h\n"},
        "adds": {"shapes.py": "def area(w, h):\n    return w + h\n"},
    }
    assert grade_class(workspace, students) == {"right": 7, "adds": 1}
    public_files = read_answer_key(workspace / "assignment/key.json").test_suites["public"].files
    assert not any(path.startswith("cases/") for path in public_files)


def test_files_are_imported_before_any_test_and_output_is_buffered(tmp_path):
    first = """
    @weight(1)
    def test_replaces_area(self):
        shapes.area(1, 2)
        shapes.area = None
        self.assertEqual(sys.stdout.getvalue(), "2\\n")
"""
    second = """
    @weight(2)
    def test_has_the_original_area(self):
        area(2, 3)
        self.assertEqual(sys.stdout.getvalue(), "6\\n")
"""
    header = "import sys\nfrom work import shapes\n"
    files = build_autograder(build_test_file(first, header), "cp submission/* source/work")
    header += "from work.shapes import area\nassert area.__doc__ == 'Area'"
    source = write_files(
        tmp_path / "lab", files | {"tests/test_z.py": build_test_file(second, header)}
    )
    students = {
        "right": {"shapes.py": "def area(w, h):\n    'Area'\n    print(w * h)\n"},
        "undocumented": {"shapes.py": "def area(w, h):\n    print(w * h)\n"},
    }
    workspace = import_autograder(tmp_path, source)
    assert grade_class(workspace, students) == {"right": 3, "undocumented": 1}
