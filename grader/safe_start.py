"""Start-up hook (PEP 829), installed as the top-level module `ml_lab_grader_start`.

`python -m grader` puts the current directory first on `sys.path` before it imports runpy and the
grader, so a student's types.py or grader.py there would run. This hook runs before that.
"""

import os
import sys


def preload_modules() -> None:
    """Import what `python -m grader` needs while only installed modules can be found."""
    if sys.argv[0] != "-m" or not sys.orig_argv[-len(sys.argv)].endswith("grader"):
        return
    __import__("runpy")
    # A handout brings its own grader. `batch` never uses one that a submission could have brought.
    if sys.argv[1:2] == ["batch"] or not os.path.isfile("pyproject.toml"):
        __import__("grader")
