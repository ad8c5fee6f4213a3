"""Verdicts for unimplemented definitions: a stub, a missing file or a misnamed function."""

import re

from grader.analysis.code_lines import get_given_lines, has_student_code
from grader.analysis.names import is_notebook, normalize_name
from grader.evaluation.evaluator import PartEvaluator
from grader.feedback.formatting import format_location, join_lines
from grader.feedback.other_functions import FunctionFinder
from grader.model.answer_key import AnswerKey, Definition
from grader.model.report import Verdict, VerdictStatus
from grader.model.request import SubmissionCode
from grader.model.results import ExecutionError, SourceLocation
from grader.submissions.discovery import Submission
from grader.util.text import to_single_line


def get_source_lines(code: SubmissionCode, location: SourceLocation) -> list[str]:
    """Return the submitted lines of the file or cell that contains `location`."""
    cells = code.scripts.get(location.file) or [code.modules.get(location.file, "")]
    return "".join(cells[max(location.cell - 1, 0) :][:1]).split("\n")


def diagnose_unimplemented(
    evaluator: PartEvaluator,
    error: ExecutionError | None,
    submission: Submission,
    finder: FunctionFinder,
) -> Verdict | None:
    """Return a verdict if `error` shows that one of the part's target definitions is missing."""
    if not (error and error.is_unimplemented):
        return None
    answer_key = evaluator.answer_key
    location = error.location if error.kind == "unwritten" else None
    symbol = normalize_name(location.function if location else error.symbol)
    targets = [answer_key.definitions[id] for id in evaluator.part.target_definitions]
    matches = [target for target in targets if normalize_name(target.name) == symbol]
    if not matches and (not targets or any(d.id in submission.implemented for d in targets)):
        return None
    definition = (matches or targets)[0]
    name = definition.name
    if similar := finder.find_misnamed(evaluator, definition):
        feedback = join_lines(
            f"The grader looks for {name}{definition.signature}, and found instead:",
            *map(format_location, similar),
            f"If that is your answer, name it {name}, and give it those parameters and the results "
            "that the stub describes.",
        )
        return _build_mistake_verdict("failed", feedback, "other_name", similar[0])
    if location and matches:
        stub_lines = get_given_lines(answer_key, definition)
        if has_student_code(_get_enclosing_function(submission.code, location), stub_lines):
            hint = "Your code reaches the stub's placeholder. Delete this line, or replace it."
            feedback = join_lines(hint, format_location(location))
            return _build_mistake_verdict("error", feedback, "placeholder_left", location)
        if definition.kind == "class" and error.symbol:
            name += f".{to_single_line(error.symbol)}"
    return Verdict("not_started", _format_instruction(answer_key, definition, name, submission))


def _build_mistake_verdict(
    status: VerdictStatus, feedback: str, mistake: str, location: SourceLocation
) -> Verdict:
    return Verdict(status, feedback, mistake, location=location, failure_signature=mistake)


def _format_instruction(
    answer_key: AnswerKey, definition: Definition, name: str, submission: Submission
) -> str:
    """Tell the student where to implement `name`, which is `definition` or one of its methods."""
    if (path := submission.code.definition_paths.get(definition.id)) is not None:
        # A notebook may lie beside the handout's zip, and assignment/ then holds an unused copy.
        is_in_assignment = path in answer_key.stubs and not path.endswith(".ipynb")
        path = f"assignment/{path}" if is_in_assignment else to_single_line(path)
        suffix = "." if definition.kind == "variable" else ": its docstring says how."
        return f"Write {name} in {path}{suffix}"
    if submission.code.is_history:
        return f"Run the cell that defines {name}."
    notebooks = [file for file in submission.files if is_notebook(file)]
    if notebooks and answer_key.stubs.keys().isdisjoint(submission.files):
        return f"Write {name} in {to_single_line(notebooks[0])}: no cell defines it yet."
    return f"{definition.file} is missing, and no other file defines {name}."


def _get_enclosing_function(code: SubmissionCode, location: SourceLocation) -> str:
    """Return the dedented source from the last `def` above `location` onward, or ""."""
    lines = get_source_lines(code, location)
    for index in reversed(range(min(location.line, len(lines)))):
        if header := re.match(r"(\s*)def\b", lines[index]):
            indent = re.compile(rf"^\s{{0,{len(header[1])}}}")
            return "\n".join(indent.sub("", line) for line in lines[index:])
    return ""
