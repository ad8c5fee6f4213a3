"""The lossless encoding of values, used in the answer key, between processes and in the cache.

An encoded value is a flat MessagePack list in prefix order: native scalars, and nodes that name
the encoding of the fields after them. Decoding runs none of the sender's code, and is bounded in
bytes, items and depth.
"""

import numbers
from collections.abc import Callable, Iterator, KeysView, Mapping, Sequence, Set, ValuesView
from contextlib import suppress
from itertools import islice
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np

from grader.util.errors import InternalError
from grader.values.display import describe_value
from grader.values.placeholders import OpaqueValue
from grader.values.registry import get_encoding, get_value_type, preload_adapters
from grader.values.value_type import MAX_ITEMS

MAX_ENCODED_BYTES = 128_000_000
MAX_DEPTH = 100
_NATIVE_TYPES = {float, bool, type(None)}
_INT64_RANGE = range(-(2**63), 2**63)

# For a result whose class has no encoding: the first abstract type that it implements applies.
_CONVERTERS: list[tuple[Any, Callable[[Any], Any]]] = [
    (str, str.__str__),
    (bytes | bytearray, lambda content: bytes(memoryview(content))),
    (numbers.Integral, int),
    (numbers.Real, float),
    (numbers.Complex, complex),
    (Mapping, dict),
    (tuple, tuple),
    (KeysView | ValuesView | Sequence, lambda items: list(islice(items, MAX_ITEMS))),
    (Set, set),
]


class _Node(msgspec.Struct, array_like=True, gc=False):
    tag: str
    content: int | bytes  # the field count, or the value itself if that is bytes


type _Token = bool | int | float | str | _Node | None
type _Join = Callable[[str, list[Any]], Any]
_decode_tokens = msgspec.msgpack.Decoder(
    Annotated[list[_Token], msgspec.Meta(max_length=MAX_ITEMS)]
).decode
preload_adapters()


class EncodingError(ValueError):
    """The message describes the rejected object, such as "an object of type Network"."""


class TaggedFields(NamedTuple):
    """A value whose encoding is not in the registry, for `encode_custom`."""

    tag: str
    fields: Sequence[Any]


def encode(value: Any) -> bytes:
    """Encode `value` so that it decodes to the same types, or raise EncodingError."""
    return _Encoder(MAX_ENCODED_BYTES, strict=True).encode(value)


def encode_result(result: Any, max_bytes: int = MAX_ENCODED_BYTES) -> bytes:
    """Encode any `result`, converting it to the closest supported type or else to OpaqueValue."""
    try:
        return _Encoder(max_bytes, strict=False).encode(result)
    except EncodingError as error:
        return encode(OpaqueValue(f"{describe_value(result)}, which is {error}"))


def decode(content: bytes) -> Any:
    """Return a new copy of the encoded value, or an OpaqueValue if `content` is invalid."""
    try:
        return decode_custom(content, lambda tag, fields: get_encoding(tag).join(fields))
    except InternalError:
        raise
    except Exception:
        return OpaqueValue("something that is no value")


def encode_custom(value: Any, max_bytes: int, convert: Callable[[Any], Any]) -> bytes:
    """Like `encode`, but replace each item with `convert(item)`, which may be TaggedFields."""
    return _Encoder(max_bytes, strict=True, convert=convert).encode(value)


def decode_custom(content: bytes, join: _Join) -> Any:
    """Decode `content`, building each node with `join(tag, fields)`. Raise if it is invalid."""
    (value,) = _read_values(iter(_decode_tokens(content)), 1, 0, join)
    return value


def _read_values(tokens: Iterator[_Token], count: int, depth: int, join: _Join) -> list[Any]:
    if depth > MAX_DEPTH:
        raise ValueError(f"nested more than {MAX_DEPTH} deep")
    values: list[Any] = []
    for token in islice(tokens, count):
        if type(token) is not _Node:
            values.append(token)
        elif isinstance(token.content, bytes):
            values.append(token.content)
        else:
            values.append(join(token.tag, _read_values(tokens, token.content, depth + 1, join)))
    if len(values) < count:
        raise ValueError(f"expected {count} fields, got {len(values)}")
    return values


class _Encoder:
    def __init__(
        self, max_bytes: int, strict: bool, convert: Callable[[Any], Any] | None = None
    ) -> None:
        self._remaining_bytes, self._strict, self._convert = max_bytes, strict, convert
        self._tokens: list[_Token] = []

    def encode(self, value: Any) -> bytes:
        self._write_values([value], 0)
        return msgspec.msgpack.encode(self._tokens)

    def _write_values(self, values: Sequence[Any], depth: int) -> None:
        if depth > MAX_DEPTH:
            raise EncodingError(f"nested more than {MAX_DEPTH} deep")
        self._consume_bytes(10 * len(values))
        tokens = self._tokens
        for value in map(self._convert, values) if self._convert else values:
            cls = type(value)
            if cls in _NATIVE_TYPES or (cls is int and value in _INT64_RANGE):
                tokens.append(value)
            elif cls is bytes or (cls is str and value.isascii()):
                self._consume_bytes(len(value))
                tokens.append(value if cls is str else _Node("", value))
            elif cls is TaggedFields and self._convert:
                tokens.append(_Node(value.tag, len(value.fields)))
                self._write_values(value.fields, depth + 1)
            elif encoding := get_value_type(cls).encoding:
                tag, split, _, get_byte_count = encoding
                if get_byte_count and get_byte_count(value) > self._remaining_bytes:
                    raise EncodingError("too large")
                fields = split(value)
                self._consume_bytes(len(tag))
                tokens.append(_Node(tag, len(fields)))
                self._write_values(fields, depth + 1)
            elif self._strict:
                raise EncodingError(f"an object of type {cls.__name__}")
            else:
                self._write_values([_convert_unsupported(value)], depth + 1)

    def _consume_bytes(self, byte_count: int) -> None:
        self._remaining_bytes -= byte_count
        if self._remaining_bytes < 0 or len(self._tokens) > MAX_ITEMS:
            raise EncodingError("too large")


def _convert_unsupported(value: Any) -> Any:
    """Convert `value` by the protocol that it implements: a Counter to a dict, for example."""
    with suppress(Exception):  # a student's class may raise anything
        for abstract_type, convert in _CONVERTERS:
            if isinstance(value, abstract_type):
                return convert(value)
        if hasattr(type(value), "__array__"):
            return np.asarray(value)
    return OpaqueValue(describe_value(value))
