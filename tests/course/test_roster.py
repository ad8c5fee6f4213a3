"""The roster: later batches add to the class, and no attempt or earlier grade is lost."""

import shutil
import sqlite3
import zipfile
from contextlib import closing

import pytest

import answers
from answers import ALL_IN_ONE, INTERCEPT, TEXTBOOK
from downloads import WRONG_SOLUTION, build_zip, prefix_filenames
from support import (
    build_notebook,
    prefix_paths,
    read_grades,
    read_report,
    read_scores,
    replace_in_file,
    run_batch,
    run_grader,
    write_files,
)

CORRECT_REG = answers.define_cost_reg()
MODIFIED_INTERCEPT = {name: f"{code}\n# edited" for name, code in INTERCEPT.items()}
LATE_CONFIG = "late:\n  deadline: 2031-03-04 23:59\n  per_day: 10%\n"


def create_attempt(day, files, student_prefix="31877-9 - Ada Quill"):
    return prefix_paths(f"{student_prefix} - Mar {day}, 2031 915 PM", files)


def read_exported_code(out, student):
    directory = out / "code" / student
    return {p.relative_to(directory).as_posix(): p.read_text() for p in directory.rglob("*.*")}


def test_later_batch_extends_and_regrades_roster(workspace, tmp_path):
    out = tmp_path / "out"
    first = write_files(
        tmp_path / "first", prefix_paths("ada", TEXTBOOK) | prefix_paths("bo/hw", WRONG_SOLUTION)
    )
    run_batch(first, out, cwd=workspace)
    shutil.rmtree(first)
    replace_in_file(workspace / "config.yaml", "points: 10", "points: 20")
    late = write_files(tmp_path / "late", prefix_paths("cy", TEXTBOOK))
    assert "Kept 2 from earlier" in run_batch(late, out, cwd=workspace).stdout
    assert read_scores(out) == {"ada": "110", "bo": "95", "cy": "110"}
    assert "95 / 110" in read_report(out, "bo")
    assert read_exported_code(out, "bo") == WRONG_SOLUTION

    shutil.rmtree(out / ".cache")
    assert "Ran 2" in run_grader("batch", "--out", out, "--rerun", cwd=workspace, status=0).stdout
    assert read_scores(out) == {"ada": "110", "bo": "95", "cy": "110"}

    write_files(out, {"code/bo/my notes.txt": "mine"})
    run_batch(late, out, "--only-these", cwd=workspace)
    assert read_scores(out) == {"cy": "110"}
    assert sorted(path.name for path in out.glob("reports/*")) == ["cy.html", "cy.txt"]
    assert sorted(path.name for path in out.glob("code/*")) == ["bo", "cy"]
    assert read_exported_code(out, "bo") == {"my notes.txt": "mine"}
    with closing(sqlite3.connect(out / "class.sqlite")) as database:
        assert database.execute("SELECT count(*) FROM files").fetchone() == (len(TEXTBOOK) + 1,)


def test_grade_changes_accumulate(tmp_path):
    source, out = (
        write_files(tmp_path / "class", prefix_paths("ada", WRONG_SOLUTION)),
        tmp_path / "out",
    )
    for files in ({}, CORRECT_REG, {}, MODIFIED_INTERCEPT, {}):
        write_files(source / "ada", files)
        run_batch(source, out)
    lines = [
        line.strip() for line in (out / "changes.txt").read_text().split("\n") if "ada" in line
    ]
    assert lines == [
        "ada: 85/100 -> 100/100 (cost_reg 0 -> 15)",
        "ada: 100/100 -> 85/100 (cost_reg 15 -> 0)",
    ]


