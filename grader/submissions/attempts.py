"""Merging attempts into one submission: the latest, plus what it lacks from earlier ones."""

from msgspec.structs import replace

from grader.analysis.dependencies import find_reachable
from grader.analysis.imports import find_referenced_names
from grader.analysis.names import get_module_name
from grader.submissions.code_files import get_earlier_path
from grader.submissions.discovery import Submission


def has_gradable_work(earlier: Submission | None, later: Submission) -> bool:
    """Return whether `later` has a definition, a requested file or an updated helper module."""
    # Without a definition, nothing tells whether a notebook with tests is still the handout.
    notebook_paths = {notebook.path for notebook in later.code.notebooks.values()}
    notebook_paths.difference_update(later.code.definition_paths.values())
    if later.implemented or later.code.data_files or notebook_paths:
        return True
    return earlier is not None and not _find_helper_paths(later).isdisjoint(earlier.code.modules)


def merge_attempts(attempts: list[tuple[str, Submission]]) -> Submission:
    """Merge `attempts`, which are given oldest first, each with a label for the notes."""
    *earlier_attempts, (label, merged) = attempts
    notes = [f"From {label}: {', '.join(merged.files)}."]
    for label, earlier in reversed(earlier_attempts):
        old_files = merged.files
        merged = _merge_pair(earlier, merged)
        paths = [
            path for path, content in merged.files.items() if old_files.get(path) is not content
        ]
        if paths:
            notes.append(f"From {label}, since later attempts lack them: {', '.join(paths)}.")
    return replace(merged, notes=[*notes, *merged.notes]) if len(notes) > 1 else merged


def _merge_pair(earlier: Submission, later: Submission) -> Submission:
    """Return `later` with the definitions, helper modules and data that only `earlier` has."""
    modules, scripts, files = dict(later.code.modules), dict(later.code.scripts), dict(later.files)
    definition_paths = dict(later.code.definition_paths)
    superseded = dict(later.code.superseded_definitions)
    occupied_paths = {definition_paths[id] for id in later.implemented}
    notebooks = {
        module: notebook
        for module, notebook in later.code.notebooks.items()
        if _has_answers(later, notebook.path) or not _has_earlier_answers(earlier, module)
    }
    occupied_paths.update(notebook.path for notebook in notebooks.values())
    missing_ids = [id for id in earlier.implemented if id not in later.implemented]
    for id in missing_ids:
        path = original_path = earlier.code.definition_paths[id]
        while path in occupied_paths:
            path = get_earlier_path(path)
        definition_paths[id], files[path] = path, earlier.files[original_path]
        superseded[path] = [
            other_id
            for other_id, other_path in earlier.code.definition_paths.items()
            if other_path == original_path and other_id in later.implemented
        ]
        if original_path in earlier.code.scripts:
            scripts[path] = earlier.code.scripts[original_path]
        elif path != original_path:
            scripts[path] = [earlier.code.modules[original_path]]
        else:
            modules[path] = earlier.code.modules[original_path]
            scripts.pop(path, None)

    for module, notebook in earlier.code.notebooks.items():
        if module not in notebooks:
            path = notebook.path
            while path in occupied_paths:
                path = get_earlier_path(path)
            scripts[path] = earlier.code.scripts[notebook.path]
            files[path] = earlier.files[notebook.path]
            notebooks[module] = replace(notebook, path=path)

    helper_paths = _find_helper_paths(earlier) - modules.keys()
    sources = [*modules.values(), *[*cells for cells in scripts.values()]]
    for path in sorted(
        find_reachable(
            _select_imported(helper_paths, sources),
            lambda path: _select_imported(helper_paths, [earlier.code.modules[path]]),
        )
    ):
        modules[path], files[path] = earlier.code.modules[path], earlier.files[path]
    data_files = earlier.code.data_files | later.code.data_files
    code = replace(
        later.code,
        modules=modules,
        scripts=scripts,
        definition_paths=definition_paths,
        data_files=data_files,
        superseded_definitions=superseded,
        notebooks=notebooks,
    )
    similar = later.similar_definitions
    return replace(
        later,
        code=code,
        files=data_files | files,
        implemented=[*later.implemented, *missing_ids],
        similar_definitions={id: similar[id] for id in similar if id not in missing_ids},
    )


def _has_answers(submission: Submission, path: str) -> bool:
    return any(submission.code.definition_paths[id] == path for id in submission.implemented)


def _has_earlier_answers(earlier: Submission, module: str) -> bool:
    notebook = earlier.code.notebooks.get(module)
    return bool(notebook and _has_answers(earlier, notebook.path))


def _find_helper_paths(submission: Submission) -> set[str]:
    return submission.code.modules.keys() - submission.code.definition_paths.values()


def _select_imported(paths: set[str], sources: list[str]) -> list[str]:
    """Return the `paths` that `sources` refer to, by module or by an enclosing package."""
    names = {*find_referenced_names(source) for source in sources} if paths else set()
    return [path for path in paths if not names.isdisjoint(get_module_name(path).split("."))]
