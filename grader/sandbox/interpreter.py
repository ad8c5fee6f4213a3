"""Running a function in a new Python interpreter, which inherits no memory from this process."""

import os
import socket
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType
from typing import Any

from grader.runtime.protocol import Channel, open_inherited_channel

# So that `n_jobs=-1` takes the same time and memory on every grading machine.
_CPU_COUNT = "2"
FIXED_ENVIRONMENT = {
    "MALLOC_ARENA_MAX": "1",
    "MATPLOTLIBRC": os.devnull,
    "MKL_NUM_THREADS": "1",
    "MPLBACKEND": "agg",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "POLARS_MAX_THREADS": _CPU_COUNT,
    "PYTHON_CPU_COUNT": _CPU_COUNT,
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
}
CAN_FORK = sys.platform == "linux" and not os.environ.get("GRADER_NO_FORK")


class PythonProcess(subprocess.Popen[bytes]):
    """A new interpreter that calls `target` with the other end of `channel`.

    `target` is a module-level function. It starts with the garbage collector disabled, which speeds
    up its imports. `env` and `options` are those of Popen; the standard streams are not used.

        with PythonProcess(echo, env=os.environ) as process:
            process.channel.send("hello")
            reply = process.channel.receive_message(str)
    """

    socket: socket.socket | None = None  # carries `channel`, except on Windows

    def __init__(
        self, target: Callable[[Channel], object], *, env: Mapping[str, str], **options: Any
    ) -> None:
        executable = sys.executable
        with ExitStack() as child_ends:
            if sys.platform == "win32":
                import msvcrt

                # A virtual environment's python.exe is only a launcher. Start the interpreter
                # directly, as multiprocessing does, so that `pid` can be monitored and killed.
                executable = sys._base_executable  # type: ignore[attr-defined]
                env = {"PATH": os.environ.get("PATH", ""), **env}
                env["__PYVENV_LAUNCHER__"] = sys.executable
                (child_reader, writer), (reader, child_writer) = os.pipe(), os.pipe()
                self.channel, handles = Channel.open(reader, writer), []
                for descriptor in (child_reader, child_writer):
                    child_ends.callback(os.close, descriptor)
                    os.set_inheritable(descriptor, True)
                    handles.append(msvcrt.get_osfhandle(descriptor))
                attributes = {"handle_list": handles}
                options["startupinfo"] = subprocess.STARTUPINFO(lpAttributeList=attributes)
            else:
                self.socket, child_socket = socket.socketpair()
                self.channel = Channel(self.socket.makefile("rb", 0), self.socket.makefile("wb", 0))
                options["pass_fds"] = handles = [child_ends.enter_context(child_socket).fileno()]
            command = [executable, "-P", "-c", _build_bootstrap_code(target, handles)]
            try:
                super().__init__(command, env=env, **options)
            except BaseException:
                self.close_channel()
                raise

    def __exit__(
        self,
        error_type: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if error_type:
            self.kill()
        self.close_channel()
        super().__exit__(error_type, error, traceback)

    def close_channel(self) -> None:
        self.channel.close()
        if self.socket:
            self.socket.close()


def _build_bootstrap_code(target: Callable[[Channel], object], handles: list[int]) -> str:
    # The current directory and workspaces may contain a student's file that shadows a library.
    search_path = [
        entry
        for entry in sys.path
        if os.path.isabs(entry)
        and entry != os.getcwd()
        and not any(os.path.exists(f"{entry}/{name}") for name in ("key.json", "config.yaml"))
    ]
    package_parent = str(Path(__file__).absolute().parents[2])
    return (
        f"import gc, sys; gc.disable(); sys.path[:] = [{package_parent!a}]; import grader; "
        f"sys.path[:] = {search_path!a}; "
        f"from {target.__module__} import {target.__name__} as target; "
        f"from {Channel.__module__} import {open_inherited_channel.__name__} as open_channel; "
        f"target(open_channel({handles}))"
    )
