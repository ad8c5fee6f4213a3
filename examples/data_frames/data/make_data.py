"""Makes rides.csv. One station has the most false starts, so that cleaning changes the answer."""

from pathlib import Path

import numpy as np
import pandas as pd

rng = np.random.default_rng(7)
stations = ["Harbour", "Library", "Market", "Old Mill", "Park Gate"]
station = rng.choice(stations, 400, p=[0.15, 0.25, 0.32, 0.1, 0.18])
member = rng.random(400) < 0.7
minutes = rng.lognormal(np.where(member, 2.3, 2.9), 0.55).round(1)
minutes[rng.random(400) < np.where(station == "Market", 0.4, 0.02)] = 0.3
minutes[rng.random(400) < 0.04] = np.nan
rides = pd.DataFrame({"station": station, "member": member, "minutes": minutes})
rides.to_csv(Path(__file__).with_name("rides.csv"), index=False, lineterminator="\n")
