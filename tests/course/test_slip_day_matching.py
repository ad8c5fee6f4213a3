"""Matching the students of an earlier assignment to those of the current one."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.course.slip_days import EarlierClass, build_ledger
from grader.course.students import Student

pytestmark = pytest.mark.quick


def create_student(name, lms="", id="", section=""):
    return Student(name, f"{name} {lms}{id}{section}", lms, id, section=section)


def build_ledger_for_first(earlier, current):
    """Return the ledger of `current`, if only the first of `earlier` has spent days: 2."""
    return build_ledger([EarlierClass("hw1", earlier, {earlier[0].label: 2})], current)


CHEN, MONDAY, TUESDAY = (create_student("chen", section=name) for name in ("", "mon", "tue"))
CANVAS_7, CANVAS_8 = (create_student("chen", "canvas", id) for id in "78")
MOODLE_7, MOODLE_8 = (create_student("Chen", "moodle", id) for id in "78")


@pytest.mark.parametrize(
    ("earlier", "current", "expected_days", "expected_ambiguous_count"),
    [
        ([CANVAS_7], [CANVAS_8, create_student("renamed", "canvas", "7")], [0, 2], 0),
        ([CANVAS_7], [CANVAS_8, create_student("7")], [0, 0], 0),
        ([MOODLE_7], [create_student("Ada", "moodle", "7"), MOODLE_8], [0, 2], 0),
        ([MOODLE_7, MOODLE_8], [MOODLE_7, MOODLE_8], [0, 0], 2),
        ([create_student("Ada Quill", "gradescope", "0042")], [create_student("0042")], [2], 0),
        ([MONDAY, TUESDAY], [TUESDAY, MONDAY], [0, 2], 0),
        ([MONDAY, TUESDAY], [CHEN], [0], 1),
        ([CHEN], [MONDAY, TUESDAY], [0, 0], 2),
        ([CHEN], [MONDAY], [2], 0),
        ([MONDAY], [TUESDAY, create_student("ada", section="mon")], [0, 0], 1),
        ([MONDAY], [create_student("chen", section="hw2-mon")], [2], 0),
    ],
)
def test_days_are_charged_only_on_unique_match(
    earlier, current, expected_days, expected_ambiguous_count
):
    ledger = build_ledger_for_first(earlier, current)
    assert [ledger.used_days[student.label] for student in current] == expected_days
    assert len(ledger.ambiguous_titles) == expected_ambiguous_count


def test_unmatched_days_warn_only_if_unmatched_student_spends_days():
    ada, renamed = create_student("ada"), create_student("wei chen")
    ledger = build_ledger_for_first([CHEN, ada], [ada, renamed])
    assert ledger.list_warnings({ada.label}) == []
    assert "matches: chen." in ledger.list_warnings({renamed.label})[0]


CLASSES = st.lists(
    st.builds(
        create_student,
        st.sampled_from("ab"),
        st.sampled_from(["", "canvas", "moodle", "gradescope"]),
        st.sampled_from(["", "1", "2"]),
        st.sampled_from(["", "mon", "tue"]),
    ),
    min_size=1,
    max_size=5,
    unique_by=lambda student: student.label,
)


@given(CLASSES, CLASSES)
def test_days_are_charged_at_most_once_in_any_order(earlier, current):
    used_days = build_ledger_for_first(earlier, current).used_days
    assert used_days.total() in (0, 2)
    assert build_ledger_for_first(earlier, current[::-1]).used_days == used_days
