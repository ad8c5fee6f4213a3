import numpy as np

from linear_cost import linear_cost


def gradient_descent(
    theta: np.ndarray, X: np.ndarray, y: np.ndarray, lambda_: float, alpha: float, steps: int
) -> np.ndarray:
    """Start at theta, take exactly `steps` steps down linear_cost, and return where you end.

        one step:  theta <- theta - alpha * gradient at theta

    A step uses all m examples, and moves every theta_j at once. Leave the caller's theta as it is:
    `theta -= ...` would change it.

    theta, X, y, lambda_  as for linear_cost
    alpha    the learning rate, above 0
    steps    a whole number, 1 or more
    returns  (n,)
    """
    # BEGIN SOLUTION
    for _ in range(steps):
        _, gradient = linear_cost(theta, X, y, lambda_)
        theta = theta - alpha * gradient
    return theta
    # END SOLUTION
