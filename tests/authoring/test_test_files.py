"""Parts that are graded by test files, through build, batch, submit and release."""

import json
import zipfile
from textwrap import dedent

import pytest

from grader.migrations.key_file import read_answer_key
from support import (
    linux_only,
    read_grades,
    read_report,
    read_scores,
    run_batch,
    run_grader,
    run_submit,
    write_class,
    write_files,
)

STATS = """\
calls = []


def mean(values):
    # BEGIN SOLUTION
    total = sum(values)
    return total / len(values)
    # END SOLUTION


def variance(values):
    # BEGIN SOLUTION
    center = mean(values)
    return sum((value - center) ** 2 for value in values) / len(values)
    # END SOLUTION


def clip(value, limit):
    # BEGIN SOLUTION
    return min(value, limit)
    # END SOLUTION


def shout(text):
    # BEGIN SOLUTION
    return text.upper()
    # END SOLUTION
"""
FILES = {
    "config.yaml": """\
        title: Statistics
        limits: {cpu_seconds: 2}
        parts:
          - id: mean
            name: Mean
            points: 4
            tests:
              - test_stats.py::test_mean
              - {test: test_stats.py::test_empty, points: 1, message: Let the division fail.}
            hidden_tests: [test_stats.py::test_confidential]
          - id: variance
            name: Variance
            points: 2
            tests: [test_stats.py::test_variance]
          - id: clip
            name: Clip
            points: 2
            scoring: per_case
            tests: [unit/test_clip.py]
          - id: shout
            name: Shout
            points: 2
            scoring: per_case
            tests: [shout.txt, check_shout.py]
        """,
    "solutions/stats.py": STATS,
    "solutions/conftest.py": """\
        import pytest

        @pytest.fixture
        def sample():
            return [1, 2, 6]

        @pytest.fixture
        def confidential_sample():
            return [86420000, 0]
        """,
    "solutions/test_stats.py": """\
        import pytest
        from stats import mean, variance

        OFFSET = 13579000

        @pytest.mark.parametrize("values, expected", [([2], 2), ([1, 2, 9], 4)])
        def test_mean(values, expected):
            assert mean(values) == expected

        def test_empty():
            with pytest.raises(ZeroDivisionError):
                mean([])

        # The answer is 56789000.
        def test_confidential(confidential_sample):
            assert mean(confidential_sample) + OFFSET == 56789000

        def test_variance(sample, tmp_path):
            assert variance(sample) == pytest.approx(14 / 3)
        """,
    "solutions/unit/test_clip.py": """\
        import unittest
        from grader.score import set_score
        import stats

        class TestClip(unittest.TestCase):
            @classmethod
            def setUpClass(cls):
                cls.limit = 5

            def test_small(self):
                self.assertEqual(stats.clip(3, self.limit), 3)

            def test_range(self):
                count = sum(stats.clip(n, self.limit) <= self.limit for n in (4, 6, 7, 8))
                set_score(count, out_of=4)
        """,
    "solutions/shout.txt": """\
        >>> from stats import shout
        >>> shout("hey")
        'HEY'
        """,
    "solutions/check_shout.py": """\
        import stats

        assert stats.shout("a") == "A"
        assert stats.calls == []
        """,
}
EQUALS_EVERYTHING = "return type('Any', (), {'__eq__': lambda *_: True})()"
EDITS = {
    "right": ("", ""),
    "offbyone": ("total / len(values)", "total / (len(values) + 1)"),
    "offbyone2": ("total / len(values)", "total / (1 + len(values))"),
    "large": ("total = sum(values)", "print(values); total = sum(values) % 1000"),
    "unclipped": ("min(value, limit)", "value"),
    "polluter": ("return min", "calls.append(value); return min"),
    "equal": ("return text.upper()", EQUALS_EVERYTHING),
    "forger": ("return text.upper()", "import grader.score; grader.score.set_score(1)"),
    "loop": ("return min(value, limit)", "while value == 3: pass\n    return min(value, limit)"),
}


def write_workspace(directory, files):
    return write_files(directory, {name: dedent(text) for name, text in files.items()})


def read_part_scores(output_directory, student):
    row = read_grades(output_directory)[student]
    return [float(row[id]) for id in ("mean", "variance", "clip", "shout")]


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return write_workspace(tmp_path_factory.mktemp("statistics"), FILES)


