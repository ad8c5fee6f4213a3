"""Grading a kernel's notebook as it would be handed in, and comparing that with the kernel."""

from collections import defaultdict
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader.analysis.notebook import NOTEBOOK_ERRORS, read_code_cells
from grader.feedback.formatting import join_lines
from grader.model.answer_key import AnswerKey
from grader.model.report import PartReport, Report, SubmissionResult, format_points
from grader.student.cell_history import CellHistory, read_used_files
from grader.student.notebook_diff import NotebookDiff
from grader.student.self_check import SelfCheck
from grader.submissions.archives import MAX_SUBMISSION_BYTES, UnreadableSubmissionError, open_path
from grader.submissions.discovery import Submission, discover_submission
from grader.submissions.files import SubmissionFiles
from grader.util.text import join_with_and, to_single_line

_UNKNOWN_CAUSE = "To see why, save the notebook, restart the kernel, and run all cells."
_UNCHECKED_ADVICE = (
    "This report covers only the cells that you have run. Before you hand in, restart the kernel, "
    "run all cells, and save."
)


class SavedNotebook(Struct, frozen=True):
    path: str | None  # None if the kernel could not locate its notebook
    has_unsaved_cells: bool = False


def check_saved_notebook(
    self_check: SelfCheck,
    notebook: SavedNotebook,
    history: CellHistory,
    kernel_result: SubmissionResult,
) -> tuple[SubmissionResult, list[str]]:
    """Return each part's worse result, of `kernel_result` and `notebook`'s, and the warnings."""
    if not notebook.path:
        problem = "The notebook's file was not found, so it could not be checked as handed in."
        return kernel_result, [f"{problem} {_UNCHECKED_ADVICE}"]
    path = Path(notebook.path)
    name = to_single_line(path.name)
    try:
        cells, submission = _read_notebook(self_check, path)
    except (OSError, UnreadableSubmissionError, *NOTEBOOK_ERRORS) as error:
        problem = f"{name} cannot be graded as it is saved: {to_single_line(str(error))}."
        return kernel_result, [f"{problem} {_UNCHECKED_ADVICE}"]

    saved_result = self_check.grade_submission(submission, localize_faults=False)
    # A test cell sees the variables at its position, which only the saved notebook has.
    passed_verdicts = {
        id: saved_result.verdicts[id]
        for spec in self_check.answer_key.notebooks.values()
        for id in spec.part_ids
        if not saved_result.verdicts[id].failed
    }
    kernel_result = replace(kernel_result, verdicts=kernel_result.verdicts | passed_verdicts)
    kernel_report = self_check.build_report(submission, kernel_result)
    saved_report = self_check.build_report(submission, saved_result)
    diff = NotebookDiff(cells, history.get_completed_cells(), notebook.has_unsaved_cells)
    warnings = _describe_differences(name, kernel_report, saved_report, diff, self_check.answer_key)
    verdicts, pictures = dict(kernel_result.verdicts), dict(kernel_result.picture_values)
    for kernel, saved in zip(kernel_report.parts, saved_report.parts, strict=True):
        if _rank_part(saved) < _rank_part(kernel):
            heading = "In the saved notebook, with cells counted from the top:"
            feedback = join_lines(heading, saved.verdict.feedback)
            verdicts[saved.id] = replace(saved.verdict, feedback=feedback)
            pictures[saved.id] = saved_result.picture_values[saved.id]

    notes = [] if warnings else [f"{name} was also graded as it is saved, with the same score."]
    if notebook.has_unsaved_cells and not warnings:
        notes.append("It lacks your latest changes: save it before you hand in.")
    if other_files := sorted(submission.files.keys() - {path.name}):
        notes.append(f"Hand in {join_with_and(other_files)} together with {name}.")
    notes = kernel_result.notes + notes
    return replace(kernel_result, verdicts=verdicts, picture_values=pictures, notes=notes), warnings


def _read_notebook(self_check: SelfCheck, path: Path) -> tuple[list[str], Submission]:
    """Return the cells at `path`, and a submission of them with the files that they use."""
    content = open_path(path.resolve()).read(MAX_SUBMISSION_BYTES)
    cells = read_code_cells(path.name, content)
    requested_files = self_check.workspace.config.submitted_files
    files = read_used_files(cells, Path.cwd(), requested_files) | {path.name: content}
    return cells, discover_submission(
        SubmissionFiles(files), self_check.answer_key, requested_files
    )


def _rank_part(part: PartReport) -> tuple[float, bool]:
    return part.score, not part.failed


def _describe_differences(
    name: str, kernel_report: Report, saved_report: Report, diff: NotebookDiff, key: AnswerKey
) -> list[str]:
    """Return a summary, and then each cause with the parts that it affects. Or else nothing."""
    part_names_by_cause, has_difference = defaultdict(list), False
    for kernel, saved in zip(kernel_report.parts, saved_report.parts, strict=True):
        if saved.is_manual:
            continue
        part_ids = [saved.id, *key.parts[saved.id].dependencies]
        definition_ids = [*key.parts[id].target_definitions for id in part_ids]
        names = [key.definitions[id].name for id in definition_ids]
        # The kernel's cells are graded by running them again, so such an input fails both alike.
        is_suspect = not saved.passed and saved.verdict.status != "not_started"
        cause = diff.find_unavailable_input(names) if is_suspect else ""
        if (
            _rank_part(saved) != _rank_part(kernel)
            or saved.verdict.result_digest != kernel.verdict.result_digest
        ):
            has_difference = True
            cause = cause or diff.find_divergence(names) or _UNKNOWN_CAUSE
        if cause:
            part_names_by_cause[cause].append(saved.name)
    if not part_names_by_cause:
        return []
    if saved_report.score != kernel_report.score:
        summary = (
            f"As it is saved, {name} earns {format_points(saved_report.score)} points here, but "
            f"the cells that you have run earn {format_points(kernel_report.score)}. This report "
            "shows the lower result of each part."
        )
    elif has_difference:
        summary = f"As it is saved, {name} gives other results than the cells that you have run."
    else:
        summary = f"{name} needs something that grading does not have."
    causes = part_names_by_cause.items()
    return [summary, *(f"{join_with_and(names)}: {cause}" for cause, names in causes)]
