"""`submit`: its options, output and exit status."""

import json
import re
import sys

import pytest

import answers
from answers import INTERCEPT, RIGHT, TEXTBOOK
from grading_support import START_METHODS
from support import (
    GRADER,
    WORKSPACE_TEMPLATE,
    get_failed_parts,
    linux_only,
    replace_in_file,
    run_command,
    run_grader,
    run_submit,
    write_files,
)


@START_METHODS
def test_reference_earns_full_marks(env):
    output = run_grader("submit", "solutions", env=env, status=0).stdout
    assert f"== {'Sigmoid Function':>43} |   5 /   5 | Nice work!" in output
    assert f"== {'':>43} | 100 / 100 |" in output
    assert re.search(r"Cost at theta = 0 +0.693 +0.6931 +ok", output)


def test_report_for_unmodified_stubs_fits_on_one_screen():
    output = run_grader("submit", status=1).stdout
    assert output.count("not started") == 9
    assert len(output.splitlines()) <= 20
    assert "assignment/plot_data.py" in output


@pytest.mark.quick
def test_json_has_documented_fields(tmp_path):
    result = run_submit(write_files(tmp_path, TEXTBOOK | INTERCEPT), status=1)
    assert (result["format_version"], result["score"], result["max_score"]) == (1, 85, 100)
    hint = result["parts"]["cost_reg"].pop("feedback").partition("\n")[0]
    assert hint == "Your penalty includes theta[0]. The intercept is not regularised."
    assert result["parts"]["cost_reg"] == {
        "id": "cost_reg",
        "name": "Regularized Logistic Regression Cost",
        "score": 0,
        "max_score": 15,
        "status": "failed",
        "mistake": "intercept_penalised",
        "place": {"file": "cost_function_reg.py", "line": 8},
    }


def test_json_is_the_only_stdout(tmp_path):
    submission = write_files(tmp_path, TEXTBOOK | RIGHT["prints"])
    assert (
        json.loads(
            run_grader("submit", submission, "--json", "--html", tmp_path / "r.html").stdout
        )["score"]
        == 100
    )


def test_part_option_selects_parts(tmp_path):
    result = run_submit(
        write_files(tmp_path, TEXTBOOK | INTERCEPT), "--part", "sigmoid", "--part", "cost", status=0
    )
    assert (list(result["parts"]), result["max_score"]) == (["sigmoid", "cost"], 25)
    assert "Did you mean sigmoid?" in run_grader("submit", "--part", "sigmod", status=2).stderr


def test_text_report_lists_failures_first_and_collapses_metrics(tmp_path):
    output = run_grader(
        "submit", write_files(tmp_path, TEXTBOOK | answers.define_predict("X @ theta >= 0.5"))
    ).stdout
    assert output.index("You compare theta . x with 0.5") < output.index("Published figures: ")
    assert "Cost at theta = 0" not in output


@linux_only
def test_large_stdout_uses_bounded_memory(tmp_path):
    changes = answers.define_predict(
        "X @ theta >= 0", top="for _ in range(200): print('x' * 10**6)"
    )
    print_peak_memory = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:]); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    output = run_command(
        [
            sys.executable,
            "-c",
            print_peak_memory,
            *GRADER,
            "submit",
            write_files(tmp_path, TEXTBOOK | changes),
        ]
    ).stdout
    assert "100 / 100" in output
    assert len(output) < 5000
    assert int(output.split()[-1]) < 150_000  # kB


def test_stdout_is_escaped_in_any_locale(tmp_path):
    changes = answers.define_cost(first=r"print('\x1b[2Jθ 你好 \udc80')")
    ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    submission = write_files(tmp_path / "wörk", TEXTBOOK | RIGHT["windows editor"] | changes)
    assert (
        r"| \x1b[2Jθ 你好"
        in run_grader("submit", submission, status=0, env={"PYTHONUTF8": "1"}).stdout
    )
    assert r"\x1b[2J\u03b8" in run_grader("submit", submission, status=0, env=ascii_locale).stdout


