"""The backward slice of a notebook or script: the statements that one definition needs.

The others load data, train, plot or experiment, and may fail or take minutes.
"""

import ast
import builtins
from collections import defaultdict
from collections.abc import Collection

from grader.analysis.dependencies import Statement, find_reachable
from grader.analysis.magics import WRITE_MAGICS, parse_magic_call
from grader.analysis.names import normalize_name

_DEFINITION_TYPES = (ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)
_FUNCTION_WRAPPERS = ("vectorize", "frompyfunc", "partial")


def slice_script(
    statements: list[Statement],
    target: str,
    graded_names: Collection[str],
    is_history: bool = False,
) -> list[Statement]:
    """Return the `statements` that must run to define `target`, in their original order.

    `target` and the `graded_names` of functions and classes are normalized. With `is_history`, the
    statements are a kernel's history, where a later one is likely to correct an earlier one.
    """
    writers: dict[str, list[int]] = defaultdict(list)
    definitions, run_magics, selected = set(), [], set()
    for index, statement in enumerate(statements):
        for name in statement.writes:
            writers[name].append(index)
        if _is_definition(statement.node, graded_names):
            definitions.add(index)
        magic, _ = parse_magic_call(statement.node)
        if magic == "run":
            run_magics.append(index)
        elif magic in WRITE_MAGICS or is_star_import(statement.node):
            selected.add(index)
    spellings = [name for name in writers if normalize_name(name) == target]
    target_definitions = definitions & {*writers[name] for name in spellings}
    target_index = len(statements) if is_history else max(target_definitions, default=0)

    def find_writers(name: str) -> list[int]:
        if name not in writers:  # %run can bind any name
            return [] if name in vars(builtins) else run_magics
        indexes = writers[name]
        if normalize_name(name) in graded_names:
            return [index for index in indexes if index in definitions] or indexes
        # Experiments below the target may rebind a name that it already uses.
        preferred = [index for index in indexes if index in definitions or index < target_index]
        return preferred if preferred or name in vars(builtins) else indexes

    def select_writers(name: str) -> set[str]:
        indexes = find_writers(name)
        selected.update(indexes)
        return {*statements[index].reads for index in indexes}

    find_reachable(spellings, select_writers)
    return [statements[index] for index in sorted(selected)]


def is_star_import(node: ast.stmt) -> bool:
    return isinstance(node, ast.ImportFrom) and node.names[0].name == "*"


def _is_definition(node: ast.stmt, graded_names: Collection[str]) -> bool:
    """Return whether `node` defines or imports something, as opposed to computing a result."""
    match node:
        case ast.Assign(_, ast.Lambda()):
            return True
        case ast.Assign([ast.Name(name)], value) if normalize_name(name) in graded_names:
            # An alias or a wrapper such as np.vectorize(f), but not a result such as f(data).
            callee = ast.unparse(value.func) if isinstance(value, ast.Call) else ""
            is_alias = isinstance(value, ast.Name | ast.Attribute)
            return is_alias or callee.endswith(_FUNCTION_WRAPPERS)
        case ast.Try() | ast.If():
            return all(isinstance(child, _DEFINITION_TYPES) for child in node.body)
    return isinstance(node, _DEFINITION_TYPES)
