"""Grading a class from each supported download layout."""

import io
import os
import unicodedata
import zipfile

import pytest

from answers import ALL_IN_ONE, TEXTBOOK
from downloads import BLACKBOARD, BRIGHTSPACE, CANVAS, GRADESCOPE, MOODLE, WRONG_SOLUTION, build_zip
from support import (
    build_notebook,
    linux_only,
    prefix_paths,
    read_grades,
    read_report,
    read_scores,
    run_batch,
    write_class,
    write_files,
)

DOWNLOADS = {
    "canvas": (
        CANVAS,
        {
            "quillada (4021)": ("100", "4021"),
            "quillada (4022)": ("85", "4022"),
            "王芳": ("100", "4023"),
            "marsh": ("100", "4024"),
            "fenn": ("", "4025"),
            "anon_x7Kq2": ("100", ""),
        },
    ),
    "moodle": (
        MOODLE,
        {"Ada Quill": ("100", "70215"), "Zoë Marsh": ("85", "70216"), "Ivo Fenn": ("100", "70217")},
    ),
    "blackboard": (BLACKBOARD, {"Ada Quill": ("100", "a_quill"), "zmarsh": ("85", "zmarsh")}),
    "brightspace": (
        BRIGHTSPACE,
        {"Ada Quill": ("100", "31877"), "Zoë Marsh-Fenn": ("85", "31878")},
    ),
    "gradescope": (
        prefix_paths("assignment_7_export", GRADESCOPE),
        {
            "Ada Quill": ("100", "0042"),
            "Ivo Fenn": ("100", "ivo@example.edu"),
            "Zoë Marsh": ("85", "43"),
            "No Files": ("", "44"),
        },
    ),
    "classroom": (
        prefix_paths(
            "ex2-submissions",
            prefix_paths("ex2-aquill/assignment", WRONG_SOLUTION)
            | prefix_paths("ex2-aquill/solutions", TEXTBOOK),
        )
        | {"ex2-submissions/ex2-aquill/.git/HEAD": "ref"},
        {"ex2-aquill": ("85", "aquill")},
    ),
    "wrapper directories": (
        prefix_paths(
            "download/class",
            prefix_paths("ada/ex2/ex2", TEXTBOOK) | {"zoe.zip": build_zip(WRONG_SOLUTION)},
        )
        | {"__MACOSX/download/._class": "x", "download/.DS_Store": "x"},
        {"ada": ("100", ""), "zoe": ("85", "")},
    ),
    "only resembles canvas": (
        {"lab_2_1001_ada.zip": build_zip(TEXTBOOK), "lab_2_1002_bo.zip": build_zip(WRONG_SOLUTION)},
        {"lab_2_1001_ada": ("100", ""), "lab_2_1002_bo": ("85", "")},
    ),
    "a number too long for canvas": (
        {
            "ada_1_203103042359001234567_hw.zip": build_zip(TEXTBOOK),
            "bo_2_5_hw.zip": build_zip(WRONG_SOLUTION),
        },
        {"ada_1_203103042359001234567_hw": ("100", ""), "bo": ("85", "2")},
    ),
    "names that resemble another lms": (
        {
            "ada_1_11_ex.zip": build_zip(TEXTBOOK),
            "bo_2_12_Ex_bo_attempt_2031-03-04-21-15-09_ex.zip": build_zip(WRONG_SOLUTION),
        },
        {"ada": ("100", "1"), "bo": ("85", "2")},
    ),
    "an unmatched file beside the wrapper": (
        prefix_paths("class/ada", TEXTBOOK)
        | prefix_paths("class/bo", WRONG_SOLUTION)
        | {"notes.txt": ""},
        {"ada": ("100", ""), "bo": ("85", ""), "notes.txt": ("", "")},
    ),
    "two sections": (
        {"a.zip": build_zip(BRIGHTSPACE), "b.zip": build_zip(BLACKBOARD)},
        {
            "Ada Quill (31877)": ("100", "31877"),
            "Ada Quill (a_quill)": ("100", "a_quill"),
            "Zoë Marsh-Fenn": ("85", "31878"),
            "zmarsh": ("85", "zmarsh"),
        },
    ),
    "one name only": (
        prefix_paths(". Sari_701_assignsubmission_file", TEXTBOOK),
        {". Sari": ("100", "701")},
    ),
    "copies and leftovers": (
        {
            "zips/ex.zip": build_zip(WRONG_SOLUTION),
            "zips/ex-1.zip": build_zip(TEXTBOOK | {"plot_data.py": ""}),
        }
        | prefix_paths("old/backup", WRONG_SOLUTION)
        | prefix_paths("old", {name: text for name, text in TEXTBOOK.items() if "plot" not in name})
        | {"packed/assignment/README.md": "", "packed/submission.zip": build_zip(TEXTBOOK)}
        | {
            "parts/part-1.ipynb": build_notebook(*ALL_IN_ONE[:1]),
            "parts/part-2.ipynb": build_notebook(*ALL_IN_ONE[1:]),
        }
        | prefix_paths("venv", TEXTBOOK | {"pyvenv.cfg": "", "lib/sigmoid.py": ""})
        | {
            "nan.ipynb": build_notebook(*ALL_IN_ONE).replace(
                '"source"', '"outputs": [NaN], "source"'
            )
        },
        dict.fromkeys(["old", "packed", "parts", "venv", "nan", "zips"], ("100", "")),
    ),
    "versions are not students": (
        prefix_paths("ada/hw", TEXTBOOK)
        | prefix_paths("ada/hw old", TEXTBOOK)
        | prefix_paths("bo/hw", WRONG_SOLUTION),
        {"ada": ("100", ""), "bo": ("85", "")},
    ),
    "one student": (prefix_paths("ada/assignment", TEXTBOOK), {"ada": ("100", "")}),
    "single files": (
        {
            "ada.py": "\n".join(ALL_IN_ONE),
            "zoe.IPYNB": build_notebook(*ALL_IN_ONE),
            "scores.csv": "x",
        },
        {"ada": ("100", ""), "zoe": ("100", ""), "scores.csv": ("", "")},
    ),
}


