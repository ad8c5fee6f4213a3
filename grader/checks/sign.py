"""The comparator for vectors that are defined up to their sign, such as eigenvectors."""

from typing import Any, override

import numpy as np

from grader.checks.comparator import Comparator, ComparisonOptions, create_comparator
from grader.checks.numeric import NumericComparator, to_numeric_array


class SignInvariantComparator(Comparator):
    """Of several outputs, only those with the most axes may change sign: eigenvalues may not."""

    def __init__(self, expected: Any, options: ComparisonOptions, axis: float) -> None:
        super().__init__(expected, options)
        self._axis, self._default = int(axis), create_comparator(expected, options)
        arrays = {
            key: array
            for key, output in (_split_outputs(expected) or {None: expected}).items()
            if (array := to_numeric_array(output)) is not None
        }
        max_ndim = max((array.ndim for array in arrays.values()), default=0)
        self._vector_comparators = {
            key: NumericComparator(array, options)
            for key, array in arrays.items()
            if array.ndim == max_ndim
        }

    @override
    def assert_matches(self, actual: Any) -> None:
        if _split_outputs(self.expected):
            outputs = _split_outputs(self._default.coerce_value(actual))
            aligned = {key: self._align_signs(key, output) for key, output in outputs.items()}
            self._default.assert_matches(
                aligned if isinstance(self.expected, dict) else list(aligned.values())
            )
        elif self._vector_comparators:
            self._vector_comparators[None].assert_matches(self._align_signs(None, actual))
        else:
            self._default.assert_matches(actual)

    def _align_signs(self, key: Any, actual: Any) -> Any:
        """Negate each vector of the output `key` that points away from the expected vector."""
        if not (comparator := self._vector_comparators.get(key)):
            return actual
        array = comparator.align_array(actual)
        if array.dtype.kind not in "ifc":
            return array
        axis = self._axis if array.ndim > 1 else None
        with np.errstate(all="ignore"):
            products = array * np.conj(comparator.expected_array)
            dot_products = np.nansum(products, axis, keepdims=True).real
        return np.where(dot_products < 0, -array, array)


def _split_outputs(value: Any) -> dict[Any, Any]:
    """Return the outputs in `value` by index or key, or nothing if it is a single output."""
    if isinstance(value, tuple) and any(isinstance(item, np.ndarray) for item in value):
        return dict(enumerate(value))
    return value if isinstance(value, dict) else {}
