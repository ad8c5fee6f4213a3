import cmath
from collections.abc import Callable

Function = Callable[[float], float]


def bisect(f: Function, low: float, high: float, *, tolerance: float = 1e-8) -> float:
    """Return a number within tolerance of a root of f, by halving the interval from low to high.

    Raise ValueError if f has the same sign at both ends.
    """
    raise NotImplementedError  # Replace this line with your code.


def newton(f: Function, derivative: Function, start: float, steps: int) -> list[float]:
    """Return start, and then the point that each of this many steps of Newton's method reaches."""
    raise NotImplementedError  # Replace this line with your code.


def quadratic(a: float, b: float, c: float) -> list[complex]:
    """Return both roots of a x**2 + b x + c, in any order. Neither a nor c is 0.

    The roots may be complex. Each must be right to nine digits, even where b is huge.
    """
    root = cmath.sqrt(b * b - 4 * a * c)
    raise NotImplementedError  # Replace this line with your code.
