"""Partial credit, lateness and overrides."""

import pytest

import answers
from answers import INTERCEPT, TEXTBOOK
from downloads import CANVAS, GRADESCOPE, MOODLE
from support import (
    decode_array_bytes,
    prefix_paths,
    read_grades,
    read_report,
    read_scores,
    replace_in_file,
    run_batch,
    run_submit,
    write_class,
    write_files,
)

LATE_CONFIG = "late:\n  deadline: 2031-03-04 23:59\n  per_day: 10%\n  max_penalty: 30%\n"


def add_to_config(workspace, text):
    replace_in_file(workspace / "config.yaml", "limits:", text + "limits:")


@pytest.fixture
def run_late_batch(workspace, tmp_path):
    """A function that grades a class with various submission times, under given overrides."""
    times = {
        "Ada": "4, 2031 1159 PM",
        "Bo": "5, 2031 1200 AM",
        "Cy": "6, 2031 900 AM",
        "Di": "20, 2031 900 AM",
    }
    students = {
        f"{n}-9 - {name} - Mar {time}": TEXTBOOK for n, (name, time) in enumerate(times.items(), 11)
    }
    source = write_class(tmp_path / "class", students)
    add_to_config(workspace, LATE_CONFIG)

    def run_with_overrides(overrides=None, *arguments, status=0):
        write_files(tmp_path / "out", {"overrides.csv": overrides})
        return run_batch(source, tmp_path / "out", *arguments, cwd=workspace, status=status)

    return run_with_overrides


def test_partial_credit_requires_mistake_on_hidden_cases(key, workspace, tmp_path):
    public = {
        decode_array_bytes(c.arguments[0])
        for c in key.get_calls("cost_function_reg.cost_function_reg", "public")
    }
    public_only_mistake = answers.define_cost_reg(
        f"lambda_ / (2 * m) * theta @ theta * (theta.tobytes() in {public})"
    )
    students = {"honest": TEXTBOOK | INTERCEPT, "staged": TEXTBOOK | public_only_mistake}
    source, output_directory = write_class(tmp_path / "class", students), tmp_path / "out"
    run_batch(source, output_directory, cwd=workspace)
    replace_in_file(workspace / "config.yaml", "# intercept_penalised", "intercept_penalised")
    assert "Ran 0" in run_batch(source, output_directory, cwd=workspace).stdout
    assert {name: row["cost_reg"] for name, row in read_grades(output_directory).items()} == {
        "honest": "10",
        "staged": "0",
    }
    assert run_submit(source / "honest", cwd=workspace, status=1)["score"] == 95


def test_per_day_penalty_is_capped(run_late_batch, tmp_path):
    run_late_batch()
    assert read_scores(tmp_path / "out") == {"Ada": "100", "Bo": "90", "Cy": "80", "Di": "70"}
    text = read_report(tmp_path / "out", "Cy")
    assert "Automatic score: 100. Adjusted: 80.\n2 days late: -20%." in text
    assert "Total: 80 (100 for the parts, -20 for lateness)." in text


def test_overrides_apply_and_are_never_rewritten(run_late_batch, tmp_path):
    table = (
        "Overrides for exercise 2;;;;;;\r\n\r\n"
        "Student ;Extension;Waiver;Cost Reg;Bonus;Comment;# why\r\n"
        "ada;;;7,5;2;Très bien;asked\r\n;;;;;;\r\n12;1 day;;;;;\r\nCy;;YES;;;;\r\n"
        "Di;19.03.2031;;;;;\r\nAda;;;0;;;\r\nNobody;;;;1;;\r\n"
    )
    assert "row 9: cost_reg: an earlier row" in run_late_batch(table, status=2).stderr
    table = table.replace("Ada;;;0;;;\r\n", "").encode("cp1252")
    stderr = run_late_batch(table, status=2).stderr
    assert all(message in stderr for message in ("row 4", "CSV UTF-8", "--encoding"))
    assert "'Nobody' matches nobody" in run_late_batch(table, "--encoding", "cp1252").stdout
    output_directory = tmp_path / "out"
    assert read_scores(output_directory) == {"Ada": "94.5", "Bo": "100", "Cy": "100", "Di": "90"}
    assert read_grades(output_directory)["Ada"]["automatic_score"] == "100"
    assert "Très bien" in read_report(output_directory, "Ada")
    assert "asked" not in read_report(output_directory, "Ada")
    assert (output_directory / "overrides.csv").read_bytes() == table


def test_ignored_cells_may_use_any_encoding(run_late_batch, tmp_path):
    run_late_batch(
        "Poprawki Łucji\nstudent,bonus,name,# powód\nAda,2,Łucja,późno\n".encode("cp1250")
    )
    assert read_scores(tmp_path / "out")["Ada"] == "102"


def test_formats_suggested_for_ambiguous_date_parse(run_late_batch, tmp_path):
    stderr = run_late_batch("student,extension\nCy,3/5/2031 8:00", status=2).stderr
    assert '"on 5 Mar 2031 08:00" or "on 3 May 2031 08:00"' in stderr
    run_late_batch("student,extension\nCy,on 5 Mar 2031 08:00\nBo,05.03.2031\nDi,19-Mar-31")
    assert read_scores(tmp_path / "out") == {"Ada": "100", "Bo": "100", "Cy": "80", "Di": "90"}


