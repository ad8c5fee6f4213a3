"""Starting children: forked by a fork server on Linux, spawned as new interpreters elsewhere."""

import os
import select
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol
lazy import queue

from grader.runtime.protocol import USER_NAME, Channel, SandboxConfig, encode_frame
from grader.sandbox.child import run_spawned_child
from grader.sandbox.fork_server import run_fork_server
from grader.sandbox.interpreter import CAN_FORK, FIXED_ENVIRONMENT, PythonProcess
from grader.util.errors import InternalError

# Only what Python and the libraries need: other variables may contain the instructor's secrets.
_INHERITED_VARIABLES = """HOME USERPROFILE LOCALAPPDATA SYSTEMROOT XDG_CACHE_HOME MPLCONFIGDIR
    LD_LIBRARY_PATH OPENBLAS_CORETYPE OPENBLAS_L2_SIZE"""
_PROGRAM_DIRECTORIES = [os.path.dirname(sys.executable), "/usr/bin", "/bin"]
_SANDBOX_VARIABLES = {"USER": USER_NAME, "LOGNAME": USER_NAME} | (
    {} if sys.platform == "win32" else {"PATH": os.pathsep.join(_PROGRAM_DIRECTORIES)}
)
_CHUNK_BYTES = 1 << 17
_FORK_SERVER_TIMEOUT_SECONDS = 300
_MAX_SPARE_CHILDREN = 12


class ChildProcess(Protocol):
    pid: int

    def send(self, frames: bytes) -> None:
        """Queue `frames` without blocking, even if the child does not read."""

    def receive_bytes(self, timeout: float) -> bytes | None:
        """Return the bytes that arrive within `timeout` seconds, or None at end of file."""

    def kill_process(self) -> int:
        """Kill the child and return its exit code."""


class ChildLauncher(Protocol):
    def start_child(self) -> ChildProcess: ...

    def prestart_children(self, count: int) -> None:
        """Start at least `count` children ahead of time, if starting one is slow."""

    def read_last_error(self) -> str:
        """Return the last line of stderr of the process that started the latest child."""

    def close(self) -> None: ...


def create_launcher(config: SandboxConfig) -> ChildLauncher:
    return _ForkLauncher(config) if CAN_FORK else _SpawnLauncher(config)


