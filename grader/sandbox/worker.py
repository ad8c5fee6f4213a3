"""A sandbox worker: one temporary directory and one launcher, running one child at a time."""

import math
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from grader.model.request import ExecutionRequest
from grader.model.results import ExecutionResult, TaskResult
from grader.runtime.protocol import PROVIDED_DIRECTORY, SCRATCH_DIRECTORY, SandboxConfig
from grader.sandbox.connection import ChildConnection
from grader.sandbox.launcher import create_launcher
from grader.sandbox.plan import ExecutionPlan
from grader.sandbox.protection import (
    CHROOT,
    UNCONFINED,
    list_python_directories,
    list_python_files,
    list_system_directories,
)
from grader.sandbox.scratch import remove_directory
from grader.sandbox.supervisor import Supervisor
from grader.sandbox.usage import PortableTree, ProcessTree
from grader.util.errors import HostLimitationError, InternalError
lazy from grader.sandbox.linux.broker import BrokeredTree, create_broker_socket
lazy from grader.sandbox.linux.chroot import populate_chroot

_CHROOT_USER_ID = 61_184  # in the range for dynamic users, which own no files
_MIN_FREE_INODES = 1000
_MAX_BLANK_FIGURES = 8


class SandboxWorker:
    """`should_warm_up` slows the start, and pays off from the second request on."""

    def __init__(
        self, plan: ExecutionPlan, libraries: tuple[str, ...], protection: str, should_warm_up: bool
    ) -> None:
        self.libraries, self._plan, self._protection = libraries, plan, protection
        self._connection: ChildConnection | None = None
        self._paused_search: ExecutionRequest | None = None
        with ExitStack() as rollback:
            try:
                self._directory = os.path.realpath(tempfile.mkdtemp(prefix="grader-"))
                rollback.callback(remove_directory, self._directory)
                self._config = self._prepare_sandbox(should_warm_up)
                self.launcher = create_launcher(self._config)
                rollback.callback(self.launcher.close)
                if sys.platform == "linux":
                    self._broker_socket = create_broker_socket(self._config)
            except OSError as error:
                raise InternalError(f"a sandbox worker could not be started: {error}") from None
            rollback.pop_all()

    def run(self, request: ExecutionRequest, is_cancelled: Callable[[], bool]) -> ExecutionResult:
        """Run `request`. After a mutation request, the child is paused instead of killed."""
        supervisor = Supervisor(self._plan, request, self._scratch_directory, is_cancelled)
        try:
            while supervisor.pending_tasks:
                self._run_in_child(supervisor, request)
        except HostLimitationError:
            raise
        except InternalError as error:
            raise InternalError(f"{error} ({self.launcher.read_last_error()})") from None
        except OSError as error:
            raise InternalError(f"the scratch directory could not be prepared: {error}") from None
        scored_results = [supervisor.results[task.name] for task in request.tasks if task.is_scored]
        if _has_raised_or_crashed(scored_results) and (
            shortage := supervisor.resource_shortage or self._describe_disk_shortage()
        ):
            raise HostLimitationError(f"the code failed, possibly because {shortage}")
        skipped_statements = supervisor.notebook_timer.skipped_statements
        return ExecutionResult(supervisor.results, self._protection, skipped_statements)

    def can_continue(self, request: ExecutionRequest) -> bool:
        """Return whether `request` may run in the paused child."""
        return bool(self._paused_search and request.continues_search(self._paused_search))

    def kill_child(self) -> None:
        connection, self._connection, self._paused_search = self._connection, None, None
        try:
            if connection:
                connection.kill_child()
        finally:
            remove_directory(self._scratch_directory)

    def close(self) -> None:
        self.launcher.close()
        if sys.platform == "linux":
            self._broker_socket.close()
        remove_directory(self._directory)

    def _run_in_child(self, supervisor: Supervisor, request: ExecutionRequest) -> None:
        self._paused_search = None
        try:
            if self._connection:
                self._connection.tree.set_paused(False)
            else:
                self._create_scratch_directory()
                child = self.launcher.start_child()
                self._connection = ChildConnection(child, self._create_tree(child.pid))
            if supervisor.run_pending_tasks(self._connection) and request.mutation_request:
                self._connection.tree.set_paused(True)
                self._paused_search = request
        finally:
            if self._connection and self._connection.tree.failure:
                supervisor.resource_shortage = self._connection.tree.failure
            if not self._paused_search:
                self.kill_child()

    def _create_tree(self, pid: int) -> ProcessTree:
        if sys.platform == "linux":
            return BrokeredTree(pid, self._config, self._broker_socket)
        return PortableTree(pid)

    def _describe_disk_shortage(self) -> str:
        free_mb = shutil.disk_usage(self._directory).free / 2**20
        if os.name == "posix":
            status = os.statvfs(self._directory)
            free_mb = 0 if status.f_files and status.f_favail < _MIN_FREE_INODES else free_mb
        if free_mb >= (disk_mb := self._plan.limits.disk_mb):
            return ""
        parent = os.path.dirname(self._directory)
        return f"{parent} has {free_mb:.0f} MB free, but limits.disk_mb is {disk_mb:g}: set TMPDIR"

    def _prepare_sandbox(self, should_warm_up: bool) -> SandboxConfig:
        """Write the data files and any chroot, and return the config that describes them."""
        plan, uses_chroot = self._plan, self._protection == CHROOT
        # The chroot is inside a private directory, so that no other user can reach its hard links.
        chroot = Path(self._directory, "chroot")
        home = chroot / "sandbox" if uses_chroot else Path(self._directory)
        self._scratch_directory = str(home / SCRATCH_DIRECTORY)
        (home / "data").mkdir(parents=True)
        (home / PROVIDED_DIRECTORY).mkdir()
        for name, content in plan.data.items():
            (home / "data" / name).parent.mkdir(parents=True, exist_ok=True)
            (home / "data" / name).write_bytes(content)
        # An interpreter that a child starts can import only what is on disk.
        for name, source in plan.assignment.provided.items():
            (home / PROVIDED_DIRECTORY / name).parent.mkdir(parents=True, exist_ok=True)
            (home / PROVIDED_DIRECTORY / name).write_text(source, "utf-8")
        if uses_chroot:
            for path in (home, *home.rglob("*")):
                path.chmod(0o755)
            populate_chroot(chroot)
        # RLIMIT_CPU matters only if the watchdog has died, and one child may run many tasks.
        max_cpu_seconds = 5 * plan.limits.total_cpu_seconds + 20 * plan.limits.cpu_seconds + 10
        return SandboxConfig(
            worker_directory=self._directory,
            home_directory=str(home),
            libraries=list(self.libraries),
            should_warm_up=should_warm_up,
            blank_figure_count=min(plan.plot_call_count, _MAX_BLANK_FIGURES),
            forbidden_names=plan.forbidden_names,
            assignment=plan.assignment,
            max_memory_bytes=int(plan.limits.memory_mb * 2**20),
            max_file_bytes=int(plan.limits.disk_mb * 2**20),
            max_cpu_seconds=math.ceil(max_cpu_seconds),
            protection=self._protection,
            readable_directories=list_python_directories() + list_system_directories(),
            readable_files=list_python_files(),
            chroot_directory=str(chroot) if uses_chroot else None,
            chroot_user_id=_CHROOT_USER_ID if uses_chroot else None,
            refuses_absolute_paths=plan.is_self_check and self._protection == UNCONFINED,
        )

    def _create_scratch_directory(self) -> None:
        """Create it with each data file reachable as `../data/x`, `data/x` and `x`."""
        scratch = self._scratch_directory
        os.mkdir(scratch, 0o700)  # fails if the previous child's directory could not be removed
        if os.name == "nt":  # where symbolic links need a privilege
            data_directory = Path(scratch).with_name("data")
            shutil.copytree(data_directory, Path(scratch, "data"))
            shutil.copytree(data_directory, scratch, dirs_exist_ok=True)
            return
        os.symlink("../data", f"{scratch}/data")
        for name in self._plan.data:
            if "/" not in name and not name.endswith((".md", ".py")):
                os.symlink(f"../data/{name}", f"{scratch}/{name}")


def _has_raised_or_crashed(results: list[TaskResult]) -> bool:
    """Return whether a case or statement failed in a way that a resource shortage could explain."""
    if any(result.skip_events for result in results):
        return True
    errors = [result.fatal_error for result in results]
    errors += [call.error for result in results for call in result.call_results]
    return any(error.kind in ("raised", "stopped") for error in errors if error)
