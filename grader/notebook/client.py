"""The connection to `grader kernel-server`: one line of JSON for each request and each reply."""

import json
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from typing import IO, Any

from grader.notebook import environment
from grader.notebook.errors import CheckError


class GraderClient:
    """Starts the server on first use, and again after it has exited or was interrupted."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._stderr: IO[bytes]
        self._resources = ExitStack()

    def _start_server(self) -> subprocess.Popen[bytes]:
        """Return the running server, after creating its environment if that is missing."""
        if self._process and self._process.poll() is None:
            return self._process
        self.close()
        python = environment.find_interpreter() or environment.create_environment()
        self._stderr = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._process = self._resources.enter_context(
            subprocess.Popen(
                environment.build_grader_command(python, "kernel-server"),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._stderr,
                env=environment.get_variables(python),
                start_new_session=True,  # interrupting another cell must not stop the server
            )
        )
        return self._process

    def send_request(self, request: dict[str, Any]) -> dict[str, Any]:
        """Return the server's reply to `request`, or raise its error as a `CheckError`."""
        process = self._start_server()
        assert process.stdin and process.stdout
        # A cell may hold a lone surrogate, which is not valid in the server's JSON.
        message = json.dumps(request, ensure_ascii=False).encode("utf-8", "replace")
        try:
            with suppress(BrokenPipeError):
                process.stdin.write(message + b"\n")
                process.stdin.flush()
            line = process.stdout.readline()
        except BaseException:
            self.close()  # or the next request would receive this one's reply
            raise
        if not line:
            status = process.wait()
            self._stderr.seek(0)
            cause = self._stderr.read().decode("utf-8", "replace").strip().rpartition("\n")[2]
            raise CheckError(f"The grader exited with status {status}. {cause}".strip())
        reply: dict[str, Any] = json.loads(line)
        if "error" in reply:
            raise CheckError(reply["error"])
        return reply

    def close(self) -> None:
        if self._process:
            self._process.terminate()
            self._process = None
        with suppress(BrokenPipeError):
            self._resources.close()