@linux_only
def test_color_is_used_only_on_a_terminal():
    spawn_in_pty = "import pty, sys; pty.spawn(sys.argv[1:])"
    command = [*GRADER, "submit", "solutions", "--part", "sigmoid"]
    env = {"TERM": "xterm", "NO_COLOR": ""}
    assert (
        "\x1b[32mNice work!"
        in run_command([sys.executable, "-c", spawn_in_pty, *command], env=env).stdout
    )
    assert "\x1b" not in run_command(command, env=env).stdout


def test_debug_option_opens_pdb_at_breakpoint(tmp_path):
    submission = write_files(
        tmp_path, TEXTBOOK | answers.define_cost(first="print('mine'); breakpoint()")
    )
    output = run_grader(
        "submit", submission, "--part", "cost", "--debug", input="p X.shape\nq\n", status=0
    ).stdout
    assert f"{submission / 'cost_function.py'}(" in output
    assert "mine" in output
    assert "(Pdb) (4, 2)" in output


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        (["nowhere"], "does not exist"),
        (["config.yaml"], "is not a directory"),
        (["--html", "assignment/sigmoid.py"], "would be overwritten"),
        (["--nonsense"], "unrecognized"),
    ],
)
def test_invalid_arguments_exit_with_status_2(workspace, arguments, expected_text):
    assert expected_text in run_grader("submit", *arguments, cwd=workspace, status=2).stderr


def test_config_is_found_only_inside_the_workspace(tmp_path):
    assert run_submit("../solutions", cwd=WORKSPACE_TEMPLATE / "data")["score"] == 100
    assert "grader init" in run_grader("submit", cwd=tmp_path, status=2).stderr


def test_edits_to_config_data_and_solutions_apply_without_build(workspace, tmp_path):
    submission = write_files(tmp_path / "work", TEXTBOOK)
    replace_in_file(workspace / "config.yaml", "expected: 0.218", "expected: 0.3")
    assert get_failed_parts(run_submit(submission, cwd=workspace)) == {"cost"}
    replace_in_file(workspace / "data/ex2data2.txt", "\n", "\n" + "0.1,0.1,0\n" * 30)
    assert "gradient_reg" in get_failed_parts(run_submit(submission, cwd=workspace))
    replace_in_file(workspace / "solutions/predict.py", ">= 0.5, 1, 0", ">= 0.6, 1, 0")
    assert "predict" in get_failed_parts(run_submit(submission, cwd=workspace))
    replace_in_file(workspace / "data/ex2data1.txt", "\n", "\n1,oops,0\n")
    assert "ex2data1.txt, row 2" in run_grader("submit", cwd=workspace, status=2).stderr


def test_pytest_reports_one_test_per_part_with_feedback(workspace):
    write_files(workspace / "assignment", TEXTBOOK | INTERCEPT)
    output = run_command(
        [sys.executable, "-m", "pytest", "assignment", "--junitxml=j.xml"], workspace
    ).stdout
    assert "1 failed, 8 passed" in output
    assert "The intercept is not regularised" in (workspace / "j.xml").read_text()


@pytest.mark.parametrize(
    "command", ["submit", "run", "batch", "gradebook", "build", "release", "init"]
)
def test_help_shows_usage_of_each_command(command):
    assert f"python -m grader {command}" in run_grader(command, "--help", status=0).stdout
    assert command in run_grader("--help").stdout


def test_internal_error_exits_with_status_3_and_no_grade(tmp_path):
    script = (
        "import sys, grader.grading.verdict_resolver as m; m.VerdictResolver = None\n"
        "from grader.__main__ import main; sys.exit(main())"
    )
    submission = write_files(tmp_path, TEXTBOOK)
    process = run_command([sys.executable, "-c", script, "submit", submission], status=3)
    assert "this is no grade: TypeError" in process.stderr and "Traceback" not in process.stderr
