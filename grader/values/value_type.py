"""The interface that an adapter implements for each class of its library."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

MAX_ITEMS = 12_000_000  # per value; an array with a primitive dtype counts as one item


class Encoding(NamedTuple):
    """How the codec stores a value. The tag and the fields are part of the stored format.

    Attributes:
        tag: Identifies the encoding in the encoded bytes.
        split: Return the fields of a value, each of which is encoded in turn.
        join: Build a value from its decoded fields. They are untrusted, so it must bound its
            time and memory. Any exception rejects them.
        get_byte_count: Return the size of a value, so that one over the limit is never copied.
    """

    tag: str
    split: Callable[[Any], Sequence[Any]]
    join: Callable[[list[Any]], Any]
    get_byte_count: Callable[[Any], int] | None = None


class ValueType(NamedTuple):
    """Everything that the grader knows about the instances of `cls`.

    Attributes:
        cls: The class.
        encoding: None if the codec stores the class natively or converts it to another.
        match_subclasses: Also cover the subclasses that the same library defines.
        describe: Return the type and shape of a value. Defaults to "an object of type X".
        get_category: Return a description that is the same for every correct answer, and
            reveals nothing about it. Defaults to `describe`.
        format: Return `(value, digits, depth)` on one line. Defaults to `describe`.
        format_block: Return `(value, digits)` on several lines. Defaults to `format`.
        comparator: "module:name" of the Comparator class or factory for an expected value. It is
            a reference so that processes which only encode values never import comparison code.
        unordered_comparator: The same under the check `any_order`. Defaults to `comparator`.
        to_scalar: Return the equivalent standard-library scalar, or else the value itself.
        to_array: Return a NumPy array, so that the value can be compared with expected numbers.
        to_dict: Return a dict, or else the value itself, for comparison with an expected dict.

    Example:
        ValueType(
            UUID,
            Encoding("uuid.UUID", lambda id: [id.bytes], lambda fields: UUID(bytes=fields[0])),
            describe=lambda _: "a UUID",
            format=lambda id, digits, depth: str(id),
        )
    """

    cls: type
    encoding: Encoding | None = None
    match_subclasses: bool = False
    describe: Callable[[Any], str] | None = None
    get_category: Callable[[Any], str] | None = None
    format: Callable[[Any, int, int], str] | None = None
    format_block: Callable[[Any, int], str] | None = None
    comparator: str = "grader.checks.scalars:ExactComparator"
    unordered_comparator: str | None = None
    to_scalar: Callable[[Any], Any] | None = None
    to_array: Callable[[Any], Any] | None = None
    to_dict: Callable[[Any], Any] | None = None


def require_type[T](cls: type[T], field: object) -> T:
    """Return the decoded `field`, or raise TypeError unless its type is exactly `cls`."""
    if type(field) is not cls:
        raise TypeError(f"expected a field of type {cls.__name__}, got {type(field).__name__}")
    return field
