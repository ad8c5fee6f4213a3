"""Converting an exception to an `ExecutionError`."""

import inspect
import re
import traceback
from types import FrameType, ModuleType

from msgspec.structs import replace

from grader.model.results import ErrorKind, ExecutionError
from grader.runtime.binding import SignatureMismatchError
from grader.runtime.importer import ROOT_PACKAGE
from grader.runtime.restrictions import explain_restriction
from grader.runtime.sources import SourceRegistry
from grader.util.text import truncate_text
from grader.values.display import describe_value

# A global in a student's module: the error that left each name undefined, or any name under *.
BINDING_ERRORS = "__binding_errors__"

_PYTHON_2_SYNTAX = re.compile(
    r"^(print|exec)\s+[^\s(=]|<>|`.+`|lambda\s*\(|^except [\w.]+\s*,|^raise \w+\s*,"
)
_PYTHON_2_NAMES = ("xrange", "raw_input", "unicode", "long")
_MESSAGES_BY_TYPE = {
    "SystemExit": "Your code calls sys.exit(). Return a result instead.",
    "EOFError": "Your code waits for input(), but nobody types while it is graded.",
    "MemoryError": "Your code ran out of memory. Is an array far larger than you meant?",
    "BdbQuit": "Your code starts a debugger, which works only with submit --debug.",
}
_MAX_TYPE_COUNT = 20
_MAX_VARIABLE_COUNT = 6


class MissingDefinitionError(ImportError):
    """No file holds the definition whose name is the argument."""


class UnimplementedError(NotImplementedError):
    """The variable whose name is the argument still holds the stub's placeholder."""


def find_root_cause(error: BaseException) -> BaseException:
    """Return the error of the skipped statement that caused the NameError `error`, or `error`."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    if type(error) is not NameError or not frames:
        return error
    causes: dict[str | None, BaseException] = frames[-1].f_globals.get(BINDING_ERRORS, {})
    return causes.get(error.name, causes.get("*", error))


def find_missing_package(error: BaseException) -> str:
    """Return the top-level package whose absence caused `error`, or an empty string."""
    cause = error if isinstance(error, ModuleNotFoundError) else error.__cause__
    name = cause.name or "" if isinstance(cause, ModuleNotFoundError) else ""
    return truncate_text(name) if name.isidentifier() else ""


def describe_exception(error: BaseException, sources: SourceRegistry) -> ExecutionError:
    """Classify `error`, and locate it in the student's `sources`."""
    if (cause := find_root_cause(error)) is error:
        return _describe_root_cause(error, sources)
    # The call did not raise `cause`, so it cannot pass a case that expects an exception.
    return replace(_describe_root_cause(cause, sources), exception_types=())


def _describe_root_cause(error: BaseException, sources: SourceRegistry) -> ExecutionError:
    stack = list(traceback.walk_tb(error.__traceback__))
    locations = sources.get_stack_trace(stack)
    frame = next((frame for frame, _ in reversed(stack) if sources.contains_frame(frame)), None)
    undefined_name = truncate_text(error.name or "") if isinstance(error, NameError) else ""
    if isinstance(error, MissingDefinitionError | UnimplementedError):
        kind: ErrorKind = "missing" if isinstance(error, MissingDefinitionError) else "unwritten"
        symbol = truncate_text(str(error))
        return ExecutionError(kind, f"{error} is not defined.", locations, symbol=symbol)
    if isinstance(error, SyntaxError) and error.filename in sources.by_filename:
        return _describe_syntax_error(error, sources)
    if isinstance(error, SignatureMismatchError):
        code = getattr(inspect.unwrap(error.function), "__code__", None)
        if code and code.co_filename in sources.by_filename:
            locations = (sources.get_location(code.co_filename, code.co_firstlineno),)
        return ExecutionError("signature", truncate_text(str(error)), locations, symbol=error.name)

    line = locations[-1].source if locations else ""
    message = explain_restriction(error, sources.directory) or _format_message(error)
    message = truncate_text(sources.relativize_paths(message).replace(f"{ROOT_PACKAGE}.", ""))
    if undefined_name in _PYTHON_2_NAMES or re.match(r"print\s*>>", line):
        return ExecutionError("python2", message, locations)
    if isinstance(error, NotImplementedError) and line.startswith("raise NotImplementedError"):
        symbol = truncate_text(frame.f_code.co_name if frame else "")
        return ExecutionError("unwritten", message, locations, symbol=symbol)
    types = tuple(truncate_text(cls.__name__) for cls in type(error).__mro__[:_MAX_TYPE_COUNT])
    variables = _describe_variables(frame, line) if frame and not undefined_name else ""
    package = find_missing_package(error)
    return ExecutionError("raised", message, locations, types, undefined_name, variables, package)


def _format_message(error: BaseException) -> str:
    for cls in type(error).__mro__:
        if cls.__name__ in _MESSAGES_BY_TYPE:
            return _MESSAGES_BY_TYPE[cls.__name__]
    try:
        message = f"{type(error).__name__}: {error}".removesuffix(": ")
    except Exception:  # a student's __str__ may raise
        return type(error).__name__
    if "null bytes" in message:
        return "A file of yours is not plain text. Save it as UTF-8."
    return message


def _describe_syntax_error(error: SyntaxError, sources: SourceRegistry) -> ExecutionError:
    location = sources.get_location(error.filename or "", error.lineno)
    code = re.sub(r"#.*|'.*'|\".*\"", "0", location.source)  # without comments and strings
    is_python_2 = _PYTHON_2_SYNTAX.search(code) or "Missing parentheses in call" in error.msg
    message = truncate_text(f"{type(error).__name__}: {error.msg}")
    return ExecutionError("python2" if is_python_2 else "syntax", message, (location,))


def _describe_variables(frame: FrameType, line: str) -> str:
    """Return the types and shapes of the local variables of `frame` that occur in `line`."""
    variables = frame.f_locals if frame.f_locals is not frame.f_globals else {}
    names = [
        name
        for name in dict.fromkeys(re.findall(r"(?<![\w.])\w+", line))
        if name in variables
        and not (callable(variables[name]) or isinstance(variables[name], ModuleType))
    ]
    descriptions = (
        f"{name} is {describe_value(variables[name])}"
        for name in names[:_MAX_VARIABLE_COUNT]
        if name != "self"
    )
    return truncate_text("; ".join(descriptions))