def test_missing_files_come_from_newest_attempt_that_has_them(workspace, tmp_path):
    stubs = {name: (workspace / "assignment" / name).read_text() for name in TEXTBOOK}
    with_helper = answers.RIGHT["helper module"]
    broken_helper = with_helper | {"helpers.py": "def squash(z): return z"}
    histories = {
        "one file": [WRONG_SOLUTION, CORRECT_REG],
        "three": [
            WRONG_SOLUTION | answers.define_predict("0"),
            CORRECT_REG,
            answers.define_predict("X @ theta >= 0"),
        ],
        "a pdf": [TEXTBOOK, {"essay.pdf": "%PDF"}],
        "a torn zip": [TEXTBOOK, {"hw.zip": "torn"}],
        "a zip first": [
            {"hw.zip": build_zip(prefix_paths("hw/assignment", WRONG_SOLUTION))},
            CORRECT_REG,
        ],
        "among stubs": [WRONG_SOLUTION, stubs | CORRECT_REG],
        "a notebook last": [WRONG_SOLUTION, {"hw.ipynb": build_notebook(*ALL_IN_ONE)}],
        "half a notebook": [
            {"hw.ipynb": build_notebook(*ALL_IN_ONE[:-1])},
            {"hw.ipynb": build_notebook(CORRECT_REG["cost_function_reg.py"])},
        ],
        "a helper only": [TEXTBOOK | broken_helper, {"helpers.py": with_helper["helpers.py"]}],
        "a helper forgotten": [
            TEXTBOOK | with_helper,
            TEXTBOOK | {"sigmoid.py": with_helper["sigmoid.py"]},
        ],
    }
    files = {}
    for id, (name, history) in enumerate(histories.items()):
        for day, attempt_files in enumerate(history, 1):
            files |= create_attempt(day, attempt_files, f"{id}-9 - {name}")
    out = tmp_path / "out"
    run_batch(write_files(tmp_path / "class", files), out)
    assert read_scores(out) == dict.fromkeys(histories, "100")
    assert read_exported_code(out, "one file") == TEXTBOOK
    report_text = " ".join(read_report(out, "one file").split())
    assert "From attempt 2 of 2 (02 Mar 2031, 21:15): cost_function_reg.py." in report_text
    assert (
        "From attempt 1 of 2 (01 Mar 2031, 21:15), since later attempts lack them: cost"
        in report_text
    )
    assert "Passed over attempt 2 of 2" in read_report(out, "a pdf")


def test_latest_or_best_attempt_is_selected(workspace, tmp_path):
    replace_in_file(workspace / "config.yaml", "limits:", f"{LATE_CONFIG}limits:")
    files = create_attempt(4, TEXTBOOK) | create_attempt(7, TEXTBOOK)
    files |= create_attempt(4, WRONG_SOLUTION, "2-9 - Bo") | create_attempt(
        5, CORRECT_REG, "2-9 - Bo"
    )
    files |= create_attempt(4, TEXTBOOK, "3-9 - Cy") | create_attempt(9, {"a.pdf": ""}, "3-9 - Cy")
    files |= create_attempt(3, TEXTBOOK, "4-9 - Di") | create_attempt(4, INTERCEPT, "4-9 - Di")
    source, out = write_files(tmp_path / "class", files), tmp_path / "out"
    run_batch(source, out, cwd=workspace)
    assert read_scores(out) == {"Ada Quill": "70", "Bo": "90", "Cy": "100", "Di": "85"}
    replace_in_file(workspace / "config.yaml", "late:\n", "late:\n  attempt: best\n")
    run_batch(source, out, cwd=workspace)
    assert read_scores(out) == {"Ada Quill": "100", "Bo": "90", "Cy": "100", "Di": "100"}
    assert read_exported_code(out, "Di") == TEXTBOOK
    assert "Graded attempt 1 of 2" in read_report(out, "Di")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (create_attempt(1, WRONG_SOLUTION), create_attempt(2, CORRECT_REG)),
        (
            prefix_filenames("ada_7_{n}_", WRONG_SOLUTION),
            {"ada_7_99000_cost_function_reg-1.py": answers.define_cost_reg()},
        ),
        (prefix_paths("ada", WRONG_SOLUTION), prefix_paths("ada", CORRECT_REG)),
    ],
    ids=["times", "numbers", "directories"],
)
def test_attempts_accumulate_across_downloads(tmp_path, old, new):
    new = dict.fromkeys(new, CORRECT_REG["cost_function_reg.py"])
    old, new = write_files(tmp_path / "old", old), write_files(tmp_path / "new", new)
    for source, score in [(old, "85"), (new, "100"), (old, "100")]:
        run_batch(source, tmp_path / "out")
        assert list(read_scores(tmp_path / "out").values()) == [score]
    assert "handed in again" in run_grader("batch", old, new, "--out", tmp_path / "both").stdout
    assert list(read_scores(tmp_path / "both").values()) == ["100"]


