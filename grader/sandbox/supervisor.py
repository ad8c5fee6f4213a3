"""Running the tasks of one request, in as many children as necessary.

A new child takes the remaining tasks after a crash, a timeout, or a change of global state.
"""

import math
import signal
import time
from collections.abc import Callable
from contextlib import suppress

import msgspec
from msgspec.structs import replace
lazy import psutil

from grader.model.request import ExecutionRequest, Task
from grader.model.results import ExecutionError, StatementEvent, TaskResult
from grader.runtime.interrupts import request_stack_trace
from grader.runtime.protocol import SubmissionSetup, encode_frame, pop_frame
from grader.sandbox.connection import ChildConnection
from grader.sandbox.notebook_timer import NotebookTimer
from grader.sandbox.plan import ExecutionPlan, encode_call_batch
from grader.sandbox.watchdog import POLL_SECONDS, TIMEOUT_ERROR, Watchdog
from grader.util.errors import HostLimitationError, InternalError

_STACK_TRACE_ATTEMPTS, _STACK_TRACE_TIMEOUT_SECONDS = 10, 0.1
_MAX_READY_BYTES, _MAX_EVENT_BYTES = 10_000, 100_000
_DECODE_ERRORS = msgspec.DecodeError, UnicodeError, RecursionError
_INVALID_REPLY_ERROR = ExecutionError(
    "stopped", "Your code sent the grader too much, or something that is no result."
)
_CHANNEL_CLOSED_ERROR = ExecutionError("stopped", "Python ended in the middle of your code.")
# The signals that code can cause without kill().
_CRASH_SIGNAL_NAMES = "SEGV BUS ABRT FPE ILL TRAP SYS PIPE XFSZ XCPU ALRM VTALRM PROF"
_CRASH_SIGNALS = {getattr(signal, f"SIG{name}", None) for name in _CRASH_SIGNAL_NAMES.split()}
_SIGSYS = getattr(signal, "SIGSYS", math.inf)
_NO_BROKER_MESSAGE = (
    "the code uses processes, signals, shared memory, temporary files or file modes, which this "
    "machine cannot confine: grade it on Linux 5.9 or later, outside gVisor and WSL's "
    "mirrored networking"
)
_MIN_WINDOWS_CRASH_CODE = 0x8000_0000


class ExecutionCancelled(Exception):
    """The caller no longer needs the result of the request."""


