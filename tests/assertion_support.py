"""Run a test's source both split and whole, in this process."""

import warnings

import pytest

from grader.assertions import recording
from grader.assertions.judging import find_failure
from grader.assertions.splitting import split_source


def run_whole(code, namespace):
    """Return whether `code` runs without an exception."""
    with warnings.catch_warnings(action="ignore"):
        try:
            exec(code, namespace)
        except Exception, pytest.fail.Exception:
            return False
    return True


def record_observations(split, namespace):
    """Return the observations of `split`, and whether it ran without an exception."""
    recording.start_recording()
    is_completed = run_whole(split.source, namespace)
    return recording.get_observations(), is_completed


def run_split(split, namespace):
    """Return whether `split` passes."""
    observations, is_completed = record_observations(split, namespace)
    return is_completed and not find_failure(observations, split.assertions, split.required[""])


def get_failure(source, **namespace):
    """Return the first failure of `source`, which is text or already split."""
    split = split_source(source, "t", external_names=()) if isinstance(source, str) else source
    observations, _ = record_observations(split, namespace)
    return find_failure(observations, split.assertions, split.required[""])


def is_split(split):
    return bool(split.assertions) and not any(a.whole_reason for a in split.assertions.values())