def test_replace_does_not_carry_over_deleted_file(tmp_path):
    source, out = (
        write_files(tmp_path / "class", prefix_paths("ada", TEXTBOOK) | {"x.rar": ""}),
        tmp_path / "o",
    )
    run_batch(source, out)
    (source / "ada/plot_data.py").unlink()
    (source / "x.rar").unlink()
    run_batch(source, out, "--replace")
    assert read_scores(out) == {"ada": "90"}
    assert "plot_data.py" not in read_exported_code(out, "ada")


def test_earlier_files_count_again_only_with_replace(tmp_path):
    old = write_files(tmp_path / "old", prefix_paths("ada", WRONG_SOLUTION))
    new, out = write_files(tmp_path / "new", prefix_paths("ada", TEXTBOOK)), tmp_path / "out"
    run_grader("batch", old, new, "--out", out, status=0)
    assert "--replace:\n  ada\n" in run_batch(old.rename(tmp_path / "renamed"), out).stdout
    assert read_scores(out) == {"ada": "100"}
    run_batch(tmp_path / "renamed", out, "--replace")
    assert read_scores(out) == {"ada": "85"}
    run_batch(new, out, "--replace")
    assert read_scores(out) == {"ada": "100"}


def test_later_lms_attempt_with_earlier_files_counts(tmp_path):
    out = tmp_path / "out"
    for number, files, score in [
        (1, TEXTBOOK, "100"),
        (2, WRONG_SOLUTION, "85"),
        (3, TEXTBOOK, "100"),
    ]:
        brightspace = write_files(tmp_path / f"b{number}", create_attempt(number, files))
        canvas = write_files(
            tmp_path / f"c{number}", prefix_filenames(f"bo_7_{number}{{n}}_", files)
        )
        run_grader("batch", brightspace, canvas, "--out", out, status=0)
        assert read_scores(out) == {"Ada Quill": score, "bo": score}


def test_replace_keeps_time_of_lms_attempt_and_survives_old_download(workspace, tmp_path):
    replace_in_file(workspace / "config.yaml", "limits:", f"{LATE_CONFIG}limits:")
    files = create_attempt(5, WRONG_SOLUTION) | create_attempt(1, TEXTBOOK, "2-9 - Bo")
    source, out = write_files(tmp_path / "class", files), tmp_path / "out"
    mail = write_files(tmp_path / "mail", prefix_paths("Ada", TEXTBOOK))
    run_batch(source, out, cwd=workspace)
    assert "Ada is not in" in run_batch(mail, out, "--replace", cwd=workspace, status=2).stderr
    (mail / "Ada").rename(mail / "Ada Quill")
    for arguments in ([mail, out, "--replace"], [source, out, "--replace"], [mail, out]):
        run_batch(*arguments, cwd=workspace)
        assert read_scores(out) == {"Ada Quill": "90", "Bo": "100"}


@pytest.mark.parametrize("source_name", ["inbox", "inbox.zip"])
@pytest.mark.parametrize("directory", ["ada", "ada_7_assignsubmission_file"])
def test_later_download_at_same_path_keeps_earlier_attempts(
    workspace, tmp_path, directory, source_name
):
    replace_in_file(workspace / "config.yaml", "limits:", f"{LATE_CONFIG}  attempt: best\nlimits:")
    out = tmp_path / "out"
    for attempt_files, score in [
        (WRONG_SOLUTION, "85"),
        ({"a.pdf": ""}, "85"),
        (CORRECT_REG, "100"),
        (WRONG_SOLUTION, "100"),
    ]:
        shutil.rmtree(tmp_path / "inbox", ignore_errors=True)
        files = prefix_paths(directory, attempt_files)
        write_files(tmp_path, prefix_paths("inbox", files) | {"inbox.zip": build_zip(files)})
        run_batch(tmp_path / source_name, out, cwd=workspace)
        assert read_scores(out) == {"ada": score}
        assert read_exported_code(out, "ada").keys() == TEXTBOOK.keys()


