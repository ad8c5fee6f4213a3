"""Mutation testing of an assignment's cases."""

from support import replace_in_file, run_grader, write_files

SOLUTION = """\
def count(items, minimum):
    # BEGIN SOLUTION
    return len([item for item in items if item >= minimum])
    # END SOLUTION
"""
CASES = """\
import work
from grader.authoring import Case, Part

part = Part("count", work.count)

@part.cases
def generate_cases(rng):
    return [Case([0, 7, -3], 2), Case([-4, 0, 9, 8, 5], -1), Case([1, 2, 6, 3], 9)]
"""
CONFIG = "title: Count\nparts: [{id: count, name: Count, points: 1}]"


def test_audit_lists_surviving_mutant_until_a_case_kills_it(tmp_path):
    files = {"solutions/work.py": SOLUTION, "solutions/cases.py": CASES, "config.yaml": CONFIG}
    write_files(tmp_path, files)
    output = run_grader("build", "--audit", cwd=tmp_path, status=0).stdout
    assert "solutions/work.py, line 3" in output and "result: item > minimum" in output

    replace_in_file(tmp_path / "solutions/cases.py", "return [", "return [Case([4, 4, 5, 1], 4), ")
    assert "item > minimum" not in run_grader("build", "--audit", cwd=tmp_path, status=0).stdout
