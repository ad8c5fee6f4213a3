"""Computing a part's expected values, and the results of its known mistakes."""

import inspect
import itertools
from typing import Any

import numpy as np
from msgspec.structs import replace

from grader.authoring.parts import FROM_REFERENCE, Case, MistakeSpec, Part
from grader.authoring.recorder import CallRecorder, encode_case, make_input_error
from grader.authoring.synthetic_inputs import synthesize_value
from grader.checks.labels import get_labels
from grader.checks.numeric import to_numeric_array
from grader.evaluation.outputs import ABSENT, extract_actual_value, select_output, split_outputs
from grader.model.answer_key import (
    Call,
    CaseGroup,
    ExpectedResult,
    FunctionSpec,
    KnownMistake,
    PartKey,
    Visibility,
)
from grader.model.results import CallResult
from grader.plots.model import Drawing
from grader.util.errors import InputError
from grader.values.codec import MAX_ENCODED_BYTES, decode, encode_result
from grader.values.display import describe_value, get_category
from grader.values.placeholders import AnyOfCategory, OpaqueValue, RaisedException

_LABEL_CHECKS = ("up_to_relabelling", "accuracy_at_least")
# Faulty solutions raise these on some inputs. Any other exception is a bug in the mistake's code.
_MISTAKE_EXCEPTIONS = {
    "ArithmeticError",
    "LookupError",
    "RecursionError",
    "TypeError",
    "ValueError",
}
_MAX_TEMPLATE_CASES, _SYNTHESIS_ATTEMPTS = 5, 3


