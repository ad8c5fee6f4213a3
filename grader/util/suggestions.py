"""Suggestions for a mistyped name."""

from collections.abc import Iterable
lazy import difflib


def format_choices(name: str, choices: Iterable[str]) -> str:
    """Return a message that lists `choices`, led by the one closest to the unknown `name`."""
    by_lowercase = {choice.lower(): choice for choice in choices}
    matches = difflib.get_close_matches(name.lower(), by_lowercase, 1)
    suggestion = f"Did you mean {by_lowercase[matches[0]]}? " if matches else ""
    return f"{suggestion}Expected one of: {', '.join(by_lowercase.values()) or '(there are none)'}."
