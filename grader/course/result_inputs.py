"""Which edits of a workspace change the stored results, and so need a batch."""

from grader.course.database.assignment import AssignmentRecord
from grader.course.records import StudentResult
from grader.model.config import Config
from grader.model.workspace import CONFIG_FILE, Workspace


def counts_best_attempt(config: Config) -> bool:
    return bool(config.late and config.late.attempt == "best")


def get_result_settings(config: Config) -> dict[str, object]:
    """Return the settings that decide a verdict or a manual answer, by their name for the user."""
    automatic_parts = sorted(config.automatic_parts, key=lambda part: part.id)
    return {
        "parts": [(part.id, part.forbid, part.scoring) for part in automatic_parts],
        "tolerance": [config.get_tolerance(part) for part in automatic_parts],
        "a manual part's file or cell": {
            part.id: (part.file, part.cell) for part in config.parts if part.file or part.cell
        },
        "figures": {
            name: (metric.expected_values, metric.tolerance)
            for name, metric in config.metrics.items()
        },
        "hand_in": config.submitted_files,
        "provided": config.provided,
        "data": config.data,
        "requirements": config.requirements,
        "shared_state": config.shared_state,
        "follow_through": config.follow_through,
        "limits": config.limits,
    }


def describe_changed_inputs(
    assignment: AssignmentRecord, results: dict[int, StudentResult], workspace: Workspace
) -> str:
    """Return a sentence on why `results` do not fit `workspace`, or "" if they do."""
    old, new = assignment.config, workspace.config
    assert old
    old_settings = get_result_settings(old)
    for name, value in get_result_settings(new).items():
        if value != old_settings[name]:
            return f"{CONFIG_FILE} has changed in {name} since the last batch."
    if counts_best_attempt(new) and any(r.lacks_earlier_versions for r in results.values()):
        return "attempt: best needs the results of earlier attempts, which have not been run."
    credited = _list_credited_mistakes(new) - _list_credited_mistakes(old)
    for part_id, mistake in sorted(credited):
        verdicts = (v.verdicts.get(part_id) for result in results.values() for v in result.versions)
        # If nobody made the mistake, its id may be a typo, which only a batch can tell.
        if {v.is_mistake_confirmed for v in verdicts if v and v.mistake == mistake} != {True}:
            return f"Partial credit for {mistake} needs a check against the answer key."
    if not (assignment.fingerprint and workspace.has_solutions):
        return ""
    if workspace.compute_fingerprint(workspace.read_solution_files()) == assignment.fingerprint:
        return ""
    return "The solutions, the provided files or the data have changed since the last batch."


def _list_credited_mistakes(config: Config) -> set[tuple[str, str]]:
    return {(part.id, mistake) for part in config.parts for mistake in part.partial_credit}
