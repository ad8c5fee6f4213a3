"""Loading and validating config.yaml."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from grader.model.config import load_config
from grader.util.errors import InputError
from support import ROOT, replace_in_file, run_grader, run_submit


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("points: 10", "pionts: 10", "unknown key parts.plot_data.pionts. Did you mean points?"),
        ("points: 10", "points: ten", "parts.plot_data.points: expected a number, found 'ten'"),
        ("points: 10", "points: -1", "parts.plot_data.points: expected a number >= 0"),
        ("points: 10", "points: .nan", "parts.plot_data.points"),
        ("points: 10", "points: nan", "parts.plot_data.points"),
        ("points: 10", "points: 10\n    points: 1", "points is set twice"),
        ("    points: 10\n", "", "parts.plot_data: missing key points"),
        ("expected: 0.218", "expected: 0,218", "figures.cost_at_test.expected: expected a number"),
        ("id: cost_reg", "id: costreg", "unknown id costreg. Did you mean cost_reg?"),
        ("id: cost_reg", "id: cost", "the id cost is used twice"),
        ("cost_at_test:", "cost_at_tset:", "Did you mean cost_at_test?"),
        ("  - fit.py", "  - ../solutions/cases.py", "must lie inside"),
        ("  - fit.py", "  - fot.py", "assignment/fot.py is missing"),
        ("format_version: 1", "format_version: 2", "format_version: expected 1"),
        ("title:", "\ttitle:", "line 3"),
        ("# intercept_penalised: 2/3", "intercept: 1/2", "intercept_penalised"),
        ("# intercept_penalised: 2/3", "log10: 10", "between 0 and 1"),
        ("limits:", "late:\n  deadline: 03/04/2031\nlimits:", "day or month first"),
        ("limits:", "late:\n  timezone: Paris\nlimits:", "late.timezone: expected a name"),
        ("limits:", "hand_inn: []\nlimits:", "Did you mean hand_in?"),
        ("limits:", "late:\n  per_dya: 10%\nlimits:", "late.per_dya. Did you mean per_day?"),
        ("limits:", "late:\n  grace: 15\nlimits:", "late.grace: expected a duration with its unit"),
        ("limits:", "late:\n  slip_days: 1.5\nlimits:", "late.slip_days: expected a whole number"),
        ("limits:", "late:\n  earlier_results: [a]\nlimits:", "earlier_results needs slip_days"),
    ],
)
def test_invalid_config_error_names_key_and_expected_value(workspace, old, new, message):
    replace_in_file(workspace / "config.yaml", old, new)
    assert message in run_grader("submit", cwd=workspace, status=2).stderr


def test_config_accepts_short_float_notation_in_utf16(workspace):
    replace_in_file(workspace / "config.yaml", "absolute: 1.0e-4", "absolute: 1e-4")
    replace_in_file(workspace / "config.yaml", "points: 5", "points: .5")
    config = workspace / "config.yaml"
    config.write_bytes(config.read_text("utf-8").replace("\n", "\r\n").encode("utf-16"))
    assert run_submit("solutions", "--part", "sigmoid", cwd=workspace)["score"] == 0.5


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 10**4), st.text(max_size=4))
def test_corrupted_config_loads_or_raises_input_error(tmp_path, offset, noise):
    text = (ROOT / "config.yaml").read_text("utf-8")
    offset %= len(text)
    (tmp_path / "c").write_text(text[:offset] + noise + text[offset + 2 :], "utf-8")
    try:
        assert load_config(tmp_path / "c").parts
    except InputError as error:
        assert str(error).startswith(str(tmp_path))
