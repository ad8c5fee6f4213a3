"""The checks that stop an import whose plain directories could be different students."""

import posixpath
from dataclasses import dataclass
from itertools import count

from grader.course.attempt_history import AttemptHistory
from grader.course.students import Attempt, Student
from grader.lms.download import DownloadEntry
from grader.util.errors import AmbiguousInputError
from grader.util.text import truncate_text


@dataclass(slots=True)
class ImportedEntry:
    """A download's entry, after its files have been read."""

    entry: DownloadEntry
    attempts: list[Attempt]

    @property
    def entry_name(self) -> str:
        uploads = self.entry.uploads
        return uploads[0].node.name if uploads and uploads[0].node and not self.entry.lms else ""


class AmbiguityChecks:
    def __init__(
        self, students: list[Student], history: AttemptHistory, source_names: list[str]
    ) -> None:
        """`source_names` are those of every SOURCE in the command, for the flags it suggests."""
        self._students, self._history, self._source_names = students, history, source_names

    def require_no_student_as_wrapper(self, imported: list[ImportedEntry]) -> None:
        """The only directory in SOURCE was read as the class, but it may be a known student."""
        entries = (item.entry for item in imported)
        for path in {e.section_path for e in entries if not (e.lms or e.id or e.section)}:
            name = posixpath.basename(path).removesuffix(".zip")
            if name and any(name in (s.label, s.name) for s in self._students):
                raise _create_reading_error(
                    path, "is named like a student in the class, but could hold several"
                )

    def require_one_candidate(
        self, imported: list[ImportedEntry], candidate_lists: list[list[Student]]
    ) -> None:
        for item, candidates in zip(imported, candidate_lists, strict=True):
            if len(candidates) < 2:
                continue
            candidates.sort(key=lambda student: student.section)
            # A flag applies to all of SOURCE, so it must fit each of its known students.
            section_lists = [[s.section for s in known] for known in candidate_lists if known]
            choices = {
                f"If it is {student.label or get_qualified_name(student)}": [
                    f"--section={student.section}" if student.section else "--same-students"
                ]
                for student in candidates
                if len(self._source_names) == 1 and not (item.entry.section or student.lms)
                if all(sections.count(student.section) == 1 for sections in section_lists)
            }
            if not (all(candidate_lists) or item.entry.section):
                choices = {"If it is another section": self._suggest_section_flags()} | choices
            names = " or ".join(map(get_qualified_name, candidates))
            raise AmbiguousInputError(
                f"{item.entry_name} could be {names}. You can rename it to one of these.", choices
            )

    def require_no_student_as_only_content(
        self, imported: list[ImportedEntry], matches: list[Student | None]
    ) -> None:
        """A new student's directory may be a section, if all it holds is named like a student."""
        names = {*(s.name for s in self._students), *(item.entry.name for item in imported)}
        for item, student in zip(imported, matches, strict=True):
            entry = item.entry
            if not student and entry.inner_name in names - {"", entry.name}:
                raise _create_reading_error(
                    posixpath.join(entry.section_path, item.entry_name),
                    f"holds only {entry.inner_name}, which is named like a student",
                )

    def require_same_section(
        self, imported: list[ImportedEntry], matches: list[Student | None], source: str
    ) -> None:
        """Stop if different work under known names could be from namesakes in another section.

        It could if `imported` has new names too, or has replaced another download at `source`.
        """
        plain = [
            (item, student)
            for item, student in zip(imported, matches, strict=True)
            if not (item.entry.lms or item.entry.id or item.entry.section)
        ]
        known = [(i, s) for i, s in plain if s and s.attempts and s.name == i.entry.name]
        changed_names = [s.name for i, s in known if not self._history.has_submitted(s, i.attempts)]
        if not changed_names:
            return
        has_known_files = len(changed_names) < len(known)
        if new_names := [item.entry.name for item, student in plain if not student]:
            evidence = f"has new students, such as {new_names[0]}"
        elif not has_known_files and (absent := self._list_absent_students(matches, source)):
            evidence = f"no longer has students such as {absent[0].name}"
        else:
            return
        question = (
            f"{posixpath.basename(source)} {evidence}, and it has different work under names that "
            f"are already in the class: {truncate_text(', '.join(changed_names), 80)}."
        )
        choices = {"If they have handed in again": ["--same-students"]}
        if has_known_files:  # no flag can separate two sections' files in one directory
            question += (
                " If these are namesakes, unpack their section into an empty directory, and give "
                "that with --section NAME."
            )
        else:
            flags = self._suggest_section_flags()
            choices = {"If these are namesakes in another section": flags} | choices
        raise AmbiguousInputError(question, choices)

    def _list_absent_students(self, matches: list[Student | None], source: str) -> list[Student]:
        """Return the students who were in an earlier download at `source`, but not in `matches`."""
        matched_ids = set(map(id, matches))
        return [
            student
            for student in self._students
            if id(student) not in matched_ids
            and any(attempt.source == source for attempt in student.attempts)
        ]

    def _suggest_section_flags(self) -> list[str]:
        """Name a section after each SOURCE, but never one that exists: its students would merge."""
        used_names, flags = {student.section for student in self._students}, []
        for stem in (name.removesuffix(".zip") for name in self._source_names):
            names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
            used_names.add(name := next(name for name in names if name not in used_names))
            flags.append(f"--section={name}")
        return flags


def _create_reading_error(path: str, reason: str) -> AmbiguousInputError:
    choices = {f"If it is a {kind}": [f"--as-{kind}={path}"] for kind in ("student", "section")}
    return AmbiguousInputError(f"{path} {reason}.", choices)


def get_qualified_name(student: Student) -> str:
    return f"{student.name} ({student.section.replace('/', ' ') or student.entry_name})"
