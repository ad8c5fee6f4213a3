"""The `batch` command: update the class database, on the host or in a container, and publish it."""

import gc
import os
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec.structs import replace

from grader.authoring.key_cache import load_current_key
from grader.batch.cache import ExecutionCache, lock_batch
from grader.batch.executors import ExecutorConfig, LocalExecutor, RequestExecutor
from grader.batch.output_directory import MANAGED_DIRECTORIES, OutputDirectory, create_write_lock
from grader.batch.pipeline import BatchOutcome, count_jobs, read_inputs, update_class
from grader.batch.publish import publish_class
from grader.cli.batch_summary import print_summary
from grader.course.class_grades import load_class_grades
from grader.course.database.assignment import AssignmentRecord, load_assignment, save_assignment
from grader.course.database.connection import (
    ClassDatabase,
    delete_database,
    has_database,
    open_database,
)
from grader.course.earlier_results import list_earlier_directories
from grader.course.identity import get_relative_path, list_workspace_paths, require_same_assignment
from grader.course.paths import DATABASE_FILE
from grader.model.workspace import Workspace
from grader.sandbox.protection import (
    UNCONFINED,
    detect_protection,
    require_protection,
    require_unreadable,
)
from grader.util.errors import InputError
lazy from grader.batch.container.engine import find_running_engine, list_installed_engines
lazy from grader.batch.container.image import prepare_image
lazy from grader.batch.container.working_copy import update_class_in_container
lazy from grader.batch.dask_executor import DaskExecutor
lazy from grader.course.migrations.directory import read_old_assignment


def main(options: Namespace) -> int:
    gc.disable()  # a large class is millions of objects that all stay in use
    start_time, out = time.perf_counter(), options.out
    # A config.yaml among the submissions would bring a solutions/ that runs unconfined.
    workspace = Workspace.find_nearest(excluded_directories=options.sources)
    workspace = Workspace(workspace.root, workspace.config, allows_unconfined=options.no_sandbox)
    _validate_options(options)
    uses_container = _check_confinement(options, workspace)
    assignment = _load_assignment(options, workspace)
    if not (options.sources or assignment.identity):
        raise InputError(f"{out} holds no class yet. Give a SOURCE.")
    if not options.same_assignment:
        require_same_assignment(assignment, out, workspace, key=None)
    list_earlier_directories(workspace.config, workspace.root, [out.resolve()])  # before grading
    source_paths = [
        os.fsencode(get_relative_path(source, out)).decode(errors="replace")
        for source in options.sources
    ]
    if uses_container:
        if workspace.has_solutions and (options.new_seed or not assignment.config):
            workspace.get_hidden_seed()  # the container cannot write a missing one
        engine = find_running_engine()
        image = prepare_image(engine, workspace.config)
    else:
        inputs = read_inputs(options, workspace, assignment, source_paths)
    OutputDirectory(out, options.force).require_replaceable()

    with lock_batch(out), _open_or_create_database(out) as database:
        if uses_container:
            outcome = update_class_in_container(
                database, engine, image, workspace.root, options, source_paths
            )
        else:
            with closing(ExecutionCache(out)) as cache:
                outcome = update_class(database, cache, inputs, create_executor)
        if not isinstance(outcome, BatchOutcome):
            return outcome
        _record_workspace(database, workspace)
        with create_write_lock(out):
            grades = load_class_grades(database, workspace)
            grades.manual_grades.record_current_state([row.record for row in grades.rows])
            overview, run = publish_class(
                database, grades, "batch", options.force, job_count=count_jobs(options)
            )
    seconds = time.perf_counter() - start_time
    print_summary(out, outcome, overview, run if assignment.config else None, seconds)
    return int(any(row.grade.status == "grader_fault" for row in grades.rows))


def create_executor(options: Namespace, config: ExecutorConfig) -> RequestExecutor:
    if options.scheduler:
        return DaskExecutor(config, options.scheduler)
    return LocalExecutor(config, count_jobs(options))


def _load_assignment(options: Namespace, workspace: Workspace) -> AssignmentRecord:
    """Return the assignment of DIR. Another assignment does not upgrade an earlier release's."""
    out = options.out
    needs_check = out.is_dir() and not ((out / DATABASE_FILE).exists() or options.same_assignment)
    if needs_check and (old := read_old_assignment(out)):
        require_same_assignment(old, out, workspace, load_current_key(workspace))
    if not has_database(out):
        return AssignmentRecord()
    with open_database(out) as database:
        return load_assignment(database)


@contextmanager
def _open_or_create_database(out: Path) -> Iterator[ClassDatabase]:
    """Yield the database. A new one is deleted again if the batch stores nothing in it."""
    is_new = not has_database(out)
    with open_database(out, create=True) as database:
        try:
            yield database
        finally:
            if is_new and not load_assignment(database).revision:
                database.close()
                delete_database(database.path)


def _check_confinement(options: Namespace, workspace: Workspace) -> bool:
    """Return whether the batch needs a container. Raise InputError if nothing can confine it."""
    if options.no_sandbox or options.scheduler:
        return False
    if options.container or (detect_protection() == UNCONFINED and list_installed_engines()):
        return True
    require_protection()
    require_unreadable([workspace.root, *options.sources, options.out.resolve(), Path.home()])
    return False


def _record_workspace(database: ClassDatabase, workspace: Workspace) -> None:
    assignment = load_assignment(database)
    if assignment.workspace_paths != (paths := list_workspace_paths(workspace, database.directory)):
        save_assignment(database, replace(assignment, workspace_paths=paths))


def _validate_options(options: Namespace) -> None:
    out = options.out.resolve()
    if options.container and (options.no_sandbox or options.scheduler):
        raise InputError("--container cannot be combined with --no-sandbox or --scheduler.")
    for name in ("only_these", "sections", "section", "replace", "same_students"):
        if getattr(options, name) and not options.sources:
            raise InputError(f"--{name.replace('_', '-')} needs a SOURCE.")
    for source in options.sources:
        if not source.exists():
            raise InputError(f"{source} does not exist.")
        if out.is_relative_to(source.resolve()):
            raise InputError(f"--out must lie outside {source}, which is never changed.")
        for name in MANAGED_DIRECTORIES:
            if source.resolve().is_relative_to((out / name).resolve()):
                raise InputError(
                    f"{source} is never changed, but a batch writes into {options.out / name}. "
                    "Use another --out."
                )
