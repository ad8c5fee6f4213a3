"""Provided: finds the data and the published figures, from whichever directory you run."""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT))  # the grader may lie here, not installed

from grader.lab import Lab  # noqa: E402

lab = Lab(ROOT)
load = lab.table
