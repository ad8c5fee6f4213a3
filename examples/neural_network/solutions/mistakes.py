import numpy as np

import checks
from cases import backward_part, forward_part, softmax_part, step_part
from layers import Parameters, backward, forward, softmax


@softmax_part.mistake
def down_the_columns(scores: np.ndarray) -> np.ndarray:
    """Your columns add up to 1. Each row is one example, so it is the rows that must."""
    return softmax(scores.T).T


@softmax_part.works_only_if
def overflows(scores: np.ndarray) -> bool:
    """This fails on large scores. Shifting a row changes nothing: shift each by its own amount."""
    return bool(scores.max() < 700)


@forward_part.mistake
def no_activation(X: np.ndarray, parameters: Parameters) -> np.ndarray:
    """Your hidden layer is linear. Its negative values must become 0."""
    hidden = X @ parameters["W1"] + parameters["b1"]
    return softmax(hidden @ parameters["W2"] + parameters["b2"])


@backward_part.mistake
def summed_over_batch(X: np.ndarray, y: np.ndarray, parameters: Parameters) -> Parameters:
    """Your gradients are m times too large. The loss is a mean over the batch, not a sum."""
    return {name: len(y) * own for name, own in checks.gradients(X, y, parameters).items()}


@backward_part.mistake
def through_idle_units(X: np.ndarray, y: np.ndarray, parameters: Parameters) -> Parameters:
    """W2 and b2 are right. But no gradient flows back through a hidden unit that was 0."""
    _, hidden, probabilities, W2 = cache = forward(X, parameters)[1]
    unmasked = backward(y, (X, np.ones_like(hidden), probabilities, W2))
    return backward(y, cache) | {"W1": unmasked["W1"], "b1": unmasked["b1"]}


@step_part.mistake
def uphill(parameters: Parameters, gradients: Parameters, rate: float) -> None:
    """You step along the gradient, which makes the loss grow."""
    for name in parameters:
        parameters[name] += rate * gradients[name]
