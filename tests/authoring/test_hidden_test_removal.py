"""Cutting hidden tests out of a file that also has public ones."""

import ast
from textwrap import dedent

import pytest

from grader.authoring.solutions import SolutionDirectory
from grader.authoring.testing.selection import FileTests
from grader.model.config import Config, PartConfig
from grader.util.errors import InputError
from support import run_grader, write_files


def select_tests(source, tests, hidden_tests):
    part = PartConfig("a", "A", 1, tests=tests, hidden_tests=hidden_tests)
    solutions = SolutionDirectory({"t.py": dedent(source).encode()}, [])
    return FileTests(solutions, Config("T", [part]))


def collect_public_source(source, tests, hidden_tests):
    return select_tests(source, tests, hidden_tests).collect_files(False)["t.py"].decode()


def test_removal_takes_what_only_hidden_tests_use_and_keeps_line_numbers():
    source = """\
        import unittest
        SHARED = "é"; SECRET_TABLE = {}
        SECRET_TABLE["key"] = "secret"

        def secret_helper():  # a secret comment
            return SECRET_TABLE

        class Both(unittest.TestCase):
            secret_limit = 3

            def setUp(self):
                self.value = SHARED

            @unittest.skipIf(False, "secret")
            def test_secret(self):
                assert secret_helper() and self.secret_limit and self.value

            def test_public(self):
                assert self.value

        class Secret(unittest.TestCase):
            "A secret docstring."
            def setUp(self): self.secret = SHARED
            def test_one(self): assert self.secret

        def test_unlisted_secret(): pass
        """
    public = collect_public_source(
        source, ["t.py::Both"], ["t.py::Both::test_secret", "t.py::Secret"]
    )
    assert "secret" not in public.lower()
    assert public.split("\n")[17:19] == dedent(source).split("\n")[17:19]
    namespace = {}
    exec(compile(ast.parse(public), "t.py", "exec"), namespace)
    assert namespace["Both"]("test_public").run().wasSuccessful()


def test_removal_takes_statements_that_only_fill_hidden_data():
    source = """\
        ROWS, SHARED = [], []
        TABLE = {}
        TABLE.update(key="secret")
        for index in range(3):
            if index:
                TABLE[index] = "secret"
        with open("secret.txt") as file:
            LINES = file.readlines()
        for index in range(3):
            SHARED.append(index)
        for index in range(2):
            ROWS.append(index)
            print("side effect")

        def test_public(): assert SHARED
        def test_private(): assert TABLE and LINES and SHARED and ROWS
        """
    public = collect_public_source(source, ["t.py::test_public"], ["t.py::test_private"])
    assert "secret" not in public
    assert "SHARED.append" in public and "side effect" in public


@pytest.mark.parametrize(
    ("statement", "is_exposing"),
    [
        ("for row in (1, 2): ROWS.append(row); print(row)", True),
        ("random.shuffle(ROWS)", True),
        ("fill_rows()", True),
        ("UNUSED = len(ROWS)", True),
        ("try: OTHER = ['secret']\nexcept OSError: pass", True),
        ("for row in (1, 2): ROWS.append(row); SHARED.append(row)", True),
        ("def count_rows(): return len(ROWS)", True),
        ("ROWS.append(3)", False),
        ("random.shuffle(SHARED)", False),
        ("for index in range(2): print(index)", False),
        ("try: from main import solve\nexcept ImportError: solve = None", False),
        ("if __name__ == '__main__': unittest.main()", False),
    ],
)
def test_statement_that_keeps_hidden_data_is_listed(statement, is_exposing):
    source = f"""\
ROWS = ["secret"]
SHARED = []
def fill_rows(): ROWS.append(1)
def test_public(): assert SHARED
def test_private(): assert [solve(index) for index in ROWS + OTHER + SHARED] and fill_rows
{statement}
"""
    tests = select_tests(source, ["t.py::test_public"], ["t.py::test_private"])
    locations = [message.partition(":")[0] for message in tests.list_exposing_statements()]
    assert locations == ["solutions/t.py, line 6"] * is_exposing
    assert (b"secret" in tests.collect_files(False)["t.py"]) == is_exposing


def test_exposing_statement_stops_build_and_release(tmp_path):
    config = "title: T\nhand_in: [main.py]\nparts: [{id: a, name: A, points: 1, "
    config += "tests: [t.py::test_public], hidden_tests: [t.py::test_private]}]"
    source = """\
        import main
        ROWS = [86420]
        print(ROWS)
        def test_public(): assert main.x == 1
        def test_private(): assert main.x not in ROWS
        def test_forgotten(): assert main.x
        """
    write_files(tmp_path, {"config.yaml": config, "solutions/t.py": dedent(source)})
    for command in ("build", "release"):
        output = run_grader(command, cwd=tmp_path, status=1).stdout
        assert "solutions/t.py, line 3: it uses ROWS" in output
        assert "never run:\n  t.py::test_forgotten\nThese" in output
    assert not [*tmp_path.rglob("key.json"), *tmp_path.rglob("*.zip")]


def test_hidden_test_that_shares_its_code_with_a_public_one_is_rejected():
    source = """\
        import pytest

        @pytest.mark.parametrize("n", [1, 2])
        def test_n(n): pass
        """
    with pytest.raises(InputError, match=r"students would get the code of the hidden test"):
        collect_public_source(source, ["t.py::test_n[1]"], ["t.py::test_n[2]"])
