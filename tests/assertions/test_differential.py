"""A split assertion has the result of the original, which runs whole as the oracle."""

import doctest
import os
import random
import warnings

import pytest

from assertion_support import is_split, run_split, run_whole
from grader.assertions.splitting import split_doctest, split_source

SAMPLE_COUNT = int(os.environ.get("DIFFERENTIAL_SAMPLES", 90))  # for each assertion
PRELUDE = """
import array, dataclasses, datetime, enum, math, unittest
from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
import numpy as np, pandas as pd, pytest

self = unittest.TestCase()
assert_equal, assert_almost_equal = self.assertEqual, self.assertAlmostEqual
Pair = namedtuple("Pair", "x y")
Level = enum.IntEnum("Level", "LOW HIGH")
Color = enum.Enum("Color", "RED BLUE")
Point = dataclasses.make_dataclass("Point", ["x"])
class Text(str): pass
class Stack(list): pass
class Row(Sequence):
    def __init__(self, items): self.items = items
    def __len__(self): return len(self.items)
    def __getitem__(self, index): return self.items[index]
"""
# Within a group, values are often equal or nearly so.
GROUPS = [
    "1 | 1.0 | True | 1 + 1e-9 | 1.004 | 2 | -1 | 1 + 0j | np.int64(1) | np.float32(1) | np.True_"
    " | Fraction(1) | Decimal('1') | Level.LOW | np.array(1) | np.array([1]) | [1] | '1' | 10**30",
    "0 | 0.0 | -0.0 | 1e-9 | False | None | '' | [] | () | {} | set() | np.array([]) | deque()"
    " | range(0) | b'' | np.False_ | Color.RED | Point(0) | object()",
    "np.nan | math.nan | float('nan') | np.float64('nan') | [np.nan] | [math.nan] | math.inf"
    " | [float('nan')] | np.array([np.nan]) | pd.NA | pd.NaT | -math.inf | pd.Series([np.nan])",
    "[1, 2] | (1, 2) | [2, 1] | [1.0, 2.0000001] | {1, 2} | frozenset({1, 2}) | range(1, 3) | 1"
    " | deque([1, 2]) | {1: 0, 2: 0}.keys() | {'a': 1, 'b': 2}.values() | (n for n in (1, 2))"
    " | iter([1, 2]) | Pair(1, 2) | Stack([1, 2]) | Row([1, 2]) | np.array([1, 2]) | [[1], [2]]"
    " | np.array([[1, 2]]) | np.array([[1], [2]]) | pd.Series([1, 2]) | pd.Index([1, 2])"
    " | np.array([1, 2], object) | [1, 2, 2] | np.array([1.0, 2.001]) | bytearray([1, 2])",
    "{'a': 1, 'b': 2} | {'b': 2, 'a': 1} | {'a': 1.0000001, 'b': 2} | {'a': 1} | 'a' | ('a', 1)"
    " | Counter('abb') | Counter(a=1, b=2, c=0) | OrderedDict(a=1, b=2) | OrderedDict(b=2, a=1)"
    " | defaultdict(int, a=1, b=2) | {'a': 1, 'b': 2}.items() | {('a', 1), ('b', 2)}"
    " | [('a', 1), ('b', 2)] | pd.Series({'a': 1, 'b': 2}) | [{'a': [1]}] | [{'a': (1,)}]",
    "'ab' | 'a' | 'AB' | 'é' | b'ab' | Text('ab') | np.str_('ab') | ['a', 'b'] | ['ab']"
    " | np.array(['a', 'b']) | pd.Series(['a', 'b']) | pd.Categorical(['a', 'b']) | Point('ab')",
    "pd.DataFrame({'x': [1, 2]}) | pd.DataFrame({'x': [1.0, 2.0]}) | pd.DataFrame({'y': [1, 2]})"
    " | pd.DataFrame({'x': [1, 2]}, index=[1, 0]) | pd.DataFrame({'x': [1.0, 2.000001]}) | 'x'"
    " | pd.DataFrame({'x': [1, 2]}, dtype='Int64') | pd.Series([1, 2]) | pd.Series([1.0, 2.0])"
    " | pd.Series([1, 2], name='x') | pd.Series([1, 2], index=[1, 0]) | pd.RangeIndex(2)"
    " | pd.Index([0, 1]) | pd.Series([1, 2], dtype='category')",
    "datetime.date(2020, 1, 2) | datetime.datetime(2020, 1, 2) | pd.Timestamp('2020-01-02')"
    " | np.datetime64('2020-01-02') | pd.Timestamp('2020-01-02', tz='UTC') | '2020-01-02'"
    " | datetime.timedelta(1) | pd.Timedelta(days=1)",
]
GROUPS = [group.split(" | ") for group in GROUPS]
CONDITIONS = [
    *(f"A {operator} B" for operator in ("==", "!=", "<", "<=", ">", ">=", "in", "not in")),
    "not A == B",
    "bool(A == B)",
    "0 <= A <= B",
    "A is None",
    "A is not None and A == B",
    "A is True or A == 1",
    "not (A == 0 or A == B)",
    "abs(A - B) < 0.01",
    "abs(A - B) / 2 <= 1e-6",
    "np.abs(A - B).max() < 0.01",
    "np.linalg.norm(A - B) < 0.01",
    "round(A - B, 2) == 0",
    "(A == B).all()",
    "(A != B).any()",
    "(A == B).all().all()",
    "np.all(A == B)",
    "all(A == B)",
    "math.isclose(A, B, rel_tol=1e-3)",
    "np.isclose(A, B)",
    "np.isclose(A, B, atol=0.01).all()",
    "np.allclose(A, B, equal_nan=True)",
    "not np.allclose(A, B)",
    "np.array_equal(A, B)",
    "A == pytest.approx(B)",
    "pytest.approx(A, abs=0.01) != B",
]
UNITTEST_METHODS = (
    "Equal NotEqual Less GreaterEqual In NotIn AlmostEqual NotAlmostEqual CountEqual ListEqual "
    "TupleEqual DictEqual SetEqual SequenceEqual MultiLineEqual"
)
NUMPY_FUNCTIONS = "allclose array_equal array_almost_equal array_less almost_equal equal"
ASSERTIONS = [
    *(f"assert {condition}" for condition in CONDITIONS),
    *(f"self.assert{name}(A, B)" for name in UNITTEST_METHODS.split()),
    "self.assertAlmostEqual(A, B, 2, 'message')",
    "self.assertAlmostEqual(A, B, delta=0.01)",
    "self.assertIsNone(A)",
    "self.assertTrue(A == B)",
    "self.assertFalse(A in B, msg='message')",
    "assert_equal(A, B)",
    "assert_almost_equal(A, B, places=2)",
    *(f"np.testing.assert_{name}(A, B)" for name in NUMPY_FUNCTIONS.split()),
    "np.testing.assert_allclose(A, B, 1e-2, err_msg='message')",
    *(f"pd.testing.assert_{name}_equal(A, B)" for name in ("frame", "series", "index")),
    "pd.testing.assert_frame_equal(A, B, check_dtype=False, check_like=True)",
]


