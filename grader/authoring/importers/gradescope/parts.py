"""One part for each test of an autograder."""

import ast
import re
from collections import Counter
from collections.abc import Iterator

from grader.authoring.importers.gradescope.discovery import DiscoveredTest
from grader.model.config import PartConfig, TestSelection
from grader.util.text import join_with_and, to_single_line


def build_parts(tests: list[DiscoveredTest]) -> list[PartConfig]:
    """Return the parts in the order of the tests' numbers, and then in the order of `tests`."""
    parts, id_counts, hidden_count = [], Counter[str](), 0
    for test in sorted(tests, key=_get_sort_key):
        if test.visibility == "visible":
            id = re.sub(r"^test_*", "", test.method.name) or "test"
            title = (ast.get_docstring(test.method) or "").partition("\n")[0]
            name = to_single_line(title) or test.method.name
        else:  # a test's name or docstring often states its input
            hidden_count += 1
            id, name = f"hidden_{hidden_count}", f"Hidden test {hidden_count}"
        id_counts[id] += 1
        message = test.failure_message if test.visibility == "visible" else ""
        selection = TestSelection(test.selector, message=message) if message else test.selector
        is_numbered = not test.number or test.number in re.findall(r"\w+(?:\.\w+)*", name)
        parts.append(
            PartConfig(
                id=id if id_counts[id] == 1 else f"{id}-{id_counts[id]}",
                name=name if is_numbered else f"{test.number}) {name}",
                points=test.weight,
                tests=[] if test.is_hidden else [selection],
                hidden_tests=[selection] if test.is_hidden else [],
            )
        )
    return parts


def _get_sort_key(test: DiscoveredTest) -> tuple[bool, list[str]]:
    return not test.number, [piece.zfill(12) for piece in re.findall(r"\d+|[^\d.]+", test.number)]


def describe_changes(tests: list[DiscoveredTest]) -> Iterator[str]:
    """Yield a sentence for each feature of `tests` that a part does not have."""
    changes = {
        "There is no leaderboard, so these tests run for 0 points and their values are discarded": [
            test for test in tests if "leaderboard" in test.decorators
        ],
        "The tags of these tests were dropped": [t for t in tests if "tags" in t.decorators],
        "These tests are never revealed, but students see their points. To reveal one, move it "
        "from hidden_tests to tests": [t for t in tests if t.visibility.startswith("after_")],
        "Students see the points of these hidden tests, but not their names": [
            test for test in tests if test.visibility == "hidden"
        ],
        "These tests have no weight, so they have 0 points, as on Gradescope": [
            t for t in tests if not {"weight", "partial_credit", "leaderboard"} & set(t.decorators)
        ],
        "These tests have 0 points, since their weight is negative or unknown. Set the points of": [
            test for test in tests if not test.has_valid_weight
        ],
        "The points of these tests are rounded to 2 decimal places": [
            test for test in tests if abs(round(test.weight, 2) - test.weight) > 1e-9
        ],
        "A partial score is limited to the range from 0 to the test's points in": [
            test for test in tests if "partial_credit" in test.decorators
        ],
        "As on Gradescope, set_score has no effect under another decorator. To make it count, set "
        "out_of in": [test for test in tests if test.is_score_discarded],
    }
    for change, affected_tests in changes.items():
        if affected_tests:
            yield f"{change}: {join_with_and([test.method.name for test in affected_tests])}."
    if not all(test.is_hidden for test in tests):
        yield (
            "Students get the code of the visible tests, for the self-check. To withhold one, move "
            "it from tests to hidden_tests."
        )
