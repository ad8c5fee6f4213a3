"""What stays outside the child, what runs whole, and what a forged reply earns."""

import ast
import textwrap
from unittest import mock

import msgspec
import numpy as np
import pandas as pd
import pytest

from assertion_support import get_failure, is_split, record_observations, run_split, run_whole
from grader.assertions.judging import compute_fitness, find_failure, find_opaque_ids
from grader.assertions.splitting import split_doctest, split_output_cell, split_source


def split_text(source, **options):
    return split_source(textwrap.dedent(source), "t", **{"external_names": (), **options})


class EqualsEverything:
    __eq__ = __le__ = __ge__ = __lt__ = __gt__ = __contains__ = lambda self, other: True
    __sub__ = __rsub__ = lambda self, other: 0
    __hash__ = None


@pytest.mark.parametrize(
    "source",
    [
        "assert x == 4217",
        "assert [x] == [4217]",
        "assert 4217 in x",
        "assert 4217 < x < 4218",
        "assert abs(x - 4217) < 1e-6",
        "assert x == y",
        "import unittest; case = unittest.TestCase(); case.assertEqual(x, 4217)",
    ],
)
@pytest.mark.parametrize("base", [object, int, list])
def test_object_that_equals_everything_earns_nothing(source, base):
    namespace = {"x": type("Cheat", (EqualsEverything, base), {})(), "y": 4217}
    assert run_whole(source, dict(namespace))
    assert not run_split(split_text(source), namespace)


def test_object_that_equals_everything_fails_a_doctest():
    assert not run_split(split_doctest(">>> x == 4217\nTrue\n", "t"), {"x": mock.ANY})


@pytest.mark.parametrize(
    "source",
    [
        "assert f(1) == 4217, 'should be 4217'",
        "assert np.allclose(\n    f(1),  # 4217\n    np.array([4217.0]),\n    atol=0.004217,\n)",
        "expected = [4217]\nresult = [f(1)]\nassert result == expected, f'not {expected}'",
        "bill = 4217\nassert str(bill) in str(f(1))",
        "e = 4217\nassert f(1) == e\ne = 2 * 4217\nassert f(2) == e",
        "tolerance = 4217e-9\nassert abs(f(1) - 4217) < tolerance",
        "for x, expected in [(1, 4217), (2, 4217 * 2)]:\n    assert f(x) == expected",
        "rows = [(1, 4217), (2, 4217 * 2)]\nfor x, e in rows:\n    assert f(x) == pytest.approx(e)",
        "def check():\n    expected = {'é': 4217}; assert {'é': f(1)} == expected\ncheck()",
    ],
)
def test_literals_stay_outside_the_child(source):
    split = split_text(source)
    assert "4217" not in split.source and split.source.count("\n") == source.count("\n")
    assert run_split(split, {"f": lambda x: 4217 * x, "np": np, "pytest": pytest})
    assert not run_split(split, {"f": lambda x: 4218 * x, "np": np, "pytest": pytest})
    assert find_failure(b"", split.assertions, split.required[""])


def test_each_row_of_a_parametrize_table_is_required():
    split = split_text("""
        import pytest
        SCALE = 4217
        @pytest.mark.parametrize("x, expected", [(1, 4217), (2, 8434)])
        def test_f(x, expected):
            assert f(x) == expected
            assert f(1) == SCALE
        """)
    assert "4217" not in split.source and "8434" not in split.source
    exec(split.source, namespace := {"f": lambda x: 4217 * x})
    rows = namespace["test_f"].pytestmark[0].args[1]
    for row_count, is_passed in ((1, False), (2, True)):
        calls = type(split)(f"for row in {rows[:row_count]}: test_f(*row)", {}, {})
        observations, _ = record_observations(calls, namespace)
        assert is_passed != bool(
            find_failure(observations, split.assertions, split.required["test_f"])
        )