class Supervisor:
    def __init__(
        self,
        plan: ExecutionPlan,
        request: ExecutionRequest,
        scratch_directory: str,
        is_cancelled: Callable[[], bool],
    ) -> None:
        self.results: dict[str, TaskResult] = {}
        self.resource_shortage = ""
        self.pending_tasks = sorted(request.tasks, key=lambda task: task.is_hidden)
        self.notebook_timer = NotebookTimer(plan.limits, scratch_directory)
        self._watchdog = Watchdog(plan.limits, scratch_directory, request.allows_shortcuts)
        self._request, self._is_cancelled = request, is_cancelled
        self._scratch_directory = scratch_directory
        self._batches = plan.call_batches | {
            task.name: encode_call_batch(task.call_batch)
            for task in request.tasks
            if task.call_batch
        }

    def run_pending_tasks(self, connection: ChildConnection) -> bool:
        """Run `pending_tasks` in one child. Return whether it finished them and is still alive."""
        self._connection, self._is_running_notebook = connection, False
        self._watchdog.attach_tree(connection.tree)
        self.notebook_timer.watchdog.attach_tree(connection.tree)
        if not (error := self._run_tasks()):
            return not self.pending_tasks
        if error is TIMEOUT_ERROR and not self._is_running_notebook:
            result = self._fetch_stack_trace()
        else:
            result = TaskResult(fatal_error=error)
        exit_code = connection.kill_child()
        if error is _CHANNEL_CLOSED_ERROR:
            if exit_code == -_SIGSYS and not connection.tree.has_broker:
                raise HostLimitationError(_NO_BROKER_MESSAGE)
            is_own_signal = -exit_code in _CRASH_SIGNALS or connection.tree.has_sent_signal
            if self._has_exited and exit_code < 0 and not is_own_signal:
                raise InternalError(
                    f"the child was killed from outside (signal {-exit_code}), possibly for lack "
                    "of memory"
                )
            message = f"Python {_describe_exit(exit_code)} in the middle of your code."
            result = TaskResult(fatal_error=ExecutionError("stopped", message))
        if not self._is_running_notebook:
            self._fail_task(self.pending_tasks[0], result)
        elif self.notebook_timer.is_exhausted:
            while self.pending_tasks:
                self._fail_task(self.pending_tasks[0], result)
        return False

    def _run_tasks(self) -> ExecutionError | None:
        request, connection = self._request, self._connection
        if not connection.is_set_up:
            skipped = request.code.skipped_locations + self.notebook_timer.fatal_locations
            code = replace(request.code, skipped_locations=skipped)
            setup = SubmissionSetup(code, request.allows_shortcuts, request.substitutes)
            connection.child.send(encode_frame(setup))
        # Hidden inputs are sent only after every public result has arrived, so that nothing that
        # a report quotes can depend on them.
        for is_hidden in (False, True):
            tasks = [task for task in self.pending_tasks if task.is_hidden == is_hidden]
            connection.child.send(b"".join(self._batches[task.name].frame for task in tasks))
            if not connection.is_set_up and (error := self._await_setup()):
                return error
            for task in tasks:
                batch = self._batches[task.name]
                self._watchdog.begin_task(task.timeout_seconds)
                reply = self._receive_reply(TaskResult, batch.max_reply_bytes)
                # Skip stack traces that a signal from another process triggered.
                while isinstance(reply, TaskResult) and reply.fatal_error:
                    reply = self._receive_reply(TaskResult, batch.max_reply_bytes)
                if isinstance(reply, ExecutionError):
                    return reply
                if len(reply.call_results) != batch.call_count:
                    return _INVALID_REPLY_ERROR
                self.results[task.name] = reply
                self.pending_tasks.pop(0)
                if reply.has_changed_globals and any(
                    other.function_id != task.function_id for other in self.pending_tasks[:1]
                ):
                    return None
        return None

    def _await_setup(self) -> ExecutionError | None:
        ready = self._receive_reply(TaskResult, _MAX_READY_BYTES, is_starting=True)
        if isinstance(ready, ExecutionError):
            raise InternalError("the child process did not start")
        self.resource_shortage = self.resource_shortage or ready.stdout
        self._is_running_notebook = self._request.code.is_full_run
        if self._is_running_notebook and (
            error := self.notebook_timer.monitor_statements(self._receive_event)
        ):
            return error
        self._is_running_notebook, self._connection.is_set_up = False, True
        return None

    def _receive_event(self) -> StatementEvent | ExecutionError:
        return self._receive_reply(StatementEvent, _MAX_EVENT_BYTES)

    def _receive_reply[T](
        self, reply_type: type[T], max_bytes: int, is_starting: bool = False
    ) -> T | ExecutionError:
        connection = self._connection
        while (body := pop_frame(connection.buffer)) is None:
            if len(connection.buffer) > max_bytes:
                return _INVALID_REPLY_ERROR
            is_check_due = time.monotonic() >= connection.next_check_time
            if is_check_due and (error := self._check_limits(is_starting)):
                return error
            timeout = max(0, connection.next_check_time - time.monotonic())
            chunk = connection.child.receive_bytes(timeout)
            if chunk is None:
                self._has_exited = _wait_for_exit(connection.child.pid)
                return _CHANNEL_CLOSED_ERROR
            connection.buffer += chunk
        try:
            return msgspec.msgpack.decode(body, type=reply_type)
        except _DECODE_ERRORS:
            return _INVALID_REPLY_ERROR

    def _check_limits(self, is_starting: bool) -> ExecutionError | None:
        if self._is_cancelled():
            raise ExecutionCancelled
        self._connection.next_check_time = time.monotonic() + POLL_SECONDS
        if is_starting:
            self._watchdog.charge_wall_time()
            return None
        watchdog = self.notebook_timer.watchdog if self._is_running_notebook else self._watchdog
        return watchdog.check_limits()

    def _fetch_stack_trace(self) -> TaskResult:
        """Return the result of a timeout, with the child's stack trace and output if it replies."""
        connection = self._connection
        with suppress(OSError, *_DECODE_ERRORS):
            for _ in range(_STACK_TRACE_ATTEMPTS):
                request_stack_trace(connection.child.pid, self._scratch_directory)
                chunk = connection.child.receive_bytes(_STACK_TRACE_TIMEOUT_SECONDS)
                connection.buffer += chunk or b""
                if body := pop_frame(connection.buffer):
                    reply = msgspec.msgpack.decode(body, type=TaskResult)
                    if reply.fatal_error:
                        error = replace(TIMEOUT_ERROR, traceback=reply.fatal_error.traceback)
                        return replace(reply, fatal_error=error)
        return TaskResult(fatal_error=TIMEOUT_ERROR)

    def _fail_task(self, failed_task: Task, result: TaskResult) -> None:
        """Record `result` for `failed_task`, and its error for the tasks that can no longer run."""
        self.results[failed_task.name] = result
        for task in self.pending_tasks:
            if failed_task.name in task.prerequisites or self._watchdog.is_exhausted:
                self.results.setdefault(task.name, TaskResult(fatal_error=result.fatal_error))
        self.pending_tasks = [task for task in self.pending_tasks if task.name not in self.results]


def _wait_for_exit(pid: int) -> bool:
    """Return whether `pid` exits soon. If not, the student's code closed the channel itself."""
    with suppress(psutil.NoSuchProcess):
        for _ in range(20):
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                break
            time.sleep(POLL_SECONDS / 10)
        else:
            return False
    return True


def _describe_exit(exit_code: int) -> str:
    if exit_code < 0:
        return f"crashed (signal {-exit_code})"
    if exit_code >= _MIN_WINDOWS_CRASH_CODE:
        return f"crashed (Windows error 0x{exit_code:X})"
    return f"exited (os._exit, status {exit_code})"