@pytest.mark.parametrize(
    ("deadline", "extension", "day", "offset", "late_days"),
    [
        ("2031-11-01 20:00", "", "2031-11-02 19:30", "-05:00", 1),  # a day of 25 hours
        ("2031-03-08 20:00", "", "2031-03-09 20:30", "-04:00", 2),  # and one of 23
        ("2031-11-01 20:00", "1", "2031-11-02 19:30", "-05:00", 0),
        ("2031-11-01 20:00 -04:00", "24 h", "2031-11-02 19:30", "-05:00", 0),
        ("2031-03-01", "2031-03-09 01:00 +00:00", "2031-03-09 20:30", "-04:00", 2),
        ("2031-03-08 20:00", "", "2031-03-08 20:00:59.5", "-05:00", 0),
        ("9999-12-31 23:59 -11:00", "2", "2031-03-08 20:00", "-05:00", 0),
    ],
)
def test_late_days_are_calendar_days(
    workspace, tmp_path, deadline, extension, day, offset, late_days
):
    add_to_config(
        workspace, f"late:\n  deadline: {deadline}\n  timezone: America/New_York\n  per_day: 10%\n"
    )
    table = f"student,extension,submitted\na,{extension},{day}\nb,{extension},{day} {offset}"
    output_directory = write_files(tmp_path / "out", {"overrides.csv": table})
    run_batch(
        write_class(tmp_path / "class", {"a": TEXTBOOK, "b": TEXTBOOK}),
        output_directory,
        cwd=workspace,
    )
    assert read_scores(output_directory) == dict.fromkeys("ab", str(100 - 10 * late_days))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("student,bonus,extention\nAda,,2", "Did you mean extension?"),
        (
            "student,extension\nAda,03/04/2031",
            "row 2: extension: '03/04/2031' could be day or month",
        ),
        ("student,extension\nAda,3/4/31", "day or month"),
        ("student,extension\nAda,30-03-14", "year first or last"),
        ("student,extension\nAda,03.14.2031", "not a date"),
        ("student,extension\nAda,March 9", "needs a year"),
        ("student,extension\nAda,47912", "from 0 to 1000"),
        ("student,sigmoid\nAda,50", "from 0 to 5"),
        ("student,bonus\nAda,2,5", "without a heading"),
        ("student,waiver\nAda,maybe", "yes or no"),
        ("name,bonus\nAda,1", "found no header"),
    ],
)
def test_invalid_overrides_report_the_cause(run_late_batch, table, message):
    assert message in run_late_batch(table, status=2).stderr


def test_late_flag_applies_only_flat_penalty(workspace, tmp_path):
    add_to_config(workspace, LATE_CONFIG + "  penalty: 20%\n")
    run_batch(write_files(tmp_path / "class", CANVAS), tmp_path / "out", cwd=workspace)
    rows = read_grades(tmp_path / "out")
    assert (rows["quillada (4021)"]["score"], rows["quillada (4022)"]["score"]) == ("100", "68")
    assert "not by how long" in rows["quillada (4022)"]["note"]
    write_files(tmp_path / "out", {"overrides.csv": "student,bonus\nquillada,1"})
    assert (
        "could be"
        in run_batch(tmp_path / "class", tmp_path / "out", cwd=workspace, status=2).stderr
    )


def test_unknown_submission_time_warns_until_overridden(workspace, tmp_path):
    add_to_config(workspace, LATE_CONFIG)
    source, output_directory = (
        write_files(
            tmp_path / "class",
            MOODLE | prefix_paths("Pdf Only_1_assignsubmission_file", {"a.pdf": ""}),
        ),
        tmp_path / "out",
    )
    assert "3  lateness is unknown" in run_batch(source, output_directory, cwd=workspace).stdout
    assert read_scores(output_directory)["Ada Quill"] == "100"
    write_files(
        output_directory,
        {"overrides.csv": "student,submitted,cost\n70215,2031-03-05 08:00,\nPdf Only,,20"},
    )
    run_batch(source, output_directory, cwd=workspace)
    assert (
        read_scores(output_directory)["Ada Quill"],
        read_scores(output_directory)["Pdf Only"],
    ) == ("90", "20")


def test_times_with_utc_offset_require_course_timezone(workspace, tmp_path):
    add_to_config(workspace, LATE_CONFIG)
    source, output_directory = write_files(tmp_path / "class", GRADESCOPE), tmp_path / "out"
    assert "set late.timezone" in run_batch(source, output_directory, cwd=workspace).stdout
    replace_in_file(workspace / "config.yaml", "late:\n", "late:\n  timezone: America/New_York\n")
    run_batch(source, output_directory, cwd=workspace)
    assert (
        read_scores(output_directory)["Ada Quill"] == "90"
    )  # 21:15 on the west coast is past midnight there


def test_grace_applies_and_dated_extension_never_shortens(run_late_batch, workspace, tmp_path):
    replace_in_file(workspace / "config.yaml", "late:\n", "late:\n  grace: 15 min\n")
    run_late_batch("student,extension\nAda,on 2 Mar 2031\nCy,on 1 Mar 2031\nDi,2 weeks 1 day")
    assert read_scores(tmp_path / "out") == {"Ada": "100", "Bo": "100", "Cy": "80", "Di": "90"}
    assert "within the grace period" in read_report(tmp_path / "out", "Bo")
    assert "extension" not in read_report(tmp_path / "out", "Cy")
    assert "extension of 15 days" in read_report(tmp_path / "out", "Di")


def test_gradescope_group_shares_extension_but_not_bonus(workspace, tmp_path):
    add_to_config(workspace, LATE_CONFIG + "  timezone: America/New_York\n")
    table = "student,extension,bonus\nIvo Fenn,2,1\nAda Quill,1 min,"
    output_directory = write_files(tmp_path / "out", {"overrides.csv": table})
    run_batch(write_files(tmp_path / "class", GRADESCOPE), output_directory, cwd=workspace)
    scores = read_scores(output_directory)
    assert [scores[name] for name in ("Ada Quill", "Ivo Fenn", "Zoë Marsh")] == [
        "100",
        "101",
        "76.5",
    ]
