"""The evaluator of a part that is tested by cases."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec.structs import replace

from grader.analysis.code_lines import get_given_lines, normalize_code_lines
from grader.analysis.names import normalize_name
from grader.checks.comparator import Comparator, ComparisonOptions, create_comparator
from grader.checks.custom import CustomComparator
from grader.checks.mismatch import Mismatch
from grader.checks.registry import create_named_comparator
from grader.evaluation.results import CaseGroupResult, PartResult
from grader.model.answer_key import AnswerKey, Call, CallBatch, CheckSpec, get_batch_name
from grader.model.config import Config, PartConfig
from grader.model.request import ReferenceSubstitutes, SubmissionCode, Task
from grader.model.results import CallResult, TaskResult, Violation
from grader.util.text import join_with_and
from grader.values.codec import decode
from grader.values.placeholders import AnyOfCategory, RaisedException

# Timeouts, as fractions of `limits.cpu_seconds`. Plots are slow, and a helper makes many calls.
_COMBINED_TIMEOUT_FRACTION = 0.04
_SLOW_COMBINED_TIMEOUT_FRACTION = 0.2
_MIN_CASE_TIMEOUT_FRACTION = 0.1


class PartEvaluator:
    """Creates the tasks of one part, and evaluates their results. One serves a whole class.

    The scheduler knows nothing of cases: it gets its tasks from `create_tasks`,
    `create_combined_tasks` and `split_task`, and passes their results to `evaluate_results`.

    `load_check` imports a custom check from the provided files.
    """

    def __init__(
        self,
        part_id: str,
        answer_key: AnswerKey,
        config: Config,
        load_check: Callable[[CheckSpec], Callable[..., Any]],
    ) -> None:
        self.id, self.answer_key, self.config = part_id, answer_key, config
        self.part = answer_key.parts[part_id]
        self.function = answer_key.functions[self.part.function]
        self.part_config = next(
            (part for part in config.parts if part.id == part_id), PartConfig(part_id, part_id, 0)
        )
        self.comparison_options = ComparisonOptions(
            config.get_tolerance(self.part_config), self.part.legend
        )
        self.task_names = {
            visibility: get_batch_name(self.part.function, visibility)
            for visibility in self.part.case_groups
        }
        self.advice_task_name = get_batch_name(self.part.function, "advice")
        self.conceals_expected = answer_key.conceals_expected(part_id)
        self.load_check = load_check
        self._comparators: dict[object, Comparator] = {}

    @property
    def is_guessable(self) -> bool:
        """Whether the part has a fixed, hidden answer, so that each run would be another guess."""
        return self.conceals_expected and self.part.only_hidden and "hidden" in self.task_names

    @property
    def target_names(self) -> set[str]:
        """The normalized names of the definitions that the part grades."""
        definitions = self.answer_key.definitions
        return {normalize_name(definitions[id].name) for id in self.part.target_definitions}

    @property
    def outputs_description(self) -> str:
        """The expected outputs by part name, as in "2 results, in this order: Cost; Gradient"."""
        outputs = self.function.outputs
        if not outputs[0].isdecimal():
            return f"a dict with the keys {join_with_and([repr(output) for output in outputs])}"
        part_names = {
            part.output: part_config.name
            for part_config in self.config.automatic_parts
            if (part := self.answer_key.parts[part_config.id]).function == self.function.id
        }
        labels = [part_names.get(output, "one that its docstring describes") for output in outputs]
        return f"{len(outputs)} results, in this order: {'; '.join(labels)}"

    def create_tasks(self, timeout_seconds: float) -> list[Task]:
        """Return the scored tasks: one for the public cases, and one for any hidden cases."""
        prerequisites = () if self.part.only_hidden else (self.task_names["public"],)
        return [
            Task(
                name,
                self.part.function,
                timeout_seconds,
                is_hidden=visibility == "hidden",
                prerequisites=prerequisites,
            )
            for visibility, name in self.task_names.items()
        ]

    def create_combined_tasks(self) -> list[Task]:
        """Return the tasks for the combined run, including the one for advice.

        They have a short timeout, and are skipped once a dependency has timed out or crashed.
        """
        is_slow = self.function.is_helper or self.function.draws_plot
        fraction = _SLOW_COMBINED_TIMEOUT_FRACTION if is_slow else _COMBINED_TIMEOUT_FRACTION
        timeout = fraction * self.config.limits.cpu_seconds
        tasks = self.create_tasks(timeout)
        if self.advice_task_name in self.answer_key.call_batches:
            tasks.append(Task(self.advice_task_name, self.part.function, timeout, is_scored=False))
        prerequisites = tuple(
            get_batch_name(self.answer_key.parts[id].function, "public")
            for id in (*self.part.dependencies, self.id)
        )
        return [replace(task, prerequisites=prerequisites) for task in tasks]

    def split_task(self, task: Task) -> list[Task]:
        """Return one task for each call of `task`, with a share of its timeout."""
        calls = self.answer_key.call_batches[task.name].calls
        timeout = task.timeout_seconds * max(_MIN_CASE_TIMEOUT_FRACTION, 1 / len(calls))
        batches = (CallBatch(task.function_id, [call], self.part_config.forbid) for call in calls)
        return [
            Task(str(index), task.function_id, timeout, task.is_hidden, call_batch=batch)
            for index, batch in enumerate(batches)
        ]

    def evaluate_results(
        self,
        task_results: Mapping[str, TaskResult],
        code: SubmissionCode,
        substitutes: ReferenceSubstitutes | None = None,
    ) -> PartResult:
        """Compare `task_results`, from a run of `code` with `substitutes`, with the answer key."""
        groups = {
            visibility: CaseGroupResult(self, visibility, task_results[name])
            for visibility, name in self.task_names.items()
        }
        return PartResult(groups["public"], groups.get("hidden"), code, substitutes)

    def find_mismatch(self, actual: Any, expected: bytes, call: Call) -> Mismatch | None:
        try:
            self.get_comparator(expected, call).assert_matches(actual)
        except Mismatch as mismatch:
            return mismatch.with_traceback(None)
        return None

    def compute_partial_fitness(self, call_result: CallResult, expected: bytes) -> float:
        """Return how near a wrong `call_result` is to `expected`, from 0 to less than 1."""
        return 0

    def is_applicable(self, violation: Violation) -> bool:
        """Exempt lines of the stub, and definitions that only other parts grade."""
        answer_key, targets = self.answer_key, self.part.target_definitions
        if violation.forbidden_name not in self.part_config.forbid:
            return False
        name = normalize_name(violation.location.function)
        enclosing = [d for d in answer_key.definitions.values() if normalize_name(d.name) == name]
        if targets and enclosing and not any(d.id in targets for d in enclosing):
            return False
        stub_lines = {*get_given_lines(answer_key, d) for d in enclosing}
        return not normalize_code_lines(violation.location.source) <= stub_lines

    def matches_mistake(self, actual: Any, mistake_value: bytes, call: Call) -> bool:
        """Return whether `actual` matches `mistake_value`, by the part's check or by equality.

        Equality counts because a check need not accept a mistake's result.
        """
        if self.part.check and self.get_comparator(mistake_value, None).is_match(actual):
            return True
        return self.get_comparator(mistake_value, call).is_match(actual)

    def get_comparator(self, expected: bytes, call: Call | None) -> Comparator:
        """Return the comparator for `expected`. If `call` is None, ignore the part's check."""
        check = self.part.check if call else None
        cache_key = (expected, call if check and check.module else check)
        if cache_key not in self._comparators:
            self._comparators[cache_key] = self._create_comparator(decode(expected), check, call)
        return self._comparators[cache_key]

    def _create_comparator(
        self, expected: Any, check: CheckSpec | None, call: Call | None
    ) -> Comparator:
        options = self.comparison_options
        if not (check and call) or isinstance(expected, RaisedException | AnyOfCategory):
            return create_comparator(expected, options)
        if not check.module:
            return create_named_comparator(check, expected, options)
        arguments = {
            name: decode(value) for name, value in call.bind_arguments(self.function).items()
        }
        return CustomComparator(expected, options, self.load_check(check), arguments)
