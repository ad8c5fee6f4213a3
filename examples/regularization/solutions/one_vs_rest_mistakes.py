"""Mistakes in training and using one-vs-rest. Each docstring is a student's hint."""

from collections.abc import Iterator

import numpy as np
from numpy import ndarray
from scipy.special import expit

from cases import prediction, training
from predict_one_vs_rest import predict_one_vs_rest
from train_one_vs_rest import train_one_vs_rest


@training.mistake
def transposed(X: ndarray, y: ndarray, classes: int, lambda_: float) -> ndarray:
    """You return a column for each class. Each class should have a row."""
    return train_one_vs_rest(X, y, classes, lambda_).T


@training.mistake
def rest_vs_one(X: ndarray, y: ndarray, classes: int, lambda_: float) -> ndarray:
    """Your weights have the wrong sign. In row c, class c is the 1 and the rest are the 0."""
    return -train_one_vs_rest(X, y, classes, lambda_)


@training.mistake
def class_skipped(X: ndarray, y: ndarray, classes: int, lambda_: float) -> Iterator[ndarray]:
    """Your first or last class is never trained. The classes run from 0 to classes - 1."""
    thetas = train_one_vs_rest(X, y, classes, lambda_)
    for skipped in (0, classes - 1):
        others = np.delete(thetas, skipped, axis=0)
        yield from (others, np.insert(others, skipped, 0, axis=0))


@training.mistake
def ones_added(X: ndarray, y: ndarray, classes: int, lambda_: float) -> ndarray:
    """You add a column of ones, but X already has one."""
    return train_one_vs_rest(np.insert(X, 0, 1, axis=1), y, classes, lambda_)


@training.mistake
def lambda_fixed(X: ndarray, y: ndarray, classes: int, lambda_: float) -> Iterator[ndarray]:
    """You train with a lambda of your own. Use the one that you are given."""
    for fixed in (0.1, 1):
        yield train_one_vs_rest(X, y, classes, fixed)


@training.works_only_if
def three_classes_assumed(X: ndarray, y: ndarray, classes: int, lambda_: float) -> bool:
    """Your code is right for three classes only. There may be any number."""
    return classes == 3


@prediction.mistake
def counted_from_one(thetas: ndarray, X: ndarray) -> ndarray:
    """Your classes are all 1 too high. They count from 0, as the rows of thetas do."""
    return np.asarray(predict_one_vs_rest(thetas, X) + 1)


@prediction.mistake
def least_likely(thetas: ndarray, X: ndarray) -> ndarray:
    """You pick the least likely class, not the most likely."""
    return predict_one_vs_rest(-thetas, X)


@prediction.mistake
def wrong_axis(thetas: ndarray, X: ndarray) -> ndarray:
    """You find the best example for each class, not the best class for each example: see `axis`."""
    return np.asarray(np.argmax(X @ thetas.T, axis=0))


@prediction.mistake
def score_returned(thetas: ndarray, X: ndarray) -> Iterator[ndarray]:
    """You return the highest score. Return the class that has it."""
    best = np.max(X @ thetas.T, axis=1)
    yield from (best, expit(best))


@prediction.mistake
def thresholded(thetas: ndarray, X: ndarray) -> ndarray:
    """You compare each probability with 0.5, which several or none may reach. Take the highest."""
    return np.asarray(np.argmax(X @ thetas.T >= 0, axis=1))
