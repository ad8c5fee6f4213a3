"""The life cycle of a child: import the libraries, confine the process, serve requests."""

import gc
import importlib
import os
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NoReturn
lazy import traceback

lazy import psutil

from grader.runtime.protocol import SCRATCH_DIRECTORY, Channel, SandboxConfig
lazy from grader.plots.capture import recorder
lazy from grader.runtime.absolute_paths import refuse_absolute_paths
lazy from grader.runtime.warmup import warm_up
lazy from grader.sandbox.linux.isolation import ProcessIsolation
lazy from grader.sandbox.linux.start_method import prefer_fork
lazy from grader.values.registry import preload_adapters

# Importing these starts threads, which would be missing after a fork and are not confined.
_FORK_UNSAFE_LIBRARIES = {"polars"} if sys.platform == "linux" else set[str]()
_DIRECTORY_VARIABLES = "HOME USERPROFILE TMPDIR MPLCONFIGDIR XDG_CACHE_HOME TORCHINDUCTOR_CACHE_DIR"
_THREAD_STACK_BYTES = 2 * 2**20  # a stack counts in full against RLIMIT_DATA


def run_spawned_child(channel: Channel) -> None:
    """Run one child in a new interpreter, on platforms that have no fork server."""
    # On Linux the kernel kills an orphan, and a thread started here would escape the sandbox.
    if sys.platform != "linux":
        threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(EOFError):
        run_child = initialize_process(channel.receive_message(SandboxConfig))
        channel.receive_message(None)  # the scratch directory now exists
        run_child(channel)
    os._exit(0)


def initialize_process(config: SandboxConfig) -> Callable[[Channel], NoReturn]:
    """Do everything that can precede a fork, and return the main function of a child."""
    # Not lazy, as it must precede the fork; not global, as the supervisor imports this module.
    from grader.runtime.server import receive_submission, serve_requests

    os.chdir(config.home_directory)  # Matplotlib reads settings from the current directory
    warnings.simplefilter("ignore")
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = config.home_directory  # an import would create one
    for library in config.libraries:
        if library not in _FORK_UNSAFE_LIBRARIES:
            importlib.import_module(library)
    if "matplotlib.pyplot" in sys.modules:
        recorder.install_hooks()
    preload_adapters()
    if config.should_warm_up:
        warm_up(config)
    if sys.platform == "linux":
        prefer_fork()
        threading.stack_size(_THREAD_STACK_BYTES)
    isolation = ProcessIsolation(config) if sys.platform == "linux" else None
    sys.dont_write_bytecode = True
    sys.breakpointhook = _skip_breakpoint
    gc.freeze()  # otherwise a collection would copy every page of the libraries into each child

    def run_child(channel: Channel) -> NoReturn:
        try:
            os.chdir(os.path.join(config.home_directory, SCRATCH_DIRECTORY))
            null_descriptor = os.open(os.devnull, os.O_RDWR)
            resource_shortage = isolation.confine_process() if isolation else ""
            if sys.platform != "win32":
                os.register_at_fork(
                    after_in_child=partial(_detach_channel, channel, null_descriptor)
                )
            _redirect_user_directories()
            for library in _FORK_UNSAFE_LIBRARIES.intersection(config.libraries):
                importlib.import_module(library)  # the watchdog starts at the first reply
            loader = receive_submission(channel, config.assignment)
            if config.refuses_absolute_paths:
                directories = [config.home_directory, *config.readable_directories]
                refuse_absolute_paths(loader.sources, [*directories, *config.readable_files])
            for standard_descriptor in (0, 1, 2):
                os.dup2(null_descriptor, standard_descriptor)
            serve_requests(channel, loader, resource_shortage)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)

    return run_child


def _redirect_user_directories() -> None:
    """Point the home, cache and temporary directories at the current directory."""
    os.environ |= dict.fromkeys(_DIRECTORY_VARIABLES.split(), os.getcwd())
    tempfile.tempdir = None  # a preloaded library may have cached the grader's


def _detach_channel(channel: Channel, null_descriptor: int) -> None:
    """Keep a process that student code forks from reading requests or sending replies."""
    os.dup2(null_descriptor, channel.reader.fileno(), inheritable=False)


def _exit_with_parent() -> None:
    with suppress(psutil.NoSuchProcess):
        psutil.Process(os.getppid()).wait()
    os._exit(1)


def _skip_breakpoint(*_: object, **__: object) -> None:
    print("(breakpoint() is skipped while grading; submit --debug stops there first)")
    sys.breakpointhook = lambda *_, **__: None
