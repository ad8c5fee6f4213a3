from collections.abc import Iterator

import numpy as np
import pandas as pd

from answers import busiest
from grader.authoring import Case, Part
from grader.checks import any_order
from rides import clean, minutes_by_station, show_durations

cleaning = Part("clean", clean)
minutes = Part("minutes", minutes_by_station, check=any_order)
station = Part("busiest", busiest)
histogram = Part("histogram", show_durations, draws=True)


def some_rides(rng: np.random.Generator, count: int) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "station": rng.choice(["Bridge", "College", "Quay"], count),
            "member": rng.random(count) < 0.6,
            "minutes": (1 + rng.lognormal(2.4, 0.55, count)).round(1),
        }
    )


@cleaning.cases
def with_flaws(rng: np.random.Generator) -> Iterator[Case]:
    for count in [5, 12, 60]:
        rides = some_rides(rng, count)
        rides.loc[rng.choice(count, 3, replace=False), "minutes"] = [np.nan, 0.4, 1.0]
        yield Case(rides)


@minutes.cases
def small_and_large(rng: np.random.Generator) -> Iterator[Case]:
    for count in [6, 15, 80]:
        yield Case(some_rides(rng, count))


@station.hidden_cases
def the_answer(rng: np.random.Generator) -> Iterator[Case]:
    yield Case()


@histogram.cases
def many(rng: np.random.Generator) -> Iterator[Case]:
    for count in [120, 300]:
        yield Case(some_rides(rng, count))
