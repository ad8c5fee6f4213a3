"""The files and requirements that an Otter assignment's settings name."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from grader.authoring.importers.model import get_support_path
from grader.authoring.importers.otter.settings import AssignmentSettings, parse_yaml
from grader.authoring.importers.source import ImportSource
from grader.util.files import decode_source


@dataclass
class ListedFiles:
    files: dict[str, bytes] = field(default_factory=dict)  # by path in the workspace
    submitted_names: list[str] = field(default_factory=list)
    hidden_names: list[str] = field(default_factory=list)


def read_listed_files(
    source: ImportSource, master: Path, settings: AssignmentSettings
) -> ListedFiles:
    """Read the files that `settings` list. Each file takes the first role that lists it."""
    shared, hidden, submitted = (
        _read_paths(source, master, names)
        for names in (settings.files, settings.autograder_files, settings.student_files)
    )
    listed = ListedFiles({get_support_path(name): content for name, content in shared.items()})
    listed.hidden_names = [name for name in hidden if name not in shared]
    listed.files |= {f"solutions/{name}": hidden[name] for name in listed.hidden_names}
    # Otter overwrites a submitted file with the grader's file of the same name.
    listed.submitted_names = [
        name
        for name in dict.fromkeys([*submitted, *settings.export_cell.files])
        if name not in shared | hidden and name != master.name
    ]
    for name in submitted.keys() & listed.submitted_names:
        listed.files[f"solutions/{name}"] = submitted[name]
    return listed


def list_unlisted_files(master: Path, text: str, listed: ListedFiles) -> list[str]:
    """Return the neighbours of `master` that its `text` names, but that were not copied."""
    copied_names = {path.split("/")[1] for path in listed.files} | {master.name}

    def is_named(path: Path) -> bool:
        pattern = rf"[\"'(](?:\./)?{re.escape(path.name)}{'/' if path.is_dir() else '["\')]'}"
        if path.suffix == ".py":
            pattern += rf"|^\s*(?:from|import) {re.escape(path.stem)}\b"
        return bool(re.search(pattern, text, re.MULTILINE))

    paths = sorted(master.parent.iterdir())
    return [path.name for path in paths if path.name not in copied_names and is_named(path)]


def read_requirements(source: ImportSource, settings: AssignmentSettings) -> list[str]:
    """Return the lines of `requirements`, and the packages of the conda `environment`."""

    def read_text(name: str) -> str:
        if (source.directory / name).is_file():
            return decode_source(source.read_file(source.directory / name))
        source.omissions.append(f"{name} is missing, so its requirements were not carried over.")
        return ""

    requirements = settings.requirements
    lines = (
        read_text(requirements).split("\n") if isinstance(requirements, str) else [*requirements]
    )
    if name := settings.environment:
        dependencies = parse_yaml(name, read_text(name)).get("dependencies")
        for dependency in dependencies if isinstance(dependencies, list) else []:
            match dependency:
                case {"pip": [*packages]}:
                    lines += [package for package in packages if isinstance(package, str)]
                case str():
                    lines.append(dependency.rpartition("::")[2])
    return lines


def _read_paths(source: ImportSource, master: Path, names: list[str]) -> dict[str, bytes]:
    """Read `names` under the paths that Otter copies them to: a directory loses its parents."""
    files = {}
    for name in names:
        path = Path(os.path.normpath(source.directory / name))
        prefix = path.name if path.is_dir() else os.path.relpath(path.parent, source.directory)
        for subpath, content in source.read_tree(path).items():
            if (path / subpath if path.is_dir() else path).resolve() == master.resolve():
                source.omissions.append(
                    f"{master.name} is listed as a file, but has the solutions."
                )
            else:
                files[Path(prefix, subpath).as_posix()] = content
    return files
