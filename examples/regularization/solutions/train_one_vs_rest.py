import numpy as np

from fit_logistic import fit_logistic


def train_one_vs_rest(X: np.ndarray, y: np.ndarray, classes: int, lambda_: float) -> np.ndarray:
    """Return one row of weights per class: row c tells class c (1) from all the others (0).

    Each row minimises the cost of regularised logistic regression. The provided fit_logistic does
    that for two classes. Any other optimiser is accepted if it ends within 0.01 of the minimum in
    every weight. Leave the caller's y as it is.

    X        (m, n)  one example per row; the column of ones is already there
    y        (m,)    whole numbers from 0 to classes - 1, each of which occurs
    classes  how many there are, 3 or more
    lambda_  a number above 0
    returns  (classes, n)
    """
    # BEGIN SOLUTION
    thetas = np.zeros((classes, X.shape[1]))
    for label in range(classes):
        thetas[label] = fit_logistic(X, y == label, lambda_)
    return thetas
    # END SOLUTION
