"""Conversions that let equivalent values from different libraries compare equal."""

from typing import Any

from grader.values.registry import get_value_type


def normalize_scalar(value: Any) -> Any:
    """Return the standard-library equivalent of a scalar, and any other `value` unchanged."""
    convert = get_value_type(type(value)).to_scalar
    return convert(value) if convert else value


def convert_to_array(value: Any) -> Any:
    """Return an array-like `value` as a NumPy array, and any other unchanged."""
    convert = get_value_type(type(value)).to_array
    return convert(value) if convert else value


def convert_to_dict(value: Any) -> Any:
    """Return a dict-like `value` as a dict, and any other unchanged."""
    convert = get_value_type(type(value)).to_dict
    return convert(value) if convert else value
