"""Provided: draws where a model changes its mind."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from map_feature import map_feature

COLOUR, LABEL = "#0072b2", "Decision boundary"


def plot_decision_boundary(
    axes: Axes,
    theta: np.ndarray,
    X: np.ndarray,
    features: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None,
) -> None:
    """Draw where theta . features(x1, x2) = 0, across the range of the raw data X, (m, 2).

    By default the features are map_feature's, of the degree that fits theta: a line for three.
    """
    margin = 0.08 * np.ptp(X, axis=0)
    low, high = X.min(axis=0) - margin, X.max(axis=0) + margin
    if len(theta) == 3 and theta[2] and not features:
        ends = np.array([low[0], high[0]])
        axes.plot(ends, -(theta[0] + theta[1] * ends) / theta[2], color=COLOUR, label=LABEL)
    else:
        degree = round((np.sqrt(8 * len(theta) + 1) - 3) / 2)
        features = features or partial(map_feature, degree=degree)
        x1, x2 = np.meshgrid(*np.linspace(low, high, 100).T)
        z = (features(x1.ravel(), x2.ravel()) @ theta).reshape(x1.shape)
        if z.min() < 0 < z.max():
            axes.contour(x1, x2, z, levels=[0], colors=COLOUR)
            axes.plot([], [], color=COLOUR, label=LABEL)  # contours have no legend entry
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
