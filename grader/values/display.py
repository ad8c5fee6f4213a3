"""Describe and format values for feedback, without calling any method that a student defined."""

import sys
from collections.abc import Iterable
from itertools import islice
from typing import Any

from grader.util.text import to_single_line, truncate_text
from grader.values.registry import get_value_type

MAX_DISPLAYED_ITEMS = 12
MAX_DISPLAYED_CHARACTERS = 300


def is_pandas_instance(value: Any, *class_names: str) -> bool:
    """Test `value` against the pandas classes in `class_names`, without the slow import."""
    pandas = sys.modules.get("pandas")
    return bool(pandas) and any(
        isinstance(value, getattr(pandas, name, ())) for name in class_names
    )


def get_category(value: Any) -> str:
    """Return a description that reveals nothing about `value`, and fits any correct answer."""
    return (get_value_type(type(value)).get_category or describe_value)(value)


def describe_value(value: Any) -> str:
    """Return the type and shape of `value`, such as "an array of shape (3,)"."""
    if describe := get_value_type(type(value)).describe:
        return describe(value)
    return to_single_line(truncate_text(f"an object of type {type(value).__name__}", 100))


def format_value(value: Any, digits: int = 5) -> str:
    """Format `value` on one truncated line, with `digits` significant digits per number."""
    return to_single_line(truncate_text(format_nested(value, digits, 0), MAX_DISPLAYED_CHARACTERS))


def format_block(value: Any, digits: int = 5) -> str:
    """Like `format_value`, but show the first rows of a table on indented lines."""
    return (get_value_type(type(value)).format_block or format_value)(value, digits)


def format_numbers(numbers: Iterable[Any], digits: int = 5) -> str:
    return join_items(format_nested(number, digits, 0) for number in numbers)


def format_nested(value: Any, digits: int, depth: int) -> str:
    """Format a `value` inside `depth` containers. Adapters call this for each item."""
    formatter = get_value_type(type(value)).format
    return formatter(value, digits, depth) if formatter else describe_value(value)


def format_pairs(pairs: Iterable[tuple[Any, Any]], digits: int, depth: int) -> str:
    """Format the first of `pairs` as "key: value, ..."."""
    return join_items(
        ": ".join(format_nested(item, digits, depth) for item in pair) for pair in pairs
    )


def join_items(items: Iterable[str]) -> str:
    """Join the first of `items` with commas, and replace the rest with an ellipsis."""
    head = list(islice(items, MAX_DISPLAYED_ITEMS + 1))
    return ", ".join(head[:MAX_DISPLAYED_ITEMS]) + (", ..." if head[MAX_DISPLAYED_ITEMS:] else "")
