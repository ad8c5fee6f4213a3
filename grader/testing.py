"""The parts as pytest tests, for editors' test panels and JUnit output."""

import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

import pytest

# pytest puts the test directory first on sys.path, where a student's file could shadow a library.
sys.path.sort(key=lambda entry: Path(entry, "key.json").exists() or Path(entry) == Path.cwd())

from grader.model.report import Verdict
from grader.model.workspace import Workspace
from grader.student.self_check import SelfCheck
from grader.util.errors import InputError, InternalError


def part_tests(file: str) -> Callable[..., None]:
    """Return a test function that is parametrized over the automatic parts.

    It grades the directory that contains `file`, once for all parts. A part that has only hidden
    cases is skipped, unless its code fails to run.

    Example:
        test_part = part_tests(__file__)  # in assignment/test_parts.py
    """
    directory = Path(file).resolve().parent
    try:
        workspace = Workspace.load(directory.parent)
    except (InputError, OSError) as error:
        raise pytest.UsageError(str(error)) from None

    @cache
    def compute_verdicts() -> dict[str, Verdict]:
        with SelfCheck(workspace) as checker:
            return checker.grade_submission(checker.read_submission(directory)).verdicts

    @pytest.mark.parametrize("part", [part.id for part in workspace.config.automatic_parts])
    def test_part(part: str) -> None:
        try:
            verdict = compute_verdicts()[part]
        except (InputError, OSError) as error:
            pytest.exit(str(error), pytest.ExitCode.USAGE_ERROR)
        except InternalError as error:
            message = f"the grader itself failed, so this is no grade: {error}"
            pytest.exit(message, pytest.ExitCode.INTERNAL_ERROR)
        if output := "\n".join(filter(None, [verdict.stdout, *verdict.advice])):
            print(output)
        if verdict.status == "unchecked":
            pytest.skip(verdict.feedback)
        if verdict.failed:
            pytest.fail(verdict.feedback, pytrace=False)

    return test_part
