"""Provided: `pytest assignment` shows each part as a test, with the feedback of `submit`."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))  # the grader may lie here, not installed

from grader.testing import part_tests

test_part = part_tests(__file__)
