"""Selection of the value that a part compares, from a call's outputs and modified arguments."""

from typing import Any

from grader.model.answer_key import FunctionSpec, PartKey
from grader.model.results import CallResult
from grader.values.codec import decode
from grader.values.placeholders import OpaqueValue, RaisedException

ABSENT = OpaqueValue("nothing")
_MAX_OUTPUT_COUNT = 1000


def select_output(return_value: Any, output: str | None) -> Any:
    """Return the item of `return_value` at the index or key `output`, or `ABSENT`."""
    if output is None or return_value is None:
        return return_value
    return split_outputs(return_value).get(output, ABSENT)


def split_outputs(return_value: Any) -> dict[str, Any]:
    """Return the items of `return_value` by index or key. Any other value is output "0"."""
    if isinstance(return_value, dict):
        return {str(key): item for key, item in return_value.items() if isinstance(key, str | int)}
    items = return_value if isinstance(return_value, tuple | list) else [return_value]
    return {str(index): item for index, item in enumerate(items[:_MAX_OUTPUT_COUNT])}


def extract_actual_value(
    call_result: CallResult, return_value: Any, function: FunctionSpec, part: PartKey
) -> Any:
    """Return what `part` compares: the decoded `return_value`, the modified arguments, or both."""
    if error := call_result.error:
        return RaisedException(error.exception_types) if error.exception_types else ABSENT
    if not part.mutated_parameters:
        return select_output(return_value, part.output)
    arguments = dict(zip(function.mutated_parameters, call_result.final_arguments, strict=False))
    actual = {name: decode(arguments.get(name, b"")) for name in part.mutated_parameters}
    if part.checks_return_value:
        return actual | {"result": select_output(return_value, part.output)}
    return actual if len(actual) > 1 else actual[part.mutated_parameters[0]]
