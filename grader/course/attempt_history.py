"""The rules by which an attempt in a download joins the attempts that a student already has."""

from collections.abc import Callable
from datetime import datetime
from enum import Enum, auto

from msgspec.structs import replace

from grader.course.database.files import Manifest
from grader.course.students import Attempt, Student


class ImportEffect(Enum):
    UNCHANGED = auto()
    ADDED = auto()
    REPLACED = auto()
    OUTDATED = auto()  # the files are those of an earlier attempt, so a later one still counts


class AttemptHistory:
    def __init__(self, load_manifest: Callable[[str], Manifest]) -> None:
        self._load_manifest = load_manifest

    def has_equal_files(self, known: Attempt, new: Attempt) -> bool:
        """Compare the paths, and the contents that both attempts have stored."""
        if known.files_digest == new.files_digest or not (known.is_partial or new.is_partial):
            return known.files_digest == new.files_digest
        old_digests = self._load_manifest(known.files_digest).digests
        new_digests = self._load_manifest(new.files_digest).digests
        return old_digests.keys() == new_digests.keys() and all(
            digest == new_digests[path] or not (digest and new_digests[path])
            for path, digest in old_digests.items()
        )

    def has_submitted(self, student: Student, attempts: list[Attempt]) -> bool:
        """Return whether `student` has ever submitted the files of one of `attempts`."""
        known_attempts = student.attempts + student.replaced_attempts
        return any(self.has_equal_files(known, new) for known in known_attempts for new in attempts)

    def add_attempt(
        self, student: Student, new: Attempt, is_repair: bool = False, may_revert: bool = False
    ) -> ImportEffect:
        """Add `new` to `student`, unless they have submitted its files before.

        If the LMS identifies `new`, it updates the attempt with that id. Otherwise, with
        `is_repair`, it replaces the latest attempt. With `may_revert`, known files do so too.
        """
        attempts, lms_key = student.attempts, _get_lms_key(new)

        def list_comparable(candidates: list[Attempt]) -> list[int]:
            return [
                n for n, a in enumerate(candidates) if not lms_key or _get_lms_key(a) == lms_key
            ]

        indices = list_comparable(attempts)
        equal_indices = [n for n in indices if self.has_equal_files(attempts[n], new)]
        for index in equal_indices:
            attempts[index] = _update_attempt(attempts[index], new)
        if indices and indices[-1] in equal_indices:
            effect = ImportEffect.UNCHANGED
        elif not may_revert and (
            equal_indices
            or any(
                self.has_equal_files(student.replaced_attempts[n], new)
                for n in list_comparable(student.replaced_attempts)
            )
        ):
            effect = ImportEffect.OUTDATED
        elif indices and (lms_key or is_repair):
            student.replaced_attempts.append(old := attempts[indices[-1]])
            if not lms_key:  # a repair keeps the attempt's time and its position
                new = replace(old, files_digest=new.files_digest, is_partial=new.is_partial)
            attempts[indices[-1]], effect = new, ImportEffect.REPLACED
        else:
            attempts.append(new)
            effect = ImportEffect.ADDED
        if len(attempts) > 1:
            _sort_attempts(student)
        return effect


def _get_lms_key(attempt: Attempt) -> tuple[str, int] | None:
    key = attempt.lms_attempt_id, attempt.upload_number
    return key if any(key) else None


def _update_attempt(known: Attempt, new: Attempt) -> Attempt:
    """Return `known` with what `new`, which has equal files, adds to it."""
    if known.is_partial:
        known = replace(known, files_digest=new.files_digest, is_partial=new.is_partial)
    return replace(known, time=new.time, late_flag=new.late_flag) if _get_lms_key(new) else known


def _sort_attempts(student: Student) -> None:
    if student.has_attempt_order and all(attempt.time for attempt in student.attempts):
        student.attempts.sort(key=lambda attempt: attempt.time or datetime.min)
    elif all(attempt.upload_number for attempt in student.attempts):
        student.attempts.sort(key=lambda attempt: attempt.upload_number)
