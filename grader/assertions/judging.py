"""The grader's half: decide a test's split assertions from the child's untrusted observations."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

import msgspec

from grader.assertions.budget import MAX_COST, Budget, UnsupportedOperandError
from grader.assertions.differences import Difference, describe_failure
from grader.assertions.interpreter import Interpreter, ignore_warnings, parse_expression
from grader.assertions.operands import decode_operands
from grader.assertions.recording import MAX_OBSERVATION_BYTES, MAX_OBSERVATION_COUNT, Observation
from grader.model.assertions import Assertion
from grader.util.errors import InternalError
from grader.util.text import to_single_line, truncate_text

# The reference may use this fraction of each limit, so that a larger correct answer fits.
_REFERENCE_FRACTION = 0.25
_decode_observations = msgspec.msgpack.Decoder(
    Annotated[list[Observation], msgspec.Meta(max_length=2 * MAX_OBSERVATION_COUNT)]
).decode


@dataclass(frozen=True)
class AssertionFailure:
    """A split assertion that failed or was not reached.

    Attributes:
        assertion_id: "" if the observations are malformed.
        index: That of the observation, or their count if a required one is missing.
        expected: The formatted value or condition, or "" if it is unknown. Likewise `actual`.
        message: The author's.
        path: The subscripts from the compared values to `expected` and `actual`, such as "[2]".
    """

    assertion_id: str
    index: int
    expected: str = ""
    actual: str = ""
    message: str = ""
    path: str = ""


def find_failure(
    observations: bytes, assertions: Mapping[str, Assertion], required: Sequence[str]
) -> AssertionFailure | None:
    """Return the first failure in `observations`, or else the first `required` id they lack."""
    if (decoded := _read_observations(observations, assertions)) is None:
        return AssertionFailure("", 0)
    with ignore_warnings():
        for index, (observation, is_passed) in enumerate(_judge_all(decoded, assertions)):
            if not is_passed:
                return _create_failure(index, observation, assertions[observation.assertion_id])
    observed_ids = {observation.assertion_id for observation in decoded}
    missing_id = next((id for id in required if id not in observed_ids), None)
    return None if missing_id is None else AssertionFailure(missing_id, len(decoded))


def compute_fitness(
    observations: bytes, assertions: Mapping[str, Assertion], required: Sequence[str]
) -> float:
    """Return the fraction of the observed and `required` assertions that pass, from 0 to 1.

    It counts those after the first failure too, so a partial repair raises it.
    """
    if (decoded := _read_observations(observations, assertions)) is None:
        return 0
    total_count = len(decoded) + len(set(required) - {item.assertion_id for item in decoded})
    with ignore_warnings():
        passed_count = sum(is_passed for _, is_passed in _judge_all(decoded, assertions))
    return passed_count / total_count if total_count else 0


def find_opaque_ids(observations: bytes, assertions: Mapping[str, Assertion]) -> set[str]:
    """Return the assertions that must run whole, given the `observations` of the reference."""
    decoded = _read_observations(observations, assertions) or []
    opaque_ids, costs = set(), dict.fromkeys((item.assertion_id for item in decoded), 0.0)
    budget = Budget()
    with ignore_warnings():
        for observation in decoded:
            assertion_id, before = observation.assertion_id, budget.remaining
            try:
                with suppress(AssertionError):
                    _evaluate_observation(observation, assertions[assertion_id], budget)
            except InternalError:
                raise
            except Exception:  # such as from a list of arrays, which only identity can compare
                opaque_ids.add(assertion_id)
            if not observation.is_exact:
                opaque_ids.add(assertion_id)
            costs[assertion_id] += max(
                (before - budget.remaining) / MAX_COST,
                len(observation.operands) / MAX_OBSERVATION_BYTES,
                1 / MAX_OBSERVATION_COUNT,
            )
            if budget.remaining < 0:
                break
    total_cost = sum(costs.values())
    for assertion_id in sorted(costs, key=costs.__getitem__, reverse=True):
        if total_cost > _REFERENCE_FRACTION:
            opaque_ids.add(assertion_id)
            total_cost -= costs[assertion_id]
    return opaque_ids


def _read_observations(
    content: bytes, assertions: Mapping[str, Assertion]
) -> list[Observation] | None:
    """Return the observations in `content`, or None if it is malformed."""
    if len(content) > 2 * MAX_OBSERVATION_BYTES:
        return None
    try:
        decoded: list[Observation] = _decode_observations(content) if content else []
    except ValueError, RecursionError:
        return None
    is_known = all(
        item.assertion_id in assertions and not assertions[item.assertion_id].whole_reason
        for item in decoded
    )
    return decoded if is_known else None


def _judge_all(
    observations: list[Observation], assertions: Mapping[str, Assertion]
) -> Iterator[tuple[Observation, bool]]:
    budget = Budget()
    for observation in observations:
        try:
            assertion = assertions[observation.assertion_id]
            is_passed = _evaluate_observation(observation, assertion, budget)
        except InternalError:
            raise
        except Exception:  # it would have failed the original too
            is_passed = False
        yield observation, is_passed


def _create_interpreter(observation: Observation, budget: Budget) -> Interpreter:
    if not observation.operands:
        raise UnsupportedOperandError("a value that is too large to compare")
    budget.charge(20 + len(observation.operands) / 16)
    return Interpreter(decode_operands(observation.operands, budget), budget)


def _evaluate_observation(observation: Observation, assertion: Assertion, budget: Budget) -> bool:
    interpreter = _create_interpreter(observation, budget)
    return bool(interpreter.evaluate(parse_expression(assertion.expression)))


def _create_failure(index: int, observation: Observation, assertion: Assertion) -> AssertionFailure:
    difference = Difference()
    try:
        interpreter = _create_interpreter(observation, Budget())
        difference = describe_failure(parse_expression(assertion.expression), interpreter)
    except UnsupportedOperandError as error:
        difference = Difference(actual=to_single_line(truncate_text(str(error), 200)))
    except InternalError:
        raise
    except Exception:  # malformed operands have no description
        pass

    def format_field(match: re.Match[str]) -> str:
        if not match[1]:
            return match[0][0]
        values = observation.message_values[int(match[1]) :] or ["..."]
        return to_single_line(truncate_text(values[0], 300))

    return AssertionFailure(
        observation.assertion_id,
        index,
        difference.expected,
        difference.actual,
        re.sub(r"\{\{|\}\}|\{(\d+)\}", format_field, assertion.message),
        difference.path,
    )
