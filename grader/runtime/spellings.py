"""Finding a definition in a student's namespace, under any accepted spelling of its name."""

from collections.abc import Iterable
from types import LazyImportType
from typing import Any

from grader.analysis.names import normalize_name
from grader.model.answer_key import Definition
from grader.runtime.errors import BINDING_ERRORS
from grader.runtime.script import Namespace


def find_spellings(namespace: Namespace, definition: Definition) -> list[str]:
    """Return the names under which `namespace` holds `definition`. The last one is graded."""
    if definition.kind == "variable":
        return [definition.name] if definition.name in namespace else []
    expected_name, is_class = normalize_name(definition.name), definition.kind == "class"
    names = [
        name
        for name, value in namespace.items()
        if (callable(value) or isinstance(value, LazyImportType))
        and normalize_name(name) == expected_name
    ]
    return [name for name in names if isinstance(namespace[name], type) == is_class] or names


def find_binding_error(namespace: Namespace, name: str) -> BaseException | None:
    """Return the error of the skipped statement that would have bound `name`, in any spelling."""
    errors = reversed(namespace.get(BINDING_ERRORS, {}).items())
    return next((e for other, e in errors if normalize_name(other) == normalize_name(name)), None)


def install_spelling_fallback(
    path: str, namespace: Namespace, definitions: Iterable[Definition]
) -> None:
    """Let other files import `definitions` from the module at `path` under any spelling."""

    def get_attribute(name: str) -> Any:
        for definition in definitions if not name.startswith("__") else ():
            is_match = normalize_name(definition.name) == normalize_name(name)
            if is_match and (spellings := find_spellings(namespace, definition)):
                return namespace[spellings[-1]]
        raise namespace.get(BINDING_ERRORS, {}).get(name, AttributeError(f"{path} has no {name}"))

    namespace["__getattr__"] = get_attribute
