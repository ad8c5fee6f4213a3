from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

import checks
from curves import plot_losses
from grader.authoring import Case, Part
from grader.checks import accuracy_at_least
from layers import Parameters, initialize, sgd_step, softmax
from rings import rings

softmax_part = Part("softmax", softmax)
initialize_part = Part("initialize", initialize, check=checks.is_he_initialised)
forward_part = Part("forward", checks.probabilities)
backward_part = Part("backward", checks.gradients)
step_part = Part("step", sgd_step, changes=["parameters"])
network_part = Part("network", checks.predictions, check=accuracy_at_least(0.9))
curves_part = Part("curves", plot_losses, draws=True)

SIZES = [(2, 2, 3, 2), (4, 4, 4, 4), (30, 5, 8, 3)]  # examples, inputs, hidden units, classes


def some_parameters(rng: Generator, inputs: int, hidden: int, classes: int) -> Parameters:
    shapes = {"W1": (inputs, hidden), "b1": (hidden,), "W2": (hidden, classes), "b2": (classes,)}
    # Not rounded, so that no unit lies exactly on the kink, where either slope is right.
    return {name: rng.uniform(-1, 1, shape) for name, shape in shapes.items()}


@softmax_part.cases
def scores(rng: Generator) -> Iterator[Case]:
    for shape in [(2, 3), (4, 4), (20, 5)]:
        yield Case(rng.uniform(-3, 3, shape).round(1))
    yield Case(rng.uniform(-3, 3, (2, 3)).round(1) + np.array([[1000], [0]]))


@initialize_part.cases
def wide_layers(rng: Generator) -> Iterator[Case]:
    """Wide enough that chance cannot take a right answer outside the check's bounds."""
    for inputs, hidden, classes in [(20, 200, 10), (100, 50, 40)]:
        yield Case(inputs, hidden, classes, seed=int(rng.integers(1000)))


@forward_part.cases
def batches(rng: Generator) -> Iterator[Case]:
    for m, *sizes in SIZES:
        yield Case(rng.uniform(-2, 2, (m, sizes[0])).round(1), some_parameters(rng, *sizes))


@backward_part.cases
def labelled_batches(rng: Generator) -> Iterator[Case]:
    for m, *sizes in SIZES:
        X, y = rng.uniform(-2, 2, (m, sizes[0])).round(1), rng.integers(sizes[2], size=m)
        yield Case(X, y, some_parameters(rng, *sizes))


@step_part.cases
def steps(rng: Generator) -> Iterator[Case]:
    for (_, *sizes), rate in zip(SIZES, [0.5, 0.1, 0.02], strict=True):
        yield Case(some_parameters(rng, *sizes), some_parameters(rng, *sizes), rate=rate)


@network_part.hidden_cases
def held_out(rng: Generator) -> Iterator[Case]:
    (X, y), (new, labels) = rings(300, rng), rings(200, rng)
    yield Case(X, y, new).expecting(labels)


@curves_part.cases
def histories(rng: Generator) -> Iterator[Case]:
    for epochs in [5, 30]:
        training = rng.uniform(1, 2) / np.arange(1, epochs + 1)
        validation = training + np.linspace(0.1, rng.uniform(0.4, 0.8), epochs)
        losses = {"training": training, "validation": validation}
        yield Case({name: own.round(2).tolist() for name, own in losses.items()})
