"""Make the synthetic tables: `python data/make_data.py [DIRECTORY]`, by default in data/."""

import sys
from pathlib import Path

import numpy as np
from numpy.random import RandomState  # unlike Generator, its streams never change

GRAIN_CENTRES = np.array([[5.0, 2.7], [6.6, 2.6], [6.0, 3.5]])


def tide(rng: RandomState, m: int) -> np.ndarray:
    hours = np.linspace(-5.7, 5.7, m) + rng.uniform(-0.25, 0.25, m)
    level = 3 + 1.5 * np.sin(2 * np.pi * (hours - 0.8) / 12.4)
    return np.column_stack([hours, level + rng.normal(0, 0.3, m)])


def grains(rng: RandomState, m: int) -> np.ndarray:
    variety = rng.permutation(np.arange(m) % len(GRAIN_CENTRES))
    return np.column_stack([rng.normal(GRAIN_CENTRES[variety], [0.45, 0.24]), variety])


def main(directory: Path) -> None:
    rng = RandomState(3)
    np.savetxt(directory / "tide_train.txt", tide(rng, 10), "%.2f", ",")
    np.savetxt(directory / "tide_validation.txt", tide(rng, 40), "%.2f", ",")
    np.savetxt(directory / "grains.txt", grains(rng, 90), ["%.2f", "%.2f", "%d"], ",")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
