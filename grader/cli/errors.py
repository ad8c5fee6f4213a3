"""The message and the exit status for an exception that ends a command."""

import re
import sys
from pathlib import Path
lazy import shlex
lazy import traceback

from grader.util.errors import AmbiguousInputError, InputError, InternalError


def describe_error(error: BaseException) -> tuple[str, int]:
    """Return the message and exit status for `error`. Status 1 is reserved for lost points."""
    match error:
        case AmbiguousInputError():
            lines = [str(error), "Nothing was changed."]
            for reading, arguments in error.choices.items():
                command = " ".join(map(_quote_argument, [*sys.argv[1:], *arguments]))
                lines += [f"{reading}, run:", f"  python -m grader {command}"]
            return "\n".join(lines), 2
        case InputError():
            return str(error), 2
        case OSError():
            return f"{error.filename}: {error.strerror}" if error.filename else str(error), 2
        case KeyboardInterrupt():
            return "interrupted", 130
        case MemoryError():
            return "the grader ran out of memory, so this is no grade.", 3
        case InternalError():
            cause = str(error)
        case _:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            cause = f"{error!r} in {Path(frame.filename).name}, line {frame.lineno}"
    return f"the grader itself failed, so this is no grade: {cause}", 3


def _quote_argument(argument: str) -> str:
    """Prefer double quotes, which the shells of Windows accept too."""
    if re.fullmatch(r"[\w./:=+-]+", argument):
        return argument
    return shlex.quote(argument) if re.search(r'["$`!]|\\(\\|$)', argument) else f'"{argument}"'