class _SandboxProcess(PythonProcess):
    """An interpreter with a minimal environment, no terminal, and stderr in a temporary file."""

    def __init__(self, target: Callable[[Channel], object]) -> None:
        names = os.environ.keys() & _INHERITED_VARIABLES.split()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed in stop)
        super().__init__(
            target,
            env={name: os.environ[name] for name in sorted(names)}
            | FIXED_ENVIRONMENT
            | _SANDBOX_VARIABLES,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=self._log,
            cwd=tempfile.gettempdir(),
            # Ctrl-C must reach the supervisor only.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )

    def read_last_error(self) -> str:
        with suppress(OSError, ValueError, IndexError):
            self._log.seek(0)
            return self._log.read(100_000).decode("utf-8", "replace").strip().splitlines()[-1]
        return "its stderr is empty"

    def stop(self) -> int:
        self.kill()
        self._log.close()
        return self.wait()


class _ForkLauncher:
    def __init__(self, config: SandboxConfig) -> None:
        self._server = _SandboxProcess(run_fork_server)
        assert self._server.socket
        self._control_socket = self._server.socket
        self._control_socket.settimeout(_FORK_SERVER_TIMEOUT_SECONDS)
        self._server.channel.send(config)

    def start_child(self) -> ChildProcess:
        parent_socket, child_socket = socket.socketpair()
        with child_socket, suppress(OSError):  # _receive_reply reports a dead server
            socket.send_fds(self._control_socket, [b"f"], [child_socket.fileno()])
        try:
            return _ForkedChild(self._receive_reply(), parent_socket, self._kill_child)
        except BaseException:
            parent_socket.close()
            raise

    def prestart_children(self, count: int) -> None:
        pass

    def read_last_error(self) -> str:
        return self._server.read_last_error()

    def close(self) -> None:
        self._server.stop()
        self._server.close_channel()

    def _kill_child(self) -> int:
        self._server.channel.send(None)
        return self._receive_reply()

    def _receive_reply(self) -> int:
        try:
            return int(self._server.channel.receive_message(int))
        except EOFError, OSError:
            raise InternalError(f"the fork server (pid {self._server.pid}) stopped") from None


class _ForkedChild:
    def __init__(self, pid: int, connection: socket.socket, kill: Callable[[], int]) -> None:
        self.pid, self._socket, self._kill = pid, connection, kill
        self._socket.setblocking(False)
        self._send_buffer = bytearray()
        self._poll = select.poll()

    def send(self, frames: bytes) -> None:
        self._send_buffer += frames

    def receive_bytes(self, timeout: float) -> bytes | None:
        if self._send_buffer:
            with suppress(BlockingIOError, ConnectionError):
                del self._send_buffer[: self._socket.send(self._send_buffer)]
        events = select.POLLIN | (select.POLLOUT if self._send_buffer else 0)
        self._poll.register(self._socket, events)
        self._poll.poll(1000 * timeout)
        try:
            return self._socket.recv(_CHUNK_BYTES) or None
        except BlockingIOError:
            return b""
        except ConnectionError:
            return None

    def kill_process(self) -> int:
        with self._socket:
            return self._kill()


class _SpawnLauncher:
    """Keeps spare children, which have imported their libraries and received only the config."""

    def __init__(self, config: SandboxConfig) -> None:
        self._config_frame = encode_frame(config)
        self._spares: list[_SpawnedChild] = []
        self._latest_child: _SpawnedChild | None = None
        self._started_count = 0

    def start_child(self) -> ChildProcess:
        self._spawn_spares(1)
        self._started_count += 1
        self._latest_child = self._spares.pop(0)
        self._latest_child.send(encode_frame(None))
        return self._latest_child

    def prestart_children(self, count: int) -> None:
        # The next save tends to have the faults of the last, and so to need as many children.
        self._spawn_spares(min(max(count, self._started_count), _MAX_SPARE_CHILDREN))
        self._started_count = 0

    def read_last_error(self) -> str:
        return self._latest_child.last_error if self._latest_child else ""

    def close(self) -> None:
        while self._spares:
            self._spares.pop().kill_process()

    def _spawn_spares(self, count: int) -> None:
        while len(self._spares) < count:
            self._spares.append(_SpawnedChild())
            self._spares[-1].send(self._config_frame)


class _SpawnedChild:
    """Does its I/O in threads, because Windows cannot poll a pipe."""

    def __init__(self) -> None:
        self._process = _SandboxProcess(run_spawned_child)
        self.pid, self.last_error = self._process.pid, ""
        self._outgoing: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._incoming: queue.Queue[bytes | None] = queue.Queue(16)
        threading.Thread(target=self._write_frames, daemon=True).start()
        threading.Thread(target=self._read_chunks, daemon=True).start()

    def send(self, frames: bytes) -> None:
        self._outgoing.put(frames)

    def receive_bytes(self, timeout: float) -> bytes | None:
        try:
            return self._incoming.get(timeout=timeout)
        except queue.Empty:
            return b""

    def kill_process(self) -> int:
        self.last_error = self._process.read_last_error()
        self._incoming.shutdown()
        self._outgoing.put(None)
        if self._process.socket:
            self._process.socket.close()  # deferred until both threads have closed their streams
        return self._process.stop()

    def _write_frames(self) -> None:
        with self._process.channel.writer:
            for frames in iter(self._outgoing.get, None):
                self._process.channel.write(frames)

    def _read_chunks(self) -> None:
        with self._process.channel.reader as reader, suppress(queue.ShutDown):
            with suppress(ConnectionError):
                while chunk := reader.read(_CHUNK_BYTES):
                    self._incoming.put(chunk)
            self._incoming.put(None)
