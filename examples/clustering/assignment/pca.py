import numpy as np


def pca(X: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the k principal axes of X, and the variance along each, the largest first.

    axes       (n, k)  unit vectors, as columns; each may point either way
    variances  (k,)    with m - 1 as the divisor
    """
    raise NotImplementedError  # Replace this line with your code.
