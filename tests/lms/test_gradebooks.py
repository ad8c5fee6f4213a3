"""Filling the gradebook export of each LMS."""

import csv
import io

import pytest

from answers import TEXTBOOK
from downloads import BLACKBOARD, BRIGHTSPACE, CANVAS, MOODLE, WRONG_SOLUTION, prefix_filenames
from support import prefix_paths, run_batch, run_grader, write_files

CANVAS_EXPORT = """Student,ID,SIS Login ID,Section,Quiz (11),Exercise 2 (5512),Current Score
,,,,,Manual Posting,
    Points Possible,,,,5.00,10.00,(read only)
"Quill, Ada",4021,aq1,A,4.50,,90.00
"Quill, Ada",4022,aq2,A,007,1.00,
"王, 芳",4023,wf,A,,EX,
"Fenn, Ivo",4025,if,A,,3.00,
"Student, Test",4999,ts,A,,2.00,
"""
MOODLE_EXPORT = """\ufeffIdentifier,"Full name",Group,Grade,"Maximum Grade",\
"Grade can be changed","Last modified (grade)","Feedback comments"
"Participant 70215","Ada Quill",,,20.00,Yes,-,
"Participant 70216","Zoë Marsh",,,20.00,Yes,-,Good start.
"Participant 70217","Ivo Fenn",,5.00,20.00,No,-,
"Participant 7","Not Team",,4.00,20.00,Yes,-,Mine.
"Participant 8","One Member",Team_Red,,20.00,Yes,-,
"""
BRIGHTSPACE_EXPORT = """OrgDefinedId,Username,Last Name,First Name,Email,\
Quiz Points Grade <Numeric MaxPoints:5>,Ex Points Grade <Numeric MaxPoints:10>,End-of-Line Indicator
#31878,#aq,Quill,Ada,aq@example.edu,4,,#
#902,#zm,Marsh-Fenn,Zoë,zm@example.edu,3,,#
#31877,#tb,Birch,Tam,tb@example.edu,2,6,#
#904,#lw1,Wu,Lin,lw1@example.edu,,,#
#905,#lw2,Wu,Lin,lw2@example.edu,,,#
"""
GROUPS = {
    "R&D: north_east": "RD north east_31_assignsubmission_file",
    "Kit & Lou": "Kit amp; Lou_32_assignsubmission_file",
    "Default group": "Default group_assignsubmission_file",
    "1": "1_2_assignsubmission_file",
    "Old-style": "Old-style-Jo Ash-Ford_5_assignsubmission_file_",
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    directory = tmp_path_factory.mktemp("results")
    groups = prefix_paths("Team Red_7_assignsubmission_file", TEXTBOOK) | prefix_paths(
        "Blue_8_assignsubmission_file", TEXTBOOK
    )
    for name, files in {
        "canvas": CANVAS,
        "moodle": MOODLE | groups,
        "blackboard": BLACKBOARD,
        "brightspace": BRIGHTSPACE
        | prefix_paths("31879-20455 - Lin Wu - Mar 4, 2031 915 PM", TEXTBOOK),
        "groups": {
            f"{directory}/{name}": text
            for group, directory in GROUPS.items()
            for name, text in (WRONG_SOLUTION if group == "1" else TEXTBOOK).items()
        },
    }.items():
        run_batch(write_files(directory / "in" / name, files), directory / name)
    return directory


@pytest.fixture
def fill_gradebook(results, tmp_path):
    def run_gradebook(lms, export, *arguments, status=0):
        write_files(tmp_path, {"export.csv": export})
        out = tmp_path / "upload.csv"
        process = run_grader(
            "gradebook",
            results / lms,
            tmp_path / "export.csv",
            "--out",
            out,
            *arguments,
            status=status,
        )
        return (out.read_bytes() if out.exists() else None), process.stdout + process.stderr

    return run_gradebook


def parse_csv(content, separator=","):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig")), delimiter=separator))


def test_canvas_upload_has_only_filled_cells(fill_gradebook):
    content, output = fill_gradebook("canvas", CANVAS_EXPORT, "--column", "exercise 2")
    assert content.decode() == (
        "Student,ID,SIS Login ID,Section,Exercise 2 (5512)\n"
        "    Points Possible,,,,10.00\n"
        '"Quill, Ada",4021,aq1,A,10.00\n'
        '"Quill, Ada",4022,aq2,A,8.50\n'
    )
    assert "marsh (id 4024)" in output
    assert all(message in output for message in ("Student, Test", "Excused", "without a score"))


def test_canvas_upload_keeps_decimal_comma(fill_gradebook):
    text = io.StringIO()
    rows = [[cell.replace(".", ",") for cell in row] for row in parse_csv(CANVAS_EXPORT.encode())]
    csv.writer(text, delimiter=";").writerows(rows)
    content, _ = fill_gradebook(
        "canvas", text.getvalue().encode("utf-8-sig"), "--column", "Exercise 2 (5512)"
    )
    assert content.startswith(b"\xef\xbb\xbfStudent;")
    assert [row[-1] for row in parse_csv(content, ";")[1:]] == ["10,00", "10,00", "8,50"]


def test_canvas_keeps_its_identity_columns_and_drops_custom_ones(fill_gradebook):
    identity = "LastName,FirstName,ID,SIS User ID,SIS Login ID,Integration ID,Root Account,Section"
    export = (
        f"Spring term\n{identity},Notes,Ex (1)\n"
        "    Points Possible,,,,,,,,,20\nQuill,Ada,4021,4022,aq,i,r,A,stale,\n"
    )
    assert fill_gradebook("canvas", export, "--column", "Ex")[0].decode() == (
        f"{identity},Ex (1)\n    Points Possible,,,,,,,,20\nQuill,Ada,4021,4022,aq,i,r,A,20.00\n"
    )


def test_canvas_identity_columns_are_reordered_for_import(fill_gradebook):
    content, _ = fill_gradebook(
        "canvas", "Ex,Section,ID,Student\n5,,,Points Possible\n,A,4021,Q\n", "--column", "Ex"
    )
    assert content.decode() == "Student,ID,Section,Ex\nPoints Possible,,,5\nQ,4021,A,5.00\n"


def test_brightspace_matches_by_name_and_lists_duplicate_names(fill_gradebook):
    content, output = fill_gradebook("brightspace", BRIGHTSPACE_EXPORT, "--column", "Ex")
    assert content.decode() == (
        "OrgDefinedId,Username,Ex Points Grade <Numeric MaxPoints:10>,End-of-Line Indicator\n"
        "#31878,#aq,10.00,#\n#902,#zm,8.50,#\n"
    )
    assert "several rows match (1):\n  Lin Wu (id 31879)" in output
    assert "no submission: cell kept (1):\n  Birch, Tam" in output


def test_lms_id_column_disambiguates_duplicate_names(fill_gradebook):
    ids = ["lms_id", "", "", "", "", "31879"]
    export = "\n".join(
        f"{id},{row}" for id, row in zip(ids, BRIGHTSPACE_EXPORT.splitlines(), strict=True)
    )
    content, _ = fill_gradebook("brightspace", export, "--column", "Ex", "--id-column", "lms_id")
    assert parse_csv(content)[1:] == [["#905", "#lw2", "10.00", "#"]]


@pytest.mark.parametrize(
    ("lms", "export", "id_column"),
    [
        ("brightspace", BRIGHTSPACE_EXPORT, "OrgDefinedId"),
        ("brightspace", BRIGHTSPACE_EXPORT.replace("Last Name", "Other"), None),
        ("brightspace", "OrgDefinedId,Ex\n31877,\n", "OrgDefinedId"),
        ("brightspace", "Nummer,Ex,Einde\n#31877,,#\n", "Nummer"),
        ("canvas", BRIGHTSPACE_EXPORT.replace("902", "4021"), None),
        ("canvas", "Student,ID,SIS User ID,Section,Ex\n,,,,10\nA,1,4021,S,\n", "SIS User ID"),
        ("canvas", "Student ID,Ex [Total Pts: 5 Score] |9\n4021,\n", "Student ID"),
        ("moodle", "ID,Naam,Nr,Ex,Max,Tijd (cijfer)\nDeelnemer 1,Ada Quill,70215,,9,-\n", "Nr"),
    ],
)
def test_internal_id_is_not_matched_to_school_id(fill_gradebook, lms, export, id_column):
    options = ["--id-column", id_column] if id_column else []
    content, output = fill_gradebook(lms, export, "--column", "Ex", *options, status=2)
    assert content is None
    assert "internal ids" in output
    assert "--id-column lms_id" in output


@pytest.mark.parametrize(
    ("lms", "id"),
    [
        ("brightspace", "31877"),
        ("brightspace", "Ada Quill"),
        ("canvas", "4021"),
        ("moodle", "70215"),
    ],
)
def test_plain_table_matches_any_id_in_grades_csv(fill_gradebook, lms, id):
    content, _ = fill_gradebook(lms, f"who,mark\n{id},\n", "--column", "mark", "--id-column", "who")
    assert content.decode() == f"who,mark\n{id},100.00\n"


@pytest.mark.parametrize(
    ("header", "participant", "no"),
    [
        (
            "Identifier,Full name,Status,Group,By,Grade,Maximum Grade,Step,Grade can be changed",
            "Participant ",
            "No",
        ),
        ("ID,Namn,Status,Grupp,Bedömare,Betyg,Högsta betyg,Läge,Kan ändras", "Deltagare ", "Nej"),
        ("ID,氏名,状態,グループ,評定者,評点,最大評点,段階,変更可能", "参加者", "いいえ"),
    ],
)
def test_moodle_group_score_fills_every_member(fill_gradebook, header, participant, no):
    groups = ["R&D: north_east", "R&D: north_east", "Kit & Lou", "1", "Old-style", "Default group"]
    rows = [
        f"{participant}{n},Jo Ash-Ford,-,{group},T. Eacher,,20,-,-"
        for n, group in enumerate([*groups, "Absent"], 1)
    ]
    locked = f"{participant}8,Al Oak,-,Kit & Lou,T. Eacher,3,20,-,{no}"
    export = "\n".join([header, *rows, locked])
    content, _ = fill_gradebook("groups", export, "--column", header.split(",")[5])
    scores = [row[5] for row in parse_csv(content)[1:]]
    assert scores == ["20.00", "20.00", "20.00", "17.00", "20.00", "20.00", "", "3"]


def test_moodle_groups_with_same_directory_name_are_listed(fill_gradebook):
    export = (
        "Identifier,Full name,Group,Grade,Maximum Grade\n"
        "Participant 11,A,R&D north east,,20\nParticipant 12,B,R/D north east,,20\n"
    )
    content, output = fill_gradebook("groups", export, "--column", "Grade")
    assert content.decode() == export
    assert "several rows match" in output


@pytest.mark.parametrize(("encoding", "name"), [("cp1250", "Łucja Żak"), ("gbk", "王芳")])
def test_undecoded_text_is_copied_but_not_displayed(fill_gradebook, encoding, name):
    export = f"{name}\nlogin,{name},mark\nzmarsh,{name},\n"
    options = ["--column", "mark", "--id-column", "login"]
    content, _ = fill_gradebook("blackboard", export.encode(encoding), *options, status=0)
    assert content == export.replace(",\n", ",85.00\n").encode(encoding)

    export = CANVAS_EXPORT.replace("王, 芳", name).encode(encoding)
    output = fill_gradebook("canvas", export, "--column", "Exercise 2", status=2)[1]
    assert all(message in output for message in ("row 6", "CSV UTF-8", "--encoding"))
    assert (
        name
        in fill_gradebook("canvas", export, "--column", "Exercise 2", "--encoding", encoding)[1]
    )


def test_undecoded_names_and_titles_are_not_matched(fill_gradebook):
    export = BRIGHTSPACE_EXPORT.encode("cp1252")
    assert "row 3" in fill_gradebook("brightspace", export, "--column", "Ex", status=2)[1]
    assert (
        b"#zm,8.50"
        in fill_gradebook("brightspace", export, "--column", "Ex", "--encoding", "cp1252")[0]
    )
    export = CANVAS_EXPORT.replace("Exercise", "练习").encode("gbk")
    assert "--encoding" in fill_gradebook("canvas", export, "--column", "练习 2", status=2)[1]
    for name in ("klingon", "hex"):
        output = fill_gradebook("canvas", export, "--column", "Ex", "--encoding", name, status=2)[1]
        assert f"found '{name}'" in output


def test_moodle_upload_has_feedback_and_distinguishes_groups_from_participants(fill_gradebook):
    content, output = fill_gradebook("moodle", MOODLE_EXPORT, "--column", "Grade")
    rows = parse_csv(content)
    assert [row[3] for row in rows[1:]] == ["20.00", "17.00", "5.00", "4.00", "20.00"]
    assert rows[2][-1].startswith(
        "Good start. Autograder: Regularized Logistic Regression Cost: Your penalty"
    )
    assert rows[4][-1] == "Mine."
    assert "Blue (id 8)" in output
    assert fill_gradebook("moodle", content, "--column", "Grade")[0] == content


def test_moodle_worksheet_in_german_is_filled(fill_gradebook):
    export = (
        "ID,Vollständiger Name,Status,Bewertung,Bestwertung,"
        "Zuletzt geändert (Bewertung),Feedback als Kommentar\n"
        'Teilnehmer/in70216,Zoë Marsh,Abgegeben,,"10,00",-,\n'
    )
    row = parse_csv(fill_gradebook("moodle", export, "--column", "Bewertung")[0])[1]
    assert row[3] == "8,50"
    assert "intercept" in row[-1]


@pytest.mark.parametrize(
    ("export", "expected"),
    [
        ('Number,Ex\n"4,021",\n', "100.00"),
        ("Number;Ex\n4.021;\n", "100,00"),
        ('Number,Quiz,Ex\n4.021,"2,5",\n', "100,00"),
        ('Number,Ex\n4021,"0,125"\n', "100,00"),
    ],
)
def test_thousands_separator_is_not_read_as_decimal_separator(
    fill_gradebook, tmp_path, export, expected
):
    fill_gradebook("canvas", export, "--column", "Ex", "--id-column", "Number")
    assert expected in (tmp_path / "upload.csv").read_text("utf-8")


def test_one_id_column_is_used_for_all_students(tmp_path):
    run_batch(
        write_files(
            tmp_path / "in", prefix_paths("4021", TEXTBOOK) | prefix_paths("5000", TEXTBOOK)
        ),
        tmp_path / "r",
    )
    export = (
        "Student,ID,SIS User ID,Section,Ex (1)\n Points Possible,,,,10\nA,4021,1,S,3\nB,7,5000,S,\n"
    )
    command = ["gradebook", "r", "book.csv", "--column", "Ex", "--out", "up.csv"]
    assert (
        "--id-column"
        in run_grader(*command, cwd=write_files(tmp_path, {"book.csv": export}), status=2).stderr
    )
    run_grader(*command, "--id-column", "SIS User ID", cwd=tmp_path, status=0)
    assert (tmp_path / "up.csv").read_text() == export.replace("A,4021,1,S,3\n", "").replace(
        "S,\n", "S,10.00\n"
    )

    write_files(tmp_path, {"r/overrides.csv": "student,bonus\n5000,1"})
    run_grader(*command, "--id-column", "SIS User ID", cwd=tmp_path, status=0)
    assert (tmp_path / "up.csv").read_text().endswith("B,7,5000,S,10.10\n")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_plain_table_keeps_encoding_and_quoting(fill_gradebook, encoding):
    export = (
        '\ufeff"Name"\t"Username"\t"Exercise 2 [Total Pts: 50 Score] |904"\r\n'
        '"Zoë"\t"zmarsh"\t""\r\n'
    )
    content, _ = fill_gradebook(
        "blackboard", export.encode(encoding), "--column", "Exercise 2", "--id-column", "Username"
    )
    assert content == export.replace('""', '"42.50"').encode(encoding)
    export = "Username,Ex Points Grade <Numeric MaxPoints:10>,End-of-Line Indicator\n#a_quill,,#\n"
    content, _ = fill_gradebook("blackboard", export, "--column", "Ex", "--id-column", "Username")
    assert content.decode() == export.replace(",,", ",10.00,")


@pytest.mark.parametrize(
    ("lms", "export", "column", "message"),
    [
        ("canvas", CANVAS_EXPORT, "Exercise 3", "Did you mean Exercise 2 (5512)?"),
        ("canvas", CANVAS_EXPORT, "Current Score", "Canvas ignores"),
        ("canvas", CANVAS_EXPORT.replace("Quiz", "Exercise 2"), "Exercise 2", "whole title"),
        ("canvas", CANVAS_EXPORT.replace("10.00", ""), "Exercise 2", "--max-points"),
        ("moodle", CANVAS_EXPORT.replace("4021", "70215"), "Exercise 2", "No student"),
        ("moodle", MOODLE_EXPORT, "Maximum Grade", "--column Grade"),
        ("canvas", CANVAS_EXPORT.replace('Ivo"', "Ivo"), "Exercise 2", "row 7"),
        ("canvas", "login,mark\nada,\n", "mark", "--id-column"),
        ("canvas", b"PK\x03\x04\x00\x00", "mark", "Save it as CSV"),
    ],
)
def test_invalid_or_ambiguous_input_writes_nothing(fill_gradebook, lms, export, column, message):
    content, output = fill_gradebook(lms, export, "--column", column, status=2)
    assert content is None
    assert message in output


def test_directory_name_is_not_assumed_to_be_internal_id(tmp_path):
    files = (
        prefix_filenames("a_4025_{n}_", TEXTBOOK)
        | prefix_filenames("b_4027_{n}_", TEXTBOOK)
        | prefix_paths("4026", WRONG_SOLUTION)
    )
    run_batch(write_files(tmp_path / "in", files), tmp_path / "r")

    def run_gradebook(export, *options, status=0):
        write_files(tmp_path, {"b.csv": export})
        command = ["gradebook", "r", "b.csv", "--column", "Grade", "--out", "up.csv", *options]
        output = run_grader(*command, cwd=tmp_path, status=status).stderr
        return output if status else (tmp_path / "up.csv").read_text()

    export = "Student,ID,SIS User ID,Section,Grade (1)\n Points Possible,,,,100\n"
    export += "A,4025,1,S,\nB,4027,2,S,\nD,5000,4026,S,\n"
    assert run_gradebook(export).endswith(
        "A,4025,1,S,100.00\nB,4027,2,S,100.00\nD,5000,4026,S,85.00\n"
    )
    export += "C,4026,3,S,\n"
    assert "--id-column" in run_gradebook(export, status=2)
    assert run_gradebook(export, "--id-column", "SIS User ID").endswith(
        "100\nD,5000,4026,S,85.00\n"
    )

    worksheet = MOODLE_EXPORT.replace("70216", "4026")
    assert "No student" in run_gradebook(worksheet, status=2)
    assert "17.00" in run_gradebook(worksheet, "--id-column", "Identifier")
