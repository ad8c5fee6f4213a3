"""Sanitize untrusted text for encoding and display."""

# Besides the newline: two spaces, and the joiners in Persian and Indic names.
_ALLOWED_NONPRINTABLE = "\n\u00a0\u3000\u200c\u200d"


def escape_control_characters(text: str) -> str:
    """Escape the non-printable characters in `text`, so that it cannot control a terminal."""
    if text.replace("\n", "").isprintable():
        return text
    return "".join(
        char if char.isprintable() or char in _ALLOWED_NONPRINTABLE else ascii(char)[1:-1]
        for char in text.expandtabs(4)
    )


def to_single_line(text: str) -> str:
    return escape_control_characters(" ".join(text.split()))


def truncate_text(text: str, max_length: int = 500) -> str:
    """Truncate `text` to `max_length`, and replace lone surrogates, which cannot be encoded."""
    truncated = text if len(text) <= max_length else text[: max_length - 3] + "..."
    return truncated.encode("utf-8", "replace").decode()


def format_count(count: float, noun: str) -> str:
    """Format as in "1 day" and "2 days"."""
    return f"{count:g} {noun}{'s' * (count != 1)}"


def join_with_and(words: list[str]) -> str:
    """Join `words` as in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
