"""The codec, on generated and corrupted values."""

import collections
import datetime
import time
from fractions import Fraction

import msgspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.checks import any_order
from grader.values.codec import EncodingError, decode, encode, encode_result
from grader.values.display import format_block, format_value
from grader.values.placeholders import OpaqueValue
from value_support import TABLES, find_mismatch, values

pytestmark = pytest.mark.quick


def assert_identical(actual, expected):
    assert type(actual) is type(expected)
    if isinstance(actual, np.ndarray):
        assert (actual.dtype, actual.shape, actual.tobytes()) == (
            expected.dtype,
            expected.shape,
            expected.tobytes(),
        )
    elif isinstance(actual, dict):
        assert_identical(list(actual.items()), list(expected.items()))
    elif isinstance(actual, list | tuple):
        for pair in zip(actual, expected, strict=True):
            assert_identical(*pair)
    else:
        assert actual == expected if isinstance(actual, set) else repr(actual) == repr(expected)


@given(values)
def test_value_round_trips(value):
    assert_identical(decode(encode(value)), value)


@pytest.mark.parametrize("table", TABLES)
def test_pandas_round_trips_with_labels_and_dtypes(table):
    assert_equal = (
        pd.testing.assert_frame_equal if table.ndim == 2 else pd.testing.assert_series_equal
    )
    assert_equal(decode(encode(table)), table)
    assert encode(decode(encode(table))) == encode(table)
    assert not find_mismatch(table, table)
    assert not find_mismatch(table.iloc[::-1], table)
    assert not find_mismatch(table.iloc[::-1], table, any_order)
    assert format_block(table)


@given(values, st.integers(0, 500), st.binary(min_size=1, max_size=3))
def test_corrupted_value_can_be_compared_and_formatted(value, offset, noise):
    content = bytearray(encode(value))
    offset %= len(content)
    content[offset : offset + len(noise)] = noise
    decoded = decode(bytes(content))
    find_mismatch(decoded, value)
    assert format_value(decoded).isprintable() or "\u00a0" in format_value(decoded)


@pytest.mark.parametrize("day_count", [10**7, 2**62])
def test_date_out_of_range_matches_only_itself(day_count):
    date = np.datetime64(day_count, "D")
    assert not find_mismatch(date, date)
    assert find_mismatch(date, np.datetime64(day_count + 1, "D"))
    assert find_mismatch(date, datetime.date(2031, 3, 1))


@given(st.sampled_from(TABLES), st.integers(0, 5000), st.binary(min_size=1, max_size=2))
def test_corrupted_table_can_be_compared_and_formatted(table, offset, noise):
    content = bytearray(encode(table))
    offset %= len(content)
    content[offset : offset + len(noise)] = noise
    find_mismatch(decoded := decode(bytes(content)), table)
    assert format_block(decoded)


@pytest.mark.parametrize(
    "tokens",
    [
        [["list", 1]] * 10**5 + [0],
        [["list", 2**40]],
        [["array", 4], "<f8", ["", b""], 0, 2**40],
        [["array", 3], "|O", ["", b"12345678"], 1],
        [
            ["set", 2000],
            *(
                t
                for n in range(2000)
                for t in (["integer", 1], ["", (n * (2**61 - 1)).to_bytes(12, "little")])
            ),
        ],
        [["os.system", 1], "true"],
    ],
    ids=["deep", "long", "empty rows", "pointers", "colliding keys", "unknown"],
)
def test_malformed_tokens_decode_to_opaque_value(tokens):
    assert isinstance(decode(msgspec.msgpack.encode(tokens)), OpaqueValue)


def test_colliding_keys_are_rejected_among_many_distinct_ones():
    keys = {*(n * (2**61 - 1) for n in range(2000)), *range(2000)}
    assert isinstance(decode(encode(keys)), OpaqueValue)


def test_unsupported_object_is_opaque_as_result_and_rejected_as_argument():
    cyclic_list = []
    cyclic_list.append(cyclic_list)
    for value in (time, cyclic_list, np.broadcast_to(0.0, (10**5, 10**5)), (n for n in "ab")):
        assert isinstance(decode(encode_result(value)), OpaqueValue)
        with pytest.raises(EncodingError):
            encode(value)
    assert decode(encode_result(collections.Counter("aab"))) == {"a": 2, "b": 1}


@pytest.mark.parametrize(
    ("value", "tokens"),
    [
        ([None, True, 1, 0.5, "a"], [["list", 5], None, True, 1, 0.5, "a"]),
        ({"é": (b"x",)}, [["dict", 2], ["text", 1], ["", "é".encode()], ["tuple", 1], ["", b"x"]]),
        (2**63, [["integer", 1], ["", bytes(7) + b"\x80\0"]]),
        (Fraction(1, 3), [["fraction", 2], 1, 3]),
        (datetime.date(2031, 3, 4), [["date", 1], "2031-03-04"]),
        (np.array([[7]], "u1"), [["array", 4], "|u1", ["", b"\7"], 1, 1]),
        (np.uint8(7), [["scalar", 2], "|u1", ["", b"\7"]]),
        (np.str_("a"), [["text", 1], ["", b"a"]]),
        (pd.RangeIndex(2, name="n"), [["pd.range", 2], ["range", 3], 0, 2, 1, "n"]),
        (OpaqueValue("a file"), [["opaque", 1], "a file"]),
    ],
)
def test_encoded_bytes_match_the_stored_format(value, tokens):
    assert encode(value) == msgspec.msgpack.encode(tokens)
