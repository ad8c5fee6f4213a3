import numpy as np


def squared_distances(X: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return the squared distance from each row of X to each of k centres, with shape (m, k)."""
    raise NotImplementedError  # Replace this line with your code.


def move_centres(X: np.ndarray, labels: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return new centres, of shape (k, n): row j is the mean of the examples with label j.

    A centre that has no examples stays where it is. Leave the caller's arrays as they are.
    """
    raise NotImplementedError  # Replace this line with your code.


def first_centres(X: np.ndarray, k: int) -> np.ndarray:
    """Given: k examples that lie far apart."""
    chosen = [0]
    while len(chosen) < k:
        gaps = np.linalg.norm(X[:, np.newaxis] - X[chosen], axis=2).min(axis=1)
        chosen.append(int(gaps.argmax()))
    return X[chosen]


def kmeans(X: np.ndarray, k: int, *, rounds: int = 50) -> np.ndarray:
    """Return the cluster of each example, with shape (m,). Number the clusters as you like.

    In each round, give every example to its nearest centre, and then move the centres.
    """
    centres = first_centres(X, k)
    raise NotImplementedError  # Replace this line with your code.
