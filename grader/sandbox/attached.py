"""Running student code in a process that shares the terminal, for debugging and walkthroughs.

Nothing is confined, limited or scored here, and files keep their real paths.
"""

import gc
import os
import signal
import sys
import traceback
from pathlib import Path

from msgspec import Struct

from grader.model.answer_key import CallBatch
from grader.runtime.protocol import AssignmentSpec, Channel, SubmissionSetup
from grader.sandbox.interpreter import PythonProcess
lazy from grader.runtime.calls import decode_arguments
lazy from grader.runtime.errors import find_root_cause
lazy from grader.runtime.loader import SubmissionLoader


class AttachedRun(Struct, frozen=True):
    assignment: AssignmentSpec
    setup: SubmissionSetup
    submission_directory: str
    provided_directory: str
    call_batches: list[CallBatch] = []
    script: list[str] = []  # the name of a provided module, then its arguments


def run_attached(run: AttachedRun, environment: dict[str, str], stdout: int | None = None) -> int:
    """Execute `run` with `environment` added to this process's, and return the exit code."""
    with PythonProcess(_execute_run, env=os.environ | environment, stdout=stdout) as process:
        previous_handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the debugger's
        try:
            process.channel.send(run)
            return process.wait()
        finally:
            signal.signal(signal.SIGINT, previous_handler)


def _execute_run(channel: Channel) -> None:
    run: AttachedRun = channel.receive_message(AttachedRun)
    channel.close()
    loader = SubmissionLoader(
        run.assignment, run.setup, run.submission_directory, run.provided_directory
    )
    gc.enable()
    if run.script:
        sys.argv = run.script
        try:
            loader.provided.run_as_script(run.script[0])
        except Exception as error:
            sys.exit(_format_traceback(error))
    if run.setup.code.test_suite:
        _run_tests(run, loader)
        return
    for batch in run.call_batches:
        function_name, printed_traces = loader.functions[batch.function].name, set()
        for case_number, call in enumerate(batch.calls, 1):
            print(f"-- {function_name}, case {case_number} of {len(batch.calls)}", flush=True)
            arguments, keywords = decode_arguments(call)
            try:
                loader.load_function(batch.function)(*arguments, **keywords)
            except KeyboardInterrupt as error:
                print(_format_traceback(error), file=sys.stderr)
                break
            except (Exception, SystemExit) as error:
                if type(error).__name__ == "BdbQuit":
                    return
                trace = _format_traceback(error)
                print("(the same error)" if trace in printed_traces else trace, file=sys.stderr)
                printed_traces.add(trace)


def _run_tests(run: AttachedRun, loader: SubmissionLoader) -> None:
    os.chdir(run.submission_directory)
    loader.run_notebooks(lambda _: None)
    for batch in run.call_batches:
        for (test_id,), _ in map(decode_arguments, batch.calls):
            print(f"-- {test_id}", flush=True)
            outcome = loader.load_function(batch.function)(test_id, is_rerun=False)
            print(outcome.stdout, end="")
            if error := outcome.error:
                if "BdbQuit" in error.exception_types:
                    return
                lines = (f"{location}: {location.source}" for location in error.traceback)
                print(*lines, error.message, sep="\n", file=sys.stderr)


def _format_traceback(error: BaseException) -> str:
    """Format the traceback of `error` without the frames of the grader and of importlib."""
    error = find_root_cause(error)
    hidden_prefixes = str(Path(__file__).parents[1]), "<frozen importlib"
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith(hidden_prefixes)
    ]
    return "".join(traceback.format_list(frames) + traceback.format_exception_only(error)).rstrip()
