"""Building the key's entry for each part from its seeded cases."""

import sys
from collections import defaultdict
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from msgspec.structs import replace

import grader.checks
from grader.authoring.answers import AnswerBuilder
from grader.authoring.hidden_cases import HiddenCaseSampler
from grader.authoring.parts import Case, Part
from grader.authoring.recorder import CallRecorder, encode_case, generate_cases, make_input_error
from grader.authoring.scopes import PartScope
from grader.checks.numeric import to_numeric_array
from grader.evaluation.outputs import select_output, split_outputs
from grader.feedback.advice import has_python_loop
from grader.model.answer_key import (
    AdviceSpec,
    CheckSpec,
    FunctionSpec,
    MetricSource,
    PartKey,
    PictureSpec,
)
from grader.runtime.calls import run_call
from grader.runtime.sources import SourceRegistry
from grader.util.errors import InputError
from grader.values.codec import decode, encode_result
from grader.values.display import describe_value, is_pandas_instance

_PUBLIC_SEED = "public"
_MAX_LOOP_PROBE_BYTES = 100_000


def locate_provided_function(
    function: Any, provided_modules: Collection[str], reason: str
) -> tuple[str, str]:
    """Return the module and name of `function`, which must be provided because of `reason`."""
    module, name = getattr(function, "__module__", ""), getattr(function, "__name__", "")
    if not (module in provided_modules and getattr(sys.modules[module], name, None) is function):
        raise InputError(
            f"{reason}, so {name or 'it'} must be defined at the top level of a file in "
            "assignment/ that config.yaml lists under provided."
        )
    return module, name


class PartKeyBuilder:
    """Builds PartKeys, and collects each function's `outputs` and `libraries` by its id.

    Only loops in `solution_sources` count as loops of the reference. Without a `hidden_sampler`, no
    hidden cases are built.
    """

    def __init__(
        self,
        recorder: CallRecorder,
        solution_sources: SourceRegistry,
        provided_modules: Collection[str],
        hidden_sampler: HiddenCaseSampler | None,
    ) -> None:
        self._recorder, self._solution_sources = recorder, solution_sources
        self._provided_modules, self._hidden_sampler = provided_modules, hidden_sampler
        self.outputs: dict[str, list[str]] = {}
        self.libraries: dict[str, set[str]] = defaultdict(set)

    def build_part_key(self, part: Part, function: FunctionSpec, scope: PartScope) -> PartKey:
        public_cases = generate_cases(part.generators, _PUBLIC_SEED)
        sample_cases = public_cases or generate_cases(part.hidden_generators, _PUBLIC_SEED)
        if not sample_cases:
            raise InputError(f"Part {part.id!r} has no cases, so any solution would pass.")
        sample_values = self._run_sample_cases(part, function, sample_cases)
        part_key = PartKey(
            function=function.id,
            case_groups={},
            target_definitions=scope.target_definitions,
            dependencies=scope.dependencies,
            output=part.output,
            mutated_parameters=part.changes,
            checks_return_value=not part.changes or any(v is not None for v in sample_values),
            check=self._build_check(part),
            only_hidden=not public_cases,
            legend=dict(part.legend),
        )
        answers = AnswerBuilder(part, function, part_key, self._recorder)
        part_key.case_groups["public"] = (
            answers.build_case_group(public_cases, "public")
            if public_cases
            else answers.build_smoke_test(sample_cases)
        )
        if self._hidden_sampler:
            part_key.case_groups["hidden"] = self._hidden_sampler.draw_case_group(
                part, part_key, answers, sample_cases
            )
        return replace(
            part_key,
            metrics={id: self._build_metric(part, function, id) for id in part.metrics},
            advice=[
                AdviceSpec(text, list(map(answers.build_advice_case, cases)), any_finite)
                for text, cases, any_finite in part.advice_entries
            ],
            pictures=[self._build_picture(part, function, *picture) for picture in part.pictures],
            loop_probes=self._build_loop_probes(part, function, public_cases),
        )

    def _run_sample_cases(self, part: Part, function: FunctionSpec, cases: list[Case]) -> list[Any]:
        """Return the reference's return values on `cases`, and update `outputs` and `libraries`."""
        calls = [encode_case(part, case) for case in cases]
        results = (self._recorder.run_reference(part, function, call) for call in calls)
        values = [decode(result.value) for result in results if result.value]
        if part.output is not None and values:
            self.outputs[function.id] = max((list(split_outputs(v)) for v in values), key=len)
        arguments = [*(*case.arguments, *case.keywords.values()) for case in cases]
        if any(is_pandas_instance(value, "Series", "DataFrame") for value in (*values, *arguments)):
            self.libraries[function.id].add("pandas")
        if function.draws_plot:
            self.libraries[function.id].add("matplotlib.pyplot")
        return values

    def _build_check(self, part: Part) -> CheckSpec | None:
        check = part.check() if part.check is grader.checks.up_to_sign else part.check
        if check is None or isinstance(check, CheckSpec):
            return check
        reason = f"Part {part.id!r}: students also run its check"
        module, name = locate_provided_function(check, self._provided_modules, reason)
        return CheckSpec(name, module=module)

    def _build_metric(self, part: Part, function: FunctionSpec, id: str) -> MetricSource:
        case, output = part.metrics[id]
        call = encode_case(part, case)
        result = self._recorder.run_reference(part, function, call)
        if result.error:
            raise make_input_error(result.error)
        value = select_output(decode(result.value or b""), output)
        if (array := to_numeric_array(value)) is None:
            raise InputError(
                f"Part {part.id!r}: figure {id!r} must be numeric, but is {describe_value(value)}."
            )
        index = self._recorder.record_call(part, function, call, "public")
        return MetricSource(index, output, encode_result(array))

    def _build_picture(
        self, part: Part, function: FunctionSpec, title: str, draw: Callable[..., None], case: Case
    ) -> PictureSpec:
        reason = f"Part {part.id!r}: students' reports draw the picture {title!r}"
        module, name = locate_provided_function(draw, self._provided_modules, reason)
        index = self._recorder.record_call(part, function, encode_case(part, case), "public")
        return PictureSpec(title, module, name, index)

    def _build_loop_probes(
        self, part: Part, function: FunctionSpec, cases: list[Case]
    ) -> list[int]:
        """Record the smallest and largest array case for tracing, unless the reference loops."""
        if function.is_helper or function.draws_plot:
            return []
        calls = [
            call
            for case in cases
            if any(isinstance(argument, np.ndarray) for argument in case.arguments)
            and (call := encode_case(part, case)).argument_bytes < _MAX_LOOP_PROBE_BYTES
        ]
        calls.sort(key=lambda call: call.argument_bytes)
        probes = [replace(call, traced=True) for call in calls[:1] + calls[1:][-1:]]
        results = [run_call(part.function, function, p, self._solution_sources) for p in probes]
        if not probes or has_python_loop(results):
            return []
        return [self._recorder.record_call(part, function, probe, "advice") for probe in probes]
