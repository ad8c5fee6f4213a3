"""The adapter for builtins and the standard library."""

import datetime
import math
from collections import Counter
from decimal import Decimal
from fractions import Fraction
from typing import Any

from grader.values.display import (
    MAX_DISPLAYED_CHARACTERS,
    MAX_DISPLAYED_ITEMS,
    format_nested,
    format_pairs,
    join_items,
)
from grader.values.placeholders import OpaqueValue
from grader.values.value_type import MAX_ITEMS, Encoding, ValueType, require_type

_MAX_FRACTION_BITS = 50_000  # reducing a fraction takes quadratic time
_MAX_DISPLAYED_DEPTH = 3
_BRACKETS: dict[type, str] = {list: "[]", tuple: "()", set: "{}", frozenset: "{}", dict: "{}"}


def _reject_hash_collisions(keys: list[Any]) -> list[Any]:
    """Return `keys`, unless so many collide that inserting them would take quadratic time."""
    if sum(count**2 for count in Counter(map(hash, keys)).values()) > 10**6 + 100 * len(keys):
        raise ValueError(f"too many hash collisions among {len(keys)} keys")
    return keys


def _join_dict(fields: list[Any]) -> dict[Any, Any]:
    key_count = len(fields) // 2
    return dict(zip(_reject_hash_collisions(fields[:key_count]), fields[key_count:], strict=True))


def _join_fraction(fields: list[Any]) -> Fraction | OpaqueValue:
    if max(field.bit_length() for field in fields) > _MAX_FRACTION_BITS:
        return OpaqueValue("a fraction with thousands of digits")
    return Fraction(*fields)


def _join_decimal(fields: list[Any]) -> Decimal | OpaqueValue:
    number = Decimal(require_type(str, *fields))
    if number.is_snan() or len(fields[0]) > 10_000 or abs(number.adjusted()) > 10_000:
        return OpaqueValue("a Decimal with thousands of digits")
    return number


def _join_range(fields: list[Any]) -> range | OpaqueValue:
    numbers = range(*fields)
    return OpaqueValue("a range of many millions") if numbers[MAX_ITEMS:] else numbers


def _create_iso_encoding(cls: Any) -> Encoding:
    return Encoding(
        cls.__name__, lambda value: [value.isoformat()], lambda fields: cls.fromisoformat(*fields)
    )


def _format_int(number: int, digits: int, depth: int) -> str:
    if number.bit_length() > 600:
        return f"an integer of about {round(number.bit_length() * math.log10(2)):,} digits"
    return str(number)


def _format_fraction(number: Fraction, digits: int, depth: int) -> str:
    return "/".join(_format_int(term, digits, depth) for term in number.as_integer_ratio())


def _format_inexact(number: float | complex, digits: int, depth: int) -> str:
    return f"{number:.{digits}g}"


def _format_string(text: str | bytes, digits: int, depth: int) -> str:
    return repr(text[:MAX_DISPLAYED_CHARACTERS])


def format_sliceable(items: Any, digits: int, depth: int) -> str:
    """Format `items` as a list, copying only those that are displayed."""
    return format_nested(list(items[: MAX_DISPLAYED_ITEMS + 1]), digits, depth)


def _describe_container(container: Any) -> str:
    return f"a {type(container).__name__} of {len(container)} item{'s' * (len(container) != 1)}"


def _format_container(container: Any, digits: int, depth: int) -> str:
    cls = type(container)
    if depth > _MAX_DISPLAYED_DEPTH or (cls is set and not container):
        return _describe_container(container)
    if cls is dict:
        items = format_pairs(container.items(), digits, depth + 1)
    else:
        items = join_items(format_nested(item, digits, depth + 1) for item in container)
    opening, closing = _BRACKETS[cls][0], _BRACKETS[cls][1]
    return f"{opening}{items}{',' * (cls is tuple and len(container) == 1)}{closing}"


