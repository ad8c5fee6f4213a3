"""Matching the entries of a download to the students who are already in the database."""

from collections import Counter, defaultdict

from grader.course.ambiguity import AmbiguityChecks, ImportedEntry, get_qualified_name
from grader.course.attempt_history import AttemptHistory
from grader.course.students import Student
from grader.lms.download import DownloadEntry
from grader.util.errors import InputError

type StudentsByKey = defaultdict[tuple[str, str], list[Student]]


class StudentMatcher:
    """Matches one download against `students`, to which it appends the new ones."""

    def __init__(
        self,
        students: list[Student],
        history: AttemptHistory,
        is_repair: bool,
        has_same_students: bool,
        source_names: list[str],
    ) -> None:
        self._students, self._history = students, history
        self._checks = AmbiguityChecks(students, history, source_names)
        self._is_repair, self._has_same_students = is_repair, has_same_students
        self._by_identity: StudentsByKey = defaultdict(list)
        self._by_label: dict[str, list[Student]] = defaultdict(list)
        for student in students:
            self._by_identity[_get_identity(student)].append(student)
            self._by_label[student.label].append(student)
            if not student.lms and (name := get_qualified_name(student)) != student.label:
                self._by_label[name].append(student)

    def match_entries(self, imported: list[ImportedEntry], source: str) -> list[Student]:
        """Return the student of each of `imported`. `source` is relative to DIR."""
        self._checks.require_no_student_as_wrapper(imported)
        self._rename_sections(imported)
        self._assign_sections(imported)
        counts = Counter((_get_identity(item.entry), item.entry.section) for item in imported)
        candidate_lists = [
            self._find_candidates(item, counts[_get_identity(item.entry), item.entry.section] > 1)
            for item in imported
        ]
        self._checks.require_one_candidate(imported, candidate_lists)
        matches = [next(iter(candidates), None) for candidates in candidate_lists]
        self._checks.require_no_student_as_only_content(imported, matches)
        if not (self._has_same_students or self._is_repair):
            self._checks.require_same_section(imported, matches, source)
        return [
            self._update_student(student, item)
            for student, item in zip(matches, imported, strict=True)
        ]

    def _find_candidates(self, item: ImportedEntry, has_namesake: bool) -> list[Student]:
        """`has_namesake` is true if the same section of the download has the name twice."""
        entry = item.entry
        candidates = self._by_identity[_get_identity(entry)] or [
            known  # a carried result has an LMS id, but no account
            for known in self._by_identity[entry.lms, entry.id or entry.name]
            if known.has_only_carried_result
        ]
        if entry.lms:
            return candidates[:1]
        if not candidates:
            candidates = [
                student
                for student in self._by_label[entry.name]
                if not student.lms or self._history.has_submitted(student, item.attempts)
            ]
        if self._is_repair and not any(student.is_in_class for student in candidates):
            candidates = self._by_label[entry.name] or [
                student for student in self._students if entry.name in (student.name, student.id)
            ]
        if entry.section:
            candidates = [student for student in candidates if student.section == entry.section]
        if has_namesake:
            candidates = [
                student for student in candidates if student.entry_name == item.entry_name
            ]
        candidates = [student for student in candidates if student.is_in_class] or candidates
        if self._is_repair and not any(student.is_in_class for student in candidates):
            raise InputError(
                f"--replace: {entry.name} is not in the class. Name it as grades.csv does."
            )
        return self._select_namesakes(item, candidates) if len(candidates) > 1 else candidates

    def _select_namesakes(self, item: ImportedEntry, candidates: list[Student]) -> list[Student]:
        is_same_section = len({student.section for student in candidates}) == 1
        for selected in (
            [s for s in candidates if self._history.has_submitted(s, item.attempts)],
            [s for s in candidates if is_same_section and s.entry_name == item.entry_name],
            [s for s in candidates if self._has_same_students and not s.section],
        ):
            if len(selected) == 1:
                return selected
        return candidates

    def _rename_sections(self, imported: list[ImportedEntry]) -> None:
        """A new section with the names and files of most of an old one is that one, renamed."""
        sizes = Counter(student.section for student in self._students if student.is_in_class)
        sections = {item.entry.section for item in imported}
        # An earlier release kept the suffix of a section's zip.
        new_names = {f"{name}.zip": name for name in sections if name and name not in sizes}
        match_counts = Counter(
            (student.section, item.entry.section)
            for item in imported
            if item.entry.section and item.entry.section not in sizes
            for student in self._by_identity[_get_identity(item.entry)]
            if student.section and self._history.has_submitted(student, item.attempts)
        )
        for (old_name, new_name), match_count in match_counts.items():
            if match_count > max(1, sizes[old_name] / 2):
                new_names[old_name] = new_name
        for student in self._students:
            if student.section not in sections:
                student.section = new_names.get(student.section, student.section)

    def _assign_sections(self, imported: list[ImportedEntry]) -> None:
        """Give a section to the students who were imported without one, and are now in one."""
        claims: dict[tuple[str, str], list[ImportedEntry]] = defaultdict(list)
        for item in (item for item in imported if item.entry.section and not item.entry.lms):
            namesakes = self._by_identity[identity := _get_identity(item.entry)]
            sections = [student.section for student in namesakes]
            if sections.count("") == 1 and item.entry.section not in sections:
                claims[identity].append(item)
        students = {key: next(s for s in self._by_identity[key] if not s.section) for key in claims}
        owners = {
            key: [i for i in items if self._history.has_submitted(students[key], i.attempts)]
            for key, items in claims.items()
        }
        # A section is an earlier download if some files are equal, and most names.
        known_count = sum(s.is_in_class and not (s.lms or s.section) for s in self._students)
        sizes = Counter(item.entry.section for item in imported)
        name_counts = Counter(item.entry.section for items in claims.values() for item in items)
        earlier_sections = {
            section
            for section in {item.entry.section for items in owners.values() for item in items}
            if name_counts[section] > min(sizes[section], known_count) / 2
        }
        for key, items in claims.items():
            student = students[key]
            if len(items) > 1 and owners[key]:
                self._split_student(student, owners[key])
                continue
            if not (self._has_same_students or student.has_only_carried_result):
                items = [item for item in items if item.entry.section in earlier_sections]
            if len(items) == 1:
                student.section = items[0].entry.section

    def _split_student(self, student: Student, owners: list[ImportedEntry]) -> None:
        """Divide the attempts of `student` among namesakes. The latest keeps the student_id."""

        def list_own(item: ImportedEntry) -> list[int]:
            return [
                index
                for index, known in enumerate(student.attempts)
                if any(self._history.has_equal_files(known, new) for new in item.attempts)
            ]

        heir = max(owners, key=lambda item: max(list_own(item), default=-1))
        student.section, moved = heir.entry.section, set()
        for item in (item for item in owners if item.entry.section != student.section):
            namesake = self._update_student(None, item)
            namesake.split_from = student.student_id or None
            namesake.attempts = [student.attempts[index] for index in list_own(item)]
            moved.update(list_own(item))
        moved -= set(list_own(heir))
        student.attempts = [a for index, a in enumerate(student.attempts) if index not in moved]
        student.add_alias(student.label)
        student.label = ""  # each namesake gets their section in their label

    def _update_student(self, student: Student | None, item: ImportedEntry) -> Student:
        """Return `student`, or else a new one, with the details that `item` provides."""
        entry = item.entry
        if not student and entry.lms:  # an account may be in several sections of one download
            student = next(iter(self._by_identity[_get_identity(entry)]), None)
        if not student:
            student = Student(entry.name, lms=entry.lms, id=entry.id, account=entry.account)
            self._students.append(student)
            self._by_identity[_get_identity(student)].append(student)
        if student.lms == entry.lms:
            student.account, student.section = entry.account, student.section or entry.section
            student.name = student.name or entry.name  # empty if only manual grades were known
            if student.name == entry.name:
                student.entry_name = item.entry_name
            elif entry.lms:
                student.add_alias(entry.name)
        return student


def _get_identity(student: Student | DownloadEntry) -> tuple[str, str]:
    return student.lms, student.account or student.id or student.name
