"""The comparator that calls an author's check function."""

import inspect
from collections.abc import Callable
from copy import deepcopy
from typing import Any, override

import numpy as np

from grader.checks.comparator import Comparator, ComparisonOptions, create_comparator
from grader.checks.mismatch import Mismatch
from grader.util.text import truncate_text


class CustomComparator(Comparator):
    """Call `check` only on a value that has been coerced to the structure of `expected`."""

    def __init__(
        self,
        expected: Any,
        options: ComparisonOptions,
        check: Callable[..., Any],
        arguments: dict[str, Any],
    ) -> None:
        super().__init__(expected, options)
        self._default, self._check = create_comparator(expected, options), check
        self._arguments, self._keywords = _select_arguments(check, arguments)

    @override
    def assert_matches(self, actual: Any) -> None:
        # `check` may mutate its arguments, and one comparator serves every student.
        arguments, keywords = deepcopy(
            ([self._default.coerce_value(actual), self.expected, *self._arguments], self._keywords)
        )
        try:
            with np.errstate(all="ignore"):
                result = self._check(*arguments, **keywords)
            if result is None or np.all(result):
                return
            message = inspect.getdoc(self._check) or ""
        except AssertionError as error:
            message = truncate_text(str(error).strip())
        except Exception as error:  # such as an IndexError from an index in the student's result
            message = truncate_text(
                f"Checking your result ended in {type(error).__name__}: {error}"
            )
        raise Mismatch("check", actual=actual, message=message)


def _select_arguments(
    check: Callable[..., Any], arguments: dict[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    """Select the case's `arguments` that `check` names, or else as many as it accepts."""
    parameters = list(inspect.signature(check).parameters.values())[2:]
    if all(parameter.name in arguments for parameter in parameters):
        return [], {parameter.name: arguments[parameter.name] for parameter in parameters}
    if any(parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters):
        return list(arguments.values()), {}
    count = sum(parameter.kind is parameter.POSITIONAL_OR_KEYWORD for parameter in parameters)
    return list(arguments.values())[:count], {}
