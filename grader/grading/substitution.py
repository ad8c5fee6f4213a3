"""Selection of the reference definitions that replace a student's failed dependencies."""

from collections.abc import Iterable
from functools import cache

from msgspec.structs import replace

from grader.analysis.program import Program
from grader.evaluation.results import CaseGroupResult, PartResult
from grader.model.answer_key import AnswerKey
from grader.model.request import ReferenceSubstitutes
from grader.values.codec import decode
from grader.values.display import describe_value


class SubstituteSelector:
    def __init__(self, answer_key: AnswerKey) -> None:
        self._answer_key, self._program = answer_key, Program(answer_key.solutions)
        self.select_substitutes = cache(self._select_substitutes)

    def _select_substitutes(
        self, part_id: str, dependency_ids: tuple[str, ...]
    ) -> ReferenceSubstitutes | None:
        """Return substitutes for the definitions that the parts `dependency_ids` grade.

        They never include a definition that `part_id` grades, or one that depends on it.
        """
        parts = self._answer_key.parts
        targets = set(self._get_qualified_names(parts[part_id].target_definitions))
        definition_ids = [
            id
            for id in dict.fromkeys(*parts[id].target_definitions for id in dependency_ids)
            if not targets & self._program.find_dependencies(self._get_qualified_names([id]))
        ]
        if not (targets and definition_ids and self._answer_key.solutions):
            return None
        sources = self._program.slice_sources(self._get_qualified_names(definition_ids))
        return ReferenceSubstitutes(definition_ids, sources)

    def collect_substitute_sources(self) -> dict[str, str]:
        """Return the slices of the reference that follow-through can need, by path."""
        definition_ids: set[str] = set()
        for part_id, part in self._answer_key.parts.items():
            if substitutes := self.select_substitutes(part_id, tuple(part.dependencies)):
                definition_ids.update(substitutes.definition_ids)
        return self._program.slice_sources(self._get_qualified_names(definition_ids))

    def _get_qualified_names(self, definition_ids: Iterable[str]) -> list[tuple[str, str]]:
        definitions = (self._answer_key.definitions[id] for id in definition_ids)
        return [(definition.module, definition.name) for definition in definitions]


def adapt_substitutes(
    substituted: PartResult, dependencies: list[PartResult]
) -> ReferenceSubstitutes | None:
    """Return the substitutes of `substituted` with the student's own conventions, if worth a run.

    `dependencies` are the results of the failed dependencies. Only public cases are considered.
    """
    public, substitutes = substituted.public, substituted.substitutes
    is_decided = public.passed and not public.evaluator.part.only_hidden
    if not substitutes or is_decided or public.task_result.fatal_error:
        return None
    definitions = public.evaluator.answer_key.definitions
    groups = [result.public for result in dependencies if _has_run(result.public)]
    function_ids = [
        id
        for id in substitutes.definition_ids
        if definitions[id].kind == "function"
        and any(id in group.evaluator.part.target_definitions for group in groups)
    ]
    if function_ids and (public.error or any(map(_has_own_convention, groups))):
        return replace(substitutes, adapted_ids=function_ids)
    return None


def select_by_public_cases(*results: PartResult) -> PartResult:
    """Return the first of `results` with the fewest public failures, preferring no error."""
    return min(results, key=lambda r: (len(r.public.failed_cases), bool(r.public.error)))


def _has_run(group: CaseGroupResult) -> bool:
    """Return whether the function exists, and so has a signature, and terminates."""
    error = group.error
    return not (error and (error.kind in ("missing", "syntax") or group.task_result.fatal_error))


def _has_own_convention(group: CaseGroupResult) -> bool:
    """Return whether the parameters' order, or a result's type or shape, is not the stub's."""
    return bool(group.task_result.reordered_definitions) or any(
        describe_value(case.actual) != describe_value(decode(case.expected))
        for case in group.case_results
        if not case.call_result.error
    )
