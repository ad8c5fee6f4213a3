"""Mistakes in the regularisation term alone."""

from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any

import numpy as np
from numpy import ndarray

from cases import cost_reg, gradient_reg
from cost_function import cost_function
from grader.authoring import Part

Spellings = Iterator[Any]
Penalty = Callable[[ndarray, int, float], Spellings]


def wrong_penalty(part: Part, id: str) -> Callable[[Penalty], Penalty]:
    """The right unregularised term, plus each penalty that `penalty(theta, m, lambda_)` yields."""

    def add(penalty: Penalty) -> Penalty:
        @wraps(penalty)
        def mistake(theta: ndarray, X: ndarray, y: ndarray, lambda_: float) -> Spellings:
            right = cost_function(theta, X, y)[int(part.output or 0)]
            return (right + wrong for wrong in penalty(theta, len(y), lambda_))

        part.mistake(mistake, id)
        return penalty

    return add


def squares(weights: ndarray) -> float:
    return float(weights @ weights)


def without(theta: ndarray, *indices: int) -> ndarray:
    return np.where(np.isin(np.arange(len(theta)), indices), 0, theta)


@wrong_penalty(cost_reg, "intercept_penalised")
def all_squares(theta: ndarray, m: int, lambda_: float) -> Spellings:
    """Your penalty includes theta[0]. The intercept is not regularised."""
    yield lambda_ / (2 * m) * squares(theta)


@wrong_penalty(cost_reg, "penalty_times_m")
def times_m(theta: ndarray, m: int, lambda_: float) -> Spellings:
    """Your penalty is multiplied by m, not divided: Python reads a / 2 * m as (a / 2) * m."""
    yield lambda_ / 2 * m * squares(theta[1:])


@wrong_penalty(cost_reg, "penalty_missing")
def none_in_cost(theta: ndarray, m: int, lambda_: float) -> Spellings:
    """Your cost has no penalty: lambda_ changes nothing."""
    yield 0


@wrong_penalty(cost_reg, "penalty_divided_twice")
def divided_twice(theta: ndarray, m: int, lambda_: float) -> Spellings:
    """Your penalty is divided by m twice. Is it inside the mean over the examples?"""
    yield lambda_ / (2 * m * m) * squares(theta[1:])


@wrong_penalty(cost_reg, "penalty_not_divided")
def cost_undivided(theta: ndarray, m: int, lambda_: float) -> Spellings:
    """Your penalty is not divided by the number of examples."""
    yield lambda_ / 2 * squares(theta[1:])


@wrong_penalty(cost_reg, "penalty_subtracted")
def cost_subtracted(theta: ndarray, m: int, lambda_: float) -> Spellings:
    """Your penalty is subtracted, which rewards large weights. Is it under a leading minus?"""
    yield -lambda_ / (2 * m) * squares(theta[1:])


@wrong_penalty(cost_reg, "penalty_not_halved")
def not_halved(theta: ndarray, m: int, lambda_: float) -> Spellings:
    """Your penalty is twice too large: it lacks the factor of one half."""
    yield lambda_ / m * squares(theta[1:])


@wrong_penalty(cost_reg, "octave_indexing")
def cost_from_two(theta: ndarray, m: int, lambda_: float) -> Spellings:
    """Your penalty skips theta[1]. Octave counts from 1, but Python counts from 0."""
    yield lambda_ / (2 * m) * squares(theta[2:])
    yield lambda_ / (2 * m) * squares(without(theta, 1))


@wrong_penalty(cost_reg, "norm_not_squared")
def unsquared(theta: ndarray, m: int, lambda_: float) -> Spellings:
    """Your penalty does not square the weights. It should be the sum of their squares."""
    for size in (*map(np.linalg.norm, (theta[1:], theta)), theta[1:].sum(), abs(theta[1:]).sum()):
        yield lambda_ / (2 * m) * size


@wrong_penalty(gradient_reg, "intercept_penalised")
def all_weights(theta: ndarray, m: int, lambda_: float) -> Spellings:
    """Your gradient penalises theta[0]. The intercept is not regularised."""
    yield lambda_ / m * theta


@wrong_penalty(gradient_reg, "cost_penalty_in_gradient")
def one_penalty_for_all(theta: ndarray, m: int, lambda_: float) -> Spellings:
    """You add the cost's penalty, one number, to the gradient. Each weight needs that penalty's
    derivative with respect to itself."""
    for weights in (theta[1:], theta):
        for where in (np.ones(len(theta)), without(np.ones(len(theta)), 0)):
            penalty = lambda_ / (2 * m) * squares(weights) * where
            yield from (penalty, 2 * penalty, penalty + lambda_ / m * without(theta, 0))


@wrong_penalty(gradient_reg, "penalty_missing")
def none_in_gradient(theta: ndarray, m: int, lambda_: float) -> Spellings:
    """Your gradient has no penalty: lambda_ changes nothing."""
    yield 0


@wrong_penalty(gradient_reg, "penalty_not_divided")
def gradient_undivided(theta: ndarray, m: int, lambda_: float) -> Spellings:
    """The penalty in your gradient is not divided by the number of examples."""
    yield lambda_ * without(theta, 0)


@wrong_penalty(gradient_reg, "penalty_subtracted")
def gradient_subtracted(theta: ndarray, m: int, lambda_: float) -> Spellings:
    """The penalty in your gradient is subtracted. It should be added."""
    yield -lambda_ / m * without(theta, 0)


@wrong_penalty(gradient_reg, "octave_indexing")
def second_zeroed(theta: ndarray, m: int, lambda_: float) -> Spellings:
    """You leave theta[1] unpenalised, but the intercept is theta[0]: Python counts from 0."""
    yield lambda_ / m * without(theta, 1)
    yield lambda_ / m * without(theta, 0, 1)
