"""Loading a workspace's answer key, and rebuilding it when its inputs have changed."""

import os
import sys
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from grader import __version__
from grader.authoring.config_checks import validate_config
from grader.migrations.key_file import read_answer_key
from grader.model.answer_key import AnswerKey
from grader.model.requirements import require_installed
from grader.model.workspace import PUBLIC_KEY_FILE, Workspace
from grader.util.errors import InputError
from grader.util.files import make_private_directory, write_atomically
from grader.util.hashing import compute_digest
lazy from grader.authoring.builder import build_key
lazy from grader.authoring.solutions import SolutionDirectory


def load_current_key(workspace: Workspace, hidden: bool = False) -> AnswerKey:
    """Return the up-to-date key of `workspace`, with the hidden cases if `hidden` is true."""
    require_installed(workspace.config.requirements)
    if workspace.has_solutions:
        key = _load_or_build_key(workspace, hidden)
    elif stored_key := read_answer_key(workspace.root / PUBLIC_KEY_FILE):
        key = stored_key
    else:
        raise InputError(f"{PUBLIC_KEY_FILE} is missing or damaged. Restore it from the handout.")
    if hidden and not key.has_hidden_cases:
        raise InputError("Hidden cases need the instructor's workspace, with solutions/.")
    validate_config(workspace, key)
    return key


def _load_or_build_key(workspace: Workspace, hidden: bool) -> AnswerKey:
    solution_files = workspace.read_solution_files()
    fingerprint = workspace.compute_fingerprint(solution_files)
    # The committed key is shared between machines, so it does not depend on package versions.
    public_key = None if hidden else read_answer_key(workspace.root / PUBLIC_KEY_FILE)
    if public_key and public_key.fingerprint == fingerprint:
        solutions = SolutionDirectory(solution_files, workspace.config.provided)
        return replace(public_key, solutions=solutions.sources)

    hidden_seed = workspace.get_hidden_seed() if hidden else None
    visibility = "hidden" if hidden else "public"
    config = workspace.config  # its tolerances decide whether a draw of hidden cases is usable
    tolerances = {part.id: config.get_tolerance(part) for part in config.automatic_parts if hidden}
    digest = compute_digest(
        fingerprint, hidden_seed, tolerances, __version__, _list_installed_versions()
    )
    cache_directory = workspace.root / ".grader"
    cache_path = cache_directory / f"{visibility}-{digest}.json"
    with suppress(OSError):
        make_private_directory(cache_directory)
    if cached_key := read_answer_key(cache_path):
        return cached_key
    key = build_key(workspace, solution_files, hidden_seed)
    with suppress(OSError):  # a read-only workspace works without the cache
        for stale_path in cache_directory.glob(f"{visibility}-*.json"):
            stale_path.unlink()
        write_atomically(cache_directory / ".gitignore", b"*\n")
        write_atomically(cache_path, msgspec.json.encode(key), private=True)
    return key


def _list_installed_versions() -> list[str]:
    """Return the version of Python, and the name and version of each installed distribution.

    The names of the metadata directories hold both, and are far cheaper than importlib.metadata.
    """
    names = set()
    for directory in sys.path:
        with suppress(OSError):
            names.update(os.listdir(directory))
    return [sys.version, *sorted(n for n in names if n.endswith((".dist-info", ".egg-info")))]
