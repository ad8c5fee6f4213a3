"""The default comparators and the named checks, on generated values."""

import datetime
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

import grader.checks
from grader.checks import accuracy_at_least, any_order, in_order, up_to_relabelling, up_to_sign
from grader.checks.custom import CustomComparator
from grader.checks.mismatch import Mismatch
from grader.checks.registry import CHECKS as REGISTERED_CHECKS
from grader.feedback.formatting import format_path
from grader.values.display import describe_value, format_value
from value_support import OPTIONS, TABLES, find_mismatch, values

pytestmark = pytest.mark.quick

CHECKS = [None, any_order, in_order, up_to_relabelling, up_to_sign(), accuracy_at_least(0.5)]

finite_floats = st.floats(-1e6, 1e6)

tensors = npst.arrays(
    float, npst.array_shapes(min_dims=0, max_dims=3, max_side=4), elements=finite_floats
)


@given(values | st.sampled_from(TABLES), values | st.sampled_from(TABLES), st.sampled_from(CHECKS))
def test_any_two_values_can_be_compared(actual, expected, check):
    if mismatch := find_mismatch(actual, expected, check):
        assert (
            describe_value(mismatch.actual)
            and format_value(mismatch.expected)
            and format_path("result", mismatch.path)
        )


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize(
    "cell", [np.array([1, 2]), pd.Series([1, 2]), np.timedelta64(1, "Y"), Fraction(10**400, 3)]
)
def test_non_number_in_numeric_cell_is_a_mismatch(cell, check):
    column = pd.Series(np.fromiter([cell, cell], object), dtype=object)
    expected = pd.Series([7.0, 8.0])
    for actual in ([cell, cell], {0: cell, 1: cell}, column):
        assert find_mismatch(actual, expected, check)
        assert find_mismatch(actual, list(expected), check)
    assert find_mismatch(column.to_frame(), expected.to_frame(), check)


@pytest.mark.parametrize("check", CHECKS[:3])
def test_expected_series_may_contain_arrays(check):
    expected = pd.Series([np.array([1, 2]), np.array([3, 4, 5])], ["a", "b"])
    assert not find_mismatch(expected.map(list), expected, check)
    assert find_mismatch(expected + 1, expected, check)


@given(values, st.sampled_from(CHECKS[:3]))
def test_every_value_equals_itself(value, check):
    assert not find_mismatch(value, value, check)


@given(tensors, st.floats(-3, 3), st.integers(0, 3))
def test_tolerance_matches_allclose_after_squeezing(expected, shift, axis):
    actual = expected + shift * 1e-3
    reshaped = np.expand_dims(actual, min(axis, actual.ndim))
    assert (not find_mismatch(reshaped, expected)) == np.allclose(actual, expected, 1e-4, 1e-3)


@given(tensors, st.sampled_from([np.nan, np.inf, -np.inf]))
def test_shapes_do_not_broadcast_and_nan_matches_only_nan(expected, nonfinite):
    assert find_mismatch(np.stack([expected] * 2), expected)
    assert find_mismatch(np.full_like(expected, nonfinite), expected)
    assert find_mismatch(expected, np.full_like(expected, nonfinite))
    assert not find_mismatch(np.full_like(expected, nonfinite), np.full_like(expected, nonfinite))


@given(st.integers(-(10**40), 10**40))
@example(2**63)
def test_integers_compare_exactly(number):
    for wrap in (lambda n: n, lambda n: [n, 1], np.array, lambda n: (n, 0.5), lambda n: {n}):
        assert find_mismatch(wrap(number + 1), wrap(number))


@given(st.lists(st.tuples(st.integers(0, 2), finite_floats), min_size=1), st.randoms())
def test_any_order_compares_multisets(rows, random):
    shuffled = [(kind, x + 1e-4) for kind, x in random.sample(rows, len(rows))]
    assert not find_mismatch(shuffled, rows, any_order)
    assert not find_mismatch(np.array(shuffled), np.array(rows), any_order)
    assert find_mismatch(shuffled[1:], rows, any_order)
    assert find_mismatch([*shuffled, shuffled[0]], rows, any_order)
    assert find_mismatch([(7, 0.0), *shuffled[1:]], rows, any_order)


@given(st.lists(st.integers(0, 3), min_size=2), st.permutations("wxyz"))
def test_up_to_relabelling_compares_partitions(labels, names):
    assert not find_mismatch([names[label] for label in labels], labels, up_to_relabelling)
    assume(1 < len(set(labels)) < len(labels))
    assert find_mismatch([0] * len(labels), labels, up_to_relabelling)
    assert find_mismatch(list(range(len(labels))), labels, up_to_relabelling)