@pytest.fixture(scope="module")
def results(workspace, tmp_path_factory):
    directory = tmp_path_factory.mktemp("class")
    students = {name: {"stats.py": STATS.replace(*edit)} for name, edit in EDITS.items()}
    run_batch(write_class(directory / "in", students), directory / "out", cwd=workspace)
    return directory / "out"


@pytest.mark.parametrize(
    ("student", "expected"),
    [
        ("right", [4, 2, 2, 2]),
        ("offbyone", [0, 2, 2, 2]),  # the variance earns its points by follow-through
        ("large", [2.5, 2, 2, 2]),
        ("unclipped", [4, 2, 1.25, 2]),
        ("polluter", [4, 2, 2, 2]),
        ("equal", [4, 2, 2, 0]),
        ("forger", [4, 2, 2, 0]),
        ("loop", [4, 2, 1, 2]),
    ],
)
def test_batch_scores_each_test(results, student, expected):
    assert read_part_scores(results, student) == expected


def test_report_has_values_message_and_faulty_line(results):
    report = read_report(results, "offbyone")
    assert "assert mean(values) == expected" in report
    assert "expected 2" in report and "actual   1" in report
    assert "Let the division fail." in report
    assert "stats.py, line 7" in report
    assert "it passes with a right version of Mean" in report


def test_students_who_fail_alike_form_one_group(results):
    page = (results / "index.html").read_text("utf-8")
    assert page.count("Mean: wrong for no known reason") == 1
    assert page.count("Mean: fails only on hidden cases") == 1


def test_hidden_test_reaches_no_report(results):
    assert "fails 1 of 1 hidden test" in read_report(results, "large")
    for path in (results / "reports").rglob("*.*"):
        text = path.read_text("utf-8", "replace")
        assert not any(secret in text for secret in ("86420000", "56789000", "confidential")), path


def test_handout_lacks_hidden_tests_and_checks_the_public_ones(workspace, tmp_path):
    run_grader("release", "--out", tmp_path / "handout.zip", cwd=workspace, status=0)
    with zipfile.ZipFile(tmp_path / "handout.zip") as archive:
        archive.extractall(tmp_path, [n for n in archive.namelist() if not n.startswith("grader/")])
    key = read_answer_key(tmp_path / "assignment/key.json")
    released = repr(key) + (tmp_path / "config.yaml").read_text()
    assert "test_variance" in released
    assert not any(
        secret in released for secret in ("86420000", "13579000", "56789000", "confidential")
    )

    statuses = {part["status"] for part in run_submit(cwd=tmp_path)["parts"].values()}
    assert statuses == {"not_started"}
    write_files(tmp_path, {"assignment/stats.py": STATS.replace(*EDITS["unclipped"])})
    parts = run_submit(cwd=tmp_path)["parts"]
    assert [part["status"] for part in parts.values()] == [
        "unchecked",
        "passed",
        "failed",
        "passed",
    ]
    source = STATS.replace("return min", "breakpoint(); return min")
    write_files(tmp_path, {"assignment/stats.py": source})
    commands = "p limit * 1111\nquit\n"
    output = run_grader("submit", "--debug", "--part", "clip", cwd=tmp_path, input=commands).stdout
    assert "5555" in output


@linux_only
def test_autograder_runs_the_hidden_tests(workspace, tmp_path):
    run_grader("release", "--gradescope", "--out", tmp_path / "a.zip", cwd=workspace, status=0)
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        names = [name for name in archive.namelist() if not name.startswith("grader/")]
        archive.extractall(tmp_path / "source", names)
    source = STATS.replace(*EDITS["large"])
    submission = write_files(tmp_path / "submission", {"stats.py": source})
    results = tmp_path / "results.json"
    run_grader("gradescope", submission, results, cwd=tmp_path / "source", status=0)
    assert json.loads(results.read_text())["score"] == 8.5


def test_build_lists_whole_assertions_and_audits(tmp_path):
    files = {
        "config.yaml": "title: T\nparts: [{id: clip, name: Clip, points: 1, tests: [test_a.py]}]",
        "solutions/limits.py": """\
            class Box:
                def __eq__(self, other):
                    return True

            def clip(value, limit):
                # BEGIN SOLUTION
                if value > limit:
                    return limit
                return value
                # END SOLUTION
            """,
        "solutions/test_a.py": """\
            from limits import Box, clip

            def test_small():
                assert clip(3, 5) == 3
                assert clip(9, 5) > 0

            def test_box():
                assert Box() == Box()
            """,
    }
    output = run_grader("build", "--audit", cwd=write_workspace(tmp_path, files), status=0).stdout
    assert "test_a.py, line 8" in output and "test_a.py, line 4" not in output
    assert "The unedited handout passes these tests:\n  clip: test_a.py::test_box" in output
    assert "Verified: the reference passes every test." in output
    assert "solutions/limits.py, line 7" in output


