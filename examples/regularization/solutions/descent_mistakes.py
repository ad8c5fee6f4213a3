"""Mistakes in gradient descent. Each docstring is a student's hint."""

from collections.abc import Iterator

import numpy as np
from numpy import ndarray

from cases import descent
from gradient_descent import gradient_descent
from linear_cost import linear_cost


@descent.mistake
def uphill(
    theta: ndarray, X: ndarray, y: ndarray, lambda_: float, alpha: float, steps: int
) -> ndarray:
    """Your steps raise the cost. The gradient points uphill, so go against it."""
    return gradient_descent(theta, X, y, lambda_, -alpha, steps)


@descent.mistake
def off_by_one(
    theta: ndarray, X: ndarray, y: ndarray, lambda_: float, alpha: float, steps: int
) -> Iterator[ndarray]:
    """You take one step too few or too many. Count the turns of your loop for steps = 1."""
    for taken in (steps - 1, steps + 1):
        yield gradient_descent(theta, X, y, lambda_, alpha, taken)


@descent.mistake
def one_step(
    theta: ndarray, X: ndarray, y: ndarray, lambda_: float, alpha: float, steps: int
) -> ndarray:
    """You end after one step. Is the return inside your loop, or does each turn start afresh?"""
    return gradient_descent(theta, X, y, lambda_, alpha, 1)


@descent.mistake
def stale_gradient(
    theta: ndarray, X: ndarray, y: ndarray, lambda_: float, alpha: float, steps: int
) -> ndarray:
    """Every step uses the first gradient. Compute it again wherever theta has moved to."""
    return gradient_descent(theta, X, y, lambda_, alpha * steps, 1)


@descent.mistake
def averaged_twice(
    theta: ndarray, X: ndarray, y: ndarray, lambda_: float, alpha: float, steps: int
) -> ndarray:
    """Your steps are m times too short. The gradient is already divided by m."""
    return gradient_descent(theta, X, y, lambda_, alpha / len(y), steps)


@descent.mistake
def start_ignored(
    theta: ndarray, X: ndarray, y: ndarray, lambda_: float, alpha: float, steps: int
) -> ndarray:
    """You start from zeros. Start from the theta that you are given."""
    return gradient_descent(np.zeros_like(theta), X, y, lambda_, alpha, steps)


@descent.mistake
def not_regularised(
    theta: ndarray, X: ndarray, y: ndarray, lambda_: float, alpha: float, steps: int
) -> ndarray:
    """Your steps do not depend on lambda_. They must follow the regularised gradient."""
    return gradient_descent(theta, X, y, 0, alpha, steps)


@descent.mistake
def not_simultaneous(
    theta: ndarray, X: ndarray, y: ndarray, lambda_: float, alpha: float, steps: int
) -> ndarray:
    """Each weight's update sees those before it already moved. Find the whole gradient first."""
    for _ in range(steps):
        for j in range(len(theta)):
            theta[j] -= alpha * linear_cost(theta, X, y, lambda_)[1][j]
    return theta
