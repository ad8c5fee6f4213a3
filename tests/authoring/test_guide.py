"""Runs the tutorial in docs/authoring.md, and checks that its reference covers the public API."""

import inspect
import re
import shlex
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from grader import checks
from grader.authoring import Case, Part
from grader.lab import Lab
from support import ROOT, read_grades, run_command

GUIDE = (ROOT / "docs" / "authoring.md").read_text("utf-8")
TUTORIAL, _, REFERENCE = GUIDE.partition("\n## Reference\n")
BLOCK = re.compile(
    r"(?:^(?P<action>Create|Add to the end of) `(?P<path>[^`]+)`:\n\n)?"
    r"^```(?P<language>\w*)\n(?P<text>.*?)^```$",
    re.MULTILINE | re.DOTALL,
)


class Shell:
    """A portable interpreter of the shell commands that the guide uses."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def run(self, line: str) -> str:
        match shlex.split(line):
            case ["python", *arguments]:
                return run_command([sys.executable, *arguments], self.directory, status=0).stdout
            case ["cd", name]:
                self.directory /= name
            case ["mkdir", "-p", *names]:
                for name in names:
                    (self.directory / name).mkdir(parents=True)
            case ["cp", *names, target]:
                for name in names:
                    shutil.copy(self.directory / name, self.directory / target)
            case _:
                pytest.fail(f"unsupported command in the guide: {line}")
        return ""


@pytest.fixture(scope="module")
def workspace(tmp_path_factory: pytest.TempPathFactory) -> Path:
    shell, output = Shell(tmp_path_factory.mktemp("guide")), ""
    for block in BLOCK.finditer(TUTORIAL):
        if block["path"]:
            path = shell.directory / block["path"]
            assert path.exists() == (block["action"] != "Create"), path
            with path.open("a", encoding="utf-8") as file:
                file.write(block["text"])
        elif block["language"] == "sh":
            output = "".join(map(shell.run, block["text"].splitlines()))
        else:
            assert output == block["text"]
    return shell.directory


def test_tutorial_produces_documented_grades(workspace: Path) -> None:
    table = TUTORIAL[TUTORIAL.index("| student |") :].partition("\n\n")[0]
    header, _, *expected_rows = (re.findall(r"[^|\s]+", line) for line in table.splitlines())
    grades = read_grades(workspace / "results").values()
    actual_rows = [[row[column] for column in header] for row in grades]
    assert actual_rows == expected_rows
    assert {row[0]: row[1] for row in actual_rows} == {
        "mistaken": "20",
        "right": "30",
        "unstarted": "0",
    }


def test_only_matching_submission_gets_hint(workspace: Path) -> None:
    hinted_students = {
        student
        for student in ("mistaken", "right", "unstarted")
        for page in (workspace / "results").rglob(f"{student}*.html")
        if "Take the root after the mean" in page.read_text("utf-8")
    }
    assert hinted_students == {"mistaken"}


def test_handout_has_new_stub_without_solution(workspace: Path) -> None:
    with zipfile.ZipFile(workspace / "handout.zip") as handout:
        assert b"raise NotImplementedError" in handout.read("assignment/rms_error.py")
        for name in handout.namelist():
            assert not name.startswith("solutions/")
            assert b"rms(predictions - targets)" not in handout.read(name)


@pytest.mark.quick
def test_reference_documents_every_public_method() -> None:
    for prefix, api_class in [("part", Part), ("lab", Lab)]:
        methods = {name for name in vars(api_class) if not name.startswith("_")}
        assert methods <= set(re.findall(rf"`@?{prefix}\.(\w+)", REFERENCE))


@pytest.mark.quick
def test_reference_documents_every_check() -> None:
    assert set(checks.__all__) <= set(re.findall(r"^\| `(\w+)", REFERENCE, re.MULTILINE))


@pytest.mark.quick
def test_public_docstrings_define_every_parameter_and_show_example() -> None:
    members = [*vars(Part).items(), *vars(Case).items()]
    for member in (Part, Case, *(method for name, method in members if not name.startswith("_"))):
        docstring = inspect.getdoc(member)
        documented = set(re.findall(r"^    (\w+): ", docstring, re.MULTILINE))
        assert documented == inspect.signature(member).parameters.keys() - {"self"}, member
        assert "Example:" in docstring, member
