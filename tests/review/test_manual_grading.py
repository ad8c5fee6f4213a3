"""Manual grading, through the commands and the HTTP interface of the review server."""

import json
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from grader.course.class_grades import load_class_grades
from grader.course.database.connection import open_database
from grader.course.database.students import load_students
from review_support import (
    CORRECT_FILES,
    CRASHING_FILES,
    MANUAL_PART_CONFIG,
    create_assignment,
    make_answer_file,
    make_submission,
    serve_review,
)
from support import (
    GRADER,
    SANDBOX_FLAGS,
    build_notebook,
    read_grades,
    read_report,
    read_scores,
    replace_in_file,
    run_batch,
    run_command,
    run_grader,
    run_submit,
    wait_until,
    write_class,
    write_files,
)


@pytest.fixture
def assignment(tmp_path):
    return create_assignment(tmp_path / "course")


@pytest.fixture
def grade_class(assignment, tmp_path):
    def grade_class(students, *flags, status=0):
        source = write_class(tmp_path / "class", students)
        return run_batch(source, tmp_path / "out", *flags, cwd=assignment, status=status)

    return grade_class


@pytest.fixture
def output_directory(tmp_path):
    return tmp_path / "out"


def load_grades(output_directory):
    with open_database(output_directory) as database:
        return load_class_grades(database)


def list_names(output_directory):
    with open_database(output_directory) as database:
        return [student.name for student in load_students(database)]


def run_gradebook(output_directory, *students):
    write_files(
        output_directory.parent, {"book.csv": "who,mark\n" + "".join(f"{s},7\n" for s in students)}
    )
    options = ["--column", "mark", "--id-column", "who", "--out", "up.csv"]
    output = run_grader(
        "gradebook", output_directory, "book.csv", *options, cwd=output_directory.parent, status=0
    ).stdout
    return (output_directory.parent / "up.csv").read_text().split()[1:], output


def test_misnamed_answer_file_is_reported(grade_class, assignment, output_directory):
    misnamed = CORRECT_FILES | {"Ada_Answers.docx": "Because.", "myanswersheet.txt": ""}
    note = "Ada_Answers.docx was left out: the assignment asks for answers.md"
    result = run_submit(write_files(assignment / "work", misnamed), cwd=assignment, status=0)
    assert result["notes"] == [f"{note}."]
    grade_class({"ada": misnamed})
    assert note in (output_directory / "grades.csv").read_text("utf-8")


def test_group_of_missing_answers_shows_warning(grade_class, output_directory):
    grade_class({"ada": CORRECT_FILES, "bo": CORRECT_FILES})
    with serve_review(output_directory) as server:
        page = server.send_request("part?part=why")[1]
    assert "2 whose answer was not found" in page
    assert "Read each member" in page


def test_marker_note_is_shown_only_in_review(grade_class, assignment, output_directory):
    replace_in_file(
        assignment / "config.yaml", "    rubric:", "    marker_note: a < b\n    rubric:"
    )
    grade_class({"ada": make_submission("It is positive.")})
    with serve_review(output_directory) as server:
        assert "a &lt; b" in server.send_request("part?part=why")[1]
    assert "a < b" not in read_report(output_directory, "ada")


def test_anonymous_mode_omits_names_from_partner_report(grade_class, output_directory):
    write_files(output_directory, {"overrides.csv": "student,same_as\npartner,quill\n"})
    grade_class({"quill": make_submission("Because.")})
    with serve_review(output_directory) as server:
        url = f"report?student={server.get_student_key('partner')}"
        assert "quill" in server.send_request(url)[1]
        assert "quill" not in server.send_request(url, Cookie="anonymous=1")[1]


def test_partner_shares_page_with_author(grade_class, output_directory):
    write_files(output_directory, {"overrides.csv": "student,same_as\npartner,quill\n"})
    grade_class({"quill": make_submission("Because."), "reed": make_submission("Because.")})
    with serve_review(output_directory) as server:
        partner, author = (
            server.send_request(f"part?part=why&student={server.get_student_key(name)}")[1]
            for name in ("partner", "quill")
        )
    assert partner == author and "reed" in partner


