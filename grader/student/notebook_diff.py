"""Finding the cell that makes a saved notebook behave differently from its kernel.

For each name that a definition needs, the reaching definition in the notebook is compared with
the one in the kernel's history. This only explains a difference, and decides no score.
"""

import ast
import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from grader.analysis.dependencies import Statement, analyze_statements
from grader.analysis.names import normalize_name
from grader.student.cell_history import parse_statements
from grader.util.text import to_single_line, truncate_text

_KERNEL_NAME = re.compile(r"_{1,3}|_i{1,3}|_i?\d+|_[io]h|In|Out")
_ABSOLUTE_PATH = re.compile(r"(/[^/\s][^/\n]*/|~[\\/]|[A-Za-z]:[\\/]).*")
_MAX_QUOTE_LENGTH = 100


class _Entry(NamedTuple):
    """A top-level statement."""

    position: int  # among all statements
    cell: int  # 1-based: in a history, the execution count
    statement: Statement

    @property
    def syntax(self) -> str:
        return ast.dump(self.statement.node)


class _Use(NamedTuple):
    """A read of `name` by a statement of the notebook and the same statement of the history.

    Both are None for a read after the last cell, as by the grader.
    """

    name: str
    saved_reader: _Entry | None
    executed_reader: _Entry | None


class NotebookDiff:
    """Compares `saved_cells`, in the notebook's order, with `executed_cells`, in the kernel's.

    `has_unsaved_cells` says that the kernel has run new code since the notebook was saved.
    """

    def __init__(
        self, saved_cells: list[str], executed_cells: list[str], has_unsaved_cells: bool
    ) -> None:
        self._saved_cells, self._executed_cells = saved_cells, executed_cells
        self._saved, self._executed = _list_entries(saved_cells), _list_entries(executed_cells)
        self._has_unsaved_cells = has_unsaved_cells

    def find_unavailable_input(self, names: list[str]) -> str:
        """Describe an input of the definitions `names` that only the kernel has, or return ""."""
        for use, saved, _ in self._walk_uses(names, self._saved, includes_mutations=True):
            if not saved and use.saved_reader and _KERNEL_NAME.fullmatch(use.name):
                return self._format_cause(
                    use.saved_reader,
                    f"uses {use.name}, which only a running kernel has. Give that value a name "
                    "in the cell that computes it, and use the name.",
                )
            if saved and (path := _find_absolute_path(saved.statement.node)):
                return self._format_cause(
                    saved,
                    f"uses the path {_quote_text(path)}, which grading cannot reach. Read the "
                    "assignment's data as ../data/FILE.",
                )
        return ""

    def find_divergence(self, names: list[str]) -> str:
        """Describe where the definitions `names` get another value than in the kernel, or ""."""
        # A method call may only display something, so bindings are the likelier cause.
        for includes_mutations in (False, True):
            for use, saved, executed in self._walk_uses(names, self._executed, includes_mutations):
                if (saved and saved.syntax) != (executed and executed.syntax):
                    return self._explain_use(use, saved, executed)
        return "" if self._saved_cells == self._executed_cells else self._find_global_setter(names)

    def _find_global_setter(self, names: list[str]) -> str:
        """Describe a function that sets a global which `names` need and no cell sets, or ""."""
        uses = self._walk_uses(names, self._executed, includes_mutations=False)
        unbound_names = {use.name for use, saved, _ in uses if not saved}
        for entry in self._saved:
            nodes = (n for n in ast.walk(entry.statement.node) if isinstance(n, ast.Global))
            if name := min(unbound_names & {*node.names for node in nodes}, default=""):
                return self._format_cause(
                    entry,
                    f"sets the global {name} only when its function is called, and grading calls "
                    f"each function by itself. Set {name} in a cell, or pass it as an argument.",
                )
        return ""

    def _walk_uses(
        self, names: list[str], history: list[_Entry], includes_mutations: bool
    ) -> Iterator[tuple[_Use, _Entry | None, _Entry | None]]:
        """Yield each use that `names` depend on, with its writer in the notebook and `history`."""
        bound_names = {*entry.statement.binds for entry in self._saved + history}
        targets = set(map(normalize_name, names))
        uses = deque(
            _Use(n, None, None) for n in sorted(bound_names) if normalize_name(n) in targets
        )
        visited = set()
        while uses:
            if (use := uses.popleft()) in visited:
                continue
            visited.add(use)
            saved = _find_writer(self._saved, use.name, use.saved_reader, includes_mutations)
            executed = _find_writer(history, use.name, use.executed_reader, includes_mutations)
            yield use, saved, executed
            if saved and executed:
                # A function reads its globals when it is called.
                is_deferred = isinstance(saved.statement.node, ast.FunctionDef | ast.ClassDef)
                readers = use[1:] if is_deferred else (saved, executed)
                reads = saved.statement.reads - (saved.statement.binds & {"_", "__"})
                uses += (_Use(name, *readers) for name in sorted(reads))

    def _explain_use(self, use: _Use, saved: _Entry | None, executed: _Entry | None) -> str:
        name, reader = use.name, use.saved_reader
        if not executed:
            assert saved
            return self._format_cause(
                saved, f"sets {name}, but was not run in that order. Restart, and run all cells."
            )
        copies = [entry for entry in self._saved if entry.syntax == executed.syntax]
        if not copies:
            return self._explain_missing_statement(name, saved, executed)
        if saved and copies[0].position < saved.position:
            return self._format_cause(
                saved,
                f"sets {name} again, so grading uses this version, and not the one that you ran "
                f"last, in {self._name_cell(copies[0])}. Delete the one that you do not want.",
            )
        if not reader:  # the call mutates a name that is a library in the notebook
            return ""
        if copies[0] == reader:
            return self._format_cause(
                reader,
                f"changes {name} each time that it runs. You ran it more than once, and grading "
                "runs it once. Restart, and run all cells.",
            )
        return self._format_cause(
            reader,
            f"needs {name}, which is set only further down, in {self._name_cell(copies[0])}. "
            "Grading runs from top to bottom, so move that above its use.",
        )

    def _explain_missing_statement(self, name: str, saved: _Entry | None, executed: _Entry) -> str:
        origin = f"You set {name} in the cell that ran as [{executed.cell}]"
        if self._has_unsaved_cells:
            advice = f"{origin}, and the saved notebook lacks that. Save it, and check again."
        elif saved:
            advice = (
                f"{origin}, which has since been edited or deleted. Grading uses "
                f"{self._name_cell(saved)}: run that, and correct it if necessary."
            )
        else:
            advice = f"{origin}, which is no longer in the notebook. Put it back, above its use."
        return f"{advice}\n{_quote_statement(self._executed_cells, executed)}"

    def _format_cause(self, entry: _Entry, predicate: str) -> str:
        subject = self._name_cell(entry).capitalize()
        return f"{subject} {predicate}\n{_quote_statement(self._saved_cells, entry)}"

    def _name_cell(self, entry: _Entry) -> str:
        """Name the saved cell of `entry` by its position, and by its last execution count."""
        source = self._saved_cells[entry.cell - 1].strip()
        counts = [n for n, cell in enumerate(self._executed_cells, 1) if cell.strip() == source]
        return f"cell {entry.cell} from the top" + (f" (run as [{counts[-1]}])" if counts else "")


