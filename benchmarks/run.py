"""Time everything that users call, beside other graders, in one run. See docs/performance.md."""

import argparse
import re
import tempfile
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import peers
import workloads
from breakdown import measure_cpu_breakdown
from harness import FASTEST_PEER, JOBS, Benchmark, print_row
from measure import (
    GRADER,
    measure_medians,
    measure_output_latency,
    measure_seconds,
    measure_watch_latency,
)
from parent import measure_batch_capacity
from review import measure_review
from workloads import ROOT

INFINITE_LOOP = {"predict.py": "def predict(theta, X):\n    while True:\n        pass\n"}


def measure_self_checks(benchmark: Benchmark) -> None:
    reference = next(benchmark.generate_reference_submissions(1))
    submission = workloads.write_files(benchmark.create_directory(), reference)
    notebook = workloads.write_files(
        benchmark.create_directory(), next(workloads.convert_to_notebooks(iter([reference])))
    )
    directory = peers.write_peer_tests(
        benchmark.scratch / "public", benchmark.workspace, hidden=False
    )
    installed = [name for name in peers.COMMANDS if name != "otter-grader" or find_spec("otter")]
    actions: dict[str, Callable[[], object]] = {
        **{name: partial(benchmark.run_peer, name, directory, submission) for name in installed},
        "submit": benchmark.make_grader_runner("submit", submission),
        "submit --part sigmoid": benchmark.make_grader_runner(
            "submit", submission, "--part", "sigmoid"
        ),
        "submit, a notebook": benchmark.make_grader_runner("submit", notebook),
        "submit --html": benchmark.make_grader_runner(
            "submit", submission, "--html", submission / "page.html", "--force"
        ),
    }
    times = measure_medians(actions, 5)
    fastest = min(times[name] for name in installed)
    for name, seconds in times.items():
        print_row(f"{name}, cold", f"{seconds:.2f} s", f"{seconds / fastest:.2f} of its time")
    for label, files in workloads.SAVES.items():
        saved = (
            workloads.write_files(benchmark.create_directory(), reference | files) / "sigmoid.py"
        )
        for mode, pause, no_fork in (("", 0.1, ""), (", without fork", 3, "1")):
            scores, complete = measure_watch_latency(
                benchmark.root, saved, pause, GRADER_NO_FORK=no_fork
            )
            print_row(
                f"save to feedback{mode}, {label}",
                f"{1000 * scores:.0f} ms; complete report {1000 * complete:.0f} ms",
            )

    endless = workloads.write_files(benchmark.create_directory(), reference | INFINITE_LOOP)
    first_output, end = measure_output_latency([*GRADER, "submit", endless], benchmark.root)
    print_row(
        "submit with an endless loop",
        f"first output after {first_output:.2f} s, verdict after {end:.1f} s",
    )


def measure_batches(benchmark: Benchmark) -> None:
    for name in ("pytest", *(["otter-grader"] if find_spec("otter") else [])):
        print_row(f"{name}, a process each", f"{benchmark.measure_peer_rate(name):.1f} a second")
    benchmark.measure_floor("the reference", benchmark.generate_reference_submissions(60))
    mixed = benchmark.write_class(workloads.generate_submissions(600))
    benchmark.measure_batch(
        "all right, as the peers got it",
        benchmark.write_class(benchmark.generate_reference_submissions(600)),
        600,
        600,
    )
    benchmark.measure_batch("all right, in mixed styles", mixed, 600, 600)
    for label, seconds in measure_cpu_breakdown(
        benchmark.workspace, sorted(mixed.iterdir())[:100]
    ).items():
        print_row(f"of one submission, {label}", f"{seconds:.0f} ms")
    benchmark.measure_batch(
        "all right, in mixed styles",
        benchmark.write_class(workloads.generate_submissions(30)),
        30,
        30,
    )
    benchmark.measure_batch(
        "half wrong", benchmark.write_class(workloads.generate_submissions(600, 0.5)), 600, 300
    )
    benchmark.measure_batch(
        "half with a held-out fault",
        benchmark.write_class(workloads.generate_faulty_submissions(600)),
        600,
        300,
    )


