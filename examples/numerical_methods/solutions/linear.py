import numpy as np


def eliminate(M: np.ndarray) -> None:
    """Bring the augmented matrix M, of shape (n, n + 1), to upper triangular form, in place.

    For each column in turn, swap the row whose entry is largest in size up to the diagonal. Then
    subtract multiples of it from the rows below. Do not scale the rows.
    """
    # BEGIN SOLUTION
    for j in range(len(M)):
        pivot = j + int(abs(M[j:, j]).argmax())
        M[[j, pivot]] = M[[pivot, j]]
        M[j + 1 :] -= np.outer(M[j + 1 :, j] / M[j, j], M[j])
    # END SOLUTION


def solve(A: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the x, of shape (n,), for which A x = b. A is square, and not singular."""
    M = np.column_stack([A, b])
    eliminate(M)
    # BEGIN SOLUTION
    x = np.zeros(len(b))
    for i in reversed(range(len(b))):
        x[i] = (M[i, -1] - M[i, :-1] @ x) / M[i, i]
    return x
    # END SOLUTION
