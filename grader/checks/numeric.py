"""Numbers and arrays. Shapes must be equal after squeezing, and nothing is broadcast."""

import cmath
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any, override

import numpy as np

from grader.checks.comparator import Comparator, ComparisonOptions
from grader.checks.mismatch import ArrayIndex, Mismatch
from grader.values.conversion import convert_to_array

NUMBER_TYPES = (int, float, complex, Fraction, Decimal, np.number, np.bool_)
_MAX_EXACT_FLOAT = 2**53
_MAX_INTEGER_ERROR = 0.49  # a relative tolerance must not reach the next integer


def to_numeric_array(value: Any) -> Any:
    """Return `value` as an array, or None unless it is a number or a rectangular nest of them."""
    if type(value) is np.ndarray and value.dtype.kind in "biufc":
        return value
    value = np.asarray(value) if type(value) is range else convert_to_array(value)
    try:
        array = np.asarray(value) if _is_numeric(value) else None
    except ValueError:  # ragged rows
        return None
    # NumPy converts [2**63, 1] to floats, which would round it.
    if array is not None and array.ndim and array.dtype.kind == "f":
        is_large = (abs(array) >= _MAX_EXACT_FLOAT).any()
        if is_large and int in map(type, (exact := np.array(value, object)).flat):
            return exact
    return array


def _is_numeric(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        if value.dtype.kind == "O":
            return all(isinstance(item, NUMBER_TYPES) for item in value.flat)
        return value.dtype.kind in "biufc"
    if isinstance(value, list | tuple):
        return set(map(type, value)) <= {int, float} or all(map(_is_numeric, value))
    return isinstance(value, NUMBER_TYPES) and not isinstance(value, np.timedelta64)


def get_squeezed_shape(array: Any) -> tuple[int, ...]:
    return tuple(length for length in array.shape if length != 1)


class NumericComparator(Comparator):
    def __init__(self, expected: Any, options: ComparisonOptions) -> None:
        super().__init__(expected, options)
        self.expected_array = array = to_numeric_array(expected)
        kind = array.dtype.kind
        self._is_integer = kind in "biu" or (
            kind == "O" and all(type(item) is int for item in array.flat)
        )
        self._needs_exact_arithmetic = kind == "O" or (
            kind in "iu" and np.abs(array.astype(float)).max(initial=0) >= _MAX_EXACT_FLOAT
        )

    @override
    def coerce_value(self, actual: Any) -> Any:
        array = self.align_array(actual)
        if isinstance(self.expected, np.ndarray):
            return array
        if array.ndim:
            return tuple(array.tolist()) if type(self.expected) is tuple else array.tolist()
        return array[()] if isinstance(self.expected, np.generic) else array.item()

    @override
    def assert_matches(self, actual: Any) -> None:
        array = self.align_array(actual)
        if not (is_close := self.compute_close_mask(array)).all():
            index = tuple(map(int, np.unravel_index(np.argmin(is_close), is_close.shape)))
            path = (ArrayIndex(index),) if index else ()
            raise Mismatch("value", self.expected_array[index], array[index], path=path)

    def align_array(self, actual: Any) -> Any:
        """Return `actual` as an array of the expected shape, or raise Mismatch."""
        array, expected = to_numeric_array(actual), self.expected_array
        if array is None:
            raise self._create_type_mismatch(actual)
        if array.shape == expected.shape:
            return array
        # Between builtin integers, [5] and 5 are different answers.
        is_builtin = not (hasattr(actual, "shape") or hasattr(self.expected, "shape"))
        is_squeezable = not (self._is_integer and is_builtin)
        if not is_squeezable or get_squeezed_shape(array) != get_squeezed_shape(expected):
            raise self.create_mismatch("shape", actual)
        return array.reshape(expected.shape)

    def _create_type_mismatch(self, actual: Any) -> Mismatch:
        """Point to the first non-numeric item if `actual` has the expected length."""
        if isinstance(actual, list | tuple) and self.expected_array.shape[:1] == (len(actual),):
            for index, (item, expected) in enumerate(zip(actual, self.expected_array, strict=True)):
                if (array := to_numeric_array(item)) is None or array.shape != np.shape(expected):
                    return Mismatch("type", expected, item, path=(index,))
        return self.create_mismatch("type", actual)

    def compute_close_mask(self, array: Any) -> Any:
        """Return which elements of `array` are within tolerance. nan and inf match themselves."""
        with np.errstate(all="ignore"):
            if self._needs_exact_arithmetic or array.dtype.kind == "O":
                actual, expected = array.ravel().tolist(), self.expected_array.ravel().tolist()
                mask = list(map(self._is_close_exactly, actual, expected, strict=True))
                return np.reshape(mask, array.shape)
            floats, max_errors, has_nonfinite = self._bounds
            is_close = abs(array - floats) <= max_errors
            if has_nonfinite:
                is_close = is_close | (array == floats) | (np.isnan(array) & np.isnan(floats))
            return is_close

    @cached_property
    def _bounds(self) -> tuple[Any, Any, bool]:
        """The expected floats, the maximum error of each, and whether any is nan or inf."""
        expected, tolerance = self.expected_array, self.options.tolerance
        floats = expected.astype(complex if expected.dtype.kind == "c" else float)
        is_finite = np.isfinite(floats)
        max_errors = tolerance.absolute + tolerance.relative * abs(floats)
        if self._is_integer:
            max_errors = np.minimum(max_errors, max(tolerance.absolute, _MAX_INTEGER_ERROR))
        return floats, np.where(is_finite, max_errors, -1), not is_finite.all()

    def _is_close_exactly(self, actual: Any, expected: Any) -> bool:
        """Compare with rational arithmetic, for numbers that a float cannot represent."""
        absolute, relative = self.options.tolerance.absolute, self.options.tolerance.relative
        try:
            error = abs(_to_fraction(actual) - _to_fraction(expected))
        except TypeError, ValueError, OverflowError:  # complex, nan or inf
            if not all(isinstance(number, float | complex) for number in (actual, expected)):
                return bool(actual == expected)
            both_nan = cmath.isnan(actual) and cmath.isnan(expected)
            return both_nan or cmath.isclose(actual, expected, rel_tol=relative, abs_tol=absolute)
        if self._is_integer and error > max(absolute, _MAX_INTEGER_ERROR):
            return False
        return error <= Fraction(absolute) + Fraction(relative) * abs(_to_fraction(expected))


def _to_fraction(number: Any) -> Fraction:
    return Fraction(number.item() if isinstance(number, np.generic) else number)
