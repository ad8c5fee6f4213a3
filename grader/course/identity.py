"""Which assignment a class database is for, where its workspace is, and its hidden seed."""

import dataclasses
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from grader.course.database.assignment import AssignmentIdentity, AssignmentRecord
from grader.model.answer_key import AnswerKey
from grader.model.config import Config
from grader.model.workspace import CONFIG_FILE, HIDDEN_SEED_FILE, Workspace
from grader.util.errors import AmbiguousInputError, InputError


def compute_identity(config: Config, key: AnswerKey | None = None) -> AssignmentIdentity:
    definitions = {*part.target_definitions for part in key.parts.values()} if key else set()
    parts = {part.id: part.name for part in config.parts}
    return AssignmentIdentity(config.title, parts, sorted(definitions))


def is_same_assignment(old: AssignmentIdentity, new: AssignmentIdentity) -> bool:
    """An edit keeps the title and a graded definition. A new title comes with no other change."""
    old_definitions, new_definitions = set(old.definitions), set(new.definitions)
    if not (old_definitions and new_definitions):
        return old.title == new.title or old.parts == new.parts
    if old.title == new.title:
        return bool(old_definitions & new_definitions)
    return old.parts == new.parts and old_definitions == new_definitions


def require_same_assignment(
    assignment: AssignmentRecord, directory: Path, workspace: Workspace, key: AnswerKey | None
) -> None:
    """Raise InputError unless the class in `directory` is for the assignment of `workspace`."""
    if not (old := assignment.identity):
        return
    new = compute_identity(workspace.config, key)
    # An edited copy may be the next assignment, while the original still has the old title.
    is_copy = False
    has_other_definitions = old.definitions and key and old.definitions != new.definitions
    if old.title != new.title or old.parts.keys() != new.parts.keys() or has_other_definitions:
        with suppress(InputError):
            originals = list(_load_recorded_workspaces(assignment, directory))
            is_copy = any(item.config.title == old.title for item in originals) and not any(
                item.root.samefile(workspace.root) and item.config.title == old.title
                for item in originals
            )
    has_new_solutions = key and assignment.fingerprint not in ("", key.fingerprint)
    is_rewritten = old.title != new.title and has_new_solutions
    if is_copy or is_rewritten or not is_same_assignment(old, new):
        raise AmbiguousInputError(
            f"{directory} holds the class of {old.title!r}, but {workspace.root / CONFIG_FILE} "
            f"looks like another assignment, {new.title!r}. Give each assignment its own --out.",
            {"If it is the same assignment": ["--same-assignment"]},
        )


def find_workspace(assignment: AssignmentRecord, directory: Path) -> Workspace | None:
    """Return the workspace of the last batch or, if it has moved, of the current directory."""
    if not (identity := assignment.identity):
        return None
    renamed = None
    for workspace in _load_recorded_workspaces(assignment, directory):
        if workspace.config.title == identity.title:
            return workspace
        if is_same_assignment(identity, compute_identity(workspace.config)):
            renamed = renamed or workspace
    if not renamed:
        with suppress(InputError):
            nearest = Workspace.find_nearest(directory)
            if nearest.has_solutions and nearest.config.title == identity.title:
                return nearest
    return renamed


def list_workspace_paths(workspace: Workspace, directory: Path) -> list[bytes]:
    relative_path = get_relative_path(workspace.root, directory)
    return [os.fsencode(relative_path), bytes(workspace.root.resolve())]


def get_relative_path(path: Path, directory: Path) -> str:
    """Return `path` relative to `directory`, which stays valid if their common parent moves."""
    try:
        return path.resolve().relative_to(directory.resolve(), walk_up=True).as_posix()
    except ValueError:  # they are on different Windows drives
        return path.resolve().as_posix()


def use_class_seed(assignment: AssignmentRecord, workspace: Workspace) -> Workspace:
    """Return `workspace` with the seed of the class, if the class has one yet."""
    seed, seed_path = assignment.hidden_seed, workspace.root / HIDDEN_SEED_FILE
    if not workspace.has_solutions:
        return workspace
    if not seed and assignment.config and not seed_path.is_file():  # from an earlier release
        raise InputError(
            f"{seed_path} is missing, and the class was graded with it. Copy it here, or add "
            "--new-seed to grade on new hidden cases."
        )
    if seed and seed_path.is_file() and workspace.get_hidden_seed(create=False) != seed:
        print(
            f"The class keeps its own hidden seed, which differs from {seed_path}. To regrade it "
            "with that file's, add --new-seed.",
            file=sys.stderr,
        )
    return dataclasses.replace(workspace, hidden_seed=seed)


def _load_recorded_workspaces(assignment: AssignmentRecord, directory: Path) -> Iterator[Workspace]:
    for path in assignment.workspace_paths:
        root = (directory / os.fsdecode(path)).resolve()
        if (root / CONFIG_FILE).is_file():
            yield Workspace.load(root)
