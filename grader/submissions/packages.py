"""Mapping submitted files to their paths in an assignment that is a package."""

import posixpath
from collections import defaultdict
from collections.abc import Collection
from itertools import takewhile
from typing import NamedTuple

from grader.analysis.names import get_stem, is_notebook, is_source_file, normalize_name
from grader.model.answer_key import AnswerKey
from grader.submissions.archives import split_copy_suffix


class _SuffixMatch(NamedTuple):
    """A submitted path and an assignment path that end in the same components."""

    assignment_path: str
    root: str  # the rest of the submitted path
    missing_prefix: str  # the rest of the assignment path


def split_source_path(path: str) -> tuple[str, int]:
    """Return `path` without a copy suffix or the .txt of name.py.txt, and its copy number."""
    original_path, copy_number = split_copy_suffix(path)
    if original_path.endswith(".txt") and is_source_file(path) and not is_notebook(path):
        original_path, stem_number = split_copy_suffix(f"{get_stem(path)}.py")
        copy_number = copy_number or stem_number
    return original_path, copy_number


def locate_package_files(paths: Collection[str], key: AnswerKey) -> dict[str, tuple[str, str]]:
    """Return the root directory and the assignment path for those of `paths` that are in a package.

    An upload may lack the upper directories: for course/layers/dense.py, it may have only
    layers/dense.py or dense.py. They are restored, so that relative imports work. The student's
    helper modules move along, unless a flat upload mixes the files of several directories. Then
    they stay at the root, where the importer finds them for any package.
    """
    graded_paths = {definition.file for definition in key.definitions.values()}
    packages = tuple({path.partition("/")[0] + "/" for path in graded_paths if "/" in path})
    if not packages:
        return {}
    originals = {
        path: original for path in paths if (original := split_source_path(path)[0]).endswith(".py")
    }
    matches = {
        path: match
        for path, original in originals.items()
        if (match := _match_suffix(original, graded_paths))
    }
    # A file at its full path takes precedence over a namesake elsewhere.
    complete = {match.assignment_path for match in matches.values() if not match.missing_prefix}
    locations, prefixes_by_root = {}, defaultdict(set)
    for path, match in matches.items():
        if not (match.missing_prefix and match.assignment_path in complete):
            locations[path] = match.root, match.assignment_path
            if "/" in match.assignment_path:
                prefixes_by_root[match.root].add(match.missing_prefix)
    for path in originals.keys() - locations.keys():
        root, subpath = posixpath.split(originals[path])
        while root.strip("/") and root not in prefixes_by_root:
            root, directory = posixpath.split(root)
            subpath = f"{directory}/{subpath}"
        prefixes = prefixes_by_root.get(root, set())
        if len(prefixes) == 1 and subpath not in key.provided:
            subpath = posixpath.join(*prefixes, subpath)
        locations[path] = root, subpath
    return {
        path: (root, name) for path, (root, name) in locations.items() if name.startswith(packages)
    }


def _match_suffix(path: str, assignment_paths: set[str]) -> _SuffixMatch | None:
    """Match `path` to the one of `assignment_paths` with the longest common suffix, if unique."""
    components, matches_by_rank = path.split("/"), defaultdict(list)
    for assignment_path in assignment_paths:
        expected = assignment_path.split("/")
        pairs = zip(reversed(components), reversed(expected), strict=False)
        equal_pairs = takewhile(lambda pair: len({*map(normalize_name, pair)}) == 1, pairs)
        if length := len(list(equal_pairs)):
            root, missing_prefix = "/".join(components[:-length]), "/".join(expected[:-length])
            match = _SuffixMatch(assignment_path, root, missing_prefix)
            matches_by_rank[length, not missing_prefix].append(match)
    best = matches_by_rank[max(matches_by_rank)] if matches_by_rank else []
    return best[0] if len(best) == 1 else None
