"""A copy of one assignment in a scratch directory, with the peer graders' tests for it."""

import csv
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import peers
import workloads
from grader.authoring.key_cache import load_current_key
from grader.model.workspace import Workspace
from measure import GRADER, measure_peak_memory, measure_seconds, run_command
from workloads import Files

JOBS = 2
PEER_CLASS_SIZE = 12
FASTEST_PEER = "gradescope-utils"


def print_row(label: str, measurement: str, ratio: str = "") -> None:
    print(f"| {label} | {measurement} | {ratio} |", flush=True)


class Benchmark:
    def __init__(self, source: Path, scratch: Path) -> None:
        self.scratch, self.root = scratch, scratch / "workspace"
        for name in ("assignment", "solutions", "data"):
            if (source / name).exists():
                shutil.copytree(source / name, self.root / name)
        shutil.copy(source / "config.yaml", self.root)
        workloads.write_files(
            self.root / "solutions", {"hidden_seed.txt": "the seed of the benchmarks"}
        )
        self.workspace = Workspace.load(self.root)
        self.key = load_current_key(self.workspace, hidden=True)
        self._peer_submissions = sorted(
            self.write_class(self.generate_reference_submissions(PEER_CLASS_SIZE)).iterdir()
        )
        self._peer_tests = peers.write_peer_tests(scratch / "all", self.workspace, hidden=True)
        self.run_peer(FASTEST_PEER, self._peer_tests, self._peer_submissions[0])
        self._recent_rate = self.measure_peer_rate(FASTEST_PEER)
        print(f"\n### {self.workspace.config.title}\n")
        print("| What | Measured | Against the fastest peer |\n|---|---|---|")

    def generate_reference_submissions(self, size: int) -> Iterator[Files]:
        return workloads.copy_reference(self.root, size)

    def create_directory(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def write_class(self, submissions: Iterator[Files]) -> Path:
        return workloads.write_directories(self.create_directory(), submissions)

    def make_grader_runner(self, *arguments: object, **environment: str) -> Callable[[], str]:
        return partial(run_command, [*GRADER, *arguments], self.root, **environment)

    def run_peer(self, name: str, directory: Path, submission: Path) -> None:
        output = run_command([*peers.COMMANDS[name]], directory, PYTHONPATH=str(submission))
        assert name != "otter-grader" or "All tests passed" in output, output

    def measure_peer_rate(self, name: str) -> float:
        """Return submissions per second. A peer starts anew for each, so a small class suffices."""
        with ThreadPoolExecutor(JOBS) as pool:
            grade = partial(self.run_peer, name, self._peer_tests)
            return PEER_CLASS_SIZE / measure_seconds(
                lambda: list(pool.map(grade, self._peer_submissions))
            )

    def measure_floor(self, label: str, submissions: Iterator[Files]) -> None:
        """Time the students' own computing: warm unconfined forks, without start-up or reports."""
        directories = sorted(self.write_class(submissions).iterdir())
        command = [sys.executable, "floor.py", *directories]
        with ThreadPoolExecutor(JOBS) as pool:
            seconds = max(
                pool.map(lambda _: float(run_command([*command], self._peer_tests)), range(JOBS))
            )
        self._print_rate(f"the floor, {label}", JOBS * len(directories), seconds)

    def measure_batch(
        self,
        label: str,
        source: Path,
        size: int,
        correct_count: int,
        *options: str,
        **environment: str,
    ) -> Path:
        """Time a batch of `source`, and assert that `correct_count` of `size` earn full marks."""
        output_directory = self.create_directory()
        command = self.make_grader_runner(
            "batch", source, "--out", output_directory, "--jobs", JOBS, *options, **environment
        )
        seconds, peak_mb = measure_peak_memory(command)
        points = sum(part.points for part in self.workspace.config.automatic_parts)
        with open(output_directory / "grades.csv", encoding="utf-8-sig") as file:
            has_full_marks = [
                float(row["automatic_score"]) == points for row in csv.DictReader(file)
            ]
        assert (len(has_full_marks), sum(has_full_marks)) == (size, correct_count), (
            len(has_full_marks),
            sum(has_full_marks),
        )
        self._print_rate(f"batch of {size:,}, {label}", size, seconds, f", {peak_mb:.0f} MB")
        return output_directory

    def _print_rate(self, label: str, size: int, seconds: float, suffix: str = "") -> None:
        """Print the rate against the peer's mean before and after, since the machine drifts."""
        previous_rate, self._recent_rate = self._recent_rate, self.measure_peer_rate(FASTEST_PEER)
        rate, peer_rate = size / seconds, (previous_rate + self._recent_rate) / 2
        print_row(
            label,
            f"{rate:.1f} a second ({seconds:.1f} s{suffix})",
            f"{rate / peer_rate:.1f}x its {peer_rate:.1f}",
        )
