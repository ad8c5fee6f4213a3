"""Provided: the two models, built from your functions. The grader calls these too."""

from typing import Any

import numpy as np
from scipy.optimize import minimize

from linear_cost import linear_cost
from normalize import normalize
from predict_one_vs_rest import predict_one_vs_rest
from train_one_vs_rest import train_one_vs_rest


def with_ones(X: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(X)), X])


def rms_error(predictions: np.ndarray, y: np.ndarray) -> float:
    return float(np.sqrt(np.mean((predictions - y) ** 2)))


def train_tide(
    hours: np.ndarray, level: np.ndarray, new: np.ndarray, lambda_: float, degree: int
) -> dict[str, Any]:
    """Fit a polynomial to the levels at `hours`, (m,), and predict those at `new`, (k,)."""

    def features(x: np.ndarray) -> np.ndarray:
        powers = np.arange(1, degree + 1)
        return with_ones(np.asarray(normalize(x[:, None] ** powers, hours[:, None] ** powers)))

    X = features(hours)

    def objective(theta: np.ndarray) -> tuple[float, np.ndarray]:
        cost, gradient = linear_cost(theta.copy(), X.copy(), level.copy(), lambda_)
        return np.asarray(cost, float).item(), np.asarray(gradient, float).ravel()

    # Powers of one number are so alike that gradient descent would take very many steps.
    theta = minimize(objective, np.zeros(degree + 1), jac=True, method="BFGS", tol=1e-8).x
    return {"predictions": features(new) @ theta, "error": rms_error(X @ theta, level)}


def train_grains(
    sizes: np.ndarray, variety: np.ndarray, new: np.ndarray, lambda_: float
) -> dict[str, Any]:
    """Learn the varieties from `sizes`, (m, 2), and name those of the `new` grains, (k, 2)."""
    classes = int(variety.max()) + 1
    centre = sizes.mean(axis=0)  # on centred features, even a simple optimiser converges
    X = with_ones(sizes - centre)
    thetas = np.asarray(train_one_vs_rest(X, variety.copy(), classes, lambda_))

    def predict(points: np.ndarray) -> np.ndarray:
        return np.asarray(predict_one_vs_rest(thetas.copy(), with_ones(points - centre))).ravel()

    accuracy = 100 * np.mean(predict(sizes) == variety)
    return {"predictions": predict(new), "accuracy": accuracy}
