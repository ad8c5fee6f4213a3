"""Small Gradescope autograders for the importer's tests."""

COPY_ALL = "cp -r /autograder/submission/* /autograder/source/"
COPY_SHAPES = "cp /autograder/submission/shapes.py /autograder/source/shapes.py"


def build_runner(options="", loader="unittest.defaultTestLoader.discover('tests')"):
    return f"""\
import unittest
from gradescope_utils.autograder_utils.json_test_runner import JSONTestRunner

with open("/autograder/results/results.json", "w") as results:
    JSONTestRunner(results, {options}).run({loader})
"""


def build_test_file(body, header="import shapes"):
    return f"""\
import unittest
from gradescope_utils.autograder_utils.decorators import *
{header}

class TestShapes(unittest.TestCase):{body}"""


def build_autograder(test_file, commands=COPY_SHAPES):
    return {
        "setup.sh": "#!/bin/sh\npip3 install -r /autograder/source/requirements.txt\n",
        "requirements.txt": "gradescope-utils>=0.3.1\n",
        "run_autograder": f"#!/bin/sh\n{commands}\ncd /autograder/source && python3 run_tests.py\n",
        "run_tests.py": build_runner(),
        "tests/test_shapes.py": test_file,
    }
