"""Checking the ids in config.yaml against the key, since a typo would silently change grades."""

from grader.model.answer_key import AnswerKey
from grader.model.config import PartConfig
from grader.model.workspace import CONFIG_FILE, Workspace
from grader.util.errors import InputError
lazy from grader.plots.compare import PLOT_MISTAKE_HINTS

_BUILT_IN_MISTAKE_IDS = ("changes_input", "needs_column", "forbidden")


def validate_config(workspace: Workspace, key: AnswerKey) -> None:
    """Raise InputError for an error in config.yaml that its schema cannot detect."""
    config = workspace.config
    part_ids = [part.id for part in config.automatic_parts]
    metric_ids = [*part.metrics for part in key.parts.values()]
    if not key.parts.keys() >= {*part_ids} and all(p.tests for p in key.parts.values()):
        raise InputError(
            f"{CONFIG_FILE}: parts.{min({*part_ids} - key.parts.keys())} has no tests. Give it "
            "tests or hidden_tests, or manual: true."
        )
    workspace.require_known_ids(f"{CONFIG_FILE}: parts", part_ids, list(key.parts))
    workspace.require_known_ids(f"{CONFIG_FILE}: figures", list(config.metrics), metric_ids)
    if config.late:
        config.late.parse_deadline()  # validates the date and the time zone
    for part in config.automatic_parts:
        if key.parts[part.id].tests:
            _validate_test_part(part, key)
        for id in (part.id, *key.parts[part.id].dependencies):
            if missing_ids := key.parts[id].metrics.keys() - config.metrics.keys():
                raise InputError(f"{CONFIG_FILE}: figures: missing key {min(missing_ids)}")
        if credited_ids := list(part.partial_credit):
            workspace.require_known_ids(
                f"{CONFIG_FILE}: parts.{part.id}.partial_credit",
                credited_ids,
                _list_mistake_ids(key, part.id, credited_ids),
            )


def _validate_test_part(part: PartConfig, key: AnswerKey) -> None:
    context, tests = f"{CONFIG_FILE}: parts.{part.id}", key.parts[part.id].tests
    if part.tolerance or part.partial_credit:
        raise InputError(f"{context}: tolerance and partial_credit are for cases, not for tests.")
    cell_ids = {cell.id for suite_key in key.test_suites.values() for cell in suite_key.suite.cells}
    if part.forbid and any(spec.id in cell_ids for specs in tests.values() for spec in specs):
        raise InputError(f"{context}: forbid needs tests in files, not in notebook cells.")
    points = [*(spec.points for spec in tests["public"]), *key.parts[part.id].hidden_test_points]
    if None in points and (own_points := sum(filter(None, points))) > part.points + 1e-6:
        raise InputError(
            f"{context} has {part.points:g} points, but its tests have {own_points:g} of their "
            "own, which leaves nothing for the others."
        )


def _list_mistake_ids(key: AnswerKey, part_id: str, credited_ids: list[str]) -> list[str]:
    """Return the mistake ids that the part's `partial_credit`, with `credited_ids`, may use."""
    part = key.parts[part_id]
    if part.only_hidden and not key.has_hidden_cases:  # the public key omits its mistakes
        return credited_ids
    ids = [mistake.id for group in part.case_groups.values() for mistake in group.mistakes]
    ids += _BUILT_IN_MISTAKE_IDS
    # The plot comparison is slow to import, so it is consulted last.
    if key.functions[part.function].draws_plot and not set(credited_ids) <= set(ids):
        ids += PLOT_MISTAKE_HINTS
    return list(dict.fromkeys(ids))
