"""A student's results: as the database stores them, and with the course policy applied."""

from msgspec import Struct

from grader.course.grade import GradeStatus
from grader.course.manual_answers import ManualAnswer
from grader.course.students import Attempt, Student
from grader.grading.scoring import ScoreAdjustments
from grader.model.config import PartConfig
from grader.model.report import Verdict

# Such code may be correct or not, so each submission is reviewed individually.
INTERFACE_MISTAKES = {
    "other_name": "under another name",
    "other_signature": "with another signature",
}


class GradedVersion(Struct, omit_defaults=True):
    """The results of a submission as it stood after one attempt. No policy affects them."""

    status: GradeStatus
    cause: str = ""
    attempt: Attempt | None = None  # the newest that it includes, which determines its lateness
    attempt_name: str = ""  # empty if the student has only one
    notes: list[str] = []
    has_skipped_files: bool = False
    verdicts: dict[str, Verdict] = {}
    isolation: str = ""
    missing_packages: list[str] = []  # those that the code failed to import
    run_digest: str = ""  # the cache key of the verdicts
    # The digest of each graded file by path. If no code was graded, of each submitted file.
    files: dict[str, str] = {}
    definition_paths: dict[str, str] = {}  # part id -> the file that defines its function
    work_digest: str = ""  # of the graded files
    part_digests: dict[str, str] = {}  # part id -> the digest of the work for that part
    token_hash: str = ""
    manual_answers: dict[str, ManualAnswer] = {}
    pictures_digest: str = ""  # the cache key of the report's images


class StudentResult(Struct, omit_defaults=True):
    attempts_digest: str
    inputs_digest: str  # of everything else that `versions` depend on
    versions: list[GradedVersion]  # oldest first
    lacks_earlier_versions: bool = False  # they are graded only under `attempt: best`


class StudentRecord(GradedVersion, kw_only=True):
    """The version that counts for `student`, and their adjustments."""

    student: Student
    author_id: int = 0  # the student_id of whoever submitted the work
    partner_ids: list[int] = []  # of those who share it through `same_as`
    split_from: int | None = None  # of the author
    same_as: str = ""  # their label, if they are another student
    output_name: str = ""  # in reports/ and code/
    adjustment: ScoreAdjustments = ScoreAdjustments()
    lateness_warning: str = ""

    @property
    def used_slip_days(self) -> int:
        slip_days = self.adjustment.lateness.slip_days
        return slip_days.used if slip_days else 0

    @property
    def is_manually_gradable(self) -> bool:
        return self.status not in ("unmatched", "grader_fault")

    @property
    def related_ids(self) -> list[int]:
        """The other student_ids under which this work may have been given a manual grade."""
        return [*self.partner_ids, self.split_from] if self.split_from else self.partner_ids

    def get_group_key(self, part: PartConfig) -> str:
        """Return a key shared by equal failures or equal manual answers, or "" for no group."""
        if part.manual:
            answer = self.manual_answers.get(part.id)
            # An unreadable submission may contain the answer, so it is not grouped as missing.
            return answer.digest if answer and (answer.file or self.status == "graded") else ""
        verdict = self.verdicts.get(part.id)
        if not verdict or verdict.status == "passed" or verdict.blocked_by:
            return ""
        if not verdict.failure_signature or verdict.mistake in INTERFACE_MISTAKES:
            return ""
        return f"{verdict.mistake or verdict.status} {verdict.failure_signature}"