def _list_entries(cells: list[str]) -> list[_Entry]:
    nodes = [(n, node) for n, cell in enumerate(cells, 1) for node in parse_statements(cell)]
    statements = analyze_statements((node, "<cell>") for _, node in nodes)
    return [_Entry(index, nodes[index][0], item) for index, item in enumerate(statements)]


def _find_writer(
    entries: list[_Entry], name: str, reader: _Entry | None, includes_mutations: bool
) -> _Entry | None:
    """Return the last of `entries` before `reader` that sets `name`."""
    for entry in reversed(entries[: reader.position] if reader else entries):
        if name in (entry.statement.writes if includes_mutations else entry.statement.binds):
            return entry
    return None


def _find_absolute_path(node: ast.stmt) -> str:
    if isinstance(node, ast.If | ast.Try):  # it probably has a fallback
        return ""
    constants = (child.value for child in ast.walk(node) if isinstance(child, ast.Constant))
    return next((c for c in constants if isinstance(c, str) and _ABSOLUTE_PATH.fullmatch(c)), "")


def _quote_statement(cells: list[str], entry: _Entry) -> str:
    lines = cells[entry.cell - 1].split("\n")[: entry.statement.node.lineno]
    return f"    {_quote_text(lines[-1].strip())}"


def _quote_text(text: str) -> str:
    return to_single_line(truncate_text(text, _MAX_QUOTE_LENGTH))
