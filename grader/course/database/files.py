"""The `files` table: each submitted file, and each attempt's manifest, under its content's hash."""

import hashlib

import msgspec
from msgspec import Struct

from grader.analysis.names import is_markdown
from grader.analysis.notebook import has_code
from grader.course.database.connection import ClassDatabase
from grader.course.students import Attempt
from grader.submissions.files import SubmissionFiles, is_graded_file
from grader.util.errors import InputError

_MAX_PENDING_BYTES = 32_000_000  # bounds memory, and how long a review waits to save a grade


class Manifest(Struct, frozen=True, omit_defaults=True):
    """The files of one attempt."""

    digests: dict[str, str | None]  # by path; None for a file whose content is not stored
    skip_notes: list[str] = []
    read_errors: list[str] = []


_decode_manifest = msgspec.json.Decoder(Manifest).decode


def compute_file_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


class FileWriter:
    """Buffers new files until `flush`. A file that no attempt refers to has no effect."""

    def __init__(self, database: ClassDatabase) -> None:
        self._database = database
        self._pending: dict[str, bytes] = {}
        self._pending_bytes = 0
        with database.read() as connection:
            self._digests = {digest for (digest,) in connection.execute("SELECT digest FROM files")}

    def add_submission(self, submitted: SubmissionFiles) -> str:
        """Add the files of one attempt, and return the digest of their manifest."""
        digest, contents = _hash_submission(submitted)
        for new_digest in set(contents).difference(self._digests):
            self._pending[new_digest] = contents[new_digest]
            self._pending_bytes += len(contents[new_digest])
        self._digests.update(contents)
        if self._pending_bytes > _MAX_PENDING_BYTES:
            self.flush()
        return digest

    def find_submission(self, submitted: SubmissionFiles) -> str:
        """Return the digest of the manifest if all the files have been added, and otherwise ""."""
        digest, contents = _hash_submission(submitted)
        return digest if self._digests.issuperset(contents) else ""

    def load_manifest(self, digest: str) -> Manifest:
        return _decode_manifest(self._pending.get(digest) or read_file(self._database, digest))

    def flush(self) -> None:
        if self._pending:
            with self._database.write() as connection:
                connection.executemany("REPLACE INTO files VALUES (?, ?)", self._pending.items())
        self._pending, self._pending_bytes = {}, 0


def _hash_submission(submitted: SubmissionFiles) -> tuple[str, dict[str, bytes]]:
    """Return the digest of the manifest, and the content of it and of each file by digest."""
    digests: dict[str, str | None] = dict.fromkeys(submitted.other_files)
    contents = {}
    for path, content in (submitted.files | submitted.other_contents).items():
        digests[path] = digest = compute_file_digest(content)
        contents[digest] = content
    manifest = Manifest(digests, submitted.skip_notes, submitted.read_errors)
    content = msgspec.json.encode(manifest, order="deterministic")
    contents[digest := compute_file_digest(content)] = content
    return digest, contents


def read_file(database: ClassDatabase, digest: str) -> bytes:
    with database.read() as connection:
        row = connection.execute("SELECT content FROM files WHERE digest = ?", [digest]).fetchone()
    if row and isinstance(row[0], bytes) and compute_file_digest(row[0]) == digest:
        return row[0]
    with database.write() as connection:  # so that the next import stores it again
        connection.execute("DELETE FROM files WHERE digest = ?", [digest])
    raise InputError(
        f"A submitted file in {database.path} is missing or damaged. Give the batch its download "
        "again, or restore your backup."
    )


def load_manifest(database: ClassDatabase, attempt: Attempt) -> Manifest:
    return _decode_manifest(read_file(database, attempt.files_digest))


def load_submission_files(
    database: ClassDatabase, attempt: Attempt, requested_files: list[str]
) -> SubmissionFiles:
    """Return the source files and `requested_files` of `attempt`, and the others' paths."""
    manifest = load_manifest(database, attempt)
    submitted = SubmissionFiles(skip_notes=manifest.skip_notes, read_errors=manifest.read_errors)
    for path, digest in manifest.digests.items():
        is_notebook = digest and is_markdown(path) and has_code(path, read_file(database, digest))
        if not (is_notebook or is_graded_file(path, requested_files)):
            submitted.other_files.append(path)
        elif digest:
            submitted.files[path] = read_file(database, digest)
        else:
            submitted.skip_notes.append(
                f"{path} was handed in, but is not stored: the batch needs its download again."
            )
    return submitted


def delete_unreferenced_files(database: ClassDatabase) -> None:
    with database.write() as connection:
        connection.execute(
            """DELETE FROM files WHERE digest NOT IN (
                SELECT files_digest FROM attempts
                UNION
                SELECT entry.value
                FROM attempts
                JOIN files AS manifest ON manifest.digest = files_digest
                JOIN json_each(CAST(manifest.content AS TEXT), '$.digests') AS entry
                WHERE entry.value IS NOT NULL
            )"""
        )
