"""Verifying that the reference passes, trivial solutions fail, and mistakes are distinguishable."""

from collections.abc import Iterator
from contextlib import closing

from msgspec.structs import replace

from grader.authoring.builder import build_key
from grader.authoring.config_checks import validate_config
from grader.authoring.forbidden_names import validate_forbidden_names
from grader.authoring.key_checks import (
    find_ambiguous_mistakes,
    find_trivial_answer,
    list_graded_cases,
)
from grader.authoring.solutions import read_answer_forms
from grader.authoring.synthetic_submissions import (
    find_trivial_passes,
    make_reference_submission,
    make_stub_submission,
)
from grader.evaluation.evaluator import PartEvaluator
from grader.feedback.explanation import explain_failure
from grader.feedback.formatting import join_lines
from grader.feedback.probes import ProbeRunner
from grader.grading.grader import Grader
from grader.grading.scheduler import RunScheduler
from grader.grading.substitution import SubstituteSelector
from grader.model.answer_key import AnswerKey
from grader.model.config import Config
from grader.model.report import Verdict
from grader.model.request import RequestRunner
from grader.model.requirements import require_installed
from grader.model.workspace import Workspace
from grader.reports.images import render_images
from grader.runtime.provided import create_standalone_importer
from grader.sandbox.plan import build_execution_plan
from grader.sandbox.pool import SandboxPool
from grader.sandbox.protection import detect_protection
from grader.submissions.discovery import Submission
from grader.util.errors import InputError


def build_and_verify_key(
    workspace: Workspace, solution_files: dict[str, bytes], hidden_seed: str
) -> tuple[AnswerKey, list[str]]:
    """Return a newly built key with hidden cases, and a message for each problem of its cases."""
    config = workspace.config
    require_installed(config.requirements)
    validate_forbidden_names(config)
    key = build_key(workspace, solution_files, hidden_seed)
    validate_config(workspace, key)
    _require_standalone_imports(workspace, key)
    if all(part.tests for part in key.parts.values()):
        return key, []
    reference = make_reference_submission(key, read_answer_forms(workspace) | solution_files)
    plan = build_execution_plan(key, config, workspace.read_data_files())
    with closing(SandboxPool(plan, detect_protection(), should_warm_up=False)) as pool:
        problems = list(_AssignmentVerifier(workspace, key, reference, pool.run).find_problems())
    return key, list(dict.fromkeys(problems))


def _require_standalone_imports(workspace: Workspace, key: AnswerKey) -> None:
    """Import each check and picture as grading does: unlike the builder, without the reference."""
    modules = [part.check.module for part in key.parts.values() if part.check]
    modules += [picture.module for part in key.parts.values() for picture in part.pictures]
    directory = str(workspace.assignment_directory)
    importer = create_standalone_importer(key.provided, directory, key.definitions)
    for module in filter(None, modules):
        try:
            importer.import_module(module)
        except Exception as error:
            raise InputError(
                f"assignment/{module.replace('.', '/')}.py defines a check or a picture, so it "
                f"must be importable without student code. {type(error).__name__}: {error}"
            ) from None


