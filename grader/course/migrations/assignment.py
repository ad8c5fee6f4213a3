"""Finding the assignment that an earlier release's output directory was graded with."""

import os
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from grader.authoring.key_cache import load_current_key
from grader.course.database.assignment import AssignmentRecord
from grader.course.identity import compute_identity, list_workspace_paths
from grader.course.migrations.first_release import read_title
from grader.course.migrations.reader import OldDirectory
from grader.model.answer_key import AnswerKey
from grader.model.config import Config
from grader.model.workspace import CONFIG_FILE, HIDDEN_SEED_FILE, Workspace
from grader.util.errors import InputError


class OldAssignment(NamedTuple):
    record: AssignmentRecord
    config: Config  # of the last batch, or else the current one
    workspace: Workspace | None
    key: AnswerKey | None  # without it, a manual grade judges the whole submission, as it did


def find_assignment(old: OldDirectory) -> OldAssignment:
    """Raise InputError if neither the snapshot nor a matching workspace provides a config."""
    title = old.snapshot.config.title if old.snapshot else read_title(old)
    matches = (item for item in _list_workspaces(old) if _is_graded_with(old, title, item))
    workspace = next(matches, None)
    if not (config := old.snapshot.config if old.snapshot else workspace and workspace.config):
        raise InputError(
            f"{old.path} holds the class of {repr(title) if title else 'another assignment'}, from "
            "an earlier release. Nothing was changed. To upgrade it, run this command once in the "
            "directory of that assignment's config.yaml."
        )
    record = AssignmentRecord(class_id=uuid.uuid4().hex, config=config)
    key = None
    with suppress(InputError):
        key = load_current_key(workspace) if workspace else None
    record.identity = replace(compute_identity(config, key), title=title or config.title)
    if workspace:
        record.workspace_paths = list_workspace_paths(workspace, old.path)
        if workspace.has_solutions and (workspace.root / HIDDEN_SEED_FILE).is_file():
            record.hidden_seed = workspace.get_hidden_seed(create=False)
    return OldAssignment(record, config, workspace, key)


def _is_graded_with(old: OldDirectory, title: str, workspace: Workspace) -> bool:
    """The wrong workspace would give the class another seed, and its marks other digests."""
    part_ids, snapshot = {part.id for part in workspace.config.parts}, old.snapshot
    old_ids = {*grade.parts for grade in old.grades}
    if snapshot:
        old_ids = {part.id for part in snapshot.config.parts}
        with suppress(InputError):
            fingerprint = workspace.compute_fingerprint(workspace.read_solution_files())
            if fingerprint == snapshot.fingerprint:
                return True
    return title in ("", workspace.config.title) and bool(old_ids & part_ids or not old_ids)


def _list_workspaces(old: OldDirectory) -> Iterator[Workspace]:
    """Yield the workspace of the last batch, the one around DIR, and the current one."""
    recorded = [Path(os.fsdecode(old.snapshot.workspace))] if old.snapshot else []
    for start in (*recorded, old.path.resolve().parent, Path.cwd()):
        roots = (root for root in (start, *start.parents) if (root / CONFIG_FILE).is_file())
        if root := next(roots, None):
            with suppress(InputError):
                yield Workspace.load(root)
