"""Provided: how the grader calls your code, and what it asks of a random result."""

import numpy as np

from layers import backward, forward
from network import Network

Parameters = dict[str, np.ndarray]


def probabilities(X: np.ndarray, parameters: Parameters) -> np.ndarray:
    return forward(X, parameters)[0]


def gradients(X: np.ndarray, y: np.ndarray, parameters: Parameters) -> Parameters:
    _, cache = forward(X, parameters)
    return backward(y, cache)


def predictions(X: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    return Network(hidden=32).fit(X, y).predict(new)


def is_he_initialised(actual: Parameters, expected: Parameters) -> None:
    for name in ("b1", "b2"):
        assert not actual[name].any(), f"{name} must start at zero."
    for name in ("W1", "W2"):
        weights = actual[name]
        expected_std = np.sqrt(2 / len(weights))
        assert abs(weights.mean()) < 0.2 * expected_std, f"The mean of {name} should be near 0."
        assert abs(weights.std() / expected_std - 1) < 0.15, (
            f"The standard deviation of {name} is {weights.std():.3f}, but should be near "
            f"{expected_std:.3f}."
        )
