"""Importing a test file in the sandbox, where its tests or weights are computed."""

import ast
import posixpath
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec

from grader.analysis.names import get_module_name
from grader.authoring.importers.gradescope.discovery import DiscoveredTest
from grader.authoring.importers.gradescope.python_files import FileTree, PythonFile
from grader.authoring.importers.gradescope.rewriting import convert_paths
from grader.authoring.importers.gradescope.scripts import RunScript
from grader.authoring.importers.gradescope.submission import Submission
from grader.authoring.importers.model import IMPORTED_LIMITS
from grader.model.answer_key import Call, CallBatch, Definition, FunctionSpec
from grader.model.request import ExecutionRequest, SubmissionCode, Task
from grader.runtime.protocol import AssignmentSpec
from grader.sandbox.plan import ExecutionPlan
from grader.sandbox.pool import SandboxPool
from grader.sandbox.protection import UNCONFINED, detect_protection
from grader.util.errors import InputError
from grader.values.codec import decode, encode

type _Listing = list[tuple[str, str, str, list[tuple[str, Any]]]]

_PROBE = Definition("_test_probe", "list_tests", "function")
_MAX_LISTING_BYTES = 10_000_000


def inspect_file(
    tree: FileTree,
    file: PythonFile,
    script: RunScript,
    submission: Submission,
    known_tests: list[DiscoveredTest],
    visibility: str,
) -> list[DiscoveredTest]:
    """Give the `known_tests` of `file` their computed settings, and return its other tests.

    Raise InputError, with the reason, if `file` cannot be imported.
    """
    known = {test.selector: test for test in known_tests}
    generated = []
    for class_name, name, docstring, decorators in _run_probe(tree, file, script, submission):
        method = ast.FunctionDef(name, ast.arguments(), [ast.Expr(ast.Constant(docstring))])
        test = DiscoveredTest(file, class_name, method, file, visibility)
        if test.selector in known:
            known[test.selector].apply_decorators(decorators)
        else:
            test.decorators = [decorator for decorator, _ in decorators]
            test.apply_decorators(decorators)
            test.is_generated = True
            generated.append(test)
    return generated


def _run_probe(
    tree: FileTree, file: PythonFile, script: RunScript, submission: Submission
) -> _Listing:
    if (protection := detect_protection()) == UNCONFINED:
        raise InputError("this machine cannot confine its code")
    data = tree.files | submission.reference
    for path, content in data.items():
        if path.endswith(".py"):
            data[path] = convert_paths(content.decode("latin-1"), script).encode("latin-1")
    start = next((d for d in tree.import_directories if file.path.startswith(f"{d}/")), "")
    absent_paths = {*submission.paths, *submission.aliases} - submission.reference.keys()
    arguments = (
        get_module_name(posixpath.relpath(file.path, start or ".")),
        [start or ".", "."],
        sorted(get_module_name(path) for path in absent_paths if path.endswith(".py")),
    )
    function = FunctionSpec(_PROBE.module, _PROBE.name, ["name", "directories", "mocks"])
    plan = ExecutionPlan(
        call_batches={},
        assignment=AssignmentSpec({}, {_PROBE.id: _PROBE}, {function.id: function}),
        libraries={function.id: []},
        data=data,
        limits=IMPORTED_LIMITS,
        requirements=[],
        forbidden_names=[],
    )
    source = Path(__file__).with_name("probe.py").read_text("utf-8")
    code = SubmissionCode({_PROBE.file: source}, {}, {_PROBE.id: _PROBE.file})
    call = Call(tuple(map(encode, arguments)), max_result_bytes=_MAX_LISTING_BYTES)
    batch = CallBatch(function.id, [call])
    task = Task(function.id, function.id, IMPORTED_LIMITS.cpu_seconds, call_batch=batch)
    with closing(SandboxPool(plan, protection, should_warm_up=False)) as pool:
        result = pool.run(ExecutionRequest(code, [task])).task_results[function.id][0]
    if result.error:
        raise InputError(result.error.message)
    try:
        listing: _Listing = msgspec.convert(decode(result.value or b""), _Listing)
    except ValueError as error:
        raise InputError(str(error)) from None
    return listing
