"""The digest of each automatic part's code, which tells whether a manual grade still applies."""

import re

from grader.analysis.definitions import SourceDefinition, find_definitions
from grader.analysis.dependencies import find_reachable
from grader.analysis.imports import find_referenced_names
from grader.analysis.logical_lines import select_logical_lines
from grader.analysis.names import get_module_name, normalize_name
from grader.model.answer_key import AnswerKey, Definition
from grader.submissions.discovery import Submission
from grader.util.hashing import compute_digest

_TOP_LEVEL_LINE = re.compile(r"^(?:[^\W\d]|[@%!])", re.MULTILINE)
_IDENTIFIER = re.compile(r"[^\W\d]\w*")


def compute_part_digests(submission: Submission, key: AnswerKey) -> dict[str, str]:
    """Return, by part id, a digest of the part's definitions and of the helpers that they name.

    It ignores file names, blank lines and all other code. A part that only combines other parts
    has their definitions.
    """
    sources = _DefinitionSources(submission, key)
    sources_by_id = {id: sources.list_sources(item) for id, item in key.definitions.items()}
    digests = {}
    for part_id, part in key.parts.items():
        definition_ids = part.target_definitions or [
            *key.parts[id].target_definitions for id in part.dependencies
        ]
        digests[part_id] = compute_digest([sources_by_id[id] for id in sorted(definition_ids)])[:12]
    return digests


class _DefinitionSources:
    def __init__(self, submission: Submission, key: AnswerKey) -> None:
        self._submission, self._code = submission, submission.code
        definitions = key.definitions.values()
        self._variables = [item.name for item in definitions if item.kind == "variable"]
        self._graded_names = {normalize_name(item.name) for item in definitions}
        self._helper_paths = sorted(
            self._code.modules.keys() - self._code.definition_paths.values()
        )
        self._definitions_by_source: dict[str, dict[str, SourceDefinition]] = {}

    def list_sources(self, definition: Definition) -> list[str]:
        """Return the code of every candidate for `definition`: any of them may be graded."""
        submission, id = self._submission, definition.id
        paths = [self._code.definition_paths[id]] if id in self._code.definition_paths else []
        sources = [*self._slice_cells(self._get_cells(path), definition) for path in paths]
        for alternative in submission.alternatives.get(id, []):
            sources += self._slice_cells(alternative.cells, definition)
        for location in submission.similar_definitions.get(id, []):
            sources.append(compute_digest(submission.files.get(location.file, b"").split()))
        return sources

    def _get_cells(self, path: str) -> list[str]:
        return self._code.scripts.get(path) or [self._code.modules.get(path, "")]

    def _slice_cells(self, cells: list[str], definition: Definition) -> list[str]:
        """Return `definition` and its helpers, or all `cells` if only running them defines it."""
        definitions = self._find_definitions(cells)
        name = definition.name if definition.kind == "variable" else normalize_name(definition.name)
        if name not in definitions:
            return list(map(_normalize_layout, cells))

        def find_helpers(name: str) -> set[str]:
            identifiers = _IDENTIFIER.findall(_extract_statement(definitions[name]))
            return set(map(normalize_name, identifiers)) & definitions.keys() - self._graded_names

        return sorted(
            _extract_statement(definitions[name]) for name in find_reachable([name], find_helpers)
        )

    def _find_definitions(self, cells: list[str]) -> dict[str, SourceDefinition]:
        """Return the definitions in `cells`, and in the student's modules that they import."""
        if (cache_key := "\0".join(cells)) not in self._definitions_by_source:
            names = {*find_referenced_names(cell) for cell in cells if self._helper_paths}
            helper_cells = [
                self._code.modules[path]
                for path in self._helper_paths
                if get_module_name(path).rpartition(".")[2] in names
            ]
            self._definitions_by_source[cache_key] = find_definitions(
                [*helper_cells, *cells], self._variables
            )
        return self._definitions_by_source[cache_key]


def _extract_statement(definition: SourceDefinition) -> str:
    """Return the text of `definition` without the top-level code that follows it."""
    lines = select_logical_lines(definition.text, _TOP_LEVEL_LINE)
    return _normalize_layout(definition.text[: lines[1].offset if lines[1:] else None])


def _normalize_layout(code: str) -> str:
    """Remove blank lines, trailing whitespace, and the comments between top-level statements."""
    lines = map(str.rstrip, code.split("\n"))
    return "\n".join(line for line in lines if line and not line.startswith("#"))
