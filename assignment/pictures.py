"""Provided: the pictures in your HTML report, drawn from the numbers that your code returned."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from plot_decision_boundary import plot_decision_boundary


def admissions(axes: Axes, model: dict[str, Any], X: np.ndarray, y: np.ndarray, *_: Any) -> None:
    axes.set(xlabel="Exam 1 score", ylabel="Exam 2 score")
    _boundary(axes, model["theta"], X, y, "Admitted", "Not admitted")


def microchips(axes: Axes, model: dict[str, Any], X: np.ndarray, y: np.ndarray, *_: Any) -> None:
    axes.set(xlabel="Microchip test 1", ylabel="Microchip test 2")
    _boundary(axes, model["theta"], X, y, "Accepted", "Rejected")


def _boundary(
    axes: Axes, theta: np.ndarray, X: np.ndarray, y: np.ndarray, positive: str, negative: str
) -> None:
    for label, kind, marker, colour in [
        (positive, 1, "P", "#222222"),
        (negative, 0, "o", "#e69f00"),
    ]:
        axes.scatter(
            X[y == kind, 0], X[y == kind, 1], 22, colour, marker=marker, linewidths=0, label=label
        )
    plot_decision_boundary(axes, theta, X)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False, fontsize=8)
