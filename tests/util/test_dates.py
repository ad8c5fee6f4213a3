"""Date parsing, on generated input."""

from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.util.dates import parse_datetime, parse_duration

pytestmark = pytest.mark.quick


@given(
    st.datetimes().filter(lambda time: time.year > 1999),
    st.sampled_from(
        ["%Y-%m-%d %H:%M:%S", "%Y/%m/%dT%H:%M:%S", "%b %d, %Y %I:%M:%S %p", "%d %B %Y %H:%M:%S"]
    ),
)
def test_unambiguous_datetime_round_trips(time, time_format):
    assert parse_datetime(time.strftime(time_format)) == time.replace(microsecond=0)


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("2031-03-04 23:59 GMT-5", "2031-03-04T23:59:59-05:00"),
        ("2031-03-04 9:00:00 UTC+02:00", "2031-03-04T09:00:00+02:00"),
        ("March 4, 2031 5 p.m.", "2031-03-04T17:00:59"),
        ("2031-03-04 23h", "2031-03-04T23:00:59"),
        ("04.03.2031", "2031-03-04T23:59:59"),
        ("17:00 4. 3. 31", "2031-03-04T17:00:59"),
        ("31-Mar-26", "2026-03-31T23:59:59"),
        ("29 Feb 2032", "2032-02-29T23:59:59"),
    ],
)
def test_conventional_formats_parse(text, time):
    assert parse_datetime(text).isoformat() == time


@given(st.integers(1, 28), st.integers(1, 12))
def test_ambiguous_day_and_month_are_rejected(day, month):
    if day <= 12 and day != month:
        with pytest.raises(ValueError, match="day or month"):
            parse_datetime(f"{day}/{month}/2031")
    else:
        assert parse_datetime(f"{day}/{month}/2031").timetuple()[:4] == (2031, month, day, 23)


@given(
    st.integers(0, 999),
    st.integers(0, 23),
    st.integers(0, 59),
    st.sampled_from(["{}d{}h{}m", "{} days, {} hours, {} Minutes", "+{} d {} hrs {} min."]),
)
def test_duration_round_trips(days, hours, minutes, template):
    expected = timedelta(days=days, hours=hours, minutes=minutes)
    assert parse_duration(template.format(days, hours, minutes)) == expected


@pytest.mark.parametrize(
    "text", ["", "15", "-1 h", "1 month", "1,000 s", "0:15", "4 Mar 2031", "h"]
)
def test_text_without_count_and_unit_is_no_duration(text):
    assert parse_duration(text) is None
