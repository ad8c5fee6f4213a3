"""The request loop of a child, which runs once the process is confined."""

import errno
import gc
import io
import os
import sys
from typing import IO, Any, NoReturn

import numpy as np
from msgspec.structs import replace

from grader.model.answer_key import CallBatch
from grader.model.request import SubmissionCode
from grader.model.results import (
    MAX_TEXT_LENGTH,
    CallResult,
    ExecutionError,
    SourceLocation,
    TaskResult,
)
from grader.runtime.calls import run_call_batch
from grader.runtime.global_state import have_globals_changed
from grader.runtime.interrupts import install_stack_trace_handler
from grader.runtime.loader import SubmissionLoader
from grader.runtime.protocol import PROVIDED_DIRECTORY, AssignmentSpec, Channel, SubmissionSetup
from grader.runtime.sources import SourceRegistry
from grader.runtime.testing.data_files import copy_data_files
from grader.runtime.testing.outcome import encode_partial_outcome
from grader.runtime.timeouts import TimeoutTracer
from grader.util.files import detect_source_encoding
lazy from grader.plots.capture import recorder
lazy from grader.runtime.mutation.runner import MutantRunner
lazy from grader.runtime.mutation.target import MutationTarget


class _OutputCapture(io.RawIOBase):
    """Keeps the first MAX_TEXT_LENGTH bytes that are printed, and discards the rest."""

    _content = b""

    def writable(self) -> bool:
        return True

    def write(self, content: Any) -> int:
        self._content += content[: MAX_TEXT_LENGTH + 1 - len(self._content)]
        return len(content)

    def fileno(self) -> int:
        """Return the null device's descriptor, for `faulthandler` and for subprocesses."""
        return 1

    def close(self) -> None:
        pass

    def open_text_stream(self) -> IO[str]:
        """Return an unbuffered stream, so that the output survives a timeout."""
        return io.TextIOWrapper(self, "utf-8", "replace", write_through=True)  # type: ignore[type-var]

    def attach_output(self, result: TaskResult, sources: SourceRegistry) -> TaskResult:
        """Return `result` with the output that was captured since the last call."""
        content, self._content = self._content, b""
        if not content:
            return result
        text = sources.relativize_paths(content[:MAX_TEXT_LENGTH].decode("utf-8", "replace"))
        return replace(result, stdout=text, is_stdout_truncated=len(content) > MAX_TEXT_LENGTH)


def receive_submission(channel: Channel, assignment: AssignmentSpec) -> SubmissionLoader:
    """Receive a SubmissionSetup, write its files to the current directory, and return a loader."""
    setup: SubmissionSetup = channel.receive_message(SubmissionSetup)
    scratch_directory = os.getcwd()
    if setup.code.test_suite:
        copy_data_files()
    _write_submission_files(setup.code)
    if "matplotlib.pyplot" in sys.modules:
        if setup.allows_shortcuts:
            recorder.skip_saving_figures()
        else:
            recorder.disable_preallocated_figures()
    loader = SubmissionLoader(assignment, setup, scratch_directory)  # records the libraries' path
    # A worker process that is spawned inherits this path. Being last, it shadows no library.
    sys.path += [
        os.path.join(os.path.dirname(scratch_directory), PROVIDED_DIRECTORY),
        scratch_directory,
    ]
    return loader


def _write_submission_files(code: SubmissionCode) -> None:
    for path, content in (code.modules | code.data_files).items():
        try:
            if isinstance(content, str):
                content = content.encode(detect_source_encoding(content.encode()), "replace")
            if "/" in path:
                os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "xb") as file:
                file.write(content)
        except (OSError, ValueError, SyntaxError, LookupError) as error:
            # A full disk is an internal error. A bad path is harmless: the loader has the text.
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
                raise


def serve_requests(channel: Channel, loader: SubmissionLoader, resource_shortage: str) -> NoReturn:
    """Answer each CallBatch on `channel` with a TaskResult, until the child is killed."""
    output, call_results = _OutputCapture(), list[CallResult]()

    def send_result(result: TaskResult) -> None:
        channel.send(
            replace(
                output.attach_output(result, loader.sources), skip_events=loader.pop_skip_events()
            )
        )

    def send_stack_trace(traceback: tuple[SourceLocation, ...]) -> None:
        error = ExecutionError("timeout", "", traceback)
        recorded = (encode_partial_outcome(),) if loader.code.test_suite else ()
        send_result(TaskResult(recorded, fatal_error=error, completed_call_count=len(call_results)))

    tracer = TimeoutTracer(loader.sources, send_stack_trace)
    install_stack_trace_handler(loader.sources.directory, tracer.handle_signal)
    gc.enable()
    np.seterr(all="ignore")
    sys.stdin = io.StringIO()
    send_result(TaskResult(stdout=resource_shortage))
    loader.run_notebooks(channel.send)
    target = None
    while True:
        batch: CallBatch = channel.receive_message(CallBatch)
        sys.stdout = sys.stderr = output.open_text_stream()
        call_results.clear()
        if batch.search:
            target = target or MutationTarget(batch, batch.search, loader)
            runner = MutantRunner(target, batch.calls, batch.search)
            send_result(TaskResult(mutation_result=runner.run_batches()))
        else:
            result = run_call_batch(batch, loader, call_results)
            send_result(replace(result, has_changed_globals=have_globals_changed()))
