"""Rewrite a test's source so that its assertions only report their operands."""

import ast
import io
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from grader.assertions.control_flow import ControlFlow, get_called_name
from grader.assertions.literals import Binding, BindingFinder
from grader.assertions.messages import convert_message
from grader.assertions.names import NameResolver
from grader.assertions.statements import NotSplittableError, StatementSplitter
from grader.model.assertions import Assertion
from grader.util.text import truncate_text

# An expression, so that the test's namespace gains no name.
HOOK_MODULE = "__import__('grader.assertions.recording', fromlist=['*'])"


@dataclass(frozen=True)
class SplitSource:
    """A test's code for the child, and its assertions for the grader.

    Attributes:
        source: Has the original's line numbers.
        assertions: The split and the whole ones, by id.
        required: The ids that every passing run observes, by test: "test_a", "TestB::test_c", or
            "" for the top level.
    """

    source: str
    assertions: dict[str, Assertion]
    required: dict[str, list[str]]


@dataclass
class _SplitStatement:
    assertions: dict[str, Assertion]
    replacement: str = ""  # empty if it runs whole
    removed_loads: set[ast.AST] = field(default_factory=set)
    bindings: set[Binding] = field(default_factory=set)
    table: ast.AST | None = None


def _is_assertion(statement: ast.AST) -> bool:
    match statement:
        case ast.Expr(ast.Call() as call):
            return bool(re.match(r"assert[_A-Z]|(eq|ok)_$", get_called_name(call)))
    return isinstance(statement, ast.Assert)


def _is_immutable(node: ast.expr) -> bool:
    return not any(isinstance(n, ast.List | ast.Set | ast.Dict | ast.Call) for n in ast.walk(node))


