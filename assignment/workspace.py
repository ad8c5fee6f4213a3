"""Provided: finds the data and the published figures, from whichever directory you run."""

import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT))  # the grader may lie here, not installed

from grader.lab import Lab  # noqa: E402

lab = Lab(ROOT)


def load(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return X, (m, 2), and y, (m,), from a table in data/."""
    table = lab.table(name, columns=3)
    if not np.isin(table[:, 2], (0, 1)).all():
        raise ValueError(f"the third column of data/{name} must hold the classes, 0 or 1")
    return table[:, :2], table[:, 2]
