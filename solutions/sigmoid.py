import numpy as np


def sigmoid(z: np.ndarray) -> np.ndarray:
    """Return g(z) = 1 / (1 + e^-z), element by element.

    z        a NumPy scalar, or an array of any shape
    returns  the same shape as z
    """
    # BEGIN SOLUTION
    # The same function, in a form that cannot overflow.
    probability: np.ndarray = np.exp(-np.logaddexp(0, -z))
    return probability
    # END SOLUTION
