"""What users stored with a released version opens whole. Never edit the files in stored/."""

import json
import zipfile
from pathlib import Path

import msgspec
import pytest

import answers
from answers import RIGHT, TEXTBOOK, WRONG
from grader.migrations.key_file import read_answer_key
from grader.model.workspace import Workspace
from grader.student.self_check import SelfCheck
from support import (
    ROOT,
    run_grader,
    run_submit,
    write_files,
)

STORED = ROOT / "tests/stored"


def test_student_workspace_of_release_1_grades_as_before(tmp_path):
    student_workspace = tmp_path / "home"
    with zipfile.ZipFile(ROOT / "tests/stored/1/workspace.zip") as archive:
        archive.extractall(student_workspace)
    stored = (student_workspace / "assignment/key.json").read_bytes()
    assert {part["status"] for part in run_submit(cwd=student_workspace)["parts"].values()} == {
        "not_started"
    }
    write_files(student_workspace / "assignment", TEXTBOOK)
    assert run_submit("--html", "page.html", cwd=student_workspace)["score"] == 100
    assert (student_workspace / "page.html").read_text("utf-8").count("<img") == 4
    run_grader("run", "ex2", "--save-plots", "plots", cwd=student_workspace, status=0)

    with SelfCheck(Workspace.load(student_workspace), warm=True) as checker:

        def get_verdicts(name, changes):
            submission = checker.read_submission(write_files(tmp_path / name, TEXTBOOK | changes))
            return checker.grade_submission(submission).verdicts

        for name, changes in list(RIGHT.items())[::4]:
            assert {v.status for v in get_verdicts(name, changes).values()} == {"passed"}, name
        named = [answer for answer in WRONG.values() if answer[2]]
        for index, (changes, part, mistake) in enumerate(named[::3]):
            verdict = get_verdicts(str(index), changes)[part]
            assert (verdict.status != "passed", verdict.mistake) == (True, mistake)
        assert get_verdicts("knock-on", answers.define_sigmoid("-z"))["cost"].blocked_by == (
            "sigmoid",
        )
    assert (student_workspace / "assignment/key.json").read_bytes() == stored


def flatten_json(value, path=()):
    """Yield the path and the value of each scalar in `value`."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from flatten_json(item, (*path, key))
    else:
        yield path, value


@pytest.mark.quick
@pytest.mark.parametrize(
    "name", [path.name for path in zipfile.Path(STORED / "2/keys.zip").iterdir()]
)
def test_answer_key_of_release_2_loads_with_every_field(tmp_path, name):
    with zipfile.ZipFile(STORED / "2/keys.zip") as archive:
        path = Path(archive.extract(name, tmp_path))
    loaded = json.loads(msgspec.json.encode(read_answer_key(path)))
    assert (
        dict(flatten_json(json.loads(path.read_bytes()))).items()
        <= dict(flatten_json(loaded)).items()
    )