@pytest.fixture(scope="module")
def prelude():
    exec(PRELUDE, namespace := {})
    return namespace


def draw_samples(template):
    """Yield `template` with literals or variables, and the code that binds the variables."""
    generator = random.Random(template)
    for _ in range(SAMPLE_COUNT):
        group = generator.choice(GROUPS[6:7] * 8 * ("pd." in template) + GROUPS)
        first = generator.choice(group)
        second = generator.choice([[first], group, group, generator.choice(GROUPS)][_ % 4])
        forms = generator.choice([("a", "b"), ("a", f"({second})"), (f"({first})", "b")])
        if "B" not in template or template.count("A") > 1:
            forms = "a", forms[1]
        source = template.replace("(A", "(\0").replace("A ", "\0 ").replace(" B", " \1")
        source = source.replace("(B", "(\1").replace("\0", forms[0]).replace("\1", forms[1])
        yield source, f"a = {first}; b = {second}"


def bind_values(prelude, bindings):
    exec(bindings, namespace := dict(prelude))
    return namespace


@pytest.mark.parametrize("template", ASSERTIONS)
def test_split_assertion_has_the_original_result(template, prelude):
    differences = []
    for source, bindings in draw_samples(template):
        with warnings.catch_warnings(action="ignore"):
            split = split_source(source, "t")
        assert is_split(split), source
        expected = run_whole(source, bind_values(prelude, bindings))
        if run_split(split, bind_values(prelude, bindings)) != expected:
            differences.append(f"{bindings}; {source}  # originally {expected}")
    assert not differences, "\n".join(differences)


def run_doctest(text, namespace):
    test = doctest.DocTestParser().get_doctest(text, namespace, "t", None, 0)
    with warnings.catch_warnings(action="ignore"):
        return not doctest.DocTestRunner(verbose=False).run(test, out=lambda _: None).failed


@pytest.mark.parametrize("output", ["True", "False"])
def test_split_doctest_of_a_condition_has_the_original_result(output, prelude):
    differences = []
    for template in CONDITIONS:
        for source, bindings in list(draw_samples(template))[: SAMPLE_COUNT // 6]:
            expected = any(
                run_doctest(f">>> {source}\n{text}\n", bind_values(prelude, bindings))
                for text in (output, f"np.{output}_")
            )
            with warnings.catch_warnings(action="ignore"):
                split = split_doctest(f">>> {source}\n{output}\n", "t")
            if run_split(split, bind_values(prelude, bindings)) != expected:
                differences.append(f"{bindings}; {source}  # originally {expected}")
    assert not differences, "\n".join(differences)


@pytest.mark.parametrize(
    "text",
    [
        ">>> a\n1\n",
        ">>> a\n",
        ">>> print(a); a\n1\n1\n",
        ">>> for _ in range(2):\n...     a\n1\n1\n",
        ">>> a\n1\n>>> _ == 1\nTrue\n",
        ">>> print(a, end='\\n\\n')\n1\n<BLANKLINE>\n",
        ">>> [a,   a]  # doctest: +ELLIPSIS\n[1...]\n",
        ">>> [a, a]  # doctest: +NORMALIZE_WHITESPACE\n[1,\n   1]\n",
        ">>> a  # doctest: +SKIP\n5\n>>> assert a == 1\n",
        ">>> 1 / (a - 1)\nTraceback (most recent call last):\nZeroDivisionError: division by zero",
        ">>> int(a)  # doctest: +IGNORE_EXCEPTION_DETAIL\n"
        "Traceback (most recent call last):\nbuiltins.ValueError: other text",
        ">>> assert a == 1\nTraceback (most recent call last):\nAssertionError",
        ">>> a +\nTraceback (most recent call last):\nSyntaxError: invalid syntax\n>>> a\n1",
    ],
)
def test_split_doctest_has_the_original_result(text):
    results = set()
    for value in (1, True, 1.0, 2, "x", None, [1], 12):
        results.add(expected := run_doctest(text, {"a": value}))
        assert run_split(split_doctest(text, "t"), {"a": value}) == expected, value
    assert results == {True, False}
