import numpy as np


def eliminate(M: np.ndarray) -> None:
    """Bring the augmented matrix M, of shape (n, n + 1), to upper triangular form, in place.

    For each column in turn, swap the row whose entry is largest in size up to the diagonal. Then
    subtract multiples of it from the rows below. Do not scale the rows.
    """
    raise NotImplementedError  # Replace this line with your code.


def solve(A: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the x, of shape (n,), for which A x = b. A is square, and not singular."""
    M = np.column_stack([A, b])
    eliminate(M)
    raise NotImplementedError  # Replace this line with your code.