def test_override_removes_rubric_items_from_gradebook_feedback(grade_class, output_directory):
    students = {"ada": make_submission("Because.")}
    grade_class(students)
    with serve_review(output_directory) as server:
        server.save_grade("ada", deductions=["Too vague"])
    assert "Too vague" in load_grades(output_directory).rows[0].grade.diagnosis
    write_files(output_directory, {"overrides.csv": "student,why,bonus\nada,5,-2\n"})
    grade_class(students)
    assert "Too vague" not in load_grades(output_directory).rows[0].grade.diagnosis
    report = read_report(output_directory, "ada")
    assert "Total: 13 (15 for the parts, -2 from the instructor)." in report


def test_total_requires_manual_grade_and_includes_late_penalty(
    assignment, grade_class, output_directory
):
    replace_in_file(
        assignment / "config.yaml", "parts:", "late: {deadline: 2031-03-04, per_day: 10%}\nparts:"
    )
    process = grade_class({name: make_submission(name) for name in ("ada", "bo", "cy")})
    assert "3  Why" in process.stdout
    write_files(
        output_directory,
        {"overrides.csv": "student,why,submitted\nada,4,on 5 Mar 2031\nbo,,on 6 Mar 2031"},
    )
    grade_class({})
    with serve_review(output_directory) as server:
        server.save_grade("bo", deductions=["Too vague"], comment="Say\nmore.")
        server.save_grade("ada", score="1")
        wait_until(lambda: read_scores(output_directory) == {"ada": "12.6", "bo": "11.2", "cy": ""})
        _, page = server.send_request(f"student?student={server.get_student_key('ada')}")
        assert "overrides.csv sets this part to 4" in page
        cells, output = run_gradebook(output_directory, "ada", "bo", "cy")
    assert (cells, "Needs marking" in output) == (["ada,12.60", "bo,11.20", "cy,7"], True)
    row = read_grades(output_directory)["cy"]
    assert (row["status"], row["why"]) == ("needs_marking", "")
    assert "Too vague: -1\n  Say\n  more." in read_report(output_directory, "bo")


def test_running_review_reloads_overrides(grade_class, output_directory):
    grade_class({"ada": make_submission("a")})
    with serve_review(output_directory) as server:
        server.save_grade("ada", score="1")
        write_files(output_directory, {"overrides.csv": "student,why\nada,99"})
        assert "from 0 to 5" in server.send_request()[1]
        write_files(output_directory, {"overrides.csv": "student,why\nada,5"})
        wait_until(lambda: read_scores(output_directory) == {"ada": "15"})
    assert (output_directory / "overrides.csv").read_text() == "student,why\nada,5"


def test_answer_from_earlier_attempt_is_kept(grade_class, output_directory):
    grade_class(
        {
            "1-9 - Ada - Mar 1, 2031 915 PM": make_answer_file("Early."),
            "1-9 - Ada - Mar 2, 2031 915 PM": CORRECT_FILES,
        }
    )
    assert (output_directory / "code/Ada/answers.md").read_text() == "Early."


def test_answer_without_code_can_be_graded(grade_class, output_directory):
    grade_class({"ada": make_answer_file("Only this.")})
    assert read_grades(output_directory)["ada"]["status"] == "needs_marking"
    with serve_review(output_directory) as server:
        server.save_grade("ada", deductions=[])
    assert read_grades(output_directory)["ada"]["status"] == "no_code"
    assert read_scores(output_directory) == {"ada": "5"}


def test_group_grade_applies_to_later_members_only_while_they_match(
    assignment, grade_class, output_directory
):
    grade_class(dict.fromkeys(("ada", "bo", "cy"), CRASHING_FILES) | {"torn": {"hw.zip": "torn"}})
    with serve_review(output_directory) as server:
        server.save_grade("ada", "rms", score="8", comment="A typo.")
        server.save_grade("bo", "rms", individual=True)
        server.save_grade("ada", score="0")  # none of them has an answer
    assert read_scores(output_directory) == {"ada": "8", "bo": "0", "cy": "8", "torn": ""}
    later = {"di": CRASHING_FILES, "cy": {"rms.py": "def rms(x):\n    return 1 / 0"}}
    process = grade_class(later, "--same-students")
    assert read_scores(output_directory) == {
        "ada": "8",
        "bo": "0",
        "cy": "0",
        "di": "8",
        "torn": "",
    }
    assert "changed since it was marked:\n  cy: rms" in process.stdout
    assert "A typo." in read_report(output_directory, "di")


