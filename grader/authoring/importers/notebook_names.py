"""Naming an imported master notebook, which is also a module."""

import sys
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path


def choose_notebook_name(path: Path, support_paths: Iterable[str]) -> str:
    """Return the name of `path`, unless it would shadow a library or one of `support_paths`."""
    stem = path.stem.replace(".", "_")
    modules = {name.partition("/")[0].removesuffix(".py") for name in support_paths}
    is_taken = stem in modules or stem in sys.stdlib_module_names or find_spec(stem)
    return f"{stem}_notebook.ipynb" if is_taken else f"{stem}.ipynb"
