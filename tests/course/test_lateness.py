"""The late policy, on generated times."""

from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.course.lateness import LatePolicy, SubmissionTiming
from grader.model.config import LateConfig, Ratio, Seconds

pytestmark = pytest.mark.quick

DEADLINE = datetime(2031, 3, 4, 23, 59, 59)
TIMES = st.datetimes(DEADLINE - timedelta(days=9), DEADLINE + timedelta(days=9))
EXTENSIONS = st.lists(TIMES | st.timedeltas(timedelta(), timedelta(days=5)), max_size=2)


def compute_lateness(timing, used_slip_days=0, **settings):
    config = LateConfig(str(DEADLINE), penalty=Ratio(0.05), per_day=Ratio(0.1), **settings)
    return LatePolicy(config).compute_lateness(timing, used_slip_days)


@given(TIMES, EXTENSIONS, EXTENSIONS)
def test_further_extension_never_raises_penalty(submitted, extensions, further):
    before, _ = compute_lateness(SubmissionTiming(submitted, extensions=extensions))
    after, _ = compute_lateness(SubmissionTiming(submitted, extensions=extensions + further))
    assert after.penalty <= before.penalty


@given(TIMES, st.integers(0, 5), st.integers(0, 7))
def test_slip_days_act_as_extension_within_budget(submitted, budget, used_earlier):
    available = max(0, budget - used_earlier)
    lateness, _ = compute_lateness(SubmissionTiming(submitted), used_earlier, slip_days=budget)

    def compute_penalty(days):
        timing = SubmissionTiming(submitted, extensions=[timedelta(days=days)])
        return compute_lateness(timing)[0].penalty

    assert (
        lateness.penalty == compute_penalty(available) == compute_penalty(lateness.slip_days.used)
    )
    assert lateness.slip_days.used + lateness.slip_days.remaining == available
    assert not lateness.slip_days.used or compute_penalty(lateness.slip_days.used - 1) > 0


@pytest.mark.parametrize(
    ("delay_seconds", "penalty"), [(900, 0), (901, 0.15), (87_300, 0.15), (87_301, 0.25)]
)
def test_grace_applies_to_each_day(delay_seconds, penalty):
    timing = SubmissionTiming(DEADLINE + timedelta(seconds=delay_seconds))
    assert compute_lateness(timing, grace=Seconds(900))[0].penalty == pytest.approx(penalty)


def test_waiver_spends_no_slip_days():
    timing = SubmissionTiming(DEADLINE + timedelta(days=2), has_waiver=True)
    lateness, _ = compute_lateness(timing, slip_days=3)
    assert (lateness.penalty, lateness.slip_days.remaining) == (0, 3)


@pytest.mark.parametrize(
    ("settings", "penalty", "expected_warning"),
    [
        ({"grace": Seconds(60)}, 0, "with a grace period but no time"),
        ({"slip_days": 3}, 0, "with slip days but no time"),
        ({"slip_days": 2}, 0.05, "not by how long"),
    ],
)
def test_late_flag_costs_nothing_if_delay_may_be_excused(settings, penalty, expected_warning):
    lateness, warning = compute_lateness(SubmissionTiming(late_flag=True), 2, **settings)
    assert lateness.penalty == penalty
    assert expected_warning in warning
