import numpy as np


def linear_cost(
    theta: np.ndarray, X: np.ndarray, y: np.ndarray, lambda_: float
) -> tuple[float, np.ndarray]:
    """Return the regularised cost of linear regression at theta, and its gradient.

        J           = 1/(2m) * sum of (theta . x_i - y_i)^2   + lambda/(2m) * sum of theta_j^2
        dJ/dtheta_j = 1/m * sum of (theta . x_i - y_i) * x_ij + lambda/m * theta_j

    Both lambda terms are for j >= 1: the intercept, theta_0, is not penalised. Leave the caller's
    theta as it is.

    theta    (n,)
    X        (m, n)  one example per row; the column of ones is already there
    y        (m,)
    lambda_  a number, 0 or more
    returns  J, a number, and the gradient, (n,)
    """
    # BEGIN SOLUTION
    m = len(y)
    errors = X @ theta - y
    weights = np.concatenate([[0], theta[1:]])
    cost = (errors @ errors + lambda_ * weights @ weights) / (2 * m)
    return float(cost), (X.T @ errors + lambda_ * weights) / m
    # END SOLUTION
