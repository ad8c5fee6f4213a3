"""A tiny course on disk: it writes what a ClassModel describes, and runs the real commands."""

import csv
import io
import signal
import sys
from pathlib import Path

import yaml

from class_model import FUNCTIONS, MINUTES_PER_DAY, PARTS, ClassModel, Work
from grader.authoring.key_cache import load_current_key
from grader.model.workspace import Workspace
from grader.values.codec import decode
from support import SANDBOX_FLAGS, run_command, run_grader, write_files

ANSWER_FORM = "# Why\n\nWrite your answer here.\n"
RUBRIC_ITEM = "Too vague"
_EXPRESSIONS = {"double": "2 * x", "negate": "-x"}
_CASES = """\
from double import double
from grader.authoring import Case, Part
from negate import negate

double_part, negate_part = Part("double", double), Part("negate", negate)


@double_part.cases
@negate_part.cases
def integers(rng):
    for _ in range(2):
        yield Case(int(rng.integers(1, 10**5)))
"""
# Runs the grader, and kills it just before its Nth commit or rename. Timing plays no part.
_KILLED_GRADER = """
import itertools, os, signal, sqlite3, sys
import grader.__main__

counter, limit, pid = itertools.count(1), int(sys.argv.pop(1)), os.getpid()
connect = sqlite3.connect

def count_write():
    if os.getpid() == pid and next(counter) == limit:
        os.kill(pid, signal.SIGKILL)

def connect_traced(*arguments, **options):
    connection = connect(*arguments, **options)
    connection.set_trace_callback(lambda sql: sql.startswith("COMMIT") and count_write())
    return connection

sqlite3.connect = connect_traced
sys.addaudithook(lambda event, _: event == "os.rename" and count_write())
sys.exit(grader.__main__.main())
"""


class CourseDriver:
    """`root` has the workspace in hw/, with its results and downloads."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.case_inputs: list[int] = []  # the public and the hidden ones
        self.rubric_points = 2
        self.manual_part_id = "why"

    @property
    def workspace(self) -> Path:
        return self.root / "hw"

    @property
    def results(self) -> Path:
        return self.workspace / "results"

    def create_assignment(self, model: ClassModel) -> None:
        template = "def {}(x):\n    # BEGIN SOLUTION\n    return {}\n    # END SOLUTION\n"
        files = {f"solutions/{f}.py": template.format(f, _EXPRESSIONS[f]) for f in FUNCTIONS}
        files |= {"solutions/cases.py": _CASES, "solutions/hidden_seed.txt": "a fixed seed"}
        write_files(self.workspace, files | {"assignment/answers.md": ANSWER_FORM})
        self.write_config(model)
        self.run_grader("build")
        key = load_current_key(Workspace.load(self.workspace), hidden=True)
        calls = [*batch.calls for batch in key.call_batches.values()]
        self.case_inputs = [decode(call.arguments[0]) for call in calls]

    def render_files(self, work: dict[str, Work]) -> dict[str, str]:
        files = (
            {"answers.md": f"# Why\n\nBecause of {work['why'].variant}.\n"} if "why" in work else {}
        )
        for name in work.keys() & FUNCTIONS:
            expression = f"{_EXPRESSIONS[name]} + {int(not work[name].is_correct)}"
            if name == "double":  # under any other hidden seed, this fails
                expression += f" if x in {self.case_inputs} else 0"
            files[f"{name}.py"] = (
                f"def {name}(x):\n    len({work[name].variant!r})\n    return {expression}\n"
            )
        return files

    def get_part_id(self, part: str) -> str:
        return self.manual_part_id if part == "why" else part

    def write_config(self, model: ClassModel, title: str = "Homework 1") -> None:
        parts = {
            p: {"id": self.get_part_id(p), "name": p, "points": model.points[p]} for p in PARTS
        }
        parts["negate"]["extra_credit"] = model.has_extra_credit
        rubric = {RUBRIC_ITEM: self.rubric_points}
        parts["why"] |= {"manual": True, "file": "answers.md", "rubric": rubric}
        config = {"format_version": 1, "title": title, "parts": list(parts.values())}
        if model.deadline_day:
            config["late"] = {
                "deadline": f"2031-03-{model.deadline_day:02} 23:59",
                "timezone": "UTC",
                "per_day": "10%",
                "grace": f"{model.grace_minutes} min",
                "slip_days": model.slip_days,
            }
        write_files(self.workspace, {"config.yaml": yaml.safe_dump(config)})

    def write_overrides(self, model: ClassModel) -> None:
        rows = [["student", "bonus", "extension", "same_as", *map(self.get_part_id, PARTS)]]
        for label, student in model.students.items():
            date = student.extension_day and f"on {student.extension_day} Mar 2031"
            same_as = "" if student.emailed_work is None else f"{label} by email"
            scores = [student.part_overrides.get(part, "") for part in PARTS]
            rows.append(
                [label, student.bonus or "", date or student.extension_days or "", same_as, *scores]
            )
        csv.writer(text := io.StringIO()).writerows(rows)
        write_files(self.results, {"overrides.csv": text.getvalue()})

    def run_grader(self, *arguments, status=0):
        return run_grader(*arguments, cwd=self.workspace, status=status)

    def run_batch(self, *arguments, status=0):
        return self.run_grader("batch", *arguments, "--out=results", *SANDBOX_FLAGS, status=status)

    def kill_batch(self, write_count: int, *arguments) -> None:
        """Run a batch, and kill it at its write number `write_count` if it gets that far."""
        command = [sys.executable, "-c", _KILLED_GRADER, write_count, "batch", *arguments]
        process = run_command([*command, "--out=results", *SANDBOX_FLAGS], self.workspace)
        assert process.returncode in (0, -signal.SIGKILL), process.stderr

    def export_scores(self, labels: list[str]) -> dict[str, str] | None:
        """Return the scores that `gradebook` gives, or None if it asks for a batch."""
        write_files(
            self.root, {"export.csv": "".join(f"{n},\n" for n in ["Name,Score\n", *labels])}
        )
        arguments = ["../export.csv", "--column=Score", "--id-column=Name", "--out=../upload.csv"]
        process = self.run_grader("gradebook", "results", *arguments, "--force", status=None)
        if process.returncode == 2 and "grader batch" in process.stderr:
            return None
        assert process.returncode == 0, process.stderr
        with (self.root / "upload.csv").open(encoding="utf-8-sig") as file:
            return {row["Name"]: row["Score"] for row in csv.DictReader(file) if row["Name"]}

    def read_result_files(self) -> dict[Path, bytes]:
        paths = (path for path in self.results.rglob("*") if ".cache" not in path.parts)
        return {path: path.read_bytes() for path in paths if path.is_file()}


def split_minute(minute: int) -> tuple[int, int, int]:
    """Return the day of the month, the hour and the minute."""
    day, remainder = divmod(minute, MINUTES_PER_DAY)
    return day + 1, *divmod(remainder, 60)
