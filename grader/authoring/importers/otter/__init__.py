"""The importer of Otter-Grader's master notebooks."""

import json
from pathlib import Path

from grader.authoring.importers.model import ImportedAssignment
from grader.authoring.importers.otter.block_format import has_blocks, parse_blocks
from grader.authoring.importers.otter.fence_format import has_fences, parse_fences
from grader.authoring.importers.otter.master import Master
from grader.authoring.importers.otter.settings import (
    AssignmentSettings,
    convert_settings,
    merge_settings,
    parse_yaml,
)
from grader.authoring.importers.otter.workspace import convert_master
from grader.authoring.importers.source import ImportSource
from grader.util.errors import InputError
from grader.util.files import decode_source


def is_source(source: ImportSource) -> bool:
    return bool(_list_masters(source))


def read_assignment(source: ImportSource) -> ImportedAssignment:
    path, *other_paths = _list_masters(source)
    if other_paths:
        names = ", ".join(master_path.name for master_path in (path, *other_paths))
        raise InputError(f"{source.name} has several Otter masters. Name one of them: {names}.")
    if source.solution:
        raise InputError("--solution does not apply: an Otter master holds its own solution.")
    _require_python(source, path)
    cells = source.read_notebook(path)
    master = (parse_blocks if has_blocks(cells) else parse_fences)(path.name, cells)
    return convert_master(source, path, master, _load_settings(source, path, master))


def _list_masters(source: ImportSource) -> list[Path]:
    masters = []
    for path in source.list_notebooks():
        try:
            cells = source.read_notebook(path)
        except InputError:  # detect_format reports it if there is no master
            continue
        if has_blocks(cells) or has_fences(cells):
            masters.append(path)
    return masters


def _require_python(source: ImportSource, path: Path) -> None:
    match json.loads(decode_source(source.read_file(path))):
        case {"metadata": {"kernelspec": {"language": str(language)}}} if language:
            if not language.lower().startswith("python"):
                raise InputError(f"{path.name} is in {language}, but only Python can be graded.")


def _load_settings(source: ImportSource, path: Path, master: Master) -> AssignmentSettings:
    """Return the assignment's settings, and add to the omissions of `master` those it loses."""
    document = master.settings
    if name := document.get("config_file"):
        defaults = parse_yaml(str(name), source.read_file(source.directory / str(name)))
        document = merge_settings(defaults, document)
    settings, ignored_names = convert_settings(path.name, document, AssignmentSettings)
    if ignored_names:
        master.omissions.append(f"These settings have no equivalent: {', '.join(ignored_names)}.")
    if (threshold := settings.generate.score_threshold) is not None:
        master.omissions.append(
            f"score_threshold was not carried over. Otter gave full marks from {threshold:.0%} of "
            "the points and 0 below that; here each student gets the points that they earned."
        )
    return settings