@pytest.mark.parametrize(
    "source",
    [
        "e = []\ne.append(2)\nassert [x] == e",
        "e = [1]\nalias = e\nalias[0] = 2\nassert [x] == e",
        "e = 1\nif x:\n    e = 2\nassert x == e",
        "e = 1\nfor i in range(2):\n    assert x == e or i == 0\n    e = 2",
        "a = 1\nb = a + 1\nstr(b)\nassert x == b",
        "a = [1]\nb = a\nb[0] = 2\nassert [x] == b",
        "e = 1\ne += 1\nassert x == e",
        "e = 1\ndef change():\n    global e\n    e = 2\nchange()\nassert x == e",
        "e = 1\ntry:\n    e = 2\n    1 / 0\nexcept ZeroDivisionError:\n    assert x == e",
        "e = 1\ndef check():\n    assert x == e\ne = 2\ncheck()",
        "e = 2\nassert x == e\nassert [e for _ in 'a'] == [2]",
        "for e in [1, 2]:\n    assert x >= e\nassert x == e",
        "for e in [1, 2]:\n    assert x >= e\n    assert str(e) in '12'",
        "for e in [2, x + 0]:\n    assert 2 == e",
        "for e in [2, 3]:\n    assert x == e\n    break",
        "for a in [1, 2]:\n    for b in [2, 2.5]:\n        assert a <= x <= b",
        "try:\n    assert x != 2\nexcept AssertionError:\n    pass\nelse:\n    1 / 0",
        "def check():\n    assert x != 2\nwith pytest.raises(AssertionError):\n    check()",
        "def check():\n    assert x != 2\npytest.raises(AssertionError, check)",
        "def check():\n    if x == 2:\n        return\n    assert x == 5\ncheck()",
        "def check():\n    yield\n    assert x == 5\ncheck()\nassert x == 2",
        "items = [x, 5]\nassert items.pop(0) == 2 or items.pop(0) == 2\nassert items == [5]",
        "assert x == 2 or undefined == 1",
        "assert x == 2, undefined",
        "assert (y := x) == 2\nassert y == 2",
        "def abs(value):\n    return -value\nassert abs(x - 1) == -1",
    ],
)
def test_variables_and_control_flow_keep_the_original_result(source):
    split = split_text(source)
    results = [run_whole(source, {"x": x, "pytest": pytest}) for x in (0, 2)]
    assert results == [False, True]
    assert results == [run_split(split, {"x": x, "pytest": pytest}) for x in (0, 2)]


def test_variable_that_other_cells_may_use_is_kept():
    split = split_source("count = 0\nincrement()\nassert count == limit", "t")
    namespace = {"limit": 1}
    namespace["increment"] = lambda: namespace.update(count=1)
    assert is_split(split) and run_split(split, namespace)


@pytest.mark.parametrize(
    "source",
    [
        "assert isinstance(x, int)",
        "assert type(x) == int",
        "assert x is y",
        "self.assertRegex(x, '(a+)+b')",
        "assert x == 1\ndef test_a(): pass",
        "@unittest.expectedFailure\ndef test_a():\n    assert x == 1",
        "@pytest.mark.xfail\ndef test_a():\n    assert x == 1",
        "class T:\n    def setUpClass(cls):\n        assert x == 1",
        "def fake(x):\n    assert x == 1\nrun(fake)",
    ],
)
def test_unsplittable_assertion_is_listed_and_unchanged(source):
    split = split_text(source)
    assert split.source == source
    assert [bool(item.whole_reason) for item in split.assertions.values()] == [True]


def test_without_a_reference_only_comparisons_with_literals_are_split():
    source = "assert x == 1\nassert 'a' in out.getvalue()\nassert x == y\nassert 1 in tree"
    assertions = split_text(source, has_reference=False).assertions.values()
    assert [bool(item.whole_reason) for item in assertions] == [False, False, True, True]


@pytest.mark.parametrize(
    ("source", "namespace"),
    [
        ("assert x == y", {"x": 1, "y": mock.ANY}),
        ("assert x != 1", {"x": object()}),
        ("assert isclose(x, 1.000001)", {"x": 1, "isclose": np.isclose}),
        ("assert x in [y, x]", {"x": (array := np.arange(2)), "y": array}),
        ("assert (x == 0).all()", {"x": np.zeros(10**6)}),
        ("for i in range(20_000):\n    assert i >= 0", {}),
    ],
    ids=["mock.ANY", "object", "another function", "identity", "large", "frequent"],
)
def test_reference_run_decides_what_runs_whole(source, namespace):
    split = split_text(source + "\nassert len('a') == 1")
    observations, _ = record_observations(split, dict(namespace))
    whole_ids = find_opaque_ids(observations, split.assertions)
    assert next(iter(split.assertions)) in whole_ids
    split = split_text(source, whole_ids=whole_ids)
    assert not is_split(split) and run_split(split, namespace)


