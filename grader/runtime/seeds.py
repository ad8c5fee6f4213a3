"""Deterministic random state, so that unchanged code keeps its grade."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.random import bit_generator


def seed_random_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    # An unseeded NumPy generator takes its entropy from this function.
    bit_generator.randbits = random.getrandbits  # type: ignore[attr-defined]


@contextmanager
def isolate_random_state() -> Iterator[None]:
    """Seed the generators, and restore them afterwards: a file may be loaded during a call."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    seed_random_generators(0)
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
