"""Every change of a score is listed, with a reason."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from grader.course.grade_changes import find_grade_changes
from grader.course.records import StudentRecord
from grader.course.rows import build_row
from grader.course.students import Student
from grader.grading.scoring import ScoreAdjustments
from grader.model.config import Config, PartConfig, Ratio
from grader.model.report import Lateness, ManualScore, Verdict

pytestmark = pytest.mark.quick

VERDICTS = {
    "passed": Verdict("passed"),
    "sign": Verdict("failed", mistake="sign", is_mistake_confirmed=True),
    "half": Verdict("failed", case_counts=(1, 2)),
}
SETTINGS = {
    "points": [10, 4],
    "credit": [0, 0.25, 0.75],
    "verdict": ["sign", "passed", "half"],
    "manual_id": ["why", "reason"],
    "cost": [1, 4, None],
    "is_extra": [False, True],
    "override": [None, 2],
    "penalty": [0, 0.1, 0.2],
    "bonus": [0, 1, 2],
}
DEFAULTS = {name: values[0] for name, values in SETTINGS.items()}
ANY_SETTINGS = st.fixed_dictionaries({k: st.sampled_from(v) for k, v in SETTINGS.items()})


def compute_grade(points, credit, verdict, manual_id, cost, is_extra, override, penalty, bonus):
    parts = [
        PartConfig("sum", "Sum", points, partial_credit={"sign": Ratio(credit)}),
        PartConfig(manual_id, "Why", 5, manual=True, extra_credit=is_extra),
    ]
    lateness = Lateness(penalty, "Marked late" if penalty else "")
    record = StudentRecord(
        "graded",
        verdicts={"sum": VERDICTS[verdict]},
        student=Student("ada", "ada", student_id=1),
        adjustment=ScoreAdjustments({"sum": override} if override else {}, lateness, bonus),
    )
    manual_scores = {"why": ManualScore(5 - cost, (("Too vague", cost),))} if cost else {}
    return build_row(Config("Lab", parts), record, manual_scores).grade


@given(ANY_SETTINGS, st.sampled_from(list(SETTINGS)), ANY_SETTINGS)
def test_changed_score_has_reason(settings, name, other_settings):
    old = compute_grade(**settings)
    new = compute_grade(**settings | {name: other_settings[name]})
    changes = find_grade_changes([old], [new])
    is_changed = (old.score, old.part_scores) != (new.score, new.part_scores)
    assert len(changes) == (is_changed or old.max_score != new.max_score)
    assert all(change.reason for change in changes)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"cost": 4}, 'Why: the rubric item "Too vague" costs 4, not 1.'),
        ({"manual_id": "reason"}, "The part why was renamed to reason."),
        ({"points": 4}, "Sum: its points are 4, not 10."),
        ({"credit": 0.25}, "Sum: partial credit of 25% for sign."),
        ({"verdict": "passed"}, "The same work, regraded."),
        ({"is_extra": True}, "Why: now extra credit."),
    ],
)
def test_reason_names_cause(change, reason):
    (found,) = find_grade_changes([compute_grade(**DEFAULTS)], [compute_grade(**DEFAULTS | change)])
    assert found.reason.startswith(reason)


def test_student_is_followed_by_id_when_namesake_takes_label():
    old = compute_grade(**DEFAULTS)
    changes = find_grade_changes(
        [old], [replace(old, student_id=2), replace(old, student="ada (mon)")]
    )
    assert [(change.student_id, change.reason) for change in changes] == [(2, "Handed in.")]
