"""nbgrader's submitted/ directory as the SOURCE of a batch."""

import json
from datetime import UTC, datetime

import pytest

from answers import ALL_IN_ONE, TEXTBOOK
from downloads import build_zip
from grader.lms.download import read_download
from grader.util.errors import InputError
from support import (
    build_notebook,
    copy_workspace,
    prefix_paths,
    read_grades,
    read_report,
    replace_in_file,
    run_batch,
    write_files,
)

NOTEBOOK = json.dumps(
    {"cells": [{"cell_type": "code", "source": "", "metadata": {"nbgrader": {"grade_id": "a"}}}]}
)
TIMESTAMP = "2031-03-04 21:15:09.250000 UTC"


def build_submission(path, timestamp=TIMESTAMP, notebook=NOTEBOOK):
    return {f"{path}/work.ipynb": notebook, f"{path}/timestamp.txt": timestamp}


def list_paths(entries):
    return {entry.name: [u.path for u in entry.uploads if u.node] for entry in entries}


@pytest.mark.quick
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (TIMESTAMP, datetime(2031, 3, 4, 21, 15, 9, 250000, UTC)),
        ("2031-03-04 13:15:09 America/Los_Angeles\n", datetime(2031, 3, 4, 21, 15, 9, 0, UTC)),
        ("\ufeff2031-03-04 23:15:09 +02\r\n", datetime(2031, 3, 4, 21, 15, 9, 0, UTC)),
        ("2031-03-04 21:15:09", datetime(2031, 3, 4, 21, 15, 9, 0, UTC)),
        ("2031-03-04 21:15:09 PST", datetime(2031, 3, 4, 21, 15, 9)),
        ("", None),
        ("last Tuesday", None),
    ],
)
def test_timestamp_formats(key, tmp_path, text, expected):
    (entry,) = read_download(write_files(tmp_path, build_submission("ada/ps1", text)), key)
    assert (entry.lms, entry.id, entry.uploads[0].time) == ("nbgrader", "ada", expected)


@pytest.mark.quick
@pytest.mark.parametrize("timestamp", [TIMESTAMP, None])
@pytest.mark.parametrize("is_zip", [False, True])
def test_title_selects_one_assignment_of_the_course(key, tmp_path, timestamp, is_zip):
    files = {"ada/ps2/helper.py": ""}
    for path in ("ada/ps1", "ada/ps2", "bo/ps1"):
        files |= build_submission(path, timestamp)
    files = prefix_paths(
        "submitted", {path: text for path, text in files.items() if text is not None}
    )
    write_files(tmp_path, {"class.zip": build_zip(files)} if is_zip else files)
    source = tmp_path / ("class.zip" if is_zip else "submitted")

    assert list_paths(read_download(source, key, title="ps2")) == {
        "ada": ["helper.py", "work.ipynb"],
        "bo": [],
    }
    with pytest.raises(InputError, match=r"assignments ps1, ps2\. Set title"):
        read_download(source, key, title="Problem Set")


@pytest.mark.quick
def test_other_downloads_of_nbgrader_notebooks_keep_their_format(key, tmp_path):
    plain = {"ada/ps1/work.ipynb": NOTEBOOK, "bo/homework/work.ipynb": NOTEBOOK}
    entries = read_download(write_files(tmp_path / "class", plain), key)
    assert [(entry.name, entry.lms) for entry in entries] == [("ada", ""), ("bo", "")]

    moodle = build_submission("Ada Quill_70215_assignsubmission_file/ps1")
    (entry,) = read_download(write_files(tmp_path / "moodle", moodle), key)
    assert (entry.name, entry.lms) == ("Ada Quill", "moodle")


def test_batch_applies_late_policy_to_timestamps(tmp_path):
    workspace = copy_workspace(tmp_path / "workspace")
    policy = "late: {deadline: 2031-03-04 22:00, timezone: Europe/Paris, penalty: 10%}"
    replace_in_file(workspace / "config.yaml", "\nparts:", f"\n{policy}\nparts:")
    notebook = build_notebook(*ALL_IN_ONE)
    files = (
        build_submission("ada/ps1", "2031-03-04 20:59:00.000001 UTC", notebook)
        | build_submission("bo/ps1", TIMESTAMP, notebook)
        | prefix_paths("cy", TEXTBOOK)
    )
    run_batch(write_files(tmp_path / "submitted", files), tmp_path / "out", cwd=workspace)

    grades = read_grades(tmp_path / "out")
    assert {name: row["score"] for name, row in grades.items()} == {
        "ada": "100",
        "bo": "90",
        "cy": "100",
    }
    assert grades["ada"]["lms_id"] == "ada"
    assert "timestamp.txt" not in read_report(tmp_path / "out", "ada")
