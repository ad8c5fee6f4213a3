"""Passing the stub's arguments to a function whose parameters have other names or another order."""

import inspect
import sys
from annotationlib import Format
from collections.abc import Callable
from functools import wraps
from types import ModuleType
from typing import Any

from grader.analysis.names import normalize_name
from grader.model.answer_key import Definition

# Predicates on the stub's and the student's parameter name, from the strictest to the loosest.
_NAME_MATCHERS: list[Callable[[str, str], bool]] = [
    lambda expected, actual: expected == actual,
    lambda expected, actual: normalize_name(expected) == normalize_name(actual),
    lambda expected, actual: normalize_name(expected) in actual.lower().split("_"),
    lambda expected, actual: (
        len(expected) > 2 and normalize_name(expected) in normalize_name(actual)
    ),
    lambda expected, actual: (
        len(actual) > 2 and normalize_name(expected).startswith(normalize_name(actual))
    ),
    lambda expected, actual: True,
]


class SignatureMismatchError(TypeError):
    def __init__(self, function: Callable[..., Any], definition: Definition) -> None:
        super().__init__(f"It must be defined as {definition.name}{definition.signature}.")
        self.function, self.name = function, definition.name


def bind_parameters(
    function: Callable[..., Any], definition: Definition, by_name: bool
) -> tuple[Callable[..., Any], bool]:
    """Return `function` with the parameters of `definition`, and whether they were reordered."""
    expected, code = definition.parameters, getattr(function, "__code__", None)
    has_same_names = code and list(code.co_varnames[: code.co_argcount]) == expected
    if has_same_names and "*" not in definition.signature:
        return function, False
    try:
        signature = get_signature(function)
    except TypeError, ValueError:
        return function, False
    mapping = map_parameters(definition, signature, by_name)
    is_reordered = mapping != map_parameters(definition, signature, by_name=False)

    @wraps(function)
    def call_function(*arguments: Any, **keywords: Any) -> Any:
        if is_reordered:
            keywords = dict(zip(expected, arguments, strict=False)) | keywords
            arguments = arguments[len(expected) :]
        keywords = {mapping.get(name, name): value for name, value in keywords.items()}
        try:
            return function(*arguments, **keywords)
        except TypeError:
            if not _can_bind(signature, arguments, keywords):
                raise SignatureMismatchError(function, definition) from None
            raise

    _register_for_pickling(call_function, definition)
    return call_function, is_reordered


def get_signature(function: Callable[..., Any]) -> inspect.Signature:
    """Return the signature without evaluating annotations, which may use undefined names."""
    return inspect.signature(function, annotation_format=Format.STRING)


def map_parameters(
    definition: Definition, signature: inspect.Signature, by_name: bool
) -> dict[str, str]:
    """Map each parameter of `definition` to one of `signature`.

    With `by_name`, that is the one with the most similar name, and the others fill the remaining
    parameters in order.
    """
    expected, parameters = definition.parameters, signature.parameters.values()
    named = [p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    if by_name and len(named) >= len(expected):
        return _match_parameters(expected, named)
    positional = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
    return dict(zip(expected, positional, strict=False))


def _match_parameters(expected: list[str], actual: list[str]) -> dict[str, str]:
    mapping: dict[str, str] = {}
    for is_match in _NAME_MATCHERS:
        for name in expected:
            unmatched = (other for other in actual if other not in mapping.values())
            if name not in mapping and (matches := [o for o in unmatched if is_match(name, o)]):
                mapping[name] = matches[0]
    return mapping


def _can_bind(signature: inspect.Signature, arguments: Any, keywords: dict[str, Any]) -> bool:
    try:
        signature.bind(*arguments, **keywords)
    except TypeError:
        return False
    return True


def _register_for_pickling(wrapper: Callable[..., Any], definition: Definition) -> None:
    """Give `wrapper` an importable name, since its original name refers to the wrapped function."""
    wrapper.__module__ = f"<bound>:{definition.module.replace('.', '/')}"
    wrapper.__qualname__ = definition.name
    module = sys.modules.setdefault(wrapper.__module__, ModuleType(wrapper.__module__))
    setattr(module, definition.name, wrapper)
