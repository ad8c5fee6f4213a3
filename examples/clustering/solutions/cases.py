from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.random import Generator

from describe import plot_spread, profile
from grader.authoring import Case, Part
from grader.checks import up_to_relabelling, up_to_sign
from kmeans import kmeans, move_centres, squared_distances
from pca import pca

distances_part = Part("distances", squared_distances)
centres_part = Part("centres", move_centres)
kmeans_part = Part("kmeans", kmeans, check=up_to_relabelling)
axes_part = Part("axes", pca, output=0, check=up_to_sign(axis=0))
variances_part = Part("variances", pca, output=1)
profile_part = Part("profile", profile)
histogram_part = Part("histogram", plot_spread, draws=True)

SIZES = [(3, 2, 2), (4, 4, 4), (40, 3, 5)]  # examples, columns, centres


def points(rng: Generator, m: int, n: int) -> np.ndarray:
    return rng.uniform(-5, 5, (m, n)).round(1)


@distances_part.cases
def points_and_centres(rng: Generator) -> Iterator[Case]:
    for m, n, k in SIZES:
        yield Case(points(rng, m, n), points(rng, k, n))


@centres_part.cases
def labelled_points(rng: Generator) -> Iterator[Case]:
    for m, n, k in SIZES:
        yield Case(points(rng, m, n), rng.permutation(m) % k, points(rng, k, n))
    yield Case(points(rng, 4, 2), np.array([0, 2, 2, 0]), points(rng, 3, 2))


@kmeans_part.cases
def clouds(rng: Generator) -> Iterator[Case]:
    """They overlap, so that the first round is not the last. Unrounded points have no ties."""
    for m, n, k in [(8, 2, 2), (60, 2, 3), (200, 3, 4)]:
        yield Case(rng.normal(size=(m, n)), k, rounds=100)


@axes_part.cases
@variances_part.cases
def stretched_clouds(rng: Generator) -> Iterator[Case]:
    """Stretched, since axes of equal variance could be given in any direction."""
    for m, n, k in [(6, 2, 2), (30, 4, 2), (50, 5, 3)]:
        turn = np.linalg.qr(rng.normal(size=(n, n)))[0]
        X = rng.normal(size=(m, n)) * 3.0 ** np.arange(n) @ turn + rng.uniform(5, 9, n)
        yield Case(X.round(1), k)


@profile_part.cases
def customers(rng: Generator) -> Iterator[Case]:
    for m, clusters in [(5, ["weekly", "rare"]), (40, ["weekly", "rare", "new", "lapsed"])]:
        spend = rng.uniform(5, 90, m).round()
        spend[rng.integers(m)] = np.nan
        yield Case(pd.DataFrame({"cluster": np.resize(clusters, m), "spend": spend}))


@histogram_part.cases
def one_cluster(rng: Generator) -> Iterator[Case]:
    for m, bins in [(30, 5), (200, 12)]:
        yield Case(rng.normal(size=(m, 2)), rng.uniform(-1, 1, 2).round(1), bins=bins)
