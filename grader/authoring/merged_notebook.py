"""Merging the stubs and the README of an assignment into one notebook."""

import re
from graphlib import CycleError, TopologicalSorter
from itertools import groupby

from grader.analysis.imports import Import, find_imports
from grader.analysis.names import get_module_name, is_notebook
from grader.analysis.notebook import Cell
from grader.authoring.notebook_layout import build_student_notebook
from grader.model.answer_key import AnswerKey
from grader.model.config import Config
from grader.util.errors import InputError
from grader.util.files import decode_source

_GRADER_COMMAND = re.compile(r"(?:^|(?<=`)|(?<=^ {4}))python -m grader\b", re.MULTILINE)


def merge_stubs_into_notebook(key: AnswerKey, config: Config) -> tuple[str, str]:
    """Return the notebook's file name and JSON.

    Each stub follows the first README section that names one of its definitions, and the stubs
    that it imports.
    """
    _require_single_namespace(key)
    stubs = {get_module_name(path): stub for path, stub in key.stubs.items()}
    imports = {module: _find_stub_imports(module, stubs) for module in stubs}
    readme = key.other_files.get("README.md", f"# {config.title}".encode())
    sections = _split_sections(_GRADER_COMMAND.sub(r"!\g<0>", decode_source(readme)))

    section_indexes: dict[str, int] = {}
    for module in _sort_by_imports(imports):
        names = [f"`{item.name}`" for item in key.definitions.values() if item.module == module]
        mentions = (
            index
            for index, section in enumerate(sections[1:], 1)
            if any(name in section for name in names)
        )
        imported_indexes = (section_indexes[imported.module] for imported in imports[module])
        section_indexes[module] = max([next(mentions, len(sections) - 1), *imported_indexes])

    cells = []
    cell_indexes = {}
    for index, section in enumerate(sections):
        for module in stubs:
            section = section.replace(f"`{module}.py`", f"the cell for `{module}`")
        cells.append(Cell("markdown", section))
        for module in (module for module in section_indexes if section_indexes[module] == index):
            cell_indexes[module] = len(cells)
            cells.append(Cell("code", _remove_imports(stubs[module], imports[module])))
    last_cell_indexes = {id: cell_indexes[item.module] for id, item in key.definitions.items()}
    stem = "_".join(re.findall(r"\w+", config.title.lower())) or "assignment"
    return f"{stem}.ipynb", build_student_notebook(
        stem, cells, last_cell_indexes, key.parts, config
    )


def _require_single_namespace(key: AnswerKey) -> None:
    for path in key.stubs:
        if is_notebook(path) or "/" in path:
            problem = "is already a notebook" if is_notebook(path) else "is in a package"
            raise InputError(f"solutions/{path} {problem}. Release it without --notebook.")
    names = [definition.name for definition in key.definitions.values()]
    if duplicates := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two files define {duplicates[0]}, so they cannot share one notebook.")


def _find_stub_imports(module: str, stubs: dict[str, str]) -> list[Import]:
    """Return the imports of other `stubs` in the stub of `module`."""
    imports = [imported for imported in find_imports(stubs[module]) if imported.module in stubs]
    for imported in imports:
        if not imported.name:
            raise InputError(
                f"solutions/{module}.py: --notebook needs `from {imported.module} import ...` "
                f"instead of `import {imported.module}`."
            )
    return imports


def _split_sections(markdown: str) -> list[str]:
    sections, is_in_code_block = [""], False
    for line in markdown.splitlines(keepends=True):
        is_in_code_block ^= line.lstrip().startswith("```")
        if re.match(r"#+ ", line) and not is_in_code_block and sections[-1]:
            sections.append("")
        sections[-1] += line
    return sections


def _sort_by_imports(imports: dict[str, list[Import]]) -> list[str]:
    graph = {module: [item.module for item in items] for module, items in imports.items()}
    try:
        return list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        cycle = " -> ".join(reversed(error.args[1]))
        raise InputError(f"--notebook cannot order the circular imports {cycle}.") from None


def _remove_imports(stub: str, imports: list[Import]) -> str:
    """Remove `imports`, whose names the notebook already defines. Aliases become assignments."""
    lines = stub.split("\n")
    for (start, end), group in groupby(reversed(imports), lambda item: (item.line, item.end_line)):
        indent = lines[start - 1].removesuffix(lines[start - 1].lstrip())
        aliases = [f"{item.alias} = {item.name}" for item in group if item.alias != item.name]
        statements = aliases[::-1] or (["pass"] if indent else [])
        lines[start - 1 : end] = [indent + statement for statement in statements]
    return re.sub(r"\n{4,}", "\n\n\n", "\n".join(lines))
