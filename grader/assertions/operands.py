"""Encode an assertion's operands so that the decoded copies compare as the originals do.

`encode_result` converts to the closest supported type, under which a deque would equal a list.
Here a value keeps its type, or becomes the plain value that it equals, or else a ForeignObject.
"""

import math
import operator
from collections import Counter, OrderedDict, deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from grader.assertions.budget import Budget, UnsupportedOperandError
from grader.assertions.foreign_object import CLASSES_BY_PROTOCOL, ForeignObject
from grader.util.errors import InternalError
from grader.values.codec import TaggedFields, decode_custom, encode_custom
from grader.values.display import describe_value
from grader.values.placeholders import OpaqueValue
from grader.values.registry import get_encoding, get_value_type
from grader.values.value_type import require_type

_MAX_ITERATED_ITEMS = 100_000
_NATIVE_TYPES = {bool, int, str, bytes, type(None)}
_NAN_SINGLETONS = (np.nan, math.nan)  # containers compare by identity first

# By class: the tag, the encodable content, and the inverse.
_CONTAINERS: dict[type, tuple[str, Callable[[Any], Any], Callable[[Any], Any]]] = {
    deque: ("deque", list, deque),
    bytearray: ("bytearray", bytes, lambda content: bytearray(require_type(bytes, content))),
    OrderedDict: ("ordered", dict, lambda content: OrderedDict(require_type(dict, content))),
    Counter: ("counter", dict, lambda content: Counter(require_type(dict, content))),
    type({}.keys()): ("keys", dict.fromkeys, dict.keys),
    type({}.items()): ("items", dict, dict.items),
    type(OrderedDict().keys()): ("keys", dict.fromkeys, dict.keys),
    type(OrderedDict().items()): ("items", dict, dict.items),
    np.str_: ("numpy text", str, lambda content: np.str_(require_type(str, content))),
}
_JOINS_BY_TAG = {tag: join for tag, _, join in _CONTAINERS.values()}

# Conversions for an object that defines `__eq__`. The first result that it equals replaces it.
_CONVERSIONS: list[Callable[[Any], Any]] = [
    str.__str__,
    lambda value: dict(value) if isinstance(value, Mapping) else NotImplemented,
    lambda value: np.asarray(value) if hasattr(value, "__array__") else NotImplemented,
    operator.index,
    float,
    complex,
    *(lambda value, cls=cls: cls(_list_items(value)) for cls in (list, tuple, frozenset, bytes)),
    str,
]


def _list_items(value: Any) -> list[Any]:
    if isinstance(value, Iterator):
        raise TypeError("listing an iterator would consume it")
    if len(value) > _MAX_ITERATED_ITEMS:
        raise ValueError(f"the collection has more than {_MAX_ITERATED_ITEMS} items")
    return list(islice(value, _MAX_ITERATED_ITEMS))


def _is_equal(first: Any, second: Any) -> bool:
    with suppress(Exception):  # a student's class may raise anything
        result = first == second
        return bool(result.all() if hasattr(result, "all") else result)
    return False


