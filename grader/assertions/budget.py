"""Bound the grader's work on untrusted operands: each operation is charged before it runs.

The unit is about a microsecond, or 16 bytes of an array. Charges depend only on the values, so a
result does not depend on the machine.
"""

import math
from collections import Counter, deque
from collections.abc import ItemsView, KeysView
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from grader.assertions.foreign_object import ForeignArray, ForeignCollection, ForeignObject
from grader.values.display import is_pandas_instance

MAX_COST = 4_000_000  # per test
_BYTES_PER_UNIT = 16
_OBJECT_COST = 4  # per value other than a number or text
_PANDAS_COST = 300  # per table, column or index
_SCALAR_TYPES = {float, bool, complex, type(None)}
_SEQUENCES = (list, tuple, deque, range, ForeignCollection)
_COLLECTIONS = (*_SEQUENCES, set, frozenset, KeysView, ItemsView)


class UnsupportedOperandError(Exception):
    """The grader cannot compare an operand, which the message describes."""


def is_array(value: Any) -> bool:
    """Return whether operators apply to `value` elementwise."""
    return isinstance(value, np.ndarray | np.generic | ForeignArray) or _is_pandas_array(value)


def _is_pandas_array(value: Any) -> bool:
    return type(value).__module__.startswith("pandas") and hasattr(value, "shape")


def unwrap_approx(value: Any) -> Any:
    """Return the expected value of a `pytest.approx` object, and any other `value` unchanged."""
    return value.expected if type(value).__module__.startswith("_pytest.") else value


