"""The grader's substitutes for operands that are not plain data.

NumPy and pytest choose their behavior by an object's protocols, so each class adds one.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(eq=False, repr=False)
class ForeignObject:
    """Replaces an object that equals no plain value. Objects that are equal share an instance."""

    description: str
    is_truthy: bool
    items: list[Any]

    def __repr__(self) -> str:
        return self.description

    def __bool__(self) -> bool:
        return self.is_truthy


class ForeignArray(ForeignObject):
    """Its only item is the array."""

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.asarray(self.items[0], dtype)


class ForeignIterable(ForeignObject):
    def __iter__(self) -> Iterator[Any]:
        return iter(self.items)


class ForeignCollection(ForeignIterable):
    def __len__(self) -> int:
        return len(self.items)

    def __contains__(self, item: Any) -> bool:
        return item in self.items


class ForeignSequence(ForeignCollection):
    def __getitem__(self, index: int) -> Any:
        return self.items[index]


CLASSES_BY_PROTOCOL: dict[str, type[ForeignObject]] = {
    "": ForeignObject,
    "array": ForeignArray,
    "iterable": ForeignIterable,
    "collection": ForeignCollection,
    "sequence": ForeignSequence,
}
