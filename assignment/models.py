"""Provided: the two models, built from your functions. The grader calls these too."""

from typing import Any

import numpy as np

from cost_function import cost_function
from cost_function_reg import cost_function_reg
from fit import fit
from map_feature import map_feature
from predict import predict
from sigmoid import sigmoid


def train_admissions(X: np.ndarray, y: np.ndarray, new: np.ndarray) -> dict[str, Any]:
    """Fit a straight boundary to X, (m, 2), and judge the `new` applicants, (k, 2)."""
    X, new = map_feature(X[:, 0], X[:, 1], 1), map_feature(new[:, 0], new[:, 1], 1)
    theta, cost = fit(cost_function, X, y)
    return assess(theta, X, y, new) | {"cost": cost, "probabilities": sigmoid(new @ theta)}


def train_microchips(
    X: np.ndarray, y: np.ndarray, new: np.ndarray, lambda_: float, degree: int
) -> dict[str, Any]:
    """Fit a curved boundary to X, (m, 2), and judge the `new` microchips, (k, 2)."""
    X, new = map_feature(X[:, 0], X[:, 1], degree), map_feature(new[:, 0], new[:, 1], degree)
    return assess(fit(cost_function_reg, X, y, lambda_)[0], X, y, new)


def assess(theta: np.ndarray, X: np.ndarray, y: np.ndarray, new: np.ndarray) -> dict[str, Any]:
    predictions = predict(theta.copy(), new)
    return {"theta": theta, "accuracy": accuracy(theta, X, y), "predictions": predictions}


def accuracy(theta: np.ndarray, X: np.ndarray, y: np.ndarray) -> float:
    """The percentage of examples that theta classifies correctly."""
    return 100 * float(np.mean(np.asarray(predict(theta.copy(), X.copy())).ravel() == y))
