import numpy as np

from cost_function import cost_function


def cost_function_reg(theta, X, y, lambda_):
    cost, gradient = cost_function(theta, X, y)
    weights = np.concatenate([[0], theta[1:]])
    penalty = lambda_ / (2 * len(theta)) * np.sum(weights**2)
    return cost + penalty, gradient + lambda_ / len(y) * weights
