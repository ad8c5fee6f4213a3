"""The files that `build` writes into assignment/: stubs, package initializers and the key."""

import msgspec
from msgspec.structs import replace

from grader.analysis.names import is_notebook
from grader.analysis.notebook import extract_authored_content, read_notebook
from grader.authoring.notebook_layout import GENERATED_CELL_PREFIX
from grader.authoring.stubs import list_starter_lines
from grader.migrations.key_file import read_answer_key
from grader.model.answer_key import AnswerKey, Visibility, get_batch_name
from grader.model.workspace import PUBLIC_KEY_FILE, Workspace
from grader.util.files import write_atomically


def strip_hidden_data(key: AnswerKey) -> AnswerKey:
    """Return `key` without its hidden cases and solutions."""
    hidden_names = {get_batch_name(function_id, "hidden") for function_id in key.functions}
    batches = {name: batch for name, batch in key.call_batches.items() if name not in hidden_names}
    parts = {
        id: replace(
            part, case_groups=_keep_public(part.case_groups), tests=_keep_public(part.tests)
        )
        for id, part in key.parts.items()
    }
    suites = _keep_public(key.test_suites)
    return replace(key, call_batches=batches, parts=parts, solutions={}, test_suites=suites)


def _keep_public[T](items: dict[Visibility, T]) -> dict[Visibility, T]:
    return {visibility: item for visibility, item in items.items() if visibility == "public"}


def encode_public_key(key: AnswerKey) -> bytes:
    return msgspec.json.encode(strip_hidden_data(key)) + b"\n"


def update_generated_files(workspace: Workspace, key: AnswerKey, write: bool) -> list[str]:
    """Return a message for each outdated file, and rewrite it if `write` and it is unedited."""
    stored_key = read_answer_key(workspace.root / PUBLIC_KEY_FILE)
    previous_sources = stored_key.provided | stored_key.stubs if stored_key else {}
    outdated_files, messages = {}, []
    for name, source in _get_generated_sources(workspace, key).items():
        path = workspace.assignment_directory / name
        previous_source = previous_sources.get(name, source)
        actual = extract_authored_content(name, path.read_bytes()) if path.exists() else None
        is_unedited = actual == extract_authored_content(name, previous_source.encode())
        if actual is None or (is_unedited and source != previous_source):
            outdated_files[f"assignment/{name}"] = source.encode()
        elif actual != extract_authored_content(name, source.encode()):
            messages.append(
                f"assignment/{name} has been edited, so it was not overwritten. To regenerate it, "
                "move it away and run build."
            )
    public_key = strip_hidden_data(key)
    if not stored_key or _get_reproducible_fields(stored_key) != _get_reproducible_fields(
        public_key
    ):
        outdated_files[PUBLIC_KEY_FILE] = encode_public_key(key)
    for name, content in outdated_files.items():
        if write:
            write_atomically(workspace.root / name, content)
        messages.append(f"Wrote {name}" if write else f"{name} is out of date: run build.")
    return messages


def describe_starter_code(workspace: Workspace, key: AnswerKey) -> list[str]:
    """List the code that students get, so that the author notices a line outside its markers."""
    return [
        "\n    ".join([f"Students are given these lines of {name}:", *lines])
        for name, source in _get_generated_sources(workspace, key).items()
        if (lines := [*list_starter_lines(cell) for cell in _split_authored_cells(name, source)])
    ]


def _get_generated_sources(workspace: Workspace, key: AnswerKey) -> dict[str, str]:
    """Return the stubs, and the provided files that were copied from solutions/."""
    listed_paths = workspace.config.provided
    return key.stubs | {
        path: text for path, text in key.provided.items() if path not in listed_paths
    }


def _split_authored_cells(name: str, source: str) -> list[str]:
    if not is_notebook(name):
        return [source]
    cells = read_notebook(source.encode())
    return [c.text for c in cells if c.is_code and not c.id.startswith(GENERATED_CELL_PREFIX)]


def _get_reproducible_fields(key: AnswerKey) -> object:
    """Omit the encoded values, which differ between versions of NumPy and between processors."""
    call_counts = {name: len(batch.calls) for name, batch in key.call_batches.items()}
    suites = [(suite_key.suite, suite_key.files) for suite_key in key.test_suites.values()]
    sources = key.stubs, key.provided, suites
    return key.fingerprint, sources, key.definitions, key.functions, call_counts
