import numpy as np

from sigmoid import sigmoid


def cost_function(theta: np.ndarray, X: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the cost of logistic regression at theta, and its gradient.

    With h_i = g(theta . x_i), and sums over the m examples:

        J           = 1/m * sum of ( -y_i log(h_i) - (1 - y_i) log(1 - h_i) )
        dJ/dtheta_j = 1/m * sum of ( h_i - y_i ) x_ij

    theta    (n,)
    X        (m, n)  one example per row; the column of ones is already there
    y        (m,)    0 or 1
    returns  J, a number, and the gradient, (n,)
    """
    raise NotImplementedError  # Replace this line with your code.
