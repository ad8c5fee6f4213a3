import numpy as np
import pandas as pd

from cases import axes_part, centres_part, distances_part, kmeans_part, profile_part, variances_part
from describe import profile
from kmeans import kmeans, squared_distances
from pca import pca


@distances_part.mistake
def not_squared(X: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """These are the distances themselves. Return their squares."""
    return np.asarray(np.sqrt(squared_distances(X, centres)))


@centres_part.works_only_if
def empty_cluster(X: np.ndarray, labels: np.ndarray, centres: np.ndarray) -> bool:
    """This fails when a centre has no examples. Such a centre stays where it is."""
    return len(set(labels)) == len(centres)


@kmeans_part.mistake
def one_round(X: np.ndarray, k: int, rounds: int) -> np.ndarray:
    """Your labels are those of the first centres. Do the centres move from round to round?"""
    return kmeans(X, k, rounds=1)


@axes_part.mistake
def not_centred(X: np.ndarray, k: int) -> np.ndarray:
    """Your axes pass through the origin. Subtract the mean of each column first."""
    return np.asarray(np.linalg.svd(X)[2][:k].T)


@variances_part.mistake
def divided_by_m(X: np.ndarray, k: int) -> np.ndarray:
    """You divide by m. This exercise divides by m - 1."""
    return np.asarray(pca(X, k)[1] * (len(X) - 1) / len(X))


@profile_part.mistake
def missing_not_counted(customers: pd.DataFrame) -> pd.DataFrame:
    """A customer whose spend is missing is still a customer, but count() leaves them out."""
    return profile(customers.dropna())
