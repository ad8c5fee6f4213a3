import numpy as np

from sigmoid import sigmoid


def cost_function(theta, X, y):
    h = sigmoid(X @ theta)
    J = np.mean(-y * np.log(h) - (1 - y) * np.log(1 - h))
    return J, X.T @ (h - y) / len(y)