class AnswerBuilder:
    """Builds the case groups of `part`. `part_key` selects the graded value of each call."""

    def __init__(
        self, part: Part, function: FunctionSpec, part_key: PartKey, recorder: CallRecorder
    ) -> None:
        self._part, self._function = part, function
        self._part_key, self._recorder = part_key, recorder

    def build_case_group(self, cases: list[Case], visibility: Visibility) -> CaseGroup:
        calls = [encode_case(self._part, case) for case in cases]
        values = list(map(self._compute_expected, cases, calls, strict=True))
        if calls and (visibility == "public" or self._part_key.only_hidden):
            self._require_observable_effect(calls, values)
        indexes = [
            self._recorder.record_call(self._part, self._function, call, visibility)
            for call in calls
        ]
        mistakes = [self._build_mistake(mistake, calls, values) for mistake in self._part.mistakes]
        return CaseGroup(list(map(ExpectedResult, indexes, values, strict=True)), mistakes)

    def build_smoke_test(self, hidden_cases: list[Case]) -> CaseGroup:
        """Return the public group of a part that has only `hidden_cases`.

        It has one call with synthetic arguments, and expects only the category of the result, or
        the exception that every case expects.
        """
        templates = [case for case in hidden_cases if not _is_exception_class(case.expected)]
        templates = (templates or hidden_cases)[:_MAX_TEMPLATE_CASES]
        # A fault in the reference gives a clearer error on a real case.
        self._compute_expected(templates[0], encode_case(self._part, templates[0]))
        for case, seed in itertools.product(templates, range(_SYNTHESIS_ATTEMPTS)):
            rng = np.random.default_rng(seed)
            arguments, keywords = synthesize_value((case.arguments, case.keywords), rng)
            call = encode_case(self._part, Case(*arguments, **keywords))
            result = self._run_reference(call)
            if not result.error:
                expected: Any = AnyOfCategory(get_category(self._extract_value(result)))
            elif getattr(case.expected, "__name__", None) in result.error.exception_types:
                expected = RaisedException((case.expected.__name__,))
            else:
                continue
            index = self._recorder.record_call(self._part, self._function, call, "public")
            return CaseGroup([ExpectedResult(index, encode_result(expected))])
        raise self._make_error(
            "it has only hidden cases, and the reference fails on synthetic arguments of the same "
            f"shape ({result.error and result.error.message}). Add a public case, so that students "
            "can run their code."
        )

    def build_advice_case(self, case: Case) -> ExpectedResult:
        call = encode_case(self._part, case)
        value = self._compute_expected(case, call)
        index = self._recorder.record_call(self._part, self._function, call, "advice")
        return ExpectedResult(index, value)

    def compute_reference_value(self, case: Case) -> Any:
        """Return the graded value of the reference's result, whatever `case` expects."""
        return self._extract_value(self._run_reference(encode_case(self._part, case)))

    def _compute_expected(self, case: Case, call: Call) -> bytes:
        result = self._run_reference(call)
        expected = self._extract_value(result) if case.expected is FROM_REFERENCE else case.expected
        if _is_exception_class(expected):
            return encode_result(RaisedException((expected.__name__,)))
        if result.error:
            raise make_input_error(
                result.error,
                f". If a case of part {self._part.id!r} should raise this, write "
                "Case(...).expecting(EXCEPTION_CLASS).",
            )
        encoded = encode_result(expected)
        self._require_comparable(decode(encoded), result)
        return encoded

    def _require_comparable(self, expected: Any, result: CallResult) -> None:
        if isinstance(expected, OpaqueValue) and expected == ABSENT:
            outputs = ", ".join(split_outputs(decode(result.value or b"")))
            raise self._make_error(
                f"the reference has no output {self._part.output}. It has: {outputs}."
            )
        if opaque := _find_opaque_value(expected):
            raise self._make_error(
                f"the reference returns {opaque.description}. Only plain values of up to "
                f"{MAX_ENCODED_BYTES // 10**6} MB can be compared. Select one result with output=, "
                "or grade a helper that returns such values."
            )
        if isinstance(expected, Drawing) and expected.unsupported:
            raise self._make_error(
                f"the reference draws {'; and '.join(expected.unsupported)}, which cannot be "
                "judged by content. Leave that out of the reference, or grade the numbers behind "
                "it, or mark the plot by hand. See docs/plots.md."
            )
        if isinstance(expected, Drawing) and (expected.is_empty or expected.too_large):
            amount = "too much" if expected.too_large else "nothing that is fit"
            raise self._make_error(f"the reference draws {amount} to be compared.")
        check = self._part_key.check
        if check and check.name in _LABEL_CHECKS and not get_labels(expected):
            raise self._make_error(
                f"{check.name} compares one label for each item, but the reference returns "
                f"{describe_value(expected)}. Select the labels with output=."
            )
        if check and check.name == "up_to_sign":
            self._require_axis(expected, int(check.parameter))

    def _require_axis(self, expected: Any, axis: int) -> None:
        arrays = map(to_numeric_array, (expected, *split_outputs(expected).values()))
        max_ndim = max((array.ndim for array in arrays if array is not None), default=0)
        if max_ndim > 1 and not -max_ndim <= axis < max_ndim:
            raise self._make_error(
                f"the reference returns {describe_value(expected)}, which has no axis {axis}. For "
                "up_to_sign, axis is 0 if the vectors are columns, and 1 if they are rows."
            )

    def _require_observable_effect(self, calls: list[Call], values: list[bytes]) -> None:
        # A helper may only assert. Verification then shows that trivial solutions fail it.
        is_verified = self._function.is_helper and self._part_key.target_definitions
        if set(values) == {encode_result(None)} and not is_verified:
            raise self._make_error(
                "the reference returns None in every case. Return its result, or give the Part "
                "changes=[...] for an update in place, or draws=True for a plot."
            )
        for name in self._part.changes:
            index = self._function.mutated_parameters.index(name)
            if all(
                (result := self._run_reference(call)).error
                or result.final_arguments[index] == call.bind_arguments(self._function)[name]
                for call in calls
            ):
                raise self._make_error(
                    f"changes lists {name!r}, but the reference leaves {name} as it was in every "
                    "case."
                )

    def _build_mistake(
        self, mistake: MistakeSpec, calls: list[Call], expected_values: list[bytes]
    ) -> KnownMistake:
        cases = list(zip(calls, expected_values, strict=True))
        rows = [self._run_mistake(mistake, call, expected) for call, expected in cases]
        # A single correct result, such as the expected exception, applies to every variant.
        variant_count = max(map(len, rows))
        rows = [
            row * variant_count if row == [expected] else row
            for row, expected in zip(rows, expected_values, strict=True)
        ]
        variants = [list(variant) for variant in itertools.zip_longest(*rows)]
        if not variants or not all(map(any, variants)):
            error = self._recorder.run(mistake.function, self._function, calls[0]).error
            cause = f" ({error.message})" if error else ""
            problem = "holds" if mistake.is_condition and not error else "has a finite result"
            raise self._make_error(
                f"mistake {mistake.id!r} {problem} in no case{cause}, so it would match any wrong "
                "answer. Fix it, or add a case for it."
            )
        return KnownMistake(mistake.id, mistake.hint, variants)

    def _run_mistake(
        self, mistake: MistakeSpec, call: Call, encoded_expected: bytes
    ) -> list[bytes | None]:
        """Return the result of each variant of `mistake` on `call`. None matches any wrong one."""

        def collect_variants(*arguments: Any, **keywords: Any) -> list[Any]:
            value = mistake.function(*arguments, **keywords)
            return list(value) if inspect.isgenerator(value) else [value]

        draws_plot = self._function.draws_plot and not mistake.is_condition
        function = replace(self._function, draws_plot=draws_plot)
        result = self._recorder.run(collect_variants, function, call)
        expected = decode(encoded_expected)
        if error := result.error:
            raised_types = error.exception_types
            if isinstance(expected, RaisedException) and expected.class_names[0] in raised_types:
                return [encoded_expected]
            if _MISTAKE_EXCEPTIONS.isdisjoint(raised_types):
                raise make_input_error(error)
            return []
        if draws_plot:
            return [result.value]
        values = decode(result.value or b"")
        if mistake.is_condition:
            return [encoded_expected if is_met else None for is_met in values]
        return [self._encode_variant(value, result, expected) for value in values]

    def _encode_variant(self, value: Any, result: CallResult, expected: Any) -> bytes | None:
        # A mistake may return all of the function's outputs, or only this part's.
        if isinstance(value, tuple | dict) and not isinstance(expected, tuple | list | dict):
            value = select_output(value, self._part_key.output)
        if value is None or self._part_key.checks_return_value:
            part_key = replace(self._part_key, output=None)
            value = extract_actual_value(result, value, self._function, part_key)
        if has_non_finite_values(value) and not has_non_finite_values(expected):
            return None
        return encode_result(value)

    def _run_reference(self, call: Call) -> CallResult:
        return self._recorder.run_reference(self._part, self._function, call)

    def _extract_value(self, result: CallResult) -> Any:
        value = decode(result.value or b"")
        return extract_actual_value(result, value, self._function, self._part_key)

    def _make_error(self, message: str) -> InputError:
        return InputError(f"Part {self._part.id!r}: {message}")


def has_non_finite_values(value: Any) -> bool:
    """Return whether `value` is numeric and contains nan or inf."""
    array = to_numeric_array(value)
    return array is not None and array.dtype != object and not np.isfinite(array).all()


def _is_exception_class(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, BaseException)


def _find_opaque_value(value: Any) -> OpaqueValue | None:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    elif isinstance(value, np.ndarray) and value.dtype == object:
        value = value.ravel().tolist()
    if isinstance(value, list | tuple | set | frozenset):
        items = (item for item in value if type(item) not in (int, float, str))
        return next(filter(None, map(_find_opaque_value, items)), None)
    return value if isinstance(value, OpaqueValue) else None
