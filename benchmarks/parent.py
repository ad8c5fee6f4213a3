"""How many jobs one batch can feed: real batches whose sandbox workers replay recorded results.

As a script, this runs the grader's command with replay, and then prints its CPU times.
"""

import os
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import msgspec

from grader.__main__ import main
from grader.batch import executors
from grader.model.request import ExecutionRequest
from grader.model.results import ExecutionResult
from grader.sandbox.pool import SandboxSession
from grader.util.hashing import compute_digest
lazy from harness import Benchmark, print_row
lazy from measure import run_command
lazy from workloads import Files, generate_submissions

JOB_COUNT = 32
CHILD_SECONDS = 0.035  # the time that a real child takes for a plain, correct submission
DISTINCT_COUNT, SMALL_COUNT, LARGE_COUNT = 20, 400, 1400
_COPY_COMMENT = re.compile(rb"# copy \d+")


class ReplaySession(SandboxSession):
    def run(self, request: ExecutionRequest, retries: int = 1) -> ExecutionResult:
        name = compute_digest(_COPY_COMMENT.sub(b"", msgspec.json.encode(request)))
        if (path := Path(os.environ["RECORDINGS"], name)).exists():
            time.sleep(CHILD_SECONDS)
            return msgspec.msgpack.decode(path.read_bytes(), type=ExecutionResult)
        result = super().run(request, retries)
        path.write_bytes(msgspec.msgpack.encode(result))
        return result


def measure_batch_capacity(benchmark: Benchmark) -> None:
    """Print the marginal CPU time of a student, from two class sizes, which excludes start-up."""
    recordings = str(benchmark.create_directory())

    def measure_cpu_seconds(templates: list[Files], count: int, job_count: int) -> list[float]:
        source = benchmark.write_class(_generate_copies(templates, count))
        command = [sys.executable, __file__, "batch", source, "--jobs", job_count]
        command += ["--out", benchmark.create_directory()]
        output = run_command(command, benchmark.root, RECORDINGS=recordings)
        return [float(seconds) for seconds in output.split()[-2:]]

    for label, wrong_share in (("all right", 0), ("half wrong", 0.5)):
        templates = list(generate_submissions(DISTINCT_COUNT, wrong_share))
        measure_cpu_seconds(templates, DISTINCT_COUNT, 1)
        recorded = sorted(os.listdir(recordings))
        small_times = measure_cpu_seconds(templates, SMALL_COUNT, JOB_COUNT)
        large_times = measure_cpu_seconds(templates, LARGE_COUNT, JOB_COUNT)
        assert sorted(os.listdir(recordings)) == recorded, "a request had no recorded result"
        batch_ms, workers_ms = (
            1000 * (large - small) / (LARGE_COUNT - SMALL_COUNT)
            for small, large in zip(small_times, large_times, strict=True)
        )
        # An incorrect submission occupies a job for longer than CHILD_SECONDS.
        capacity = "" if wrong_share else f", enough for {1000 * CHILD_SECONDS / batch_ms:.0f} jobs"
        print_row(
            f"{JOB_COUNT} replayed jobs, {label}: the batch's process",
            f"{batch_ms:.2f} ms a student{capacity}",
        )
        print_row("the same: its worker processes together", f"{workers_ms:.1f} ms a student")


def _generate_copies(templates: list[Files], count: int) -> Iterator[Files]:
    """Yield copies with distinct comments, so that none is a cache hit."""
    for index in range(count):
        files = templates[index % len(templates)].items()
        yield {name: f"{text}# copy {index}\n" for name, text in files}


if __name__ == "__main__":
    with mock.patch.object(executors, SandboxSession.__name__, ReplaySession):  # forks inherit it
        status, times = main(), os.times()
    print(times.user + times.system, times.children_user + times.children_system)
    sys.exit(status)
