import numpy as np

from cost_function import cost_function


def cost_function_reg(
    theta: np.ndarray, X: np.ndarray, y: np.ndarray, lambda_: float
) -> tuple[float, np.ndarray]:
    """Return the regularised cost of logistic regression at theta, and its gradient.

        J           = the cost of cost_function + lambda/(2m) * sum of theta_j^2 for j >= 1
        dJ/dtheta_j = its gradient              + lambda/m * theta_j             for j >= 1

    The intercept, theta_0, is not penalised. Leave the caller's theta as it is.

    theta    (n,)
    X        (m, n)  one example per row; the column of ones is already there
    y        (m,)    0 or 1
    lambda_  a number, 0 or more
    returns  J, a number, and the gradient, (n,)
    """
    # BEGIN SOLUTION
    plain, slope = cost_function(theta, X, y)
    weights = np.concatenate([[0], theta[1:]])
    strength = lambda_ / len(y)
    return plain + strength / 2 * float(weights @ weights), slope + strength * weights
    # END SOLUTION
