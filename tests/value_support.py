"""Strategies and fixtures for the tests of the codec and the comparators."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

from grader.checks.comparator import ComparisonOptions, create_comparator
from grader.checks.mismatch import Mismatch
from grader.checks.registry import create_named_comparator
from grader.model.config import Tolerance
from grader.values.codec import decode, encode_result

OPTIONS = ComparisonOptions(Tolerance(1e-3, 1e-4))

shapes = npst.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3)

dtypes = (
    npst.boolean_dtypes()
    | npst.integer_dtypes()
    | npst.unsigned_integer_dtypes()
    | npst.floating_dtypes()
    | npst.complex_number_dtypes()
    | npst.unicode_string_dtypes()
    | npst.datetime64_dtypes(min_period="us", max_period="D")
)

keys = st.one_of(
    st.none(), st.booleans(), st.integers(), st.integers(2**63, 2**200), st.text(), st.binary()
)

leaves = st.one_of(
    keys,
    st.floats(),
    st.complex_numbers(),
    st.fractions(),
    st.decimals(allow_nan=False, places=3),
    st.dates(),
    st.datetimes().map(lambda time: time.replace(fold=0)),
    st.timedeltas(),
    st.builds(range, st.integers(0, 5)),
    npst.arrays(dtypes, shapes),
    st.sets(keys, max_size=3),
)

values = st.recursive(
    leaves,
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.tuples(inner, inner)
        | st.dictionaries(keys, inner, max_size=3)
    ),
    max_leaves=8,
)

DAYS = pd.date_range("2031-03-01", periods=3)

FRAME = pd.DataFrame(
    {
        "city": ["Oslo", None, "Łódź"],
        "count": [1, 2, 3],
        "share": [0.5, np.nan, 2.0],
        "maybe": pd.array([1, None, 3], "Int64"),
        "kind": pd.Categorical(["b", "a", "b"], ["b", "a"], ordered=True),
        "day": DAYS,
        "zoned": DAYS.tz_localize("Europe/Oslo"),
        "month": DAYS.to_period("M"),
        "span": DAYS - DAYS[0],
        "bin": pd.cut([1, 5, 9], [0, 4, 10]),
        "mixed": [1, "two", [3]],
    }
)

TABLES = [
    FRAME,
    FRAME.iloc[:0],
    FRAME.set_index(["city", "count"]),
    FRAME.set_index("day"),
    FRAME.groupby("kind", observed=True)[["count", "share"]].agg(["mean", "max"]),
    FRAME["bin"].value_counts(),
    pd.Series([1.0, 2.0, 3.0], DAYS, name="level"),
    pd.Series([1, 2, 3], ["a", "a", "b"]),
    *(column for _, column in FRAME.items()),
]


def find_mismatch(actual, expected, check=None):
    expected = decode(encode_result(expected))
    comparator = (
        create_named_comparator(check, expected, OPTIONS)
        if check
        else create_comparator(expected, OPTIONS)
    )
    try:
        comparator.assert_matches(decode(encode_result(actual)))
    except Mismatch as mismatch:
        return mismatch
    return None