@dataclass
class SourceRewriter:
    """See `split_source` for the first attributes.

    Attributes:
        displayed_values: The True or False that a doctest expects, by its expression's position.
        caught_lines: The lines of doctest examples that are expected to raise.
    """

    source: str
    label: str
    whole_ids: Collection[str]
    has_reference: bool
    external_names: Collection[str] | None
    displayed_values: Mapping[tuple[int, int], bool] = field(default_factory=dict)
    caught_lines: Collection[int] = ()

    def __post_init__(self) -> None:
        self._lines = [line.encode() for line in io.StringIO(self.source, newline="")]
        self._tree = ast.parse(self.source, self.label)
        self._flow = ControlFlow(self._tree)
        self._resolver = NameResolver(self._tree, self.has_reference)
        self._finder = BindingFinder(self._flow, self.external_names)
        self._whole_ids = {re.sub(r"\[\d+\]$", "", id) for id in self.whole_ids}
        self._rejected_bindings: set[Binding] = set()

    def rewrite_source(self) -> SplitSource:
        statements = [
            node
            for node in ast.walk(self._tree)
            if isinstance(node, ast.stmt)
            and (_is_assertion(node) or (node.lineno, node.col_offset) in self.displayed_values)
        ]
        statements.sort(key=lambda node: (node.lineno, node.col_offset))
        while True:
            splits = {statement: self._split_statement(statement) for statement in statements}
            removed_loads = {load for split in splits.values() for load in split.removed_loads}
            bindings = {binding for split in splits.values() for binding in split.bindings}
            # The child still reads these, and might modify a list or need a table's cells.
            shared = self._find_shared_bindings(bindings, removed_loads)
            rejected = {b for b in shared if b.table or not _is_immutable(b.values[0])}
            if not rejected:
                break
            self._rejected_bindings |= rejected
        edits: dict[ast.stmt | ast.expr, str] = {
            statement: split.replacement for statement, split in splits.items() if split.replacement
        }
        for binding in bindings - shared:
            edits |= {v: f"({i if binding.table else None})" for i, v in enumerate(binding.values)}
        bodies = {"": self._tree.body} | {
            name: test.body for name, test in self._flow.tests.items()
        }
        return SplitSource(
            self._apply_edits(edits),
            {id: item for split in splits.values() for id, item in split.assertions.items()},
            {name: self._list_required(body, splits) for name, body in bodies.items()},
        )

    def _find_shared_bindings(
        self, bindings: set[Binding], removed_loads: set[ast.AST]
    ) -> set[Binding]:
        """Return the `bindings` that the child still reads, directly or through another."""
        shared = {b for b in bindings if not removed_loads.issuperset(self._finder.list_loads(b))}
        kept_nodes = {*ast.walk(value) for binding in shared for value in binding.values}
        if removed_loads.isdisjoint(kept_nodes):
            return shared
        return self._find_shared_bindings(bindings, removed_loads - kept_nodes)

    def _list_required(
        self, body: list[ast.stmt], splits: dict[ast.stmt, _SplitStatement]
    ) -> list[str]:
        tables = {split.table for split in splits.values()}

        def is_nonempty(loop: ast.For) -> bool:
            items = getattr(loop.iter, "elts", [])
            is_literal = any(not isinstance(item, ast.Starred) for item in items)
            is_range = re.fullmatch(r"range\([1-9]\d*\)", ast.unparse(loop.iter))
            return loop in tables or is_literal or bool(is_range)

        reached = (splits.get(node) for node in self._flow.list_required(body, is_nonempty))
        return list(
            {id: 0 for split in reached if split and split.replacement for id in split.assertions}
        )

    def _split_statement(self, statement: ast.stmt) -> _SplitStatement:
        assertion_id = f"{self.label}:{statement.lineno}:{statement.col_offset}"
        try:
            if assertion_id in self._whole_ids:
                raise NotSplittableError(
                    "the reference's operands are not plain data, or too large"
                )
            if statement.lineno in self.caught_lines or self._flow.may_be_caught(statement):
                raise NotSplittableError("its failure may be caught, or occur outside a test")
            return self._split_rows(statement, assertion_id)
        except NotSplittableError as error:
            whole = Assertion(self.label, statement.lineno, self._get_text(statement), str(error))
            return _SplitStatement({assertion_id: whole})

    def _split_rows(self, statement: ast.stmt, assertion_id: str) -> _SplitStatement:
        """Split `statement` once for each row of the table that it takes literals from, if any."""
        split, row_variable, row_index, row_count = _SplitStatement({}), "", 0, 1

        def get_literal(load: ast.Name) -> ast.expr | None:
            binding = self._finder.find_binding(load)
            if not binding or binding in self._rejected_bindings:
                return None
            if binding.table and not self._has_constant_cells(binding):
                return None
            return binding.values[row_index % len(binding.values)]

        def get_inlined_literal(load: ast.Name) -> ast.expr | None:
            return get_literal(load) if self._finder.find_binding(load) in split.bindings else None

        while row_index < row_count:
            splitter = StatementSplitter(self._resolver, self.has_reference, get_literal)
            displayed = self.displayed_values.get((statement.lineno, statement.col_offset))
            expression = splitter.split_statement(statement, displayed)
            split.bindings = set(
                filter(None, map(self._finder.find_binding, splitter.inlined_names))
            )
            columns = sorted((b for b in split.bindings if b.table), key=lambda b: b.name)
            if len({column.table for column in columns}) > 1 or (columns and not splitter.operands):
                self._rejected_bindings.add(columns[0])
                return self._split_rows(statement, assertion_id)
            if not splitter.operands:
                raise NotSplittableError("it has only literals")
            if columns:
                split.table, row_count = columns[0].table, len(columns[0].values)
                row_variable = columns[0].name
            message, variables = convert_message(splitter.message, get_inlined_literal)
            split.assertions[f"{assertion_id}[{row_index}]" if columns else assertion_id] = (
                Assertion(
                    self.label, statement.lineno, self._get_text(statement), "", expression, message
                )
            )
            row_index += 1
        split.removed_loads = {*splitter.inlined_names}
        if splitter.message:
            split.removed_loads |= set(ast.walk(splitter.message)) - set(variables)
        id_source = repr(assertion_id) + (f" + f'[{{{row_variable}}}]'" if row_variable else "")
        names = ", ".join(f"{name!r}: {ast.unparse(node)}" for name, node in splitter.names.items())
        getters = ", ".join(f"lambda: {variable.id}" for variable in variables)
        split.replacement = (
            f"{HOOK_MODULE}.observe_operands({id_source}, {{{names}}}, "
            f"{ast.unparse(ast.List(splitter.operands))}, {splitter.iterated_indices}, [{getters}])"
        )
        return split

    def _has_constant_cells(self, column: Binding) -> bool:
        splitter = StatementSplitter(self._resolver, self.has_reference, lambda _: None)
        if not all(map(splitter.convert_constant, column.values)):
            self._rejected_bindings.add(column)
            return False
        return True

    def _get_text(self, statement: ast.stmt) -> str:
        lines = self._lines[statement.lineno - 1 : statement.end_lineno]
        lines[-1] = lines[-1][: statement.end_col_offset]
        return truncate_text(b"".join(lines)[statement.col_offset :].decode(), 1000)

    def _apply_edits(self, edits: dict[ast.stmt | ast.expr, str]) -> str:
        """Replace each node with text that ends in a parenthesis, and keep the line numbers."""
        lines = list(self._lines)
        for node in sorted(edits, key=lambda node: (node.lineno, node.col_offset), reverse=True):
            first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
            head = lines[first][: node.col_offset] + edits[node][:-1].encode()
            tail = b")" + lines[last][node.end_col_offset :]
            middle = [b"\n"] * (last - first - 1)
            lines[first : last + 1] = (
                [head + tail] if first == last else [head + b"\n", *middle, tail]
            )
        return b"".join(lines).decode()
