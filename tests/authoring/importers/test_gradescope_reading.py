"""What the Gradescope importer reads from an autograder, without running anything."""

import ast
import random

import pytest

from grader.authoring.importers import gradescope
from grader.authoring.importers.gradescope.scripts import parse_run_script, parse_setup_script
from grader.authoring.importers.source import open_source
from grader.util.errors import InputError
from gradescope_support import COPY_ALL, build_autograder, build_runner, build_test_file
from support import write_files

SOLUTION = "def area(w, h):\n    return max(w, 0) * max(h, 0) + 0 * (w + h)\n"
TEST = """
    @weight(2)
    def test_area(self):
        self.assertEqual(shapes.area(2, 3), 6)
"""
TEST_FILE = build_test_file(TEST)


@pytest.fixture
def read(tmp_path):
    def read_assignment(files, solution=None):
        directory = write_files(tmp_path / "lab", build_autograder(TEST_FILE) | files)
        solution_path = write_files(tmp_path / "mine", solution) if solution else None
        with open_source(directory, solution_path) as source:
            assert gradescope.is_source(source)
            return gradescope.read_assignment(source)

    return read_assignment


def get_points(assignment):
    return {part.id: part.points for part in assignment.config.parts}


def get_omissions(assignment):
    return "\n".join(assignment.omissions)


@pytest.mark.parametrize(
    "commands, header, expected",
    [
        (COPY_ALL, "import shapes, os, numpy", ["shapes.py"]),
        (COPY_ALL, "from shapes import *\nimport timeout_decorator", ["shapes.py"]),
        (COPY_ALL, "from work.shapes import area", ["work/shapes.py"]),
        (COPY_ALL, "from . import shapes", ["tests/shapes.py"]),
        (COPY_ALL, "import importlib\nN = 'shapes'\nimportlib.import_module(N)", ["shapes.py"]),
        (COPY_ALL, "COMMAND = 'python3 -u shapes.py 3'", ["shapes.py"]),
        (COPY_ALL, "PATH = '/autograder/submission/shapes.py'", ["shapes.py"]),
        ("cp submission/shapes.py source/tests/", "import shapes", ["shapes.py"]),
        ("cp submission/shapes.py source/work", "import work.shapes", ["work/shapes.py"]),
        ("cp submission/{shapes,a}.py source", "import shapes", ["shapes.py", "a.py"]),
        ('F=queue.py\ncp "submission/$F" source/${F} 2>/dev/null', "import queue", ["queue.py"]),
        ("cp submission/shapes.py \\\r\n source # note", "import shapes", ["shapes.py"]),
        ("for f in submission/*.py; do cp $f source; done", "import shapes", ["shapes.py"]),
        ("find submission -name '*.py' -exec cp {} source \\;", "import shapes", ["shapes.py"]),
    ],
)
def test_submitted_files_come_from_the_script_and_the_tests(read, commands, header, expected):
    assignment = read(build_autograder(build_test_file(TEST, header), commands))
    assert assignment.config.submitted_files == expected
    assert "steps of run_autograder" not in get_omissions(assignment)


@pytest.mark.parametrize("solution", [None, {"shapes.py": SOLUTION}])
def test_authors_copy_beside_the_tests_is_neither_support_nor_starter(read, solution):
    files = build_autograder(build_test_file(TEST, "import shapes, utils"), COPY_ALL)
    assignment = read(files | {"shapes.py": SOLUTION, "utils.py": "SIZE = 3\n"}, solution)
    assert assignment.config.submitted_files == ["shapes.py"]
    assert assignment.config.test_files == ["utils.py"]
    assert assignment.files["assignment/shapes.py"].startswith(b"# Write your code")
    paths = [path for path, content in assignment.files.items() if b"max(w" in content]
    assert paths == (["solutions/shapes.py"] if solution else [])


def test_solution_may_have_another_name(read):
    assert read({}, {"v2/mine.py": SOLUTION}).files["solutions/shapes.py"] == SOLUTION.encode()


def test_modules_that_the_solution_imports_are_handed_in_or_provided(read):
    solution = {"shapes.py": "import extra, units\nopen('sizes.csv')\n", "extra.py": "x = 1\n"}
    assignment = read({"units.py": "CM = 1\n", "sizes.csv": "1\n"}, solution)
    assert assignment.config.submitted_files == ["shapes.py", "extra.py"]
    assert {"assignment/units.py", "data/sizes.csv", "solutions/extra.py"} < set(assignment.files)