def test_renamed_functions_are_graded_individually(grade_class, output_directory):
    correct, incorrect = "(x**2).mean() ** 0.5", "0"
    grade_class(
        {
            n: {"rms.py": f"def mine(x):\n    return {c}"}
            for n, c in [("a", correct), ("b", incorrect)]
        }
    )
    assert "work under another name" in (output_directory / "index.html").read_text("utf-8")
    with serve_review(output_directory) as server:
        server.save_grade("a", "rms", score="9")
    assert [row["rms"] for row in read_grades(output_directory).values()] == ["9", "0"]


def test_group_grade_survives_change_of_group_key(assignment, grade_class, output_directory):
    returns_max = {"rms.py": "def rms(x):\n    return x.max()"}
    grade_class({"ada": returns_max})
    with serve_review(output_directory) as server:
        server.save_grade("ada", "rms", score="3")
        original_key = server.get_form_subject("ada", "rms")["name"]
        grade_class({"later": returns_max})
        replace_in_file(assignment / "solutions/cases.py", "[3, 8, 50]", "[4, 9]")
        grade_class({})
        assert server.get_form_subject("ada", "rms")["name"] != original_key
    assert [row["rms"] for row in read_grades(output_directory).values()] == ["3", "3"]


def test_stale_grade_is_flagged_and_does_not_lower_automatic_score(grade_class, output_directory):
    grade_class({"ada": CRASHING_FILES | make_answer_file("First.")})
    with serve_review(output_directory) as server:
        server.save_grade("ada", score="2")
        server.save_grade("ada", "rms", individual=True, score="4")
        grade_class({"ada": CORRECT_FILES})
        assert read_scores(output_directory) == {"ada": "12"}
        assert "Why: the work has changed" not in read_grades(output_directory)["ada"]["note"]
        stale_subject = server.get_form_subject("ada")
        grade_class({"ada": make_answer_file("Second.")})
        assert server.send_request("grade", stale_subject | {"score": "3"})[0] == 200
        assert "changed since it was marked" in run_gradebook(output_directory, "ada")[1]
        server.save_grade("ada", score="3")
    assert "Why: the work has changed" not in read_grades(output_directory)["ada"]["note"]


def test_rubric_change_in_config_updates_existing_grades(assignment, grade_class, output_directory):
    grade_class({name: make_submission(name) for name in ("ada", "bo")})
    with serve_review(output_directory) as server:
        server.save_grade("ada", deductions=["Too vague", "Ignores the sign"])
        server.save_grade("bo", deductions=[])
    replace_in_file(assignment / "config.yaml", "vague: 1", "vague: 4")
    replace_in_file(assignment / "config.yaml", "points: 5", "points: 7")
    replace_in_file(assignment / "config.yaml", "Ignores the sign", "Renamed")
    grade_class({})
    assert read_scores(output_directory) == {"ada": "11", "bo": "17"}


def test_grades_survive_kill_and_deleted_cache(grade_class, output_directory):
    grade_class({name: make_submission(name) for name in ("ada", "bo")})
    with serve_review(output_directory) as server:
        server.save_grade("ada", score="3")
        server.process.kill()
    assert run_gradebook(output_directory, "ada")[0] == ["ada,13.00"]
    shutil.rmtree(output_directory / ".cache")
    with serve_review(output_directory) as server:
        server.save_grade("bo", score="4")
    grade_class({})
    assert read_scores(output_directory) == {"ada": "13", "bo": "14"}