class Budget:
    def __init__(self, max_cost: int = MAX_COST) -> None:
        self.remaining: float = max_cost

    def charge(self, cost: float) -> None:
        self.remaining -= cost
        if self.remaining < 0:
            raise UnsupportedOperandError("a value that is too large to compare")

    def charge_decoding(self, tag: str, fields: list[Any]) -> None:
        """Charge for building the value with the codec's `tag` from `fields`."""
        self.charge(2 + len(fields))
        if tag == "range":  # lazy, until something iterates over it
            self.charge(len(range(*fields)) / 2)
        elif tag in ("array", "scalar"):
            self.charge(5 + math.prod(abs(int(n)) or 1 for n in fields[2:66]) / _BYTES_PER_UNIT)
        elif tag in ("dict", "set", "frozenset"):
            keys = fields[: len(fields) // 2] if tag == "dict" else fields
            self.charge_hashing(keys)
        elif tag == "fraction":
            self.charge_traversal(fields)
        elif tag.startswith("pd.") and tag not in ("pd.na", "pd.nat"):
            is_table = tag in ("pd.frame", "pd.levels")
            self.charge(_PANDAS_COST * len(fields) if is_table else 50)
            if tag in ("pd.levels", "pd.categories") and not all(map(is_array, fields[:2])):
                raise TypeError(f"the fields of {tag} must be arrays")
            self.charge_traversal(fields)

    def charge_hashing(self, keys: list[Any]) -> None:
        """Charge for inserting `keys` in a hash table, in which collisions take quadratic time."""
        cost = self.charge_traversal(keys)
        self.charge(cost * (max(Counter(map(hash, keys)).values(), default=1) - 1))

    def charge_traversal(self, value: Any) -> float:
        """Charge for visiting everything in `value` once, and return that cost."""
        before = self.remaining
        self._visit_value(value)
        return before - self.remaining

    def _visit_value(self, value: Any) -> int:
        """Return the length of the longest text in `value`."""
        self.charge(1)
        if type(value) in _SCALAR_TYPES:
            return 0
        if isinstance(value, str | bytes | bytearray):
            self.charge(len(value) / _BYTES_PER_UNIT)
            return len(value)
        if isinstance(value, int):  # division and conversion to decimal take quadratic time
            self.charge((value.bit_length() // 300) ** 2)
            return 0
        self.charge(_OBJECT_COST)
        children: Any = ()
        if isinstance(value, Fraction):
            children = value.as_integer_ratio()
        elif isinstance(value, Decimal):
            self.charge(((abs(value.adjusted()) + len(str(value))) // 90) ** 2)
        elif isinstance(value, dict):
            children = value.items()
        elif isinstance(value, _COLLECTIONS):
            children = value
        elif is_pandas_instance(value, "DataFrame"):
            self.charge(_PANDAS_COST * value.shape[1])
            children = [value.index, value.columns, *(cells for _, cells in value.items())]
        elif isinstance(value, ForeignObject):
            children = value.items
        elif hasattr(value, "__array__"):
            array = np.asarray(value)
            self.charge(array.nbytes / _BYTES_PER_UNIT)
            if array.dtype.kind in "SU":
                return array.itemsize
            if array.dtype == object and array.ndim:
                children = array.flat
            elif array.dtype == object:
                children = [array.item()]
        elif unwrap_approx(value) is not value:
            children = [value.expected]
        return max(map(self._visit_value, children), default=0)

    def convert_to_array(self, value: Any) -> Any:
        """Return `value` as an array. NumPy pads each text to the longest, which is charged."""
        if not is_array(value):
            before = self.remaining
            text_length = self._visit_value(value)
            if isinstance(value, _SEQUENCES):
                self.charge((before - self.remaining) * text_length * 4 / _BYTES_PER_UNIT)
        try:
            return np.asarray(value)
        except ValueError:  # a ragged sequence
            return np.fromiter(value, object)

    def charge_pair(self, first: Any, second: Any, item_cost: int = 1) -> None:
        """Charge for comparing `first` with `second`, at `item_cost` per Python object."""
        self.charge(item_cost)
        if type(first) in _SCALAR_TYPES and type(second) in _SCALAR_TYPES:
            return
        self.charge(_OBJECT_COST)
        if unwrap_approx(first) is not first or unwrap_approx(second) is not second:
            first, second, item_cost = unwrap_approx(first), unwrap_approx(second), 20
            for value in (first, second):  # approx loops over an array in Python
                self.charge(item_cost * np.size(value) if is_array(value) else 0)
        if isinstance(first, ItemsView) and isinstance(second, ItemsView):
            first, second = dict(first), dict(second)
        if is_array(first) or is_array(second):
            self.charge_broadcast(first, second, item_cost)
        elif isinstance(first, dict) and isinstance(second, dict):
            self.charge_hashing([*first, *second])
            for key in first.keys() & second.keys():
                self.charge_pair(first[key], second[key], item_cost)
        elif isinstance(first, _SEQUENCES) and isinstance(second, _SEQUENCES):
            for pair in zip(first, second, strict=False):
                self.charge_pair(*pair, item_cost)
        else:
            self.charge_traversal((first, second))

    def charge_broadcast(self, first: Any, second: Any, item_cost: int = 1) -> None:
        """Charge for an elementwise operation on `first` and `second`."""
        self.charge_traversal((first, second))
        arrays = self.convert_to_array(first), self.convert_to_array(second)
        try:
            pairs = np.broadcast(*arrays)
        except ValueError:  # the operation rejects the shapes too
            return
        self.charge(10 + pairs.size * max(8, *(a.itemsize for a in arrays)) / _BYTES_PER_UNIT)
        if any(array.dtype == object for array in arrays):
            for pair in pairs:
                items = [item.item() if isinstance(item, np.generic) else item for item in pair]
                self.charge_pair(*items, item_cost)  # type: ignore[call-arg]

    def charge_alignment(self, first: Any, second: Any) -> None:
        """Charge for the outer join of two pandas objects, which is quadratic at worst."""
        if not all(is_pandas_instance(value, "Series", "DataFrame") for value in (first, second)):
            return
        for left, right in zip(first.axes[::-1], second.axes[::-1], strict=False):
            if not left.equals(right):
                is_one_to_one = first.ndim == second.ndim == 1 and left.is_unique
                sizes = [self.charge_traversal([value, *value.axes]) for value in (first, second)]
                self.charge(4 * sum(sizes) if is_one_to_one else 2 * math.prod(sizes))