def measure_variations(benchmark: Benchmark) -> None:
    importing = workloads.add_slow_imports(workloads.generate_submissions(600))
    benchmark.measure_batch(
        "importing scikit-learn, seaborn or scipy.stats", benchmark.write_class(importing), 600, 600
    )
    benchmark.measure_batch(
        "notebooks",
        benchmark.write_class(workloads.convert_to_notebooks(workloads.generate_submissions(300))),
        300,
        300,
    )
    benchmark.measure_floor("with Python loops", workloads.generate_loop_submissions(20))
    benchmark.measure_batch(
        "with Python loops",
        benchmark.write_class(workloads.generate_loop_submissions(100)),
        100,
        100,
    )
    canvas = workloads.write_canvas_zip(
        benchmark.scratch / "canvas.zip", workloads.generate_submissions(300)
    )
    benchmark.measure_batch("a Canvas zip, with --pictures", canvas, 300, 300, "--pictures")
    benchmark.measure_batch(
        "without fork",
        benchmark.write_class(workloads.generate_submissions(20)),
        20,
        20,
        GRADER_NO_FORK="1",
    )
    endless = benchmark.write_class(
        files | INFINITE_LOOP for files in workloads.generate_submissions(1)
    )
    seconds = measure_seconds(
        benchmark.make_grader_runner("batch", endless, "--out", benchmark.create_directory())
    )
    print_row("batch of one with an endless loop", f"{seconds:.1f} s")


def measure_large_class(benchmark: Benchmark) -> None:
    """Time reruns for 10,000 students. They share 200 submissions, to shorten the first batch."""
    shared = list(workloads.generate_submissions(200))
    source, output_directory = (
        benchmark.write_class(iter(shared * 50)),
        benchmark.create_directory(),
    )
    rerun_batch = benchmark.make_grader_runner(
        "batch", source, "--out", output_directory, "--jobs", JOBS
    )
    rerun_batch()
    actions: dict[str, Callable[[], object]] = {
        "10,000 again, with nothing to do": rerun_batch,
        "the same, without a SOURCE": benchmark.make_grader_runner(
            "batch", "--out", output_directory
        ),
    }
    for label, seconds in measure_medians(actions, 3).items():
        print_row(label, f"{seconds:.1f} s")
    config = benchmark.root / "config.yaml"
    config.write_text(re.sub("points: ", "points: 1", config.read_text("utf-8"), count=1), "utf-8")
    print_row("10,000 again, after a change of points", f"{measure_seconds(rerun_batch):.1f} s")


def measure_example(benchmark: Benchmark) -> None:
    benchmark.measure_floor("the reference", benchmark.generate_reference_submissions(20))
    benchmark.measure_batch(
        "all right", benchmark.write_class(benchmark.generate_reference_submissions(300)), 300, 300
    )
    print_row(
        "build --check",
        f"{measure_seconds(benchmark.make_grader_runner('build', '--check')):.1f} s",
    )


SECTIONS = {
    "self_checks": measure_self_checks,
    "batches": measure_batches,
    "variations": measure_variations,
    "large_class": measure_large_class,
    "capacity": measure_batch_capacity,
    "review": measure_review,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=f"{__doc__} The fastest peer is {FASTEST_PEER}.")
    parser.add_argument(
        "sections", nargs="*", help=f"of {', '.join(SECTIONS)}, examples, or one by name"
    )
    selected = parser.parse_args().sections or [*SECTIONS, "examples"]
    runs = {ROOT: [section for name, section in SECTIONS.items() if name in selected]}
    for directory in (config.parent for config in sorted(ROOT.glob("examples/*/config.yaml"))):
        if {"examples", directory.name} & set(selected):
            runs[directory] = [measure_example]
    for source, sections in runs.items():
        with tempfile.TemporaryDirectory() as scratch:
            for section in sections:
                section(Benchmark(source, Path(tempfile.mkdtemp(dir=scratch))))


if __name__ == "__main__":
    main()
