"""What an entry under `forbid` refers to: a module, a function, or loops."""

import builtins
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

LOOPS = "loops"


def resolve_dotted_name(
    name: str, get_module: Callable[[str], ModuleType | None] = sys.modules.get
) -> Any:
    """Return the object that `name` refers to, or None.

    A builtin takes precedence over a module, such as an assignment's max.py. By default,
    `get_module` finds only modules that are already loaded.
    """
    components = name.split(".")
    for index in (0, *range(len(components), 0, -1)):
        value = get_module(".".join(components[:index])) if index else builtins
        for attribute in components[index:]:
            value = getattr(value, attribute, None)
        if value is not None:
            return value
    return None
