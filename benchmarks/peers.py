"""Other graders, and the floor, on the same scored checks as ours."""

import pickle
import shutil
import sys
from pathlib import Path
from typing import Any

from grader.authoring.key_cache import load_current_key
from grader.model.answer_key import Visibility
from grader.model.workspace import Workspace
from grader.runtime.calls import decode_arguments
from grader.util.files import write_atomically
from grader.values.codec import decode
from grader.values.placeholders import AnyOfCategory, RaisedException

FILES = {
    "test_all.py": """
import unittest
from peer_checks import PARTS, check_part

class Parts(unittest.TestCase):
    pass

for part in PARTS:
    setattr(Parts, f"test_{part}", lambda self, part=part: check_part(part))
""",
    "run_gradescope.py": """
import io, json, sys, unittest
from gradescope_utils.autograder_utils.decorators import weight
from gradescope_utils.autograder_utils.json_test_runner import JSONTestRunner
from test_all import PARTS, Parts

for part in PARTS:
    weight(1)(getattr(Parts, f"test_{part}"))
results = io.StringIO()
JSONTestRunner(stream=results).run(unittest.defaultTestLoader.loadTestsFromTestCase(Parts))
print(results.getvalue())
sys.exit(json.loads(results.getvalue())["score"] != len(PARTS))
""",
    "submission.py": "from peer_checks import check_part\n",
    # A warm fork that does only the student's work, unconfined.
    "floor.py": """
import gc, os, sys, time
from peer_checks import PARTS, check_part

for library in open("libraries.txt").read().split():
    __import__(library)
if plt := sys.modules.get("matplotlib.pyplot"):
    plt.scatter([0], [0], label="a"); plt.legend(); plt.close()
gc.freeze()
start = time.perf_counter()
for directory in sys.argv[1:]:
    if not (pid := os.fork()):
        sys.path.insert(0, directory)
        for part in PARTS:
            check_part(part)
        os._exit(0)
    assert os.waitpid(pid, 0)[1] == 0
print(time.perf_counter() - start)
""",
}
OTTER_TEST = """
from otter.test_files import test_case
OK_FORMAT = False
name = "{0}"

@test_case(points=1)
def test(check_part):
    check_part("{0}")
"""
COMMANDS = {
    "gradescope-utils": [sys.executable, "run_gradescope.py"],
    "pytest": [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "test_all.py"],
    "otter-grader": [sys.executable, "-m", "otter", "check", "submission.py"],
}


def write_peer_tests(directory: Path, workspace: Workspace, hidden: bool) -> Path:
    """Write tests into `directory`, where `COMMANDS` grade the submission on PYTHONPATH."""
    key, config = load_current_key(workspace, hidden), workspace.config
    (directory / "tests").mkdir(parents=True)
    for name, text in (key.provided | FILES).items():
        (directory / name).write_text(text, "utf-8")
    shutil.copy(Path(__file__).with_name("peer_checks.py"), directory)
    for name, content in workspace.read_data_files().items():
        for destination in (directory, directory / "data", directory.parent / "data"):
            write_atomically(destination / name, content)
    parts = {}
    for part_config in config.automatic_parts:
        part, tolerance = key.parts[part_config.id], config.get_tolerance(part_config)
        function, tolerances = (
            key.functions[part.function],
            (tolerance.absolute, tolerance.relative),
        )
        expectations: list[tuple[Visibility, int, str | None, Any, tuple[float, float]]] = [
            (visibility, case.call_index, part.output, decode(case.value), tolerances)
            for visibility, case_group in part.case_groups.items()
            for case in case_group.cases
        ]
        for id, source in part.metrics.items():
            metric = config.metrics[id]
            expectations.append(
                (
                    "public",
                    source.call_index,
                    source.output,
                    metric.expected_values,
                    (metric.tolerance, 0),
                )
            )
        cases = []
        for visibility, call, output, value, tolerances in expectations:
            is_plain = not (
                part.check
                or part.mutated_parameters
                or function.draws_plot
                or isinstance(value, RaisedException | AnyOfCategory)
            )
            arguments = decode_arguments(key.get_calls(function.id, visibility)[call])
            raises, expected = isinstance(value, RaisedException), value if is_plain else None
            cases.append(((visibility, call), *arguments, raises, output, expected, *tolerances))
        parts[part_config.id] = function.module, function.name, function.draws_plot, cases
        (directory / "tests" / f"{part_config.id}.py").write_text(OTTER_TEST.format(part_config.id))
    (directory / "checks.pickle").write_bytes(pickle.dumps(parts))
    (directory / "libraries.txt").write_text(
        " ".join({n for f in key.functions.values() for n in f.libraries})
    )
    return directory
