"""Loading a student's definitions on demand."""

import importlib
import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from functools import partial
from types import ModuleType
from typing import Any

from msgspec.structs import replace

from grader.analysis.dependencies import find_global_reads
from grader.analysis.names import normalize_name
from grader.model.answer_key import Definition
from grader.model.request import SubmissionCode
from grader.model.results import StatementEvent
from grader.model.tests import CellTest, TestOutcome
from grader.runtime.binding import bind_parameters
from grader.runtime.errors import MissingDefinitionError, UnimplementedError
from grader.runtime.global_state import record_globals
from grader.runtime.importer import ModuleView, SourceImporter
from grader.runtime.notebooks import NotebookLoader
from grader.runtime.protocol import AssignmentSpec, SubmissionSetup
from grader.runtime.provided import PROVIDED_PACKAGE, ProvidedImporter, create_layout
from grader.runtime.replacement import DefinitionReplacer
from grader.runtime.script import Namespace
from grader.runtime.seeds import isolate_random_state
from grader.runtime.sources import SourceRegistry
from grader.runtime.spellings import find_binding_error, find_spellings, install_spelling_fallback
from grader.runtime.submission_importer import SubmissionImporter, find_shadowed_names
lazy from grader.runtime.testing.runner import get_suite_runner

_installed_importers: list[SourceImporter] = []


