"""Grades the programs of the Refactory data set, and counts those whose report shows a line.

    python benchmarks/refactory.py path/to/data.zip [--files odd] [--every 5] [--no-pairs]

The data is that of Hu et al., ASE 2019 (github.com/githubhuyang/refactory). Each question's
reference and tests become an assignment. The students' programs run only in the sandbox.
"""

import argparse
import ast
import json
import re
import tempfile
import textwrap
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import msgspec

from grader.localization.ranking import CandidateRanking
from grader.model.report import Verdict
from timed_grading import SearchTime, TimedGrader, format_search_times

FORBIDDEN_NAMES = {"4": ["sorted", "list.sort"], "5": ["sorted", "list.sort"]}
QUESTIONS_THAT_MAY_MODIFY_ARGUMENTS = "1345"  # according to the data set's labels


class GradedProgram(NamedTuple):
    file: str
    question: str
    label: str  # "correct" or "wrong"
    failures: list[Verdict]
    search_time: SearchTime

    @property
    def has_location(self) -> bool:
        return any(verdict.location for verdict in self.failures)

    @property
    def matches_label(self) -> bool:
        return bool(self.failures) == (self.label == "wrong")

    @property
    def fails_silently(self) -> bool:
        """Whether its only failures are wrong values."""
        return bool(self.failures) and all(
            verdict.status == "failed" and verdict.mistake not in ("forbidden", "other_name")
            for verdict in self.failures
        )


def write_assignment(archive: zipfile.ZipFile, question: str, root: Path) -> str:
    """Write a workspace to `root`. Return the source that the data set prepends to each program."""
    directory = f"data/question_{question}"

    def read_text(name: str) -> str:
        return archive.read(name).decode().replace("\r\n", "\n")

    preamble_path = f"{directory}/code/global.py"
    preamble = read_text(preamble_path) + "\n" if preamble_path in archive.namelist() else ""
    constants = {
        ast.unparse(node.targets[0]): ast.unparse(node.value)
        for node in ast.parse(preamble).body
        if isinstance(node, ast.Assign)
    }
    cases = defaultdict(list)  # by function name
    for name in sorted(n for n in archive.namelist() if n.startswith(f"{directory}/ans/input")):
        call = ast.parse(read_text(name).strip(), mode="eval").body
        assert isinstance(call, ast.Call)
        arguments = [constants.get(ast.unparse(a), ast.unparse(a)) for a in call.args]
        arguments = [repr(ast.literal_eval(argument)) for argument in arguments]
        expected = ast.literal_eval(read_text(name.replace("input", "output")).strip())
        case = f"Case({', '.join(arguments)}).expecting({expected!r})"
        cases[ast.unparse(call.func)].append(case)

    solution, helpers, parts = "", "from copy import copy\n", ""
    for node in ast.parse(read_text(f"{directory}/code/reference/reference.py")).body:
        assert isinstance(node, ast.FunctionDef)
        name, parameters = node.name, ast.unparse(node.args)
        body = "\n".join(["# BEGIN SOLUTION", *map(ast.unparse, node.body), "# END SOLUTION"])
        solution += f"def {name}({parameters}):\n{textwrap.indent(body, '    ')}\n\n"
        helpers += f"from work import {name}\n"
        graded_name = name
        if question in QUESTIONS_THAT_MAY_MODIFY_ARGUMENTS:
            graded_name, copies = f"{name}_of_a_copy", re.sub(r"\w+", r"copy(\g<0>)", parameters)
            helpers += f"def {graded_name}({parameters}):\n    return {name}({copies})\n"
        parts += f"{name} = Part({name!r}, helpers.{graded_name})\n"
        parts += f"@{name}.cases\ndef {name}_cases(rng):\n    return [{', '.join(cases[name])}]\n"
    config = {
        "title": f"Question {question}",
        "provided": ["helpers.py"],
        "limits": {"cpu_seconds": 0.5},
        "parts": [
            {"id": name, "name": name, "points": 1, "forbid": FORBIDDEN_NAMES.get(question, [])}
            for name in cases
        ],
    }
    files = {
        "config.yaml": json.dumps(config),
        "assignment/helpers.py": helpers,
        "solutions/work.py": solution,
        "solutions/cases.py": "import helpers\nfrom grader.authoring import Case, Part\n" + parts,
    }
    for path, text in files.items():
        (root / path).parent.mkdir(exist_ok=True)
        (root / path).write_text(text, "utf-8")
    return preamble


def grade_programs(
    archive: zipfile.ZipFile, question: str, options: argparse.Namespace
) -> Iterator[GradedProgram]:
    last_digit = "[13579]" if options.files == "odd" else "[02468]"
    with tempfile.TemporaryDirectory() as directory:
        preamble = write_assignment(archive, question, Path(directory))
        with TimedGrader(Path(directory)) as grader:
            for label in options.labels:
                pattern = rf"data/question_{question}/code/{label}/.*{last_digit}\.py"
                names = sorted(name for name in archive.namelist() if re.fullmatch(pattern, name))
                for name in names[:: options.every]:
                    files = {"work.py": preamble.encode() + archive.read(name)}
                    failures, search_time = grader.grade_files(files)
                    yield GradedProgram(Path(name).name, question, label, failures, search_time)


def format_share(flags: list[bool]) -> str:
    return f"{sum(flags)} of {len(flags)} ({sum(flags) / max(1, len(flags)):.1%})"


def format_summary(programs: list[GradedProgram]) -> Iterator[str]:
    agreement = format_share([program.matches_label for program in programs])
    yield f"verdicts that agree with the labels: {agreement}"
    wrong = [program for program in programs if program.label == "wrong"]
    silent = [program for program in wrong if program.fails_silently]
    for title, group in (("silently wrong", silent), ("all wrong", wrong)):
        yield f"{title}, with a line: {format_share([p.has_location for p in group])}"
        for question in sorted({p.question for p in group}):
            share = format_share([p.has_location for p in group if p.question == question])
            yield f"  question {question}: {share}"
    yield from format_search_times([program.search_time for program in programs])
    disagreements = Counter(
        f"question {p.question}, labelled {p.label}, "
        + (f"{p.failures[0].status} ({p.failures[0].mistake})" if p.failures else "passed")
        for p in programs
        if not p.matches_label
    )
    yield from (f"disagree: {count} in {group}" for group, count in disagreements.most_common())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path, help="a copy of data.zip")
    parser.add_argument("--files", choices=["odd", "even"], default="even", help="tune on odd ones")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth file")
    parser.add_argument("--questions", default="12345")
    parser.add_argument("--labels", nargs="+", default=["correct", "wrong"])
    parser.add_argument("--no-pairs", action="store_true", help="try single mutations only")
    parser.add_argument("--details", type=Path, help="write each program's result here, as JSON")
    options = parser.parse_args()
    disable_pairs = patch.object(CandidateRanking, "select_first_mutations", return_value={})
    with (
        zipfile.ZipFile(options.data) as archive,
        disable_pairs if options.no_pairs else nullcontext(),
    ):
        programs = [*grade_programs(archive, question, options) for question in options.questions]
    if options.details:
        options.details.write_bytes(msgspec.json.encode([p._asdict() for p in programs]))
    print(*format_summary(programs), sep="\n")


if __name__ == "__main__":
    main()
