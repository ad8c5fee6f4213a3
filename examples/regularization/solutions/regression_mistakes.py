"""Mistakes in normalising, in the cost and in its gradient. Each docstring is a student's hint."""

from collections.abc import Iterator

import numpy as np
from numpy import ndarray

from cases import cost, gradient, normalization
from linear_cost import linear_cost

Spellings = Iterator[ndarray | float]
DDOFS = (0, 1)


@normalization.mistake
def whole_table(X: ndarray, X_train: ndarray) -> Spellings:
    """You take a mean or deviation of the whole table. Each column needs its own: see `axis`."""
    yield (X - X_train.mean()) / X_train.std()
    yield (X - X_train.mean(axis=0)) / X_train.std()
    yield (X - X_train.mean()) / X_train.std(axis=0)


@normalization.mistake
def own_statistics(X: ndarray, X_train: ndarray) -> Spellings:
    """You take the statistics from X. New examples must be converted with those of X_train."""
    for ddof in DDOFS:
        yield (X - X.mean(axis=0)) / X.std(axis=0, ddof=ddof) if len(X) > 1 else np.nan


@normalization.mistake
def divided_by_variance(X: ndarray, X_train: ndarray) -> Spellings:
    """You divide by the variance, which is the square of the standard deviation."""
    for ddof in DDOFS:
        yield (X - X_train.mean(axis=0)) / X_train.var(axis=0, ddof=ddof)


@normalization.mistake
def divided_by_range(X: ndarray, X_train: ndarray) -> Spellings:
    """You divide by each column's range. Some books do, but here it is the standard deviation."""
    yield (X - X_train.mean(axis=0)) / np.ptp(X_train, axis=0)


@normalization.mistake
def not_scaled(X: ndarray, X_train: ndarray) -> Spellings:
    """You centre the columns, but do not scale them."""
    yield X - X_train.mean(axis=0)


@normalization.mistake
def parentheses_missing(X: ndarray, X_train: ndarray) -> Spellings:
    """You divide only the mean by the deviation: Python reads a - b / c as a - (b / c)."""
    for ddof in DDOFS:
        yield X - X_train.mean(axis=0) / X_train.std(axis=0, ddof=ddof)


def cost_terms(theta: ndarray, X: ndarray, y: ndarray, lambda_: float) -> tuple[float, float]:
    misfit = linear_cost(theta, X, y, 0)[0]
    return misfit, linear_cost(theta, X, y, lambda_)[0] - misfit


@cost.mistake
def intercept_penalised(theta: ndarray, X: ndarray, y: ndarray, lambda_: float) -> Spellings:
    """Your penalty includes theta[0]. The intercept is not regularised."""
    yield linear_cost(theta, X, y, lambda_)[0] + lambda_ / (2 * len(y)) * theta[0] ** 2


@cost.mistake
def penalty_missing(theta: ndarray, X: ndarray, y: ndarray, lambda_: float) -> Spellings:
    """Your cost does not depend on lambda_. Add the penalty."""
    yield linear_cost(theta, X, y, 0)[0]


@cost.mistake
def half_missing(theta: ndarray, X: ndarray, y: ndarray, lambda_: float) -> Spellings:
    """A term of your cost is twice too large. Both are divided by 2m, not by m."""
    misfit, penalty = cost_terms(theta, X, y, lambda_)
    yield from (2 * misfit + penalty, misfit + 2 * penalty, 2 * (misfit + penalty))


@cost.mistake
def times_m(theta: ndarray, X: ndarray, y: ndarray, lambda_: float) -> Spellings:
    """You multiply by m instead of dividing: Python reads a / 2 * m as (a / 2) * m."""
    misfit, penalty = cost_terms(theta, X, y, lambda_)
    factor = len(y) ** 2
    yield from (factor * misfit + penalty, misfit + factor * penalty, factor * (misfit + penalty))


@cost.mistake
def sum_squared(theta: ndarray, X: ndarray, y: ndarray, lambda_: float) -> Spellings:
    """You square a sum. Square each error or weight first, then add them up."""
    misfit, penalty = cost_terms(theta, X, y, lambda_)
    yield np.sum(X @ theta - y) ** 2 / (2 * len(y)) + penalty
    yield misfit + lambda_ * np.sum(theta[1:]) ** 2 / (2 * len(y))


@cost.mistake
def first_weight_skipped(theta: ndarray, X: ndarray, y: ndarray, lambda_: float) -> Spellings:
    """Your penalty leaves out theta[1] too. Python counts from 0: only theta[0] is exempt."""
    yield linear_cost(theta, X, y, lambda_)[0] - lambda_ / (2 * len(y)) * theta[1] ** 2


def gradient_terms(
    theta: ndarray, X: ndarray, y: ndarray, lambda_: float
) -> tuple[ndarray, ndarray]:
    misfit = linear_cost(theta, X, y, 0)[1]
    return misfit, linear_cost(theta, X, y, lambda_)[1] - misfit


@gradient.mistake
def intercept_shrunk(theta: ndarray, X: ndarray, y: ndarray, lambda_: float) -> Spellings:
    """Your gradient has a lambda term for theta[0]. The intercept is not regularised."""
    yield linear_cost(theta, X, y, 0)[1] + lambda_ / len(y) * theta


@gradient.mistake
def lambda_term_missing(theta: ndarray, X: ndarray, y: ndarray, lambda_: float) -> Spellings:
    """Your gradient does not depend on lambda_. The penalty has a derivative too."""
    yield linear_cost(theta, X, y, 0)[1]


@gradient.mistake
def half_kept(theta: ndarray, X: ndarray, y: ndarray, lambda_: float) -> Spellings:
    """A term of your gradient is half its size. Differentiating a square cancels the 1/2."""
    misfit, penalty = gradient_terms(theta, X, y, lambda_)
    yield from (misfit / 2 + penalty, misfit + penalty / 2, (misfit + penalty) / 2)


@gradient.mistake
def not_averaged(theta: ndarray, X: ndarray, y: ndarray, lambda_: float) -> Spellings:
    """A term of your gradient is m times too large. Both are divided by the number of examples."""
    misfit, penalty = gradient_terms(theta, X, y, lambda_)
    m = len(y)
    yield from (m * misfit + penalty, misfit + m * penalty, m * (misfit + penalty))


@gradient.mistake
def errors_reversed(theta: ndarray, X: ndarray, y: ndarray, lambda_: float) -> Spellings:
    """Your errors have the wrong sign. An error is the prediction minus the target."""
    misfit, penalty = gradient_terms(theta, X, y, lambda_)
    yield penalty - misfit
