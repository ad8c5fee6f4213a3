"""Applying a corrected handout without overwriting any file that the student has edited."""

from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

import msgspec

from grader.analysis.names import get_module_name, is_notebook
from grader.authoring.manifest import (
    MANIFEST_FILE,
    build_manifest,
    compute_content_hash,
    read_manifest,
)
from grader.migrations.key_file import read_answer_key
from grader.model.workspace import CONFIG_FILE, PUBLIC_KEY_FILE
from grader.student.working_copies import find_working_copies, get_open_notebook
from grader.submissions.archives import FileNode, UnreadableSubmissionError, open_if_zip, open_path
from grader.util.errors import InputError
from grader.util.files import write_atomically

_MAX_BYTES = 500_000_000
_MAX_FILE_COUNT = 20_000
_MAX_DEPTH = 20
_CONFLICT_DIRECTORY = "updated"
_GRADER_PATHS = ("grader", "pyproject.toml", "requirements.txt", "README.md")


class _KeyStubs(msgspec.Struct):
    """The field that every format of the key has."""

    stubs: dict[str, str]


def find_handout_root() -> Path:
    """Return the nearest directory with a config.yaml, which is not parsed: it may be invalid."""
    candidates = (Path.cwd(), *Path.cwd().parents)
    if not (root := next((path for path in candidates if (path / CONFIG_FILE).is_file()), None)):
        raise InputError(
            f"There is no {CONFIG_FILE} here or above. Change to your handout's directory."
        )
    if (root / "solutions" / "cases.py").exists():
        raise InputError("This is the instructor's workspace. update is for a student's handout.")
    return root


def read_handout(path: Path) -> dict[str, bytes]:
    """Return the files of the handout zip at `path`, without any wrapper directories."""
    if not (path.is_file() and path.suffix.lower() == ".zip"):
        raise InputError(f"{path} is not a .zip file.")
    files: dict[str, bytes] = {}
    remaining_bytes = _MAX_BYTES
    try:
        root = open_if_zip(open_path(path))
        while len(children := root.list_children()) == 1 and children[0].is_directory:
            root = children[0]
        for name, node in _walk_files(root, ""):
            if len(files) == _MAX_FILE_COUNT:
                raise UnreadableSubmissionError(f"it has more than {_MAX_FILE_COUNT:,} files")
            files[name] = node.read(remaining_bytes)
            remaining_bytes -= len(files[name])
    except UnreadableSubmissionError as error:
        raise InputError(f"{path} cannot be used: {error}.") from None
    if not {CONFIG_FILE, PUBLIC_KEY_FILE} <= files.keys() or "run_autograder" in files:
        raise InputError(f"{path} is not a handout.")
    if not _list_stub_modules(files[PUBLIC_KEY_FILE]):
        raise InputError(f"{path} has a damaged {PUBLIC_KEY_FILE}. Download it again.")
    return files


def apply_update(root: Path, files: dict[str, bytes]) -> list[str]:
    """Merge the handout `files` into `root`, and return a message for each change.

    Running it again completes an interrupted update.
    """
    key_path = root / PUBLIC_KEY_FILE
    modules = _list_stub_modules(key_path.read_bytes()) if key_path.is_file() else set()
    if modules and modules.isdisjoint(_list_stub_modules(files[PUBLIC_KEY_FILE])):
        raise InputError(
            "That is another assignment's handout. Unzip it into a separate directory."
        )
    # A workspace from `init` has no copy of the grader, and uses the installed one.
    has_grader = (root / "grader" / "__main__.py").is_file()
    excluded = {MANIFEST_FILE, *(() if has_grader else _GRADER_PATHS)}
    files = {name: files[name] for name in files if name.partition("/")[0] not in excluded}
    base_hashes = _read_base_hashes(root)
    copies = {f"assignment/{name}": path for name, path in find_working_copies(root).items()}
    changes = {}
    # The key is written last, since without a manifest the base hashes come from it.
    for name in sorted(files, key=lambda name: name == PUBLIC_KEY_FILE):
        content, base_hash = files[name], base_hashes.get(name)
        if name in copies:
            changes[name] = _merge_working_copy(root, name, content, base_hash, copies[name])
        else:
            changes[name] = _merge_file(root, name, content, base_hash)
    for name in sorted(base_hashes.keys() - files.keys() - copies.keys()):
        path = root / name
        is_inside_root = path.is_file() and path.resolve().is_relative_to(root.resolve())
        if is_inside_root and compute_content_hash(name, path.read_bytes()) == base_hashes[name]:
            path.unlink()
            changes[name] = f"Removed {name}"
    write_atomically(root / MANIFEST_FILE, build_manifest(files))
    messages = [text for name, text in changes.items() if text and not name.startswith("grader/")]
    if any(text for name, text in changes.items() if name.startswith("grader/")):
        messages.append("Updated the grader itself. Restart any notebook's kernel.")
    if changes.get("pyproject.toml"):
        command = "the first cell" if get_open_notebook() else "pip install -e ."
        messages.append(f"Its requirements may have changed: run {command} again.")
    return messages


