"""Imports public assignments, and compares our scores with those of their own graders.

    python benchmarks/import_corpus.py COPY TABLE [--peers PYTHON] [--mutants COUNT]

TABLE has tab-separated columns: format, repo, path, submission, expected_score, max_score and
notes. COPY holds each repository at COPY/repo, and the paths count from there. A submission may
also be @solution or @blank. Leave expected_score empty to take it from --peers.

--peers runs the assignments' code with the original tools, UNCONFINED.
"""

import argparse
import csv
import random
import re
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from grader.course.database.connection import open_database
from grader.course.stored_class import load_class
from grader.model.results import SourceLocation
from grader.model.workspace import Workspace
from import_mutants import Mutant, generate_mutants
from import_peers import PEERS, Files, Peer, read_files, write_files
from measure import ENVIRONMENT, GRADER

TOLERANCE = 0.011  # we round each part to two decimal places
type Row = dict[str, str]


@dataclass
class Grade:
    score: float | None
    locations: list[SourceLocation]


class Assignment:
    """The `rows` of one assignment, imported under `scratch`."""

    def __init__(self, copy: Path, rows: list[Row], scratch: Path, python: Path | None) -> None:
        self.repository, self.scratch = copy / rows[0]["repo"], scratch
        self.source, self.workspace = self.repository / rows[0]["path"], scratch / "workspace"
        self.solution_path: Path | None = None
        if rows[0]["format"] == "gradescope" and not rows[0]["submission"].startswith("@"):
            self.solution_path = self.repository / rows[0]["submission"]  # its first row
        options = ["--solution", self.solution_path] if self.solution_path else []
        self._run_grader(scratch, "import", self.source, "--out", self.workspace, *options)
        self.peer: Peer | None = None
        if python:
            peer_class = PEERS[rows[0]["format"]]
            try:
                self.peer = peer_class(python, self.repository, self.source, scratch / "peer")
            except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
                print(f"  The original tool cannot build it: {str(error.stderr)[-200:]!r}")

    @property
    def max_score(self) -> float:
        return sum(part.points for part in Workspace.load(self.workspace).config.automatic_parts)

    def read_submission(self, name: str, notes: str = "") -> Files:
        """Return the files of the submission `name`, in the original tool's form if possible."""
        if not name.startswith("@"):
            return read_files(self.repository / name)
        if self.solution_path and name == "@solution":
            return read_files(self.solution_path)
        if self.solution_path:
            return self._read_blank_module(notes)
        if self.peer:
            return self.peer.read_solution() if name == "@solution" else self.peer.read_blank()
        directory = self.workspace / ("solutions" if name == "@solution" else "assignment")
        return {path.name: path.read_bytes() for path in directory.glob("*.ipynb")}

    def grade_class(self, submissions: list[Files]) -> list[Grade]:
        names = [f"student{index:03}" for index in range(len(submissions))]
        for name, files in zip(names, submissions, strict=True):
            write_files(self.scratch / "class" / name, files)
        results = self.scratch / "results"
        self._run_grader(self.workspace, "batch", self.scratch / "class", "--out", results)
        with open(results / "grades.csv", encoding="utf-8-sig") as file:
            scores = {row["student"]: row["automatic_score"] for row in csv.DictReader(file)}
        with open_database(results) as database:
            stored = load_class(database)
        versions = {s.label: stored.results[s.student_id].versions for s in stored.students}
        return [
            Grade(
                float(scores[name]) if scores[name] else None,
                [
                    v.location
                    for each in versions[name]
                    for v in each.verdicts.values()
                    if v.location
                ],
            )
            for name in names
        ]

    def _read_blank_module(self, notes: str) -> Files:
        """Return the starter file at the commit that `notes` name, or else an empty file."""
        assert self.solution_path
        match = re.search(r"@blank is (\S+) at commit (\w+)", notes)
        if match and (self.repository / ".git").exists():
            command = ["git", "-C", str(self.repository), "show", f"{match[2]}:{match[1]}"]
            return {Path(match[1]).name: subprocess.check_output(command)}
        print("  The copy has no starter code, so @blank is a file with only `pass`.")
        return dict.fromkeys(read_files(self.solution_path), b"pass\n")

    def _run_grader(self, directory: Path, *arguments: object) -> None:
        command = [*GRADER, *map(str, arguments)]
        subprocess.run(
            command, cwd=directory, env=ENVIRONMENT, check=True, capture_output=True, text=True
        )


