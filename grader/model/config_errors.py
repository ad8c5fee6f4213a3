"""Turn a msgspec validation error into a message that names the key as config.yaml spells it."""

import re
from collections.abc import Callable
from types import UnionType
from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec

from grader.util.suggestions import format_choices

_TYPE_DESCRIPTIONS = {
    "bool": "true or false",
    "float": "a number",
    "int": "a whole number",
    "str": "text",
    "array": "a list",
    "object": "indented settings",
    "null": "nothing",
}


def explain_validation_error(
    value: Any, schema: Any, dec_hook: Callable[[type, Any], Any], path: str = ""
) -> str | None:
    """Describe the innermost part of `value` that violates `schema`, or return None if it is valid.

    `path` is the dotted key of `value` in the document.
    """
    try:
        msgspec.convert(value, schema, strict=False, dec_hook=dec_hook)
    except msgspec.ValidationError as error:
        message = str(error)
    else:
        return None

    if get_origin(schema) is Annotated or (isinstance(schema, UnionType) and value):
        schema = get_args(schema)[0]
    children: list[tuple[object, Any, Any]] = []
    if isinstance(value, dict) and hasattr(schema, "__struct_fields__"):
        fields = {field.encode_name: field.type for field in msgspec.structs.fields(schema)}
        if unknown := next((key for key in value if key not in fields), None):
            unknown_path = f"{path}.{unknown}".lstrip(".")
            return f"unknown key {unknown_path}. {format_choices(unknown, fields)}"
        children = [(key, item, fields[key]) for key, item in value.items()]
    elif isinstance(value, dict) and get_origin(schema) is dict:
        children = [(key, item, get_args(schema)[1]) for key, item in value.items()]
    elif isinstance(value, list) and get_origin(schema) is list:
        for position, item in enumerate(value, 1):
            key = item.get("id", position) if isinstance(item, dict) else position
            children.append((key, item, get_args(schema)[0]))
    for key, item, item_schema in children:
        item_path = f"{path}.{key}".lstrip(".")
        if explanation := explain_validation_error(item, item_schema, dec_hook, item_path):
            return explanation

    if get_origin(schema) is Literal:
        message = "expected " + " or ".join(map(str, get_args(schema)))
    message = message.split(", got ")[0].replace("Object missing required field", "missing key")
    message = re.sub(r"`(.*?)`", _describe_types, message)
    suffix = f", found {value!r}" if isinstance(value, str) else ""
    return f"{path + ': ' if path else ''}{message[0].lower()}{message[1:]}{suffix}"


def _describe_types(match: re.Match[str]) -> str:
    return " or ".join(_TYPE_DESCRIPTIONS.get(name, name) for name in match[1].split(" | "))
