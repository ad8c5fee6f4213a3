"""Distributing students over a thread pool or, for a large class and many jobs, a process pool.

One interpreter can evaluate results for only a few jobs. Worker processes are
forked, so they inherit the StudentGrader and import nothing at start-up. They share the cache.
"""

import os
import signal
import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from queue import SimpleQueue
lazy import multiprocessing
lazy from concurrent.futures import ProcessPoolExecutor

from grader.batch.executors import LocalExecutor, RequestExecutor
from grader.batch.student_grader import StudentGrader, StudentOutput
from grader.course.students import Student
from grader.sandbox.interpreter import CAN_FORK

_MIN_JOBS_FOR_PROCESSES, _MIN_STUDENTS_FOR_PROCESSES = 4, 60
_QUEUED_PER_JOB = 3
_CLEANUP_TIMEOUT_SECONDS = 10

_worker_grader: StudentGrader  # set in worker processes only
_worker_task_lock = threading.Lock()


def grade_students(grader: StudentGrader, students: list[Student]) -> Generator[StudentOutput]:
    """Yield each student's output as it is finished. Closing the generator cancels the rest."""
    remaining, executor = dict(enumerate(students)), grader.executor
    with ExitStack() as stack:
        stack.callback(grader.cache.remove_submission_locks)
        # If a worker process is killed, the pool breaks, and the threads below grade the rest.
        if _should_use_processes(executor, len(students)):
            with suppress(BrokenExecutor):
                yield from _grade_in_processes(grader, remaining)
        pool = ThreadPoolExecutor(executor.thread_count)
        stack.callback(pool.shutdown, cancel_futures=True)
        stack.callback(grader.close)
        yield from _map_unordered(pool, grader.grade_student, remaining, executor)


def _should_use_processes(executor: RequestExecutor, student_count: int) -> bool:
    return (
        CAN_FORK  # without a fork server, children are so slow that one process keeps up
        and isinstance(executor, LocalExecutor)
        and executor.job_count >= _MIN_JOBS_FOR_PROCESSES
        and student_count >= _MIN_STUDENTS_FOR_PROCESSES
    )


def _map_unordered(
    pool: Executor,
    grade_student: Callable[[Student], StudentOutput],
    remaining: dict[int, Student],
    executor: RequestExecutor,
) -> Iterator[StudentOutput]:
    """Yield the output for each of `remaining`, and remove that student from it."""
    indexes: dict[Future[StudentOutput], int] = {}
    finished: SimpleQueue[Future[StudentOutput]] = SimpleQueue()
    unsubmitted = list(reversed(remaining))
    while remaining:
        # The queue is bounded, because the job count of a cluster changes during the batch.
        while unsubmitted and len(indexes) < _QUEUED_PER_JOB * executor.job_count:
            future = pool.submit(grade_student, remaining[index := unsubmitted.pop()])
            indexes[future] = index
            future.add_done_callback(finished.put)
        output = (future := finished.get()).result()
        del remaining[indexes.pop(future)]
        yield output


def _grade_in_processes(
    grader: StudentGrader, remaining: dict[int, Student]
) -> Iterator[StudentOutput]:
    stop_reader, stop_writer = os.pipe()  # workers cancel their tasks when the writer closes
    with ExitStack() as stack:
        stack.callback(os.close, stop_reader)
        grader.database.close()  # each worker opens its own connection
        stack.enter_context(grader.cache.suspend_connection())
        try:
            pool = ProcessPoolExecutor(
                min(grader.executor.job_count, len(remaining)),
                multiprocessing.get_context("fork"),
                _initialize_worker,
                (grader, stop_reader, stop_writer),
            )
            stack.callback(pool.shutdown, cancel_futures=True)
        except OSError, NotImplementedError:  # this machine has no semaphores
            return
        finally:
            stack.callback(os.close, stop_writer)
        yield from _map_unordered(pool, _grade_in_worker, remaining, grader.executor)


def _initialize_worker(grader: StudentGrader, stop_reader: int, stop_writer: int) -> None:
    global _worker_grader
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the batch handles Ctrl-C
    os.close(stop_writer)
    grader.cache.open_connection(is_shared=True)
    _worker_grader = grader
    threading.Thread(target=_cancel_at_end_of_file, args=[stop_reader]).start()
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _grade_in_worker(student: Student) -> StudentOutput:
    with _worker_task_lock:
        return _worker_grader.grade_student(student)


def _cancel_at_end_of_file(descriptor: int) -> None:
    os.read(descriptor, 1)
    _worker_grader.close()


def _exit_with_parent() -> None:
    """Exit once the batch is killed, since an idle pool worker would wait forever."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    _worker_task_lock.acquire(timeout=_CLEANUP_TIMEOUT_SECONDS)  # leave no half-written file
    os._exit(1)
