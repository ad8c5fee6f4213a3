"""The host's side: starting the container, and relaying its output, Ctrl-C and exit status."""

import codecs
import io
import os
import subprocess
import sys
import threading
import time
from argparse import Namespace
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePath
from typing import TextIO

from grader.batch.container.mounts import (
    OUTPUT_TARGET,
    WORKSPACE_TARGET,
    Mount,
    get_source_target,
    prepare_mounts,
    translate_paths,
)
from grader.batch.container.request import BatchRequest
from grader.util.errors import InputError, InternalError

# Root needs these for the user's files, and for the chroot where the kernel has no Landlock.
_CAPABILITIES = "CHOWN DAC_OVERRIDE FOWNER KILL MKNOD SETGID SETUID SYS_CHROOT"
_BATCH_STATUSES, _ENGINE_STATUSES = (0, 1, 2, 3, 130), (125, 126, 127)
_POLL_INTERVAL_SECONDS, _STOP_TIMEOUT_SECONDS = 0.02, 10


def run_container(
    engine: str, image: str, workspace_root: Path, options: Namespace, source_paths: list[str]
) -> int:
    """Run the batch that `options` describes in `image`, and return its exit status."""
    sources = {get_source_target(index, path): path for index, path in enumerate(options.sources)}
    host_paths = {
        **sources,
        WORKSPACE_TARGET: workspace_root,
        OUTPUT_TARGET: options.out,
    }
    os.umask(umask := os.umask(0o022))
    request = BatchRequest(
        {name: value for name, value in vars(options).items() if name not in ("sources", "out")},
        dict(zip(sources, source_paths, strict=True)),
        umask,
    )
    mounts = prepare_mounts(workspace_root, options.sources, options.out)
    status = _run_client(_build_run_command(engine, image, mounts), request, host_paths)
    if status in _BATCH_STATUSES:
        return status
    name = Path(engine).stem
    if status in _ENGINE_STATUSES:
        raise InputError(f"{name} could not start the container. Its error is printed above.")
    raise InternalError(
        f"the container ended with status {status}. If {name} ran out of memory, give it more or "
        "lower --jobs. The same command resumes."
    )


def _build_run_command(engine: str, image: str, mounts: list[Mount]) -> list[str]:
    variables = {}
    with suppress(OSError):  # standard error is not a terminal
        if column_count := os.get_terminal_size(sys.stderr.fileno()).columns:
            variables["TQDM_NCOLS"] = str(column_count - 1)
    return [
        *(engine, "run", "--rm", "--interactive", "--pull=never", "--log-driver=none"),
        *("--network=none", "--userns=host", "--cap-drop=ALL"),
        *(f"--cap-add={capability}" for capability in _CAPABILITIES.split()),
        "--security-opt=no-new-privileges",
        "--security-opt=label=disable",  # or SELinux would require relabelling the user's files
        *(f"--env={name}={value}" for name, value in variables.items()),
        *(f"--mount={mount.format_option()}" for mount in mounts),
        *(image, "container-batch"),
    ]


def _run_client(
    command: list[str], request: BatchRequest, host_paths: Mapping[str, PurePath]
) -> int:
    """Run the engine's client. If this process is killed, end of file stops the container."""
    pipe = subprocess.PIPE
    # Its own process group keeps the terminal's Ctrl-C from making the client detach.
    client = subprocess.Popen(
        command,
        bufsize=0,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
    assert client.stdin
    relays = [
        threading.Thread(target=_relay_output, args=[source, destination, host_paths], daemon=True)
        for source, destination in ((client.stdout, sys.stdout), (client.stderr, sys.stderr))
    ]
    for relay in relays:
        relay.start()
    try:
        with suppress(OSError):  # the client has failed already
            client.stdin.write(request.encode_line())
        while client.poll() is None:  # on Windows, Ctrl-C does not interrupt wait()
            time.sleep(_POLL_INTERVAL_SECONDS)
    except KeyboardInterrupt:
        with suppress(OSError, subprocess.TimeoutExpired):
            client.stdin.write(b"\n")
            client.wait(_STOP_TIMEOUT_SECONDS)
        if client.returncode not in _BATCH_STATUSES:
            raise
    finally:
        client.stdin.close()
        try:
            client.wait(_STOP_TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            client.kill()
        for relay in relays:
            relay.join(_STOP_TIMEOUT_SECONDS)
    return client.returncode


def _relay_output(
    source: io.RawIOBase, destination: TextIO, host_paths: Mapping[str, PurePath]
) -> None:
    """Copy whole lines, so that no path is split. A progress bar has no newline, and no path."""
    decoder, pending = codecs.getincrementaldecoder("utf-8")("replace"), ""

    def write_text(text: str) -> None:
        with suppress(OSError):  # keep reading, or the batch would block
            print(translate_paths(text, host_paths), end="", file=destination, flush=True)

    with source:
        while chunk := source.read(io.DEFAULT_BUFFER_SIZE):
            text = pending + decoder.decode(chunk)
            last_line = text.rpartition("\n")[2]
            pending = "" if "\r" in last_line else last_line
            write_text(text.removesuffix(pending))
    write_text(pending)
