import numpy as np

from cost_function import cost_function


def cost_function_reg(theta, X, y, lambda_):
    m = len(y)
    J, grad = cost_function(theta, X, y)
    grad[1:] += lambda_ / m * theta[1:]
    return J + lambda_ / (2 * m) * np.sum(theta**2), grad