def test_up_to_sign_negates_only_vectors_along_axis():
    vectors, sizes = np.array([[1.0, 2.0], [3.0, -4.0]]), np.array([5.0, 1.0])
    columns, rows = vectors * [1, -1], vectors * [[1], [-1]]
    assert not find_mismatch(columns, vectors, up_to_sign(axis=0))
    assert not find_mismatch(rows, vectors, up_to_sign(axis=1))
    assert find_mismatch(rows, vectors, up_to_sign(axis=0))
    assert not find_mismatch([sizes, columns], (sizes, vectors), up_to_sign())
    assert find_mismatch((-sizes, columns), (sizes, vectors), up_to_sign())
    assert not find_mismatch(-sizes, sizes, up_to_sign())


TOTALS = pd.Series([1.5, 2.5], ["Oslo", "Rome"])

SALES = pd.DataFrame({"city": ["Oslo", "Rome"], "total": [1.5, 2.5]})


@pytest.mark.parametrize(
    ("actual", "expected", "expected_path"),
    [
        (5.0, 5, None),
        (Fraction(1, 3), 1 / 3, None),
        (Decimal("0.5"), 0.5, None),
        ([5], 5, "result"),
        (5, [5], "result"),
        ("5", 5, "result"),
        (np.str_("a"), "a", None),
        (np.array(["a", "b"]), ["a", "b"], None),
        (np.datetime64("2031-03-04"), datetime.date(2031, 3, 4), None),
        ([1, 2], {1, 2}, "result"),
        ({0.1 + 0.2}, {0.3}, None),
        (1 + 1j, 1 - 1j, "result"),
        (None, 0, "result"),
        (0, None, "result"),
        ({"W": np.eye(3), "b": 1}, {"b": 1, "W": np.eye(3) * [2, 1, 1]}, 'result["W"][0, 0]'),
        ({"a": 1, "b": 2}, {"a": 1}, "result"),
        (TOTALS.to_dict(), TOTALS, None),
        (TOTALS, TOTALS.to_dict(), None),
        (TOTALS.set_axis(["Rome", "Oslo"]), TOTALS, 'result.loc["Oslo"]'),
        (TOTALS.to_numpy(), TOTALS, "result"),
        (pd.Series([7, 8], [1, 0]), pd.Series([7, 8]), "result.loc[0]"),
        (pd.Series([7, 8], [5, 9]), pd.Series([7, 8]), None),
        (SALES[["total", "city"]], SALES, None),
        (SALES.set_axis([4, 9]), SALES, None),
        (SALES.assign(total=[1.5, np.nan]), SALES, 'result["total"].loc[1]'),
        (SALES.astype(str), SALES, 'result["total"].loc[0]'),
        (SALES.iloc[::-1].reset_index(drop=True), SALES, 'result["city"].loc[0]'),
    ],
)
def test_default_comparator_reports_mismatch_path(actual, expected, expected_path):
    mismatch = find_mismatch(actual, expected)
    assert (mismatch and format_path("result", mismatch.path)) == expected_path


@pytest.mark.parametrize("expected", [TOTALS, TOTALS.to_dict(), SALES])
def test_in_order_requires_label_order(expected):
    reversed_value = (
        dict(reversed(expected.items())) if isinstance(expected, dict) else expected.iloc[::-1]
    )
    assert not find_mismatch(reversed_value, expected)
    assert find_mismatch(reversed_value, expected, in_order)


def test_custom_check_receives_coerced_copies():
    received = []

    def check_sum(actual, expected, keep):
        received.append(actual)
        keep.clear()
        assert actual["x"].sum() > 1, "Too small."

    arguments = {"x": None, "keep": [1]}
    comparator = CustomComparator({"x": np.zeros(2)}, OPTIONS, check_sum, arguments)
    assert comparator.is_match({"x": [[1], [2]]})
    assert (received[0]["x"].shape, arguments["keep"]) == ((2,), [1])
    assert not any(map(comparator.is_match, [None, {"x": [1, 2, 3]}, {"x": "ab"}, {}]))
    assert len(received) == 1
    with pytest.raises(Mismatch) as raised:
        comparator.assert_matches({"x": [0, 0]})
    assert raised.value.message.startswith("Too small.")


@pytest.mark.parametrize("expected", [pd.Index([1, 2]), pd.Categorical([1, 2]), range(1, 3)])
def test_custom_check_receives_list_for_numeric_array_like(expected):
    comparator = CustomComparator(expected, OPTIONS, lambda actual, _: actual == [3, 4], {})
    assert comparator.is_match(np.array([3, 4]))
    assert not comparator.is_match([4, 3])


def test_every_public_check_is_registered():
    assert set(REGISTERED_CHECKS) == set(grader.checks.__all__)
    assert {check.name for check in CHECKS if check} == set(REGISTERED_CHECKS)
