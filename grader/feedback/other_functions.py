"""Runs a student's ungraded functions on a part's public cases, to find work that is misplaced.

The results decide only what the feedback mentions, and never a grade.
"""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import islice

from msgspec.structs import replace

from grader.analysis.definitions import find_definitions
from grader.analysis.logical_lines import parse_logical_line
from grader.analysis.names import is_notebook, normalize_name
from grader.evaluation.evaluator import PartEvaluator
from grader.evaluation.outputs import ABSENT
from grader.evaluation.results import CaseGroupResult
from grader.feedback.formatting import format_location, join_lines
from grader.model.answer_key import Definition
from grader.model.request import ExecutionRequest, RequestRunner, Task
from grader.model.results import SourceLocation, TaskResult
from grader.submissions.discovery import Submission
from grader.util.text import escape_control_characters, truncate_text

_TIMEOUT_FRACTION = 0.2  # of `limits.cpu_seconds`
_MAX_TRIED_FUNCTIONS = 4
_MIN_NAME_SIMILARITY = 0.8  # such as costFunc for cost_function
_STRUCTURE_MISMATCHES = ("type", "shape", "keys", "columns", "plot")


class FunctionFinder:
    """Searches `submission`. `evaluators` are the assignment's parts, by id."""

    def __init__(
        self,
        evaluators: dict[str, PartEvaluator],
        submission: Submission,
        run_request: RequestRunner,
    ) -> None:
        self._evaluators, self._submission = evaluators, submission
        self._run_request = run_request

    def find_misnamed(
        self, evaluator: PartEvaluator, definition: Definition
    ) -> list[SourceLocation]:
        """Return the functions that are evidently the missing `definition` under another name."""
        similar = self._submission.similar_definitions.get(definition.id, [])
        if misspelled := [f for f in similar if _is_misspelling(_get_name(f), definition.name)]:
            return misspelled
        siblings = [e for e in self._evaluators.values() if e.function == evaluator.function]
        return [
            function
            for function, result in self._try_functions(evaluator, definition, similar)
            if any(
                _is_attempt(CaseGroupResult(sibling, "public", result), function, definition)
                for sibling in siblings
            )
        ]

    def describe_separate_output(self, group: CaseGroupResult) -> str:
        """If the part's output is missing in `group`, name a function that computes it alone."""
        evaluator, part = group.evaluator, group.evaluator.part
        definition = evaluator.answer_key.definitions.get(part.function)
        is_missing = all(c.actual is ABSENT or c.actual is None for c in group.case_results)
        if not (definition and part.output and is_missing) or group.error or part.only_hidden:
            return ""
        functions = self._list_ungraded_functions(evaluator, definition)
        for function, result in self._try_functions(evaluator, definition, functions):
            cases = CaseGroupResult(evaluator, "public", result).case_results
            if group.matches_expected(case.return_value for case in cases):
                message = join_lines(
                    f"Your separate function {_get_name(function)} computes this result, and is "
                    f"right in every public case. Call it in {definition.name}, and return its "
                    "result too.",
                    format_location(function),
                )
                return escape_control_characters(message)
        return ""

    def _list_ungraded_functions(
        self, evaluator: PartEvaluator, definition: Definition
    ) -> list[SourceLocation]:
        """Return their signatures, starting in the file of `definition`."""
        code = self._submission.code
        graded_names = {normalize_name(d.name) for d in evaluator.answer_key.definitions.values()}
        own_path = code.definition_paths.get(definition.id)
        return [
            SourceLocation(
                truncate_text(path),
                source.line,
                truncate_text(source.signature, 200),
                cell=source.cell if is_notebook(path) else 0,
            )
            for path in sorted(code.modules | code.scripts, key=lambda p: (p != own_path, p))
            for name, source in reversed(find_definitions(self._get_cells(path)).items())
            if source.signature and name not in graded_names
        ]

    def _try_functions(
        self, evaluator: PartEvaluator, definition: Definition, functions: list[SourceLocation]
    ) -> Iterator[tuple[SourceLocation, TaskResult]]:
        """Run the public cases with each of `functions` that can take the place of `definition`."""
        code, timeout = self._submission.code, evaluator.config.limits.cpu_seconds
        name = evaluator.task_names["public"]
        task = Task(name, evaluator.part.function, _TIMEOUT_FRACTION * timeout, is_scored=False)
        callable_functions = (f for f in functions if _accepts_arguments(f.source, definition))
        for function in islice(callable_functions, _MAX_TRIED_FUNCTIONS):
            aliased = replace(
                code,
                scripts=code.scripts | {function.file: self._get_cells(function.file)},
                aliases={definition.id: (function.file, _get_name(function))},
            )
            yield function, self._run_request(ExecutionRequest(aliased, [task])).task_results[name]

    def _get_cells(self, path: str) -> list[str]:
        code = self._submission.code
        return code.scripts.get(path) or [code.modules.get(path, "")]


def _get_name(function: SourceLocation) -> str:
    return function.source.partition("(")[0].partition("[")[0].strip()


def _is_misspelling(name: str, expected: str) -> bool:
    """Another first letter marks another word, as in split_data for plot_data."""
    name, expected = normalize_name(name), normalize_name(expected)
    similarity = SequenceMatcher(a=name, b=expected).ratio()
    return name[:1] == expected[:1] and similarity >= _MIN_NAME_SIMILARITY


def _accepts_arguments(signature: str, definition: Definition) -> bool:
    """Return whether a function with `signature` can take the arguments of `definition`."""
    node = parse_logical_line(f"def {signature}: pass").children[0]
    if definition.kind != "function" or node.type != "funcdef":
        return False
    parameters = node.get_params()
    required_count = sum(not (p.star_count or p.default) for p in parameters)
    has_enough = len(parameters) >= len(definition.parameters) or "*" in signature
    return has_enough and required_count <= len(definition.parameters)


def _is_attempt(group: CaseGroupResult, function: SourceLocation, definition: Definition) -> bool:
    """Return whether the results in `group` show that `function` tries to solve the part.

    In the file of `definition`, results of the right type and shape are enough.
    """
    kinds = {case.mismatch.kind for case in group.case_results if case.mismatch}
    if group.error or not kinds.isdisjoint(_STRUCTURE_MISMATCHES):
        return False
    is_correct = not (kinds or group.evaluator.part.only_hidden)
    is_own_file = normalize_name(function.file) == normalize_name(definition.file)
    return is_correct or bool(group.mistake) or is_own_file
