import numpy as np


def predict_one_vs_rest(thetas: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Return, for each example, the class whose classifier gives it the highest probability.

    Classes count from 0. Ties may go either way.

    thetas   (classes, n)  as train_one_vs_rest returns them
    X        (m, n)        one example per row; the column of ones is already there
    returns  (m,)
    """
    # BEGIN SOLUTION
    return np.asarray(np.argmax(X @ thetas.T, axis=1))  # the sigmoid keeps the scores' order
    # END SOLUTION
