"""Times in filenames, which may be in any language that Brightspace supports."""

import re
from datetime import datetime
from functools import cache

lazy from babel import Locale

from grader.util.csv_tables import normalize_text
from grader.util.dates import parse_datetime

_LANGUAGES = """
    ar bg ca cs cy da de de_AT el es es_419 es_MX et fi fr fr_CA haw hi hr hu id is it ja ko
    lv mi ms nb nl pl pt pt_PT ro ru sk sl sr sr_Latn sv tr uk zh zh_Hant
"""
_MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
# A filename cannot contain a colon, so 21:15 appears as 2115, 21_15, 21.15 or 21 h 15.
_TIMESTAMP = re.compile(
    r"(?P<date>.*\d{4}.*?)(?<!\d)(?P<hour>\d\d?) ?[h_.:]? ?(?P<minute>\d\d)"
    r"(?:[_.:](?P<second>\d\d))?(?P<suffix>\D*)"
)
_WORD = re.compile(r"[^\d\s.,/'()_:\u060c\u200e\u200f-]+")


@cache
def parse_localized_time(text: str) -> datetime | None:
    """Return the time in `text` if it is English, or if all languages with its words agree."""
    match = _TIMESTAMP.fullmatch(" ".join(text.split()))
    if not match:
        return parse_english_time(text)
    date, suffix = match["date"], match["suffix"]
    clock_time = f"{match['hour']}:{match['minute']}:{match['second'] or '00'}"
    if time := parse_english_time(f"{date}{clock_time}{suffix}"):
        return time
    words = _split_words(f"{date} {suffix}")
    translations = {
        tuple(filter(None, map(dictionary.get, words)))
        for dictionary in map(_build_dictionary, _LANGUAGES.split())
        if dictionary.keys() >= set(words)
    }
    times = {_parse_translation(date, clock_time, english) for english in translations} - {None}
    return times.pop() if len(times) == 1 else None


def parse_english_time(text: str) -> datetime | None:
    try:
        return parse_datetime(text)
    except ValueError:
        return None


def _parse_translation(date: str, clock_time: str, words: tuple[str, ...]) -> datetime | None:
    months = [word for word in words if word in _MONTHS]
    day_periods = [word for word in words if word not in _MONTHS]
    if len(months) > 1 or len(day_periods) > 1:
        return None
    # Dots between numbers imply that the day comes first.
    separator = "." if "." in date and not months else " "
    numbers = separator.join(re.findall(r"\d+", date))
    return parse_english_time(" ".join([*months, numbers, clock_time, *day_periods]))


def _split_words(text: str) -> list[str]:
    """Return the words of `text`, with an abbreviation such as `p. m.` as one word."""
    return _WORD.findall(re.sub(r"\b([^\W\d])\. ?(?=[^\W\d]\b)", r"\1", normalize_text(text)))


@cache
def _build_dictionary(language: str) -> dict[str, str]:
    """Map each word of a date to English, and a filler such as `de` in `4 de marzo` to ""."""
    locale = Locale.parse(language)
    patterns = [*locale.date_formats.values(), *locale.time_formats.values()]
    fillers = [re.sub(r"%\(\w+\)s", " ", pattern.format) for pattern in patterns]
    dictionary = {"am": "AM", "pm": "PM"}
    for day_period in ("am", "pm"):
        name = locale.day_periods["format"]["abbreviated"][day_period]
        dictionary["".join(_split_words(name))] = day_period.upper()
    for context in ("format", "stand-alone"):
        for width in ("abbreviated", "wide"):
            for month, name in locale.months[context][width].items():
                words = _split_words(name)
                if words and not re.search(r"\d", name):
                    dictionary[words.pop()] = _MONTHS[month - 1]
                fillers += words
    return dict.fromkeys(_split_words(",".join(fillers)), "") | dictionary
