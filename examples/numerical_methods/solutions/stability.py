import matplotlib.pyplot as plt
import numpy as np


def plot_region(coefficients: list[float]) -> None:
    """Draw the edge of a method's stability region: the contour on which |R(z)| is 1.

    R(z) = coefficients[0] + coefficients[1] z + coefficients[2] z**2 + ..., and z = x + iy.
    """
    x, y = np.meshgrid(np.linspace(-4, 2, 121), np.linspace(-4, 4, 161))
    # BEGIN SOLUTION
    R = np.polyval(coefficients[::-1], x + 1j * y)
    plt.contour(x, y, abs(R), levels=[1])
    # END SOLUTION
