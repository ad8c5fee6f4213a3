"""Provided: draws what your models returned, for the walkthrough and your HTML report."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

COLOURS = ["#0072b2", "#e69f00", "#009e73"]
MARKERS = ["o", "s", "^"]
GRID = 60


def tide(
    axes: Axes,
    model: dict[str, Any],
    hours: np.ndarray,
    level: np.ndarray,
    new: np.ndarray,
    *_: Any,
) -> None:
    axes.plot(new, model["predictions"], color=COLOURS[0], label="Model")
    axes.scatter(hours, level, color="black", zorder=3, label="Training")
    axes.set(xlabel="Hours from noon", ylabel="Water level, m", ylim=(0, 6))
    axes.legend(loc="upper center", ncols=3, fontsize=8, columnspacing=1)


def grid_around(sizes: np.ndarray) -> np.ndarray:
    """Made-up grains that cover the picture, for your model to name."""
    length, width = np.meshgrid(*np.linspace(sizes.min(0) - 0.2, sizes.max(0) + 0.2, GRID).T)
    return np.column_stack([length.ravel(), width.ravel()])


def grains(
    axes: Axes,
    model: dict[str, Any],
    sizes: np.ndarray,
    variety: np.ndarray,
    grid: np.ndarray,
    *_: Any,
) -> None:
    length, width = grid.T.reshape(2, GRID, GRID)
    for label, (colour, marker) in enumerate(zip(COLOURS, MARKERS, strict=True)):
        wins = np.reshape(model["predictions"] == label, (GRID, GRID))
        axes.contourf(length, width, wins, [0.5, 1.5], colors=[colour], alpha=0.15)
        own = sizes[variety == label]
        axes.scatter(own[:, 0], own[:, 1], 22, colour, marker=marker, label=f"Variety {label}")
    axes.set(xlabel="Length, mm", ylabel="Width, mm")
    axes.legend(loc="upper right", fontsize=8)