def compare_assignment(assignment: Assignment, rows: list[Row], mutant_count: int) -> Counter[str]:
    """Print a line for each of `rows` and each mutant, and return the counts of the outcomes."""
    counts, peer = Counter[str](), assignment.peer
    submissions = [assignment.read_submission(row["submission"], row["notes"]) for row in rows]
    mutants: list[Mutant] = []
    if mutant_count:
        solution, blank = map(assignment.read_submission, ("@solution", "@blank"))
        mutants = generate_mutants(solution, blank, mutant_count, random.Random(0))
    grades = assignment.grade_class([*submissions, *(mutant.files for mutant in mutants)])
    for row, files, grade in zip(rows, submissions, grades, strict=False):
        peer_score = peer.grade_files(files) if peer else None
        expected = float(row["expected_score"]) if row["expected_score"] else peer_score
        if expected is None:
            print(f"  {row['submission']}: {grade.score}, with no score to compare")
            continue
        margin = re.search(r"accept expected_score to expected_score \+ (\d+)", row["notes"])
        agrees = _is_within(grade.score, expected, float(margin[1]) if margin else 0)
        if row["max_score"]:
            agrees &= _is_within(assignment.max_score, float(row["max_score"]))
        counts["agreeing rows"] += agrees
        counts["rows"] += 1
        print(
            f"  {'agrees ' if agrees else 'DIFFERS'} {row['submission']}: "
            f"{grade.score} of {assignment.max_score:g}, "
            f"expected {expected:g} of {row['max_score']}"
            + (f"; the original tool now gives {peer_score}" if peer else "")
        )
    full_score = max(grade.score or 0 for grade in grades)
    for mutant, grade in zip(mutants, grades[len(rows) :], strict=True):
        line = f"{mutant.description}: {grade.score}"
        if peer and (peer_score := peer.grade_files(mutant.files)) is not None:
            counts["compared mutants"] += 1
            counts["agreeing mutants"] += (agrees := _is_within(grade.score, peer_score))
            line = f"{'agrees ' if agrees else 'DIFFERS'} {line}, expected {peer_score:g}"
        if (grade.score or 0) < full_score:
            has_line = any(map(mutant.is_at, grade.locations))
            outcome = "its line" if has_line else "another line" if grade.locations else "no line"
            counts.update(["killed mutants", outcome])
            line += f"; {outcome}"
        print(f"  {line}")
    return counts


def _is_within(score: float | None, expected: float, margin: float = 0) -> bool:
    return score is not None and expected - TOLERANCE <= score <= expected + margin + TOLERANCE


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("copy", type=Path, metavar="COPY")
    parser.add_argument("table", type=Path, metavar="TABLE")
    parser.add_argument("--format", choices=PEERS, help="only assignments in this format")
    parser.add_argument("--match", default="", metavar="REGEX", help="only these repo/path")
    parser.add_argument("--peers", type=Path, metavar="PYTHON", help="one with the three tools")
    parser.add_argument("--mutants", type=int, default=0, metavar="COUNT", help="per assignment")
    options = parser.parse_args()
    with options.table.open(encoding="utf-8-sig") as file:
        table = list(csv.DictReader(file, delimiter="\t", restval="", quoting=csv.QUOTE_NONE))
    counts, python = Counter[str](), options.peers and options.peers.absolute()
    for name, group in groupby(table, lambda row: f"{row['repo']}/{row['path']}"):
        rows = list(group)
        if not re.search(options.match, name) or options.format not in (None, rows[0]["format"]):
            continue
        print(name, flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            try:
                assignment = Assignment(options.copy.resolve(), rows, Path(scratch), python)
                counts += compare_assignment(assignment, rows, options.mutants)
            except subprocess.CalledProcessError as error:
                print(f"  FAILED: {(error.stdout + error.stderr)[-1500:]}")
                counts["rows"] += len(rows)
    print(f"\n{counts['agreeing rows']} of {counts['rows']} scores agree.")
    if compared_count := counts["compared mutants"]:
        print(f"{counts['agreeing mutants']} of {compared_count} mutants' scores agree.")
    if options.mutants:
        print(
            f"Of {counts['killed mutants']} mutants that lose points, {counts['its line']} get "
            f"their line, {counts['another line']} only another, and {counts['no line']} none."
        )
    return int(counts["agreeing rows"] < counts["rows"])


if __name__ == "__main__":
    raise SystemExit(main())
