"""The versions of a student's submission: its state after each attempt that counts."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from grader.course.database.connection import ClassDatabase
from grader.course.database.files import load_submission_files
from grader.course.grade import GradeStatus
from grader.course.manual_answers import AnswerFinder, ManualAnswer
from grader.course.students import Attempt, Student
from grader.model.answer_key import AnswerKey
from grader.model.config import Config
from grader.model.report import SubmissionResult
from grader.submissions.archives import UnreadableSubmissionError
from grader.submissions.attempts import has_gradable_work, merge_attempts
from grader.submissions.discovery import Submission, discover_submission
from grader.util.errors import InputError
from grader.util.hashing import compute_digest


@dataclass
class SubmissionVersion:
    """Grading fills in `submission_hash` and `result`, or else sets `status` and `cause`."""

    attempt: Attempt  # the newest that it includes, which determines its lateness
    submission: Submission | None = None
    manual_answers: dict[str, ManualAnswer] = field(default_factory=dict)
    attempt_name: str = ""  # empty if the student has only one
    status: GradeStatus = "graded"
    cause: str = ""
    submission_hash: str = ""
    result: SubmissionResult | None = None

    @property
    def files(self) -> dict[str, bytes]:
        return self.submission.files if self.submission else {}

    @property
    def has_work(self) -> bool:
        """Whether it has graded code or an answer."""
        has_code = bool(self.submission and self.submission.implemented)
        has_answer = any(answer.file for answer in self.manual_answers.values())
        return self.status != "grader_fault" and (has_code or has_answer)

    @property
    def work_digest(self) -> str:
        return compute_digest(sorted(self.files.items()))[:12]


def read_versions(
    database: ClassDatabase, student: Student, key: AnswerKey, config: Config, finder: AnswerFinder
) -> list[SubmissionVersion]:
    """Return the versions of `student`, oldest first. There is at least one."""
    latest = student.attempts[-1]
    try:
        versions = _merge_versions(database, student, key, config, finder)
    except UnreadableSubmissionError as error:
        return [
            SubmissionVersion(
                latest, None, finder.list_missing_answers(), status="unreadable", cause=str(error)
            )
        ]
    except InputError, OSError:
        raise
    except Exception as error:
        cause = f"reading failed with {error!r}"
        return [SubmissionVersion(latest, status="grader_fault", cause=cause)]
    for version in versions:
        submission = version.submission
        if submission and not (submission.code.definition_paths or submission.code.notebooks):
            version.status, version.cause = "no_code", _describe_missing_code(submission)
    return versions


def _merge_versions(
    database: ClassDatabase, student: Student, key: AnswerKey, config: Config, finder: AnswerFinder
) -> list[SubmissionVersion]:
    attempts, requested_files = student.attempts, config.submitted_files
    if not student.has_attempt_order:
        attempt_ids = ", ".join(attempt.lms_attempt_id for attempt in attempts)
        raise UnreadableSubmissionError(f"the order of its attempts is unknown: {attempt_ids}")
    counted: list[tuple[str, Submission]] = []
    versions: list[SubmissionVersion] = []
    skip_notes = []
    for number, attempt in enumerate(attempts, 1):
        timestamp = f" ({attempt.time:%d %b %Y, %H:%M})" if attempt.time else ""
        name = f"attempt {number} of {len(attempts)}{timestamp}"
        has_no_fallback = number == len(attempts) and not versions
        try:
            files = load_submission_files(database, attempt, requested_files)
            submission = discover_submission(files, key, requested_files)
        except UnreadableSubmissionError as error:
            if has_no_fallback:
                raise
            skip_notes.append(f"Passed over {name}: {error}.")
            continue
        earlier = versions[-1].submission if versions else None
        if finder.has_answer(submission.files) or has_gradable_work(
            earlier, finder.remove_untouched_forms(submission)
        ):
            counted.append((name, submission))
            merged = finder.find_answers(merge_attempts(counted), [item for _, item in counted])
            versions.append(SubmissionVersion(attempt, *merged, name))
        elif has_no_fallback:
            return [SubmissionVersion(attempt, *finder.find_answers(submission, [submission]))]
        else:
            skip_notes.append(f"Passed over {name}: it holds no work to grade.")
    for version in versions:
        if len(attempts) == 1:
            version.attempt_name = ""
        elif skip_notes and version.submission:
            notes = [*skip_notes, *version.submission.notes]
            version.submission = replace(version.submission, notes=notes, has_ignored_work=True)
    return versions


def _describe_missing_code(submission: Submission) -> str:
    file_names = ", ".join([*submission.files, *submission.other_files][:5]) or "no files to read"
    cause = f"no file defines a graded function; it holds {file_names}"
    locations = [*matches for matches in submission.similar_definitions.values()]
    similar_names = ", ".join(dict.fromkeys(location.source for location in locations))
    return f"{cause}, which define {similar_names}" if locations else cause