def test_only_a_file_of_stubs_is_starter_code(read):
    stub = 'def area(w, h):\n    """Return the area."""\n    raise NotImplementedError\n'
    files = {"a/shapes.py": stub, "a/README.md": "Write area.", "student/shapes.py": SOLUTION}
    assignment = read(files)
    assert assignment.files["assignment/shapes.py"] == stub.encode()
    assert assignment.files["assignment/INSTRUCTIONS.md"] == b"Write area."
    assert "student/shapes.py" in get_omissions(assignment)


@pytest.mark.parametrize(
    "loader, expected",
    [
        ("unittest.defaultTestLoader.discover('tests')", ["area", "nested"]),
        ("unittest.TestLoader().discover('/autograder/source/tests', 'check*.py')", ["other"]),
        ("unittest.defaultTestLoader.discover(start_dir='.')", ["root"]),
        ("unittest.TestLoader().loadTestsFromName('tests.check_a.TestShapes')", ["other"]),
        ("unittest.TestLoader().loadTestsFromTestCase(TestShapes)", ["root"]),
    ],
)
def test_runner_selects_the_files(read, loader, expected):
    def rename(name):
        return TEST_FILE.replace("test_area", f"test_{name}")

    assignment = read(
        {
            "run_tests.py": "from test import TestShapes\n" + build_runner(loader=loader),
            "test.py": rename("root"),
            "tests/check_a.py": rename("other"),
            "tests/zone/__init__.py": "",
            "tests/zone/test_b.py": rename("nested"),
            "tests/no_package/test_c.py": rename("unreachable"),
        }
    )
    assert list(get_points(assignment)) == expected


def test_weights_follow_constants_aliases_and_inheritance(read):
    source = """\
import unittest
import gradescope_utils.autograder_utils.decorators as gs
from gradescope_utils.autograder_utils.decorators import weight as worth, partial_credit
import shapes, settings
from base import Mixin
TOTAL = 6

class TestAll(Mixin, unittest.TestCase):
    SHARE = TOTAL / 4
    @gs.weight(SHARE)
    def test_a(self): "é"
    @worth(
        settings.POINTS["b"]
    )
    @gs.number("1.10")
    def test_b(self): pass
    @worth(5)
    @partial_credit(10)
    @gs.number(1.9)
    def test_c(self, set_score): pass
    @worth(-1)
    def test_d(self): pass
    def test_e(self): pass
    @unittest.skip("later")
    @worth(9)
    def test_f(self): pass
    @worth(9)
    @gs.leaderboard("speed")
    def test_g(self, set_leaderboard_value): pass
"""
    mixin = TEST_FILE.replace("TestShapes(unittest.TestCase)", "Mixin")
    files = {"tests/test_shapes.py": source, "tests/base.py": mixin}
    assignment = read(files | {"settings.py": "POINTS = {'b': 3}\n"})
    points = {"c": 5, "b": 3, "a": 1.5, "area": 2, "d": 0, "e": 0, "g": 0}
    assert list(get_points(assignment).items()) == list(points.items())
    assert "partial_credit(out_of=5)" in assignment.files["solutions/tests/test_shapes.py"].decode()
    for text in ("Set the points of: test_d", "test_f is no part", "no leaderboard", "no weight"):
        assert text in get_omissions(assignment)
    for content in assignment.files.values():
        assert "gradescope_utils" not in ast.dump(ast.parse(content))


@pytest.mark.parametrize("encoding, newline", [("utf-8-sig", "\r\n"), ("latin-1", "\n")])
def test_encoding_and_line_endings_change_nothing(read, encoding, newline):
    source = build_test_file(TEST.replace("self):", 'self):\n        """Aire carrée"""'))
    source = "# coding: latin-1\n" * (encoding == "latin-1") + source
    files = {
        name: text.replace("\n", newline).encode(encoding)
        for name, text in build_autograder(source).items()
    }
    assignment = read(files | {"requirements.txt": "numpy\r\n".encode("utf-16")})
    assert [part.name for part in assignment.config.parts] == ["Aire carrée"]
    assert "Aire carrée" in ast.dump(ast.parse(assignment.files["solutions/tests/test_shapes.py"]))
    assert assignment.requirements == ["numpy"]


def test_runner_visibility_is_the_default_and_hides_names(read):
    visible = TEST.replace("test_area", "test_shown").replace("@", "@visibility('visible')\n    @")
    assignment = read(
        {
            "run_tests.py": build_runner("visibility='after_published'"),
            "tests/test_shapes.py": build_test_file(TEST + visible),
        }
    )
    parts = [(part.name, bool(part.tests)) for part in assignment.config.parts]
    assert parts == [("Hidden test 1", False), ("test_shown", True)]


