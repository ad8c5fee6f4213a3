"""The grades of a class: a pure function of its results, manual grades, overrides and config.

batch, gradebook and review all get their grades from `load_class_grades`.
"""

from dataclasses import dataclass
from pathlib import Path

from grader.course.database.connection import ClassDatabase
from grader.course.earlier_results import EarlierResults
from grader.course.identity import find_workspace
from grader.course.manual_grades import ManualGrades
from grader.course.result_inputs import describe_changed_inputs
from grader.course.rows import ResultRow, build_rows
from grader.course.stored_class import StoredClass, load_class, select_records
from grader.model.config import Config
from grader.model.workspace import Workspace
from grader.util.errors import InputError


@dataclass(frozen=True)
class ClassGrades:
    stored: StoredClass
    config: Config
    workspace: Workspace | None  # None if it was not found, so `config` is the stored one
    manual_grades: ManualGrades
    rows: list[ResultRow]  # sorted by label
    warnings: list[str]
    outdated_reason: str  # why only a batch can bring `rows` up to date, or ""
    input_paths: list[Path]  # the files besides the class's database on which `rows` depend


def load_class_grades(database: ClassDatabase, workspace: Workspace | None = None) -> ClassGrades:
    """Return the grades under the current overrides.csv and config.yaml.

    If the stored results do not fit that config.yaml, the one of the last run is used.
    """
    stored, directory = load_class(database), database.directory
    advice = f"Run the batch again first: python -m grader batch --out {directory}"
    if not (config := stored.assignment.config):
        raise InputError(f"The last batch into {directory} did not finish. {advice}")
    workspace = workspace or find_workspace(stored.assignment, directory)
    reason = workspace and describe_changed_inputs(stored.assignment, stored.results, workspace)
    if workspace and not reason:
        config = workspace.config
    if not stored.is_complete:
        reason = f"The last batch into {directory} did not finish."
    earlier_results = EarlierResults()
    policy = earlier_results.build_policy(stored, config, directory, workspace)
    manual_grades = ManualGrades(database, config)
    records = select_records(stored, config, policy)
    rows = build_rows(records, manual_grades)
    spender_labels = {record.student.label for record in records if record.used_slip_days}
    warnings = (
        policy.warnings + policy.ledger.list_warnings(spender_labels) + manual_grades.warnings
    )
    if not workspace:
        warnings.append("config.yaml was not found, so the policy of the last run applies.")
    reason = f"{reason} {advice}" if reason else ""
    return ClassGrades(
        stored,
        config,
        workspace,
        manual_grades,
        rows,
        warnings,
        reason,
        earlier_results.input_paths,
    )
