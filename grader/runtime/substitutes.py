"""Giving a reference substitute the signature and return convention of the function it replaces."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import wraps
from typing import Any

import numpy as np

from grader.checks.numeric import get_squeezed_shape, to_numeric_array
from grader.model.answer_key import Definition
from grader.runtime.binding import get_signature, map_parameters
from grader.runtime.seeds import isolate_random_state
from grader.values.display import is_pandas_instance


def adapt_substitute(
    reference: Callable[..., Any],
    definition: Definition,
    load_own: Callable[[], Callable[..., Any]],
    by_name: bool,
) -> Callable[..., Any]:
    """Return a function that computes `reference`, and is called like the student's own.

    `load_own` returns the student's function. It is called on copies of the arguments, and only
    the structure of its result is used. `by_name` is as for `bind_parameters`.
    """
    parameters = get_signature(reference).parameters.values()
    keyword_only = {p.name for p in parameters if p.kind == p.KEYWORD_ONLY}

    @wraps(reference)
    def call_reference(*arguments: Any, **keywords: Any) -> Any:
        try:
            signature = get_signature(own := load_own())
            bound = signature.bind(*arguments, **keywords)
        except Exception, SystemExit:
            return reference(*arguments, **keywords)
        try:
            with isolate_random_state():
                template = own(*deepcopy(arguments), **deepcopy(keywords))
        except Exception, SystemExit:
            template = None
        bound.apply_defaults()
        mapping = map_parameters(definition, signature, by_name)
        variadic = [p.name for p in signature.parameters.values() if p.kind == p.VAR_POSITIONAL]
        result = reference(
            *(bound.arguments[mapping[name]] for name in definition.parameters if name in mapping),
            *(*bound.arguments[name] for name in variadic),
            **{
                name: value
                for name, value in (bound.arguments | bound.kwargs).items()
                if name in keyword_only or name not in signature.parameters
            },
        )
        return convert_result(result, template)

    return call_reference


def convert_result(value: Any, template: Any) -> Any:
    """Return `value` in the containers, order of outputs and array layout of `template`.

    Whatever has no counterpart in `template` is returned unchanged.
    """
    if isinstance(value, dict) and isinstance(template, dict):
        return {key: convert_result(item, template.get(key)) for key, item in value.items()}
    if isinstance(value, tuple) and value and template is not None:
        if isinstance(template, dict):
            return dict(zip(template, _convert_outputs(value, [*template.values()]), strict=True))
        is_list_of_outputs = isinstance(template, list) and len(template) == len(value)
        if isinstance(template, tuple) or is_list_of_outputs:
            return _create_sequence(_convert_outputs(value, template), template)
        return _convert_outputs(value, [template])[0]
    if _have_same_shape(value, template):
        return _convert_array(value, template)
    if isinstance(value, list) and isinstance(template, tuple):
        return tuple(value)
    return value


def _convert_outputs(outputs: tuple[Any, ...], templates: Sequence[Any]) -> list[Any]:
    """Pair each of `templates` with the first unused output of its shape, or else the first."""
    unused, converted = list(outputs), []
    for template in templates:
        index = next((i for i, item in enumerate(unused) if _have_same_shape(item, template)), 0)
        converted.append(convert_result(unused.pop(index), template) if unused else template)
    return converted


def _create_sequence(items: list[Any], template: Any) -> Any:
    """Return `items` as the type of `template`, which may be a named tuple."""
    return getattr(template, "_make", type(template))(items)


def _have_same_shape(value: Any, template: Any) -> bool:
    left, right = to_numeric_array(value), to_numeric_array(template)
    if left is None or right is None:
        return False
    return get_squeezed_shape(left) == get_squeezed_shape(right)


def _convert_array(value: Any, template: Any) -> Any:
    array = np.reshape(np.asarray(value), np.shape(template))
    if np.array_equal(cast := array.astype(np.asarray(template).dtype), array):
        array = cast  # such as booleans for 0 and 1
    if isinstance(template, np.ndarray):
        return array.view(type(template))
    if isinstance(template, list | tuple):
        return _create_sequence(array.tolist(), template)
    if is_pandas_instance(template, "Series") and not is_pandas_instance(value, "Series"):
        return type(template)(array, template.index)
    if isinstance(template, np.generic):
        return array[()]
    return value if array.ndim else array.item()
