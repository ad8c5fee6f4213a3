"""The files beside an nbgrader assignment's notebooks."""

import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from grader.analysis.notebook import Cell
from grader.authoring.importers.model import get_support_path
from grader.authoring.importers.nbgrader.regions import (
    escape_marker,
    list_handout_lines,
    split_regions,
)
from grader.authoring.importers.nbgrader.settings import Settings
from grader.authoring.importers.source import ImportSource
from grader.authoring.released_files import prepare_released_files
from grader.util.errors import InputError
from grader.util.files import decode_source
from grader.util.text import truncate_text


@dataclass
class SupportFiles:
    contents: dict[str, bytes] = field(default_factory=dict)  # by path from the notebooks
    workspace_files: dict[str, bytes] = field(default_factory=dict)  # by path in the workspace
    submitted_names: list[str] = field(default_factory=list)
    hidden_names: list[str] = field(default_factory=list)
    omissions: list[str] = field(default_factory=list)


def is_ignored(name: str, settings: Settings) -> bool:
    parts = PurePosixPath(name).parts
    return any(fnmatchcase(part, glob) for part in parts for glob in settings.ignored_patterns)


def collect_support_files(
    source: ImportSource, settings: Settings, cells: list[Cell]
) -> SupportFiles:
    """Read the files other than notebooks. `cells` are those of all notebooks."""
    support = SupportFiles()
    text = "\n".join(cell.text for cell in cells)
    edited_names = settings.edited_files.get(source.directory.name, [])
    for name, content in _read_files(source, text, support.omissions).items():
        if is_ignored(name, settings) or (name.endswith(".ipynb") and "/" in name):
            support.omissions.append(f"{name} was not copied, since nbgrader ignores it too.")
            continue
        if name.endswith(".ipynb") or name == settings.autotest_file:
            continue
        support.contents[name] = content
        path = get_support_path(name)
        files = {path: content}
        if name in edited_names:
            support.submitted_names.append(name)
            files = {f"assignment/{name}": content}
            if name.endswith(".py"):
                files = _split_module(name, content, settings)
        elif _has_marker(path, content):
            is_module = name.endswith(".py")
            files = {f"solutions/{name}": _escape_markers(content) if is_module else content}
            support.hidden_names.append(name)
            support.omissions.append(
                f"{name} has a solution marker. nbgrader handed it out unchanged; here only "
                "grading can read it. To hand it out, remove its solutions and list it in provided."
            )
        support.workspace_files |= files
    support.submitted_names += [name for name in edited_names if name not in support.contents]
    return support


def _read_files(source: ImportSource, text: str, omissions: list[str]) -> dict[str, bytes]:
    """Read the directory `source`, or the entries beside one notebook that its `text` names."""
    if source.path.is_dir():
        return source.read_tree(source.path)
    files, skipped_names = dict[str, bytes](), []
    for path in sorted(source.directory.glob("[!._]*")):
        mention = f"{path.name}/" if path.is_dir() else path.name
        import_pattern = rf"\b(?:from|import) +{re.escape(path.name.removesuffix('.py'))}\b"
        if mention in text or re.search(import_pattern, text):
            prefix = mention if path.is_dir() else ""
            files |= {prefix + name: content for name, content in source.read_tree(path).items()}
        elif path != source.path:
            skipped_names.append(path.name)
    if skipped_names:
        omissions.append(
            f"{source.path.name} does not name {truncate_text(', '.join(skipped_names), 200)}, "
            "which were not copied. To get all files and notebooks, import their directory."
        )
    return files


def _split_module(name: str, content: bytes, settings: Settings) -> dict[str, bytes]:
    """Return the reference and the starter code of the module `name`, which students edit."""
    regions = split_regions(Cell("code", decode_source(content)), False, settings, name)
    starter = "\n".join(list_handout_lines(regions)).encode()
    return {
        f"solutions/{name}": _escape_markers(content),
        f"assignment/{name}": _escape_markers(starter),
    }


def _escape_markers(content: bytes) -> bytes:
    """In solutions/, a marker would make the module one whose stub is generated."""
    lines = decode_source(content).split("\n")
    return "\n".join(escape_marker(line, is_code=True) for line in lines).encode()


def _has_marker(workspace_path: str, content: bytes) -> bool:
    directory, _, name = workspace_path.partition("/")
    try:
        prepare_released_files(directory, {name: content})
    except InputError:
        return True
    return False
