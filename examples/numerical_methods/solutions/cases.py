from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

import problems
from counting import binomial
from grader.authoring import Case, Part
from grader.checks import any_order
from linear import eliminate, solve
from roots import quadratic
from stability import plot_region

bisect_part = Part("bisect", problems.cube_root, check=problems.is_close_and_cheap)
newton_part = Part("newton", problems.towards_square_root)
quadratic_part = Part("quadratic", quadratic, check=any_order)
binomial_part = Part("binomial", binomial)
eliminate_part = Part("eliminate", eliminate, changes=["M"])
solve_part = Part("solve", solve)
stability_part = Part("stability", plot_region, draws=True)


def between(rng: Generator, low: float, high: float) -> float:
    return round(rng.uniform(low, high), 1)


@bisect_part.cases
def brackets(rng: Generator) -> Iterator[Case]:
    for tolerance in [1e-3, 1e-6, 1e-10]:
        yield Case(between(rng, 2, 60), 0.0, between(rng, 4, 9), tolerance)
    yield Case(between(rng, 2, 7), 2.0, 5.0, 1e-6).expecting(ValueError)


@newton_part.cases
def starts(rng: Generator) -> Iterator[Case]:
    for steps in [1, 3, 6]:
        yield Case(between(rng, 2, 9), between(rng, 4, 20), steps)


@quadratic_part.cases
def coefficients(rng: Generator) -> Iterator[Case]:
    yield Case(1.0, between(rng, 5, 9), between(rng, 1, 4))
    yield Case(2.0, between(rng, -9, -5), between(rng, -4, -1))
    yield Case(between(rng, 2, 4), between(rng, 1, 2), between(rng, 2, 5))
    yield Case(1.0, 1e9, between(rng, 1, 4))
    yield Case(2.0, -1e9, between(rng, 1, 4))


@binomial_part.cases
def choices(rng: Generator) -> Iterator[Case]:
    yield Case(int(rng.integers(5, 9)), 2)
    yield Case(int(rng.integers(5, 9)), 0)
    yield Case(3, int(rng.integers(4, 9)))
    yield Case(int(rng.integers(100, 120)), 40)
    yield Case(int(rng.integers(250, 300)), 125)


@eliminate_part.cases
def augmented_matrices(rng: Generator) -> Iterator[Case]:
    yield Case(np.array([[1, between(rng, 2, 5), 3], [-4, 2, between(rng, 1, 5)]]))
    for n in [3, 8]:
        yield Case(rng.uniform(-5, 5, (n, n + 1)))  # unrounded, so that no pivots tie


@solve_part.cases
def systems(rng: Generator) -> Iterator[Case]:
    for n in [2, 3, 10]:
        dominant = rng.uniform(-1, 1, (n, n)).round(1) + 2 * n * np.eye(n)
        yield Case(dominant[::-1], rng.uniform(-9, 9, n).round(1))


@stability_part.cases
def methods(rng: Generator) -> Iterator[Case]:
    yield Case([1, 1, round(rng.uniform(0.35, 0.6), 2)])
    yield Case([1, 1, 1 / 2, 1 / 6, 1 / 24])
