"""Grading with Otter, nbgrader and gradescope-utils, for import_corpus.py. Nothing is confined."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import tempfile
from abc import ABC, abstractmethod
from contextlib import closing
from pathlib import Path
from typing import override

from grader.util.files import write_atomically
from measure import ENVIRONMENT

type Files = dict[str, bytes]
TIMEOUT_SECONDS = 300
# An indented line of YAML, also inside a notebook's JSON.
_UPLOAD_SETTING = re.compile(
    r'((?:^ *"|^|\\n) +(?:token|course_id|assignment_id)): (?:\\"|[^\\"\n])*', re.MULTILINE
)
_RUN_TESTS = """
import sys, unittest
from gradescope_utils.autograder_utils.json_test_runner import JSONTestRunner
with open(sys.argv[1], "w") as file:
    JSONTestRunner(stream=file).run(unittest.defaultTestLoader.discover(sys.argv[2]))
"""
_MOVE_SUBMISSION = """
from gradescope_utils.autograder_utils.files import check_submitted_files
check_submitted_files.__defaults__ = ({!r},)
"""


def read_files(path: Path) -> Files:
    """Return the file `path` by its name, or the files under it by relative path."""
    if path.is_file():
        return {path.name: path.read_bytes()}
    files = (file for file in sorted(path.rglob("[!.]*")) if file.is_file())
    return {file.relative_to(path).as_posix(): file.read_bytes() for file in files}


def write_files(directory: Path, files: Files) -> None:
    for name, content in files.items():
        write_atomically(directory / name, content)


class Peer(ABC):
    """The assignment `source` of `repository`, built in `scratch` with the interpreter `python`."""

    def __init__(self, python: Path, repository: Path, source: Path, scratch: Path) -> None:
        self._python, self._repository, self._source = python, repository, source
        self._scratch = scratch
        scratch.mkdir()
        self._build()

    def grade_files(self, files: Files) -> float | None:
        """Return the automatic score of `files`, or None if the tool gives none."""
        with tempfile.TemporaryDirectory(dir=self._scratch) as directory:
            try:
                return self._grade(Path(directory), files)
            except subprocess.SubprocessError, FileNotFoundError, json.JSONDecodeError:
                return None

    def read_solution(self) -> Files:
        return _read_notebooks(self._solution_directory)

    def read_blank(self) -> Files:
        return _read_notebooks(self._blank_directory)

    _solution_directory: Path
    _blank_directory: Path

    @abstractmethod
    def _build(self) -> None: ...

    @abstractmethod
    def _grade(self, directory: Path, files: Files) -> float | None: ...

    def _run(self, directory: Path, *command: object) -> None:
        path = f"{self._python.parent}{os.pathsep}{os.environ['PATH']}"
        subprocess.run(
            list(map(str, command)),
            cwd=directory,
            env=ENVIRONMENT | {"PATH": path, "PYTHONPATH": str(self._scratch / "site")},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=True,
            timeout=TIMEOUT_SECONDS,
        )


class Otter(Peer):
    @override
    def _build(self) -> None:
        copy = self._scratch / "repository"  # settings may name files above the master
        shutil.copytree(self._repository, copy, ignore=shutil.ignore_patterns(".git"))
        master = copy / self._source.relative_to(self._repository)
        # Switch off making a PDF and uploading it.
        for path in (master, *copy.rglob("*.y*ml")):
            text = path.read_text("utf-8", "replace")
            text = re.sub(r"(?i)\b(pdf): *true", r"\1: false", text)
            text = _UPLOAD_SETTING.sub(r"\1: null", text)
            path.write_text(text, "utf-8")
        options = ["--no-pdfs", "--no-run-tests"]
        self._run(master.parent, "otter", "assign", *options, master, self._scratch / "built")
        self._solution_directory = self._scratch / "built" / "autograder"
        self._blank_directory = self._scratch / "built" / "student"

    @override
    def _grade(self, directory: Path, files: Files) -> float | None:
        write_files(directory, files)
        autograder = next(self._solution_directory.glob("*autograder*.zip"))
        name = next(name for name in files if name.endswith((".ipynb", ".zip", ".py")))
        self._run(directory, "otter", "run", "-a", autograder, name)
        return _read_gradescope_score(directory / "results.json")


class Nbgrader(Peer):
    @override
    def _build(self) -> None:
        self._course = self._scratch / "course"
        self._solution_directory = self._course / "source" / self._source.name
        self._blank_directory = self._course / "release" / self._source.name
        shutil.copytree(self._source, self._solution_directory)
        for name in ("autotests.yml", "nbgrader_config.py"):
            if (path := self._source.parents[1] / name).exists():
                shutil.copy(path, self._course)
        self._options = [f"--CourseDirectory.root={self._course}"]
        self._run(self._course, "nbgrader", "update", self._solution_directory)
        self._run_nbgrader("generate_assignment")

    @override
    def _grade(self, directory: Path, files: Files) -> float | None:
        write_files(self._course / "submitted" / directory.name / self._source.name, files)
        self._run_nbgrader("autograde", f"--student={directory.name}")
        query = """
            SELECT total(auto_score) FROM grade
            JOIN submitted_notebook ON submitted_notebook.id = grade.notebook_id
            JOIN submitted_assignment ON submitted_assignment.id = submitted_notebook.assignment_id
            WHERE student_id = ?
        """
        with closing(sqlite3.connect(self._course / "gradebook.db")) as connection:
            return float(connection.execute(query, [directory.name]).fetchone()[0])

    def _run_nbgrader(self, command: str, *options: str) -> None:
        self._run(self._course, "nbgrader", command, self._source.name, *self._options, *options)


class Gradescope(Peer):
    @override
    def _build(self) -> None:
        self._autograder = self._source
        if self._source.is_file():
            self._autograder = self._scratch / "autograder"
            shutil.unpack_archive(self._source, self._autograder, "zip")

    @override
    def _grade(self, directory: Path, files: Files) -> float | None:
        """Run run_autograder with /autograder moved to `directory`, or else discover the tests."""
        source, results = directory / "source", directory / "results" / "results.json"
        results.parent.mkdir()
        write_files(directory / "submission", files)
        startup_code = _MOVE_SUBMISSION.format(str(directory / "submission"))
        write_files(self._scratch / "site", {"sitecustomize.py": startup_code.encode()})
        for name, content in read_files(self._autograder).items():
            if name.endswith((".py", ".sh", "run_autograder")):
                content = re.sub(rb"(?<![\w.])/autograder\b", bytes(directory), content)
            write_files(source, {name: content})
        if (source / "run_autograder").exists():
            self._run(directory, "bash", source / "run_autograder")
        else:
            write_files(source, files)
            start = "tests" if (source / "tests").is_dir() else "."
            self._run(source, self._python, "-c", _RUN_TESTS, results, start)
        return _read_gradescope_score(results)


PEERS: dict[str, type[Peer]] = {"otter": Otter, "nbgrader": Nbgrader, "gradescope": Gradescope}


def _read_notebooks(directory: Path) -> Files:
    return {path.name: path.read_bytes() for path in sorted(directory.glob("*.ipynb"))}


def _read_gradescope_score(path: Path) -> float:
    results = json.loads(path.read_bytes())
    return float(results.get("score", sum(test.get("score", 0) for test in results["tests"])))
