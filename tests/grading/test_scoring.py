"""A score is a pure function of the verdicts, the adjustments and the config."""

import pytest

from grader.grading.scoring import ScoreAdjustments, build_report
from grader.model.config import Config, PartConfig, Ratio
from grader.model.report import Lateness, ManualScore, Verdict

pytestmark = pytest.mark.quick

CONFIG = Config("Lab", [PartConfig("sum", "Sum", 10, partial_credit={"sign": Ratio(0.5)})])
SIGN_MISTAKE = Verdict("failed", mistake="sign", is_mistake_confirmed=True)


@pytest.mark.parametrize(
    ("verdict", "expected_score"),
    [
        (Verdict("passed"), 10),
        (SIGN_MISTAKE, 5),
        (Verdict("failed", mistake="sign"), 0),
        (Verdict("failed", case_counts=(1, 3)), 3.33),
        (Verdict("failed", mistake="sign", is_mistake_confirmed=True, case_counts=(3, 4)), 7.5),
    ],
)
def test_part_earns_larger_of_confirmed_credit_and_case_fraction(verdict, expected_score):
    assert build_report(CONFIG, {"sum": verdict}, []).score == expected_score


@pytest.mark.parametrize(
    ("adjustments", "expected_score"),
    [
        (ScoreAdjustments(manual_scores={"sum": ManualScore(2)}), 2),
        (ScoreAdjustments(manual_scores={"sum": ManualScore(2, is_stale=True)}), 5),
        (ScoreAdjustments(manual_scores={"sum": ManualScore(12)}), 10),
        (ScoreAdjustments({"sum": 12}, manual_scores={"sum": ManualScore(2)}), 12),
        (ScoreAdjustments(lateness=Lateness(0.2), bonus=1), 5),
        (ScoreAdjustments(bonus=-9), 0),
    ],
    ids=["manual", "stale", "capped", "override", "bonus after penalty", "never negative"],
)
def test_adjustments_apply_in_order(adjustments, expected_score):
    report = build_report(CONFIG, {"sum": SIGN_MISTAKE}, [], adjustments)
    assert (report.score, report.automatic_score) == (expected_score, 5)
