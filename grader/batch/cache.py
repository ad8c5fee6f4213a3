"""DIR/.cache/executions.sqlite: what code returned and its verdicts, under digests of all inputs.

It lets an interrupted batch resume, and identical code run once. No grade is read from it.
"""

import shutil
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
from filelock import BaseFileLock, FileLock, Timeout

from grader.course.database.connection import delete_database, is_host_error
from grader.course.paths import CACHE_DIRECTORY
from grader.model.report import SubmissionResult
from grader.model.results import ExecutionResult
from grader.util.errors import InputError
from grader.util.files import make_private_directory
from grader.util.hashing import add_checksum, strip_checksum

CACHE_FILE = f"{CACHE_DIRECTORY}/executions.sqlite"
_SCHEMA = "CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, content BLOB NOT NULL)"
_LOCK_TIMEOUT_SECONDS, _SHARED_TIMEOUT_SECONDS = 0.5, 300


class ExecutionCache:
    """Thread-safe. Its user holds `lock_batch`. A corrupt entry or file counts as a miss."""

    def __init__(self, output_directory: Path, locks_directory: Path | None = None) -> None:
        self._path, self._lock = output_directory / CACHE_FILE, threading.Lock()
        self._locks_directory = locks_directory or output_directory / CACHE_DIRECTORY / "locks"
        self._is_corrupt = False
        try:
            self.open_connection(is_shared=False)
        except sqlite3.DatabaseError:
            delete_database(self._path)
            self.open_connection(is_shared=False)

    def open_connection(self, is_shared: bool) -> None:
        """Open the database. `is_shared` needs a file system that supports shared memory maps."""
        self._path.touch(0o600)
        self._connection = connection = sqlite3.connect(
            self._path, timeout=_SHARED_TIMEOUT_SECONDS, check_same_thread=False
        )
        try:
            connection.execute(f"PRAGMA locking_mode = {'NORMAL' if is_shared else 'EXCLUSIVE'}")
            connection.execute("PRAGMA synchronous = NORMAL")
            if not is_shared:
                connection.execute("PRAGMA journal_mode = WAL")
                connection.execute(_SCHEMA)
                Path(f"{self._path}-shm").unlink(missing_ok=True)  # left by shared connections
        except sqlite3.DatabaseError as error:
            connection.close()
            self._raise_host_error(error)
            raise

    def close(self) -> None:
        self._connection.close()
        if self._is_corrupt:
            delete_database(self._path)
            self._is_corrupt = False

    @contextmanager
    def suspend_connection(self) -> Iterator[None]:
        """Disconnect while forked processes use the cache: a connection must not cross a fork."""
        self.close()
        try:
            yield
        finally:
            self.open_connection(is_shared=False)

    def create_submission_lock(self, submission_hash: str) -> BaseFileLock:
        """Return a lock that excludes other threads and processes, and dies with its holder."""
        return FileLock(self._locks_directory / submission_hash)

    def remove_submission_locks(self) -> None:
        shutil.rmtree(self._locks_directory, ignore_errors=True)

    def get_execution_result(self, request_hash: str) -> ExecutionResult | None:
        return self._get_entry(request_hash, "", ExecutionResult)

    def get_submission_result(
        self, submission_hash: str, evaluation_hash: str
    ) -> SubmissionResult | None:
        return self._get_entry(submission_hash, evaluation_hash, SubmissionResult)

    def save_results(
        self,
        submission_hash: str,
        evaluation_hash: str,
        result: SubmissionResult,
        execution_results: dict[str, ExecutionResult],
    ) -> None:
        entries = [(key, "", value) for key, value in execution_results.items()]
        rows = [
            (key, add_checksum(key + version, version.encode() + msgspec.msgpack.encode(value)))
            for key, version, value in (*entries, (submission_hash, evaluation_hash, result))
        ]
        with self._use_connection() as connection:
            connection.executemany("REPLACE INTO entries VALUES (?, ?)", rows)

    def clear_results(self) -> None:
        self.close()
        delete_database(self._path)
        self.open_connection(is_shared=False)

    def _get_entry[T](self, key: str, version: str, value_type: type[T]) -> T | None:
        """Return the entry if it was saved with `version`. Each key keeps one version only."""
        row = None
        with self._use_connection() as connection:
            row = connection.execute("SELECT content FROM entries WHERE key = ?", [key]).fetchone()
        content = row and strip_checksum(key + version, row[0])
        if content and content.startswith(prefix := version.encode()):
            return msgspec.msgpack.decode(content.removeprefix(prefix), type=value_type)
        return None

    @contextmanager
    def _use_connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._connection as connection:
                yield connection
        except sqlite3.DatabaseError as error:
            self._raise_host_error(error)
            self._is_corrupt = True

    def _raise_host_error(self, error: sqlite3.DatabaseError) -> None:
        if is_host_error(error):
            message = f"{self._path}: {error}. Once that is fixed, the same command resumes."
            raise InputError(message) from None


@contextmanager
def lock_batch(output_directory: Path) -> Iterator[None]:
    """Hold the lock that excludes another batch, and dies with this process."""
    output_directory.mkdir(parents=True, exist_ok=True)
    make_private_directory(output_directory / CACHE_DIRECTORY)
    try:
        lock = FileLock(output_directory / CACHE_DIRECTORY / "batch.lock")
        holder = lock.acquire(_LOCK_TIMEOUT_SECONDS)
    except Timeout:
        message = f"Another run is using {output_directory}. Try again when it has ended."
        raise InputError(message) from None
    with holder:
        yield


@contextmanager
def open_cache(output_directory: Path) -> Iterator[ExecutionCache]:
    with lock_batch(output_directory), closing(ExecutionCache(output_directory)) as cache:
        yield cache
