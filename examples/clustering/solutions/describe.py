import matplotlib.pyplot as plt
import numpy as np
import pandas as pd


def profile(customers: pd.DataFrame) -> pd.DataFrame:
    """Summarise a table that has the columns "cluster" and "spend", where spend may be missing.

    Return one row for each cluster, labelled by the cluster, with two columns:
    "customers", how many it has, and "spend", the mean of the amounts that are known.
    """
    # BEGIN SOLUTION
    return customers.groupby("cluster")["spend"].agg(customers="size", spend="mean")
    # END SOLUTION


def plot_spread(X: np.ndarray, centre: np.ndarray, bins: int = 10) -> None:
    """Draw a histogram of the distances from the examples to the centre, with this many bins."""
    # BEGIN SOLUTION
    plt.hist(np.linalg.norm(X - centre, axis=1), bins=bins)
    # END SOLUTION
