"""Collecting the tests that are tagged cells of a master notebook."""

import ast
import doctest
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from grader.analysis.dependencies import find_global_reads
from grader.analysis.magics import translate_magics
from grader.analysis.statements import compile_cell, parse_python
from grader.authoring.markers import has_own_marker
from grader.authoring.solutions import MasterNotebook, SolutionDirectory
from grader.authoring.testing.tagged_cell import LOCKED_TAG, TaggedCell, split_expected_output
from grader.model.config import Config
from grader.model.notebooks import NotebookSpec
from grader.model.tests import CellPlacement
from grader.util.errors import InputError

_DOCTEST_START = re.compile(r"(?:[ \t]*(?:#.*)?\n)*[ \t]*>>> ")


class CellTestSource(NamedTuple):
    id: str
    part_id: str
    name: str
    source: str
    placement: CellPlacement
    is_hidden: bool
    points: float | None = None
    message: str = ""
    expected_output: str | None = None
    is_preview: bool = False
    sets_score: bool = False  # the runtime calls set_score for it
    is_doctest: bool = False  # `source` is a doctest's text
    read_names: frozenset[str] = frozenset()  # the notebook's globals that it uses
    function_names: tuple[str, ...] = ()  # the test functions that `source` ends by calling


def collect_cell_tests(solutions: SolutionDirectory, config: Config) -> list[CellTestSource]:
    """Return the tests of all master notebooks, in order.

    A cell with a hidden region gives two: all of it as a hidden test, and a preview of the rest.
    """
    tests: list[CellTestSource] = []
    for master in solutions.notebooks.values():
        cells = _list_tagged_cells(master)
        for cell in cells:
            siblings = [other for other in cells if other.part_id == cell.part_id]
            placement = _build_placement(master, cell, siblings, config)
            test = CellTestSource(
                f"{master.module}.ipynb:{cell.number}",
                cell.part_id,
                f"Test {siblings.index(cell) + 1}",
                cell.text,
                placement,
                is_hidden=cell.public_text != cell.text,
                points=cell.points,
                message=cell.message,
            )
            tests.append(_analyze_source(test, cell.location))
            if test.is_hidden and _has_code(cell.public_text or ""):
                preview = test._replace(
                    id=f"{test.id}:public",
                    source=cell.public_text or "",
                    is_hidden=False,
                    is_preview=True,
                    points=None,
                )
                location = f"{cell.location} without its hidden tests"
                tests.append(_analyze_source(preview, location))
    return tests


def build_notebook_specs(solutions: SolutionDirectory) -> dict[str, NotebookSpec]:
    """Return what the key records of each master notebook that has tests, by module."""
    specs, rewritten_ids = {}, find_rewritten_definitions(solutions)
    for module, master in solutions.notebooks.items():
        if cells := _list_tagged_cells(master):
            part_ids = list(dict.fromkeys(cell.part_id for cell in cells))
            labels = [cell.label for cell in cells]
            specs[module] = NotebookSpec(
                part_ids,
                labels,
                dict(_list_locked_cells(master)),
                _find_successor_labels(master, cells, rewritten_ids),
            )
    return specs


def find_rewritten_definitions(solutions: SolutionDirectory) -> set[str]:
    """Return the ids of the names that a notebook writes both before and after one of its tests.

    A substitute is the reference's final value, which for these is a later question's answer.
    """
    ids = set()
    for module, master in solutions.notebooks.items():
        names_by_section: dict[int, set[str]] = defaultdict(set)
        section = 0
        for cell, source in zip(master.cells, master.sources, strict=True):
            section += bool(cell.test_tags)
            names_by_section[section].update(*(item.writes for item in source.statements))
        counts = Counter([*names for names in names_by_section.values()])
        ids |= {f"{module}.{name}" for name, count in counts.items() if count > 1}
    return ids


def _list_tagged_cells(master: MasterNotebook) -> list[TaggedCell]:
    cells = [TaggedCell(master, index) for index, cell in enumerate(master.cells) if cell.test_tags]
    counts = Counter(cell.get_primary_label(n) for n, cell in enumerate(master.cells, 1))
    for cell in cells:
        if counts[cell.label] > 1:
            raise InputError(f"{cell.location}: another cell also has the id {cell.label!r}.")
    return cells


def _find_successor_labels(
    master: MasterNotebook, cells: list[TaggedCell], rewritten_ids: set[str]
) -> dict[str, list[str]]:
    """Return `NotebookSpec.successor_labels`. `cells` are the test cells of `master`."""
    labels = [cell.get_primary_label(number) for number, cell in enumerate(master.cells, 1)]
    last_numbers = {cell.part_id: cell.number for cell in cells}
    return {
        cell.part_id: labels[last_numbers[cell.part_id] :]
        for cell in cells
        if any(f"{master.module}.{word}" in rewritten_ids for word in re.findall(r"\w+", cell.text))
    }


