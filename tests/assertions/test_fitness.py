"""The repair search follows the assertions that a mutant passes within one failing test."""

from support import read_report, run_batch, write_class, write_files

SOLUTION = """\
def compute_fare(distance):
    # BEGIN SOLUTION
    base = 2 * distance + 3
    if distance < 5:
        return base + 1
    if distance < 10:
        return base + distance
    return base * 2
    # END SOLUTION
"""
TEST = """\
from fares import compute_fare

def test_fare():
    for distance, expected in [(1, 6), (4, 12), (6, 21), (9, 30), (10, 46), (20, 86)]:
        assert compute_fare(distance) == expected
"""
CONFIG = "title: Fares\nparts:\n  - {id: fare, name: Fare, points: 1, tests: [test_fares.py]}\n"


def test_two_faults_under_one_test_are_both_located(tmp_path):
    files = {"config.yaml": CONFIG, "solutions/fares.py": SOLUTION, "solutions/test_fares.py": TEST}
    workspace = write_files(tmp_path / "course", files)
    code = SOLUTION.replace("base + distance", "base - distance").replace("base * 2", "base / 2")
    students = write_class(tmp_path / "in", {"ann": {"fares.py": code}})
    run_batch(students, tmp_path / "out", cwd=workspace)
    report = read_report(tmp_path / "out", "ann")
    assert "return base - distance" in report and "return base / 2" in report, report
