"""Reading the attempts in a download, and adding their files to the database."""

from collections import defaultdict
from collections.abc import Callable

from grader.course.database.files import FileWriter
from grader.course.students import Attempt
from grader.lms.download import DownloadEntry
from grader.submissions.archives import ZipNode
from grader.submissions.files import SubmissionFiles, read_submission_files
from grader.util.parallel import map_in_forks


def read_attempts(
    entries: list[DownloadEntry],
    source: str,
    requested_files: list[str],
    writer: FileWriter,
    job_count: int,
) -> list[list[Attempt]]:
    """Return the attempts of each of `entries`.

    With several jobs, entries are first looked up in parallel, and the new ones are read again.
    """

    def read_entry(
        entry: DownloadEntry, get_digest: Callable[[SubmissionFiles], str]
    ) -> list[Attempt]:
        uploads_by_attempt, attempts = defaultdict(list), []
        for upload in sorted(entry.uploads, key=lambda upload: upload.order):
            uploads_by_attempt[upload.attempt].append(upload)
        for attempt_id, uploads in uploads_by_attempt.items():
            nodes = [(upload.path, upload.node) for upload in uploads if upload.node]
            files = read_submission_files(nodes, requested_files, keep_other_files=True)
            attempts.append(
                Attempt(
                    get_digest(files),
                    source,
                    attempt_id,
                    next((upload.order for upload in uploads if upload.order), 0),
                    uploads[-1].time,
                    None if uploads[0].late is None else any(upload.late for upload in uploads),
                    not files.other_contents.keys() >= set(files.other_files),
                )
            )
        return attempts

    # Forked processes would share a zip's file position.
    is_zipped = any(isinstance(u.node, ZipNode) for entry in entries for u in entry.uploads)
    if job_count == 1 or is_zipped:
        return [read_entry(entry, writer.add_submission) for entry in entries]
    found = map_in_forks(
        lambda entry: read_entry(entry, writer.find_submission), entries, job_count
    )
    return [
        attempts
        if all(attempt.files_digest for attempt in attempts)
        else read_entry(entry, writer.add_submission)
        for entry, attempts in zip(entries, found, strict=True)
    ]
