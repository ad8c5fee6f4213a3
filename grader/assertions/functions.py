"""The whitelist: every function and constant that the grader's half of an assertion may name.

Each function has a guard, which charges the budget for a call or rejects its arguments.
"""

import pkgutil
import re
import unittest
from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import Any
lazy import doctest

import numpy as np

from grader.assertions.budget import Budget, UnsupportedOperandError, is_array

type Guard = Callable[[Budget, list[Any], dict[str, Any]], None]

_MAX_DIGITS = 400  # for rounding, which computes 10 ** digits
_NUMPY_SCALAR = re.compile(
    r"""np\.(?:(True|False)_|(?:u?int\d\d?|float\d\d)\(([^()]{1,40})\)"""
    r"""|complex\d{2,3}(\([^()]{1,80}\))|(?:str|bytes)_\((b?'[^'\n]{0,200}'|b?"[^"\n]{0,200}")\))"""
)


def _list_names(module: str, names: str) -> list[str]:
    return [f"{module}.{name}" for name in names.split()]


def _check_options(budget: Budget, arguments: list[Any], keywords: dict[str, Any]) -> None:
    for name, option in [*(("", argument) for argument in arguments), *keywords.items()]:
        if not (option is None or isinstance(option, str | int | float | np.number | np.bool_)):
            raise UnsupportedOperandError("a tolerance that is not a number")
        is_large = isinstance(option, int | np.integer) and abs(int(option)) > _MAX_DIGITS
        if is_large and name in ("", "places", "decimal", "ndigits", "significant"):
            raise UnsupportedOperandError(f"a precision of more than {_MAX_DIGITS} digits")
        budget.charge_traversal(option)


def _guard_pair(budget: Budget, arguments: list[Any], keywords: dict[str, Any]) -> None:
    _check_options(budget, arguments[2:], keywords)
    budget.charge_traversal(arguments)  # for the failure message
    budget.charge_pair(arguments[0], arguments[1], 30)
    budget.charge_alignment(arguments[0], arguments[1])


def _guard_arrays(budget: Budget, arguments: list[Any], keywords: dict[str, Any]) -> None:
    _check_options(budget, arguments[2:], keywords)
    budget.charge(100)
    budget.charge_broadcast(arguments[0], arguments[1], 5)


def _guard_tables(budget: Budget, arguments: list[Any], keywords: dict[str, Any]) -> None:
    _check_options(budget, arguments[2:], keywords)
    for table in arguments[:2]:  # pandas compares unequal cells in a Python loop
        budget.charge(3 * budget.charge_traversal([table, getattr(table, "axes", ())]))
    if all(map(is_array, arguments[:2])) and np.shape(arguments[0]) == np.shape(arguments[1]):
        budget.charge_broadcast(arguments[0], arguments[1], 5)


def _guard_multisets(budget: Budget, arguments: list[Any], keywords: dict[str, Any]) -> None:
    budget.charge_traversal(arguments)
    first, second = map(list, arguments)
    try:
        budget.charge_hashing([*_get_distinct(first, budget), *_get_distinct(second, budget)])
    except TypeError:
        for item in first:
            for other in [*first, *second]:
                budget.charge_pair(item, other)
        for item in second:
            for other in second:
                budget.charge_pair(item, other)


def _get_distinct(items: list[Any], budget: Budget) -> list[Any]:
    """Drop the repetitions in `items` without a hash table of them, since they may collide."""
    budget.charge_traversal(items)
    return list({(hash(item), repr(item)): item for item in items}.values())


def _guard_unary(budget: Budget, arguments: list[Any], keywords: dict[str, Any]) -> None:
    _check_options(budget, arguments[1:], keywords)
    if "dtype" in keywords or "out" in keywords:
        raise UnsupportedOperandError("a dtype")
    cost = budget.charge_traversal(arguments[0])
    array = budget.convert_to_array(arguments[0])
    if array.dtype == object and not all(type(item) in (bool, int, float) for item in array.flat):
        budget.charge(cost**2)  # a sum of fractions or lists grows with each term


def _guard_norm(budget: Budget, arguments: list[Any], keywords: dict[str, Any]) -> None:
    if arguments[1:] or keywords:  # some orders take a singular value decomposition
        raise UnsupportedOperandError("a norm with options")
    _guard_unary(budget, arguments, keywords)