@pytest.mark.parametrize("source_type", ["directory", "zip"])
@pytest.mark.parametrize("name", DOWNLOADS)
def test_batch_identifies_every_student_in_download(tmp_path, name, source_type):
    files, expected = DOWNLOADS[name]
    write_files(tmp_path, prefix_paths("directory", files) | {"zip.zip": build_zip(files)})
    run_batch(tmp_path / ("zip.zip" if source_type == "zip" else "directory"), tmp_path / "out")
    rows = read_grades(tmp_path / "out")
    assert {student: (row["score"], row["lms_id"]) for student, row in rows.items()} == expected


def test_zip_names_without_utf8_flag_are_decoded_and_normalized(tmp_path):
    name = unicodedata.normalize("NFD", "Zoë").encode()
    placeholder = b"Q" * len(name)
    content = build_zip(
        prefix_paths(placeholder.decode(), TEXTBOOK) | prefix_paths("ada", WRONG_SOLUTION)
    )
    run_batch(
        write_files(tmp_path, {"c.zip": content.replace(placeholder, name)}) / "c.zip",
        tmp_path / "out",
    )
    assert read_scores(tmp_path / "out") == {"Zoë": "100", "ada": "85"}


def build_nested_zip(depth):
    return build_zip({"in.zip": build_nested_zip(depth - 1)} if depth > 1 else TEXTBOOK)


