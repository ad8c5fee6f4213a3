"""Checking a new workspace in the sandbox, and reporting what its author must know."""

import textwrap
from dataclasses import dataclass, field

from grader.model.requirements import require_installed
from grader.model.workspace import Workspace
from grader.util.errors import InputError, InternalError
from grader.util.text import escape_control_characters
lazy from grader.authoring.testing.verify import check_tests

_BLOCKERS = "To fix before grading, and then run python -m grader build"


@dataclass
class ImportReport:
    summary: str
    sections: dict[str, list[str]] = field(default_factory=dict)  # list items by heading

    @property
    def can_grade(self) -> bool:
        return _BLOCKERS not in self.sections

    def render(self) -> str:
        """Return the report as Markdown that also reads well in a terminal."""
        blocks = [self.summary]
        for heading, items in self.sections.items():
            blocks.append(f"{heading}:" if items else f"{heading}: none.")
            if items:
                blocks.append("\n".join(map(_format_item, dict.fromkeys(items))))
        return "\n\n".join(blocks) + "\n"


def check_workspace(
    workspace: Workspace, format_name: str, omissions: list[str], missing_modules: list[str]
) -> ImportReport:
    """Build `workspace`, and run its tests on the solution and on a blank, both confined."""
    config = workspace.config
    manual_parts = [part for part in config.parts if part.manual]
    report = ImportReport(
        f"Imported {escape_control_characters(config.title)} from {format_name}. "
        f"Parts: {len(config.parts)}. Points: {config.max_score:g}, of which "
        f"{sum(part.points for part in manual_parts):g} are marked by hand.",
        {"Not carried over, or changed": omissions},
    )
    try:
        require_installed(config.requirements)
        findings = check_tests(workspace)
    except (InputError, InternalError) as error:
        report.sections[_BLOCKERS] = [str(error)]
        return report
    if findings.has_reference:
        report.sections["Tests that the solution fails"] = findings.reference_failures
    else:
        omissions.append(
            "There is no solution, so the tests could not be checked against one. Grading works; "
            "follow-through and build --audit need --solution PATH."
        )
    report.sections["Tests that a blank passes"] = findings.stub_passes
    if findings.exposing_statements:
        heading = "Grading works, but build and release refuse these, which expose hidden data"
        report.sections[heading] = list(findings.exposing_statements)
    if missing_modules and findings.reference_failures:
        report.sections[_BLOCKERS] = [
            f"The solution fails tests, and cannot import {', '.join(missing_modules)}. Students' "
            "right answers would fail too."
        ]
    return report


def _format_item(text: str) -> str:
    return textwrap.fill(
        escape_control_characters(" ".join(text.split())),
        width=100,
        initial_indent="- ",
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )
