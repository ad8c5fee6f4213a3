"""Objects that are sent in place of a value, and their adapter."""

from dataclasses import dataclass
from typing import Any

from grader.util.text import to_single_line
from grader.values.value_type import Encoding, ValueType, require_type

_MAX_TEXT_LENGTH = 500


@dataclass(frozen=True)
class OpaqueValue:
    """Replaces an object that has no encoding, or that exceeds the codec's limits."""

    description: str


@dataclass(frozen=True)
class RaisedException:
    """Replaces the result of a call that raised."""

    class_names: tuple[str, ...]  # the exception's class, then its bases


@dataclass(frozen=True)
class AnyOfCategory:
    """Replaces a secret expected value with its `category`, such as "a number"."""

    category: str


def _join_text(fields: list[Any]) -> str:
    return require_type(str, *fields)[:_MAX_TEXT_LENGTH]


VALUE_TYPES = [
    ValueType(
        OpaqueValue,
        Encoding(
            "opaque",
            lambda value: [value.description],
            lambda fields: OpaqueValue(_join_text(fields)),
        ),
        describe=lambda value: to_single_line(value.description),
    ),
    ValueType(
        AnyOfCategory,
        Encoding(
            "of kind",
            lambda value: [value.category],
            lambda fields: AnyOfCategory(_join_text(fields)),
        ),
        describe=lambda value: to_single_line(value.category),
        comparator="grader.checks.scalars:CategoryComparator",
    ),
    ValueType(
        RaisedException,
        Encoding(
            "raised",
            lambda value: value.class_names,
            lambda fields: RaisedException(tuple(require_type(str, name) for name in fields)),
        ),
        describe=lambda value: to_single_line(f"the exception {''.join(value.class_names[:1])}"),
        comparator="grader.checks.scalars:ExceptionComparator",
    ),
]