# Templates, which other adapters also extend with `_replace`.
NUMBER = ValueType(
    object,
    describe=lambda _: "a number",
    get_category=lambda _: "a number",
    format=lambda number, *_: str(number),
    comparator="grader.checks.numeric:NumericComparator",
)
BOOLEAN = NUMBER._replace(cls=bool, describe=lambda _: "True or False")
TEXT = ValueType(
    str,
    Encoding(
        "text",
        lambda text: [text.encode("utf-8", "surrogatepass")],
        lambda fields: fields[0].decode("utf-8", "surrogatepass"),
    ),
    describe=lambda _: "text",
    format=_format_string,
)
TEMPORAL = ValueType(object, format=lambda value, *_: str(value).removesuffix(" 00:00:00"))
ARRAY_LIKE = ValueType(
    object,
    get_category=lambda _: "a collection",
    format=format_sliceable,
    comparator="grader.checks.containers:create_array_comparator",
    unordered_comparator="grader.checks.unordered:create_multiset_comparator",
)
_SEQUENCE = ARRAY_LIKE._replace(
    describe=_describe_container,
    format=_format_container,
    comparator="grader.checks.containers:create_sequence_comparator",
)
_SET = _SEQUENCE._replace(comparator="grader.checks.unordered:SetComparator")

# The codec stores None, booleans, floats, bytes, 64-bit integers and ASCII text natively.
VALUE_TYPES = [
    ValueType(type(None), describe=lambda _: "None"),
    ValueType(bytes, format=_format_string),
    TEXT,
    BOOLEAN,
    NUMBER._replace(cls=float, format=_format_inexact),
    NUMBER._replace(
        cls=int,
        encoding=Encoding(
            "integer",
            lambda number: [number.to_bytes(number.bit_length() // 8 + 1, "little", signed=True)],
            lambda fields: int.from_bytes(require_type(bytes, *fields), "little", signed=True),
        ),
        format=_format_int,
    ),
    NUMBER._replace(
        cls=complex,
        encoding=Encoding("complex", lambda z: [z.real, z.imag], lambda fields: complex(*fields)),
        format=_format_inexact,
    ),
    NUMBER._replace(
        cls=Fraction,
        encoding=Encoding("fraction", Fraction.as_integer_ratio, _join_fraction),
        format=_format_fraction,
    ),
    NUMBER._replace(
        cls=Decimal, encoding=Encoding("decimal", lambda number: [str(number)], _join_decimal)
    ),
    _SEQUENCE._replace(cls=list, encoding=Encoding("list", lambda x: x, lambda fields: fields)),
    _SEQUENCE._replace(cls=tuple, encoding=Encoding("tuple", lambda x: x, tuple)),
    _SET._replace(
        cls=set, encoding=Encoding("set", list, lambda fields: set(_reject_hash_collisions(fields)))
    ),
    _SET._replace(
        cls=frozenset,
        encoding=Encoding(
            "frozenset", list, lambda fields: frozenset(_reject_hash_collisions(fields))
        ),
    ),
    _SEQUENCE._replace(
        cls=dict,
        encoding=Encoding("dict", lambda mapping: [*mapping, *mapping.values()], _join_dict),
        comparator="grader.checks.containers:MappingComparator",
        unordered_comparator="grader.checks.unordered:UnorderedMappingComparator",
    ),
    ARRAY_LIKE._replace(
        cls=range, encoding=Encoding("range", lambda r: [r.start, r.stop, r.step], _join_range)
    ),
    TEMPORAL._replace(
        cls=datetime.date,
        encoding=_create_iso_encoding(datetime.date),
        to_scalar=lambda date: datetime.datetime.combine(date, datetime.time()),
    ),
    TEMPORAL._replace(cls=datetime.time, encoding=_create_iso_encoding(datetime.time)),
    TEMPORAL._replace(cls=datetime.datetime, encoding=_create_iso_encoding(datetime.datetime)),
    TEMPORAL._replace(
        cls=datetime.timedelta,
        encoding=Encoding(
            "timedelta",
            lambda delta: [delta.days, delta.seconds, delta.microseconds],
            lambda fields: datetime.timedelta(*fields),
        ),
    ),
]
