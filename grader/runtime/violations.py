"""Detecting uses of forbidden names in student code, by object identity rather than by spelling.

Each function that runs is scanned once per call, when it returns and its locals have values.
Direct calls are checked too, which covers methods and objects that no name refers to.
"""

import ast
import dis
import inspect
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from types import CodeType, FrameType
from typing import Any, Self

from grader.analysis.names import normalize_name
from grader.model.forbidden import LOOPS
from grader.model.results import Violation
from grader.runtime.forbidden_names import get_forbidden_name
from grader.runtime.sources import SourceRegistry
from grader.runtime.tracer import LineTracer

_COMPREHENSION_NODES = ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp
_LOOP_NODES = ast.For, ast.AsyncFor, ast.While, *_COMPREHENSION_NODES
_REFERENCE_NODES = ast.Name, ast.Attribute, ast.Subscript, ast.Call
_EVAL_FILENAME = "<string>"
_UNKNOWN = sentinel("_UNKNOWN")
_MAX_VIOLATION_COUNT = 100


class ViolationDetector(LineTracer):
    """A reusable context manager that records uses of `forbidden_names` by code in `sources`."""

    def __init__(self, forbidden_names: list[str], sources: SourceRegistry) -> None:
        self._rules = [get_forbidden_name(name) for name in forbidden_names if name != LOOPS]
        self._forbids_loops, self._sources = LOOPS in forbidden_names, sources
        self._violations: dict[tuple[str, str, int], None] = {}  # name, filename and line number

    def __enter__(self) -> Self:
        self._scanned_code: set[CodeType] = set()
        if self._forbids_loops or any(rule.is_loaded for rule in self._rules):
            self.start()
        else:  # tracing slows the call down, so `find_spec` starts it only if it becomes necessary
            sys.meta_path.insert(0, self)
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        if self in sys.meta_path:
            sys.meta_path.remove(self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        if any(name.partition(".")[0] == rule.library for rule in self._rules):
            self.start()
            self.trace_running_frames()

    def get_violations(self, definitions: Iterable[tuple[str, Any]]) -> tuple[Violation, ...]:
        """Return all violations, including `definitions` (name, object) that are mere aliases."""
        for name, value in definitions:
            wrapped = getattr(value, "pyfunc", getattr(value, "func", None))  # vectorize, partial
            for rule in self._rules:
                if rule.matches_object(value) or rule.matches_object(wrapped):
                    for filename, line_number in self._find_bindings(name):
                        self._violations[rule.name, filename, line_number] = None
        return tuple(
            Violation(name, self._sources.get_location(filename, line_number))
            for name, filename, line_number in islice(self._violations, _MAX_VIOLATION_COUNT)
        )

    def should_trace(self, code: CodeType) -> bool:
        return code.co_filename in self._sources.by_filename or code.co_filename == _EVAL_FILENAME

    def on_call(self, frame: FrameType) -> None:
        if not self._sources.contains_frame(frame):
            self._check_callee(frame)

    def on_library_call(self, code: CodeType) -> None:
        if self._rules:
            self._check_callee(self.get_frame(code))

    def on_call_instruction(self, frame: FrameType, callee: Any) -> None:
        if self._rules and (caller := self._find_student_function(frame)):
            self._check_object(callee, caller.f_code.co_filename, caller.f_lineno)

    def on_return(self, frame: FrameType, value: Any) -> None:
        if frame.f_code not in self._scanned_code and self._find_student_function(frame) is frame:
            self._scanned_code.add(frame.f_code)
            self._scan_function(frame)

    def _find_student_function(self, frame: FrameType | None) -> FrameType | None:
        """Return the frame of the student's function that `frame` belongs to, if any.

        Code that a function passes to `eval` belongs to it. Top-level code is exempt, since it may
        experiment: only the values that a function uses from it count.
        """
        while frame and (code := frame.f_code).co_filename == _EVAL_FILENAME:
            frame = frame.f_back
        if frame and code.co_filename in self._sources.by_filename:
            return frame if code.co_flags & inspect.CO_OPTIMIZED else None
        return None

    def _check_callee(self, frame: FrameType) -> None:
        """Check the library or evaluated code in `frame`, if a student's function called it."""
        if not (caller := self._find_student_function(frame.f_back)):
            return
        code, filename, line_number = frame.f_code, caller.f_code.co_filename, caller.f_lineno
        if code.co_filename == _EVAL_FILENAME and code.co_name.startswith("<"):
            opcodes = {instruction.opname for instruction in dis.get_instructions(code)}
            if self._forbids_loops and "FOR_ITER" in opcodes:
                self._violations[LOOPS, filename, line_number] = None
            for name in code.co_names:
                self._check_object(_evaluate_node(ast.Name(name), frame), filename, line_number)
        else:
            for rule in self._rules:
                if rule.matches_frame(frame):
                    self._violations[rule.name, filename, line_number] = None

    def _check_object(self, value: Any, filename: str, line_number: int) -> None:
        for rule in self._rules:
            if rule.matches_object(value):
                self._violations[rule.name, filename, line_number] = None

    def _scan_function(self, frame: FrameType) -> None:
        """Check the function's nodes, and the top-level assignments of the globals that it uses."""
        code = frame.f_code
        index = _get_source_index(self._sources, code.co_filename)
        queue = list(index.function_nodes.get((code.co_name, code.co_firstlineno), []))
        visited_names = {*frame.f_locals, *code.co_varnames}
        for node in queue:
            if isinstance(node, _REFERENCE_NODES):
                self._check_object(_evaluate_node(node, frame), code.co_filename, node.lineno)
            elif self._forbids_loops:
                self._violations[LOOPS, code.co_filename, node.lineno] = None
            if isinstance(node, ast.Name) and node.id not in visited_names:
                visited_names.add(node.id)
                bindings = index.bindings.get(node.id, [])
                queue += _collect_nodes(s for s in bindings if isinstance(s, ast.Assign))

    def _find_bindings(self, name: str) -> Iterator[tuple[str, int]]:
        """Yield the filename and line of each top-level binding of `name`, in any spelling."""
        for filename in list(self._sources.by_filename):
            bindings = _get_source_index(self._sources, filename).bindings
            for bound_name, statements in bindings.items():
                if normalize_name(bound_name) == normalize_name(name):
                    yield from ((filename, statement.lineno) for statement in statements)


class _SourceIndex:
    """The nodes of one file that can be violations."""

    def __init__(self, statements: list[ast.stmt]) -> None:
        self.bindings: dict[str, list[ast.stmt]] = {}  # top-level assignments and imports, by name
        self.function_nodes: dict[tuple[str, int], list[Any]] = {}  # by name and first line
        for statement in statements:
            aliases = (a for a in getattr(statement, "names", []) if isinstance(a, ast.alias))
            targets = (t for t in getattr(statement, "targets", []) if isinstance(t, ast.Name))
            for name in [*(a.asname or a.name for a in aliases), *(t.id for t in targets)]:
                self.bindings.setdefault(name, []).append(statement)
            for node in ast.walk(statement):
                if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
                    self._add_function(node)

    def _add_function(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> None:
        """Index the body, decorators and defaults of `node`, but not its annotations."""
        decorators = getattr(node, "decorator_list", [])
        first_line = min(child.lineno for child in (node, *decorators))
        body = node.body if isinstance(node.body, list) else [node.body]
        nodes = _collect_nodes([*body, *decorators, *node.args.defaults])
        self.function_nodes.setdefault((getattr(node, "name", "<lambda>"), first_line), nodes)


@cache
def _get_source_index(sources: SourceRegistry, filename: str) -> _SourceIndex:
    return _SourceIndex(sources.get_statements(filename))


def _collect_nodes(trees: Iterable[ast.AST]) -> list[Any]:
    node_types = _LOOP_NODES + _REFERENCE_NODES
    return [node for tree in trees for node in ast.walk(tree) if isinstance(node, node_types)]


def _evaluate_node(node: ast.AST, frame: FrameType) -> Any:
    """Return the value of `node` in `frame`, or `_UNKNOWN` if that would require running code."""
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name) if name in (*frame.f_code.co_varnames, *frame.f_code.co_freevars):
            return frame.f_locals.get(name, _UNKNOWN)
        case ast.Name(name):
            scopes = (frame.f_locals, frame.f_globals, frame.f_builtins)
            return next((scope[name] for scope in scopes if name in scope), _UNKNOWN)
        case ast.Attribute(owner, name):
            return _get_static_attribute(_evaluate_node(owner, frame), name)
        case ast.Call(ast.Name("getattr"), [owner, key, *_]):
            return _get_static_attribute(_evaluate_node(owner, frame), _evaluate_node(key, frame))
        case ast.Call(ast.Name("__import__") | ast.Attribute(_, "import_module"), [key, *_]):
            return sys.modules.get(str(_evaluate_node(key, frame)), _UNKNOWN)
        case ast.Subscript(container, key):
            mapping, key_value = _evaluate_node(container, frame), _evaluate_node(key, frame)
            if type(mapping) is dict and type(key_value) is str:
                return mapping.get(key_value, _UNKNOWN)
        case ast.BinOp(left, ast.Add(), right):
            prefix, suffix = _evaluate_node(left, frame), _evaluate_node(right, frame)
            if type(prefix) is type(suffix) is str:
                return prefix + suffix
    return _UNKNOWN


def _get_static_attribute(owner: Any, name: Any) -> Any:
    if owner is _UNKNOWN or type(name) is not str:
        return _UNKNOWN
    if name == "__dict__" and inspect.ismodule(owner):
        return vars(owner)
    return inspect.getattr_static(owner, name, _UNKNOWN)