@pytest.mark.parametrize(
    "header, files",
    [
        ("import shapes, lab_solution", {"lab_solution.py": "X = 1\n"}),
        ("import shapes, model", {"model.py": "def area(a, b):\n    return a * b\n"}),
        ("import shapes\n" + SOLUTION.replace("area", "compute"), {}),
        ("import shapes\ndef expected_area_ref(a, b):\n    return a * b", {}),
        ("import shapes\nopen('answer_key.txt')", {"answer_key.txt": "6"}),
    ],
)
def test_visible_test_that_holds_a_solution_is_hidden(read, header, files):
    files = files | {"tests/test_shapes.py": build_test_file(TEST, header)}
    assignment = read(files, {"shapes.py": SOLUTION})
    assert not assignment.config.parts[0].tests
    assert not assignment.config.test_files
    assert "These visible tests are hidden_tests" in get_omissions(assignment)


def test_data_is_public_only_if_a_visible_test_names_it(read):
    body = """
    def load(self, name):
        return open(f"cases/{name}.txt")
    @weight(1)
    def test_a(self): self.load("small")
    @weight(1)
    @visibility("hidden")
    def test_b(self): self.load("large")
    @weight(1)
    def test_c(self): [self.load(index) for index in range(9)]
"""
    data = dict.fromkeys(["cases/small.txt", "cases/large.txt", "words.csv", "notes.pdf"], "1")
    assignment = read(data | {"tests/test_shapes.py": build_test_file(body)})
    assert assignment.config.test_files == ["cases/small.txt"]
    assert assignment.config.hidden_test_files == ["cases/large.txt", "words.csv"]
    assert [part.id for part in assignment.config.parts if part.tests] == ["a"]
    assert "notes.pdf" in get_omissions(assignment)


def test_everything_without_an_equivalent_is_listed(read):
    dynamic = "\nraise KeyError('/autograder/submission_metadata.json')\n"
    dynamic += "TestShapes.test_z = weight(1)(glob('/autograder/submission/*'))\n"
    assignment = read(
        build_autograder(TEST_FILE + dynamic, f"git pull\n{COPY_ALL}\npython3 source/prepare.py")
        | {
            "prepare.py": "",
            "tests/test_old.py": "print 'a'\n",
            "run_tests.py": build_runner("post_processor=apply_penalty"),
            "setup.sh": "apt-get install -y python3 graphviz\npip3 install -U pip sympy==1.0\n",
        }
    )
    assert assignment.requirements == ["gradescope-utils>=0.3.1", "sympy==1.0"]
    for text in ("git pull", "prepare.py", "test_old.py", "apply_penalty", "install graphviz"):
        assert text in get_omissions(assignment)
    assert "importing it failed: KeyError" in get_omissions(assignment)
    assert "may list /autograder/submission" in get_omissions(assignment)
    assert "submission_metadata.json, which does not exist" in get_omissions(assignment)


@pytest.mark.parametrize(
    "files, solution, message",
    [
        ({"tests/test_shapes.py": "def test_a(): pass\n"}, None, "no unittest test with a @weight"),
        ({}, {"notes.txt": ""}, "--solution holds none of shapes.py"),
        ({}, {"a/shapes.py": "", "b/shapes.py": ""}, "Name only one"),
        (build_autograder(build_test_file(TEST, ""), COPY_ALL), None, "Cannot tell which"),
        (
            {"tests/test_shapes.py": None, "a/test_a.py": TEST_FILE, "b/test_b.py": TEST_FILE},
            None,
            "a and b each have tests",
        ),
    ],
)
def test_unusable_input_gets_a_clear_error(read, files, solution, message):
    with pytest.raises(InputError, match=message):
        read(files, solution)


def test_script_parsers_accept_any_text():
    generator = random.Random(0)
    tokens = ["cp", "cd", "find", "python3", "-m", "pip", "install", "apt-get", "-r", "a.py", "A=1"]
    tokens += [
        "$A",
        "$(",
        ")",
        "'",
        '"',
        "''",
        "\\",
        "\n",
        ";",
        "&&",
        "2>",
        "<<E",
        "{a,}",
        "#",
        "..",
    ]
    for _ in range(500):
        text = " ".join(generator.choices(tokens, k=generator.randint(0, 12)))
        script = parse_run_script(text)
        assert all(path.startswith("/") for copy in script.copies for path in copy), text
        assert all(parse_setup_script(text).requirements), text
