"""The part of an answer key that may be sent to wherever code runs: no expected values."""

from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from grader.model.answer_key import (
    MIN_RESULT_BYTES,
    AnswerKey,
    CallBatch,
    Visibility,
    get_batch_name,
)
from grader.model.config import Config, LimitsConfig
from grader.model.mutation import MAX_MUTANT_RESULT_BYTES
from grader.runtime.protocol import AssignmentSpec, encode_frame

_MAX_REPLY_BYTES = 512_000_000


class EncodedCallBatch(Struct, frozen=True):
    frame: bytes  # encoded once for all submissions
    call_count: int
    max_reply_bytes: int


def encode_call_batch(batch: CallBatch) -> EncodedCallBatch:
    if batch.search:
        return EncodedCallBatch(encode_frame(batch), 0, 4 * MAX_MUTANT_RESULT_BYTES)
    max_bytes = MIN_RESULT_BYTES + sum(call.max_result_bytes for call in batch.calls)
    return EncodedCallBatch(encode_frame(batch), len(batch.calls), min(max_bytes, _MAX_REPLY_BYTES))


class ExecutionPlan(Struct, frozen=True):
    call_batches: dict[str, EncodedCallBatch]
    assignment: AssignmentSpec
    libraries: dict[str, list[str]]  # by the id of each function that the plan covers
    data: dict[str, bytes]
    limits: LimitsConfig
    requirements: list[str]
    forbidden_names: list[str]
    is_self_check: bool = False

    @property
    def plot_call_count(self) -> int:
        batches = (
            self.call_batches.get(get_batch_name(function_id, visibility))
            for function_id in self.libraries
            if self.assignment.functions[function_id].draws_plot
            for visibility in get_args(Visibility)
        )
        return sum(batch.call_count for batch in batches if batch)


def build_assignment_spec(key: AnswerKey) -> AssignmentSpec:
    definitions = {id: item for id, item in key.definitions.items() if item.kind != "module"}
    return AssignmentSpec(key.provided, definitions, key.functions)


def build_execution_plan(key: AnswerKey, config: Config, data: dict[str, bytes]) -> ExecutionPlan:
    batches = dict(key.call_batches)
    for part in config.automatic_parts:
        for visibility in key.parts[part.id].case_groups:
            name = get_batch_name(key.parts[part.id].function, visibility)
            forbidden_names = sorted({*batches[name].forbidden_names, *part.forbid})
            batches[name] = replace(batches[name], forbidden_names=forbidden_names)
    return ExecutionPlan(
        {name: encode_call_batch(batch) for name, batch in batches.items()},
        build_assignment_spec(key),
        {function_id: function.libraries for function_id, function in key.functions.items()},
        data,
        config.limits,
        config.requirements,
        sorted({*part.forbid for part in config.automatic_parts}),
    )
