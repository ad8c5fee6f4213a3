"""The submissions that verification grades: the reference, the stubs and trivial solutions."""

from collections.abc import Callable, Iterator
from functools import partial

from msgspec.structs import replace

from grader.authoring.solutions import is_student_file
from grader.authoring.stubs import PLACEHOLDER
from grader.evaluation.evaluator import PartEvaluator
from grader.model.answer_key import AnswerKey, Definition
from grader.submissions.discovery import Submission, discover_submission
from grader.submissions.files import SubmissionFiles

# By description of the return value: the statement that replaces each solution block.
_TRIVIAL_STATEMENTS = {
    "0": "return 0",
    "its first argument unchanged": "return [v for k, v in locals().items() if k != 'self'][0]",
}
# These wrap the reference to keep the shape of its result, on which a helper may depend.
_TRIVIAL_EXPRESSIONS = {
    "0": "0 * reference(*args, **kwargs)",
    "a constant": "cache[0] if cache else cache.setdefault(0, reference(*args, **kwargs))",
}
# If this passes, the helper grades only a side effect or an exception, which a wrapper preserves.
_DISCARDING_EXPRESSION = "(reference(*args, **kwargs), object())[1]"
_WRAPPER_TEMPLATE = """
def _make_trivial(reference):
    cache = {{}}
    return lambda *args, **kwargs: {expression}
{name} = _make_trivial({name})
"""


def make_reference_submission(key: AnswerKey, solution_files: dict[str, bytes]) -> Submission:
    """Return `solution_files` as a submission. Ungraded files become its data files."""
    test_paths = {*suite_key.files for suite_key in key.test_suites.values()}
    files = {p: c for p, c in solution_files.items() if is_student_file(p) and p not in test_paths}
    submission = discover_submission(SubmissionFiles(files), key)
    data_files = {path: content for path, content in files.items() if path not in submission.files}
    code = replace(submission.code, data_files=data_files)
    return replace(submission, code=code, alternatives={})


def make_stub_submission(
    key: AnswerKey, forms: dict[str, bytes], statement: str = PLACEHOLDER
) -> Submission:
    """Return the stubs and `forms` as a submission, with `statement` as each function's body."""
    files = {
        path: stub.replace(PLACEHOLDER, statement).encode() for path, stub in key.stubs.items()
    }
    submission = discover_submission(SubmissionFiles(files), key)
    return replace(submission, code=replace(submission.code, data_files=forms))


def find_trivial_passes(
    key: AnswerKey,
    reference: Submission,
    forms: dict[str, bytes],
    evaluators: list[PartEvaluator],
    list_passed_parts: Callable[[Submission, list[str]], list[str]],
) -> Iterator[tuple[str, str]]:
    """Yield the id of each part that a trivial solution passes, and what that solution returns.

    Only parts graded through a helper need this, because the key lacks the student's own result.
    `list_passed_parts` grades a submission on some part ids.
    """
    evaluators = [
        item for item in evaluators if item.function.is_helper and item.part.target_definitions
    ]
    for description, statement in _TRIVIAL_STATEMENTS.items() if evaluators else ():
        submission = make_stub_submission(key, forms, statement)
        for part_id in list_passed_parts(submission, [item.id for item in evaluators]):
            yield part_id, description

    def passes_wrapped(part_id: str, targets: list[Definition], expression: str) -> bool:
        modules = dict(reference.code.modules)
        for target in targets:
            modules[target.file] += _WRAPPER_TEMPLATE.format(
                expression=expression, name=target.name
            )
        submission = replace(reference, code=replace(reference.code, modules=modules))
        return bool(list_passed_parts(submission, [part_id]))

    for evaluator in evaluators:
        targets = [key.definitions[id] for id in evaluator.part.target_definitions]
        can_wrap = all(item.parameters and item.file in reference.code.modules for item in targets)
        if evaluator.part.only_hidden or not can_wrap:  # a hidden answer may be a constant
            continue
        passes = partial(passes_wrapped, evaluator.id, targets)
        for description, expression in _TRIVIAL_EXPRESSIONS.items():
            if passes(expression) and not passes(_DISCARDING_EXPRESSION):
                yield evaluator.id, description
