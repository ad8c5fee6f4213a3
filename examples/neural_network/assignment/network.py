import numpy as np

from layers import backward, forward, initialize, sgd_step


class Network:
    def __init__(self, hidden: int, rate: float = 0.5, steps: int = 300) -> None:
        self.hidden, self.rate, self.steps = hidden, rate, steps

    def fit(self, X: np.ndarray, y: np.ndarray) -> "Network":
        """Train by gradient descent, on all of X at every step."""
        self.parameters = initialize(X.shape[1], self.hidden, y.max() + 1)
        for _ in range(self.steps):
            raise NotImplementedError  # Replace this line with your code.
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return the likeliest class of each row, with shape (m,)."""
        raise NotImplementedError  # Replace this line with your code.
