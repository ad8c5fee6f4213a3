"""The ordinary tests of a workspace, as entries of the answer key."""

import ast
import doctest
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from grader.analysis.names import get_module_name
from grader.analysis.program import QualifiedName
from grader.authoring.scopes import PartScope
from grader.authoring.solutions import SolutionDirectory
from grader.authoring.testing.cells import (
    CellTestSource,
    collect_cell_tests,
    find_rewritten_definitions,
)
from grader.authoring.testing.selection import FileTests, SelectedTest
from grader.model.answer_key import (
    AnswerKey,
    Call,
    CallBatch,
    CaseGroup,
    ExpectedResult,
    FunctionSpec,
    PartKey,
    Visibility,
    get_batch_name,
)
from grader.model.config import Config
from grader.model.tests import TEST_MODULE, CellTest, FileTest, SuiteKey, TestSpec, TestSuite
from grader.util.errors import InputError
from grader.values.codec import encode
lazy from grader.assertions.splitting import (
    SplitSource,
    split_doctest,
    split_output_cell,
    split_source,
)
lazy from grader.evaluation.tests import MAX_OUTCOME_BYTES

_VISIBILITIES: tuple[Visibility, ...] = "public", "hidden"


class _Entry(NamedTuple):
    source: SelectedTest | CellTestSource
    used_names: set[str]


