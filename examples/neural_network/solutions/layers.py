from typing import Any

import numpy as np

Parameters = dict[str, np.ndarray]


def softmax(scores: np.ndarray) -> np.ndarray:
    """Turn each row of scores, of shape (m, classes), into probabilities that add up to 1.

    It must work for scores as large as 1000.
    """
    # BEGIN SOLUTION
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))
    # END SOLUTION


def initialize(inputs: int, hidden: int, classes: int, *, seed: int = 0) -> Parameters:
    """Return W1 (inputs, hidden), b1 (hidden,), W2 (hidden, classes) and b2 (classes,).

    Biases are 0. Weights are normal, with mean 0 and variance 2 / (the rows of their matrix).
    """
    rng = np.random.default_rng(seed)
    # BEGIN SOLUTION
    W1 = rng.normal(0, np.sqrt(2 / inputs), (inputs, hidden))
    W2 = rng.normal(0, np.sqrt(2 / hidden), (hidden, classes))
    return {"W1": W1, "b1": np.zeros(hidden), "W2": W2, "b2": np.zeros(classes)}
    # END SOLUTION


def forward(X: np.ndarray, parameters: Parameters) -> tuple[np.ndarray, Any]:
    """Return the probabilities, of shape (m, classes), and a cache: whatever backward needs."""
    # BEGIN SOLUTION
    hidden = np.maximum(0, X @ parameters["W1"] + parameters["b1"])
    probabilities = softmax(hidden @ parameters["W2"] + parameters["b2"])
    return probabilities, (X, hidden, probabilities, parameters["W2"])
    # END SOLUTION


def backward(y: np.ndarray, cache: Any) -> Parameters:
    """Return the gradient of the loss for each parameter, under that parameter's own key.

    y, of shape (m,), holds the true classes of the batch that forward made the cache for.
    """
    # BEGIN SOLUTION
    X, hidden, probabilities, W2 = cache
    d_scores = (probabilities - np.eye(W2.shape[1])[y]) / len(y)
    d_hidden = d_scores @ W2.T * (hidden > 0)
    return {
        "W1": X.T @ d_hidden,
        "b1": d_hidden.sum(axis=0),
        "W2": hidden.T @ d_scores,
        "b2": d_scores.sum(axis=0),
    }
    # END SOLUTION


def sgd_step(parameters: Parameters, gradients: Parameters, rate: float = 0.1) -> None:
    """Move each parameter against its gradient, by rate times that gradient, in place."""
    # BEGIN SOLUTION
    for name in parameters:
        parameters[name] -= rate * gradients[name]
    # END SOLUTION
