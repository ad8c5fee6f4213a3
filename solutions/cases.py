"""The nine parts: their seeded cases, published figures, advice and pictures."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

import pictures
from cost_function import cost_function
from cost_function_reg import cost_function_reg
from grader.authoring import Case, Part
from map_feature import map_feature
from models import train_admissions, train_microchips
from plot_data import plot_data
from predict import predict
from sigmoid import sigmoid as g
from workspace import load

NUMBER = r"(?<![\d.]){}(\.0*)?(?![\d.])"
LEGEND = {
    "y = 0": r"\b(not?|non|bad|false)(?![a-z])|\bneg|\b(not|non|un)(adm|acc|app|pass|succ|qual)|"
    r"n't|reject|den(y|ied)|declin|refus|fail|disappr|"
    rf"[未不没负拒]|{NUMBER.format(0)}",
    "y = 1": r"admit|accept|approv|pass|\bpos|\b(yes|true|good)\b|录取|通过|合格|接受|正|"
    + NUMBER.format(1),
}

plot = Part("plot_data", plot_data, draws=True, legend=LEGEND)
sigmoid = Part("sigmoid", g)
cost = Part("cost", cost_function, output=0, builds_on=[sigmoid])
gradient = Part("gradient", cost_function, output=1, builds_on=[sigmoid])
prediction = Part("predict", predict, builds_on=[sigmoid])
admissions = Part(
    "admissions", train_admissions, output="predictions", builds_on=[cost, gradient, prediction]
)
cost_reg = Part("cost_reg", cost_function_reg, output=0, builds_on=[sigmoid, cost])
gradient_reg = Part("gradient_reg", cost_function_reg, output=1, builds_on=[sigmoid, gradient])
microchips = Part(
    "microchips",
    train_microchips,
    output="predictions",
    builds_on=[cost_reg, gradient_reg, prediction],
)

# No case has one row, which np.squeeze would turn into a number.
# Each size of the course's data appears alone and with the other, to tell which one is assumed.
SIZES = [(4, 2), (7, 4), (6, 6), (2, 4), (40, 5), (100, 3), (100, 2), (12, 3)]
REG_SIZES = [*SIZES, (118, 28), (118, 4), (9, 28)]


def away_from_zero(rng: Generator, low: float, high: float, size: int) -> np.ndarray:
    return np.array(rng.choice([-1, 1], size) * rng.uniform(low, high, size)).round(2)


def labels(rng: Generator, m: int) -> np.ndarray:
    return rng.permutation(np.arange(m) % 5 % 2).astype(float)  # two in five are positive


def problem(rng: Generator, m: int, n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every weight is large, to show in a penalty, but |theta . x| stays below 3.5.

    Beyond that, an epsilon inside the logarithm would move a right cost out of tolerance.
    """
    theta = away_from_zero(rng, 1, 2, n)
    features = rng.uniform(-1, 1, (m, n - 1))
    features *= 1.4 / np.abs(features @ theta[1:]).clip(0.7).max()
    return theta, np.column_stack([np.ones(m), features.round(2)]), labels(rng, m)