class SubmissionLoader:
    """Loads the submission in `setup`, whose files are in `directory`.

    Creating one makes the submission importable in this process, in place of the previous one.
    `provided_directory` is the location of the provided files, if it is not `directory`.
    """

    def __init__(
        self,
        assignment: AssignmentSpec,
        setup: SubmissionSetup,
        directory: str,
        provided_directory: str | None = None,
    ) -> None:
        while _installed_importers:
            _installed_importers.pop().uninstall_finder()
        self.functions, self._definitions = assignment.functions, assignment.definitions
        self._code, self.sources = setup.code, SourceRegistry(directory)
        self._replacer = DefinitionReplacer(
            self._definitions, setup, self._load_unbound, self._load_module
        )
        self._substituted_ids = self._replacer.substituted_ids
        self._bound: dict[str, Any] = {}
        self.reordered_ids: list[str] = []
        self.loaded_definitions: list[tuple[str, Any]] = []  # name and object
        definitions = list(self._definitions.values())
        self._by_module: dict[str, list[Definition]] = {}
        for definition in definitions:
            self._by_module.setdefault(definition.module, []).append(definition)

        texts, lookup = assignment.provided, self._look_up_name
        shadowed_names = find_shadowed_names(texts, self._code.modules)
        layout = create_layout(PROVIDED_PACKAGE, texts, definitions, shadowed_names)
        self.provided = ProvidedImporter(
            texts, provided_directory or directory, layout, lookup, self._import_edited_copy
        )
        direct_paths = {self._get_direct_path(module) or "" for module in self._by_module}
        self._importer = SubmissionImporter(
            self._code,
            directory,
            self.provided,
            direct_paths - self._code.scripts.keys(),
            self._execute_file,
            self._load_graded_module,
        )
        _installed_importers.extend([self.provided, self._importer])
        if setup.substitutes:
            texts = texts | setup.substitutes.sources
            layout = create_layout("<reference>", texts, definitions)
            self._reference = ProvidedImporter(texts, directory, layout, lookup)
            _installed_importers.append(self._reference)
        for importer in _installed_importers:
            importer.install_finder()
        self._notebooks = NotebookLoader(
            self._code, self._importer, self.sources, definitions, self._patch_script
        )

    @property
    def code(self) -> SubmissionCode:
        return self._code

    def load_function(self, function_id: str) -> Any:
        """Return the callable for `function_id`: a student's definition or a provided helper."""
        function = self.functions[function_id]
        if function.runs_tests:
            return get_suite_runner(self).run_test
        if not function.is_helper:
            return self.load_definition(function_id)
        helper = getattr(self.provided.import_module(function.module), function.name)
        _resolve_lazy_globals(helper)
        return helper

    def load_definition(self, definition_id: str) -> Any:
        """Load the file of `definition_id`, and return its object with the stub's signature."""
        if definition_id not in self._bound:
            definition = self._definitions[definition_id]
            if alias := self._code.aliases.get(definition_id):
                path, name = alias
                value = getattr(self._load_module(path, replace(definition, name=name)), name)
            else:
                value = self._load_unbound(definition)
            self.loaded_definitions.append((definition.name, value))
            if definition.kind == "function":
                by_name = definition_id not in self._code.positional_definitions
                value, is_reordered = bind_parameters(value, definition, by_name)
                if is_reordered:
                    self.reordered_ids.append(definition_id)
            self._bound[definition_id] = value
        return self._bound[definition_id]

    def run_notebooks(self, on_event: Callable[[StatementEvent], None]) -> None:
        """In a full run, execute the scripts now, so that their time counts against no task."""
        if not self._code.is_full_run:
            return
        self._notebooks.run_all(on_event)
        on_event(StatementEvent())
        if self._bound:  # a provided file has imported a definition that a later cell may replace
            self.provided.unload_modules()
            self._bound, self.reordered_ids, self.loaded_definitions = {}, [], []

    def run_cell_test(self, test: CellTest, is_repeated: bool = False) -> TestOutcome:
        """Return the outcome of `test` in its notebook. If `is_repeated`, run it again now."""
        return self._notebooks.run_cell_test(test, is_repeated)

    def execute_plain_module(self, path: str, module: ModuleType) -> None:
        """Run the student's file at `path` in `module`, and stop at an error as Python does."""
        text = self._code.modules[path]
        filename = self.sources.add_source(path, text)
        exec(compile(text, filename, "exec", dont_inherit=True), vars(module))
        record_globals(module)
        self._replacer.patch_module(path, vars(module))

    def pop_skip_events(self) -> tuple[StatementEvent, ...]:
        return self._notebooks.pop_skip_events()

    def _look_up_name(self, module: str, name: str) -> Any:
        if f"{module}.{name}" in self._definitions:
            return self.load_definition(f"{module}.{name}")
        return getattr(importlib.import_module(module), name)

    def _load_unbound(self, definition: Definition) -> Any:
        module = self._load_defining_module(definition)
        if definition.id in self._substituted_ids:
            return getattr(module, definition.name)
        spellings = find_spellings(vars(module), definition)
        value = getattr(module, spellings[-1]) if spellings else ...
        if value is not ...:
            return value
        names = [definition.name] if spellings else [definition.name, "*"]
        if error := next(filter(None, (find_binding_error(vars(module), n) for n in names)), None):
            raise error
        raise (UnimplementedError if spellings else MissingDefinitionError)(definition.name)

    def _load_defining_module(self, definition: Definition) -> ModuleType:
        if definition.id in self._substituted_ids:
            return self._reference.import_module(definition.module)
        path = self._code.definition_paths.get(definition.id)
        if path is None:
            raise MissingDefinitionError(definition.name)
        return self._load_module(path, definition)

    def _load_module(self, path: str, definition: Definition) -> ModuleType:
        if path in self._code.scripts:
            return self._notebooks.load_module(path, definition)
        return self._importer.import_file(path)

    def _import_edited_copy(self, path: str) -> ModuleType | None:
        text = self.provided.texts[path]
        is_edited = self._importer.texts.get(path, text) != text
        return self._importer.import_file(path) if is_edited else None

    def _execute_file(self, path: str, module: ModuleType) -> None:
        text, namespace = self._importer.texts[path], vars(module)
        install_spelling_fallback(path, namespace, self._definitions.values())
        with isolate_random_state() if "random" in text or "rng" in text else nullcontext():
            self._notebooks.execute_file(path, namespace)
        self._replacer.patch_module(path, namespace)

    def _patch_script(self, path: str, namespace: Namespace, is_finished: bool) -> None:
        self._replacer.patch_script(path, namespace, is_finished)
        if is_finished:
            install_spelling_fallback(path, namespace, self._definitions.values())

    def _get_direct_path(self, module: str) -> str | None:
        """Return the file that serves as the graded `module`, or None if that needs a view."""
        definitions = self._by_module[module]
        # Only a view can detect that a variable still holds the stub's placeholder.
        if any(d.id in self._substituted_ids or d.kind == "variable" for d in definitions):
            return None
        path, *other_paths = {self._code.definition_paths.get(d.id) for d in definitions}
        is_sliced = path in self._code.scripts and len(definitions) > 1
        return None if other_paths or is_sliced else path

    def _load_graded_module(self, module: str) -> ModuleType:
        if self._get_direct_path(module):
            return self._load_defining_module(self._by_module[module][0])
        get_targets = partial(self._load_view_targets, module)
        return ModuleView(module, partial(self._get_view_attribute, module), get_targets)

    def _get_view_attribute(self, module: str, name: str) -> Any:
        definitions = self._by_module[module]
        if name == "__all__":
            available_ids = {*self._code.definition_paths, *self._substituted_ids}
            names = [d.name for d in definitions if d.id in available_ids]
            return names + self._list_ungraded_names(module)
        matches = [d for d in definitions if normalize_name(d.name) == normalize_name(name)]
        if matches:
            return self._replacer.load_for_student(min(matches, key=lambda d: d.name != name))
        if path := self._importer.find_path(module):
            with suppress(AttributeError):
                return getattr(self._importer.import_file(path), name)
        for target in self._load_view_targets(module):
            if name in vars(target):
                return getattr(target, name)
        raise AttributeError(f"{definitions[0].file} has no {name}")

    def _list_ungraded_names(self, module: str) -> list[str]:
        """Return what else a star import of the student's own file for `module` would bind."""
        if not (path := self._importer.find_path(module)) or path in self._code.scripts:
            return []
        graded_names = {normalize_name(d.name) for d in self._by_module[module]}
        try:
            names = vars(self._importer.import_file(path))
        except Exception, SystemExit:  # its substitute must not fail with it
            return []
        return [n for n in names if n[0] != "_" and normalize_name(n) not in graded_names]

    def _load_view_targets(self, module: str) -> Iterator[ModuleType]:
        """Yield the modules whose globals the definitions of the graded `module` use."""
        definitions = self._by_module[module]
        for definition in [d for d in definitions if d.kind != "variable"] or definitions:
            try:
                target = self._load_defining_module(definition)
            except Exception, SystemExit:  # it is raised again if the definition is used
                continue
            yield target


def _resolve_lazy_globals(helper: Any) -> None:
    """Load the definitions that `helper` refers to, before it patches or redirects anything."""
    module = sys.modules.get(getattr(helper, "__module__", ""))
    if module and (code := getattr(helper, "__code__", None)):
        for name in sorted(find_global_reads(code) & vars(module).keys()):
            with suppress(Exception, SystemExit):  # it is raised again if the name is used
                getattr(module, name)
