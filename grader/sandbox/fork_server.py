"""The process that imports the libraries once and forks a child for each run.

It never receives a submission, a case or a result, so a child finds none in inherited memory.
After the SandboxConfig, the supervisor alternates two requests. For a socket descriptor, the server
forks a child on that socket and replies with the pid. For None, it kills that child and replies
with the exit code.
"""

import os
import signal
import socket
from contextlib import suppress

from grader.runtime.protocol import Channel, SandboxConfig
from grader.sandbox.child import initialize_process
from grader.sandbox.scratch import remove_directory
lazy from grader.sandbox.linux.isolation import adopt_orphans


def run_fork_server(channel: Channel) -> None:
    config = channel.receive_message(SandboxConfig)
    run_child = initialize_process(config)
    adopt_orphans()
    control_socket = socket.socket(fileno=os.dup(channel.reader.fileno()))
    with suppress(ConnectionError, EOFError):
        while descriptors := socket.recv_fds(control_socket, 1, 1)[1]:
            pid = os.fork()
            if pid == 0:
                control_socket.close()
                channel.close()
                os.setsid()
                os.set_inheritable(descriptors[0], False)
                run_child(Channel.open(descriptors[0], descriptors[0]))
            os.close(descriptors[0])
            try:
                channel.send(pid)
                channel.receive_message(None)
            finally:
                exit_code = _kill_child(pid)
            channel.send(exit_code)
    # The supervisor has exited, possibly killed before it could clean up.
    remove_directory(config.worker_directory)
    os._exit(0)


def _kill_child(pid: int) -> int:
    """Kill the process group of `pid`, and return its exit code once every member has died."""
    os.kill(pid, signal.SIGKILL)
    with suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)
    exit_code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    with suppress(ChildProcessError):
        while True:
            os.waitpid(-pid, 0)
    return exit_code
