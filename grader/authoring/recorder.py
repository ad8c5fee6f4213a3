"""Running the reference as student code is run, and recording the calls for the key."""

import inspect
from collections.abc import Callable, Iterable
from contextlib import chdir
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import numpy as np
from msgspec.structs import replace

from grader.authoring.parts import Case, CaseGenerator, Part
from grader.model.answer_key import (
    MIN_RESULT_BYTES,
    Call,
    CallBatch,
    FunctionSpec,
    Visibility,
    get_batch_name,
)
from grader.model.results import CallResult, ExecutionError
from grader.runtime.calls import run_call
from grader.runtime.seeds import seed_random_generators
from grader.runtime.sources import SourceRegistry
from grader.util.errors import InputError
from grader.util.hashing import compute_digest
from grader.values.codec import MAX_ENCODED_BYTES, EncodingError, encode

_RESULT_SIZE_FACTOR = 24  # an array of booleans may be returned as a list of NumPy scalars
# Differs from the seed in grading, so that a result that depends on it fails verification.
_REFERENCE_SEED = 1


def generate_cases(generators: Iterable[CaseGenerator], seed: str) -> list[Case]:
    """Run each generator, seeded by `seed` and its name, so that parts can share its calls."""
    cases: list[Case] = []
    for generator in generators:
        generator_seed = int(compute_digest(seed, generator.__name__), 16)
        seed_random_generators(generator_seed % 2**32)  # in case it uses np.random or random
        generated = generator(np.random.default_rng(generator_seed))
        cases += [generated] if isinstance(generated, Case) else generated or []
    return cases


def encode_case(part: Part, case: Case) -> Call:
    """Encode `case` with the reference's defaults filled in, so that a student's have no effect."""
    if not isinstance(case, Case):
        raise InputError(f"Part {part.id!r}: expected a Case(...), got {type(case).__name__}.")
    signature = inspect.signature(part.function)
    try:
        bound = signature.bind(*case.arguments, **case.keywords)
        for name, parameter in signature.parameters.items():
            if parameter.default is not parameter.empty and _is_encodable(parameter.default):
                bound.arguments.setdefault(name, parameter.default)
        keywords = tuple((name, encode(value)) for name, value in bound.kwargs.items())
        return Call(tuple(map(encode, bound.args)), keywords, MAX_ENCODED_BYTES)
    except EncodingError as error:
        raise InputError(
            f"Part {part.id!r}: a case has an argument that cannot be passed ({error}). Arguments "
            f"are plain values of up to {MAX_ENCODED_BYTES // 10**6} MB. Create anything else in a "
            "helper."
        ) from None
    except TypeError as error:
        raise InputError(
            f"Part {part.id!r}: a case does not match the function's signature: {error}"
        ) from None


def make_input_error(error: ExecutionError, advice: str = "") -> InputError:
    """Return an InputError that reports an `error` in the author's code, followed by `advice`."""
    return InputError(f"{error.location or 'solutions/cases.py'}: {error.message}{advice}")


def _is_encodable(value: Any) -> bool:
    try:
        encode(value)
    except EncodingError:
        return False
    return True


class CallRecorder:
    """Runs the author's functions in `working_directory`, and collects the key's call batches."""

    def __init__(self, sources: SourceRegistry, working_directory: Path) -> None:
        self._sources, self._working_directory = sources, working_directory
        self._call_indexes: dict[str, dict[Call, int]] = {}  # by batch name
        self._reference_results: dict[tuple[str, Call], CallResult] = {}

    @property
    def call_batches(self) -> dict[str, CallBatch]:
        return {
            name: CallBatch(name.rpartition("/")[0], list(calls))
            for name, calls in self._call_indexes.items()
        }

    def create_checkpoint(self) -> dict[str, int]:
        """Return the number of calls in each batch."""
        return {name: len(indexes) for name, indexes in self._call_indexes.items()}

    def restore_checkpoint(self, call_counts: dict[str, int]) -> None:
        """Remove the calls that were recorded since `call_counts` was created."""
        self._call_indexes = {
            name: dict(islice(self._call_indexes[name].items(), call_count))
            for name, call_count in call_counts.items()
        }

    def run(self, target: Callable[..., Any], function: FunctionSpec, call: Call) -> CallResult:
        seed_random_generators(_REFERENCE_SEED)
        with chdir(self._working_directory):
            return run_call(target, function, call, self._sources)

    def run_reference(self, part: Part, function: FunctionSpec, call: Call) -> CallResult:
        """Return the reference's result for `call`, which parts with one function share."""
        if (function.id, call) not in self._reference_results:
            self._reference_results[function.id, call] = self.run(part.function, function, call)
        return self._reference_results[function.id, call]

    def record_call(
        self,
        part: Part,
        function: FunctionSpec,
        call: Call,
        purpose: Visibility | Literal["advice"],
    ) -> int:
        """Add `call` to the batch for `purpose` unless it is there, and return its index."""
        size = _RESULT_SIZE_FACTOR * len(self.run_reference(part, function, call).value or b"")
        # Student code can see the limit, so a power of two hides the expected value's exact size.
        limit = min(MAX_ENCODED_BYTES, max(MIN_RESULT_BYTES, 1 << size.bit_length()))
        indexes = self._call_indexes.setdefault(get_batch_name(function.id, purpose), {})
        return indexes.setdefault(replace(call, max_result_bytes=limit), len(indexes))
