"""Dispatch the command line to the command's own module, which is imported only when used."""

import gc
import importlib
import io
import os
import sys

from grader.cli.arguments import build_parser
from grader.cli.errors import describe_error
from grader.util.text import escape_control_characters

_GC_THRESHOLD = 200_000  # imports allocate many objects, and they all stay in use


def run_command() -> int:
    """Run the command that `sys.argv` names, and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    parser = build_parser()
    options = parser.parse_args()
    if options.command is None:
        parser.print_help()
        return 2
    if options.command != "run":
        # The grader's own arrays are small, and idle BLAS threads spin while its workers start.
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
    gc.set_threshold(_GC_THRESHOLD)
    try:
        module = importlib.import_module(f"grader.cli.{options.command.replace('-', '_')}")
        status: int = module.main(options)
        sys.stdout.flush()
        gc.freeze()  # skips the collection at exit
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (Exception, KeyboardInterrupt) as error:
        message, status = describe_error(error)
        print(f"grader: {escape_control_characters(message)}", file=sys.stderr)
    return status
