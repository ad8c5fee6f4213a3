"""A submission's source files: what each defines, which copy counts, and where the root is."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import IntEnum

from grader.analysis.code_lines import get_given_lines, has_student_code
from grader.analysis.definitions import SourceDefinition, find_definitions, may_bind
from grader.analysis.logical_lines import ParserBudget, ParserLimitError
from grader.analysis.marimo import CELL_MARKER
from grader.analysis.names import get_module_name, normalize_name
from grader.analysis.notebook import MAX_CODE_CHARACTERS, NOTEBOOK_ERRORS, has_code, read_code_cells
from grader.model.answer_key import AnswerKey, Definition
from grader.submissions.archives import UnreadableSubmissionError, split_copy_suffix
from grader.submissions.packages import locate_package_files, split_source_path


class DefinitionState(IntEnum):
    """How much of a graded definition a file implements."""

    ABSENT = 0
    STUB = 1
    UNKNOWN = 2  # only running the file can show whether it defines it
    STARTED = 3  # it has the student's code, and still the stub's placeholder
    IMPLEMENTED = 4


@dataclass
class CodeFile:
    path: str  # as submitted
    directory: str
    name: str  # without a copy suffix; in a package, its path from the root `directory`
    copy_number: int
    cells: list[str]
    definitions: dict[str, SourceDefinition]
    states: dict[str, DefinitionState] = field(default_factory=dict)  # by id, unless ABSENT

    @property
    def started_ids(self) -> set[str]:
        return {id for id, state in self.states.items() if state >= DefinitionState.STARTED}

    @property
    def is_stub(self) -> bool:
        return set(self.states.values()) == {DefinitionState.STUB}

    @property
    def is_importable(self) -> bool:
        return self.name.endswith(".py")

    @property
    def is_from_notebook(self) -> bool:
        """Whether it is a notebook in any format, or a script that was exported from one."""
        markers = ("get_ipython()", "\n# In[", CELL_MARKER)
        return not self.is_importable or any(marker in self.cells[0] for marker in markers)

    def has_module_name(self, definition: Definition) -> bool:
        return normalize_name(get_module_name(self.name)) == normalize_name(definition.module)


def read_code_files(contents: dict[str, bytes], key: AnswerKey, notes: list[str]) -> list[CodeFile]:
    """Analyze the source files in `contents`, and append to `notes` for each that is skipped."""
    files, character_count, budget = [], 0, ParserBudget()
    variables = [item.name for item in key.definitions.values() if item.kind == "variable"]
    package_locations = locate_package_files(contents, key)
    for path in [path for path, content in contents.items() if has_code(path, content)]:
        try:
            cells = read_code_cells(path, contents[path])
        except NOTEBOOK_ERRORS as error:
            notes.append(f"{path} was skipped: it is not a readable notebook ({error}).")
            continue
        character_count += sum(len(cell) + 1 for cell in cells)
        if character_count > MAX_CODE_CHARACTERS:
            raise UnreadableSubmissionError(
                f"it holds more than {MAX_CODE_CHARACTERS:,} characters of code"
            )
        original_path, copy_number = split_source_path(path)
        directory, name = package_locations.get(path) or posixpath.split(original_path)
        if cells == [key.provided.get(name)]:  # an unmodified provided file is not the student's
            continue
        try:
            definitions = find_definitions(cells, variables, budget)
        except ParserLimitError as error:
            raise UnreadableSubmissionError(str(error)) from None
        file = CodeFile(path, directory, name, copy_number, cells, definitions)
        file.states = _classify_definitions(file, key)
        files.append(file)
    return files


def _classify_definitions(file: CodeFile, key: AnswerKey) -> dict[str, DefinitionState]:
    expected = {item.name: item for item in key.definitions.values() if file.has_module_name(item)}
    states = {}
    for definition in key.definitions.values():
        if expected.get(definition.name, definition) is not definition:
            continue  # two modules have this name, and `file` is the other one
        is_variable = definition.kind == "variable"
        name = definition.name if is_variable else normalize_name(definition.name)
        if not (source := file.definitions.get(name)):
            is_expected = definition.name in expected and file.is_importable
            if is_expected or may_bind(file.cells, definition.name, is_variable):
                states[definition.id] = DefinitionState.UNKNOWN
        elif definition.is_provided:
            states[definition.id] = DefinitionState.STUB
        elif not source.has_placeholder:
            states[definition.id] = DefinitionState.IMPLEMENTED
        else:
            if is_variable:
                is_started = may_bind(file.cells, name, is_variable)
            else:
                is_started = has_student_code(source.text, get_given_lines(key, definition))
            states[definition.id] = DefinitionState.STARTED if is_started else DefinitionState.STUB
    return states


def select_latest_copies(files: list[CodeFile], notes: list[str]) -> list[CodeFile]:
    """Drop each file that has a later copy, or whose zip has one, and record that in `notes`."""
    latest: dict[tuple[str, str], CodeFile] = {}
    retained = []

    def rank_copy(file: CodeFile) -> tuple[bool, list[int], int]:
        return not file.is_stub, _split_copy_numbers(file)[1], -len(file.path)  # a.py over a.py.txt

    for file in sorted(files, key=rank_copy):
        file.directory = _split_copy_numbers(file)[0]
        earlier = latest.get((file.directory, file.name))
        if earlier and earlier.cells != file.cells and not earlier.is_stub:
            # As with part-1 and part-2, the earlier file may have definitions that the later lacks.
            unique_ids = earlier.started_ids - file.started_ids
            if unique_ids:
                states = {id: earlier.states[id] for id in unique_ids}
                retained.append(replace(earlier, name=get_earlier_path(file.name), states=states))
            if not unique_ids or unique_ids < earlier.started_ids:
                is_tie = earlier.copy_number == file.copy_number and earlier.path.endswith(".txt")
                reason = "" if is_tie else ": it is later"
                notes.append(f"Graded from {file.path}, not from {earlier.path}{reason}.")
        latest[file.directory, file.name] = file
    return [*retained, *latest.values()]


def get_earlier_path(path: str) -> str:
    """Return the path under which an earlier version of `path` is kept beside it."""
    directory, name = posixpath.split(path)
    return posixpath.join(directory, f"earlier {name}")


def _split_copy_numbers(file: CodeFile) -> tuple[str, list[int]]:
    """Return the directory without its zips' copy suffixes, and each component's copy number."""
    components = [
        split_copy_suffix(name) if name.lower().endswith(".zip") else (name, 0)
        for name in file.directory.split("/")
    ]
    copy_numbers = [*(number for _, number in components), file.copy_number]
    return "/".join(name for name, _ in components), copy_numbers


def find_root_directory(files: list[CodeFile], definitions: Iterable[Definition]) -> str:
    """Return the directory in which the modules of `definitions` are implemented."""
    module_paths = {normalize_name(definition.file) for definition in definitions}
    modules: dict[str, dict[str, list[str]]] = defaultdict(dict)  # by directory and name
    for file in files:
        if normalize_name(file.name) in module_paths and not file.is_stub:
            modules[file.directory][normalize_name(file.name)] = file.cells
    if not modules:
        return max(files, key=lambda file: len(file.started_ids)).directory if files else ""

    def rank_directory(directory: str) -> tuple[int, int, str]:
        return directory.count("/") + bool(directory), -len(modules[directory]), directory

    directories = [path for path in modules if posixpath.basename(path) == "assignment"]
    root, *alternatives = sorted(directories or modules, key=rank_directory)
    for directory in alternatives:
        # A copy below the root, such as backup/, does not conflict with it.
        is_below_root = not root or directory.startswith(root + "/")
        if not is_below_root and any(
            modules[directory].get(name, cells) != cells for name, cells in modules[root].items()
        ):
            raise UnreadableSubmissionError(
                f"{root} and {directory} hold different work: keep one of them"
            )
    return root
