"""Lines for the named mistakes that concern a kind of statement, and not a computed value."""

import re
from itertools import takewhile

from grader.analysis.definitions import find_definitions
from grader.analysis.names import is_notebook, normalize_name
from grader.evaluation.results import PartResult
from grader.model.results import SourceLocation

_RETURN = r"\breturn\b"
_DRAWING_CALL = (
    r"\b(?:\w*plot|scatter|bar|barh|hist|stairs|step|errorbar|\w+show|pcolor\w*|heatmap"
    r"|contourf?|loglog|semilog[xy])[.(]"
)
# By mistake id, the patterns to try in order.
_PATTERNS = frozendict(
    output_missing=(_RETURN,),
    outputs_swapped=(_RETURN,),
    needs_column=(r"reshape|newaxis|None\]|expand_dims|\b(?:as)?mat(?:rix)?\(",),
    legend_swapped=(r"\blegend\(\s*[^\s)]", r"\blabel\s*="),
    separate_figures=(r"\b(?:show|close|clf)\(", r"\b(?:figure|subplots)\("),
    panels_out_of_order=(r"subplots?\(",),
)
_MAX_LINE_COUNT = 3
_MAX_LINE_LENGTH = 1000


def find_mistake_lines(part_result: PartResult, mistake: str) -> list[SourceLocation]:
    """Return the statements of the kind that `mistake` concerns, if it concerns one."""
    return _find_lines(part_result, _PATTERNS.get(mistake, ()))


def find_result_lines(part_result: PartResult) -> list[SourceLocation]:
    """Return the statements that draw the part's plot, or else return its result."""
    draws_plot = part_result.evaluator.function.draws_plot
    return _find_lines(part_result, (_DRAWING_CALL if draws_plot else _RETURN,))


def _find_lines(part_result: PartResult, patterns: tuple[str, ...]) -> list[SourceLocation]:
    for pattern in patterns:
        lines = _list_body_lines(part_result)
        if matches := [line for line in lines if re.search(pattern, line.source)]:
            return matches[:_MAX_LINE_COUNT]
    return []


def _list_body_lines(part_result: PartResult) -> list[SourceLocation]:
    """Return the indented lines of the target definitions, without comments and docstrings."""
    code, evaluator, locations = part_result.code, part_result.evaluator, []
    for id in evaluator.part.target_definitions:
        path = code.definition_paths.get(id, "")
        cells = code.scripts.get(path) or [code.modules.get(path, "")]
        name = normalize_name(evaluator.answer_key.definitions[id].name)
        if source := find_definitions(cells).get(name):
            pieces = re.split(r"\"{3}|'{3}", source.text)
            pieces[1::2] = ["\n" * piece.count("\n") for piece in pieces[1::2]]
            body = takewhile(lambda line: not line[:1].isalpha(), "".join(pieces).split("\n")[1:])
            cell = source.cell if is_notebook(path) else 0
            locations += [
                SourceLocation(path, number, line[:_MAX_LINE_LENGTH].partition("#")[0], cell=cell)
                for number, line in enumerate(body, source.line + 1)
            ]
    return locations
