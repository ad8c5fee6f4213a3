"""Entry point of `python -m grader` and of the `grader` command.

A handout's copy may be started by a notebook kernel's Python, so this file must run on 3.12.
"""

import os
import sys

from grader import PYTHON_VERSION


def main() -> int:
    _exclude_directory(".")
    if "inline" in os.environ.get("MPLBACKEND", ""):  # a kernel's, which only it can display
        del os.environ["MPLBACKEND"]

    from grader.cli.main import run_command

    return run_command()


def _exclude_directory(directory: str) -> None:
    """Keep a student's random.py in `directory` from shadowing a module.

    The environment variables cover every interpreter that a library starts, such as the resource
    tracker of multiprocessing.
    """
    excluded_path = os.path.realpath(directory)

    def filter_search_path(entries: list[str]) -> list[str]:
        return [entry for entry in entries if os.path.realpath(entry) != excluded_path]

    sys.path[:] = filter_search_path(sys.path)
    python_path = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter_search_path(python_path))
    os.environ["PYTHONSAFEPATH"] = "1"


def _run_uninstalled() -> int:
    """Run a handout's grader on the interpreter that `grader.notebook.set_up` has prepared."""
    _exclude_directory(".")
    _exclude_directory(os.path.dirname(os.path.dirname(__file__)))  # set_up adds it to PYTHONPATH

    import subprocess

    from grader.notebook import environment

    python = environment.find_interpreter()
    if python and python != sys.executable:
        command = environment.build_grader_command(python, *sys.argv[1:])
        return subprocess.call(command, env=environment.get_variables(python))
    if python and sys.version_info >= PYTHON_VERSION:
        return main()
    print(
        f"grader: {sys.executable} is older than Python {'.'.join(map(str, PYTHON_VERSION))}, or "
        "lacks the grader's dependencies. Install as README.md says, or run the notebook's first "
        "cell.",
        file=sys.stderr,
    )
    return 2


if __name__ == "__main__":
    sys.exit(main() if "ml_lab_grader_start" in sys.modules else _run_uninstalled())