@linux_only
def test_unreadable_entries_are_reported_and_links_are_not_followed(tmp_path):
    outside = write_files(tmp_path / "outside", TEXTBOOK)
    link = io.BytesIO()
    with zipfile.ZipFile(link, "w") as writer:
        entry = zipfile.ZipInfo("sigmoid.py")
        entry.external_attr = 0o120777 << 16
        writer.writestr(entry, str(outside / "sigmoid.py"))
    invalid_entries = {
        "bomb.zip": (build_zip({"sigmoid.py": b"#" * 101_000_000}), "size limit"),
        "many.zip": (build_zip({f"{n}.txt": b"" for n in range(5001)}), "more than 5,000"),
        "nested.zip": (build_nested_zip(4), "nested more than 3"),
        "deep.zip": (build_zip({"d/" * 3000 + "sigmoid.py": b""}), "nested more than 20"),
        "truncated.zip": (build_zip(TEXTBOOK)[:300], "not a readable zip"),
        "two.zip": (
            build_zip(prefix_paths("v1", TEXTBOOK) | prefix_paths("v2", WRONG_SOLUTION)),
            "v1 and v2 hold different",
        ),
        "essay.zip": (build_zip({"essay.pdf": b"%PDF"}), "essay.pdf"),
        "escape.zip": (build_zip(prefix_paths("../../escaped", TEXTBOOK)), "leads outside"),
        "ziplink.zip": (link.getvalue(), "is a link"),
        "truncated notebook.ipynb": ('{"cells": [', "not a readable notebook"),
        "sigmoid.py": (TEXTBOOK["sigmoid.py"], "does not say whose"),
        "work.rar": ("Rar!", "not a directory"),
    }
    source = write_files(
        tmp_path / "class", {name: content for name, (content, _) in invalid_entries.items()}
    )
    write_files(
        source,
        {"fine.zip": build_nested_zip(3), "empty/.keep": ""}
        | prefix_paths("partly", TEXTBOOK | {"predict.py": None}),
    )
    (source / "linked").symlink_to(outside)
    (source / "partly/predict.py").symlink_to(outside / "predict.py")
    os.mkfifo(source / "partly/pipe.py")
    modification_times = {path: path.lstat().st_mtime_ns for path in source.rglob("*")}

    output = run_batch(source, tmp_path / "out").stdout
    rows = read_grades(tmp_path / "out")
    assert {student: row["score"] for student, row in rows.items() if row["score"]} == {
        "fine": "100",
        "partly": "85",
    }
    assert len(rows) == len(list(source.iterdir()))
    for name, (_, cause) in invalid_entries.items():
        student = name if name in rows else name.rpartition(".")[0]
        assert cause in rows[student]["note"]
        assert student in output
    assert "Not graded" in read_report(tmp_path / "out", "truncated")
    assert modification_times == {path: path.lstat().st_mtime_ns for path in source.rglob("*")}
    assert not list(tmp_path.parent.glob("escaped"))


@linux_only
def test_student_names_are_escaped_and_disambiguated(tmp_path):
    names = ["=1+1", "@x;=2", "a\x1b[2Jb", "Ada", "ada", "CON", "é" * 120, "<b>"]
    source = write_class(tmp_path / "class", dict.fromkeys(names, TEXTBOOK))
    run_batch(
        source, tmp_path / "out", env={"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    )
    rows = read_grades(tmp_path / "out")
    assert {"'=1+1", "'@x;'=2", r"a\x1b[2Jb", "Ada (Ada)", "é" * 120} < set(rows)
    reports = {name.lower() for name in os.listdir(tmp_path / "out/reports")}
    assert len(reports) == 2 * len(names)
    assert "con.txt" not in reports
    assert (
        (tmp_path / "out/grades.csv")
        .read_bytes()
        .startswith(b"\xef\xbb\xbfstudent,score,max_score,status,")
    )


@pytest.mark.parametrize(
    ("files", "output_name", "message"),
    [
        (TEXTBOOK, "out", "one student's work"),
        ({".keep": ""}, "out", "holds no submissions"),
        ({"submission_metadata.yml": ""}, "out", "cannot be read"),
        (
            {"submission_metadata.yml": 's: {":submitters": [":name": [A]]}'},
            "out",
            "cannot be read",
        ),
        (prefix_paths("ada", TEXTBOOK), "class/out", "must lie outside"),
        (
            prefix_paths("ada", TEXTBOOK) | {"../mine/grades.csv": "mine"},
            "mine",
            "would be overwritten",
        ),
    ],
)
def test_invalid_source_or_output_is_a_usage_error(tmp_path, files, output_name, message):
    assert (
        message
        in run_batch(
            write_files(tmp_path / "class", files), tmp_path / output_name, status=2
        ).stderr
    )
