"""Calling a student's or the reference's function, and recording the result."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from msgspec.structs import replace

from grader.model.answer_key import Call, CallBatch, FunctionSpec
from grader.model.results import CallResult, TaskResult
from grader.model.tests import TestOutcome
from grader.runtime.call_trace import CallTracer
from grader.runtime.errors import describe_exception
from grader.runtime.loader import SubmissionLoader
from grader.runtime.seeds import seed_random_generators
from grader.runtime.sources import SourceRegistry
from grader.runtime.testing.outcome import encode_outcome
from grader.values.codec import decode, encode_result
lazy from grader.plots.capture.recorder import record_drawing
lazy from grader.runtime.violations import ViolationDetector


def run_call_batch(
    batch: CallBatch, loader: SubmissionLoader, results: list[CallResult]
) -> TaskResult:
    """Run the calls of `batch`.

    Each result is also appended to `results`, so that a timeout can report how many calls finished.
    """
    function, detector = loader.functions[batch.function], None
    try:
        target = loader.load_function(batch.function)
    except BaseException as exception:
        # Without exception types, a load error cannot pass a case that expects an exception.
        error = replace(describe_exception(exception, loader.sources), exception_types=())
        return TaskResult((CallResult(error=error),) * len(batch.calls))
    if batch.forbidden_names:
        detector = ViolationDetector(batch.forbidden_names, loader.sources)
    seed_random_generators(0)
    for call in batch.calls:
        results.append(run_call(target, function, call, loader.sources, detector))
    return TaskResult(
        tuple(results),
        violations=detector.get_violations(loader.loaded_definitions) if detector else (),
        reordered_definitions=tuple(loader.reordered_ids),
    )


def run_call(
    target: Callable[..., Any],
    function: FunctionSpec,
    call: Call,
    sources: SourceRegistry,
    context: AbstractContextManager[object] | None = None,
) -> CallResult:
    """Call `target` with the arguments of `call`, inside `context` unless the call is traced."""
    arguments, keywords = decode_arguments(call)
    values = [*arguments, *keywords.values()]

    def has_modified_arguments() -> bool:
        return bool(_compare_arguments(function, call, values)[0])

    watcher = has_modified_arguments if call.watches_arguments else None
    tracer = CallTracer(sources, function.is_helper, watcher) if call.traced else None

    def call_target() -> Any:
        with tracer or context or nullcontext():
            return target(*arguments, **keywords)

    try:
        result = record_drawing(call_target) if function.draws_plot else call_target()
        if isinstance(result, TestOutcome):
            return encode_outcome(result)
        value = encode_result(result, call.max_result_bytes)
    except BaseException as exception:
        error = describe_exception(exception, sources)
        return CallResult(error=error, trace=tracer.get_trace() if tracer else None)

    modified_parameters, final_arguments = _compare_arguments(function, call, values)
    return CallResult(
        value,
        modified_parameters=modified_parameters,
        final_arguments=final_arguments,
        trace=tracer.get_trace() if tracer else None,
    )


def _compare_arguments(
    function: FunctionSpec, call: Call, values: list[Any]
) -> tuple[tuple[str, ...], tuple[bytes, ...]]:
    """Return the wrongly modified parameters, and the encoded `values` of those to modify."""
    modified_parameters, final_arguments = [], {}
    for (name, before), value in zip(call.bind_arguments(function).items(), values, strict=True):
        after = encode_result(value, call.max_result_bytes + 8 * len(before))
        if name in function.mutated_parameters:
            final_arguments[name] = after
        elif after != before and after != encode_result(decode(before)):  # a set may be reordered
            modified_parameters.append(name)
    return (*modified_parameters,), (
        *map(final_arguments.__getitem__, function.mutated_parameters),
    )


def decode_arguments(call: Call) -> tuple[list[Any], dict[str, Any]]:
    """Return new positional and keyword arguments for `call`, which the callee may mutate."""
    return list(map(decode, call.arguments)), {name: decode(data) for name, data in call.keywords}
