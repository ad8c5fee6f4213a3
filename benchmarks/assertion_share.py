"""Imports public assignments, and counts the assertions that are split.

    python benchmarks/assertion_share.py COPY TABLE [--match REGEX]

COPY and TABLE are as for import_corpus.py. A statement of a test counts once, whatever the rows of
its table. A doctest example counts if it has expected output.
"""

import argparse
import csv
import re
import tempfile
from collections import Counter
from itertools import groupby
from pathlib import Path

import msgspec

from grader.authoring.key_cache import load_current_key
from grader.model.assertions import Assertion
from grader.model.workspace import Workspace
from import_corpus import Assignment


def count_assertions(workspace: Workspace) -> Counter[str]:
    """Return the number of assertions in `workspace` by how they run."""
    suites = load_current_key(workspace, hidden=True).test_suites
    content = suites.get("hidden", suites["public"]).assertions
    assertions = msgspec.msgpack.decode(content, type=dict[str, Assertion])
    kinds: dict[str, str] = {}
    for assertion_id, assertion in assertions.items():
        if assertion.whole_reason:
            kind = f"whole: {assertion.whole_reason}"
        elif re.search(r"\b_1\b", assertion.expression):
            kind = "split, with several computed operands"
        else:
            kind = "split, with one computed operand"
        if not assertion.expression.startswith("is_output_equal(_0, '',"):
            # A doctest's comparison precedes the check of its output.
            kinds.setdefault(re.sub(r"(\[\d+\]|:output)$", "", assertion_id), kind)
    return Counter(kinds.values())


def format_share(counts: Counter[str]) -> str:
    split_count = sum(count for kind, count in counts.items() if kind.startswith("split"))
    return f"{split_count} of {counts.total()} split"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("copy", type=Path, metavar="COPY")
    parser.add_argument("table", type=Path, metavar="TABLE")
    parser.add_argument("--match", default="", metavar="REGEX", help="only these repo/path")
    options = parser.parse_args()
    with options.table.open(encoding="utf-8-sig") as file:
        table = list(csv.DictReader(file, delimiter="\t", restval="", quoting=csv.QUOTE_NONE))
    totals = Counter[str]()
    for name, rows in groupby(table, lambda row: f"{row['repo']}/{row['path']}"):
        if re.search(options.match, name):
            with tempfile.TemporaryDirectory() as scratch:
                assignment = Assignment(options.copy.resolve(), list(rows), Path(scratch), None)
                counts = count_assertions(Workspace.load(assignment.workspace))
            print(f"{name}: {format_share(counts)}", flush=True)
            totals += counts
    print(f"\n{format_share(totals)}")
    for kind, count in totals.most_common():
        print(f"{count:5} {kind}")


if __name__ == "__main__":
    main()
