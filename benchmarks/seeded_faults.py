"""Seeds one fault at a time into correct answers, and counts those localized to their line.

    python benchmarks/seeded_faults.py [held_out | tuning]

The faults are listed in benchmarks/faults/.
"""

import argparse
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from grader.authoring.solutions import is_student_file
from timed_grading import TimedGrader, format_search_times

ROOT = Path(__file__).resolve().parents[1]
LOCALIZED = "the faulty line, and no other"


class SeededFault(NamedTuple):
    assignment_directory: str
    file: str
    source: str
    line: int
    description: str


def load_faults(list_name: str) -> Iterator[SeededFault]:
    text = (ROOT / "benchmarks" / "faults" / f"{list_name}.txt").read_text("utf-8")
    for block in re.split(r"^== ", text, flags=re.M)[1:]:
        header, *lines = block.strip().split("\n")
        directory, file, *is_appended = header.split()
        prefix = (ROOT / directory / "solutions" / file).read_text("utf-8") if is_appended else ""
        source = "\n".join(line for line in lines if not line.startswith("~ ")) + "\n"
        for description in (line[2:] for line in lines if line.startswith("~ ")):
            correct, faulty = description.split(" => ")
            # Replace the last occurrence, which is never in the signature.
            before, match, after = source.rpartition(correct)
            assert match, f"{file} does not contain {correct!r}"
            line_number = (prefix + before).count("\n") + 1
            faulty_source = prefix + before + faulty + after
            yield SeededFault(directory, file, faulty_source, line_number, description)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("list", nargs="?", choices=["tuning", "held_out"], default="held_out")
    faults = list(load_faults(parser.parse_args().list))
    counts, times = Counter[str](), []
    for directory in dict.fromkeys(fault.assignment_directory for fault in faults):
        paths = (ROOT / directory / "solutions").glob("*.py")
        solutions = {path.name: path.read_bytes() for path in paths if is_student_file(path.name)}
        with TimedGrader(ROOT / directory) as grader:
            for fault in (fault for fault in faults if fault.assignment_directory == directory):
                files = solutions | {fault.file: fault.source.encode()}
                failures, search_time = grader.grade_files(files)
                wrong_values = [verdict for verdict in failures if verdict.status == "failed"]
                lines = {(v.location.file, v.location.line) for v in wrong_values if v.location}
                if not wrong_values:
                    outcome = "no wrong value: it passes or crashes"
                elif lines - {(fault.file, fault.line)}:
                    outcome = "a line without a fault"
                else:
                    outcome = LOCALIZED if lines else "no line"
                counts[outcome] += 1
                times.append(search_time)
                if outcome != LOCALIZED:
                    label = f"{fault.file}, line {fault.line}: {fault.description}"
                    print(f"{label}: {outcome}", *sorted(lines))
    print(*(f"{count} of {len(faults)}: {outcome}" for outcome, count in counts.items()), sep="\n")
    print(*format_search_times(times), sep="\n")


if __name__ == "__main__":
    main()
