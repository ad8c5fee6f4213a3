"""The response times of `review`, for a class of 1,000."""

import csv
import html
import json
import re
import statistics
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import workloads
from harness import JOBS, Benchmark, print_row
from measure import ENVIRONMENT, GRADER, measure_medians, measure_seconds

CLASS_SIZE, DISTINCT_COUNT = 1000, 100
REPETITIONS = 15
_OPENER = build_opener(ProxyHandler({}))


def measure_review(benchmark: Benchmark) -> None:
    """The students share 100 submissions, half of them wrong, which shortens only the batch."""
    submissions = list(workloads.generate_submissions(DISTINCT_COUNT, 0.5))
    source = benchmark.write_class(iter(submissions * (CLASS_SIZE // DISTINCT_COUNT)))
    output_directory = benchmark.create_directory()
    benchmark.make_grader_runner("batch", source, "--out", output_directory, "--jobs", JOBS)()
    with _serve_review(output_directory, benchmark.root) as url:
        # A part's page opens on its largest group, whose grade rewrites the most reports.
        part_urls = {
            part.id: f"{url}part?part={part.id}" for part in benchmark.workspace.config.parts
        }
        group_size, part_id = max(
            (_parse_group_size(_send_request(page)), id) for id, page in part_urls.items()
        )
        group_page = _send_request(part_urls[part_id])
        subject = json.loads(html.unescape(_extract_match("data-subject='(.*?)'", group_page)))
        student_url = url + _extract_match(r'href="(student\?.*?)"', group_page)

        def save_grade(score: float) -> None:
            response = json.loads(_send_request(f"{url}grade", subject | {"score": str(score)}))
            assert response["revision"] > subject["revision"], response
            subject["revision"] = response["revision"]

        times = measure_medians(
            {
                "the class page": partial(
                    _assert_page_contains, url, f"{CLASS_SIZE:,} of {CLASS_SIZE:,} submissions"
                ),
                "a part's page": partial(
                    _assert_page_contains, part_urls[part_id], f"{group_size} who fail alike"
                ),
                "a student's page": partial(_assert_page_contains, student_url, 'class="code"'),
            },
            REPETITIONS,
        )
        # Without a pause, most requests compete with the thread that rewrites the reports.
        scores = [number / 100 for number in range(1, REPETITIONS + 1)]
        save_times, page_times = [], []
        for score in scores:
            save_times.append(measure_seconds(partial(save_grade, score)))
            page_times.append(
                measure_seconds(partial(_assert_page_contains, url, f'"{part_id}": {score}'))
            )
        times[f"saving a mark for a group of {group_size}"] = statistics.median(save_times)
        times["the class page right after a save"] = statistics.median(page_times)

    with open(output_directory / "grades.csv", encoding="utf-8-sig") as file:
        graded_count = sum(float(row[part_id]) == scores[-1] for row in csv.DictReader(file))
    assert graded_count == group_size, (graded_count, group_size)
    for label, seconds in times.items():
        print_row(f"review of {CLASS_SIZE:,}, {label}", f"{1000 * seconds:.0f} ms")


@contextmanager
def _serve_review(output_directory: Path, workspace: Path) -> Iterator[str]:
    """Yield the server's URL. After the block, the output files include every grade."""
    command = [*GRADER, "review", str(output_directory), "--no-browser"]
    with subprocess.Popen(
        command,
        cwd=workspace,
        env=ENVIRONMENT,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as server:
        assert server.stdout and server.stderr
        try:
            url = server.stdout.readline().strip()
            assert url, server.stderr.read()
            yield url
        finally:
            server.terminate()
            server.communicate()


def _send_request(url: str, body: object = None) -> str:
    """Return the response body. Raise `HTTPError` for an error status."""
    data = None if body is None else json.dumps(body).encode()
    with _OPENER.open(Request(url, data, {"Content-Type": "application/json"})) as response:
        return str(response.read().decode())


def _assert_page_contains(url: str, expected_text: str) -> None:
    assert expected_text in _send_request(url), f"{url} does not show {expected_text}"


def _extract_match(pattern: str, page: str) -> str:
    match = re.search(pattern, page)
    assert match, f"the page has no {pattern}"
    return match[1]


def _parse_group_size(page: str) -> int:
    match = re.search(r"(\d+) who fail alike", page)
    return int(match[1]) if match else 0
