"""The slip days that each student has spent on earlier assignments.

Each assignment has its own class database, so students are matched by LMS account, or else by
name. Days are charged only on a match that has one reading.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field

from grader.course.students import Student
from grader.lms.registry import get_lms
from grader.util.csv_tables import normalize_text
from grader.util.text import to_single_line, truncate_text

type _Pairs = list[tuple[Student, Student]]  # of an earlier class and of the current one


@dataclass(frozen=True)
class EarlierClass:
    title: str
    students: list[Student]
    used_days: dict[str, int]  # by label, on that assignment alone


@dataclass
class SlipDayLedger:
    """The keys are labels in the current class."""

    used_days: Counter[str] = field(default_factory=Counter)
    ambiguous_titles: dict[str, str] = field(default_factory=dict)  # of a class with namesakes
    # For each earlier class: its title, its unmatched students who spent days, and our unmatched.
    unmatched: list[tuple[str, list[str], set[str]]] = field(default_factory=list)

    def list_warnings(self, spender_labels: set[str]) -> list[str]:
        """Warn if one of `spender_labels` may have spent days earlier under another name or id."""
        return [
            f"Slip days that were used in {title} count for nobody here, since no name or id "
            f"matches: {truncate_text(to_single_line('; '.join(labels)))}. If these are students "
            "of this class, give their slip_days_used in overrides.csv."
            for title, labels, current_labels in self.unmatched
            if labels and not current_labels.isdisjoint(spender_labels)
        ]


def build_ledger(earlier_classes: Iterable[EarlierClass], students: list[Student]) -> SlipDayLedger:
    ledger = SlipDayLedger()
    for earlier in earlier_classes:
        if not (used_days := earlier.used_days):
            continue
        pairs, ambiguous_pairs = _match_students(earlier.students, students)
        for old, new in pairs:
            ledger.used_days[new.label] += used_days.get(old.label, 0)
        for old, new in ambiguous_pairs:
            if old.label in used_days:
                ledger.ambiguous_titles[new.label] = earlier.title
        old_labels = used_days.keys() - {old.label for old, _ in pairs + ambiguous_pairs}
        new_labels = {student.label for student in students} - {new.label for _, new in pairs}
        ledger.unmatched.append((earlier.title, sorted(old_labels), new_labels))
    return ledger


def _match_students(earlier: list[Student], current: list[Student]) -> tuple[_Pairs, _Pairs]:
    """Return the pairs that are one person, and those that might be."""
    sections = {student.section for student in current} - {""}
    matches: _Pairs = []
    for list_keys in (_list_accounts, _list_names_with_section, _list_names):
        candidates = _join_students(earlier, current, list_keys)
        old_counts = Counter(old.label for old, _ in candidates)
        new_counts = Counter(new.label for _, new in candidates)
        matches += [
            (old, new)
            for old, new in candidates
            if old_counts[old.label] == new_counts[new.label] == 1
            # A namesake in another of the course's sections may have moved, or be someone else.
            and not (list_keys is _list_names and old.section in sections and new.section)
        ]
        old_labels = {old.label for old, _ in matches}
        new_labels = {new.label for _, new in matches}
        earlier = [student for student in earlier if student.label not in old_labels]
        current = [student for student in current if student.label not in new_labels]
    return matches, _join_students(earlier, current, _list_names)


def _join_students(
    earlier: list[Student],
    current: list[Student],
    list_keys: Callable[[Student], Iterable[Hashable]],
) -> _Pairs:
    """Return the pairs that share a key, except those with different accounts in one LMS."""
    by_key = defaultdict(list)
    for student in current:
        for key in list_keys(student):
            by_key[key].append(student)
    return [
        (old, new)
        for old in earlier
        for new in {s.label: s for key in list_keys(old) for s in by_key.get(key, [])}.values()
        if not (old.lms == new.lms and len({*_list_accounts(old), *_list_accounts(new)}) > 1)
    ]


def _list_accounts(student: Student) -> list[tuple[str, str]]:
    is_stable = student.lms and student.id and not get_lms(student.lms).has_per_assignment_ids
    return [(student.lms, normalize_text(student.id))] if is_stable else []


def _list_names(student: Student) -> set[str]:
    """Include a username or a school's id, after which instructors also name directories."""
    school_id = "" if get_lms(student.lms).internal_id_export else student.id
    return {normalize_text(name) for name in (student.name, student.label, school_id) if name}


def _list_names_with_section(student: Student) -> list[tuple[str, str]]:
    return [(name, student.section) for name in _list_names(student)] if student.section else []
