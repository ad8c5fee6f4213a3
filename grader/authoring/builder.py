"""The builder process, which runs the author's code in the environment of student code."""

import gc
import os
import subprocess
import sys
import warnings
from pathlib import Path
lazy import traceback

from msgspec.structs import replace
lazy import numpy as np

from grader.model.answer_key import AnswerKey
from grader.model.workspace import Workspace
from grader.runtime.protocol import Channel
from grader.sandbox.interpreter import FIXED_ENVIRONMENT, PythonProcess
from grader.util.errors import InputError
lazy from grader.authoring.generated_files import strip_hidden_data
lazy from grader.authoring.keygen import generate_key
lazy from grader.authoring.testing.verify import calibrate_assertions

_STDERR_DESCRIPTOR = 2


def build_key(
    workspace: Workspace, solution_files: dict[str, bytes], hidden_seed: str | None
) -> AnswerKey:
    """Build the key in a new process. It has hidden cases only if `hidden_seed` is given."""
    with PythonProcess(
        serve_build_request,
        env=os.environ | FIXED_ENVIRONMENT,
        cwd=workspace.root,
        stdin=subprocess.DEVNULL,
        stdout=_STDERR_DESCRIPTOR,  # the author's prints must not corrupt `submit --json`
    ) as process:
        process.channel.send((solution_files, hidden_seed))
        try:
            reply: AnswerKey | str = process.channel.receive_message(AnswerKey | str)
        except EOFError:
            raise InputError(
                f"Python exited with status {process.wait()} while running solutions/."
            ) from None
    if isinstance(reply, str):
        raise InputError(reply)
    if not reply.test_suites:
        return reply
    key = calibrate_assertions(workspace, reply, solution_files)
    return key if hidden_seed else replace(strip_hidden_data(key), solutions=key.solutions)


def serve_build_request(channel: Channel) -> None:
    """Build the key of the workspace in the current directory, and send it or an error message."""
    gc.enable()
    np.seterr(all="ignore")
    warnings.simplefilter("ignore")
    sys.dont_write_bytecode, sys.stdout = True, sys.stderr
    root = Path.cwd()
    solution_files, hidden_seed = channel.receive_message(tuple[dict[str, bytes], str | None])
    try:
        channel.send(generate_key(Workspace.load(root), solution_files, hidden_seed))
    except InputError as error:
        channel.send(str(error))
    except KeyboardInterrupt:
        pass  # the parent reports it
    except (Exception, SystemExit) as error:
        channel.send(_describe_exception(error, root))


def _describe_exception(error: BaseException, root: Path) -> str:
    message = f"{_locate_exception(error, root)}: {type(error).__name__}: {error}"
    if isinstance(error, ModuleNotFoundError) and error.name:
        path = f"{error.name.replace('.', '/')}.py"
        if (root / "assignment" / path).exists():
            return f"{message}. List {path} under provided in config.yaml."
    return message


def _locate_exception(error: BaseException, root: Path) -> str:
    """Return the innermost line of the author's files in the traceback of `error`."""
    frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        frames.append((error.filename or "", error.lineno))
    for filename, line_number in reversed(frames):
        path = Path(filename)
        if path.is_relative_to(root / "solutions") or path.is_relative_to(root / "assignment"):
            return f"{path.relative_to(root).as_posix()}, line {line_number}"
    return "solutions/cases.py"