def test_replace_repairs_attempt_without_note(workspace, tmp_path):
    replace_in_file(
        workspace / "config.yaml", "limits:", "late:\n  penalty: 20%\n  attempt: best\nlimits:"
    )
    files = (
        prefix_paths("ada/v1", TEXTBOOK)
        | prefix_paths("ada/v2", WRONG_SOLUTION)
        | prefix_paths("bo", TEXTBOOK)
    )
    source, out = write_files(tmp_path / "class", files | {"cy.ipynb": "{"}), tmp_path / "out"
    run_batch(source, out, cwd=workspace)
    shutil.rmtree(source / "ada/v1")
    write_files(source, prefix_paths("bo", INTERCEPT) | {"cy.ipynb": build_notebook(*ALL_IN_ONE)})
    run_batch(source, out, "--replace", cwd=workspace)
    assert read_scores(out) == {"ada": "85", "bo": "85", "cy": "100"}
    assert not any("attempt" in row["note"] for row in read_grades(out).values())


def test_same_as_assigns_emailed_files_to_lms_student(tmp_path):
    out = tmp_path / "out"
    run_batch(write_files(tmp_path / "class", prefix_filenames("ada_7_{n}_", WRONG_SOLUTION)), out)
    write_files(shutil.copytree(out / "code/ada", tmp_path / "mail/ada by email"), CORRECT_REG)
    write_files(out, {"overrides.csv": "student,same_as\nada,ada by email"})
    run_batch(tmp_path / "mail", out)
    write_files(tmp_path, {"b.csv": "Student,ID,Section,Ex (1)\n Points Possible,,,100\nA,7,S,\n"})
    run_grader(
        "gradebook", out, "b.csv", "--column", "Ex", "--out", "up.csv", cwd=tmp_path, status=0
    )
    assert (tmp_path / "up.csv").read_text().endswith("A,7,S,100.00\n")


def test_batch_preserves_empty_user_directories(tmp_path):
    user_directories = [tmp_path / "out/code" / name for name in ("project/empty", "ada/empty")]
    for directory in user_directories:
        directory.mkdir(parents=True)
    run_batch(write_files(tmp_path / "class", prefix_paths("ada", TEXTBOOK)), tmp_path / "out")
    assert all(directory.is_dir() for directory in user_directories)


def test_namesake_with_other_lms_id_is_separate_student(tmp_path):
    out = tmp_path / "out"
    run_batch(write_files(tmp_path / "a", prefix_filenames("lee_1_{n}_", TEXTBOOK)), out)
    run_batch(write_files(tmp_path / "b", prefix_filenames("lee_LATE_2_{n}_", WRONG_SOLUTION)), out)
    assert read_scores(out) == {"lee": "100", "lee (2)": "85"}


def test_unusual_file_names_stay_inside_student_directory(tmp_path):
    unusual_files = {
        "a.py": "",
        "a.py/b.py": "",
        "CON.py": "",
        "x" * 300 + ".py": "",
        "tab\t/c.py": "",
    }
    run_batch(
        write_files(tmp_path / "class", {"ada.zip": build_zip(TEXTBOOK | unusual_files)}),
        tmp_path / "out",
    )
    assert read_scores(tmp_path / "out") == {"ada": "100"}
    assert len(read_exported_code(tmp_path / "out", "ada")) == len(TEXTBOOK | unusual_files)