class OperandEncoder:
    """Encodes the operands of one assertion.

    Attributes:
        is_exact: False if an operand's own methods could change the assertion's result.
    """

    def __init__(self, iterated_operands: Collection[Any]) -> None:
        """`iterated_operands` are those that the original assertion would have consumed."""
        self.is_exact = True
        self._iterated_ids = set(map(id, iterated_operands))
        self._objects: list[Any] = []
        self._nans = {id(nan): (index, nan) for index, nan in enumerate(_NAN_SINGLETONS)}

    def encode(self, operands: Sequence[Any], max_bytes: int) -> bytes:
        return encode_custom(list(operands), max_bytes, self._convert_value)

    def _convert_value(self, value: Any) -> Any:
        cls = type(value)
        if cls in _NATIVE_TYPES or (cls is float and value == value):
            return value
        if cls is float:
            return TaggedFields(
                "nan", self._nans.setdefault(id(value), (len(self._nans), value))[:1]
            )
        if cls in _CONTAINERS:
            tag, get_content, _ = _CONTAINERS[cls]
            return TaggedFields(tag, [get_content(value)])
        if get_value_type(cls).encoding:
            if cls is np.ndarray and value.dtype.kind in "VT":  # decoded as an array of objects
                self.is_exact = False
            return value
        for base in (tuple, list, dict, set, frozenset):  # such as a namedtuple or a defaultdict
            if isinstance(value, base) and _inherits_comparisons(cls, base):
                return base(value)
        self.is_exact = False
        if any("__eq__" in vars(base) for base in cls.__mro__[:-1]):
            if not hasattr(cls, "__array__") and _is_equal(value, object()):
                return OpaqueValue("an object that equals everything")
            for convert in _CONVERSIONS:
                with suppress(Exception):
                    plain = convert(value)
                    if get_value_type(type(plain)).cls is not object and _is_equal(value, plain):
                        return plain
        return self._convert_foreign(value)

    def _convert_foreign(self, value: Any) -> TaggedFields:
        for index, other in enumerate(self._objects):
            if other is value or (index < 100 and _is_equal(other, value)):
                return TaggedFields("object", [index])
        self._objects.append(value)
        index, is_truthy, protocol, items = len(self._objects) - 1, True, "", list[Any]()
        with suppress(Exception):
            is_truthy = bool(value)
        with suppress(Exception):
            protocol, items = self._list_content(value)
        return TaggedFields("object", [index, protocol, describe_value(value), is_truthy, items])

    def _list_content(self, value: Any) -> tuple[str, list[Any]]:
        """Return the protocol that `value` implements, and the items that it gives."""
        is_iterated = id(value) in self._iterated_ids
        if hasattr(type(value), "__array__") and not is_iterated:
            return "array", [np.asarray(value)]
        if isinstance(value, Collection):
            return "sequence" if hasattr(value, "__getitem__") else "collection", _list_items(value)
        return ("iterable", list(islice(value, _MAX_ITERATED_ITEMS))) if is_iterated else ("", [])


def _inherits_comparisons(cls: type, base: type) -> bool:
    names = ("eq", "ne", "lt", "le", "gt", "ge", "contains", "iter", "len", "bool", "sub")
    return all(getattr(cls, f"__{n}__", None) is getattr(base, f"__{n}__", None) for n in names)


def decode_operands(content: bytes, budget: Budget) -> list[Any]:
    """Decode the untrusted `content`. Raise UnsupportedOperandError if it is invalid."""
    nans = dict(enumerate(_NAN_SINGLETONS))
    objects: dict[int, ForeignObject] = {}

    def join_fields(tag: str, fields: list[Any]) -> Any:
        budget.charge_decoding(tag, fields)
        if tag == "nan":
            return nans.setdefault(_require_index(fields[0]), float("nan"))
        if tag == "object":
            index = _require_index(fields[0])
            if fields[1:]:
                _, protocol, description, is_truthy, items = fields
                if protocol == "array":
                    require_type(np.ndarray, *items)
                objects[index] = CLASSES_BY_PROTOCOL[protocol](
                    require_type(str, description)[:100],
                    is_truthy is True,
                    require_type(list, items),
                )
            # An object that contains itself is referenced before it is complete.
            return objects.get(index, ForeignObject("an object", True, []))
        value = _JOINS_BY_TAG[tag](*fields) if tag in _JOINS_BY_TAG else _join(tag, fields)
        if isinstance(value, OpaqueValue):
            raise UnsupportedOperandError(value.description)
        return value

    try:
        return require_type(list, decode_custom(content, join_fields))
    except InternalError, UnsupportedOperandError:
        raise
    except Exception:
        raise UnsupportedOperandError("a value that cannot be decoded") from None


def _join(tag: str, fields: list[Any]) -> Any:
    if tag in ("drawing", "of kind", "raised"):
        raise ValueError(f"an operand cannot have the tag {tag!r}")
    return get_encoding(tag).join(fields)


def _require_index(field: Any) -> int:
    if not 0 <= require_type(int, field) < 2**32:
        raise ValueError("the index is out of range")
    return int(field)
