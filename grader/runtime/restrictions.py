"""Recognize an exception that a rule of the sandbox caused, and state that rule."""

import errno
import os
from collections.abc import Iterator
lazy import socket

MAX_PROCESSES = 32
PROCESS_LIMIT_ERRNO = errno.EUSERS  # which no other call of a program is likely to return
_MAX_CHAIN_LENGTH = 20
_PROCESS_RULE = (
    f"Your code starts more than {MAX_PROCESSES} processes at once, and it is a rule of grading "
    "that it may not. Use fewer workers."
)
_NETWORK_RULE = (
    "Your code uses the network, and it is a rule of grading that code has no network. "
    "Read the assignment's data files instead."
)
_FILE_RULE = (
    "Your code uses {path}, and it is a rule of grading that code can use only its own directory "
    "and read the assignment's data. Use a relative path, or the tempfile module."
)


def explain_restriction(error: BaseException, directory: str) -> str | None:
    """Return the rule that `error` results from, for code whose own directory is `directory`.

    Libraries wrap such errors in their own, so the causes of `error` count too.
    """
    for cause in _walk_causes(error):
        if isinstance(cause, socket.gaierror) or cause.errno == errno.ENETDOWN:
            return _NETWORK_RULE
        if cause.errno == PROCESS_LIMIT_ERRNO:
            return _PROCESS_RULE
        # In a chroot, a file outside does not exist.
        is_missing = isinstance(cause, FileNotFoundError)
        if is_missing or isinstance(cause, PermissionError):
            own_directory = os.path.dirname(directory) if is_missing else directory
            for path in (cause.filename, cause.filename2):
                if isinstance(path, str | os.PathLike) and _is_outside(
                    path, directory, own_directory
                ):
                    return _FILE_RULE.format(path=os.fspath(path))
    return None


def _is_outside(path: str | os.PathLike[str], working_directory: str, root: str) -> bool:
    resolved_path = os.path.realpath(os.path.join(working_directory, path))
    return not f"{resolved_path}{os.sep}".startswith(root + os.sep)


def _walk_causes(error: BaseException | None) -> Iterator[OSError]:
    for _ in range(_MAX_CHAIN_LENGTH):
        if error is None:
            return
        if isinstance(error, OSError):
            yield error
        # A built-in exception that a handler raises is rather a bug in that handler.
        is_wrapper = isinstance(error, OSError) or type(error).__module__ != "builtins"
        error = error.__cause__ or (error.__context__ if is_wrapper else None)
