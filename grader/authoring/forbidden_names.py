"""Validating the names under `forbid`, since a misspelled one would forbid nothing."""

import builtins
import importlib
import keyword
import sys
from importlib.util import find_spec
from types import ModuleType
lazy import difflib

lazy import numpy as np

from grader.model.config import Config
from grader.model.forbidden import LOOPS, resolve_dotted_name
from grader.util.errors import InputError

_COMMON_ALIASES = {"np": "numpy", "pd": "pandas", "plt": "matplotlib.pyplot", "sp": "scipy"}


def validate_forbidden_names(config: Config) -> None:
    for part in config.automatic_parts:
        for name in part.forbid:
            if name != LOOPS and (problem := _find_problem(name)):
                raise InputError(f"config.yaml: parts.{part.id}.forbid: {name} {problem}")


def _find_problem(name: str) -> str | None:
    root, dot, attributes = name.partition(".")
    if not all(component.isidentifier() for component in name.split(".")) or keyword.iskeyword(
        name
    ):
        return f"is not a module or function name, such as scipy, numpy.sort, sorted or {LOOPS}."
    if root in _COMMON_ALIASES:
        return f"must be written in full: {_COMMON_ALIASES[root]}{dot}{attributes}"
    if resolve_dotted_name(name, _try_import) is not None:
        return None
    if find_spec(root) or hasattr(builtins, root):
        return "does not exist."
    suggestions = [f"{ns.__name__}.{name}" for ns in (np, list, str, dict) if hasattr(ns, name)]
    known_names = [LOOPS, *vars(builtins), *sys.stdlib_module_names]
    known_names += [*_COMMON_ALIASES.values(), "sklearn"]
    if not suggestions and root not in known_names:
        suggestions = difflib.get_close_matches(name, known_names, n=1, cutoff=0.8)
    # Without a suggestion, assume that it is a package that is not installed here.
    return f"is not known. Did you mean {' or '.join(suggestions)}?" if suggestions else None


def _try_import(module: str) -> ModuleType | None:
    try:
        return importlib.import_module(module)
    except ImportError:
        return None
