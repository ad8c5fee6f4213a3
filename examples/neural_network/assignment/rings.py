"""Provided: the data."""

import numpy as np


def rings(m: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return m points of shape (m, 2), and the ring that each lies on: 0, 1 or 2."""
    y = rng.integers(3, size=m)
    radius, angle = 0.4 + 0.8 * y + rng.normal(0, 0.1, m), rng.uniform(0, 2 * np.pi, m)
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)]), y
