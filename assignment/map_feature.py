"""Provided: polynomial features."""

import numpy as np


def map_feature(x1: np.ndarray, x2: np.ndarray, degree: int = 6) -> np.ndarray:
    """Return the columns 1, x1, x2, x1^2, x1 x2, x2^2, ... up to `degree`: 28 of them at 6."""
    first = np.vander(np.ravel(x1), degree + 1, increasing=True)
    second = np.vander(np.ravel(x2), degree + 1, increasing=True)
    terms = [(i - j, j) for i in range(degree + 1) for j in range(i + 1)]
    columns: np.ndarray = first[:, [a for a, _ in terms]] * second[:, [b for _, b in terms]]
    return columns
