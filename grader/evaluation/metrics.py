"""Expected metrics: the numbers under `figures` in config.yaml, which a result must match."""

from typing import Any

from grader.checks.numeric import get_squeezed_shape, to_numeric_array
from grader.model.answer_key import AnswerKey
from grader.model.config import Config, ExpectedMetric
from grader.model.report import MetricResult
from grader.util.errors import InputError
from grader.values.codec import decode
from grader.values.display import format_numbers


def compare_metric(
    metric: ExpectedMetric, actual: Any, shape: tuple[int, ...] | None = None
) -> MetricResult:
    """Compare the leading numbers of `actual` with `metric`, which may list only the first few.

    If `shape` is given, `actual` must have that squeezed shape.
    """
    expected_text, array = format_numbers(metric.expected_values, 6), to_numeric_array(actual)
    is_real = array is not None and array.dtype.kind in "biuf"
    if not is_real or shape not in (None, get_squeezed_shape(array)):
        return MetricResult(metric.label, expected_text, "-", passed=False)
    numbers = array.ravel()[: len(metric.expected_values)].astype(float).tolist()
    passed = len(numbers) == len(metric.expected_values) and all(
        abs(number - expected) <= metric.tolerance
        for number, expected in zip(numbers, metric.expected_values, strict=True)
    )
    actual_text = format_numbers([round(number, 4) for number in numbers], 6)
    return MetricResult(metric.label, expected_text, actual_text, passed)


def validate_metrics(answer_key: AnswerKey, config: Config) -> None:
    """Raise `InputError` if the reference misses a metric, which would fail every student."""
    for part in config.automatic_parts:
        for id, source in answer_key.parts[part.id].metrics.items():
            result = compare_metric(config.metrics[id], decode(source.reference))
            if not result.passed:
                raise InputError(
                    f"config.yaml: figures.{id} expects {result.expected}, but the reference "
                    f"gives {result.actual}. Correct figures.{id}.expected or the data."
                )
