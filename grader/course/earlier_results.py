"""Following `late.earlier_results` to the classes of the term's earlier assignments.

They are scored afresh, so that an extension there frees slip days here without a batch.
"""

import os
from pathlib import Path

from msgspec.structs import replace

from grader.course.database.connection import has_database, open_database
from grader.course.identity import find_workspace
from grader.course.overrides import OVERRIDES_FILE
from grader.course.paths import DATABASE_FILE
from grader.course.policy import CoursePolicy
from grader.course.result_inputs import counts_best_attempt, describe_changed_inputs
from grader.course.slip_days import EarlierClass
from grader.course.stored_class import StoredClass, load_class, select_records
from grader.model.config import Config
from grader.model.workspace import CONFIG_FILE, Workspace
from grader.util.errors import InputError


def list_earlier_directories(config: Config, root: Path, later: list[Path]) -> list[Path]:
    """Resolve `earlier_results` against `root`. None may be among the `later` directories."""
    directories = []
    for entry in config.late.earlier_results if config.late else []:
        directory = Path(os.path.realpath(root / os.path.expanduser(entry.replace("\\", "/"))))
        prefix = f"{root / CONFIG_FILE}: late.earlier_results: {entry}"
        if directory in later:
            raise InputError(
                f"{prefix} is circular: it holds the results of this assignment or a later one."
            )
        if not has_database(directory):
            raise InputError(
                f"{prefix} holds no results. Give the --out directory of that assignment's batch, "
                f"relative to {CONFIG_FILE}."
            )
        directories.append(directory)
    return directories


class EarlierResults:
    """Builds the policy of one class, and loads each of its earlier classes once."""

    def __init__(self) -> None:
        self.input_paths: list[Path] = []  # all that was read, except the first class's database
        self._classes: dict[Path, dict[Path, EarlierClass]] = {}  # each with its earlier ones
        self._directories_by_id: dict[str, Path] = {}
        self._roots: dict[Path, Path] = {}  # the workspace of each class that is being loaded

    def build_policy(
        self, stored: StoredClass, config: Config, directory: Path, workspace: Workspace | None
    ) -> CoursePolicy:
        return self._build_policy(stored, config, directory, workspace)[0]

    def _build_policy(
        self, stored: StoredClass, config: Config, directory: Path, workspace: Workspace | None
    ) -> tuple[CoursePolicy, dict[Path, EarlierClass]]:
        assignment, real_directory = stored.assignment, directory.resolve()
        original = self._directories_by_id.setdefault(assignment.class_id, real_directory)
        if assignment.class_id and original != real_directory:
            raise InputError(f"late.earlier_results: {directory} is a copy of {original}.")
        recorded_root = directory / os.fsdecode(next(iter(assignment.workspace_paths), b""))
        root = self._roots[real_directory] = (
            workspace.root if workspace else recorded_root
        ).resolve()
        self.input_paths += [directory / OVERRIDES_FILE, root / CONFIG_FILE]
        earlier: dict[Path, EarlierClass] = {}
        for path in list_earlier_directories(config, root, list(self._roots)):
            if path not in self._classes:
                self._classes[path] = self._load_classes(path)
            earlier |= self._classes[path]
        del self._roots[real_directory]
        students = stored.students + assignment.unmatched_files
        policy = CoursePolicy(config, directory, students, assignment.encoding, earlier.values())
        return policy, earlier

    def _load_classes(self, directory: Path) -> dict[Path, EarlierClass]:
        """Return the class in `directory` and all its earlier ones."""
        with open_database(directory) as database:
            stored = load_class(database)
        self.input_paths.append(directory / DATABASE_FILE)
        workspace = find_workspace(stored.assignment, directory)
        config = self._select_config(stored, directory, workspace)
        policy, earlier = self._build_policy(stored, config, directory, workspace)
        has_budget = config.late and config.late.slip_days
        records = select_records(stored, config, policy) if has_budget else []
        used_days = {r.student.label: r.used_slip_days for r in records if r.used_slip_days}
        students = [record.student for record in records if record.status != "unmatched"]
        return earlier | {directory: EarlierClass(config.title, students, used_days)}

    def _select_config(
        self, stored: StoredClass, directory: Path, workspace: Workspace | None
    ) -> Config:
        """Return the current config, or only its late policy if the rest needs a batch."""
        config = stored.assignment.config if stored.is_complete else None
        # A workspace that was edited into a later assignment no longer describes this one.
        if config and workspace and workspace.root.resolve() not in self._roots.values():
            needs_batch = describe_changed_inputs(stored.assignment, stored.results, workspace)
            config = (
                replace(config, late=workspace.config.late) if needs_batch else workspace.config
            )
        lacks_versions = any(result.lacks_earlier_versions for result in stored.results.values())
        if not config or (lacks_versions and counts_best_attempt(config)):
            raise InputError(
                f"late.earlier_results: {directory} is not up to date. In that assignment's "
                f"directory, run: python -m grader batch --out {directory}"
            )
        return config
