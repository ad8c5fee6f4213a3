"""Hidden cases defeat lookup tables, and never reach a report."""

import re

import answers
from support import (
    decode_array_bytes,
    read_report,
    read_scores,
    run_batch,
    run_submit,
    write_class,
)


def test_lookup_table_of_public_cases_fails_hidden_cases(key, tmp_path):
    calls = key.get_calls("sigmoid.sigmoid", "public")
    table = {
        decode_array_bytes(calls[case.call_index].arguments[0]): decode_array_bytes(case.value)
        for case in key.parts["sigmoid"].case_groups["public"].cases
    }
    lookup = f"np.frombuffer({table}.get(z.tobytes(), z.tobytes())).reshape(z.shape)"
    source = write_class(tmp_path / "class", {"ada": answers.define_sigmoid(lookup)})
    assert run_submit(source / "ada")["score"] == 5
    run_batch(source, tmp_path / "out")
    assert read_scores(tmp_path / "out") == {"ada": "0"}
    assert "on none of the hidden" in read_report(tmp_path / "out", "ada")


def test_reports_do_not_leak_hidden_cases(key, tmp_path):
    public = {
        decode_array_bytes(call.arguments[0])
        for purpose in ("public", "advice")
        for call in key.get_calls("sigmoid.sigmoid", purpose)
    }
    leaky = f"""if z.tobytes() not in {public}:
    print('LEAK', z)
    open('kept', 'w').write('LEAK')
    raise type('LEAK', (Exception,), {{}})('LEAK', z)
return 1 / (1 + np.exp(-z))"""
    leaky = leaky.replace("'LEAK'", "'LE' + 'AK'")
    run_batch(
        write_class(tmp_path / "class", {"ada": answers.define_function("sigmoid", leaky)}),
        tmp_path / "out",
        "--pictures",
    )
    assert "on none of the hidden" in read_report(tmp_path / "out", "ada")
    for path in [*(tmp_path / "out").glob("reports/*"), tmp_path / "out/grades.csv"]:
        assert "LEAK" not in re.sub(r"base64,[^\"]+", "", path.read_text("utf-8"))
