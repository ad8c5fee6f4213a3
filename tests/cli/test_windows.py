"""Each command once, where the system differs most. .ci/windows runs these under Wine."""

import json
import os
import queue
import subprocess
import sys
import threading
import zipfile

import pytest

import answers
from answers import ALL_IN_ONE, INTERCEPT, TEXTBOOK
from review_support import CORRECT_FILES, create_assignment, make_answer_file, serve_review
from support import (
    GRADER,
    build_notebook,
    read_report,
    read_scores,
    run_batch,
    run_grader,
    run_submit,
    wait_until,
    write_class,
    write_files,
)

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="other files cover other systems")


def replace_predict(body):
    return TEXTBOOK | answers.define_function("predict", body)


HANGING = replace_predict("print('so far, θ')\nwhile True:\n    h = sigmoid(X @ theta)")
CRASHING = replace_predict("import faulthandler; faulthandler._read_null()")
NOTEBOOK = {"hw.ipynb": build_notebook("%matplotlib inline\n!pip install numpy", *ALL_IN_ONE)}


def test_submit_writes_html_and_zip(workspace):
    submission = write_files(workspace / "my wörk", TEXTBOOK)
    run_grader("submit", submission, "--html", "a.html", "--pack", "a.zip", cwd=workspace, status=0)
    assert "<img" in (workspace / "a.html").read_text("utf-8")
    assert set(TEXTBOOK) <= set(zipfile.ZipFile(workspace / "a.zip").namelist())
    assert run_submit("a.zip", "--part", "cost", cwd=workspace)["score"] == 20


def test_submit_reports_faulty_line(tmp_path):
    submission = write_files(
        tmp_path, TEXTBOOK | answers.define_cost(grad="X.T @ (h - y) / (m + 2)")
    )
    output = run_grader("submit", submission, "--part", "gradient", status=1).stdout
    assert "cost_function.py, line 9" in output


@pytest.mark.parametrize(
    ("files", "expected_phrases"),
    [
        (HANGING, ["predict.py, line 7", "so far, θ"]),
        (replace_predict("print('so far')\nimport time; time.sleep(999)"), ["line 7", "so far"]),
        (CRASHING, ["crashed"]),
        (replace_predict("import os; os._exit(3)"), ["os._exit, status 3"]),
        (replace_predict("return 1 / 0"), ["ZeroDivisionError", "predict.py, line 6"]),
    ],
    ids=["loop", "sleep", "crash", "exit", "error"],
)
def test_submit_explains_timeouts_and_crashes(
    short_timeout_workspace, tmp_path, files, expected_phrases
):
    submission = write_files(tmp_path / "work", files)
    parts, env = ["--part", "predict", "--part", "sigmoid"], {"PYTHONIOENCODING": "utf-8"}
    output = run_grader(
        "submit", submission, *parts, cwd=short_timeout_workspace, env=env, status=1
    ).stdout
    for phrase in ["5 / 10", *expected_phrases]:
        assert phrase.replace(" ", "") in output.replace(" ", "")


def test_submit_grades_notebook(tmp_path):
    assert run_submit(write_files(tmp_path, NOTEBOOK) / "hw.ipynb")["score"] == 100


def test_watch_grades_every_save(short_timeout_workspace):
    write_files(short_timeout_workspace / "assignment", TEXTBOOK)
    command, lines = [*GRADER, "submit", "--watch", "--json"], queue.Queue()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, cwd=short_timeout_workspace, **pipes) as process:
        threading.Thread(target=lambda: list(map(lines.put, process.stdout)), daemon=True).start()

        def save_and_read_score(files):
            write_files(short_timeout_workspace / "assignment", files)
            while not (line := lines.get(timeout=300)).startswith(b"{"):
                assert not line.startswith((b"Traceback", b"grader:")), line
            return json.loads(line)["score"]

        try:
            assert save_and_read_score({}) == 100
            assert save_and_read_score(INTERCEPT) == 85
            assert save_and_read_score(answers.define_plot("while True: pass")) == 75
            assert save_and_read_score(answers.define_plot("import os; os.abort()")) == 75
            assert save_and_read_score(TEXTBOOK) == 100
        finally:
            process.kill()


def test_batch_grades_class_without_sandbox(short_timeout_workspace, tmp_path):
    students = {
        "right": TEXTBOOK,
        "wröng": TEXTBOOK | INTERCEPT,
        "crashing": CRASHING,
        "hanging": HANGING,
        "notebook": NOTEBOOK,
    }
    source, output_directory = write_class(tmp_path / "class", students), tmp_path / "out"
    no_engine = {"PATH": os.path.dirname(sys.executable)}
    refused = run_grader(
        "batch",
        source,
        "--out",
        output_directory,
        cwd=short_timeout_workspace,
        env=no_engine,
        status=2,
    )
    assert "--no-sandbox" in refused.stderr
    (temporary := tmp_path / "temporary").mkdir()
    for _ in range(2):  # the second time, the results are there already
        run_batch(
            source, output_directory, cwd=short_timeout_workspace, env={"TMPDIR": str(temporary)}
        )
        assert list(map(read_scores(output_directory).get, students)) == [
            "100",
            "85",
            "85",
            "85",
            "100",
        ]
    assert "predict.py, line 7" in read_report(output_directory, "hanging")
    assert not os.listdir(temporary)


def test_released_handout_grades_solutions(tmp_path):
    course, handout = tmp_path / "course", tmp_path / "handout"
    run_grader("init", course, "--new", status=0)
    run_grader("build", cwd=course, status=0)
    run_grader("build", "--check", cwd=course, status=0)
    run_grader("release", cwd=course, status=0)
    zipfile.ZipFile(course / "handout.zip").extractall(handout)
    student_workspace = next(handout.rglob("config.yaml")).parent
    assert not list(handout.rglob("solutions"))
    assert run_submit(cwd=student_workspace)["score"] == 0
    run_grader("submit", course / "solutions", cwd=student_workspace, status=0)


def test_manual_grade_from_review_reaches_grades_csv(tmp_path):
    source, output_directory = (
        write_class(tmp_path / "class", {"Ada": CORRECT_FILES | make_answer_file("Why")}),
        tmp_path / "out",
    )
    run_batch(source, output_directory, cwd=create_assignment(tmp_path / "course"))
    with serve_review(output_directory) as server:
        server.save_grade("Ada", score="4")
        wait_until(lambda: read_scores(output_directory)["Ada"] == "14")
