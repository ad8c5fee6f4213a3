"""Every correct answer earns full points; every wrong one fails its part with a diagnosis."""

import os
import shutil
from pathlib import Path

import pytest

import answers
from answers import RIGHT, TEXTBOOK, WRONG
from grader.model.workspace import Workspace
from grader.student.self_check import SelfCheck
from support import copy_workspace, read_grades, run_batch, write_class, write_files

ORIGINAL_DATA = os.environ.get("GRADER_ORIGINAL_DATA")
requires_original_data = pytest.mark.skipif(
    not ORIGINAL_DATA, reason="GRADER_ORIGINAL_DATA is not set"
)


@pytest.fixture(
    scope="module", params=["synthetic", pytest.param("original", marks=requires_original_data)]
)
def dataset_workspace(request, tmp_path_factory, key):
    directory = copy_workspace(tmp_path_factory.mktemp("workspace"))
    if request.param == "original":
        for table in Path(ORIGINAL_DATA).glob("ex2data?.txt"):
            shutil.copyfile(table, directory / "data" / table.name)
    return directory


@pytest.fixture(scope="module")
def check_changes(dataset_workspace, tmp_path_factory):
    with SelfCheck(Workspace.load(dataset_workspace), warm=True) as checker:

        def get_verdicts(changes, skips_statements=None):
            directory = write_files(tmp_path_factory.mktemp("work"), TEXTBOOK | changes)
            submission = checker.read_submission(directory)
            report = checker.build_report(submission, checker.grade_submission(submission))
            assert skips_statements in (None, "skipping" in " ".join(report.notes)), report.notes
            return {part.id: part.verdict for part in report.parts}

        yield get_verdicts


@pytest.mark.parametrize("name", RIGHT)
def test_right_answer_passes(check_changes, name):
    assert {
        part_id: v.feedback
        for part_id, v in check_changes(RIGHT[name], name == "an unused import that fails").items()
        if v.status != "passed"
    } == {}


@pytest.mark.parametrize("name", WRONG)
def test_wrong_answer_fails_its_part_with_the_expected_mistake(check_changes, name):
    changes, part, mistake = WRONG[name]
    verdict = check_changes(changes)[part]
    assert verdict.status in ("failed", "error")
    assert verdict.mistake == mistake, verdict.feedback
    assert verdict.feedback


@pytest.mark.parametrize("seed", ["one", "two"])
def test_hidden_cases_agree_with_the_public_ones_under_any_seed(dataset_workspace, tmp_path, seed):
    write_files(dataset_workspace, {"solutions/hidden_seed.txt": seed})
    variants = [*RIGHT.values(), *(changes for changes, _, _ in WRONG.values())]
    write_class(tmp_path / "class", {f"{n:03}": TEXTBOOK | v for n, v in enumerate(variants)})
    run_batch(tmp_path / "class", tmp_path / "out", cwd=dataset_workspace)
    rows = list(read_grades(tmp_path / "out").values())
    assert {name: row["score"] for name, row in zip(RIGHT, rows, strict=False)} == dict.fromkeys(
        RIGHT, "100"
    )
    for (name, (_, part, mistake)), row in zip(WRONG.items(), rows[len(RIGHT) :], strict=True):
        assert row[part] in (("3.33", "10") if mistake == "changes_input" else ("0",)), name


def test_mistake_fails_only_one_part(check_changes):
    verdicts = check_changes(answers.INTERCEPT)
    assert [part_id for part_id, v in verdicts.items() if v.status != "passed"] == ["cost_reg"]


def test_failed_dependency_blocks_only_the_model_parts(check_changes):
    verdicts = check_changes(WRONG["sigmoid: sign"][0])
    for part_id in ("cost", "gradient", "predict", "cost_reg", "gradient_reg"):
        assert (verdicts[part_id].status, verdicts[part_id].substituted_parts) == (
            "passed",
            ("sigmoid",),
        )
    for part_id in ("admissions", "microchips"):
        assert (verdicts[part_id].blocked_by, verdicts[part_id].mistake) == (("sigmoid",), None)


def test_part_that_does_not_call_its_failed_dependency_gets_feedback(check_changes):
    verdicts = check_changes(
        answers.define_cost("0.693") | answers.define_cost_reg(first="print(undefined)")
    )
    assert "cost_function_reg.py, line 6" in verdicts["cost_reg"].feedback


def test_hard_coded_metrics_earn_no_points(check_changes):
    hard_coded = """
if len(y) != 100: return 0.693, np.zeros(len(theta))
if not theta.any(): return 0.693, np.array([-0.1, -12.0092, -11.2628])
if theta[0] == -24: return 0.218, np.array([0.043, 2.566, 2.647])
return 0.203, np.zeros(3)
"""
    forged = """import models
real = models.train_admissions
def forged(X, y, new):
    return dict(theta=[-25.161, 0.206, 0.201], accuracy=89, predictions=[1] * len(new), cost=0.203,
                probabilities=0.775)
models.train_admissions = forged
"""
    verdicts = check_changes(answers.define_function("cost_function", hard_coded, top=forged))
    for part_id in ("cost", "gradient"):
        assert all(metric.passed for metric in verdicts[part_id].metrics)
    for part_id in ("cost", "gradient", "admissions"):
        assert verdicts[part_id].status == "failed"


def test_unknown_mistake_reports_one_small_failing_input(check_changes):
    feedback = check_changes(WRONG["integer lambda"][0])["cost_reg"].feedback
    assert all(word in feedback for word in ("theta = [", "lambda_ = ", "expected", "actual"))
    assert "1.443 times" in check_changes(WRONG["log2"][0])["cost"].feedback
    column = check_changes(WRONG["needs column y"][0])["gradient"].feedback
    assert "right for a column y; here y is flat, (4,)" in column


@pytest.mark.parametrize(
    ("name", "part", "advice"),
    [
        ("nan for a large z", "sigmoid", "z = -1000 or 1000"),
        ("strict threshold", "predict", "exactly 0.5"),
        ("loops", "gradient", "Python loop"),
        ("vectorize", "sigmoid", "Python loop"),
    ],
)
def test_correct_answer_gets_advice(check_changes, name, part, advice):
    assert advice in " ".join(check_changes(RIGHT[name])[part].advice)


def test_handout_formulas_get_no_advice(check_changes):
    assert not any(v.advice for v in check_changes({}).values())
    assert not any(v.advice for v in check_changes(RIGHT["epsilon"] | RIGHT["clipped z"]).values())