class TestCollection:
    """The file tests and the cell tests of the parts in `config`. It runs none of them."""

    def __init__(self, solutions: SolutionDirectory, config: Config) -> None:
        self._solutions, self._config = solutions, config
        self._files = FileTests(solutions, config)
        self._cells = collect_cell_tests(solutions, config)
        paths = [*solutions.python_files, *config.provided, *config.submitted_modules]
        modules = {*get_module_name(path).split(".") for path in paths} | {*solutions.notebooks}
        self._entries = [
            *(_Entry(test, self._find_used_names(test, modules)) for test in self._files.tests),
            *(_Entry(cell, set(cell.read_names)) for cell in self._cells),
        ]
        tested_ids = {entry.source.part_id for entry in self._entries}
        self.part_ids = [part.id for part in config.parts if part.id in tested_ids]

    @property
    def has_reference(self) -> bool:
        return self._solutions.files.keys() >= {*self._config.submitted_modules}

    def list_roots(self, part_id: str) -> list[QualifiedName]:
        """Return the names of student modules and provided files that the part's tests may use."""
        paths = [*self._config.provided, *self._config.submitted_modules]
        modules = [*self._solutions.student_modules, *map(get_module_name, paths)]
        return [
            (module, name)
            for source, used_names in self._entries
            if source.part_id == part_id
            for module in (
                [source.placement.notebook] if isinstance(source, CellTestSource) else modules
            )
            for name in sorted(used_names)
        ]

    def find_graded_names(self) -> set[QualifiedName]:
        """Return the names that the tests use and a student module binds, other than by import."""
        bound_names = {
            (module, name)
            for module, cells in self._solutions.student_modules.items()
            for statement in [*cell.statements for cell in cells]
            if not isinstance(statement.node, ast.Import | ast.ImportFrom)
            for name in statement.binds
        }
        return bound_names & {*self.list_roots(id) for id in self.part_ids}

    def build_part_key(self, part_id: str, scopes: dict[str, PartScope]) -> PartKey:
        """Return the part with its scope, for `add_to_key` to complete."""
        targets, dependencies = scopes[part_id]
        rewritten_ids = self._rewritten_ids  # their reference values answer later questions
        dependencies = [
            id for id in dependencies if rewritten_ids.isdisjoint(scopes[id].target_definitions)
        ]
        used_ids = {f"{module}.{name}" for module, name in self.list_roots(part_id)}
        graded_ids = {*scope.target_definitions for scope in scopes.values()}
        targets = sorted({*targets, *(used_ids & rewritten_ids & graded_ids)})
        return PartKey(f"{TEST_MODULE}.{part_id}", {}, targets, dependencies)

    @cached_property
    def _rewritten_ids(self) -> set[str]:
        return find_rewritten_definitions(self._solutions) if self._cells else set()

    def add_to_key(self, key: AnswerKey, whole_ids: Collection[str] = ()) -> AnswerKey:
        """Return `key` with the tests of its parts, whose scopes it must have already.

        The assertions with `whole_ids` are not split.
        """
        public_suite, _ = self._build_suite(False, whole_ids)
        full_suite, required_ids = self._build_suite(True, whole_ids)
        suites: dict[Visibility, SuiteKey] = {"public": public_suite}
        if self._config.hidden_test_files or any(e.source.is_hidden for e in self._entries):
            suites["hidden"] = full_suite
        parts, functions, batches = dict(key.parts), dict(key.functions), dict(key.call_batches)
        for part_id in self.part_ids:
            function = FunctionSpec(
                TEST_MODULE, part_id, ["test"], True, libraries=self._list_libraries(part_id)
            )
            tests = {
                visibility: list(self._build_specs(part_id, visibility, required_ids))
                for visibility in _VISIBILITIES
            }
            case_groups = {}
            for visibility, specs in tests.items():
                ids = [encode(spec.id) for spec in specs]
                calls = [Call((id,), max_result_bytes=MAX_OUTCOME_BYTES) for id in ids]
                batches[get_batch_name(function.id, visibility)] = CallBatch(function.id, calls)
                case_groups[visibility] = CaseGroup([ExpectedResult(*p) for p in enumerate(ids)])
            functions[function.id] = function
            parts[part_id] = replace(
                parts[part_id],
                case_groups=case_groups,
                only_hidden=not tests["public"],
                tests=tests,
                hidden_test_points=[spec.points for spec in tests["hidden"]],
            )
        return replace(
            key, parts=parts, functions=functions, call_batches=batches, test_suites=suites
        )

    def _find_used_names(self, selected: SelectedTest, modules: set[str]) -> set[str]:
        test = selected.test
        roots: list[ast.AST] = [test.node, *test.classes] if test.node else []
        if test.doctest_text is not None:
            for example in doctest.DocTestParser().get_examples(test.doctest_text):
                with suppress(SyntaxError):  # which the example may expect
                    roots.append(ast.parse(example.source))
        return self._files.graph.find_used_names(
            roots or [self._files.trees[selected.path]], modules
        )

    def _list_libraries(self, part_id: str) -> list[str]:
        tests = [test.test for test in self._files.tests if test.part_id == part_id]
        libraries = ["grader.runtime.testing.runner", "numpy", "unittest.mock"]
        if any(test.runner == "pytest" for test in tests):
            libraries.append("grader.runtime.testing.pytest_session")
        return libraries

    def _build_specs(
        self, part_id: str, visibility: Visibility, required_ids: dict[str, list[str]]
    ) -> Iterator[TestSpec]:
        for order, (source, used_names) in enumerate(self._entries):
            if source.part_id == part_id and source.is_hidden == (visibility == "hidden"):
                cell = source if isinstance(source, CellTestSource) else None
                yield TestSpec(
                    source.id,
                    cell.name if cell else source.id,
                    order,
                    required_ids[source.id],
                    source.points,
                    source.message,
                    "set_score" in used_names or bool(cell and cell.sets_score),
                    bool(cell and cell.is_preview),
                )

    def _build_suite(
        self, includes_hidden: bool, whole_ids: Collection[str]
    ) -> tuple[SuiteKey, dict[str, list[str]]]:
        """Return the suite, and by test id the assertions that the test must reach."""
        options = whole_ids, self.has_reference
        files = self._files.collect_files(includes_hidden)
        sources = {path: files[path].decode() for path in files if path.endswith(".py")}
        words = {path: set(re.findall(r"\w+", text)) for path, text in sources.items()}
        splits = {
            path: split_source(text, path, *options, {*words[p] for p in words if p != path})
            for path, text in sources.items()
        }
        file_tests, required_ids = {}, {}
        for selected in self._files.tests:
            if selected.is_hidden and not includes_hidden:
                continue
            path, test, name = selected.path, selected.test, selected.test.name
            if test.doctest_text is not None:
                path, name = f"{selected.id.replace('::', '.')}.doctest", ""
                splits[path] = split_doctest(test.doctest_text, selected.id, *options)
            file_tests[selected.id] = FileTest(path, name, test.runner)
            required_ids[selected.id] = _get_required_ids(splits[path], selected, name)
        files |= {path: split.source.encode() for path, split in splits.items()}
        cells = []
        for cell in self._cells:
            if includes_hidden or not cell.is_hidden:
                split = splits[cell.id] = _split_cell(cell, *options)
                cells.append(CellTest(cell.id, split.source, cell.placement))
                names = "", *cell.function_names
                required_ids[cell.id] = [*split.required.get(name, []) for name in names]
                if not (cell.is_doctest or cell.expected_output is not None):
                    sources[cell.id] = cell.source
        config = self._config
        suite = TestSuite(
            file_tests, cells, list(files), config.submitted_modules, config.shared_state
        )
        assertions = msgspec.msgpack.encode({**split.assertions for split in splits.values()})
        return SuiteKey(suite, files, assertions, {} if includes_hidden else sources), required_ids


def _get_required_ids(split: SplitSource, selected: SelectedTest, name: str) -> list[str]:
    """An inherited method has the assertions of its defining class, if that is in `split`."""
    test = selected.test
    if "[" in name:  # the other parameter sets do not run
        return []
    if test.node and (owner := next((c for c in test.classes if test.node in c.body), None)):
        name = f"{owner.name}::{test.node.name}"
    return split.required.get(name, [])


def _split_cell(
    cell: CellTestSource, whole_ids: Collection[str], has_reference: bool
) -> SplitSource:
    try:
        if cell.is_doctest:
            return split_doctest(cell.source, cell.id, whole_ids, has_reference)
        if cell.expected_output is None:
            # Only an inline test leaves its names to later cells.
            external_names = None if cell.placement.settings.inline else ()
            return split_source(cell.source, cell.id, whole_ids, has_reference, external_names)
        return split_output_cell(
            cell.source, cell.expected_output, cell.id, whole_ids, has_reference
        )
    except (SyntaxError, ValueError) as error:
        raise InputError(f"solutions/{cell.id}: {type(error).__name__}: {error}") from None
