import cmath
from collections.abc import Callable

Function = Callable[[float], float]


def bisect(f: Function, low: float, high: float, *, tolerance: float = 1e-8) -> float:
    """Return a number within tolerance of a root of f, by halving the interval from low to high.

    Raise ValueError if f has the same sign at both ends.
    """
    # BEGIN SOLUTION
    at_low = f(low)
    if at_low * f(high) > 0:
        raise ValueError("f has the same sign at both ends")
    while high - low > tolerance:
        middle = (low + high) / 2
        if at_low * f(middle) > 0:
            low = middle
        else:
            high = middle
    return (low + high) / 2
    # END SOLUTION


def newton(f: Function, derivative: Function, start: float, steps: int) -> list[float]:
    """Return start, and then the point that each of this many steps of Newton's method reaches."""
    # BEGIN SOLUTION
    points = [start]
    for _ in range(steps):
        x = points[-1]
        points.append(x - f(x) / derivative(x))
    return points
    # END SOLUTION


def quadratic(a: float, b: float, c: float) -> list[complex]:
    """Return both roots of a x**2 + b x + c, in any order. Neither a nor c is 0.

    The roots may be complex. Each must be right to nine digits, even where b is huge.
    """
    root = cmath.sqrt(b * b - 4 * a * c)
    # BEGIN SOLUTION
    q = -(b + root) / 2 if b >= 0 else -(b - root) / 2
    return [q / a, c / q]
    # END SOLUTION