def _walk_files(directory: FileNode, prefix: str) -> Iterator[tuple[str, FileNode]]:
    for node in directory.list_children(True):
        escapes_root = node.name == ".." or PureWindowsPath(node.name).anchor
        if node.kind == "link" or escapes_root or prefix.count("/") > _MAX_DEPTH:
            raise UnreadableSubmissionError(
                f"{prefix}{node.name} is a link, is nested too deeply or leads outside"
            )
        if node.is_directory:
            yield from _walk_files(node, f"{prefix}{node.name}/")
        else:
            yield prefix + node.name, node


def _list_stub_modules(key_json: bytes) -> set[str]:
    try:
        return set(map(get_module_name, msgspec.json.decode(key_json, type=_KeyStubs).stubs))
    except msgspec.DecodeError, ValueError:
        return set()


def _merge_file(root: Path, name: str, content: bytes, base_hash: str | None) -> str | None:
    """Merge `content` three-way into the file `name`, and return a message if anything changed."""
    path, new_hash = root / name, compute_content_hash(name, content)
    if not path.exists():
        write_atomically(path, content)
        return f"Added {name}"
    local_hash = compute_content_hash(name, path.read_bytes())
    if local_hash == new_hash:
        return None
    if local_hash == base_hash or name == PUBLIC_KEY_FILE or name.startswith("grader/"):
        write_atomically(path, content)
        if not is_notebook(name):
            return f"Updated {name}"
        # An editor may hold unsaved work, and write that over the new version.
        copy_path = _write_conflict_copy(root, name.removeprefix("assignment/"), content)
        return (
            f"Updated {name}. If it is open with unsaved work, save that over it, and compare it "
            f"with the new one, {copy_path}"
        )
    if new_hash == base_hash:
        return None
    if base_hash is None and not name.startswith("assignment/"):  # it may or may not be edited
        copy_path = _write_conflict_copy(root, f"earlier/{name}", path.read_bytes())
        write_atomically(path, content)
        return f"Updated {name}. The earlier one is {copy_path}"
    copy_path = _write_conflict_copy(root, name.removeprefix("assignment/"), content)
    return f"Kept {name}, which you have worked in. Compare it with the new one, {copy_path}"


def _merge_working_copy(
    root: Path, name: str, content: bytes, base_hash: str | None, copy: Path
) -> str | None:
    """Like `_merge_file`, but never write to the student's `copy`, which may have unsaved work."""
    path = root / name
    local_hash = compute_content_hash(name, path.read_bytes()) if path.exists() else base_hash
    if local_hash == base_hash and path.resolve() != copy.resolve():
        write_atomically(path, content)
    copy_hash = compute_content_hash(name, copy.read_bytes())
    if compute_content_hash(name, content) in (base_hash, copy_hash):
        return None
    copy_path = _write_conflict_copy(root, name.removeprefix("assignment/"), content)
    return f"Kept your notebook {copy.name}. Compare it with the new one, {root / copy_path}"


def _write_conflict_copy(root: Path, name: str, content: bytes) -> str:
    """Write `content` to an unused path and return it. The student may have edited older copies."""
    path, number = root / _CONFLICT_DIRECTORY / name, 1
    while path.exists() and path.read_bytes() != content:
        number += 1
        path = root / f"{_CONFLICT_DIRECTORY}-{number}" / name
    write_atomically(path, content)
    return path.relative_to(root).as_posix()


def _read_base_hashes(root: Path) -> dict[str, str]:
    """Return the hash of each file as it was released."""
    if hashes := read_manifest(root):
        return hashes
    # A workspace from `init` has no manifest, but its key contains most of its files.
    if not (key := read_answer_key(root / PUBLIC_KEY_FILE)):
        return {}
    files = {name: source.encode() for name, source in (key.stubs | key.provided).items()}
    return {
        f"assignment/{name}": compute_content_hash(name, content)
        for name, content in (files | key.other_files).items()
    }
