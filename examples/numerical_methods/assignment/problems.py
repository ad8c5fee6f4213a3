"""Provided: how the grader calls your root finders."""

from roots import bisect, newton


def cube_root(c: float, low: float, high: float, tolerance: float) -> tuple[float, int]:
    """Your root of x**3 - c, and the number of times that you evaluated that function."""
    tried = []

    def cubic(x: float) -> float:
        tried.append(x)
        return x**3 - c

    return bisect(cubic, low, high, tolerance=tolerance), len(tried)


def is_close_and_cheap(
    actual: tuple[float, int], expected: tuple[float, int], c: float, tolerance: float
) -> None:
    root, evaluations = actual
    assert abs(root - c ** (1 / 3)) <= tolerance, f"{root} is not within {tolerance} of the root."
    assert evaluations <= 4 * expected[1], (
        f"You evaluate f {evaluations} times, where about {expected[1]} would do."
    )


def towards_square_root(c: float, start: float, steps: int) -> list[float]:
    def parabola(x: float) -> float:
        return x * x - c

    def slope(x: float) -> float:
        return 2 * x

    return newton(parabola, slope, start, steps)
