"""Where and how a value differs from the expected one. feedback/ turns it into a message."""

from dataclasses import dataclass
from typing import Any


@dataclass(eq=False)
class Mismatch(Exception):
    kind: str  # such as "type", "shape" or "value", or the id of a known mistake
    expected: Any = None
    actual: Any = None
    message: str = ""  # for the student, if the two values do not explain the difference
    path: tuple[Any, ...] = ()  # the keys and indices from the result to the differing item


@dataclass(frozen=True)
class RowLabel:
    """A path segment that selects by pandas label, displayed as `.loc[label]`."""

    label: Any


class ArrayIndex(tuple[int, ...]):
    """A path segment that selects an array element, displayed as `[2, 0]`."""