def _guard_traversal(budget: Budget, arguments: list[Any], keywords: dict[str, Any]) -> None:
    budget.charge_traversal([arguments, keywords])


def _guard_approx(budget: Budget, arguments: list[Any], keywords: dict[str, Any]) -> None:
    _check_options(budget, arguments[1:], keywords)
    budget.charge_traversal(arguments[0])


def _guard_constructor(budget: Budget, arguments: list[Any], keywords: dict[str, Any]) -> None:
    dtype = keywords.get("dtype", float)
    if arguments[1:] or not (isinstance(dtype, type) or dtype in ("category", *_DTYPES)):
        raise UnsupportedOperandError("a constructor with such options")
    sizes = [budget.charge_traversal(keywords.get(axis)) for axis in ("index", "columns")]
    budget.charge(sizes[0] * sizes[1])
    for argument in [*arguments, *keywords.values()]:
        budget.convert_to_array(argument)
        if isinstance(argument, dict):  # its scalars are repeated for each row
            budget.charge(len(argument) * (budget.charge_traversal(argument) + sizes[0]))


def _guard_sizes(budget: Budget, arguments: list[Any], keywords: dict[str, Any]) -> None:
    """Allow only integer `arguments`, each of which may be the length of an axis."""
    sizes = [n for sizes in arguments for n in (sizes if type(sizes) is tuple else [sizes])]
    if keywords or not all(type(size) is int for size in sizes):
        raise UnsupportedOperandError("a size that is not an integer")
    budget.charge(np.prod([abs(size) + 1.0 for size in sizes]))


def _guard_short(budget: Budget, arguments: list[Any], keywords: dict[str, Any]) -> None:
    """Allow only a few characters of `arguments`, and no exponent in a numeral."""
    budget.charge_traversal([arguments, keywords])
    text = repr([arguments, keywords])
    if len(text) > 100 or re.search(r"[\d.][eE]\+?-?[\d_]{4}", text):
        raise UnsupportedOperandError("a long numeral")


def _is_sequence_equal(first: Any, second: Any) -> bool:
    """`assertSequenceEqual`, without its message, whose diff takes cubic time."""
    if len(first) != len(second) or not (first == second or type(first) is not type(second)):
        return False
    return bool(first == second) or not any(first[i] != second[i] for i in range(len(first)))


def _is_count_equal(first: Any, second: Any) -> bool:
    first, second = list(first), list(second)
    try:
        return Counter(first) == Counter(second)
    except TypeError:
        unittest.TestCase().assertCountEqual(first, second)
        return True


def normalize_numpy_scalars(text: str) -> str:
    """Replace NumPy 2's scalar reprs in `text`, such as `np.True_`, with NumPy 1's."""
    return _NUMPY_SCALAR.sub(lambda match: match[match.lastindex or 0], text)


def _is_output_equal(actual: str, expected: str, option_flags: int) -> bool:
    return any(
        doctest.OutputChecker().check_output(convert(expected), convert(actual), option_flags)
        for convert in (str.__str__, normalize_numpy_scalars)
    )


def _guard_output(budget: Budget, arguments: list[Any], keywords: dict[str, Any]) -> None:
    budget.charge(len(arguments[0]) / 2)
    if arguments[0] != arguments[1]:  # doctest's pattern for blank lines is quadratic in a line
        budget.charge(sum(len(run) ** 2 for run in re.findall(r"\s{100,}", arguments[0])) / 100)