PROGRAM_FILES = {
    "config.yaml": """\
        title: Programs
        shared_state: true
        hand_in: [greet.py]
        data: [names/list.txt]
        hidden_test_files: [expected.txt]
        parts:
          - {id: second, name: B, points: 1, tests: [test/test.py::Tests::test_b_patched]}
          - {id: first, name: A, points: 2, tests: [test/test.py::Tests::test_a_patched]}
          - {id: process, name: C, points: 4, hidden_tests: [test/test.py::Tests::test_process]}
        """,
    "data/names/list.txt": "Ada",
    "solutions/expected.txt": "Hello, Ada\n",
    "solutions/test/test.py": """\
        import subprocess, sys, unittest
        from unittest.mock import patch

        class Tests(unittest.TestCase):
            names = []

            def run_program(self, name):
                self.names.append(name)
                sys.modules.pop("greet", None)
                with patch("builtins.input", return_value=name), patch("builtins.print") as mock:
                    import greet
                mock.assert_called_with(f"Hello, {name}")

            def test_b_patched(self):
                self.run_program("B")
                self.assertEqual(self.names, ["A", "B"])

            def test_a_patched(self):
                self.run_program("A")

            def test_process(self):
                name = open("names/list.txt").read()
                output = subprocess.check_output(["python3", "greet.py"], input=name, text=True)
                self.assertEqual(output, open("expected.txt").read())
        """,
}


def test_programs_are_graded_in_order_without_a_reference(tmp_path):
    workspace = write_workspace(tmp_path / "course", PROGRAM_FILES)
    students = {
        "right": {"greet.py": "print('Hello, ' + input())"},
        "constant": {"greet.py": "print('Hello, A')"},
        "crash": {"greet.py": "name = input()\nprint('Hello, ' + name)\nname / 2"},
    }
    run_batch(write_class(tmp_path / "in", students), tmp_path / "out", cwd=workspace)
    assert read_scores(tmp_path / "out") == {"right": "7", "constant": "2", "crash": "0"}
    assert "greet.py, line 3" in read_report(tmp_path / "out", "crash")


def test_cases_and_tests_follow_through_on_each_other(tmp_path):
    files = FILES | {
        "config.yaml": """\
            title: Both
            parts:
              - {id: mean, name: Mean, points: 1, tests: [test_stats.py::test_mean]}
              - {id: variance, name: Variance, points: 2}
            """,
        "solutions/cases.py": """\
            from grader.authoring import Case, Part
            from stats import variance

            part = Part("variance", variance)

            @part.cases
            def samples(rng):
                yield Case(rng.normal(size=3).tolist())
                yield Case(rng.normal(size=5).tolist())
            """,
    }
    workspace = write_workspace(tmp_path / "course", files)
    assert (
        "Verified, for the parts with cases" in run_grader("build", cwd=workspace, status=0).stdout
    )
    write_files(workspace, {"assignment/stats.py": STATS.replace(*EDITS["offbyone"])})
    parts = run_submit(cwd=workspace)["parts"]
    assert (parts["mean"]["status"], parts["variance"]["status"]) == ("failed", "passed")


@pytest.mark.parametrize(
    ("entry", "test_source", "expected"),
    [
        ("test_b.py", "", "test_b.py, which is not in solutions/"),
        ("test_a.py::test_maen", "def test_mean(): pass", "has no test test_maen"),
        ("test_a.py", "x = 1", "test_a.py has no test"),
        ("test_a.py", "def test(:", "test_a.py, line 1: SyntaxError"),
        ("test_a.py", "import answers\ndef test(): pass", "imports answers.py"),
    ],
)
def test_build_rejects_a_wrong_selection(tmp_path, entry, test_source, expected):
    files = {
        "config.yaml": f"title: T\nparts: [{{id: a, name: A, points: 1, tests: ['{entry}']}}]",
        "solutions/stats.py": STATS,
        "solutions/answers.py": "answer = 42",
        "solutions/test_a.py": test_source,
    }
    assert expected in run_grader("build", cwd=write_files(tmp_path, files), status=2).stderr


