from typing import Any

import numpy as np

Parameters = dict[str, np.ndarray]


def softmax(scores: np.ndarray) -> np.ndarray:
    """Turn each row of scores, of shape (m, classes), into probabilities that add up to 1.

    It must work for scores as large as 1000.
    """
    raise NotImplementedError  # Replace this line with your code.


def initialize(inputs: int, hidden: int, classes: int, *, seed: int = 0) -> Parameters:
    """Return W1 (inputs, hidden), b1 (hidden,), W2 (hidden, classes) and b2 (classes,).

    Biases are 0. Weights are normal, with mean 0 and variance 2 / (the rows of their matrix).
    """
    rng = np.random.default_rng(seed)
    raise NotImplementedError  # Replace this line with your code.


def forward(X: np.ndarray, parameters: Parameters) -> tuple[np.ndarray, Any]:
    """Return the probabilities, of shape (m, classes), and a cache: whatever backward needs."""
    raise NotImplementedError  # Replace this line with your code.


def backward(y: np.ndarray, cache: Any) -> Parameters:
    """Return the gradient of the loss for each parameter, under that parameter's own key.

    y, of shape (m,), holds the true classes of the batch that forward made the cache for.
    """
    raise NotImplementedError  # Replace this line with your code.


def sgd_step(parameters: Parameters, gradients: Parameters, rate: float = 0.1) -> None:
    """Move each parameter against its gradient, by rate times that gradient, in place."""
    raise NotImplementedError  # Replace this line with your code.