_DTYPES = ["bool", "int32", "int64", "uint8", "float32", "float64"]
CONSTANTS = {
    *_list_names("numpy", "nan inf pi e bool_ " + " ".join(_DTYPES)),
    *_list_names("math", "nan inf pi e tau"),
    *_list_names("builtins", "bool int float complex object str"),
    *_list_names("pandas", "NA NaT"),
}
# Compare two values, and return the result.
PREDICATES: dict[str, Guard] = {
    **dict.fromkeys(["math.isclose", "cmath.isclose"], _guard_pair),
    **dict.fromkeys(
        _list_names("numpy", "isclose allclose array_equal array_equiv"), _guard_arrays
    ),
}
# Compare two values, and raise if they differ.
ASSERTIONS: dict[str, Guard] = {
    **dict.fromkeys(
        _list_names(
            "numpy.testing",
            "assert_allclose assert_array_equal assert_array_almost_equal assert_array_less "
            "assert_almost_equal assert_approx_equal",
        ),
        _guard_arrays,
    ),
    "numpy.testing.assert_equal": _guard_pair,
    **dict.fromkeys(
        _list_names("pandas.testing", "assert_frame_equal assert_series_equal assert_index_equal"),
        _guard_tables,
    ),
    **dict.fromkeys(
        _list_names("unittest.TestCase", "assertAlmostEqual assertNotAlmostEqual"), _guard_pair
    ),
}
REDUCTIONS = dict.fromkeys(
    ["builtins.all", "builtins.any", "numpy.all", "numpy.any"], _guard_traversal
) | dict.fromkeys(["numpy.all", "numpy.any"], _guard_unary)
# Applied to a difference, as in `abs(a - b) < tolerance`.
DISTANCES: dict[str, Guard] = {
    **dict.fromkeys(
        [
            *_list_names("builtins", "abs max round"),
            *_list_names("numpy", "abs absolute fabs max amax mean sum"),
            "math.fabs",
        ],
        _guard_unary,
    ),
    "numpy.linalg.norm": _guard_norm,
}
# Applied only to the author's literals.
CONSTRUCTORS: dict[str, Guard] = {
    **dict.fromkeys(
        [
            *_list_names("builtins", "set frozenset list tuple dict"),
            *_list_names("numpy", "array asarray"),
            *_list_names("pandas", "DataFrame Series Index"),
        ],
        _guard_constructor,
    ),
    **dict.fromkeys(["builtins.range", *_list_names("numpy", "arange zeros ones")], _guard_sizes),
    **dict.fromkeys(
        [
            *_list_names("builtins", "float complex str"),
            *_list_names("math", "sqrt exp log sin cos"),
            *_list_names("numpy", "sqrt exp log sin cos"),
            *_list_names("datetime", "date datetime timedelta"),
            "decimal.Decimal",
            "fractions.Fraction",
        ],
        _guard_short,
    ),
}
_TYPES = {cls.__name__: cls for cls in (list, tuple, dict, str)}
APPROX = "pytest.approx"
METHODS = dict.fromkeys(["all", "any", "max", "mean", "sum", "abs"], _guard_unary)
_OWN_FUNCTIONS: dict[str, tuple[Callable[..., Any], Guard]] = {
    "is_sequence_equal": (_is_sequence_equal, _guard_pair),
    "is_count_equal": (_is_count_equal, _guard_multisets),
    "is_output_equal": (_is_output_equal, _guard_output),
    "is_displayed_as": (
        lambda value, expected: isinstance(value, bool | np.bool_) and value == expected,
        _guard_traversal,
    ),
    "is_set_equal": (
        lambda first, second: not (first.difference(second) or second.difference(first)),
        _guard_multisets,
    ),
    "has_type": (lambda value, name: isinstance(value, _TYPES[name]), _guard_traversal),
}
_GUARDS = PREDICATES | ASSERTIONS | REDUCTIONS | DISTANCES | CONSTRUCTORS | {APPROX: _guard_approx}
LIBRARY_NAMES = {*_GUARDS, *CONSTANTS}


@cache
def load_constant(name: str) -> Any:
    if name not in CONSTANTS:
        raise UnsupportedOperandError(f"{name}, which is not a whitelisted constant")
    return pkgutil.resolve_name(name)


@cache
def load_function(name: str) -> tuple[Callable[..., Any], Guard]:
    """Return the whitelisted function with the qualified `name`, and its guard."""
    if name in _OWN_FUNCTIONS:
        return _OWN_FUNCTIONS[name]
    if name not in _GUARDS:
        raise UnsupportedOperandError(f"{name}, which is not a whitelisted function")
    if name.startswith("unittest."):
        return getattr(unittest.TestCase(), name.rpartition(".")[2]), _GUARDS[name]
    return pkgutil.resolve_name(name), _GUARDS[name]
