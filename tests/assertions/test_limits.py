"""Whatever the child sends, the grader rejects it or decides it within its budget."""

import tracemalloc
from decimal import Decimal
from fractions import Fraction

import msgspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from assertion_support import record_observations
from grader.assertions.judging import compute_fitness, find_failure, find_opaque_ids
from grader.assertions.recording import Observation
from grader.assertions.splitting import split_source
from grader.values.codec import TaggedFields, encode_custom

COLUMN, ROW = np.zeros((30_000, 1)), np.zeros((1, 30_000))
DUPLICATES = [pd.Series(0.0, [label, *[0] * 30_000]) for label in (1, 2)]
COLLIDING = [n * (2**61 - 1) for n in range(30_000)]


def forge_observations(split, operands):
    content = encode_custom(operands, 8_000_000, lambda value: value)
    return msgspec.msgpack.encode([Observation(id, content, True, []) for id in split.assertions])


def nest_shared_objects(depth):
    """Return an object whose items are the same object twice, and so on `depth` times."""
    items = [nest_shared_objects(depth - 1), TaggedFields("object", [depth - 1])] if depth else []
    return TaggedFields("object", [depth, "sequence", "a sequence", True, items])


@pytest.mark.parametrize(
    ("source", "operands"),
    [
        ("assert np.allclose(a, b)", [COLUMN, ROW]),
        ("assert np.allclose(a, b)", [[[0]] * 30_000, [0] * 30_000]),
        ("assert a == b", [{"k": [COLUMN]}, {"k": [ROW]}]),
        ("assert a in b", [COLUMN, [ROW]]),
        ("assert abs(a - b).max() < 1", DUPLICATES),
        ("assert np.array_equal(a, ['a'])", [["a" * 10**5, *"a" * 10**4]]),
        ("assert np.array_equal(a, [1])", [[range(10**7)] * 1000]),
        ("assert np.array_equal(a, [1])", [nest_shared_objects(40)]),
        ("assert a == {1}", [TaggedFields("set", [*COLLIDING, *range(1, 30_000)])]),
        ("self.assertCountEqual(a, b)", [COLLIDING, COLLIDING]),
        ("self.assertCountEqual(a, b)", [[[n] for n in range(30_000)]] * 2),
        ("self.assertAlmostEqual(a, 1, places=b)", [Fraction(1, 3), 10**9]),
        ("assert a == b", [Decimal(1), 1 << 10**7]),
        ("assert a == 1", [TaggedFields("pd.levels", [range(10**7)] * 100)]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_expensive_operands_are_rejected(source, operands, monkeypatch):
    monkeypatch.setattr("grader.assertions.budget.Budget.__init__.__defaults__", (1_000_000,))
    split = split_source(source, "t")
    observations = forge_observations(split, operands)
    assert find_failure(observations, split.assertions, [])
    assert find_opaque_ids(observations, split.assertions)  # rejected, and not merely unequal


def test_broadcast_is_rejected_before_it_is_allocated():
    split = split_source("assert np.allclose(a, b)", "t")
    observations = forge_observations(split, [COLUMN, ROW])  # they are close
    tracemalloc.start()
    try:
        assert find_failure(observations, split.assertions, [])
        assert tracemalloc.get_traced_memory()[1] < 20 * 2**20
    finally:
        tracemalloc.stop()


SPLIT = split_source("assert a == {'k': [4217.5, 'secret']}\nassert np.allclose(b, 17)", "t")
WRONG_OBSERVATIONS, _ = record_observations(
    SPLIT, {"a": {"k": [np.nan, iter("")]}, "b": pd.Series([1.0]), "np": np}
)


@given(st.integers(0, len(WRONG_OBSERVATIONS)), st.integers(0, 4), st.binary(max_size=4))
def test_corrupted_observations_fail_without_an_exception(index, length, replacement):
    content = WRONG_OBSERVATIONS[:index] + replacement + WRONG_OBSERVATIONS[index + length :]
    assert find_failure(content, SPLIT.assertions, SPLIT.required[""])
    assert compute_fitness(content, SPLIT.assertions, SPLIT.required[""]) < 1


@pytest.mark.parametrize("operands", [[], [True], ["passed"], [None, None]])
def test_forged_reply_earns_nothing(operands):
    assert compute_fitness(forge_observations(SPLIT, operands), SPLIT.assertions, []) == 0
