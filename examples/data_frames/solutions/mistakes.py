import pandas as pd

from cases import cleaning, minutes


@cleaning.mistake
def one_minute_dropped(rides: pd.DataFrame) -> pd.DataFrame:
    """A ride of exactly one minute counts. Look at your comparison."""
    return rides[rides["minutes"] > 1]


@cleaning.mistake
def missing_kept(rides: pd.DataFrame) -> pd.DataFrame:
    """Rides with no duration are still there. A comparison with a missing value is never true."""
    return rides[~(rides["minutes"] < 1)]


@minutes.mistake
def mean_for_total(rides: pd.DataFrame) -> pd.Series:
    """This is each station's mean. The question asks for the total."""
    return rides.groupby("station")["minutes"].mean()