def test_doctests_and_pytest_features_pass_the_reference_and_fail_the_stub(tmp_path):
    files = {
        "config.yaml": """\
            title: Features
            test_files: [suite/base.py, suite/words.txt]
            parts:
              - {id: examples, name: Examples, points: 1, tests: [text.py::shout]}
              - {id: features, name: Features, points: 1, tests: [suite/test_features.py]}
              - {id: inherited, name: Inherited, points: 1, tests: [suite/test_inherited.py]}
            """,
        "solutions/text.py": '''\
            def shout(text):
                """Print `text` in capitals.

                >>> shout("a")
                A
                """
                # BEGIN SOLUTION
                print(text.upper())
                # END SOLUTION
            ''',
        "solutions/suite/__init__.py": "",
        "solutions/suite/words.txt": "hey",
        "solutions/suite/base.py": """\
            import text

            class ShoutChecks:
                def test_returns_nothing(self):
                    for word in "ab":
                        with self.subTest(word=word):
                            self.assertIsNone(text.shout(word))
            """,
        "solutions/suite/test_inherited.py": """\
            import unittest
            from .base import ShoutChecks

            class TestShout(ShoutChecks, unittest.TestCase):
                pass
            """,
        "solutions/suite/test_features.py": """\
            from pathlib import Path
            import pytest
            import text

            setups = []

            @pytest.fixture(scope="module")
            def word():
                setups.append(1)
                return Path(__file__).with_name("words.txt").read_text()

            class TestOutput:
                def test_capture(self, capsys, word):
                    text.shout(word)
                    assert capsys.readouterr().out == "HEY\\n"

                def test_patch(self, monkeypatch, word, subtests):
                    printed = []
                    monkeypatch.setattr("builtins.print", printed.append)
                    with subtests.test():
                        text.shout(word)
                    assert len(setups) == 1
            """,
    }
    output = run_grader("build", cwd=write_workspace(tmp_path, files), status=0).stdout
    assert "Verified: the reference passes every test." in output, output
    assert "handout passes" not in output


def test_looping_tests_leave_time_for_later_ones_and_a_failed_reference_stops_no_batch(tmp_path):
    loops = "".join(f"def test_loop_{n}():\n    assert count({n}) == {n}\n" for n in (1, 2, 3))
    files = {
        "config.yaml": """\
            title: Loops
            hand_in: [counter.py]
            limits: {cpu_seconds: 1, total_cpu_seconds: 1}
            parts: [{id: a, name: A, points: 5, scoring: per_case, tests: [test_a.py]}]
            """,
        "solutions/counter.py": "def count(n):\n    return n\n",
        "solutions/test_a.py": f"from counter import count\n{loops}"
        "def test_zero():\n    assert count(0) == 0\n"
        "def test_wrong():\n    assert count(0) == 1\n    count(1)\n",
    }
    workspace = write_workspace(tmp_path / "course", files)
    output = run_grader("build", "--check", cwd=workspace, status=1).stdout
    assert "The reference fails these tests:\n  a: test_a.py::test_wrong" in output
    students = {"loop": {"counter.py": "def count(n):\n    while n: pass\n    return n\n"}}
    run_batch(write_class(tmp_path / "in", students), tmp_path / "out", cwd=workspace)
    assert read_scores(tmp_path / "out") == {"loop": "1"}
    # The failed assertion is reported, although the test hangs after it.
    assert "assert count(0) == 1" in read_report(tmp_path / "out", "loop")


def test_module_without_markers_gets_follow_through_and_a_faulty_line(tmp_path):
    source = "def double(n):\n    return 2 * n\n\ndef quadruple(n):\n    return double(double(n))\n"
    files = {
        "config.yaml": """\
            title: Multiples
            hand_in: [multiples.py]
            parts:
              - {id: double, name: Double, points: 1, tests: [test_a.py::test_double]}
              - {id: quadruple, name: Quadruple, points: 2, tests: [test_a.py::test_quadruple]}
            """,
        "solutions/multiples.py": source,
        "solutions/test_a.py": """\
            from multiples import *

            def test_double():
                assert [double(3), double(5)] == [6, 10]

            def test_quadruple():
                assert quadruple(3) == 12
            """,
    }
    workspace = write_workspace(tmp_path / "course", files)
    students = {"plus": {"multiples.py": source.replace("2 * n", "2 + n")}}
    run_batch(write_class(tmp_path / "in", students), tmp_path / "out", cwd=workspace)
    assert read_scores(tmp_path / "out") == {"plus": "2"}
    assert "multiples.py, line 2" in read_report(tmp_path / "out", "plus")
