"""The value adapter for captured plots."""

import msgspec

from grader.plots.model import Drawing
from grader.values.value_type import Encoding, ValueType

VALUE_TYPES = [
    ValueType(
        Drawing,
        Encoding(
            "drawing",
            lambda drawing: [msgspec.msgpack.encode(drawing)],
            lambda fields: msgspec.msgpack.decode(fields[0], type=Drawing),
        ),
        describe=lambda _: "a plot",
        comparator="grader.plots.comparator:DrawingComparator",
    )
]
