"""Measure the time and memory of real commands."""

import os
import pty
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

# Every tool gets one BLAS thread, no window, and Python's usual bytecode cache.
ENVIRONMENT = {
    name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"
} | {"OPENBLAS_NUM_THREADS": "1", "MPLBACKEND": "agg", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
GRADER = [sys.executable, "-m", "grader"]


def run_command(command: list[object], directory: Path, **environment: str) -> str:
    arguments = list(map(str, command))
    process = subprocess.run(
        arguments, cwd=directory, env=ENVIRONMENT | environment, capture_output=True, text=True
    )
    if process.returncode:
        sys.exit(
            f"{' '.join(arguments[:9])} failed:\n{process.stdout[-2000:]}{process.stderr[-2000:]}"
        )
    return process.stdout


def measure_seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def measure_medians(
    actions: dict[str, Callable[[], object]], repeat_count: int
) -> dict[str, float]:
    """Return each action's median seconds, interleaved against noise, after one warm-up run."""
    times = [
        {name: measure_seconds(action) for name, action in actions.items()}
        for _ in range(repeat_count + 1)
    ]
    return {name: statistics.median(run[name] for run in times[1:]) for name in actions}


def measure_peak_memory(action: Callable[[], object]) -> tuple[float, float]:
    """Return seconds, and the peak RSS in MB of all descendants (shared pages count in each)."""
    peak, finished = 0, threading.Event()

    def sample_memory() -> None:
        nonlocal peak
        while not finished.wait(0.25):
            with suppress(psutil.Error):
                children = psutil.Process().children(recursive=True)
                peak = max(peak, sum(child.memory_info().rss for child in children))

    threading.Thread(target=sample_memory).start()
    try:
        return measure_seconds(action), peak / 1e6
    finally:
        finished.set()


def measure_watch_latency(
    workspace: Path, file: Path, pause: float, **environment: str
) -> list[float]:
    """Return the median seconds from saving `file` to the scores, and to the complete report."""
    text, times = file.read_text("utf-8"), []
    controller, terminal = pty.openpty()
    with (
        open(controller, "rb") as screen,
        subprocess.Popen(
            [*GRADER, "submit", str(file.parent), "--watch"],
            cwd=workspace,
            env=ENVIRONMENT | environment,
            stdout=terminal,
            stderr=terminal,
        ) as watcher,
    ):
        os.close(terminal)

        def wait_for_output(expected: bytes) -> float:
            next(line for line in screen if expected in line)
            return time.perf_counter()

        wait_for_output(b"Watching for saves")
        time.sleep(2 * pause)
        for index in range(9):
            time.sleep(pause + index % 7 / 1000)
            file.write_text(f"{text}\nSAVE = {index}\n", "utf-8")
            start = time.perf_counter()
            times.append(
                [
                    wait_for_output(expected) - start
                    for expected in (b"Part Name", b"Watching for saves")
                ]
            )
        watcher.terminate()
    return [statistics.median(column) for column in zip(*times, strict=True)]


def measure_output_latency(command: list[object], directory: Path) -> tuple[float, float]:
    """Return the seconds until `command` first writes to standard error, and until it exits."""
    start = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)),
        cwd=directory,
        env=ENVIRONMENT,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    ) as process:
        assert process.stderr
        process.stderr.readline()
        first_output_seconds = time.perf_counter() - start
        process.communicate()
    return first_output_seconds, time.perf_counter() - start
