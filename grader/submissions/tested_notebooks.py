"""Matching submitted files to the master notebooks that have tests."""

import re
from collections import defaultdict

from grader.analysis.check_calls import find_checked_ids
from grader.analysis.names import get_stem, is_notebook
from grader.analysis.notebook import Cell, read_cell_metadata
from grader.model.answer_key import AnswerKey
from grader.model.notebooks import SubmittedNotebook
from grader.submissions.code_files import CodeFile

_SKIP_TAG = "otter_ignore"


class NotebookCopy:
    """The submitted `file`, read as a copy of the master notebook `module`.

    `metadata` has the id and metadata of each cell of `file`, or is empty for a script.
    """

    def __init__(self, file: CodeFile, metadata: list[Cell], module: str, key: AnswerKey) -> None:
        self.file, self.module = file, module
        self._metadata, self._spec = metadata, key.notebooks[module]
        self.has_name = _simplify_name(get_stem(file.name)) == _simplify_name(module)
        numbered = list(enumerate(metadata, 1))
        # Of cells with one label, the last counts. A pasted copy has the tags, but not the id.
        self._cell_numbers = {label: n for n, cell in numbered for label in cell.labels}
        self._cell_numbers |= {
            cell.get_primary_label(number): number
            for number, cell in numbered
            if cell.grade_id or cell.id or cell.test_tags
        }
        self._checked_ids = {*find_checked_ids(cell) for cell in file.cells}
        self.anchor_count = len(self._checked_ids.intersection(self._spec.part_ids))
        self.anchor_count += len(self._cell_numbers.keys() & self._spec.test_labels)
        self.definition_count = sum(key.definitions[id].module == module for id in file.states)

    @property
    def similarity(self) -> tuple[bool, int]:
        return self.has_name, self.anchor_count + self.definition_count

    def restore_cells(self, path: str) -> tuple[list[str], SubmittedNotebook]:
        """Return the cells to run, and the positions of the tests among them.

        Locked cells get the master's code. Test cells are emptied, since the master's tests run.
        """
        cells, numbers = list(self.file.cells), self._cell_numbers
        checked_after = {
            id: number - 1
            for id, labels in self._spec.successor_labels.items()
            if id not in self._checked_ids
            and (number := next(filter(None, map(numbers.get, labels)), 0))
        }
        test_cells = {label: numbers[label] for label in self._spec.test_labels if label in numbers}
        for label, code in (self._spec.locked_cells | dict.fromkeys(test_cells, "")).items():
            if label in numbers:
                cells[numbers[label] - 1] = code
        for number, cell in enumerate(self._metadata, 1):
            if _SKIP_TAG in cell.metadata.tags or cell.metadata.otter.get("ignore"):
                cells[number - 1] = ""
            elif isinstance(part_ids := cell.metadata.otter.get("tests"), list):
                checked_after |= {id: number for id in self._spec.part_ids if id in part_ids}
        return cells, SubmittedNotebook(path, test_cells, checked_after)


def match_notebooks(
    files: list[CodeFile], contents: dict[str, bytes], key: AnswerKey
) -> dict[str, NotebookCopy]:
    """Return the copy of each of `key.notebooks` among `files`, by module.

    A file belongs to the master that it is most similar to. Of a master's files, one with answers
    is preferred, and then one that was started on the handout.
    """
    copies: dict[str, list[NotebookCopy]] = defaultdict(list)
    untested_names = {_simplify_name(get_stem(path)) for path in key.stubs | key.other_files}
    untested_names -= set(map(_simplify_name, key.notebooks))
    for file in files if key.notebooks else ():
        if _simplify_name(get_stem(file.name)) in untested_names:
            continue
        metadata = read_cell_metadata(contents[file.path]) if is_notebook(file.path) else []
        candidates = (NotebookCopy(file, metadata, module, key) for module in key.notebooks)
        copy = max(candidates, key=lambda copy: copy.similarity)
        if any(copy.similarity):
            copies[copy.module].append(copy)
    return {
        module: max(copies[module], key=_rank_copy) for module in key.notebooks if copies[module]
    }


def _rank_copy(copy: NotebookCopy) -> tuple[int, ...]:
    file = copy.file
    return (
        not file.is_stub,
        copy.has_name or copy.anchor_count > 0,
        len(file.started_ids),
        copy.has_name,
        is_notebook(file.path),
        -len(file.path),
    )


def _simplify_name(stem: str) -> str:
    """Drop the case and punctuation of `stem`, which an LMS may change."""
    return re.sub(r"[\W_]", "", stem.casefold())
