"""The eight parts: their seeded cases, published figures and pictures."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

import pictures
from grader.authoring import Case, Part
from gradient_descent import gradient_descent
from linear_cost import linear_cost
from models import train_grains, train_tide, with_ones
from normalize import normalize
from predict_one_vs_rest import predict_one_vs_rest
from train_one_vs_rest import train_one_vs_rest
from workspace import load

normalization = Part("normalize", normalize)
cost = Part("cost", linear_cost, output=0)
gradient = Part("gradient", linear_cost, output=1)
descent = Part("descent", gradient_descent, builds_on=[gradient])
tide = Part("tide", train_tide, output="predictions", builds_on=[normalization, cost, gradient])
training = Part("train", train_one_vs_rest)
prediction = Part("predict", predict_one_vs_rest)
grains = Part("grains", train_grains, output="predictions", builds_on=[training, prediction])


def examples(rng: Generator, m: int, n: int) -> np.ndarray:
    return with_ones(rng.uniform(-1.5, 1.5, (m, n - 1)).round(1))


def problem(rng: Generator, m: int, n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """No weight is near 0 or 1, where a wrong penalty would look right."""
    theta = rng.choice([-1, 1], n) * rng.uniform(1.3, 3, n).round(1)
    return theta, examples(rng, m, n), rng.uniform(-5, 5, m).round(1)


def strength(rng: Generator) -> float:
    return round(rng.uniform(2.2, 3.8), 1)


@normalization.cases
def unlike_scales(rng: Generator) -> Iterator[Case]:
    """From 60 training rows on, dividing by m or by m - 1 differs by less than the tolerance."""
    for k, m, n in [(2, 60, 2), (1, 60, 3), (4, 70, 4), (5, 80, 1)]:
        spread = np.array([4, 300, 0.2, 25])[:n]
        centre = spread * rng.uniform(2, 5, n)
        X, X_train = (rng.normal(centre, spread, (rows, n)).round(2) for rows in (k, m))
        yield Case(X, X_train)
    yield Case(X_train, X_train)


@cost.cases
@gradient.cases
def varied(rng: Generator) -> Iterator[Case]:
    for m, n in [(3, 2), (4, 4), (2, 3), (3, 6), (30, 5)]:
        yield Case(*problem(rng, m, n), strength(rng))
    yield Case(*problem(rng, 5, 3), 0.0)


@descent.cases
def short_of_the_minimum(rng: Generator) -> Iterator[Case]:
    """At the minimum, a wrong start, rate or number of steps would no longer show."""
    for m, n, steps in [(3, 2, 1), (4, 4, 2), (8, 3, 7), (30, 5, 25)]:
        yield Case(*problem(rng, m, n), strength(rng), round(rng.uniform(0.03, 0.08), 3), steps)
    yield Case(*problem(rng, 6, 3), 0.0, 0.1, 4)


@tide.cases
def another_day(rng: Generator) -> Iterator[Case]:
    """The published figures could be memorised; a model of new data cannot."""
    hours = rng.uniform(-6, 6, 60).round(2)
    level = 3 + np.sin(hours / 2 + rng.uniform(0, 6)) + rng.normal(0, 0.2, 60)
    yield Case(hours, level.round(2), np.linspace(-5, 5, 6), 1.0, 4)


@training.cases
def well_penalised(rng: Generator) -> Iterator[Case]:
    """A firm penalty makes the minimum sharp, so that every optimiser ends at the same place."""
    for m, n, classes in [(6, 2, 3), (12, 3, 3), (16, 3, 4), (30, 4, 10)]:
        y = rng.permutation(np.arange(m) % classes)
        features = rng.normal(0, 1.5, (classes, n - 1))[y] + rng.normal(0, 0.7, (m, n - 1))
        yield Case(with_ones(features.round(1)), y, classes, strength(rng))


@prediction.cases
def clear_winners(rng: Generator) -> Iterator[Case]:
    """No ties, and no score so large that its sigmoid rounds to 1 and makes one."""
    for m, n, classes in [(4, 2, 3), (2, 3, 4), (3, 3, 3), (10, 4, 10), (30, 3, 4)]:
        thetas, X = rng.uniform(-2, 2, (classes, n)).round(2), examples(rng, 20 * m, n)
        thetas[:, 0] = rng.uniform(-1, 0, classes).round(2)  # so that no class always wins
        scores = np.sort(X @ thetas.T)
        yield Case(thetas, X[scores[:, -1] - scores[:, -2] > 0.01][:m])


@grains.cases
def another_harvest(rng: Generator) -> Iterator[Case]:
    """Four tight clusters round a circle, and new points at their centres."""
    angles = rng.uniform(0, 2 * np.pi) + rng.permutation(4) * np.pi / 2
    centres = 2 * np.column_stack([np.cos(angles), np.sin(angles)])
    y = np.arange(20) % 4
    yield Case(rng.normal(centres[y], 0.3).round(2), y, centres[rng.permutation(y)].round(2), 1.0)


hours, level = load("tide_train.txt", columns=2).T
line = with_ones(hours), level
cost.figure("cost_at_ones", Case(np.ones(2), *line, 1.0))
gradient.figure("gradient_at_ones", Case(np.ones(2), *line, 1.0))
descent.figure("line_theta", Case(np.zeros(2), *line, 0.0, 0.05, 200))

trained = Case(hours, level, np.linspace(-6, 6, 61), 0.1, 9)
tide.figure("tide_error", trained, "error")
tide.picture("Your tide curve: degree 9, lambda = 0.1", pictures.tide, trained)

table = load("grains.txt", columns=3)
trained = Case(table[:, :2], table[:, 2].astype(int), pictures.grid_around(table[:, :2]), 1.0)
grains.figure("grains_accuracy", trained, "accuracy")
grains.picture("Your three varieties, lambda = 1", pictures.grains, trained)
