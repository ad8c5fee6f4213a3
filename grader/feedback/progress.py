"""The provisional summary that is printed while a slow function reruns with its full timeout."""

from grader.evaluation.evaluator import PartEvaluator
from grader.feedback.formatting import format_location, join_lines
from grader.model.request import SubmissionCode
from grader.model.results import ExecutionResult
from grader.util.text import escape_control_characters


def format_progress(
    evaluators: list[PartEvaluator], combined_result: ExecutionResult, code: SubmissionCode
) -> str:
    """Return the status of each part in `combined_result`, or "" if none timed out."""
    task_results = combined_result.task_results
    errors = [task_results[evaluator.task_names["public"]].fatal_error for evaluator in evaluators]
    timeouts = [error for error in errors if error and error.kind == "timeout"]
    if not timeouts:
        return ""
    statuses = ("Passed", "Not checked", "Not passed so far", "Waiting")
    names_by_status: dict[str, list[str]] = {status: [] for status in statuses}
    for evaluator, error in zip(evaluators, errors, strict=True):
        if error:
            status = "Waiting"
        elif evaluator.evaluate_results(task_results, code).passed:
            status = "Not checked" if evaluator.part.only_hidden else "Passed"
        else:
            status = "Not passed so far"
        names_by_status[status].append(evaluator.part_config.name)
    locations = dict.fromkeys(error.location for error in timeouts if error.location)
    summary = join_lines(
        *(f"{status}: {', '.join(names)}" for status, names in names_by_status.items() if names),
        *(f"Your code is still running at {format_location(location)}" for location in locations),
        f"It now gets its full {evaluators[0].config.limits.cpu_seconds:g} s. Ctrl-C stops.",
    )
    return escape_control_characters(summary)
