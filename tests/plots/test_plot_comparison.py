"""The verdicts on plots, from Matplotlib's artists through serialization to the mismatch."""

import ast
from functools import cache

import pytest

import answers
from grader.migrations.plot_v1 import migrate_plot_v1
from grader.model.config import Tolerance
from grader.plots.capture.recorder import preallocate_figure, record_drawing
from grader.plots.compare import compare_drawings
from grader.plots.model import Drawing
from plot_support import (
    SCATTER,
    SUBMISSIONS,
    capture_plot,
    capture_reference,
    create_namespace,
    find_mismatch,
    roundtrip_drawing,
)
from support import ROOT

# Matplotlib warns about some of the submissions, such as a legend() without labels.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

EXERCISE_SUBMISSIONS = {
    name: (files["plot_data.py"], None)
    for name, files in answers.RIGHT.items()
    if "def plot_data" in files.get("plot_data.py", "") and "a plot that" not in name
} | {
    name: (files["plot_data.py"], mistake_id or "plot")
    for name, (files, part_id, mistake_id) in answers.WRONG.items()
    if part_id == "plot_data" and mistake_id != "needs_column" and name != "the first rows"
}


@cache
def load_exercise_patterns():
    namespace = {}
    for node in ast.parse((ROOT / "solutions/cases.py").read_text("utf-8")).body:
        if ast.unparse(node).startswith(("NUMBER =", "LEGEND =")):
            exec(ast.unparse(node), namespace)
    return namespace["LEGEND"]


def capture_plot_data(source, call_count=1):
    """Return a drawing for each call of the `plot_data` function that `source` defines."""
    inputs, namespace = create_namespace(), {}
    exec(source.lstrip("\ufeff"), namespace)
    return [
        roundtrip_drawing(record_drawing(lambda: namespace["plot_data"](inputs["X"], inputs["y"])))
        for _ in range(call_count)
    ]


@pytest.mark.quick
@pytest.mark.parametrize(
    ("reference", "code", "mistake_id"),
    [
        pytest.param(reference, code, mistake_id, id=code[:90])
        for reference, submissions in SUBMISSIONS.items()
        for mistake_id, snippets in submissions.items()
        for code in snippets
    ],
)
def test_submission_gets_expected_verdict(reference, code, mistake_id):
    patterns = load_exercise_patterns() if reference == SCATTER else {}
    mismatch = find_mismatch(capture_plot(code), capture_reference(reference), patterns)
    assert (mismatch and mismatch.kind) == mistake_id, mismatch and mismatch.message


@pytest.mark.parametrize("name", EXERCISE_SUBMISSIONS)
def test_preallocated_figure_does_not_change_verdict(name):
    source, mistake_id = EXERCISE_SUBMISSIONS[name]
    [expected] = capture_plot_data((ROOT / "solutions/plot_data.py").read_text())
    preallocate_figure()
    first, second = capture_plot_data(source, call_count=2)
    for actual in first, second:
        mismatch = find_mismatch(actual, expected, load_exercise_patterns())
        assert (mismatch and mismatch.kind) == mistake_id
    assert [panel.markers for panel in first.panels] == [panel.markers for panel in second.panels]


def test_feedback_mentions_axis_limits_only_if_they_clip_points():
    expected = capture_reference(SCATTER)
    wrong_points = capture_plot("scatter(P[0], P[0]); scatter(*N)")
    assert "limits" not in find_mismatch(wrong_points, expected).message
    assert "limits" in find_mismatch(capture_plot(SCATTER + "; xlim(0, 60)"), expected).message


@pytest.mark.parametrize("expected", [Drawing(), Drawing(too_large=True)])
def test_empty_or_oversized_reference_is_rejected(expected):
    with pytest.raises(ValueError, match="reference"):
        compare_drawings(capture_reference(SCATTER), expected, Tolerance(), {})


def test_reference_migrated_from_format_1_is_compared():
    def build_style(face):
        outline = [[-0.5, 0], [0.5, 0]]
        return {"outline": outline, "codes": "AQI=", "face": face, "edge": None, "size": 6.0}

    red, blue = build_style([1.0, 0.0, 0.0]), build_style([0.0, 0.0, 1.0])
    markers = [{"style": red, "points": [[1, 2]]}, {"style": blue, "points": [[3, 5]]}]
    stored = {"marks": markers, "lines": [[[0, 0], [4, 4]]], "legend": [["a", red], ["b", blue]]}
    expected = roundtrip_drawing(migrate_plot_v1(stored))
    code = "scatter(1, 2); scatter(3, 5); plot([0, 4], [0, 4]); legend(list('{}'))"
    assert find_mismatch(capture_plot(code.format("ab")), expected) is None
    assert find_mismatch(capture_plot(code.format("ba")), expected).kind == "legend_swapped"