def _list_locked_cells(master: MasterNotebook) -> Iterator[tuple[str, str]]:
    for number, (cell, code) in enumerate(zip(master.cells, master.code, strict=True), 1):
        if code and LOCKED_TAG in cell.metadata.tags:
            if has_own_marker(code):
                raise InputError(f"{master.path}, cell {number} is locked, but has a solution.")
            yield cell.get_primary_label(number), code


def _build_placement(
    master: MasterNotebook, cell: TaggedCell, siblings: list[TaggedCell], config: Config
) -> CellPlacement:
    """`siblings` are the cells of its part. Unless inline, they all run at the part's check."""
    settings, parts = config.notebook_tests, {part.id: part for part in config.automatic_parts}
    if cell.part_id not in parts:
        raise InputError(
            f"{cell.location} tests the part {cell.part_id!r}, but the automatic parts in "
            f"config.yaml are: {', '.join(parts) or 'none'}."
        )
    points = cell.points
    if points is None:
        remainder = parts[cell.part_id].points - sum(other.points or 0 for other in siblings)
        points = max(remainder, 0) / sum(other.points is None for other in siblings)
    label = (cell if settings.inline else siblings[-1]).label
    value_points = points if settings.score_from_value else 0
    return CellPlacement(master.module, cell.part_id, label, settings, value_points)


def _analyze_source(test: CellTestSource, location: str) -> CellTestSource:
    """Return `test`, whose source is still a cell's text, ready to be split."""
    is_doctest = bool(_DOCTEST_START.match(test.source))
    source, output = (test.source, None) if is_doctest else split_expected_output(test.source)
    try:
        if is_doctest:
            examples = doctest.DocTestParser().get_examples(source, "the doctest")
            code = "".join(example.source for example in examples)
        else:
            code = source = translate_magics(source)
        tree = parse_python(code, test.id)
        read_names = find_global_reads(compile_cell(tree, test.id))
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{location} is not a valid test: {error}") from None
    is_plain = not is_doctest and output is None
    functions = []
    if is_plain and not test.placement.settings.inline:  # an inline cell runs as in Jupyter
        functions = _find_test_functions(tree, read_names)
    has_score = bool(test.placement.value_points) and is_plain and _displays_value(tree, source)
    return test._replace(
        source="\n".join([source, *map(_format_call, functions)]),
        placement=test.placement if has_score else replace(test.placement, value_points=0),
        expected_output=output,
        sets_score=has_score,
        is_doctest=is_doctest,
        read_names=read_names.union(*map(_list_parameters, functions)),
        function_names=tuple(function.name for function in functions),
    )


def _find_test_functions(tree: ast.Module, read_names: frozenset[str]) -> list[ast.FunctionDef]:
    """Return the functions named test* in `tree`, other than those that the cell itself uses."""
    return [
        node
        for node in tree.body
        if isinstance(node, ast.FunctionDef)
        and node.name.startswith("test")
        and node.name not in read_names
    ]


def _list_parameters(function: ast.FunctionDef) -> list[str]:
    return [parameter.arg for parameter in (*function.args.args, *function.args.kwonlyargs)]


def _format_call(function: ast.FunctionDef) -> str:
    """Pass each parameter the global of its name, else its default or None. `env` gets all."""
    arguments = function.args
    defaults = dict(zip(arguments.args[::-1], arguments.defaults[::-1], strict=False))
    keywords = []
    for parameter, default in (
        *((parameter, defaults.get(parameter)) for parameter in arguments.args),
        *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
    ):
        lookup = f".get({parameter.arg!r}, {ast.unparse(default) if default else None})"
        keywords.append(f"{parameter.arg}=globals(){'' if parameter.arg == 'env' else lookup}")
    return f"{function.name}({', '.join(keywords)})"


def _displays_value(tree: ast.Module, source: str) -> bool:
    """Return whether the cell ends in an expression, without the semicolon that hides its value."""
    if not (tree.body and isinstance(last := tree.body[-1], ast.Expr)):
        return False
    line = source.split("\n")[(last.end_lineno or 1) - 1]
    return not line.encode()[last.end_col_offset :].lstrip().startswith(b";")


def _has_code(text: str) -> bool:
    return any(line.strip()[:1] not in ("", "#") for line in text.split("\n"))
