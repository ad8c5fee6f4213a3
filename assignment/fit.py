"""Provided: minimises a cost function, in place of Octave's fminunc."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import minimize

ITERATIONS = 400


def fit(
    cost_function: Callable[..., Any],
    X: np.ndarray,
    y: np.ndarray,
    lambda_: float | None = None,
    optimizer: str = "bfgs",
) -> tuple[np.ndarray, float]:
    """Return the theta that minimises cost_function(theta, X, y[, lambda_]), and the cost there."""
    m, n = X.shape
    extra = () if lambda_ is None else (lambda_,)
    # The search runs in coordinates where the cost is about as steep in every direction. It takes
    # fewer steps there, and its first does not saturate the sigmoid, where log(1 - h) is -inf.
    steepness = (X.T @ X / 8 + max(lambda_ or 0, 1e-3) * np.eye(n)) / m
    to_theta = np.linalg.inv(np.linalg.cholesky(steepness)).T

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        cost, gradient = cost_function(to_theta @ point, X.copy(), y.copy(), *extra)
        cost, gradient = np.asarray(cost, float).item(), np.asarray(gradient, float).ravel()
        return cost if math.isfinite(cost) else 1e10, gradient @ to_theta

    limit = {"maxfun": 10 * ITERATIONS} if optimizer == "tnc" else {"maxiter": ITERATIONS}
    with np.errstate(all="ignore"):
        best = minimize(objective, np.zeros(n), jac=True, method=optimizer, options=limit)
    return to_theta @ best.x, float(best.fun)