def test_unreadable_extra_archive_does_not_affect_score(tmp_path):
    files = prefix_paths("torn", TEXTBOOK | {"data.zip": build_zip({"a.csv": "1"})[:40]})
    files["many.zip"] = build_zip(
        {f"data/{n}.png": "" for n in range(5001)} | prefix_paths("work", TEXTBOOK)
    )
    files |= prefix_paths(
        "large", TEXTBOOK | {"data.zip": build_zip({"big.py": b"#" * 101_000_000})}
    )
    run_batch(write_files(tmp_path / "class", files), tmp_path / "out")
    assert read_scores(tmp_path / "out") == dict.fromkeys(["large", "many", "torn"], "100")
    assert "data.zip was skipped" in read_grades(tmp_path / "out")["torn"]["note"]


def test_partner_receives_group_score(workspace, tmp_path):
    replace_in_file(workspace / "config.yaml", "limits:", "late:\n  penalty: 20%\nlimits:")
    source = write_files(
        tmp_path / "class",
        prefix_filenames("team7_LATE_4025_{n}_", WRONG_SOLUTION) | {"di_9_1_a.pdf": ""},
    )
    table = (
        'student,same_as,bonus,cost_reg\n4026,team7,,\n"Third, C",4025,1,\ndi,team7,,\nteam7,,,5'
    )
    out = write_files(tmp_path / "out", {"overrides.csv": table})
    run_batch(source, out, cwd=workspace)
    assert read_scores(out) == {"4026": "72", "di": "72", "team7": "72", "Third, C": "73"}
    assert "Graded on the work that team7 handed in" in read_report(out, "4026")

    gradebook = "Student,ID,Section,Ex (1)\n Points Possible,,,100\n"
    gradebook += 'A,4025,S,{}\nB,4026,S,{}\n"Third, C",4027,S,{}\nD,9,S,{}\n'
    write_files(tmp_path, {"book.csv": gradebook.format(*[""] * 4)})
    run_grader(
        "gradebook", out, "book.csv", "--column", "Ex", "--out", "up.csv", cwd=tmp_path, status=0
    )
    assert (tmp_path / "up.csv").read_text() == gradebook.format("72.00", "72.00", "73.00", "72.00")

    for row, message in [
        ("5,nobody", "matches nobody"),
        ("team7,di\ndi,team7", "has a same_as too"),
    ]:
        write_files(out, {"overrides.csv": f"student,same_as\n{row}"})
        assert message in run_batch(source, out, cwd=workspace, status=2).stderr


@pytest.mark.parametrize("name", ["work.py", "work.ipynb"])
def test_corrected_file_overrides_function_in_earlier_script(tmp_path, name):
    cells = [cell.replace("exp(-z)", "exp(z)") for cell in ALL_IN_ONE]
    first = {name: build_notebook(*cells) if name.endswith("ipynb") else "\n".join(cells)}
    files = create_attempt(1, first) | create_attempt(2, {"sigmoid.py": TEXTBOOK["sigmoid.py"]})
    run_batch(write_files(tmp_path / "class", files), tmp_path / "out")
    assert read_scores(tmp_path / "out") == {"Ada Quill": "100"}


def test_submitted_files_are_merged_across_attempts_and_packed(workspace, tmp_path):
    replace_in_file(workspace / "config.yaml", "parts:", "hand_in: [answers.md, '*.png']\nparts:")
    files = create_attempt(1, {"Answers (1).MD": "Mine.", "notes.md": "-"}) | create_attempt(
        2, TEXTBOOK
    )
    files |= create_attempt(3, {"plots/a.png": "image"})
    run_batch(write_files(tmp_path / "class", files), tmp_path / "out", cwd=workspace)
    assert read_scores(tmp_path / "out") == {"Ada Quill": "100"}
    expected_files = {"answers.md": "Mine.", "a.png": "image"}
    assert read_exported_code(tmp_path / "out", "Ada Quill") == TEXTBOOK | expected_files

    write_files(workspace / "assignment", TEXTBOOK | expected_files)
    run_grader("submit", "--pack", "mine.zip", cwd=workspace, status=0)
    assert set(zipfile.ZipFile(workspace / "mine.zip").namelist()) == {*TEXTBOOK, *expected_files}
