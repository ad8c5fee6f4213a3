"""The catalogue of mistakes. Each docstring is a hint that students read, so it holds no answer."""

from collections.abc import Callable, Iterator
from functools import partial, wraps
from typing import Any

import numpy as np
from numpy import ndarray

from cases import cost, cost_reg, gradient, gradient_reg, prediction, sigmoid
from cost_function import cost_function
from grader.authoring import Part
from sigmoid import sigmoid as g

Spellings = Iterator[Any]
MistakeFunction = Callable[[ndarray, ndarray, ndarray], Spellings]
# Mistakes that may take the penalty along, and the factor that they then put on it.
WHOLE: dict[str, Callable[[int], int]] = {"sum_for_mean": lambda m: m, "sign_flipped": lambda m: -1}


def cost_penalty(theta: ndarray, y: ndarray, lambda_: float) -> float:
    return lambda_ / (2 * len(y)) * float(theta[1:] @ theta[1:])


def gradient_penalty(theta: ndarray, y: ndarray, lambda_: float) -> ndarray:
    return np.concatenate([[0], lambda_ / len(y) * theta[1:]])


def in_both(
    plain: Part, regularised: Part, penalty: Callable[..., Any], id: str
) -> Callable[[MistakeFunction], MistakeFunction]:
    """Register a mistake in the unregularised term for both parts, with a right penalty."""

    def register(function: MistakeFunction) -> MistakeFunction:
        @wraps(function)
        def penalised(theta: ndarray, X: ndarray, y: ndarray, lambda_: float) -> Spellings:
            for result in function(theta, X, y):
                yield result + penalty(theta, y, lambda_)
                if id in WHOLE:
                    yield result + WHOLE[id](len(y)) * penalty(theta, y, lambda_)

        regularised.mistake(penalised, id)
        return plain.mistake(function, id)

    return register


any_cost = partial(in_both, cost, cost_reg, cost_penalty)
any_gradient = partial(in_both, gradient, gradient_reg, gradient_penalty)


# Sigmoid


@sigmoid.mistake
def sign_flipped(z: ndarray) -> ndarray:
    """Your sigmoid falls from 1 to 0, but should rise. Check the sign in the exponent."""
    return g(-z)


@sigmoid.mistake
def one_plus_missing(z: ndarray) -> Spellings:
    """Your denominator lacks its "1 +", or the parentheses that keep it in the denominator."""
    yield np.exp(z)
    yield 1 + np.exp(-z)


@sigmoid.works_only_if
def scalars_only(z: ndarray) -> bool:
    """Your sigmoid is right for one number but not for an array. math.exp and `if` take one
    number; NumPy's functions take whole arrays."""
    return z.ndim == 0


# Cost and gradient


@any_cost("sum_for_mean")
def cost_summed(theta: ndarray, X: ndarray, y: ndarray) -> Spellings:
    """Your cost is a sum over the examples. It should be their mean."""
    yield len(y) * cost_function(theta, X, y)[0]


@any_cost("sign_flipped")
def cost_negated(theta: ndarray, X: ndarray, y: ndarray) -> Spellings:
    """A sign is wrong in your cost. Both logarithms are negative; both must add to the cost."""
    h = g(X @ theta)
    positives, negatives = np.mean(y * np.log(h)), np.mean((1 - y) * np.log(1 - h))
    yield from (positives + negatives, positives - negatives, negatives - positives)


@any_cost("no_sigmoid")
def cost_of_z(theta: ndarray, X: ndarray, y: ndarray) -> Spellings:
    """Your cost uses theta . x as the probability. Pass it through the sigmoid first."""
    z = X @ theta
    yield np.mean(-y * np.log(z) - (1 - y) * np.log(1 - z))


@any_cost("no_log")
def no_log(theta: ndarray, X: ndarray, y: ndarray) -> Spellings:
    """Your cost uses the probabilities themselves, where it should use their logarithms."""
    h = g(X @ theta)
    yield np.mean(-y * h - (1 - y) * (1 - h))
    yield np.mean(-y * np.log(h) - (1 - y) * (1 - h))
    yield np.mean(-y * h - (1 - y) * np.log(1 - h))


@any_cost("log10")
def log10(theta: ndarray, X: ndarray, y: ndarray) -> Spellings:
    """Your cost uses the base-10 logarithm. It needs the natural one."""
    yield cost_function(theta, X, y)[0] / np.log(10)


@any_cost("squared_error")
def squared_error(theta: ndarray, X: ndarray, y: ndarray) -> Spellings:
    """Your cost is linear regression's squared error. Logistic regression uses cross-entropy."""
    for h in (g(X @ theta), X @ theta):
        total = np.sum((h - y) ** 2)
        yield from (total / len(y), total / (2 * len(y)), total / 2, total)


@any_gradient("sum_for_mean")
def gradient_summed(theta: ndarray, X: ndarray, y: ndarray) -> Spellings:
    """Your gradient is a sum over the examples. It should be their mean."""
    yield len(y) * cost_function(theta, X, y)[1]


@any_gradient("sign_flipped")
def gradient_negated(theta: ndarray, X: ndarray, y: ndarray) -> Spellings:
    """Your gradient has the wrong sign. Check the order in the difference between h and y."""
    yield -cost_function(theta, X, y)[1]


@any_gradient("no_sigmoid")
def gradient_of_z(theta: ndarray, X: ndarray, y: ndarray) -> Spellings:
    """Your gradient uses theta . x as the probability. Pass it through the sigmoid first."""
    yield X.T @ (X @ theta - y) / len(y)


@any_gradient("squared_error")
def gradient_of_squares(theta: ndarray, X: ndarray, y: ndarray) -> Spellings:
    """This is the gradient of the squared error. That of the cross-entropy has no h (1 - h)."""
    h = g(X @ theta)
    half = X.T @ ((h - y) * h * (1 - h)) / len(y)
    yield from (half, 2 * half)


# Sizes taken from the course's data


def assumes(id: str, what: str, works: Callable[[int, int], list[bool]], *parts: Part) -> None:
    """`works(m, n)` says, for each way of making the mistake, whether that size still works."""

    def condition(theta: ndarray, X: ndarray, *_: Any) -> Spellings:
        yield from works(X.shape[0], X.shape[1])

    condition.__doc__ = f"Your code assumes {what}. Take the sizes from the arguments."
    for part in parts:
        part.works_only_if(condition, id)


ALL = cost, gradient, prediction, cost_reg, gradient_reg
assumes("three_features_assumed", "that X has three columns", lambda m, n: [n == 3, n <= 3], *ALL)
assumes("hundred_rows_assumed", "that X has 100 rows", lambda m, n: [m == 100], *ALL)
assumes("admissions_shape_assumed", "an X of (100, 3)", lambda m, n: [(m, n) == (100, 3)], *ALL)
assumes(
    "microchips_shape_assumed",
    "the microchip data's 118 rows or 28 columns",
    lambda m, n: [m == 118, n == 28, (m, n) == (118, 28)],
    cost_reg,
    gradient_reg,
)


# Predict


@prediction.mistake
def threshold_before_sigmoid(theta: ndarray, X: ndarray) -> ndarray:
    """You compare theta . x with 0.5, but 0.5 is the threshold for the probability."""
    return np.asarray(X @ theta >= 0.5, int)


@prediction.mistake
def returns_probabilities(theta: ndarray, X: ndarray) -> ndarray:
    """You return the probabilities. Turn each into a class, 0 or 1."""
    return g(X @ theta)
