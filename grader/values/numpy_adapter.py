"""The adapter for NumPy arrays and scalars."""

import math
import re
from functools import lru_cache
from typing import Any

import numpy as np

from grader.values.conversion import normalize_scalar
from grader.values.display import MAX_DISPLAYED_ITEMS, format_nested, get_category
from grader.values.stdlib_adapter import ARRAY_LIKE, BOOLEAN, NUMBER, TEXT
from grader.values.value_type import MAX_ITEMS, Encoding, ValueType, require_type

_PRIMITIVE_DTYPE = re.compile(r"[<>|][biufcSU]\d{1,7}|[<>][mM]8(\[\w{1,6}\])?")


@lru_cache(256)
def _parse_dtype(name: str) -> np.dtype[Any]:
    if not _PRIMITIVE_DTYPE.fullmatch(name):
        raise ValueError(f"{name!r} is not a primitive dtype")
    return np.dtype(name)


def _split_array(array: Any) -> list[Any]:
    if array.dtype.kind in "biufcSUmM" and array.dtype.itemsize > 0:
        return [array.dtype.str, array.tobytes(), *array.shape]
    return [None, array.ravel().tolist(), *array.shape]


def _join_array(fields: list[Any]) -> Any:
    dtype, content, *shape = fields
    if dtype is None:
        array = np.fromiter(require_type(list, content), object, len(content))
    else:
        array = np.frombuffer(content, _parse_dtype(dtype)).copy()
    if not array.size and math.prod(length or 1 for length in shape) > MAX_ITEMS:
        raise ValueError(f"the empty array has more than {MAX_ITEMS} rows")
    if array.dtype.kind == "U" and array.view(f"{dtype[0]}u4").max(initial=0) > 0x10FFFF:
        raise ValueError("the array has a code point outside Unicode")
    return array.reshape(shape)


def _describe_array(array: Any) -> str:
    content = {"U": " of text", "S": " of text", "O": " of objects"}.get(array.dtype.kind, "")
    return f"an array{content} of shape {array.shape}"


def _format_array(array: Any, digits: int, depth: int) -> str:
    if array.ndim > 1 and not 0 < array.size <= MAX_DISPLAYED_ITEMS:
        return _describe_array(array)
    head = array[: MAX_DISPLAYED_ITEMS + 1].tolist() if array.ndim else array[()]
    return format_nested(head, digits, depth)


def _format_inexact(number: Any, digits: int, depth: int) -> str:
    converted = complex(number) if np.iscomplexobj(number) else complex(number).real
    return format_nested(converted, digits, depth)


def _convert_temporal(value: Any) -> Any:
    """Return a datetime or timedelta. At nanosecond resolution, `item` would return an int."""
    try:
        converted = value.astype(f"{value.dtype.kind}8[us]").item()
    except OverflowError:
        converted = 0
    # Out of range, `item` returns an int, which must not match a number.
    return str(value) if isinstance(converted, int) else converted


_SCALAR = Encoding("scalar", _split_array, lambda fields: _join_array(fields)[()])
_NUMBER = NUMBER._replace(encoding=_SCALAR, match_subclasses=True, to_scalar=np.generic.item)
_GENERIC = ValueType(
    np.generic, match_subclasses=True, format=NUMBER.format, to_scalar=np.generic.item
)

# A class precedes its bases.
VALUE_TYPES = [
    ARRAY_LIKE._replace(
        cls=np.ndarray,
        encoding=Encoding("array", _split_array, _join_array, lambda array: array.nbytes),
        describe=_describe_array,
        get_category=lambda a: get_category(a.ravel()[0]) if a.size == 1 else "a collection",
        format=_format_array,
        to_scalar=lambda array: normalize_scalar(array.ravel()[0]) if array.size == 1 else array,
    ),
    _NUMBER._replace(cls=np.bool_, describe=BOOLEAN.describe),
    _NUMBER._replace(cls=np.inexact, format=_format_inexact),
    _NUMBER._replace(
        cls=np.timedelta64, comparator=_GENERIC.comparator, to_scalar=_convert_temporal
    ),
    _NUMBER._replace(cls=np.number),
    _GENERIC._replace(cls=np.datetime64, encoding=_SCALAR, to_scalar=_convert_temporal),
    TEXT._replace(cls=np.str_, format=lambda text, *_: repr(str(text)), to_scalar=np.generic.item),
    _GENERIC,
]
