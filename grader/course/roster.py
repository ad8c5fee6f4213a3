"""Importing downloads into the class: its students, their attempts and their labels."""

import posixpath
from collections import Counter, defaultdict

import msgspec
from msgspec import Struct

from grader.course.ambiguity import ImportedEntry
from grader.course.attempt_history import AttemptHistory, ImportEffect
from grader.course.attempt_reader import read_attempts
from grader.course.database.connection import ClassDatabase
from grader.course.database.files import FileWriter
from grader.course.database.students import load_students, save_students
from grader.course.matching import StudentMatcher
from grader.course.students import Student
from grader.lms.download import DownloadEntry

type Downloads = list[tuple[str, list[DownloadEntry]]]  # each SOURCE's path, relative to DIR


class ImportOptions(Struct, frozen=True):
    only_these: bool = False
    replace: bool = False
    same_students: bool = False
    job_count: int = 1


class ImportSummary(Struct):
    """What an import did. Students are given by label."""

    kept_count: int = 0  # of the students who are in none of the sources
    sections: list[str] = []
    resubmitted: list[str] = []
    replaced: list[str] = []
    outdated: list[str] = []
    namesakes: list[str] = []  # without a section, and kept apart from a namesake who has one


class Roster:
    """The students of a class. The database is unchanged until `save_students`."""

    def __init__(self, database: ClassDatabase) -> None:
        self._database, self._all_students = database, load_students(database)
        self._saved_states = set(map(msgspec.msgpack.encode, self._all_students))
        self.unmatched_files: list[Student] = []
        self._files: FileWriter | None = None

    @property
    def students(self) -> list[Student]:
        return [student for student in self._all_students if student.is_in_class]

    def import_downloads(
        self, downloads: Downloads, requested_files: list[str], options: ImportOptions
    ) -> ImportSummary:
        if not downloads:
            return ImportSummary()
        self._files = FileWriter(self._database)
        history = AttemptHistory(self._files.load_manifest)
        imported_ids: set[int] = set()  # of the objects, since new students have no student_id
        affected: dict[ImportEffect, list[Student]] = defaultdict(list)
        source_names = [posixpath.basename(source) for source, _ in downloads]
        for source_name, (source, entries) in zip(source_names, downloads, strict=True):
            self.unmatched_files += [
                Student(
                    entry.name, unmatched_reason=entry.unmatched_reason, source_name=source_name
                )
                for entry in entries
                if entry.unmatched_reason
            ]
            matched = [entry for entry in entries if not entry.unmatched_reason]
            is_mostly_known = 2 * len(self._all_students) > len(matched)
            job_count = options.job_count if is_mostly_known else 1
            attempts = read_attempts(matched, source, requested_files, self._files, job_count)
            imported = list(map(ImportedEntry, matched, attempts, strict=True))
            matcher = StudentMatcher(
                self._all_students, history, options.replace, options.same_students, source_names
            )
            # In a whole class, known files are the old download and not a repair.
            may_revert = options.replace and len(imported) == 1
            for item, student in zip(
                imported, matcher.match_entries(imported, source), strict=True
            ):
                if options.only_these and id(student) not in imported_ids:
                    _drop_work(student)
                imported_ids.add(id(student))
                had_attempts = bool(student.attempts)
                for attempt in item.attempts:
                    effect = history.add_attempt(student, attempt, options.replace, may_revert)
                    if had_attempts:
                        affected[effect].append(student)
        for student in self._all_students if options.only_these else []:
            if id(student) not in imported_ids:
                _drop_work(student)
        self._assign_labels()

        def list_labels(effect: ImportEffect) -> list[str]:
            return sorted({student.label for student in affected[effect]})

        new_names = {s.name for s in self._all_students if s.section and not s.student_id}
        return ImportSummary(
            len(self.students) - len(imported_ids),
            sorted({entry.section_path for _, entries in downloads for entry in entries} - {""}),
            list_labels(ImportEffect.ADDED),
            list_labels(ImportEffect.REPLACED),
            list_labels(ImportEffect.OUTDATED),
            [s.label for s in self.students if s.name in new_names and not (s.section or s.lms)],
        )

    def save_students(self) -> bool:
        """Store the imported files and the changed students, and return whether there are any."""
        changed_students = [
            student
            for student in self._all_students
            if msgspec.msgpack.encode(student) not in self._saved_states
        ]
        with self._database.write():
            if self._files:
                self._files.flush()
            save_students(self._database, changed_students)
        return bool(changed_students)

    def _assign_labels(self) -> None:
        """Label the new students. A label stays while its student is in the class."""
        for student in (student for student in self._all_students if not student.is_in_class):
            student.add_alias(student.label)
            student.label = ""
        students = self.students + self.unmatched_files
        name_counts = Counter(student.name.casefold() for student in students)
        used_labels = {student.label.casefold() for student in students}
        for student in (student for student in students if not student.label):
            label = student.name
            if name_counts[label.casefold()] > 1:
                label += f" ({student.id or student.section or student.entry_name or '?'})"
            while label.casefold() in used_labels:
                label += "+"
            used_labels.add(label.casefold())
            student.label = label


def _drop_work(student: Student) -> None:
    student.attempts, student.replaced_attempts, student.carried_result = [], [], None
