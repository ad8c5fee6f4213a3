"""Notes on submitted files that are not graded, but could be work."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from grader.analysis.names import normalize_name
from grader.model.answer_key import AnswerKey
from grader.util.text import truncate_text

_MAX_LISTED_COUNT = 5
_NOT_WORK = re.compile(
    r"""  (?:^|/)(?: data/ | (?:readme|licen[cs]e|requirements|makefile|key\.json)\b[^/]*$ )
        | (?:^|/)__zip_filename__$  # in Otter's export
        | \.(?: csv|tsv|dat|mat|np[yz]|pkl|parquet|h5|xlsx?|png|jpe?g|gif|svg
              | ya?ml|toml|ini|cfg|lock|log|otter )$
    """,
    re.IGNORECASE | re.VERBOSE,
)
_CODE_OR_ARCHIVE = re.compile(r"\.(?:py[cw]?|ipynb|7z|rar|tar|tgz|gz|bz2|xz)\b", re.IGNORECASE)


def describe_ignored_files(
    paths: Collection[str],
    key: AnswerKey,
    requested_files: Sequence[str],
    sources: Collection[str],
    is_complete: bool,
) -> Iterator[str]:
    """Yield notes that name those of the ignored `paths` that could be work.

    Data, images and settings are not work, and neither is a file that the student's `sources` or
    the provided code name. If every definition `is_complete`, a file is named only if its name
    suggests code, an archive, a definition or one of `requested_files`.
    """
    handout_names = {posixpath.basename(path) for path in key.other_files}
    graded = [*(item.name, item.module.rpartition(".")[2]) for item in key.definitions.values()]
    graded_names = set(map(normalize_name, graded))
    code = "\n".join([*sources, *key.provided.values(), *key.stubs.values()])
    misnamed, suspects = list[str](), list[str]()
    for path in paths:
        if (name := posixpath.basename(path)) in handout_names:
            continue
        has_graded_name = not graded_names.isdisjoint(map(normalize_name, re.split(r"\W", name)))
        if requested := next((file for file in requested_files if _has_stem(name, file)), None):
            label = truncate_text(name)
            misnamed.append(f"{label} was left out: the assignment asks for {requested}.")
        elif (
            (not is_complete or has_graded_name or _CODE_OR_ARCHIVE.search(name))
            and not _NOT_WORK.search(path)
            and (len(suspects) >= _MAX_LISTED_COUNT or not _is_quoted(name, code))
        ):
            suspects.append(truncate_text(path))
    yield from misnamed[:_MAX_LISTED_COUNT]
    if omitted := suspects[_MAX_LISTED_COUNT:]:
        suspects[_MAX_LISTED_COUNT:] = [f"and {len(omitted)} more"]
    if suspects:
        yield (
            f"Not graded: {', '.join(suspects)}. Code is read only from .py files, notebooks, "
            "and zips of them."
        )


def _has_stem(name: str, requested_file: str) -> bool:
    stem = re.escape(posixpath.splitext(posixpath.basename(requested_file))[0])
    return bool(re.search(rf"(?<![^\W_]){stem}(?![^\W_])", name, re.IGNORECASE))


def _is_quoted(name: str, code: str) -> bool:
    """Return whether a string in `code` ends with `name`, as the path of a data file does."""
    return "." in name and (f'{name}"' in code or f"{name}'" in code)
