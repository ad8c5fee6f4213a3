"""Downloads from an LMS whose language is not English."""

from datetime import datetime

import pytest

from answers import TEXTBOOK
from downloads import WRONG_SOLUTION, build_zip, prefix_filenames
from grader.lms.registry import parse_uploads
from grader.submissions.archives import open_path
from support import prefix_paths, read_grades, read_scores, replace_in_file, run_batch, write_files

TIME = "2031-03-04-21-15-09"


def read_scores_and_ids(output_directory):
    return {
        student: (row["score"], row["lms_id"])
        for student, row in read_grades(output_directory).items()
    }


@pytest.mark.parametrize(
    ("word", "receipt"),
    [
        ("poging", "Naam: Ida Moss (i_moss)\r\n\tOrigineel: sigmoid.py\r\n\tBestand: {}\r\n"),
        ("tentative", "Nom\xa0: Ida Moss (i_moss)\nOriginal\xa0: sigmoid.py\nFichier\xa0: {}\n"),
        ("尝试", "\ufeff姓名\uff1aIda Moss\uff08i_moss\uff09\n原名\uff1asigmoid.py\n文件\uff1a{}"),
        ("lần thử", "Tên: Ida Moss (i_moss)\nTên gốc: sigmoid.py\nTệp: {}\n"),
    ],
)
def test_blackboard_receipt_gives_student_and_original_filenames(tmp_path, word, receipt):
    ida = f"Ex_2_i_moss_{word}_{TIME}"
    files = (
        prefix_filenames(
            f"{ida}_", {name.replace("sigmoid", "s1"): text for name, text in TEXTBOOK.items()}
        )
        | {f"{ida}.txt": receipt.format(f"{ida}_s1.py")}
        | prefix_filenames(
            f"Ex_2_5007_{word}_{TIME}_", WRONG_SOLUTION
        )  # Canvas might have named these
        | prefix_paths("by email", TEXTBOOK)
    )
    run_batch(write_files(tmp_path / "class", files), tmp_path / "out")
    assert read_scores_and_ids(tmp_path / "out") == {
        "Ida Moss": ("100", "i_moss"),
        "5007": ("85", "5007"),
        "by email": ("100", ""),
    }
    uploads, _ = parse_uploads(open_path(tmp_path / "class"))
    assert "s1.py" not in {upload.path for upload in uploads}


def test_blackboard_download_without_receipts_uses_usernames(tmp_path):
    files = prefix_filenames(f"Ex_ida_प्रयास_{TIME}_", TEXTBOOK) | prefix_filenames(
        f"Ex_jon_प्रयास_{TIME}_", WRONG_SOLUTION
    )
    run_batch(write_files(tmp_path / "class", files), tmp_path / "out")
    assert read_scores_and_ids(tmp_path / "out") == {"ida": ("100", "ida"), "jon": ("85", "jon")}


@pytest.mark.parametrize(
    ("names", "students"),
    [
        (["lab_a_ida_{}_x", "lab_a_jon_{}_x"], None),
        (["ida_lab_final_{}_x", "jon_lab_final_{}_x"], None),
        (["ida_lab_backup_{}_x", "jon"], None),
        (["ida_1_11_lab_final_{}_x", "jon_2_12_lab_final_{}_x"], ["ida", "jon"]),
        (["Ida_1_assignsubmission_file_final_{}_x"], ["Ida"]),
    ],
)
def test_timestamp_in_filename_does_not_imply_blackboard(tmp_path, names, students):
    names = [name.format(TIME) for name in names]
    run_batch(
        write_files(tmp_path / "in", {f"{n}.zip": build_zip(TEXTBOOK) for n in names}),
        tmp_path / "out",
    )
    assert read_scores(tmp_path / "out") == dict.fromkeys(students or names, "100")


def test_blackboard_account_is_independent_of_other_students(tmp_path):
    single_upload = {f"Ex_i_moss_poging_{TIME}_a.py": ""}
    accounts = []
    for name, files in {
        "single": single_upload,
        "all": single_upload | {f"Ex_jon_poging_{TIME}_a.py": ""},
    }.items():
        uploads, _ = parse_uploads(open_path(write_files(tmp_path / name, files)))
        accounts.append(uploads[0].account)
    assert accounts == ["Ex_i_moss", "Ex_i_moss"]


def test_brightspace_localized_times_are_parsed_unless_ambiguous(workspace, tmp_path):
    unambiguous = [
        "4 okt 2031 2115",
        "4 oktober, 2031 21_15",
        "4 octobre 2031 21 h 15",
        "04 oct. 2031 915 p.\xa0m.",
        "4 de out. de 2031 2115",
        "4. Okt. 2031 21.15",
        "4 Eki 2031 915 ÖS",
        "4 окт. 2031 г. 2115",  # noqa: RUF001 (Russian)
        "4 أكتوبر، 2031 915 م",
        "2031年10月4日 下午 915",
        "2031. 10. 4. 오후 915",
        "04.10.2031 2115",
        "2031-10-04 2115",
    ]
    # Listopad is October in Croatian and November in Polish.
    ambiguous = ["04-10-2031 2115", "4 listopada 2031 2115", "4 okt 2031 915 xy"]
    files = {
        f"{n}-9 - S{n} - {time}/a.zip": build_zip(TEXTBOOK)
        for n, time in enumerate(unambiguous + ambiguous)
    }
    uploads, _ = parse_uploads(open_path(write_files(tmp_path / "class", files)))
    assert {upload.attempt: upload.time for upload in uploads} == (
        dict.fromkeys(unambiguous, datetime(2031, 10, 4, 21, 15)) | dict.fromkeys(ambiguous)
    )
    late = "late:\n  deadline: 2031-10-04 21:14\n  penalty: 10%\n"
    replace_in_file(workspace / "config.yaml", "limits:", late + "limits:")
    output = run_batch(tmp_path / "class", tmp_path / "out", cwd=workspace).stdout
    assert "3  lateness is unknown" in output
    assert sorted(read_scores(tmp_path / "out").values()) == ["100"] * 3 + ["90"] * len(unambiguous)
