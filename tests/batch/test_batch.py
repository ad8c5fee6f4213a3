"""The output of a batch, and what a second batch executes again."""

import re

import answers
from answers import TEXTBOOK
from batches import (
    count_executed,
    get_expected_scores,
    read_without_run_times,
    write_distinct_class,
)
from support import (
    ROOT,
    read_report,
    read_scores,
    replace_in_file,
    run_batch,
    write_class,
    write_files,
)


def test_example_class_output_matches_readme(tmp_path):
    output = run_batch(ROOT / "examples/class", tmp_path).stdout.splitlines()
    readme = (ROOT / "README.md").read_text("utf-8")
    assert all(line in readme for line in output[:1] + output[2:7])


def test_pictures_are_shared_only_between_equal_results(tmp_path):
    students = {"ada": TEXTBOOK, "bob": TEXTBOOK | answers.RIGHT["default colours"]}
    students["cy"] = TEXTBOOK | answers.define_sigmoid("1 / (1 + np.exp(-z - 0.5))")
    run_batch(write_class(tmp_path / "class", students), tmp_path / "out", "--pictures")
    pages = ((tmp_path / f"out/reports/{name}.html").read_text("utf-8") for name in students)
    ada, bob, cy = (re.findall(r"png;base64,[^\"]+", page) for page in pages)
    # The student's plot, the expected one, and two boundaries.
    assert [a == b for a, b in zip(ada, bob, strict=True)] == [False, True, True, True]
    assert [a == c for a, c in zip(ada, cy, strict=True)] == [True, True, False, False]


def test_output_is_independent_of_job_count(tmp_path):
    source = write_distinct_class(tmp_path / "class", 12)
    for jobs in "14":
        run_batch(source, tmp_path / jobs, "--jobs", jobs)
    assert read_scores(tmp_path / "1") == get_expected_scores(12)
    for name in ("grades.csv", "index.html"):
        single, pooled = (read_without_run_times(tmp_path / jobs / name) for jobs in "14")
        assert single == pooled


def test_rerun_executes_only_changed_inputs_and_lists_score_changes(workspace, tmp_path):
    source, out = write_distinct_class(tmp_path / "class", 4), tmp_path / "out"

    def rerun_batch(*arguments):
        return run_batch(source, out, *arguments, cwd=workspace)

    assert (count_executed(rerun_batch()), count_executed(rerun_batch())) == (4, 0)
    write_files(source / "s000", answers.define_cost_reg())
    completed = rerun_batch()
    assert count_executed(completed) == 1
    assert "s000: 85/100 -> 100/100 (cost_reg 0 -> 15)" in completed.stdout

    replace_in_file(workspace / "config.yaml", "points: 10", "points: 20")
    assert count_executed(rerun_batch()) == 0
    assert read_scores(out)["s003"] == "95"
    replace_in_file(
        workspace / "config.yaml", "points: 15", "points: 15\n    tolerance: {absolute: 99}"
    )
    replace_in_file(workspace / "config.yaml", "tolerance: 0.025", "tolerance: 1")
    assert count_executed(rerun_batch()) == 0
    assert read_scores(out)["s003"] == "110"
    assert "110 / 110" in read_report(out, "s003")

    assert count_executed(rerun_batch("--rerun")) == 4
    replace_in_file(workspace / "solutions/cases.py", "(40, 5)", "(41, 5)")
    assert count_executed(rerun_batch()) == 4


def test_batch_rejects_metric_that_reference_misses(workspace, tmp_path):
    replace_in_file(workspace / "config.yaml", "expected: 0.218", "expected: 0.281")
    completed = run_batch(
        write_distinct_class(tmp_path / "class", 1), tmp_path / "out", cwd=workspace, status=2
    )
    assert "figures.cost_at_test expects 0.281" in completed.stderr
