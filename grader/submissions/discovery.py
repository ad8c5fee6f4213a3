"""Selecting the code to grade from the files that a student submitted."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from msgspec import Struct

from grader.analysis.imports import find_run_arguments
from grader.analysis.names import is_notebook, is_source_file, normalize_name
from grader.model.answer_key import AnswerKey, Definition
from grader.model.notebooks import SubmittedNotebook
from grader.model.request import SubmissionCode
from grader.model.results import SourceLocation
from grader.submissions.archives import UnreadableSubmissionError, split_copy_suffix
from grader.submissions.code_files import (
    CodeFile,
    DefinitionState,
    find_root_directory,
    read_code_files,
    select_latest_copies,
)
from grader.submissions.files import SubmissionFiles, match_requested_file
from grader.submissions.ignored_files import describe_ignored_files
from grader.submissions.tested_notebooks import match_notebooks
from grader.util.text import truncate_text

MAX_ALTERNATIVES = 5
_MAX_SIMILAR_FUNCTIONS = 10


class AlternativeDefinition(Struct, frozen=True):
    """One of several files that implement the same definition."""

    path: str
    submitted_path: str
    cells: list[str]


class Submission(Struct, frozen=True):
    code: SubmissionCode
    files: dict[str, bytes]  # the graded and requested files, byte for byte
    implemented: list[str]  # the ids of definitions that are more than a stub
    notes: list[str] = []
    has_ignored_work: bool = False  # possible work was not graded, and `notes` say so
    other_files: list[str] = []
    root_directory: str = ""  # of the modules, relative to what was submitted
    # By definition id, in order of preference. `code` has the first, and grading/ chooses one.
    alternatives: dict[str, list[AlternativeDefinition]] = {}
    # For an unimplemented definition: functions that feedback/ tries in its place.
    similar_definitions: dict[str, list[SourceLocation]] = {}
    self_contained: list[str] = []  # the ids of definitions that no other cell can affect

    def resolve_directory(self, submitted_path: Path) -> Path:
        """Return the directory on disk that contains the modules, for tracebacks and debuggers."""
        if submitted_path.is_dir():
            return (submitted_path / self.root_directory).resolve()
        return submitted_path.parent.resolve()


def find_definition_ids(submitted: SubmissionFiles, key: AnswerKey) -> set[str]:
    """Return the definitions that any file in `submitted` contains or is named for."""
    try:
        return {*file.states for file in read_code_files(submitted.files, key, [])}
    except UnreadableSubmissionError:
        return set()


def discover_submission(
    submitted: SubmissionFiles, key: AnswerKey, requested_files: Sequence[str] = ()
) -> Submission:
    """Choose a file in `submitted` for each definition in `key`, and collect what it may need.

    `requested_files` are the names and patterns under `hand_in` in config.yaml.
    """
    notes = list(submitted.skip_notes)
    files = select_latest_copies(read_code_files(submitted.files, key, notes), notes)
    selection = _FileSelection(files, key)
    for definition in key.definitions.values():
        selection.add_definition(definition)
    selection.add_tested_notebooks(submitted.files)
    selection.add_notebooks()
    if submitted.read_errors and not selection.implemented:
        raise UnreadableSubmissionError(submitted.read_errors[0])
    graded_ids = {id for id, definition in key.definitions.items() if not definition.is_provided}
    sources, is_complete = [*file.cells for file in files], graded_ids <= {*selection.implemented}
    notes += describe_ignored_files(
        submitted.other_files, key, requested_files, sources, is_complete
    )

    data_files = _select_requested_files(submitted, requested_files, selection.root_prefix)
    contents = {path: submitted.files[file.path] for path, file in selection.used_files.items()}
    # The student's imports may treat the root directory, and those around it, as packages.
    directory_names = (posixpath.splitext(name)[0] for name in selection.root.split("/"))
    packages = [name for name in directory_names if name not in ("", "assignment")]
    return Submission(
        SubmissionCode(
            selection.modules,
            selection.scripts,
            selection.definition_paths,
            data_files,
            packages,
            notebooks=selection.notebooks,
        ),
        contents | data_files,
        selection.implemented,
        [*notes, *selection.describe_origins()],
        bool(notes or selection.alternatives),
        submitted.other_files,
        selection.root,
        selection.alternatives,
        selection.similar_definitions,
    )


class _FileSelection:
    """The files chosen so far. Paths are relative to the root, or as submitted if outside it."""

    def __init__(self, files: list[CodeFile], key: AnswerKey) -> None:
        self._files, self._key = files, key
        self.root = find_root_directory(files, key.definitions.values())
        self.root_prefix = self.root + "/" if self.root else ""
        self.used_files = {
            self._get_path(file): file
            for file in files
            if self._is_under_root(file) and file.is_importable
        }
        self.modules = {path: file.cells[0] for path, file in self.used_files.items()}
        self.scripts: dict[str, list[str]] = {}
        self.definition_paths: dict[str, str] = {}
        self.notebooks: dict[str, SubmittedNotebook] = {}
        self.implemented: list[str] = []
        self.alternatives: dict[str, list[AlternativeDefinition]] = {}
        self.similar_definitions: dict[str, list[SourceLocation]] = {}
        self._names_by_origin: dict[str, list[str]] = defaultdict(list)

    def add_definition(self, definition: Definition) -> None:
        id, candidates = definition.id, self._rank_candidates(definition)
        started = [file for file in candidates if file.states[id] >= DefinitionState.STARTED]
        if not (definition.is_provided or started):
            for file, location in islice(self._find_similar(definition), _MAX_SIMILAR_FUNCTIONS):
                self.similar_definitions.setdefault(id, []).append(location)
                if (path := self._use_file(file)) not in self.modules:
                    self.scripts[path] = file.cells
        if not candidates:
            return
        chosen = candidates[0]
        path = self.definition_paths[id] = self._use_file(chosen)
        is_module = normalize_name(path) == normalize_name(definition.file) and path in self.modules
        if not is_module or chosen.is_from_notebook:
            self.scripts[path] = chosen.cells
        if chosen.states[id] > DefinitionState.STUB and "".join(chosen.cells).strip():
            self.implemented.append(id)
        if others := [file for file in started if file.cells != chosen.cells][:MAX_ALTERNATIVES]:
            self.alternatives[id] = [
                AlternativeDefinition(self._use_file(file), file.path, file.cells)
                for file in (chosen, *others)
            ]
        elif path in self.scripts and not chosen.has_module_name(definition):
            self._names_by_origin[chosen.path].append(definition.name)

    def add_tested_notebooks(self, contents: dict[str, bytes]) -> None:
        """Add the submission's copy of each master notebook that has tests."""
        for module, copy in match_notebooks(self._files, contents, self._key).items():
            path = self._use_file(copy.file)
            self.scripts[path], self.notebooks[module] = copy.restore_cells(path)

    def add_notebooks(self) -> None:
        """Add notebooks that %run names, and those that may contain only written answers."""
        notebooks = [file for file in self._files if is_notebook(file.name)]
        if unused := [file for file in notebooks if self._get_path(file) not in self.scripts]:
            cells = [*cells for cells in self.scripts.values()]
            run_arguments = "\n".join([*find_run_arguments(cell) for cell in cells])
            for file in unused:
                if self._get_path(file) in run_arguments:
                    self.scripts[self._use_file(file)] = file.cells
        for file in notebooks:
            if self._is_under_root(file) and not file.states:
                self._use_file(file)

    def describe_origins(self) -> Iterator[str]:
        """Yield a note for definitions that come from an unexpected file."""
        for origin, names in self._names_by_origin.items():
            yield f"Graded {', '.join(names)} from {origin}."

    def _is_under_root(self, file: CodeFile) -> bool:
        return f"{file.directory}/".startswith(self.root_prefix)

    def _get_path(self, file: CodeFile) -> str:
        if not self._is_under_root(file):
            return file.path
        return posixpath.join(file.directory, file.name).removeprefix(self.root_prefix)

    def _use_file(self, file: CodeFile) -> str:
        path = self._get_path(file)
        self.used_files[path] = file
        return path

    def _rank_candidates(self, definition: Definition) -> list[CodeFile]:
        """Return the files that may define it: implementations first, then its expected file."""

        def rank_file(file: CodeFile) -> tuple[int | str, ...]:
            state, is_at_root = file.states[definition.id], file.directory == self.root
            return (
                0 if definition.is_provided else -min(state, DefinitionState.STARTED),
                not (is_at_root and file.has_module_name(definition)),
                not is_at_root,
                state < DefinitionState.IMPLEMENTED,
                -len(file.started_ids),
                len(file.name),  # in any language, a copy's name is longer than the original's
                file.path,
            )

        return sorted((file for file in self._files if definition.id in file.states), key=rank_file)

    def _find_similar(self, definition: Definition) -> Iterator[tuple[CodeFile, SourceLocation]]:
        """Yield ungraded functions that are in the file of `definition` or share a word with it."""
        graded = {normalize_name(item.name): item.id for item in self._key.definitions.values()}
        expected_words = _split_words(definition.name) - {"function"}
        handout = self._key.provided | self._key.stubs
        for file in self._files:
            path, state = self._get_path(file), file.states.get(definition.id)
            is_expected_file = file.has_module_name(definition) and state == DefinitionState.UNKNOWN
            for name, source in file.definitions.items():
                is_graded = name in graded and self.definition_paths.get(graded[name], path) == path
                if is_graded or source.signature in handout.get(file.name, ""):
                    continue
                if is_expected_file or expected_words & _split_words(source.name):
                    signature = truncate_text(source.signature, 200)
                    cell = source.cell if is_notebook(path) else 0
                    yield (
                        file,
                        SourceLocation(truncate_text(path), source.line, signature, cell=cell),
                    )


def _split_words(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]{3,}", name)}


def _select_requested_files(
    submitted: SubmissionFiles, requested_files: Sequence[str], root_prefix: str
) -> dict[str, bytes]:
    """Among files with one name, prefer one under the root, then the shallowest and latest."""

    def rank_path(path: str) -> tuple[bool, int, int]:
        return path.startswith(root_prefix), -path.count("/"), split_copy_suffix(path)[1]

    paths = sorted((path for path in submitted.files if not is_source_file(path)), key=rank_path)
    return {
        name: submitted.files[path]
        for path in paths
        if (name := match_requested_file(path, requested_files))
    }
