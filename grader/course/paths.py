"""Names of the entries of a batch's output directory."""

import re

from grader.util.hashing import compute_digest

DATABASE_FILE = "class.sqlite"
REPORTS_DIRECTORY, CODE_DIRECTORY = "reports", "code"
CACHE_DIRECTORY = ".cache"  # deleting it changes no grade
_WINDOWS_DEVICE_NAME = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def sanitize_file_name(label: str, max_length: int = 50) -> str:
    """Return `label` if it is a valid file name on every system, else a valid, unique variant."""
    sanitized = re.sub(r"[^\w ().,+@-]|^[-. +@]|[. ]$", "_", label)[:max_length]
    is_valid = sanitized == label and not _WINDOWS_DEVICE_NAME.fullmatch(sanitized)
    return label if is_valid else f"{sanitized}~{compute_digest(label)[:8]}"
