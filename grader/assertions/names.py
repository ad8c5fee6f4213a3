"""Resolve a test's names to the whitelist's qualified names."""

import ast
import re
import unittest

from grader.assertions.functions import LIBRARY_NAMES
from grader.assertions.interpreter import get_dotted_name

UNITTEST_PREFIX = "unittest.TestCase."
_UNITTEST_NAMES = {name for name in dir(unittest.TestCase) if name.startswith("assert")}
_UNITTEST_NAMES_BY_NOSE_NAME = {
    re.sub("[A-Z]", lambda match: f"_{match[0].lower()}", name): name for name in _UNITTEST_NAMES
}
# What a name is assumed to mean if another cell imports it. The reference's run verifies that.
_CONVENTIONAL_NAMES = {
    **{name.rpartition(".")[2]: name for name in sorted(LIBRARY_NAMES) if ".testing." in name},
    **{name: f"nose.tools.{name}" for name in _UNITTEST_NAMES_BY_NOSE_NAME},
    **{name: name for name in ("numpy", "pandas", "math", "pytest", "nose", "datetime")},
    "np": "numpy",
    "pd": "pandas",
    "npt": "numpy.testing",
    "approx": "pytest.approx",
    "isclose": "math.isclose",
    "allclose": "numpy.allclose",
}


def list_bound_names(node: ast.AST) -> list[str]:
    """Return the names that `node` itself binds or unbinds."""
    match node:
        case ast.Name(name, ast.Store() | ast.Del()) | ast.arg(name):
            return [name]
        case ast.alias(name, asname):
            return [asname or name.partition(".")[0]]
        case ast.Global(names) | ast.Nonlocal(names):
            return names
    bound_name = getattr(node, "name", None) or getattr(node, "rest", None)
    return [bound_name] if isinstance(bound_name, str) else []


class NameResolver:
    def __init__(self, tree: ast.Module, has_reference: bool) -> None:
        imports: dict[str, set[str]] = {}
        self._shadowed_names: set[str] = set()
        for node in ast.walk(tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    (name,) = list_bound_names(alias)
                    target = alias.name if alias.asname else name
                    prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                    imports.setdefault(name, set()).add(prefix + target)
            elif isinstance(node, ast.arg) and node.arg in _CONVENTIONAL_NAMES and has_reference:
                continue  # a test function may take the notebook's `np` as a parameter
            elif not isinstance(node, ast.alias):
                self._shadowed_names.update(list_bound_names(node))
        self._shadowed_names.update(name for name, targets in imports.items() if len(targets) > 1)
        self._targets = dict(_CONVENTIONAL_NAMES) if has_reference else {}
        self._targets |= {name: min(targets) for name, targets in imports.items()}
        self._has_custom_equality = any(
            isinstance(node, ast.Attribute) and node.attr == "addTypeEqualityFunc"
            for node in ast.walk(tree)
        )

    def resolve_name(self, node: ast.expr) -> str:
        """Return the qualified name of `node`, such as "numpy.isclose", or "" if it is unknown."""
        root, dot, attributes = get_dotted_name(node).partition(".")
        if attributes in _UNITTEST_NAMES:
            is_overridden = attributes in self._shadowed_names or self._has_custom_equality
            return "" if is_overridden else UNITTEST_PREFIX + attributes
        if not root or root in self._shadowed_names:
            return ""
        name = self._targets.get(root, f"builtins.{root}") + dot + attributes
        if nose_name := _UNITTEST_NAMES_BY_NOSE_NAME.get(name.removeprefix("nose.tools.")):
            return UNITTEST_PREFIX + nose_name
        return name
