"""Opening the class database, and its transactions.

It uses a rollback journal and not a write-ahead log, so that it is one file between transactions,
and needs no shared memory, which network drives lack.
"""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Self

import msgspec

from grader.course.database.schema import APPLICATION_ID, BATCH_TABLES, FORMAT_VERSION, TABLES
from grader.course.paths import DATABASE_FILE
from grader.util.errors import InputError
from grader.util.files import restrict_permissions
lazy from grader.course.migrations.directory import migrate_directory

_BUSY_TIMEOUT_SECONDS = 60
_HOST_ERROR_CODES = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_NOLFS,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_READONLY,
}


def is_host_error(error: Exception) -> bool:
    """Return whether the disk, its permissions or another process caused `error`, not the data."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _HOST_ERROR_CODES


class ClassDatabase:
    """Thread-safe. It connects on first use, also after `close`, which must precede a fork."""

    def __init__(self, path: Path, directory: Path | None = None) -> None:
        """Open or create `path`, which is private for the seed. DIR defaults to its parent."""
        self.path, self.directory = path, directory or path.parent
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        if not path.exists():
            path.touch(0o600)
        try:
            self._initialize()
        except BaseException:
            self.close()
            raise
        restrict_permissions(path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def read(self) -> AbstractContextManager[sqlite3.Connection]:
        """Begin a transaction that sees one state. Keep it short: it delays other commits."""
        return self._run_transaction("BEGIN")

    def write(self) -> AbstractContextManager[sqlite3.Connection]:
        """Begin a transaction that is on disk when it ends. A nested one joins the outer one."""
        return self._run_transaction("BEGIN IMMEDIATE")

    def copy_to(self, path: Path) -> None:
        """Replace `path` with a private, consistent copy."""
        delete_database(path)
        path.touch(0o600)
        with self._connect() as connection, closing(sqlite3.connect(path)) as copy:
            connection.backup(copy)

    def merge_batch_tables(self, path: Path) -> None:
        """Take over what a batch has stored in the copy at `path`. Manual grades are kept."""
        with self._connect() as connection:
            connection.execute("ATTACH ? AS copy", [bytes(path)])
            try:
                with self.write():
                    connection.execute("PRAGMA defer_foreign_keys = ON")
                    for table in BATCH_TABLES:
                        if table == "files":  # it is large, and its rows never change
                            _merge_files(connection)
                        else:
                            connection.execute(f"DELETE FROM main.{table}")
                            connection.execute(
                                f"INSERT INTO main.{table} SELECT * FROM copy.{table}"
                            )
            finally:
                connection.execute("DETACH copy")

    @contextmanager
    def _run_transaction(self, begin_statement: str) -> Iterator[sqlite3.Connection]:
        with self._connect() as connection:
            if connection.in_transaction:
                yield connection
                return
            connection.execute(begin_statement)
            with connection:
                yield connection

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        """Lock the connection, and convert errors of the storage and its content to InputError."""
        try:
            with self._lock:
                if not self._connection:
                    self._connection = sqlite3.connect(
                        self.path,
                        timeout=_BUSY_TIMEOUT_SECONDS,
                        isolation_level=None,
                        check_same_thread=False,
                    )
                    self._connection.execute("PRAGMA foreign_keys = ON")
                    self._connection.execute("PRAGMA synchronous = EXTRA")
                yield self._connection
        except (sqlite3.DatabaseError, msgspec.DecodeError, UnicodeDecodeError) as error:
            if is_host_error(error):
                message = f"{self.path}: {error}. Once that is fixed, the same command resumes."
            else:
                message = f"{self.path} is damaged ({error}). Restore it from your backup."
            raise InputError(message) from None

    def _initialize(self) -> None:
        with self.read() as connection:
            is_empty = not connection.execute("SELECT 1 FROM sqlite_schema").fetchone()
        if is_empty:
            with self.write() as connection:
                for name, columns in TABLES.items():
                    connection.execute(f"CREATE TABLE IF NOT EXISTS {name} {columns}")
                connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        with self.read() as connection:
            (application_id,) = connection.execute("PRAGMA application_id").fetchone()
            (version,) = connection.execute("PRAGMA user_version").fetchone()
        if application_id != APPLICATION_ID:
            raise InputError(f"{self.path} is not from a batch. Move it, or use another --out.")
        if version > FORMAT_VERSION:
            raise InputError(
                f"{self.path} has format {version}, from a newer grader. Upgrade this one."
            )


def has_database(directory: Path) -> bool:
    """Return whether `directory` holds a class, upgrading it if it is from an earlier release."""
    if not (directory / DATABASE_FILE).exists():
        migrate_directory(directory)
    return (directory / DATABASE_FILE).is_file()


def open_database(directory: Path, create: bool = False) -> ClassDatabase:
    """Open the database of `directory`, the --out directory of a batch."""
    if not (has_database(directory) or create):
        raise InputError(f"{directory} holds no results. Give the --out directory of a batch.")
    directory.mkdir(parents=True, exist_ok=True)
    return ClassDatabase(directory / DATABASE_FILE)


def delete_database(path: Path) -> None:
    """Delete the SQLite file `path`, and the side files that would corrupt a new one there."""
    for suffix in ("-journal", "-wal", "-shm", ""):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def _merge_files(connection: sqlite3.Connection) -> None:
    connection.execute("DELETE FROM main.files WHERE digest NOT IN (SELECT digest FROM copy.files)")
    connection.execute(
        "INSERT INTO main.files SELECT * FROM copy.files "
        "WHERE digest NOT IN (SELECT digest FROM main.files)"
    )
