"""Running a workspace's tests on its reference and on its stubs, in the sandbox."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import NamedTuple

from grader.assertions.judging import find_opaque_ids
from grader.authoring.generated_files import update_generated_files
from grader.authoring.solutions import SolutionDirectory, is_student_file, read_answer_forms
from grader.authoring.testing.collection import TestCollection
from grader.authoring.testing.selection import FileTests
from grader.evaluation.tests import SuiteResult
from grader.feedback.tests import describe_failure
from grader.grading.grader import Grader
from grader.grading.scheduler import RunScheduler
from grader.grading.suite_scheduler import SuiteScheduler
from grader.model.answer_key import AnswerKey
from grader.model.assertions import Assertion
from grader.model.request import RequestRunner
from grader.model.workspace import Workspace
from grader.sandbox.plan import build_execution_plan
from grader.sandbox.pool import SandboxPool
from grader.sandbox.protection import UNCONFINED, detect_protection
from grader.submissions.discovery import Submission, discover_submission
from grader.submissions.files import SubmissionFiles, match_requested_file
from grader.util.errors import InputError
lazy from grader.authoring.key_cache import load_current_key

_MAX_CALIBRATION_RUNS = 4


class TestFindings(NamedTuple):
    """What an author should know about the tests. Each entry is a sentence or a paragraph."""

    reference_failures: list[str]
    stub_passes: list[str]
    whole_assertions: list[str]
    has_reference: bool
    is_stub_solved: bool = False  # what students get passes every test
    exposing_statements: Sequence[str] = ()  # they keep data of hidden tests in the public key
    unselected_tests: Sequence[str] = ()
    is_unconfined: bool = False

    def format_paragraphs(self) -> list[str]:
        sections = {
            "The reference fails these tests:": self.reference_failures,
            "The unedited handout passes these tests:": self.stub_passes,
            "These assertions run whole, in the student's process:": self.whole_assertions,
            "No part selects these tests, so they never run:": self.unselected_tests,
            "These statements would give students data of hidden tests:": self.exposing_statements,
        }
        paragraphs = [
            "\n  ".join([heading, *"\n".join(entries).split("\n")])
            for heading, entries in sections.items()
            if entries
        ]
        if not self.whole_assertions:
            paragraphs.append("Every assertion is split.")
        if not self.has_reference:
            paragraphs.append(
                "There is no reference in solutions/, so no test is known to be passable."
            )
        if self.is_unconfined:
            paragraphs.append("This machine has no sandbox, so the tests ran with all your rights.")
        return paragraphs


def check_tests(workspace: Workspace) -> TestFindings:
    """Build the key, write assignment/ as `build` does, and return what the tests show."""
    key = load_current_key(workspace, hidden=True)
    update_generated_files(workspace, key, write=True)
    return inspect_tests(workspace, key) if key.test_suites else TestFindings([], [], [], True)


def inspect_tests(workspace: Workspace, key: AnswerKey) -> TestFindings:
    """Run the tests of `key`, which has the hidden ones, on the reference and on the stubs."""
    files = workspace.read_solution_files()
    has_reference = files.keys() >= {*workspace.config.submitted_modules}
    with open_sandbox(workspace, key) as run_request:
        stub_results = run_tests(workspace, key, _make_stubs(workspace, key), run_request)
        reference_results = []
        if has_reference:
            reference = make_reference(workspace, key, files)
            reference_results = run_tests(workspace, key, reference, run_request, is_final=True)
    assertions = _collect_assertions(stub_results[0]).values()
    file_tests = FileTests(SolutionDirectory(files, workspace.config.provided), workspace.config)
    return TestFindings(
        [
            f"{result.evaluator.id}: {test.spec.id}\n{describe_failure(result, test)}".rstrip()
            for result in reference_results
            for test in result.failed_tests
        ]
        + [
            f"{r.evaluator.id}: it uses what is forbidden" for r in reference_results if r.violation
        ],
        [f"{r.evaluator.id}: {t.spec.id}" for r in stub_results for t in r.tests if t.fraction],
        [
            f"{item.label}, line {item.line}: {item.whole_reason}"
            for item in sorted(assertions, key=lambda item: (item.label, item.line))
            if item.whole_reason
        ],
        has_reference,
        all(result.passed for result in stub_results),
        file_tests.list_exposing_statements(),
        file_tests.list_unselected_tests(),
        detect_protection() == UNCONFINED,
    )


def calibrate_assertions(
    workspace: Workspace, key: AnswerKey, solution_files: dict[str, bytes]
) -> AnswerKey:
    """Return `key` without splitting the assertions whose operands the reference leaves opaque."""
    solutions = SolutionDirectory(solution_files, workspace.config.provided)
    collection = TestCollection(solutions, workspace.config)
    if not collection.has_reference:
        return key
    reference, whole_ids = make_reference(workspace, key, solution_files), set[str]()
    has_previews = any(s.is_preview for p in key.parts.values() for s in p.tests.get("public", ()))
    with open_sandbox(workspace, key) as run_request:
        for _ in range(_MAX_CALIBRATION_RUNS):
            results = run_tests(workspace, key, reference, run_request, is_final=True)
            if has_previews:
                results += run_tests(workspace, key, reference, run_request, includes_hidden=False)
            assertions = _collect_assertions(results[0])
            tests = (*result.tests for result in results)
            opaque_ids = {*find_opaque_ids(t.outcome.observations, assertions) for t in tests}
            if opaque_ids <= whole_ids:
                break
            whole_ids |= opaque_ids
            key = collection.add_to_key(key, whole_ids)
    return key


@contextmanager
def open_sandbox(workspace: Workspace, key: AnswerKey) -> Iterator[RequestRunner]:
    """Raise InputError in place of running an imported workspace unconfined without consent."""
    protection = detect_protection()
    if protection == UNCONFINED and workspace.is_imported and not workspace.allows_unconfined:
        raise InputError(
            "This machine cannot confine the imported assignment's code, so it was not run. Use "
            "Linux (WSL 2 will do). If you trust that code, pass --no-sandbox to build, release or "
            "batch: it then runs with all of your rights."
        )
    plan = build_execution_plan(key, workspace.config, workspace.read_data_files())
    with closing(SandboxPool(plan, protection, should_warm_up=False)) as pool:
        yield pool.run


def run_tests(
    workspace: Workspace,
    key: AnswerKey,
    submission: Submission,
    run_request: RequestRunner,
    includes_hidden: bool = True,
    is_final: bool = False,
) -> list[SuiteResult]:
    """Return the result of each part with tests. If `is_final`, rerun each failed one alone."""
    grader = Grader(key, workspace.config, workspace.assignment_directory)
    scheduler = RunScheduler(submission, run_request, [])
    runs = SuiteScheduler(grader.evaluators.values(), grader.part_ids, scheduler)
    results = (runs.run_combined(item, includes_hidden) for item in runs.evaluators.values())
    return [
        runs.run_part(result.evaluator, includes_hidden)
        if is_final and not result.passed
        else result
        for result in results
    ]


def make_reference(workspace: Workspace, key: AnswerKey, files: dict[str, bytes]) -> Submission:
    """Return what a student with the solutions would hand in, which includes no file of a test."""
    config = workspace.config
    entries = (*(*part.tests, *part.hidden_tests) for part in config.parts)
    selectors = (entry if isinstance(entry, str) else entry.test for entry in entries)
    test_paths = {selector.partition("::")[0] for selector in selectors}
    test_paths.update(*(suite_key.files for suite_key in key.test_suites.values()))
    test_paths -= {definition.file for definition in key.definitions.values()}
    submitted = {
        path: content
        for path, content in (read_answer_forms(workspace) | files).items()
        if path not in test_paths
        and is_student_file(path)
        and (path.endswith((".py", ".ipynb")) or match_requested_file(path, config.submitted_files))
    }
    return discover_submission(SubmissionFiles(submitted), key, config.submitted_files)


def _collect_assertions(result: SuiteResult) -> dict[str, Assertion]:
    evaluator = result.evaluator
    return evaluator.get_assertions(False) | evaluator.get_assertions(result.includes_hidden)


def _make_stubs(workspace: Workspace, key: AnswerKey) -> Submission:
    config, files = workspace.config, read_answer_forms(workspace)
    starters = {path: workspace.assignment_directory / path for path in config.submitted_modules}
    files |= {name: path.read_bytes() for name, path in starters.items() if path.is_file()}
    files |= {path: stub.encode() for path, stub in key.stubs.items()}
    return discover_submission(SubmissionFiles(files), key, config.submitted_files)
