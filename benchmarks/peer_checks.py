"""The key's scored cases, as a peer's test file would hold them: in-process, with no diagnosis.

A result is compared where the part has no check of its own. Otherwise the call is only made.
"""

import importlib
import pickle
from pathlib import Path
from typing import Any

import numpy as np

PARTS: dict[str, Any] = pickle.loads(Path(__file__).with_name("checks.pickle").read_bytes())
_results: dict[tuple[str, str, int], Any] = {}  # parts share calls, as they do in the grader


def check_part(part: str) -> None:
    module, name, draws, cases = PARTS[part]
    function = getattr(importlib.import_module(module), name)
    for call, arguments, keywords, raises, output, expected, absolute, relative in cases:
        if draws:
            assert _draws_data(function, arguments, keywords)
            continue
        if (name, *call) not in _results:
            try:
                _results[(name, *call)] = function(*arguments, **keywords)
            except Exception:
                assert raises
                continue
        result = _results[(name, *call)]
        if output is not None:
            result = result[int(output) if output.isdigit() else output]
        if expected is not None:
            assert _is_close(result, expected, absolute, relative)


def _is_close(actual: Any, expected: Any, absolute: float, relative: float) -> bool:
    if isinstance(expected, dict):
        return all(
            _is_close(actual[key], item, absolute, relative) for key, item in expected.items()
        )
    if isinstance(expected, tuple):
        return all(
            _is_close(*pair, absolute, relative) for pair in zip(actual, expected, strict=True)
        )
    try:
        expected_array = np.ravel(np.asarray(expected, float))
    except TypeError, ValueError:
        return str(actual) == str(expected)
    actual_array = np.ravel(np.asarray(actual, float))[: len(expected_array)]
    return np.allclose(actual_array, expected_array, relative, absolute, equal_nan=True)


def _draws_data(function: Any, arguments: list[Any], keywords: dict[str, Any]) -> bool:
    import matplotlib.pyplot as plt

    plt.close("all")
    function(*arguments, **keywords)
    return any(axes.has_data() for axes in plt.gcf().axes)
