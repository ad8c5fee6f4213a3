import numpy as np

from sigmoid import sigmoid


def predict(theta: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Return 1 for each example whose probability g(theta . x) is at least 0.5, else 0.

    theta    (n,)
    X        (m, n)  one example per row; the column of ones is already there
    returns  (m,)
    """
    # BEGIN SOLUTION
    return np.where(sigmoid(X @ theta) >= 0.5, 1, 0)
    # END SOLUTION