class _AssignmentVerifier:
    def __init__(
        self,
        workspace: Workspace,
        key: AnswerKey,
        reference: Submission,
        run_request: RequestRunner,
    ) -> None:
        self._workspace, self._key = workspace, key
        self._reference, self._run_request = reference, run_request
        self._forms = read_answer_forms(workspace)
        self._config = replace(workspace.config, localize_faults=False, follow_through=False)
        case_ids = [id for id, part in key.parts.items() if not part.tests]
        self._grader = self._create_grader(self._config, case_ids)
        self._evaluators = [self._grader.evaluators[id] for id in self._grader.part_ids]
        self._scheduler = RunScheduler(reference, run_request, [])

    def find_problems(self) -> Iterator[str]:
        for id in sorted(
            self._key.parts.keys() - {part.id for part in self._config.parts if not part.manual}
        ):
            yield f"Part {id!r} would not be graded. Give it a name and points in config.yaml."
        yield from self._check_reference()
        yield from self._check_stubs()
        yield from self._check_trivial_solutions()
        yield from self._check_mistakes()

    def _check_reference(self) -> Iterator[str]:
        result = self._grader.grade_submission(self._reference, self._run_request)
        selector = SubstituteSelector(self._key)
        for id, verdict in result.verdicts.items():
            evaluator = self._grader.evaluators[id]
            if verdict.status != "passed":
                explanation = self._explain_failure(evaluator, verdict)
                yield f"Part {id!r}: the reference fails. {explanation}"
            elif self._workspace.config.follow_through:
                yield from self._check_substitution(evaluator, selector)
        for images in render_images(self._key, result.picture_values).values():
            yield from (
                f"Picture {image.title!r} cannot be drawn: {image.error}"
                for image in images
                if image.error
            )

    def _check_substitution(
        self, evaluator: PartEvaluator, selector: SubstituteSelector
    ) -> Iterator[str]:
        substitutes = selector.select_substitutes(evaluator.id, tuple(evaluator.part.dependencies))
        if not substitutes:
            return
        result = self._scheduler.run_with_alternatives(evaluator, substitutes)
        if not result.passed:
            cause = f" ({result.error.message})" if result.error else ""
            yield (
                f"Part {evaluator.id!r} fails when its dependencies are substituted from "
                f"solutions/{cause}. They must share no variable with it, and read files only from "
                "data/. Or set follow_through: false."
            )

    def _check_stubs(self) -> Iterator[str]:
        stubs = make_stub_submission(self._key, self._forms)
        result = self._grader.grade_submission(stubs, self._run_request)
        for id, verdict in result.verdicts.items():
            if verdict.status != "not_started":
                yield (
                    f"Part {id!r}: the unedited stubs get the status {verdict.status} instead of "
                    f"not_started. {verdict.feedback}"
                )

    def _check_trivial_solutions(self) -> Iterator[str]:
        for evaluator in self._evaluators:
            if description := find_trivial_answer(evaluator):
                yield self._describe_trivial_pass(evaluator, description)
        for id, description in find_trivial_passes(
            self._key, self._reference, self._forms, self._evaluators, self._list_passed_parts
        ):
            yield self._describe_trivial_pass(self._grader.evaluators[id], description)

    def _list_passed_parts(self, submission: Submission, part_ids: list[str]) -> list[str]:
        grader = self._create_grader(replace(self._config, follow_through=True), part_ids)
        verdicts = grader.grade_submission(submission, self._run_request).verdicts
        return [id for id, verdict in verdicts.items() if verdict.status == "passed"]

    def _check_mistakes(self) -> Iterator[str]:
        for evaluator in self._evaluators:
            for problem in find_ambiguous_mistakes(evaluator):
                yield f"Part {evaluator.id!r}: {problem}"

    def _explain_failure(self, evaluator: PartEvaluator, verdict: Verdict) -> str:
        """Return why the reference fails, and a likely remedy. The author may see hidden cases."""
        result, feedback = self._scheduler.run_with_alternatives(evaluator, None), verdict.feedback
        group = result.hidden if result.public.passed else result.public
        if group and group is result.hidden and group.failed_cases:
            probes = ProbeRunner(self._scheduler.cache.run_request, result, group)
            feedback = f"On a hidden case: {explain_failure(group, probes)}"
        remedy = ""
        if verdict.mistake == "changes_input":
            remedy = "If that is intended, list the argument in Part(changes=[...])."
        elif result.error:
            if result.error.kind == "raised" and "MemoryError" in result.error.exception_types:
                remedy = "Or raise limits.memory_mb in config.yaml."
        elif group and group.failed_cases and not (evaluator.part.check or verdict.blocked_by):
            remedy = "If its result is random, give the Part a custom check."
        return join_lines(feedback, remedy)

    def _describe_trivial_pass(self, evaluator: PartEvaluator, return_value: str) -> str:
        case_count, check = len(list_graded_cases(evaluator)), evaluator.part.check
        cases = f"all {case_count} cases" if case_count > 1 else "the only case"
        problem = f"Part {evaluator.id!r}: a solution that returns {return_value} passes {cases}"
        if check and check.module:
            return f"{problem} with the check {check.name}. Add cases, or make the check stricter."
        settings = next(part for part in self._config.parts if part.id == evaluator.id)
        tolerance = self._config.get_tolerance(settings)
        return (
            f"{problem} at absolute tolerance {tolerance.absolute:g} and relative tolerance "
            f"{tolerance.relative:g}. Add cases, or lower the tolerance."
        )

    def _create_grader(self, config: Config, part_ids: list[str] | None = None) -> Grader:
        return Grader(self._key, config, self._workspace.assignment_directory, part_ids)
