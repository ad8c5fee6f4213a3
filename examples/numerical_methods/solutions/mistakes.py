import math

import numpy as np

from cases import binomial_part, bisect_part, eliminate_part, newton_part, quadratic_part
from problems import towards_square_root


@bisect_part.works_only_if
def bracket_unchecked(c: float, low: float, high: float, tolerance: float) -> bool:
    """Your roots are right. But raise ValueError when f has the same sign at both ends."""
    return low**3 < c < high**3


@newton_part.mistake
def start_left_out(c: float, start: float, steps: int) -> list[float]:
    """Your steps are right, but the list must begin with the starting point."""
    return towards_square_root(c, start, steps)[1:]


@quadratic_part.works_only_if
def cancellation(a: float, b: float, c: float) -> bool:
    """Where b is huge, one root is lost by subtracting nearly equal numbers. Find the other first,
    and use the product of the two."""
    return abs(b) < 1e6


@binomial_part.works_only_if
def rounded(n: int, k: int) -> bool:
    """Large results come out wrong. A float holds only 16 digits, and / always gives a float."""
    return math.comb(n, k) < 2**53


@eliminate_part.mistake
def no_pivoting(M: np.ndarray) -> None:
    """You never swap rows. Bring the entry that is largest in size to the diagonal first."""
    for j in range(len(M)):
        M[j + 1 :] -= np.outer(M[j + 1 :, j] / M[j, j], M[j])
