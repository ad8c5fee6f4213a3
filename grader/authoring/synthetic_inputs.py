"""Synthetic arguments with the types and shapes of a hidden case's, but not its values."""

import datetime
from typing import Any

import numpy as np
from numpy.random import Generator

from grader.values.display import is_pandas_instance

# Integers up to this magnitude are kept: they are usually sizes or class labels, and not secret.
_MAX_KEPT_INTEGER = 12


def synthesize_value(value: Any, rng: Generator) -> Any:
    """Return a random value with the type and shape of `value`."""
    if is_pandas_instance(value, "DataFrame"):
        table = value.copy()
        for index, (_, column) in enumerate(value.items()):
            table.isetitem(index, synthesize_value(column, rng).to_numpy())
        dtypes = value.dtypes.where(value.dtypes != "category", object)  # categories leak values
        return table.astype(dtypes).reset_index(drop=True)
    if is_pandas_instance(value, "Series"):
        array = _synthesize_array(value.dropna().to_numpy(), len(value), rng)
        return type(value)(array, name=value.name)
    if isinstance(value, np.ndarray):
        return _synthesize_array(value.ravel(), value.size, rng).reshape(value.shape)
    if isinstance(value, dict):
        return {key: synthesize_value(item, rng) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        items = [synthesize_value(item, rng) for item in value]
        if type(value) is list:  # the order of the kept integers would leak the case
            return [items[index] for index in rng.permutation(len(items))]
        return type(value)(items)
    if isinstance(value, bool | np.bool_):
        return type(value)(rng.integers(2))
    if isinstance(value, int | np.integer):
        is_kept = abs(int(value)) <= _MAX_KEPT_INTEGER
        return type(value)(value if is_kept else rng.integers(_MAX_KEPT_INTEGER, 100))
    if isinstance(value, float | complex | np.inexact):
        return type(value)(round(rng.uniform(0.1, 0.9), 2))
    if isinstance(value, str | bytes):
        return "some text" if isinstance(value, str) else b"some bytes"
    return type(value)(2000, 1, 1) if isinstance(value, datetime.date) else None


def _synthesize_array(template: Any, size: int, rng: Generator) -> Any:
    """Return `size` random elements with the dtype of the flat array `template`."""
    dtype = template.dtype
    if dtype.kind in "biu":
        labels = np.unique(template)
        low, high = labels.min(initial=0), labels.max(initial=0)
        are_kept = low >= -_MAX_KEPT_INTEGER and high <= _MAX_KEPT_INTEGER
        return rng.choice(labels if are_kept else np.arange(100), size).astype(dtype)
    if dtype.kind in "fc":
        return rng.uniform(0.1, 0.9, size).round(3).astype(dtype)
    if dtype.kind in "mM":
        return rng.integers(1000, size=size).astype(f"{dtype.kind}8[D]").astype(dtype)
    return rng.choice(["a", "b", "c"], size).astype(object if dtype.kind == "O" else dtype.kind)
