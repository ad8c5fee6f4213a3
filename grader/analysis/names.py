"""Names of definitions, modules and source files."""

import posixpath
import re

# Browsers and editors may append .txt or .json, and an LMS may put a copy suffix before that.
_NOTEBOOK_SUFFIX = re.compile(r"\.ipynb(?:[^./]*\.(?:txt|json))?$", re.IGNORECASE)
_SOURCE_SUFFIX = re.compile(
    rf"{_NOTEBOOK_SUFFIX.pattern}|\.py(?:(?:-[\da-f-]+| ?\(\d+\))?\.txt)?$", re.IGNORECASE
)
MARKDOWN_SUFFIXES = (".md", ".qmd", ".rmd")


def normalize_name(name: str) -> str:
    """Return `name` in lower case without underscores, so that costFn matches cost_fn."""
    return name.replace("_", "").lower()


def is_notebook(path: str) -> bool:
    return bool(_NOTEBOOK_SUFFIX.search(path))


def is_source_file(path: str) -> bool:
    return bool(_SOURCE_SUFFIX.search(path))


def is_markdown(path: str) -> bool:
    """Return whether `path` is a source file if its header declares it a notebook."""
    return path.lower().endswith(MARKDOWN_SUFFIXES)


def get_stem(path: str) -> str:
    """Return `path` without its suffix, which may be .py.txt or .ipynb.txt."""
    return _SOURCE_SUFFIX.sub("", path) if is_source_file(path) else posixpath.splitext(path)[0]


def get_module_name(path: str) -> str:
    """Return the dotted name under which the file at the relative `path` is imported."""
    return get_stem(path).removesuffix("/__init__").replace("/", ".")
