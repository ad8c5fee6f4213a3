"""Parse dates, times and durations in the formats that users, spreadsheets and LMSs write."""

import re
from contextlib import suppress
from datetime import datetime, timedelta

lazy from dateutil import parser

# A spreadsheet reformats any cell that looks like a date, even 2031-03-04, unless a word leads it.
_EXAMPLE = '"on 4 Mar 2031 23:59"'
_HINT = 'The word "on" keeps a spreadsheet from rewriting it.'
_DOTTED_DATE = re.compile(r"(?<![\d.])(\d\d?)\. ?(\d\d?)\. ?(\d{4}|\d\d)(?![\d:])\.?")
_YEAR_FIRST = re.compile(r"^\D*\d{4}|\b\d{4}-\d\d?-\d")
_EXCEL_DATE = re.compile(r"\b(\d\d?)-([a-z]{3,})-(\d\d)(?![\d:])", re.IGNORECASE)  # 4-Mar-31

# A field that differs under these two defaults is missing from the text. The seconds are 59,
# since a deadline of 23:59 includes that minute.
_DEFAULT = datetime(2000, 1, 1, 0, 0, 59)
_OTHER_DEFAULT = datetime(2004, 3, 3, 23, 0, 59)

_UNIT_SECONDS = {
    name: seconds
    for names, seconds in [
        ("s sec secs second seconds", 1),
        ("m min mins minute minutes", 60),
        ("h hr hrs hour hours", 3600),
        ("d day days", 86_400),
        ("week weeks", 604_800),
    ]
    for name in names.split()
}
_DURATION_TERM = re.compile(rf"(\d+(?:\.\d+|,\d\d?)?)\s*({'|'.join(_UNIT_SECONDS)})(?![a-z])")
_MAX_DURATION_DAYS = 1000


def parse_duration(text: str) -> timedelta | None:
    """Parse a sum of terms such as "1 h 30 min", or return None if `text` is not one.

    Raise ValueError if it exceeds _MAX_DURATION_DAYS.
    """
    if not re.fullmatch(rf"\+?(?:{_DURATION_TERM.pattern}[\s,.]*)+", text.lower().strip()):
        return None
    terms = _DURATION_TERM.findall(text.lower())
    seconds = sum(float(count.replace(",", ".")) * _UNIT_SECONDS[unit] for count, unit in terms)
    if seconds > _MAX_DURATION_DAYS * _UNIT_SECONDS["day"]:
        raise ValueError(f"expected from 0 to {_MAX_DURATION_DAYS} days, found {text!r}")
    return timedelta(seconds=round(seconds))


def parse_datetime(text: str) -> datetime:
    """Parse `text`, or raise ValueError if it is ambiguous. A bare date means the day's end."""
    time, other = _parse_with_default(text, _DEFAULT), _parse_with_default(text, _OTHER_DEFAULT)
    if other.date() != time.date():
        raise ValueError(f"{text!r} needs a year, month and day, as in {_EXAMPLE}. {_HINT}")
    alternatives = {}
    if not _YEAR_FIRST.search(_normalize_format(text)):
        with suppress(ValueError):  # a field order that gives no valid date is no alternative
            alternatives["day or month first"] = _parse_with_default(text, _DEFAULT, dayfirst=True)
            alternatives["year first or last"] = _parse_with_default(text, _DEFAULT, yearfirst=True)
    for ambiguity, alternative in alternatives.items():
        if alternative != time:
            clock = f" {time:%H:%M %z}".rstrip() if other == time else ""
            choices = " or ".join(f'"on {t.day} {t:%b %Y}{clock}"' for t in (time, alternative))
            raise ValueError(f"{text!r} could be {ambiguity}: write {choices}. {_HINT}")
    return time if other == time else other.replace(minute=59)


def _parse_with_default(
    text: str, default: datetime, dayfirst: bool = False, yearfirst: bool = False
) -> datetime:
    def reject_timezone_name(name: str | None, offset: int | None) -> int | None:
        if name and offset is None:
            raise ValueError(f"{text!r} names a time zone: give an offset such as -05:00 instead")
        return offset

    try:
        return parser.parse(
            _normalize_format(text),
            default=default,
            dayfirst=dayfirst,
            yearfirst=yearfirst,
            tzinfos=reject_timezone_name,
        )
    except parser.ParserError, OverflowError:
        raise ValueError(f"{text!r} is not a date such as {_EXAMPLE}. {_HINT}") from None


def _normalize_format(text: str) -> str:
    """Rewrite the formats that are unambiguous by convention, but that dateutil misreads."""
    text = _DOTTED_DATE.sub(lambda date: f"{('20' + date[3])[-4:]}-{date[2]}-{date[1]} ", text)
    text = _EXCEL_DATE.sub(r"\1 \2 20\3", text)
    # dateutil reads GMT-5 as POSIX does, which is five hours east.
    return re.sub(r"\b(?:GMT|UTC)\s*(?=[-+]\d)", "", text, flags=re.IGNORECASE)
