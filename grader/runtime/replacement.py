"""Replacing a student's definitions with reference substitutes, or with a later attempt's."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from functools import partial
from typing import Any

from grader.model.answer_key import Definition
from grader.runtime.protocol import SubmissionSetup
from grader.runtime.script import Namespace
from grader.runtime.spellings import find_spellings
from grader.runtime.substitutes import adapt_substitute


class DefinitionReplacer:
    """Rebinds the `definitions` that `setup` replaces, in the namespaces of the student's files.

    `load_definition` returns the object that counts for a definition, which may be a substitute.
    `load_module` executes the student's file at a path, as far as a definition needs.
    """

    def __init__(
        self,
        definitions: dict[str, Definition],
        setup: SubmissionSetup,
        load_definition: Callable[[Definition], Any],
        load_module: Callable[[str, Definition], object],
    ) -> None:
        self._definitions, self._code = definitions, setup.code
        self._load_definition, self._load_module = load_definition, load_module
        self.substituted_ids = setup.substitutes.definition_ids if setup.substitutes else []
        self._adapted_ids = setup.substitutes.adapted_ids if setup.substitutes else []
        self._adapted: dict[str, Any] = {}  # by id, the substitutes that student code gets
        self._replaced: dict[str, Any] = {}  # by id, the student's own objects that they replace

    def patch_module(self, path: str, namespace: Namespace) -> None:
        """Replace definitions in the `namespace` of the file `path`, after it has run."""
        paths = self._code.definition_paths
        defined_here = [d for d in self._definitions.values() if paths.get(d.id) == path]
        superseded_ids = self._code.superseded_definitions.get(path, [])
        self._replace_definitions(
            path, namespace, defined_here, self.substituted_ids + superseded_ids
        )

    def patch_script(self, path: str, namespace: Namespace, is_finished: bool) -> None:
        """Give a script's cells the substitutes, as copies where a cell could mutate them."""
        superseded_ids = self._code.superseded_definitions.get(path, []) if is_finished else []
        self._replace_definitions(
            path, namespace, self._definitions.values(), self.substituted_ids + superseded_ids
        )
        for definition in map(self._definitions.__getitem__, self.substituted_ids):
            if definition.kind == "variable":
                namespace[definition.name] = deepcopy(self._load_definition(definition))

    def load_for_student(self, definition: Definition) -> Any:
        """Return the object that the student's other code sees as `definition`."""
        value, id = self._load_definition(definition), definition.id
        if id in self._adapted_ids and id not in self._adapted:
            load_own = partial(self._load_replaced, definition)
            by_name = id not in self._code.positional_definitions
            self._adapted[id] = adapt_substitute(value, definition, load_own, by_name)
        return self._adapted.get(id, value)

    def _replace_definitions(
        self, path: str, namespace: Namespace, defined_here: Iterable[Definition], ids: list[str]
    ) -> None:
        """Bind each of `ids` in `namespace` to its substitute, or to a later attempt's version."""
        for definition in map(self._definitions.__getitem__, ids):
            names = find_spellings(namespace, definition)
            names = names or [d.name for d in defined_here if d is definition]
            is_other_definition = any(
                d.name == definition.name and d.file == path != definition.file
                for d in defined_here
            )
            if names and not is_other_definition:
                replacement = self._load_replacement(definition)
                own = namespace.get(names[-1], replacement)
                is_defining_file = path == self._code.definition_paths.get(definition.id)
                if is_defining_file and own is not replacement:
                    self._replaced[definition.id] = own
                namespace |= dict.fromkeys(names, replacement)

    def _load_replacement(self, definition: Definition) -> Any:
        if definition.id in self.substituted_ids or definition.kind != "function":
            return self.load_for_student(definition)
        # A later attempt's function loads on the first call, since its file may import this one.
        load_function = partial(self._load_definition, definition)
        return lambda *arguments, **keywords: load_function()(*arguments, **keywords)

    def _load_replaced(self, definition: Definition) -> Any:
        if definition.id not in self._replaced:
            self._load_module(self._code.definition_paths[definition.id], definition)
        return self._replaced[definition.id]