def gentle_problem(rng: Generator, m: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """0 < theta . x < 1, where a cost that forgets the sigmoid is still a number."""
    X = np.column_stack([np.ones(m), rng.uniform(-1, 1, (m, 3)).round(2)])
    return np.array([0.5, *away_from_zero(rng, 0.1, 0.15, 3)]), X, labels(rng, m)


@plot.cases
def two_classes(rng: Generator) -> Iterator[Case]:
    X = np.column_stack([rng.choice(np.arange(32, 99), 15, replace=False) for _ in range(2)])
    yield Case(X + np.array([0.25, 0.5]), np.array([0, 1, *labels(rng, 13)]))
    # More rows than the course's tables have, so that code which draws only the first ones shows.
    # It starts otherwise, so that a legend which relies on the order of the rows shows too.
    yield Case(rng.uniform(32, 99, (130, 2)).round(2), np.array([1, 1, *labels(rng, 128)]))


@sigmoid.cases
def any_shape(rng: Generator) -> Iterator[Case]:
    yield Case(np.float64(round(rng.uniform(0.5, 3), 2)))
    yield Case(np.float64(round(rng.uniform(-3, -0.5), 2)))
    yield Case(np.array([0, *away_from_zero(rng, 0.1, 4, 3)]))
    yield Case(np.linspace(-30, 30, 41) + rng.uniform(0.1, 0.6))
    for shape in [(2, 3), (4, 4), (5, 1), (2, 3, 2)]:
        yield Case(rng.uniform(-6, 6, shape).round(2))


@cost.cases
@gradient.cases
def varied(rng: Generator) -> Iterator[Case]:
    for m, n in SIZES:
        yield Case(*problem(rng, m, n))
    for m in (5, 8):
        yield Case(*gentle_problem(rng, m))


@cost_reg.cases
@gradient_reg.cases
def varied_with_lambda(rng: Generator) -> Iterator[Case]:
    for m, n in REG_SIZES:
        yield Case(*problem(rng, m, n), round(rng.integers(3, 9) + rng.uniform(0.3, 0.7), 2))
    yield Case(*problem(rng, 5, 4), 0.0)
    for m in (5, 8):
        yield Case(*gentle_problem(rng, m), round(rng.uniform(0.3, 0.7), 2))


@prediction.cases
def near_the_threshold(rng: Generator) -> Iterator[Case]:
    """Examples on both sides of theta . x = 0, from very close to far, but none on it."""
    for m, n in SIZES:
        theta, X, _ = problem(rng, m, n)
        distances = np.resize([0.3, -0.3, 0.001, -0.001, 3, -3, 0.05, -0.05, 0.7, -0.7], m)
        X[:, -1] += (rng.permutation(distances) * rng.uniform(0.8, 1.2, m) - X @ theta) / theta[-1]
        yield Case(theta, X.round(5))


def clusters(rng: Generator, spread: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Two overlapping clusters along a random direction, and new points well inside each."""
    angle = rng.uniform(0, 2 * np.pi)
    direction = np.array([np.cos(angle), np.sin(angle)])
    side = np.array([-direction[1], direction[0]])
    half = np.outer([1, 1, 1, -1] * 2, direction) + np.outer([1] * 4 + [-1] * 4, side)
    X = np.vstack([half, -half]) + rng.normal(0, 0.05, (16, 2))
    new = np.outer(rng.permutation([-1.5, 1.5] * 12), direction) + np.outer(
        rng.uniform(-1, 1, 24), side
    )
    return spread * X, np.repeat([1.0, 0.0], 8), spread * new


@admissions.cases
def other_applicants(rng: Generator) -> Iterator[Case]:
    """The published figures could be memorised; a model of new data cannot."""
    yield Case(*clusters(rng, 2))


@microchips.cases
def other_microchips(rng: Generator) -> Iterator[Case]:
    yield Case(*clusters(rng, 2), 1.0, 1)


X1, y1 = load("ex2data1.txt")
for name, theta in [("zero", np.zeros(3)), ("test", np.array([-24, 0.2, 0.2]))]:
    cost.figure(f"cost_at_{name}", case := Case(theta, map_feature(X1[:, 0], X1[:, 1], 1), y1))
    gradient.figure(f"gradient_at_{name}", case)

trained = Case(X1, y1, np.array([[45.0, 85.0]]))
admissions.figure("optimum_cost", trained, "cost")
admissions.figure("optimum_theta", trained, "theta")
admissions.figure("admission_probability", trained, "probabilities")
admissions.figure("admissions_accuracy", trained, "accuracy")
admissions.picture("Your admissions boundary", pictures.admissions, trained)

X2, y2 = load("ex2data2.txt")
for name, theta, lambda_ in [("zero", np.zeros(28), 1.0), ("one", np.ones(28), 10.0)]:
    cost_reg.figure(f"cost_reg_at_{name}", case := Case(theta, map_feature(*X2.T), y2, lambda_))
    gradient_reg.figure(f"gradient_reg_at_{name}", case)

trained = Case(X2, y2, np.zeros((1, 2)), 1.0, 6)
microchips.figure("microchips_accuracy", trained, "accuracy")
microchips.picture("Your microchip boundary, lambda = 1", pictures.microchips, trained)

sigmoid.advice(
    "sigmoid fails or is wrong at z = -1000 or 1000, where an exponential is too large for a "
    "float. Can you keep the exponent from growing?",
    Case(np.array([-1000.0, 1000.0])),
)
prediction.advice(
    "A probability of exactly 0.5 should be predicted as 1: the rule is 'at least 0.5'.",
    Case(np.array([0.0, 1.0]), np.array([[1.0, 0.0], [1.0, 2.0], [1.0, -2.0]])),
)