def test_concurrent_reviews_and_batch_keep_every_grade(
    assignment, grade_class, output_directory, tmp_path
):
    names = [f"s{n}" for n in range(12)]
    grade_class({name: make_submission(name) for name in names})
    slow_files = {"rms.py": "import time; time.sleep(1)\n" + CORRECT_FILES["rms.py"]}
    late_submissions = write_class(tmp_path / "late", {"zed": slow_files})
    command = [*GRADER, "batch", late_submissions, "--out", output_directory, *SANDBOX_FLAGS]
    with (
        serve_review(output_directory) as first,
        serve_review(output_directory) as second,
        ThreadPoolExecutor(4) as threads,
    ):
        with subprocess.Popen(command, cwd=assignment, stdout=subprocess.DEVNULL) as batch:
            wait_until(lambda: "zed" in list_names(output_directory))
            list(
                threads.map(
                    lambda s, name: s.save_grade(name, score="5"), [first, second] * 6, names
                )
            )
        assert batch.returncode == 0
    assert read_scores(output_directory) == dict.fromkeys(names, "15") | {"zed": ""}
    assert all("15 /  15" in read_report(output_directory, name) for name in names)


def test_edited_report_is_not_overwritten(grade_class, output_directory):
    grade_class({"ada": make_submission("a")})
    write_files(output_directory, {"reports/ada.txt": "mine"})
    with serve_review(output_directory) as server:
        server.save_grade("ada", score="3")
        wait_until(lambda: "ada.txt would be overwritten" in server.send_request()[1])
    assert read_report(output_directory, "ada") == "mine"
    assert read_scores(output_directory) == {"ada": "13"}
    assert "ada.txt would be overwritten" in grade_class({}, status=2).stderr


def test_server_rejects_foreign_and_invalid_requests(grade_class, output_directory):
    grade_class({"ada": make_submission("a")})
    with serve_review(output_directory) as server:
        root, update = (
            server.url.rsplit("/", 2)[0],
            server.get_form_subject("ada") | {"score": "1"},
        )
        sockets = psutil.Process(server.process.pid).net_connections()
        assert {s.laddr.ip for s in sockets} == {"127.0.0.1"}
        assert (
            server.send_request(f"{root}/")[0]
            == server.send_request(f"{root}/wrong/grade", update)[0]
            == 403
        )
        assert server.send_request(Host="example.test")[0] == 403
        for origin in ("http://example.test", "null", "http://127.0.0.1:1"):
            assert server.send_request("grade", update, Origin=origin)[0] == 403
        assert server.send_request("grade", update, **{"Content-Type": "text/plain"})[0] == 415
        for invalid_fields in (
            {"score": "6"},
            {"score": "nan"},
            {"part": "x"},
            {"deductions": ["x"]},
        ):
            assert server.send_request("grade", update | invalid_fields)[0] == 400
        assert server.send_request("grade", update | {"comment": "x" * 10_001})[0] == 400
    assert not load_grades(output_directory).manual_grades.latest_edit


def test_startup_errors_name_their_cause(grade_class, output_directory):
    assert "holds no results" in run_grader("review", output_directory, status=2).stderr
    grade_class({"ada": CORRECT_FILES})
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        assert (
            f"--port {port}"
            in run_grader("review", output_directory, "--port", port, status=2).stderr
        )
    code_without_flask = (
        "import sys; sys.modules['flask'] = None; from grader.__main__ import main; main()"
    )
    assert (
        ".[review]"
        in run_command(
            [sys.executable, "-c", code_without_flask, "review", output_directory]
        ).stderr
    )


def test_answer_is_collected_from_separate_notebook(tmp_path, output_directory):
    assignment = create_assignment(
        tmp_path / "course", MANUAL_PART_CONFIG.replace("file: answers.md", "cell: why")
    )
    cells = json.loads(build_notebook("md: Why?", "md: It squares."))
    cells["cells"][1]["metadata"] = {"tags": ["why"]}
    run_batch(
        write_files(
            tmp_path / "class",
            {"ada/answers.ipynb": json.dumps(cells), "ada/rms.py": CORRECT_FILES["rms.py"]},
        ),
        output_directory,
        cwd=assignment,
    )
    with serve_review(output_directory) as server:
        assert 'dir="auto">md: It squares.</div>' in server.send_request("part?part=why")[1]


def test_batch_does_not_report_manual_grades_as_changes(grade_class, assignment, output_directory):
    grade_class({"ada": make_submission("Because.")})
    with serve_review(output_directory) as server:
        server.save_grade("ada", score="4")
    assert (
        "No score changed"
        in run_grader("batch", "--out", output_directory, cwd=assignment, status=0).stdout
    )
