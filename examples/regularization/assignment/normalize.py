import numpy as np


def normalize(X: np.ndarray, X_train: np.ndarray) -> np.ndarray:
    """Return X with each column centred and scaled by the statistics of that column of X_train.

        result_ij = (X_ij - mean_j) / deviation_j

    The standard deviation may divide by m or by m - 1: both are accepted. No column of X_train is
    constant. Leave the caller's arrays as they are.

    X        (k, n)  the examples to convert, one per row, with no column of ones
    X_train  (m, n)  the examples that the means and deviations come from
    returns  (k, n)
    """
    raise NotImplementedError  # Replace this line with your code.
