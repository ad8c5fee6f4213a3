"""Recording what one test does: its observations, partial scores, error and output."""

import io
import os
import traceback
from collections.abc import Callable
from contextlib import ExitStack, redirect_stderr, redirect_stdout

import msgspec
from msgspec.structs import replace

from grader.model.results import MAX_TEXT_LENGTH, CallResult
from grader.model.tests import PartialScore, TestOutcome
from grader.runtime.errors import describe_exception
from grader.runtime.sources import SourceRegistry
from grader.util.text import truncate_text
from grader.values.codec import encode
lazy from grader.assertions.recording import count_observations, get_observations, start_recording

_MAX_SCORE_COUNT = 1000

_scores: list[PartialScore] = []


class _BoundedOutput(io.StringIO):
    def write(self, text: str) -> int:
        super().write(text[: MAX_TEXT_LENGTH - self.tell()])
        return len(text)

    def close(self) -> None:
        pass


def set_score(score: float, out_of: float = 1) -> None:
    """Give the running test the fraction `score / out_of` of its points, from none to all.

    The last call counts, even if the test then fails.

    Example:
        def test_accuracy():
            set_score(count_correct(predict(features)), out_of=len(features))
    """
    fraction = min(1.0, max(0.0, float(score / out_of))) if out_of else 1.0
    del _scores[_MAX_SCORE_COUNT - 1 :]
    _scores.append(PartialScore(fraction, count_observations()))


def encode_outcome(outcome: TestOutcome) -> CallResult:
    """Return `outcome` as the result of a call, which keeps its error where the sandbox looks."""
    return CallResult(encode(msgspec.msgpack.encode(replace(outcome, error=None))), outcome.error)


def encode_partial_outcome() -> CallResult:
    """Return what the running test has recorded so far."""
    return encode_outcome(TestOutcome(get_observations(), scores=tuple(_scores)))


def record_test(
    body: Callable[[], object], sources: SourceRegistry, captures_output: bool = True
) -> TestOutcome:
    """Call `body`, and return its outcome. `sources` are the student's files."""
    start_recording()
    _scores.clear()
    output, error, error_line = _BoundedOutput(), None, None
    try:
        with ExitStack() as stack:
            if captures_output:
                stack.enter_context(redirect_stdout(output))
                stack.enter_context(redirect_stderr(output))
            body()
    except BaseException as exception:
        error = describe_exception(exception, sources)
        error_line = _find_test_line(exception, sources)
    stdout = truncate_text(sources.relativize_paths(output.getvalue()))
    return TestOutcome(get_observations(), error, error_line, tuple(_scores), stdout)


def _find_test_line(error: BaseException, sources: SourceRegistry) -> tuple[str, int] | None:
    """Return the innermost line of a test file or test cell in the traceback of `error`."""
    prefix = os.path.join(sources.directory, "")
    for frame, line_number in reversed(list(traceback.walk_tb(error.__traceback__))):
        path = frame.f_code.co_filename.removeprefix(prefix)
        if not (sources.contains_frame(frame) or os.path.isabs(path) or path.startswith("<")):
            return truncate_text(path.replace(os.sep, "/")), line_number or 0
    return None
