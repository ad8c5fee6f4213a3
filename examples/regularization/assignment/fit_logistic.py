"""Provided: regularised logistic regression for two classes."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize


def fit_logistic(X: np.ndarray, y: ArrayLike, lambda_: float) -> np.ndarray:
    """Return the best theta, (n,), for X, (m, n), and y, (m,), which holds 0 and 1 or booleans."""
    labels = np.asarray(y, float).ravel()
    if not np.isin(labels, (0, 1)).all():
        raise ValueError("fit_logistic tells two classes apart: y must hold only 0 and 1")
    signs = 2 * labels - 1

    def cost(theta: np.ndarray) -> tuple[float, np.ndarray]:
        margins = signs * (X @ theta)
        losses = np.logaddexp(0, -margins)
        slope = X.T @ (signs * np.expm1(-losses))
        slope[1:] += lambda_ * theta[1:]
        return losses.sum() + lambda_ / 2 * theta[1:] @ theta[1:], slope

    return np.asarray(minimize(cost, np.zeros(X.shape[1]), jac=True, method="L-BFGS-B").x)
