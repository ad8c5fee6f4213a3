import matplotlib.pyplot as plt
import numpy as np


def plot_data(X: np.ndarray, y: np.ndarray) -> None:
    """Draw each example as a marker, so that the two classes can be told apart.

    X  (m, 2)  column 0 goes on the horizontal axis, column 1 on the vertical
    y  (m,)    each example's class, 0 or 1

    Any markers and colours will do. Label each class, such as "y = 1", for the legend.
    The caller labels the axes and shows the figure.
    """
    raise NotImplementedError  # Replace this line with your code.
