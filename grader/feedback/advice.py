"""Advice on parts that pass. It never affects the score."""

import numpy as np

from grader.checks.numeric import to_numeric_array
from grader.evaluation.evaluator import PartEvaluator
from grader.evaluation.results import evaluate_case
from grader.model.answer_key import AdviceSpec
from grader.model.results import CallResult, ExecutionResult, TaskResult

_MIN_LOOP_LINE_GROWTH = 10  # additional lines executed on the largest case over the smallest


def collect_advice(evaluator: PartEvaluator, combined_result: ExecutionResult) -> list[str]:
    result = combined_result.task_results.get(evaluator.advice_task_name)
    if not result or result.fatal_error:
        return []
    part = evaluator.part
    messages = [spec.text for spec in part.advice if not _passes_cases(evaluator, spec, result)]
    if has_python_loop([result[index] for index in part.loop_probes]):
        messages.append(
            f"{evaluator.function.name} runs a Python loop over its data, or calls a function "
            "that does. One array expression is shorter and far faster."
        )
    return messages


def has_python_loop(call_results: list[CallResult]) -> bool:
    """Return whether the executed line count grows over `call_results`, smallest input first."""
    line_counts = [result.trace.line_count for result in call_results if result.trace]
    return bool(line_counts) and line_counts[-1] - line_counts[0] >= _MIN_LOOP_LINE_GROWTH


def _passes_cases(evaluator: PartEvaluator, advice: AdviceSpec, result: TaskResult) -> bool:
    calls = evaluator.answer_key.get_calls(evaluator.part.function, "advice")
    cases = [
        evaluate_case(evaluator, calls[case.call_index], case.value, result[case.call_index])
        for case in advice.cases
    ]
    if not advice.any_finite:
        return all(case.is_correct for case in cases)
    arrays = [to_numeric_array(case.actual) for case in cases]
    return all(a is not None and (a.dtype == object or np.isfinite(a).all()) for a in arrays)
