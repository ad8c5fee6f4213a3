"""Finding the test methods that unittest would load, and what their decorators say."""

import ast
import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from grader.authoring.importers.gradescope.python_files import (
    FileTree,
    PythonFile,
    get_argument,
    iterate_statements,
)
from grader.authoring.importers.gradescope.references import References, follow_imports, walk_code
from grader.authoring.importers.gradescope.runner import Runner

type Method = ast.FunctionDef | ast.AsyncFunctionDef
type ClassDefinition = tuple[ast.ClassDef, PythonFile]

METADATA_DECORATORS = {"weight", "number", "tags", "visibility", "hide_errors"}
DECORATORS = METADATA_DECORATORS | {"partial_credit", "leaderboard"}
_EXPANDING_DECORATORS = {"expand", "parameterized_class", "ddt"}


@dataclass(eq=False)
class DiscoveredTest:
    file: PythonFile  # the file that the runner loads
    class_name: str
    method: Method
    defining_file: PythonFile  # differs from `file` for an imported base class
    visibility: str
    decorators: list[str] = field(default_factory=list)  # outermost first; "" if not the library's
    weight: float = 0
    number: str = ""
    failure_message: str = ""  # of hide_errors
    has_valid_weight: bool = True
    is_hidden: bool = False
    is_computed: bool = False  # an argument of a decorator is not a constant
    is_generated: bool = False  # it has no definition of its own, so `method` is a placeholder

    @property
    def selector(self) -> str:
        return f"{self.file.path}::{self.class_name}::{self.method.name}"

    def apply_decorators(self, decorators: list[tuple[str, object]]) -> None:
        """Apply each decorator's name and argument, which is None if absent or unknown."""
        for name, value in reversed(decorators):
            if name in ("weight", "partial_credit"):
                weight = value if isinstance(value, int | float) else math.nan
                self.has_valid_weight = 0 <= weight < math.inf
                self.weight = weight if self.has_valid_weight else 0
            elif name == "number":
                self.number = "" if value is None else str(value)
            elif name == "visibility":
                self.visibility = str(value or "hidden")
            elif name == "hide_errors":
                self.failure_message = value if isinstance(value, str) else "Test failed"
        if "leaderboard" in self.decorators:
            self.weight = 0
        self.is_hidden = self.visibility != "visible" or bool(self.failure_message)

    @property
    def is_score_discarded(self) -> bool:
        """Whether a wrapper around partial_credit keeps the runner from seeing its score."""
        names = self.decorators
        return "partial_credit" in names and "" in names[: names.index("partial_credit")]


def get_decorator_name(file: PythonFile, node: ast.expr) -> str:
    """Return the name of the decorator of gradescope-utils that `node` calls, or ""."""
    if not isinstance(node, ast.Call) or (name := file.get_callee_name(node)) not in DECORATORS:
        return ""
    # Some autograders hold a copy of the library, or import it through a module of their own.
    is_imported = file.qualify_name(node.func) != name or bool(file.star_modules)
    return name if is_imported else ""


def discover_tests(tree: FileTree, runner: Runner, omissions: list[str]) -> list[DiscoveredTest]:
    """Return the tests of `runner` that can get a result, in its order."""
    tests: dict[str, DiscoveredTest] = {}
    for path, *names in runner.selections:
        if not (file := tree.python_files.get(path)):
            omissions.append(f"The tests of {path} were left out: it is not valid Python 3.")
            continue
        if "def load_tests(" in file.text:
            omissions.append(f"load_tests in {path} is ignored: each test method runs once.")
        for class_name, method, (owner, defining_file), bases in _find_methods(tree, file):
            if names != [class_name, method.name][: len(names)]:
                continue
            test = DiscoveredTest(file, class_name, method, defining_file, runner.visibility)
            decorators = method.decorator_list + [d for c, _ in bases for d in c.decorator_list]
            decorator_names = set(map(defining_file.get_callee_name, decorators))
            if decorator_names & {"skip", "expectedFailure"}:
                omissions.append(
                    f"{test.selector} is no part: it is skipped or expected to fail, so Gradescope "
                    "gives it no result."
                )
            elif decorator_names.isdisjoint(_EXPANDING_DECORATORS):
                _read_decorators(test, tree, owner)
                tests[test.selector] = test
    if list(tests) != sorted(tests, key=lambda selector: selector.split("::")):
        omissions.append("The tests run in order of file, class and method, not in the runner's.")
    return list(tests.values())


def _find_methods(
    tree: FileTree, file: PythonFile
) -> Iterator[tuple[str, Method, ClassDefinition, list[ClassDefinition]]]:
    """Yield each test's class name, its method, the class that defines it, and all its classes."""
    modules = [tree.python_files.get(tree.find_module(m, file) or "") for m in file.star_modules]
    statements = [n for m in (file, *modules) if m for n in iterate_statements(m.tree.body)]
    names = {node.name for node in statements if isinstance(node, ast.ClassDef)}
    for name in sorted(names | file.imports.keys()):
        classes = _linearize_class(tree, file, name, ())
        bases = [owner.get_callee_name(base) for node, owner in classes for base in node.bases]
        if not any(base.endswith("TestCase") for base in bases):
            continue
        methods = {
            statement.name: (statement, definition)
            for definition in reversed(classes)
            for statement in iterate_statements(definition[0].body)
            if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef)
        }
        test_names = sorted(method for method in methods if method.startswith("test"))
        for method in test_names or methods.keys() & {"runTest"}:
            yield name, *methods[method], classes


def _linearize_class(
    tree: FileTree, file: PythonFile, name: str, subclasses: tuple[ast.ClassDef, ...]
) -> list[ClassDefinition]:
    """Return the class `name` and its bases in the autograder, in method resolution order."""
    match tree.find_definition(name, file):
        case (ast.ClassDef() as node, owner) if node not in subclasses:
            classes = [(node, owner)]
            for base in map(owner.qualify_name, node.bases):
                inherited = _linearize_class(tree, owner, base, (*subclasses, node))
                classes = [item for item in classes if item not in inherited] + inherited
            return classes
        case _:
            return []


def _read_decorators(test: DiscoveredTest, tree: FileTree, owner: ast.ClassDef) -> None:
    decorators = []
    for node in test.method.decorator_list:
        name = get_decorator_name(test.defining_file, node)
        argument = get_argument(node, 0, "val", "weight") if isinstance(node, ast.Call) else None
        value = tree.evaluate(argument, test.defining_file, owner.body)
        test.is_computed |= bool(name and argument and value is None)
        decorators.append((name, value))
    test.decorators = [name for name, _ in decorators]
    test.apply_decorators(decorators)


def may_generate_tests(tree: FileTree, file: PythonFile) -> bool:
    """Return whether `file` or a module that it imports may create tests, or give them weights."""
    paths = follow_imports(tree, References({file.path}), excluded=[]).paths
    modules = [tree.python_files[path] for path in paths & tree.python_files.keys()]
    return any(_has_generator(module) for module in modules if module.is_test_code)


def _has_generator(file: PythonFile) -> bool:
    def is_generator(node: ast.AST) -> bool:
        match node:
            case ast.Call():
                name = get_decorator_name(file, node) or file.get_callee_name(node)
                return name in ("weight", "partial_credit", "setattr")
            case ast.keyword("metaclass"):
                return True
            case _:
                return False

    has_library = any(name.startswith(("parameterized", "ddt")) for name in file.imports.values())
    return has_library or any(map(is_generator, walk_code(file.tree, include_tests=False)))