def test_authors_code_is_never_evaluated_in_the_grader(tmp_path):
    path = tmp_path / "written"
    sources = [f"open({str(path)!r}, 'w')", f"np.save({str(path)!r}, 1)", "9 ** 9 ** 9 ** 9"]
    sources += ["[0] * 10**12", "np.zeros((10**6, 10**6))", "list(range(10**12))", "().__class__"]
    for source in sources:
        split = split_text(f"assert x == {source}")
        assert [item.expression for item in split.assertions.values()] == ["_0 == _1"]
        assert ast.unparse(ast.parse(source)) in split.source
    # Nor does an edited key make it run.
    observations, _ = record_observations(split, {"x": 1})
    edited = {
        id: msgspec.structs.replace(item, expression=f"builtins.{sources[0]}")
        for id, item in split.assertions.items()
    }
    assert find_failure(observations, edited, []) and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("source", "value", "expected"),
    [
        ("assert x == {'w': [1, 2]}", {"w": [1, 3]}, ("2", "3", "['w'][1]")),
        ("assert 5 == x", 4, ("5", "4", "")),
        ("assert x == 0.3", 0.1 + 0.2, ("0.29999999999999999", "0.30000000000000004", "")),
        ("assert x is not None and 0 < x < 1", 2, ("less than 1", "2", "")),
        ("assert not x in (1, 2)", 2, ("not a value in (1, 2)", "2", "")),
        ("assert x == 1 or x == 2", 3, ("1 or 2", "3", "")),
        ("assert abs(x - 3.5) < 0.1", 3, ("3.5", "3", "")),
        ("assert np.allclose(x, [[1, 2]])", np.array([[1 + 1e-9, 3]]), ("2", "3", "[0, 1]")),
        ("assert (x == [1, 2]).all()", pd.Series([1, 4]), ("2", "4", ".iloc[1]")),
        ("assert x == [1, 2]", (1, 2), ("[1, 2]", "(1, 2)", "")),
        ("assert x == [1]", iter([1]), ("[1]", "an object of type list_iterator", "")),
        ("assert x == 1", mock.ANY, ("", "an object that equals everything", "")),
    ],
)
def test_failure_has_the_values_and_the_path(source, value, expected):
    failure = get_failure(source, x=value, np=np)
    assert (failure.expected, failure.actual, failure.path) == expected


def test_failure_has_the_authors_message():
    source = "for n, e in [(1, 1), (3, 9)]:\n    y = int(n)\n"
    source += "    assert y == e, f'{{f}}({n}) = {e}, not {y}'"
    assert get_failure(source).message == "{f}(3) = 9, not 3"


@pytest.mark.parametrize(
    ("value", "output"),
    [
        (np.True_, "True"),
        (True, "np.True_"),
        ((np.int64(3), np.float64(0.5)), "(3, 0.5)"),
        ([np.str_("a"), np.complex128(1 + 2j)], "['a', (1+2j)]"),
    ],
)
def test_numpy_scalar_reprs_match_plain_ones(value, output):
    split = split_output_cell("y = x\ny", output, "t")
    assert output not in split.source
    assert run_split(split, {"x": value}) and not run_split(split, {"x": np.float64(7)})


def test_only_the_last_statement_of_an_output_cell_may_have_output():
    split = split_output_cell("f()\nprint(1)", "1", "t")
    assert run_split(split, {"f": lambda: None})
    failure = get_failure(split, f=lambda: 2)
    assert (failure.expected, failure.actual) == ("no output", "2")


def test_fitness_is_the_fraction_of_assertions_that_pass():
    split = split_text("for n, e in [(1, 1), (2, 4), (0, 0), (3, 9)]:\n    assert f(n) == e")
    functions = [lambda n: 1 / 0, lambda n: n, lambda n: n * n * (n != 1), lambda n: n * n]
    fitnesses = [
        compute_fitness(
            record_observations(split, {"f": f})[0], split.assertions, split.required[""]
        )
        for f in functions
    ]
    assert fitnesses == [0, 0.5, 0.75, 1]
